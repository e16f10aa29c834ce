"""Elementary functions of f32 and f64 scalars and vectors. docs/numerics.md gives their error bounds.

A lane's result never depends on its neighbours or on the lane count. Coefficients are listed from the lowest power
up; those that are not a Taylor series come from tools/fit_approximations.py.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from anyshape.codegen import llvm
from anyshape.codegen.llvm import F32, F64, I8, I16, I32, Value, fma, lanewise, maximum, minimum


class _Format(NamedTuple):
    fraction_bits: int
    bias: int
    ln2_high: float
    """ln 2 in so few bits that its product with any exponent is exact."""
    ln2_low: float
    expm1_series: Sequence[float]
    """expm1(r) / r for |r| <= ln(2) / 2."""
    atanh_terms: int

    @property
    def vanishing_exponent(self) -> int:
        """Two to the power of anything less rounds to zero."""
        return -self.bias - self.fraction_bits


_FORMATS = {
    F32: _Format(23, 127, 0.693359375, -2.1219444005469057e-4, [1 / math.factorial(k) for k in range(1, 8)], 4),
    F64: _Format(
        52, 1023, 0.6931471803691238, 1.9082149292705877e-10, [1 / math.factorial(k) for k in range(1, 14)], 10
    ),
}
_SHORT_EXPM1_SERIES = (0.999999707, 0.499991495, 0.166676362, 0.0418979289, 0.00829031459)
"""Good enough for f32 once 1 is added."""
_TANH = (
    (1.0, 0.13374465, 0.00348779888, 2.04809889e-05, 1.31772586e-08),
    (1.0, 0.467077787, 0.0258473423, 0.000327290035, 7.70393569e-07),
)
_ERF = (
    (1.12837914, 0.193544632, 0.0531016676, 0.00388331891, 0.000284564331, 1.98677334e-06),
    (1.0, 0.50485702, 0.115349803, 0.0152072025, 0.00118556312, 3.74199974e-05),
)
_SCALED_ERFC = (
    (1.00000001, 1.23842734, 0.731621592, 0.229227013, 0.0327982012),
    (1.0, 2.36680709, 2.40226806, 1.32540113, 0.406320701, 0.0581325994),
)
_SINE = [(-1) ** k / math.factorial(2 * k + 1) for k in range(1, 5)]
_COSINE = [(-1) ** k / math.factorial(2 * k) for k in range(6)]
_HALF_PI_HIGH, _HALF_PI_LOW = 1.5707963267341256, 6.077100506506192e-11
_LARGE_ANGLE = 2.0**20
"""Up to here, a count of quarter turns times the 33 bits of `_HALF_PI_HIGH` is exact in f64."""
_LN2 = math.log(2)


def from_libm(name: str, *operands: Value) -> Value:
    """Call the C library's f64 function on each lane."""
    f, type = operands[0].f, operands[0].type
    function = f.module.external(name, F64, *[F64] * len(operands))
    if type.lanes == 1:
        return f.call(function, *(operand.cast(F64) for operand in operands)).cast(type)
    result = f.variable(0, type)
    with f.loop(0, type.lanes) as lane:
        computed = from_libm(name, *(operand.lane(lane) for operand in operands))
        result.value = result.value.with_lane(lane, computed)
    return result.value


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    total = x.f.constant(coefficients[-1], x.type)
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


def _ratio(x: Value, coefficients: tuple[Sequence[float], Sequence[float]], factor: Value) -> Value:
    return factor * polynomial(x, coefficients[0]) / polynomial(x, coefficients[1])


def _nearest_integer(x: Value, scale: float, offset: int = 0) -> tuple[Value, Value]:
    """`x * scale` rounded, as a float, and plus `offset` in the low bits of an integer.

    Adding a large enough number pushes the fraction off the end of the significand.
    """
    shifter = 1.5 * 2 ** _FORMATS[x.type.scalar].fraction_bits + offset
    shifted = fma(x, scale, shifter)
    return shifted.binary("fsub", shifter), shifted.bitcast(x.type.as_integer)


def _less_multiple_of_ln2(x: Value, count: Value) -> Value:
    format = _FORMATS[x.type.scalar]
    return fma(count, -format.ln2_low, fma(count, -format.ln2_high, x))


