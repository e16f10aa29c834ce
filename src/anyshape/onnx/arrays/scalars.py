"""Scalars with Python's operators, which pick the op that suits their type and signedness."""

from __future__ import annotations

from collections.abc import Callable

from anyshape.dialects import arith, math
from anyshape.ir import Op, Value, types
from anyshape.ir.numbers import width_of
from anyshape.ir.types import FloatType, IntegerType, Type
from anyshape.onnx.arrays.scopes import current, emit, inside

u8, u16, u32, u64 = (IntegerType(width, "u") for width in (8, 16, 32, 64))


def is_float(element: Type) -> bool:
    return isinstance(element, FloatType)


def is_unsigned(element: Type) -> bool:
    return isinstance(element, IntegerType) and (element.signedness == "u" or element.width == 1)


def signless(element: Type) -> Type:
    """The type that holds `element` in the IR, where signedness belongs to ops."""
    return IntegerType(element.width) if isinstance(element, IntegerType) and element.signedness else element


def widened(element: Type) -> Type:
    """The type for the intermediate results of a formula, so that a half float is rounded only once."""
    return types.f32 if element in (types.f16, types.bf16) else element


def limits(element: Type) -> tuple[float, float]:
    """The least and the greatest value of `element`."""
    if is_float(element):
        return float("-inf"), float("inf")
    count = 1 << width_of(element)
    return (0, count - 1) if is_unsigned(element) else (-count // 2, count // 2 - 1)


Binary = Callable[["Operand", "Operand"], "Scalar"]


def _variants(floating: type[Op] | None, signed: type[Op], unsigned: type[Op] | None = None) -> Binary:
    def apply(a: Operand, b: Operand) -> Scalar:
        a, b = _alike(a, b)
        kind = floating if is_float(a.element) else unsigned if is_unsigned(a.element) else None
        return Scalar(emit(kind or signed, lhs=a.value, rhs=b.value), a.element)

    return apply


_add = _variants(arith.AddF, arith.AddI)
_subtract = _variants(arith.SubF, arith.SubI)
_multiply = _variants(arith.MulF, arith.MulI)
_divide = _variants(arith.DivF, arith.DivSI, arith.DivUI)
_floor_divide = _variants(None, arith.FloorDivSI, arith.DivUI)
_and, _or, _xor = _variants(None, arith.AndI), _variants(None, arith.OrI), _variants(None, arith.XOrI)
_shift_left = _variants(None, arith.ShLI)
_shift_right = _variants(None, arith.ShRSI, arith.ShRUI)
remainder = _variants(arith.RemF, arith.RemSI, arith.RemUI)
"""What is left by a division that rounds towards zero."""
larger = _variants(arith.MaximumF, arith.MaxSI, arith.MaxUI)
smaller = _variants(arith.MinimumF, arith.MinSI, arith.MinUI)


class Scalar:
    """A value in the IR. `element` is its type with the signedness that the model gave it."""

    __slots__ = ("element", "value")

    def __init__(self, value: Value, element: Type | None = None) -> None:
        self.value = value
        self.element = element or value.type

    def __bool__(self) -> bool:
        raise TypeError("a scalar has no value until the program runs")

    def _is_neutral(self, other: Operand, neutral: int) -> bool:
        # Not for floats, where -0 + 0 is 0.
        return isinstance(other, int) and other == neutral and not is_float(self.element)

    def __add__(self, other: Operand) -> Scalar:
        return self if self._is_neutral(other, 0) else _add(self, other)

    def __sub__(self, other: Operand) -> Scalar:
        return self if self._is_neutral(other, 0) else _subtract(self, other)

    def __rsub__(self, other: float) -> Scalar:
        return _subtract(other, self)

    def __mul__(self, other: Operand) -> Scalar:
        return self if not isinstance(other, Scalar) and other == 1 else _multiply(self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: Operand) -> Scalar:
        """On integers this rounds towards zero."""
        return _divide(self, other)

    def __rtruediv__(self, other: float) -> Scalar:
        return _divide(other, self)

    def __floordiv__(self, other: Operand) -> Scalar:
        if is_float(self.element):
            return floor(self / other)
        return self if self._is_neutral(other, 1) else _floor_divide(self, other)

    def __mod__(self, other: Operand) -> Scalar:
        """As in Python, the result has the sign of `other`."""
        _, divisor = _alike(self, other)
        rest = remainder(self, divisor)
        if is_unsigned(self.element):
            return rest
        rest = where(~rest.equals(0) & ((rest < 0) ^ (divisor < 0)), rest + divisor, rest)
        return copysign(rest, divisor) if is_float(self.element) else rest

    def __neg__(self) -> Scalar:
        return Scalar(emit(arith.NegF, operand=self.value)) if is_float(self.element) else 0 - self

    def __abs__(self) -> Scalar:
        if is_unsigned(self.element):
            return self
        return Scalar(emit(math.AbsF if is_float(self.element) else math.AbsI, operand=self.value))

    def __and__(self, other: Operand) -> Scalar:
        return _and(self, other)

    def __or__(self, other: Operand) -> Scalar:
        return _or(self, other)

    def __xor__(self, other: Operand) -> Scalar:
        return _xor(self, other)

    def __invert__(self) -> Scalar:
        return self ^ -1

    def __lshift__(self, other: Operand) -> Scalar:
        return _shift_left(self, other)

    def __rshift__(self, other: Operand) -> Scalar:
        return _shift_right(self, other)

    def _compare(self, relation: str, other: Operand) -> Scalar:
        a, b = _alike(self, other)
        if is_float(a.element):
            return Scalar(emit(arith.CmpF, predicate=f"o{relation}", lhs=a.value, rhs=b.value))
        prefix = "" if relation == "eq" else "u" if is_unsigned(a.element) else "s"
        return Scalar(emit(arith.CmpI, predicate=prefix + relation, lhs=a.value, rhs=b.value))

    def equals(self, other: Operand) -> Scalar:
        return self._compare("eq", other)

    def __lt__(self, other: Operand) -> Scalar:
        return self._compare("lt", other)

    def __le__(self, other: Operand) -> Scalar:
        return self._compare("le", other)

    def __gt__(self, other: Operand) -> Scalar:
        return self._compare("gt", other)

    def __ge__(self, other: Operand) -> Scalar:
        return self._compare("ge", other)

    def to(self, target: Type) -> Scalar:
        """The same number as another type, converted as C would."""
        source = self.element
        if signless(source) is signless(target):
            return Scalar(self.value, target)
        if target is types.i1:
            return ~self.equals(0)
        if is_float(source) and is_float(target) and width_of(source) == width_of(target):
            return self.to(types.f32).to(target)
        if types.index in (source, target) and (is_float(source) or is_float(target)):
            return self.to(types.i64).to(target)
        return Scalar(emit(_conversion(source, target), operand=self.value, result=signless(target)), target)

    def bits_as(self, target: Type) -> Scalar:
        return Scalar(emit(arith.Bitcast, operand=self.value, result=signless(target)), target)


Operand = Scalar | float


def _conversion(source: Type, target: Type) -> type[Op]:
    grows = width_of(target) > width_of(source)
    if is_float(source):
        if is_float(target):
            return arith.ExtF if grows else arith.TruncF
        return arith.FPToUI if is_unsigned(target) else arith.FPToSI
    unsigned = is_unsigned(source)
    if is_float(target):
        return arith.UIToFP if unsigned else arith.SIToFP
    if types.index in (source, target):
        return arith.IndexCastUI if unsigned else arith.IndexCast
    return (arith.ExtUI if unsigned else arith.ExtSI) if grows else arith.TruncI


def scalar(number: Operand, element: Type = types.index) -> Scalar:
    """`number` as an `element`."""
    if isinstance(number, Scalar):
        return number.to(element)
    attribute = arith.literal(float(number) if is_float(element) else int(number), signless(element))
    root = current().root
    if (value := root.memory.get(attribute)) is None:
        with inside(root):
            value = root.memory[attribute] = emit(arith.Constant, value=attribute)
    return Scalar(value, element)


def _alike(a: Operand, b: Operand) -> tuple[Scalar, Scalar]:
    """Both as the type of the first that has one."""
    element = a.element if isinstance(a, Scalar) else b.element if isinstance(b, Scalar) else types.index
    return scalar(a, element), scalar(b, element)


def where(condition: Scalar, a: Operand, b: Operand) -> Scalar:
    a, b = _alike(a, b)
    return Scalar(emit(arith.Select, condition=condition.value, true_value=a.value, false_value=b.value), a.element)


def clamp(x: Scalar, low: Operand, high: Operand) -> Scalar:
    return smaller(larger(x, low), high)


def unary(kind: type[Op]) -> Callable[[Scalar], Scalar]:
    return lambda x: Scalar(emit(kind, operand=x.value))


def binary(kind: type[Op]) -> Binary:
    return _variants(kind, kind)


exp, expm1, log, log1p = map(unary, (math.Exp, math.ExpM1, math.Log, math.Log1p))
sqrt, sin, cos, tanh, erf = map(unary, (math.Sqrt, math.Sin, math.Cos, math.Tanh, math.Erf))
floor, ceil, round_even = map(unary, (math.Floor, math.Ceil, math.RoundEven))
power, copysign = map(binary, (math.PowF, math.CopySign))


def is_nan(x: Scalar) -> Scalar:
    return ~x.equals(x)
