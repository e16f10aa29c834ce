"""What each arith and math op computes, on Python numbers.

This serves constant folding, which must work without NumPy. A function raises ArithmeticError or ValueError where the
op has no defined result, and the op is then left for run time.
"""

import math as host
import operator
from collections.abc import Callable
from typing import Any

from anyshape.dialects import arith, math
from anyshape.dialects.elementwise import Elementwise
from anyshape.ir.numbers import (
    as_signed,
    as_unsigned,
    float_from_bits,
    float_to_bits,
    round_float,
    significand_bits,
    width_of,
)
from anyshape.ir.types import FloatType, Type

Meaning = Callable[..., Any]
"""From an op and an element of each operand to its result, or a tuple of several, not yet wrapped or rounded."""


def _plain(function: Meaning) -> Meaning:
    return lambda op, *values: function(*values)


def _signed(function: Meaning) -> Meaning:
    return lambda op, *values: function(*(as_signed(value, width_of(op.operands[0].type)) for value in values))


def _unsigned(function: Meaning) -> Meaning:
    return lambda op, *values: function(*(as_unsigned(value, width_of(op.operands[0].type)) for value in values))


def _within(value: int, width: int, read: Callable[[int, int], int]) -> int:
    if read(value, width) != value:
        raise OverflowError
    return value


def _signed_division(function: Meaning) -> Meaning:
    return lambda op, a, b: _within(_signed(function)(op, a, b), width_of(op.lhs.type), as_signed)


