"""What each arith, math and affine op computes, on arrays that broadcast against each other."""

import math as libm
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from anyshape.dialects import affine, arith, math
from anyshape.interpret.conversions import (
    Array,
    DType,
    at_least_f32,
    narrowed,
    rounded,
    saturated,
    signed,
    unsigned,
    wrapped,
)
from anyshape.ir import Operation
from anyshape.ir.elements import dtype_of

Formula = Callable[..., Any]
"""Takes the op and its operands, and gives its result, or a tuple of several."""


def compute(op: Operation, operands: Sequence[Array]) -> list[Array]:
    results = FORMULAS[type(op)](op, *operands)
    return [np.asarray(result) for result in (results if isinstance(results, tuple) else [results])]


def _dtype(op: Operation) -> DType:
    return dtype_of(op.results[0].type.element)


def _width(x: Array) -> int:
    return 1 if x.dtype == bool else 8 * x.itemsize


def _integers(reading: Callable[[Array], Array], function: Formula) -> Formula:
    return lambda op, *operands: wrapped(function(*map(reading, operands)), _dtype(op))


def _floats(function: Formula) -> Formula:
    """For functions that NumPy rounds correctly. So does f32 on behalf of the narrower types."""
    return lambda op, *operands: rounded(function(*map(at_least_f32, operands)), operands[0].dtype)


def _precisely(function: Formula) -> Formula:
    return lambda op, *operands: rounded(function(*(x.astype(np.float64) for x in operands)), _dtype(op))


def _dividing(function: Formula) -> Formula:
    """A zero divisor counts as 1. `BAD_DIVISIONS` tells where the result must not be used."""
    return lambda a, b: function(a, np.where(b == 0, 1, b))


def _truncated_quotient(a: Array, b: Array) -> Any:
    return (a - np.fmod(a, b)) // b


def _ceiling_quotient(a: Array, b: Array) -> Any:
    return a // b + (a % b != 0)


def _shift_right_signed(a: Array, count: Array) -> Any:
    return a >> np.minimum(unsigned(count), _width(a) - 1).astype(a.dtype)


def _integer_power(base: Array, exponent: Array) -> Array:
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, base ** np.where(exponent < 0, exponent & 1, exponent))


def _leading_zeros(op: Operation, x: Array) -> Array:
    smeared: Array = unsigned(x)
    for distance in (1, 2, 4, 8, 16, 32):
        smeared = smeared | smeared >> distance
    return wrapped(_width(x) - np.bitwise_count(smeared), x.dtype)


def _trailing_zeros(op: Operation, x: Array) -> Array:
    return wrapped(np.minimum(np.bitwise_count(~unsigned(x) & (unsigned(x) - 1)), _width(x)), x.dtype)


def _add_with_carry(op: Operation, a: Array, b: Array) -> tuple[Array, Array]:
    total = wrapped(unsigned(a) + unsigned(b), a.dtype)
    return total, unsigned(total) < unsigned(a)


def _wide_product(reading: Callable[[Array], Array]) -> Formula:
    def halves(op: Operation, a: Array, b: Array) -> tuple[Array, ...]:
        product = reading(a).astype(object) * reading(b).astype(object)
        parts = (product, product >> _width(a))
        return tuple(wrapped(np.asarray(part % 2**64, np.uint64), a.dtype) for part in parts)

    return halves


def _maximum(a: Array, b: Array) -> Array:
    """NaN wins, and 0 is above -0."""
    return np.where(a == b, np.where(np.signbit(a), b, a), np.maximum(a, b))


def _minimum(a: Array, b: Array) -> Array:
    return np.where(a == b, np.where(np.signbit(a), a, b), np.minimum(a, b))


def _ignoring_nan(function: Formula) -> Formula:
    return lambda a, b: np.where(a != a, b, np.where(b != b, a, function(a, b)))


def _round_half_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _fused_multiply_add(a: float, b: float, c: float) -> float:
    if not (libm.isfinite(a) and libm.isfinite(b)) or a == 0 or b == 0:
        return a * b + c
    if not libm.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    if abs(exact) >= 2**1024 - 2**970:
        return libm.inf if exact > 0 else -libm.inf
    return float(exact)


def _fma(op: Operation, *operands: Array) -> Any:
    """The product of floats narrower than f64 is exact in f64."""
    is_f64 = operands[0].itemsize == 8
    return _precisely(_each(_fused_multiply_add) if is_f64 else lambda a, b, c: a * b + c)(op, *operands)


