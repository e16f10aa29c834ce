"""The types of LLVM values, and the spelling of their constants."""

from __future__ import annotations

import ctypes
import struct
from dataclasses import dataclass
from functools import cache
from typing import Literal

from llvmlite import ir

Kind = Literal["int", "float", "pointer", "void"]


class Type:
    """A scalar, or a vector of several lanes. Equal types are the same object."""

    __slots__ = ("bits", "bytes", "is_float", "kind", "lanes", "scalar", "text")

    def __init__(self, kind: Kind, bits: int, lanes: int) -> None:
        self.kind = kind
        self.bits = bits
        """The width of one lane."""
        self.lanes = lanes
        self.bytes = (bits * lanes + 7) // 8
        self.is_float = kind == "float"
        self.scalar: Type = self if lanes == 1 else _type(kind, bits, 1)
        self.text = str(self.declared())

    def __repr__(self) -> str:
        return self.text

    def vector(self, lanes: int) -> Type:
        """This element type in so many lanes. One lane is a scalar."""
        return _type(self.kind, self.bits, lanes)

    @property
    def as_integer(self) -> Type:
        return _type("int", self.bits, self.lanes)

    def declared(self) -> ir.Type:
        """This type as llvmlite's declarations take it."""
        if self.lanes > 1:
            return ir.VectorType(self.scalar.declared(), self.lanes)
        if self.is_float:
            return {16: ir.HalfType, 32: ir.FloatType, 64: ir.DoubleType}[self.bits]()
        if self.kind == "int":
            return ir.IntType(self.bits)
        return ir.PointerType() if self.kind == "pointer" else ir.VoidType()

    def wrap(self, number: float) -> float:
        """The nearest float of this type, or an integer's low bits as a signed number (0 or 1 for i1)."""
        if self.is_float:
            return float(number) if self.bits == 64 else ctypes.c_float(number).value
        assert isinstance(number, int), f"{number} is not an {self}"
        half = 1 << (self.bits - 1)
        return number & 1 if self.bits == 1 else (number + half) % (2 * half) - half

    def literal(self, number: float) -> str:
        """The spelling of a wrapped number in every lane."""
        if self.lanes > 1:
            return f"splat ({self.scalar.text} {self.scalar.literal(number)})"
        if self.kind == "pointer":
            return f"inttoptr (i64 {number} to ptr)" if number else "null"
        return "0x" + struct.pack(">d", number).hex() if self.is_float else str(number)


@cache
def _type(kind: Kind, bits: int, lanes: int) -> Type:
    return Type(kind, bits, lanes)


def integer(bits: int) -> Type:
    return _type("int", bits, 1)


I1, I8, I16, I32, I64 = map(integer, (1, 8, 16, 32, 64))
F16, F32, F64 = (_type("float", bits, 1) for bits in (16, 32, 64))
PTR = _type("pointer", 64, 1)
VOID = _type("void", 0, 1)


@dataclass(frozen=True)
class Signature:
    result: Type
    parameters: tuple[Type, ...]
    variadic: bool = False

    def declared(self) -> ir.FunctionType:
        return ir.FunctionType(self.result.declared(), [type.declared() for type in self.parameters], self.variadic)