def _truncated(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _shift(function: Meaning, read: Callable[[int, int], int]) -> Meaning:
    def shift(op: Elementwise, value: int, count: int) -> Any:
        width = width_of(op.operands[0].type)
        if not 0 <= count < width:
            raise OverflowError
        return function(read(value, width), count)

    return shift


def _halves(read: Callable[[int, int], int], function: Meaning) -> Meaning:
    def halves(op: Elementwise, a: int, b: int) -> tuple[int, int]:
        width = width_of(op.operands[0].type)
        whole = function(read(a, width), read(b, width))
        return whole, whole >> width

    return halves


def _integer_power(op: math.IPowI, base: int, exponent: int) -> int:
    width = width_of(op.lhs.type)
    base, exponent = as_signed(base, width), as_signed(exponent, width)
    return pow(base, exponent, 1 << width) if exponent >= 0 else pow(_truncated(1, base), -exponent, 1 << width)


def _quotient_for(type: Type, numerator: int, denominator: int = 1) -> float:
    """A float that rounds to `type` as the exact quotient does. `denominator` is a power of two."""
    if width_of(type) < 64 and (excess := numerator.bit_length() - 52) > 0:
        # Rounding to odd keeps the second rounding from seeing a tie that was not there.
        numerator = (numerator >> excess | bool(numerator % (1 << excess))) << excess
    return numerator / denominator


def _arithmetic(function: Callable[[float, float], float]) -> Callable[[float, float], float]:
    """A NaN that `function` makes is positive, as in MLIR, whichever sign the host's processor gives it."""

    def arithmetic(a: float, b: float) -> float:
        result = function(a, b)
        return host.nan if host.isnan(result) and not (host.isnan(a) or host.isnan(b)) else result

    return arithmetic


def _divide(a: float, b: float) -> float:
    return a / b if b else a * host.copysign(host.inf, b)


def _remainder(a: float, b: float) -> float:
    return host.fmod(a, b) if b and not host.isinf(a) else host.nan


def _fused_multiply_add(op: math.Fma, a: float, b: float, c: float) -> float:
    (p, q), (r, s), (t, u) = (value.as_integer_ratio() for value in (a, b, c))
    numerator = p * r * u + t * q * s
    return _quotient_for(op.result.type, numerator, q * s * u) if numerator else a * b + c


def _extreme(choose: Meaning, keeps_nan: bool) -> Callable[[float, float], Any]:
    def extreme(a: float, b: float) -> Any:
        if host.isnan(a) or host.isnan(b):
            return a if host.isnan(a) == keeps_nan else b
        return choose(a, b, key=lambda value: (value, host.copysign(1, value)))

    return extreme


def _to_whole(function: Callable[[float], int]) -> Meaning:
    return lambda op, value: host.copysign(function(value), value) if host.isfinite(value) else value


def _exactly(op: arith.Cast, value: float) -> float:
    """As in MLIR, a conversion between floats folds only if it loses nothing, which no rounding mode can affect."""
    target = op.result.type.element
    assert isinstance(target, FloatType)
    rounded = round_float(value, target)
    if rounded != value and not (host.isnan(value) and host.isnan(rounded)):
        raise ValueError
    return value


def _bitcast(op: arith.Bitcast, value: Any) -> float:
    source, target = op.operand.type.element, op.result.type.element
    bits = float_to_bits(value, source) if isinstance(source, FloatType) else as_unsigned(value, width_of(source))
    return float_from_bits(bits, target) if isinstance(target, FloatType) else bits


def _is_normal(op: math.IsNormal, value: float) -> bool:
    type = op.operand.type.element
    assert isinstance(type, FloatType)
    exponent = float_to_bits(abs(value), type) >> significand_bits(type) - 1
    return host.isfinite(value) and exponent > 0


RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
"""By the last two letters of a predicate."""


def _compare_integers(op: arith.CmpI, a: int, b: int) -> Any:
    return (_unsigned if op.predicate[0] == "u" else _signed)(RELATIONS[op.predicate[-2:]])(op, a, b)


def compare_floats(predicate: str, a: float, b: float) -> bool:
    if host.isnan(a) or host.isnan(b):
        return predicate[0] == "u" or predicate == "true"
    return RELATIONS[predicate[1:]](a, b) if predicate[1:] in RELATIONS else predicate in ("ord", "true")


_PLAIN: dict[type[Elementwise], Meaning] = {
    arith.AddI: operator.add,
    arith.SubI: operator.sub,
    arith.MulI: operator.mul,
    arith.AndI: operator.and_,
    arith.OrI: operator.or_,
    arith.XOrI: operator.xor,
    arith.NegF: operator.neg,
    arith.AddF: _arithmetic(operator.add),
    arith.SubF: _arithmetic(operator.sub),
    arith.MulF: _arithmetic(operator.mul),
    arith.DivF: _arithmetic(_divide),
    arith.RemF: _remainder,
    arith.MaximumF: _extreme(max, keeps_nan=True),
    arith.MinimumF: _extreme(min, keeps_nan=True),
    arith.MaxNumF: _extreme(max, keeps_nan=False),
    arith.MinNumF: _extreme(min, keeps_nan=False),
    arith.Select: lambda condition, chosen, other: chosen if condition else other,
    math.AbsF: abs,
    math.PowF: host.pow,
    math.Rsqrt: lambda value: 1 / host.sqrt(value),
    math.Sincos: lambda value: (host.sin(value), host.cos(value)),
    **{
        kind: getattr(host, kind.name.removeprefix("math."))
        for kind in (
            *(math.Acos, math.Acosh, math.Asin, math.Asinh, math.Atan, math.Atan2, math.Atanh, math.Cbrt),
            *(math.CopySign, math.Cos, math.Cosh, math.Erf, math.Erfc, math.Exp, math.Exp2, math.ExpM1),
            *(math.IsFinite, math.IsInf, math.IsNaN, math.Log, math.Log10, math.Log1p, math.Log2),
            *(math.Sin, math.Sinh, math.Sqrt, math.Tan, math.Tanh),
        )
    },
}

MEANINGS: dict[type[Elementwise], Meaning] = {
    **{kind: _plain(function) for kind, function in _PLAIN.items()},
    arith.DivSI: _signed_division(_truncated),
    arith.FloorDivSI: _signed_division(operator.floordiv),
    arith.CeilDivSI: _signed_division(lambda a, b: -(-a // b)),
    arith.RemSI: _signed(lambda a, b: a - b * _truncated(a, b)),
    arith.DivUI: _unsigned(operator.floordiv),
    arith.CeilDivUI: _unsigned(lambda a, b: -(-a // b)),
    arith.RemUI: _unsigned(operator.mod),
    arith.MaxSI: _signed(max),
    arith.MinSI: _signed(min),
    arith.MaxUI: _unsigned(max),
    arith.MinUI: _unsigned(min),
    arith.ShLI: _shift(operator.lshift, as_unsigned),
    arith.ShRUI: _shift(operator.rshift, as_unsigned),
    arith.ShRSI: _shift(operator.rshift, as_signed),
    arith.AddUIExtended: _halves(as_unsigned, operator.add),
    arith.MulUIExtended: _halves(as_unsigned, operator.mul),
    arith.MulSIExtended: _halves(as_signed, operator.mul),
    arith.CmpI: _compare_integers,
    arith.CmpF: lambda op, a, b: compare_floats(op.predicate, a, b),
    **dict.fromkeys((arith.ExtSI, arith.TruncI, arith.IndexCast), _signed(int)),
    **dict.fromkeys((arith.ExtUI, arith.IndexCastUI), _unsigned(int)),
    **dict.fromkeys((arith.ExtF, arith.TruncF), _exactly),
    arith.SIToFP: lambda op, value: _quotient_for(op.result.type, _signed(int)(op, value)),
    arith.UIToFP: lambda op, value: _quotient_for(op.result.type, _unsigned(int)(op, value)),
    arith.FPToSI: lambda op, value: _within(int(value), width_of(op.result.type), as_signed),
    arith.FPToUI: lambda op, value: _within(int(value), width_of(op.result.type), as_unsigned),
    arith.Bitcast: _bitcast,
    math.AbsI: _signed(abs),
    math.CtPop: _unsigned(int.bit_count),
    math.Ctlz: lambda op, value: width_of(op.result.type) - _unsigned(int.bit_length)(op, value),
    math.Cttz: lambda op, value: (value & -value).bit_length() - 1 if value else width_of(op.result.type),
    math.IPowI: _integer_power,
    math.FPowI: lambda op, base, power: (
        host.pow(abs(base), as_signed(power, width_of(op.rhs.type))) * (host.copysign(1, base) if power % 2 else 1)
    ),
    math.Ceil: _to_whole(host.ceil),
    math.Floor: _to_whole(host.floor),
    math.Trunc: _to_whole(host.trunc),
    math.RoundEven: _to_whole(round),
    math.Round: _to_whole(lambda value: int(abs(value)) + (abs(value) % 1 >= 0.5)),
    math.Fma: _fused_multiply_add,
    math.IsNormal: _is_normal,
    math.ClampF: lambda op, value, low, high: _PLAIN[arith.MaximumF](_PLAIN[arith.MinimumF](value, high), low),
}
