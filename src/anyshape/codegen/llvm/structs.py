"""C structs with named fields."""

from __future__ import annotations

from dataclasses import dataclass

from anyshape.codegen.llvm.function import Function
from anyshape.codegen.llvm.memory import load, store
from anyshape.codegen.llvm.types import Type
from anyshape.codegen.llvm.values import Operand, Value


@dataclass(frozen=True)
class Array:
    element: Type | Struct
    count: int

    @property
    def bytes(self) -> int:
        return self.element.bytes * self.count


def _alignment(member: Type | Struct | Array) -> int:
    if isinstance(member, Array):
        return _alignment(member.element)
    return member.alignment if isinstance(member, Struct) else member.bytes


def _round_up(size: int, unit: int) -> int:
    return size + -size % unit


class Struct:
    """Fields in the order given, laid out as a C compiler would."""

    def __init__(self, /, **fields: Type | Struct | Array) -> None:
        self.fields = fields
        self.offsets: dict[str, int] = {}
        self.alignment: int = max(map(_alignment, fields.values()), default=1)
        end = 0
        for name, member in fields.items():
            self.offsets[name] = _round_up(end, _alignment(member))
            end = self.offsets[name] + member.bytes
        self.bytes: int = _round_up(end, self.alignment)

    def at(self, pointer: Value, index: Value | int = 0) -> Record:
        """The struct at `pointer`, or one of an array that starts there."""
        return Record(self, pointer + index * self.bytes)

    def on_stack(self, f: Function) -> Record:
        return Record(self, f.stack(self.bytes, self.alignment))


@dataclass(frozen=True)
class Record:
    """A struct in memory. `record["name"]` loads a field, and assigning to it stores one."""

    struct: Struct
    pointer: Value

    def address(self, name: str) -> Value:
        return self.pointer + self.struct.offsets[name]

    def __getitem__(self, name: str) -> Value:
        return load(self.address(name), self._type(name))

    def __setitem__(self, name: str, value: Operand) -> None:
        store(self.address(name), self.pointer.f.value(value, self._type(name)))

    def _type(self, name: str) -> Type:
        type = self.struct.fields[name]
        assert isinstance(type, Type), f"{name} is an aggregate: take its address"
        return type