def _exponential(x: Value, log2_of_base: float) -> Value:
    """With x = n + r in units of ln 2, this is 2^n * exp(r)."""
    format = _FORMATS[x.type.scalar]
    has_scalef = x.f.target.has_avx512 and x.type.bytes in (16, 32, 64)
    # Lanes that come to zero stay out of the last product, because some CPUs take a hundred cycles to underflow.
    survives = x.compare("uge", format.vanishing_exponent / log2_of_base)
    x = minimum((format.bias + 1.25) / log2_of_base, x if has_scalef else survives.select(x, 0))
    n, doubly_biased = _nearest_integer(x, log2_of_base, 2 * format.bias)
    r = (x - n) * _LN2 if log2_of_base == 1 else _less_multiple_of_ln2(x, n)
    near_one = polynomial(r, [1, *(_SHORT_EXPM1_SERIES if x.type.scalar is F32 else format.expm1_series)])
    if has_scalef:
        return _scalef(near_one, n, survives)
    # 2^n may be out of range when the result is not, so it is applied in two halves.
    first = doubly_biased.lshr(1) << format.fraction_bits
    second = (doubly_biased << format.fraction_bits) - first
    return survives.select(near_one * first.bitcast(x.type) * second.bitcast(x.type), 0)


def _scalef(x: Value, exponent: Value, mask: Value) -> Value:
    """AVX-512's `x * 2^exponent`, with zeros outside `mask`."""
    f, type = x.f, x.type
    bits = llvm.mask_bits(mask).cast(I16 if type.lanes == 16 else I8, signed=False)
    current_rounding = [f.constant(4, I32)] if type.bytes == 64 else []
    name = f"x86.avx512.mask.scalef.{'ps' if type.scalar is F32 else 'pd'}.{8 * type.bytes}"
    return f.intrinsic(name, type, x, exponent, f.constant(0, type), bits, *current_rounding)


def exp(x: Value) -> Value:
    return _exponential(x, 1 / _LN2)


def exp2(x: Value) -> Value:
    return _exponential(x, 1)


def expm1(x: Value) -> Value:
    """2^n * expm1(r) + (2^n - 1), all halved until the end so that 2^n is in range."""
    format = _FORMATS[x.type.scalar]
    clamped = minimum((format.bias + 1.25) * _LN2, maximum(-format.fraction_bits, x))
    n, biased = _nearest_integer(clamped, 1 / _LN2, format.bias - 1)
    r = _less_multiple_of_ln2(clamped, n)
    small = fma(r * r, polynomial(r, format.expm1_series[1:]), r)
    half_scale = (biased << format.fraction_bits).bitcast(x.type)
    return (abs(x) < 2.0 ** -(format.fraction_bits + 1)).select(x, 2 * fma(half_scale, small, half_scale - 0.5))


def _split_logarithm(x: Value) -> tuple[Value, Value]:
    """n and log(m), where a positive and finite x is 2^n * m, and m is within a factor of sqrt(2) of 1."""
    format, integer = _FORMATS[x.type.scalar], x.type.as_integer
    is_subnormal = x < 2.0 ** (1 - format.bias)
    bits = is_subnormal.select(x * 2.0**format.fraction_bits, x).bitcast(integer)
    exponent = (bits - x.f.constant(math.sqrt(0.5), x.type).bitcast(integer)) >> format.fraction_bits
    u = (bits - (exponent << format.fraction_bits)).bitcast(x.type) - 1
    # log(1 + u) = 2 atanh(s) = 2s + s * rest, and 2s = u - s * u, which leaves the exact u as the leading term.
    s = u / (u + 2)
    rest = s * s * polynomial(s * s, [2 / (2 * k + 3) for k in range(format.atanh_terms)])
    n = exponent.cast(I32).cast(x.type)
    return is_subnormal.select(n - format.fraction_bits, n), fma(s, rest - u, u)


def _with_logarithm_limits(x: Value, result: Value) -> Value:
    return (x > 0).select((x < math.inf).select(result, x), x.eq(0).select(x.f.constant(-math.inf, x.type), math.nan))


def log(x: Value) -> Value:
    n, rest = _split_logarithm(x)
    return _with_logarithm_limits(x, _plus_multiple_of_ln2(rest, n))


def _plus_multiple_of_ln2(x: Value, count: Value) -> Value:
    format = _FORMATS[x.type.scalar]
    return fma(count, format.ln2_high, fma(count, format.ln2_low, x))


def log2(x: Value) -> Value:
    n, rest = _split_logarithm(x)
    return _with_logarithm_limits(x, fma(rest, 1 / _LN2, n))


def log10(x: Value) -> Value:
    """By way of f64, so that powers of ten come out whole."""
    return from_libm("log10", x) if x.type.scalar is F64 else (log2(x.cast(F64)) * math.log10(2)).cast(F32)


