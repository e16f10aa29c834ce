"""LLVM values with Python's operators."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Union

from anyshape.codegen.llvm.types import I1, PTR, Type

if TYPE_CHECKING:
    from anyshape.codegen.llvm.function import Function

Operand = Union["Value", int, float]
"""A Python number takes the type of the value that it meets."""

# For each integer instruction: how it folds, the right operand that changes nothing, and the one that decides all.
_FOLDS: dict[str, tuple[Callable[[Any, Any], int], int, int | None]] = {
    "add": (operator.add, 0, None),
    "sub": (operator.sub, 0, None),
    "mul": (operator.mul, 1, 0),
    "and": (operator.and_, -1, 0),
    "or": (operator.or_, 0, -1),
    "xor": (operator.xor, 0, None),
    "shl": (operator.lshift, 0, None),
    "ashr": (operator.rshift, 0, None),
}
_COMMUTATIVE = frozenset(["add", "mul", "and", "or", "xor"])
_COMPARISONS = {
    "eq": operator.eq,
    "ne": operator.ne,
    "slt": operator.lt,
    "sle": operator.le,
    "sgt": operator.gt,
    "sge": operator.ge,
}


class Value:
    """A scalar or vector in the function `f`.

    Integers are signed and wrap around. `//` and `%` round down, as in Python. Float sums and products may fuse.
    A scalar that meets a vector is splat. `==` is Python's identity: the comparisons are `eq` and `ne`.
    """

    __slots__ = ("constant", "depth", "f", "name", "type")

    def __init__(self, f: Function, type: Type, name: str, depth: int = 0, constant: Any = None) -> None:
        self.f = f
        self.type = type
        self.name = name
        self.depth = depth
        """How many loops and branches are around its definition."""
        self.constant = constant
        """The number in every lane, if that is known."""

    def __str__(self) -> str:
        return f"{self.type.text} {self.name}"

    __repr__ = __str__

    def __bool__(self) -> bool:
        raise TypeError("an emitted value is not known in Python: use `f.when` or `select`")

    def paired(self, other: Operand) -> tuple[Value, Value]:
        """This value and `other` in one type."""
        if not isinstance(other, Value):
            return self, self.f.constant(other, self.type)
        if other.type is self.type:
            return self, other
        assert other.type.scalar is self.type.scalar, f"{self.type} does not mix with {other.type}"
        lanes = max(self.type.lanes, other.type.lanes)
        return self.splat(lanes), other.splat(lanes)

    def binary(self, instruction: str, other: Operand) -> Value:
        """Any two-operand instruction that cannot trap, exactly as named."""
        a, b = self.paired(other)
        if a.type.bits == 1 and instruction in ("shl", "ashr", "lshr"):
            return a  # The count can only be 0, and LLVM's quick selector for AArch64 aborts on such a shift.
        if a.constant is not None and b.constant is None and instruction in _COMMUTATIVE:
            a, b = b, a
        if b.constant is not None and instruction in _FOLDS:
            fold, neutral, absorbing = _FOLDS[instruction]
            if a.constant is not None:
                return self.f.constant(fold(a.constant, b.constant), a.type)
            if b.constant == a.type.wrap(neutral):
                return a
            if absorbing is not None and b.constant == a.type.wrap(absorbing):
                return b
        return self.f.pure(a.type, f"{instruction} {a.type.text} {a.name}, {b.name}", max(a.depth, b.depth))

    def divide(self, instruction: str, other: Operand) -> Value:
        """`sdiv`, `udiv`, `srem` or `urem`, which trap on a zero divisor and on overflow."""
        a, b = self.paired(other)
        if b.constant is not None and b.constant > 0:
            return a.binary(instruction, b)
        return self.f.emit(a.type, f"{instruction} {a}, {b.name}")

    def _like(self, number: float) -> Value:
        return self.f.constant(number, self.type)

    def __add__(self, other: Operand) -> Value:
        if self.type.kind == "pointer":
            return self._advanced(other)
        return self.binary("fadd contract" if self.type.is_float else "add", other)

    def __sub__(self, other: Operand) -> Value:
        if self.type.kind == "pointer":
            return self._advanced(-other)
        return self.binary("fsub contract" if self.type.is_float else "sub", other)

    def __mul__(self, other: Operand) -> Value:
        return self.binary("fmul contract" if self.type.is_float else "mul", other)

    def __truediv__(self, other: Operand) -> Value:
        return self.binary("fdiv", other)

    def __floordiv__(self, other: Operand) -> Value:
        """Never traps: a zero divisor gives 0."""
        a, b = self.paired(other)
        if b.constant is not None and b.constant > 0:
            if a.constant is not None:
                return a._like(a.constant // b.constant)
            if b.constant.bit_count() == 1:
                return a.binary("ashr", b.constant.bit_length() - 1)
            sign = a >> (a.type.bits - 1)
            return (a ^ sign).divide("udiv", b) ^ sign
        traps = (b + 1).compare("ult", 2)
        divisor = traps.select(1, b)
        quotient = a.divide("sdiv", divisor)
        rounded_up = (quotient * divisor).ne(a) & ((a ^ b) < 0)
        return traps.select(a * b, quotient - rounded_up.cast(a.type))

    def __mod__(self, other: Operand) -> Value:
        a, b = self.paired(other)
        if b.constant is not None and b.constant > 0 and b.constant.bit_count() == 1:
            return a & (b - 1)
        return a - a // b * b

    def __and__(self, other: Operand) -> Value:
        return self.binary("and", other)

    def __or__(self, other: Operand) -> Value:
        return self.binary("or", other)

    def __xor__(self, other: Operand) -> Value:
        return self.binary("xor", other)

    def __lshift__(self, other: Operand) -> Value:
        return self.binary("shl", other)

    def __rshift__(self, other: Operand) -> Value:
        return self.binary("ashr", other)

    def lshr(self, other: Operand) -> Value:
        """Shift right, filling with zeros."""
        return self.binary("lshr", other)

    __radd__, __rmul__, __rand__, __ror__, __rxor__ = __add__, __mul__, __and__, __or__, __xor__

    def __rsub__(self, other: float) -> Value:
        return self._like(other) - self

    def __rtruediv__(self, other: float) -> Value:
        return self._like(other) / self

    def __rfloordiv__(self, other: int) -> Value:
        return self._like(other) // self

    def __rmod__(self, other: int) -> Value:
        return self._like(other) % self

    def __rlshift__(self, other: int) -> Value:
        return self._like(other) << self

    def __neg__(self) -> Value:
        return self.f.pure(self.type, f"fneg {self}", self.depth) if self.type.is_float else 0 - self

    def __invert__(self) -> Value:
        return self ^ -1

    def __abs__(self) -> Value:
        if self.type.is_float:
            return self.f.intrinsic("fabs", self.type, self)
        return self.f.intrinsic("abs", self.type, self, self.f.constant(False, I1))

    def compare(self, predicate: str, other: Operand) -> Value:
        """A comparison under its name in `icmp` or `fcmp`."""
        a, b = self.paired(other)
        type = I1.vector(a.type.lanes)
        if a.constant is not None and b.constant is not None and predicate in _COMPARISONS and a.type.bits > 1:
            return self.f.constant(_COMPARISONS[predicate](a.constant, b.constant), type)
        instruction = "fcmp" if a.type.is_float else "icmp"
        return self.f.pure(type, f"{instruction} {predicate} {a}, {b.name}", max(a.depth, b.depth))

    def eq(self, other: Operand) -> Value:
        return self.compare("oeq" if self.type.is_float else "eq", other)

    def ne(self, other: Operand) -> Value:
        return self.compare("une" if self.type.is_float else "ne", other)

    def __lt__(self, other: Operand) -> Value:
        return self.compare("olt" if self.type.is_float else "slt", other)

    def __le__(self, other: Operand) -> Value:
        return self.compare("ole" if self.type.is_float else "sle", other)

    def __gt__(self, other: Operand) -> Value:
        return self.compare("ogt" if self.type.is_float else "sgt", other)

    def __ge__(self, other: Operand) -> Value:
        return self.compare("oge" if self.type.is_float else "sge", other)

    def select(self, if_true: Operand, if_false: Operand) -> Value:
        """Choose by this condition, lane by lane. Two Python numbers are taken as i64 or f64."""
        a, b = self.f.unify(if_true, if_false)
        if self.type.lanes > 1:
            a, b = a.splat(self.type.lanes), b.splat(self.type.lanes)
        if self.constant is not None or a is b:
            return a if self.constant else b
        return self.f.pure(a.type, f"select {self}, {a}, {b}", max(self.depth, a.depth, b.depth))

    def cast(self, element: Type, signed: bool = True) -> Value:
        """The same number in each lane as an `element`. An i1 is 0 or 1. A float must fit the integer type."""
        source, type = self.type, element.vector(self.type.lanes)
        if type is source:
            return self
        signed = signed and source.bits > 1
        sign, wider = "s" if signed else "u", type.bits > source.bits
        if source.kind == "int" and type.kind == "int" and self.constant is not None:
            return self.f.constant(self.constant if signed else self.constant % (1 << source.bits), type)
        instruction = {
            ("int", "int"): ("sext" if signed else "zext") if wider else "trunc",
            ("int", "float"): f"{sign}itofp",
            ("float", "int"): f"fpto{sign}i",
            ("float", "float"): "fpext" if wider else "fptrunc",
            ("pointer", "int"): "ptrtoint",
            ("int", "pointer"): "inttoptr",
        }[source.kind, type.kind]
        converted = self.f.pure(type, f"{instruction} {self} to {type.text}", self.depth)
        if instruction == "fptrunc" and source.bits == 64:
            # After a copysign, LLVM would merge this rounding with a later one, which changes the result.
            return self.f.intrinsic("arithmetic.fence", type, converted)
        return converted

    def bitcast(self, type: Type) -> Value:
        """The same bits as `type`. A scalar type as wide as one lane applies to each lane."""
        if type.lanes == 1 and type.bits == self.type.bits:
            type = type.vector(self.type.lanes)
        return self if type is self.type else self.f.pure(type, f"bitcast {self} to {type.text}", self.depth)

    def splat(self, lanes: int) -> Value:
        """This scalar in every lane. A vector of so many lanes stays as it is."""
        if self.type.lanes == lanes:
            return self
        assert self.type.lanes == 1, f"{self.type} does not have {lanes} lanes"
        type = self.type.vector(lanes)
        if self.constant is not None:
            return self.f.constant(self.constant, type)
        first = self.f.pure(type, f"insertelement {type.text} poison, {self}, i64 0", self.depth)
        shuffle = f"shufflevector {first}, {type.text} poison, <{lanes} x i32> zeroinitializer"
        return self.f.pure(type, shuffle, self.depth)

    def lane(self, index: Value | int) -> Value:
        """One lane of a vector. A scalar is the same in all."""
        if self.type.lanes == 1:
            return self
        at = self.f.value(index)
        return self.f.pure(self.type.scalar, f"extractelement {self}, {at}", max(self.depth, at.depth))

    def with_lane(self, index: Value | int, element: Operand) -> Value:
        new, at = self.f.value(element, self.type.scalar), self.f.value(index)
        if self.type.lanes == 1:
            return new
        return self.f.pure(self.type, f"insertelement {self}, {new}, {at}", max(self.depth, new.depth, at.depth))

    def at(self, index: Value | int, element: Type) -> Value:
        """This pointer moved by `index` elements, where `+` moves it by bytes. A vector gives a pointer per lane."""
        return self._advanced(index * element.bytes) if isinstance(index, int) else self._advanced(index, element.bytes)

    def _advanced(self, count: Operand, stride: int = 1) -> Value:
        steps = count if isinstance(count, Value) else self.f.value(count)
        if steps.constant == 0 and steps.type.lanes == 1:
            return self
        type = PTR.vector(max(self.type.lanes, steps.type.lanes))
        unit = "i8" if stride == 1 else f"[{stride} x i8]"
        return self.f.pure(type, f"getelementptr {unit}, {self}, {steps}", max(self.depth, steps.depth))
