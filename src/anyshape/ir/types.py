"""The builtin types. Equal types are the same object."""

from __future__ import annotations

from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Literal

from anyshape.symbolic.interning import Interned

if TYPE_CHECKING:
    from anyshape.ir.attributes import Attribute

StaticShape = tuple[int | None, ...]
"""A type's sizes, with None for each `?`."""


class Type(Interned):
    @property
    def element(self) -> Type:
        """A shaped type's element type; any other type is its own."""
        return self


class IntegerType(Type):
    width: int
    signedness: Literal["", "s", "u"] = ""


class IndexType(Type):
    @property
    def width(self) -> int:
        return 64


class FloatType(Type):
    name: str
    width: int


class ComplexType(Type):
    part: Type


class TupleType(Type):
    members: tuple[Type, ...]


class FunctionType(Type):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]


class OpaqueType(Type):
    """A type of a dialect that we do not know, kept as it was written."""

    text: str


class ShapedType(Type):
    element_type: Type

    @property
    def element(self) -> Type:
        return self.element_type

    def with_element(self, element: Type) -> ShapedType:
        return type(self)(element, *self.field_values()[1:])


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


class UnrankedTensorType(ShapedType):
    pass


class MemRefType(RankedType):
    layout: Attribute | None = None
    memory_space: Attribute | None = None


class UnrankedMemRefType(ShapedType):
    memory_space: Attribute | None = None


class VectorType(RankedType):
    scalable_axes: tuple[int, ...] = ()


index = IndexType()
i1, i8, i16, i32, i64 = (IntegerType(width) for width in (1, 8, 16, 32, 64))
f16, bf16, f32, f64 = FloatType("f16", 16), FloatType("bf16", 16), FloatType("f32", 32), FloatType("f64", 64)
