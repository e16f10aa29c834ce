"""The builtin attributes, other than tensor constants."""

import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from anyshape.ir.literals import affine_map_text, name_text, number_text, string_text
from anyshape.ir.types import FloatType, Spell, Type, f64, i1, i64
from anyshape.symbolic.affine import AffineMap


class Attribute:
    """An immutable, hashable constant attached to an op or a type."""

    __slots__ = ()

    def spell(self, nested: Spell) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.spell(str)


@dataclass(frozen=True, slots=True)
class UnitAttr(Attribute):
    def spell(self, nested: Spell) -> str:
        return "unit"


@dataclass(frozen=True, slots=True)
class IntegerAttr(Attribute):
    """`value` is in the signed range of `type`, except that unsigned types and i1 count from 0."""

    value: int
    type: Type

    def spell(self, nested: Spell) -> str:
        text = number_text(self.value, self.type)
        return text if self.type is i1 else f"{text} : {self.type}"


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

    def spell(self, nested: Spell) -> str:
        return f"{number_text(self.value, self.type)} : {self.type}"


@dataclass(frozen=True, slots=True)
class StringAttr(Attribute):
    value: str

    def spell(self, nested: Spell) -> str:
        return string_text(self.value)


@dataclass(frozen=True, slots=True)
class SymbolRefAttr(Attribute):
    name: str
    nested: tuple[str, ...] = ()

    def spell(self, nested: Spell) -> str:
        return "::".join(f"@{name_text(name)}" for name in (self.name, *self.nested))


@dataclass(frozen=True, slots=True)
class TypeAttr(Attribute):
    value: Type

    def spell(self, nested: Spell) -> str:
        return nested(self.value)


@dataclass(frozen=True, slots=True)
class AffineMapAttr(Attribute):
    value: AffineMap

    def spell(self, nested: Spell) -> str:
        return f"affine_map<{affine_map_text(self.value)}>"


@dataclass(frozen=True, slots=True)
class ArrayAttr(Attribute):
    items: tuple[Attribute, ...]

    def spell(self, nested: Spell) -> str:
        return f"[{', '.join(self._item_text(item, nested) for item in self.items)}]"

    @staticmethod
    def _item_text(item: Attribute, nested: Spell) -> str:
        """A bare decimal is read as an i64 or an f64, so those two are left out."""
        if isinstance(item, IntegerAttr | FloatAttr) and item.type in (i64, f64):
            text = number_text(item.value, item.type)
            if not text.startswith("0x"):
                return text
        return nested(item)


@dataclass(frozen=True, slots=True)
class DenseArrayAttr(Attribute):
    """`array<i64: 1, 2>`."""

    element: Type
    values: tuple[int, ...] | tuple[float, ...]

    def spell(self, nested: Spell) -> str:
        values = ", ".join(number_text(value, self.element) for value in self.values)
        return f"array<{self.element}: {values}>" if values else f"array<{self.element}>"


@dataclass(frozen=True, slots=True)
class DictionaryAttr(Attribute):
    entries: tuple[tuple[str, Attribute], ...]

    @staticmethod
    def of(entries: Mapping[str, Attribute]) -> "DictionaryAttr":
        return DictionaryAttr(tuple(sorted(entries.items())))

    def get(self, name: str) -> Attribute | None:
        return dict(self.entries).get(name)

    def spell(self, nested: Spell) -> str:
        return dictionary_text(self.entries, nested)


def dictionary_text(entries: Iterable[tuple[str, Attribute]], nested: Spell) -> str:
    texts = (name_text(key) + ("" if isinstance(value, UnitAttr) else f" = {nested(value)}") for key, value in entries)
    return f"{{{', '.join(texts)}}}"


@dataclass(frozen=True, slots=True)
class StridedLayoutAttr(Attribute):
    strides: tuple[int | None, ...]
    offset: int | None = 0

    def spell(self, nested: Spell) -> str:
        *strides, offset = ("?" if entry is None else str(entry) for entry in (*self.strides, self.offset))
        return f"strided<[{', '.join(strides)}]{'' if self.offset == 0 else ', offset: ' + offset}>"


@dataclass(frozen=True, slots=True)
class OpaqueAttr(Attribute):
    """A dialect's own attribute, such as `#arith.fastmath<fast>`, kept as text."""

    text: str
    type: Type | None = None

    def spell(self, nested: Spell) -> str:
        return f"{self.text} : {nested(self.type)}" if self.type else self.text
