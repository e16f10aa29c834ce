"""The builtin types. Equal types are the same object."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Literal

from anyshape.symbolic.interning import Interned

if TYPE_CHECKING:
    from anyshape.ir.attributes import Attribute

StaticShape = tuple[int | None, ...]
"""A type's sizes, with None for each `?`."""
Spell = Callable[["Type | Attribute"], str]
"""Gives the text of a type or attribute within another: `str`, or a printer that knows aliases."""


class Type(Interned):
    def spell(self, nested: Spell) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.spell(str)

    @property
    def element(self) -> Type:
        """A shaped type's element type; any other type is its own."""
        return self


class IntegerType(Type):
    width: int
    signedness: Literal["", "s", "u"] = ""

    def spell(self, nested: Spell) -> str:
        return f"{self.signedness}i{self.width}"


class IndexType(Type):
    @property
    def width(self) -> int:
        return 64

    def spell(self, nested: Spell) -> str:
        return "index"


class FloatType(Type):
    name: str
    width: int

    def spell(self, nested: Spell) -> str:
        return self.name


class ComplexType(Type):
    part: Type

    def spell(self, nested: Spell) -> str:
        return f"complex<{nested(self.part)}>"


class TupleType(Type):
    members: tuple[Type, ...]

    def spell(self, nested: Spell) -> str:
        return f"tuple<{', '.join(map(nested, self.members))}>"


class FunctionType(Type):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def spell(self, nested: Spell) -> str:
        return f"({', '.join(map(nested, self.inputs))}) -> {results_text(self.results, nested)}"


def results_text(results: Sequence[Type], nested: Spell) -> str:
    """What follows an arrow."""
    text = ", ".join(map(nested, results))
    return text if len(results) == 1 and not isinstance(results[0], FunctionType) else f"({text})"


class OpaqueType(Type):
    """A type of a dialect that we do not know, kept as it was written."""

    text: str

    def spell(self, nested: Spell) -> str:
        return self.text


class ShapedType(Type):
    element_type: Type

    @property
    def element(self) -> Type:
        return self.element_type

    def with_element(self, element: Type) -> ShapedType:
        return type(self)(element, *self.field_values()[1:])

    def _text(self, nested: Spell, keyword: str, sizes: Iterable[object], *extras: Attribute | None) -> str:
        shape = "".join(f"{'?' if size is None else size}x" for size in sizes)
        rest = "".join(f", {nested(extra).removesuffix(' : i64')}" for extra in extras if extra)
        return f"{keyword}<{shape}{nested(self.element)}{rest}>"


class RankedType(ShapedType):
    shape: StaticShape

    @property
    def rank(self) -> int:
        return len(self.shape)

    @cached_property
    def dynamic_axes(self) -> tuple[int, ...]:
        return tuple(axis for axis, size in enumerate(self.shape) if size is None)

    @property
    def is_static(self) -> bool:
        return not self.dynamic_axes

    @cached_property
    def count(self) -> int | None:
        """The number of elements, if the shape is static."""
        return prod(size for size in self.shape if size is not None) if self.is_static else None


class TensorType(RankedType):
    encoding: Attribute | None = None

    def spell(self, nested: Spell) -> str:
        return self._text(nested, "tensor", self.shape, self.encoding)


class UnrankedTensorType(ShapedType):
    def spell(self, nested: Spell) -> str:
        return self._text(nested, "tensor", "*")


class MemRefType(RankedType):
    layout: Attribute | None = None
    memory_space: Attribute | None = None

    def spell(self, nested: Spell) -> str:
        return self._text(nested, "memref", self.shape, self.layout, self.memory_space)


class UnrankedMemRefType(ShapedType):
    memory_space: Attribute | None = None

    def spell(self, nested: Spell) -> str:
        return self._text(nested, "memref", "*", self.memory_space)


class VectorType(RankedType):
    scalable_axes: tuple[int, ...] = ()

    def spell(self, nested: Spell) -> str:
        sizes = (f"[{size}]" if axis in self.scalable_axes else size for axis, size in enumerate(self.shape))
        return self._text(nested, "vector", sizes)


index = IndexType()
i1, i8, i16, i32, i64 = (IntegerType(width) for width in (1, 8, 16, 32, 64))
f16, bf16, f32, f64 = FloatType("f16", 16), FloatType("bf16", 16), FloatType("f32", 32), FloatType("f64", 64)