def _each(function: Callable[..., float]) -> Formula:
    return np.vectorize(function, otypes=[np.float64])


def _float_to_integer_power(op: Operation, base: Array, exponent: Array) -> Array:
    wide, count = base.astype(np.float64), signed(exponent)
    magnitude = np.abs(wide) ** count.astype(np.float64)
    return rounded(np.where(count & 1, np.copysign(magnitude, wide), magnitude), base.dtype)


_RELATIONS: dict[str, Formula] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


def _compare_integers(op: arith.CmpI, a: Array, b: Array) -> Any:
    reading = signed if op.predicate.startswith("s") else unsigned
    return _RELATIONS[op.predicate[-2:]](reading(a), reading(b))


def _compare_floats(op: arith.CmpF, a: Array, b: Array) -> Any:
    a, b, predicate = at_least_f32(a), at_least_f32(b), op.predicate
    if_ordered = _RELATIONS[predicate[1:]](a, b) if predicate[1:] in _RELATIONS else predicate in ("ord", "true")
    return np.where(np.isnan(a) | np.isnan(b), predicate.startswith("u") or predicate == "true", if_ordered)


def _is_normal(op: Operation, x: Array) -> Any:
    smallest = 2.0**-126 if x.dtype.name == "bfloat16" else np.finfo(x.dtype).smallest_normal
    return np.isfinite(x) & (np.abs(x) >= smallest)


def _map_results(op: affine.MapOp, *operands: Array) -> list[Array]:
    return [np.asarray(result, np.int64) for result in op.evaluate(operands)]


_SIGNED: dict[type[Operation], Formula] = {
    arith.AddI: np.add,
    arith.SubI: np.subtract,
    arith.MulI: np.multiply,
    arith.DivSI: _dividing(_truncated_quotient),
    arith.CeilDivSI: _dividing(_ceiling_quotient),
    arith.FloorDivSI: _dividing(np.floor_divide),
    arith.RemSI: _dividing(np.fmod),
    arith.ShRSI: _shift_right_signed,
    arith.MaxSI: np.maximum,
    arith.MinSI: np.minimum,
    arith.ExtSI: np.asarray,
    arith.TruncI: np.asarray,
    arith.IndexCast: np.asarray,
    math.AbsI: np.abs,
    math.IPowI: _integer_power,
}
_UNSIGNED: dict[type[Operation], Formula] = {
    arith.DivUI: _dividing(np.floor_divide),
    arith.CeilDivUI: _dividing(_ceiling_quotient),
    arith.RemUI: _dividing(np.fmod),
    arith.ShLI: np.left_shift,
    arith.ShRUI: np.right_shift,
    arith.AndI: np.bitwise_and,
    arith.OrI: np.bitwise_or,
    arith.XOrI: np.bitwise_xor,
    arith.MaxUI: np.maximum,
    arith.MinUI: np.minimum,
    arith.ExtUI: np.asarray,
    arith.IndexCastUI: np.asarray,
    math.CtPop: np.bitwise_count,
}
_CORRECTLY_ROUNDED: dict[type[Operation], Formula] = {
    arith.AddF: np.add,
    arith.SubF: np.subtract,
    arith.MulF: np.multiply,
    arith.DivF: np.divide,
    arith.RemF: np.fmod,
    arith.NegF: np.negative,
    arith.MaximumF: _maximum,
    arith.MinimumF: _minimum,
    arith.MaxNumF: _ignoring_nan(_maximum),
    arith.MinNumF: _ignoring_nan(_minimum),
    math.AbsF: np.abs,
    math.Ceil: np.ceil,
    math.ClampF: lambda x, low, high: _maximum(_minimum(x, high), low),
    math.CopySign: np.copysign,
    math.Floor: np.floor,
    math.Round: _round_half_away,
    math.RoundEven: np.rint,
    math.Sqrt: np.sqrt,
    math.Trunc: np.trunc,
}
_ELEMENTARY: dict[type[Operation], Formula] = {
    math.Acos: np.arccos,
    math.Acosh: np.arccosh,
    math.Asin: np.arcsin,
    math.Asinh: np.arcsinh,
    math.Atan: np.arctan,
    math.Atan2: np.arctan2,
    math.Atanh: np.arctanh,
    math.Cbrt: np.cbrt,
    math.Cos: np.cos,
    math.Cosh: np.cosh,
    math.Erf: _each(libm.erf),
    math.Erfc: _each(libm.erfc),
    math.Exp: np.exp,
    math.Exp2: np.exp2,
    math.ExpM1: np.expm1,
    math.Log: np.log,
    math.Log10: np.log10,
    math.Log1p: np.log1p,
    math.Log2: np.log2,
    math.PowF: np.float_power,  # Unlike `power`, it has no shortcut that gets -0 and -inf wrong.
    math.Rsqrt: lambda x: 1 / np.sqrt(x),
    math.Sin: np.sin,
    math.Sinh: np.sinh,
    math.Tan: np.tan,
    math.Tanh: np.tanh,
}

