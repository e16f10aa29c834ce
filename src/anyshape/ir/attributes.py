"""The builtin attributes, other than tensor constants."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass

from anyshape.ir.types import FloatType, Type
from anyshape.symbolic.affine import AffineMap


class Attribute:
    """An immutable, hashable constant attached to an op or a type."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class UnitAttr(Attribute):
    pass


@dataclass(frozen=True, slots=True)
class IntegerAttr(Attribute):
    """`value` is in the signed range of `type`, except that unsigned types and i1 count from 0."""

    value: int
    type: Type


@dataclass(frozen=True, slots=True, eq=False)
class FloatAttr(Attribute):
    """`value` is already rounded to `type`."""

    value: float
    type: FloatType

    # Compared by bits, so that a NaN equals itself and the two zeros differ.
    def _key(self) -> tuple[bytes, FloatType]:
        return struct.pack("d", self.value), self.type

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FloatAttr) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


@dataclass(frozen=True, slots=True)
class StringAttr(Attribute):
    value: str


@dataclass(frozen=True, slots=True)
class SymbolRefAttr(Attribute):
    name: str
    nested: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class TypeAttr(Attribute):
    value: Type


@dataclass(frozen=True, slots=True)
class AffineMapAttr(Attribute):
    value: AffineMap


@dataclass(frozen=True, slots=True)
class ArrayAttr(Attribute):
    items: tuple[Attribute, ...]


@dataclass(frozen=True, slots=True)
class DenseArrayAttr(Attribute):
    """`array<i64: 1, 2>`."""

    element: Type
    values: tuple[int, ...] | tuple[float, ...]


@dataclass(frozen=True, slots=True)
class DictionaryAttr(Attribute):
    entries: tuple[tuple[str, Attribute], ...]

    @staticmethod
    def of(entries: Mapping[str, Attribute]) -> "DictionaryAttr":
        return DictionaryAttr(tuple(sorted(entries.items())))

    def get(self, name: str) -> Attribute | None:
        return dict(self.entries).get(name)


@dataclass(frozen=True, slots=True)
class StridedLayoutAttr(Attribute):
    strides: tuple[int | None, ...]
    offset: int | None = 0


@dataclass(frozen=True, slots=True)
class OpaqueAttr(Attribute):
    """A dialect's own attribute, such as `#arith.fastmath<fast>`, kept as text."""

    text: str
    type: Type | None = None