def log1p(x: Value) -> Value:
    """log(1 + x), corrected for the rounding of that sum."""
    total = x.binary("fadd", 1)
    n, rest = _split_logarithm(total)
    result = _plus_multiple_of_ln2(rest + x.binary("fsub", total - 1) / total, n)
    return total.eq(1).select(x, _with_logarithm_limits(total, result))


def _odd_sigmoid(x: Value, coefficients: tuple[Sequence[float], Sequence[float]], reach: float) -> Value:
    """x * P(x^2) / Q(x^2). Beyond `reach` the ratio is held, so the product passes 1 and is clamped to it."""
    return minimum(1, maximum(-1, _ratio(minimum(reach * reach, x * x), coefficients, x)))


def tanh(x: Value) -> Value:
    if x.type.scalar is F32:
        return _odd_sigmoid(x, _TANH, 9)
    grown = expm1(2 * minimum(20, abs(x)))
    return lanewise("copysign", grown / (grown + 2), x)


def erf(x: Value) -> Value:
    return from_libm("erf", x) if x.type.scalar is F64 else _odd_sigmoid(x, _ERF, 3.92)


def erfc(x: Value) -> Value:
    """By way of f64, where the square is exact."""
    if x.type.scalar is F64:
        return from_libm("erfc", x)
    distance = minimum(10.1, abs(x)).cast(F64)
    tail = _ratio(distance, _SCALED_ERFC, exp(-distance * distance))
    return (x < 0).select(2 - tail, tail).cast(F32)


def _quarter_turns(x: Value) -> tuple[Value, Value, Value]:
    """With x = n * pi / 2 + r: the low bits of n, sin(r) and cos(r)."""
    wide = x.cast(F64)
    n, turns = _nearest_integer(wide, 2 / math.pi)
    r = fma(n, -_HALF_PI_LOW, fma(n, -_HALF_PI_HIGH, wide)).cast(F32)
    sine = fma(r * r * r, polynomial(r * r, _SINE), r)
    return turns.cast(I32), lanewise("copysign", sine, r), polynomial(r * r, _COSINE)


def _unless_large(name: str, x: Value, result: Value) -> Value:
    f, is_large = x.f, abs(x) > _LARGE_ANGLE
    chosen = f.variable(result)
    with f.when(llvm.any_lane(is_large), likely=False):
        chosen.value = is_large.select(from_libm(name, x), result)
    return chosen.value


def _wave(name: str, x: Value, phase: int) -> Value:
    if x.type.scalar is F64:
        return from_libm(name, x)
    turns, sine, cosine = _quarter_turns(x)
    rising = ((turns + phase) & 1).eq(0).select(sine, cosine)
    return _unless_large(name, x, ((turns + phase) & 2).eq(0).select(rising, -rising))


def sin(x: Value) -> Value:
    return _wave("sin", x, 0)


def cos(x: Value) -> Value:
    return _wave("cos", x, 1)


def tan(x: Value) -> Value:
    if x.type.scalar is F64:
        return from_libm("tan", x)
    turns, sine, cosine = _quarter_turns(x)
    is_even = (turns & 1).eq(0)
    return _unless_large("tan", x, is_even.select(sine, -cosine) / is_even.select(cosine, sine))


def power(x: Value, y: Value) -> Value:
    """C's `pow`. The exponent may be an f64 when the base is an f32."""
    if y.constant is not None and y.constant in range(-4, 9):
        return whole_power(x if y.constant >= 0 else 1 / x, abs(int(y.constant)))
    if y.constant in (0.5, -0.5):
        root = x.eq(-math.inf).select(math.inf, lanewise("sqrt", x.binary("fadd", 0)))  # Adding 0 turns -0 into 0.
        return root if y.constant > 0 else 1 / root
    if x.type.scalar is F64:
        return from_libm("pow", x, y)
    exponent = (abs(x).eq(1) | y.eq(0)).select(0, y.cast(F64) * log2(abs(x).cast(F64)))
    magnitude = exp2(exponent).cast(F32)
    is_whole = lanewise("trunc", y).eq(y)
    is_odd = is_whole & lanewise("trunc", y * 0.5).ne(y * 0.5)
    result = is_odd.select(lanewise("copysign", magnitude, x), magnitude)
    return ((x < 0) & (x > -math.inf) & ~is_whole).select(math.nan, result)


def whole_power(x: Value, count: int) -> Value:
    """A float or an integer to a power that is not negative, by squaring."""
    if count < 2:
        return x if count else x.f.constant(1, x.type)
    half = whole_power(x, count // 2)
    return half * half * x if count % 2 else half * half