FORMULAS: dict[type[Operation], Formula] = {
    **{kind: _integers(signed, function) for kind, function in _SIGNED.items()},
    **{kind: _integers(unsigned, function) for kind, function in _UNSIGNED.items()},
    **{kind: _floats(function) for kind, function in _CORRECTLY_ROUNDED.items()},
    **{kind: _precisely(function) for kind, function in _ELEMENTARY.items()},
    arith.AddUIExtended: _add_with_carry,
    arith.MulSIExtended: _wide_product(signed),
    arith.MulUIExtended: _wide_product(unsigned),
    arith.CmpI: _compare_integers,
    arith.CmpF: _compare_floats,
    arith.ExtF: lambda op, x: rounded(x, _dtype(op)),
    arith.TruncF: lambda op, x: narrowed(x, _dtype(op), op.roundingmode),
    arith.SIToFP: lambda op, x: rounded(signed(x), _dtype(op)),
    arith.UIToFP: lambda op, x: rounded(unsigned(x), _dtype(op)),
    arith.FPToSI: lambda op, x: saturated(x, _dtype(op), is_signed=True),
    arith.FPToUI: lambda op, x: saturated(x, _dtype(op), is_signed=False),
    arith.Bitcast: lambda op, x: x.view(_dtype(op)),
    math.Ctlz: _leading_zeros,
    math.Cttz: _trailing_zeros,
    math.Fma: _fma,
    math.FPowI: _float_to_integer_power,
    math.IsFinite: lambda op, x: np.isfinite(x),
    math.IsInf: lambda op, x: np.isinf(x),
    math.IsNaN: lambda op, x: np.isnan(x),
    math.IsNormal: _is_normal,
    math.Sincos: lambda op, x: (_precisely(np.sin)(op, x), _precisely(np.cos)(op, x)),
    affine.Apply: lambda op, *operands: _map_results(op, *operands)[0],
    affine.Min: lambda op, *operands: reduce(np.minimum, _map_results(op, *operands)),
    affine.Max: lambda op, *operands: reduce(np.maximum, _map_results(op, *operands)),
    affine.LinearizeIndex: lambda op, *operands: np.asarray(op.evaluate(operands)[0], np.int64),
    affine.DelinearizeIndex: lambda op, *operands: op.evaluate(operands),
}


def _by_zero(op: Operation, a: Array, b: Array) -> Any:
    return b == 0


def _by_zero_or_overflowing(op: Operation, a: Array, b: Array) -> Any:
    return (b == 0) | ((signed(a) == -(2 ** (_width(a) - 1))) & (signed(b) == -1))


def _by_no_positive_number(op: affine.MapOp | affine.DelinearizeIndex, *operands: Array) -> Any:
    return reduce(np.minimum, op.divisors(operands), np.array(1)) <= 0


BAD_DIVISIONS: dict[type[Operation], Formula] = {
    arith.DivUI: _by_zero,
    arith.CeilDivUI: _by_zero,
    arith.RemUI: _by_zero,
    arith.RemSI: _by_zero,
    arith.DivSI: _by_zero_or_overflowing,
    arith.CeilDivSI: _by_zero_or_overflowing,
    arith.FloorDivSI: _by_zero_or_overflowing,
    affine.Apply: _by_no_positive_number,
    affine.Min: _by_no_positive_number,
    affine.Max: _by_no_positive_number,
    affine.DelinearizeIndex: _by_no_positive_number,
    math.IPowI: lambda op, base, exponent: (base == 0) & (signed(exponent) < 0),
}
"""Where the result of an op has no meaning."""
