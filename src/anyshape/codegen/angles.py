"""The inverse trigonometric functions, and the hyperbolic ones with their inverses.

Each is a short formula in f64, which has bits to spare for an f32 result. An f64 result is left to the C library.
"""

import math
from collections.abc import Callable
from functools import wraps

from anyshape.codegen.elementary import exp, expm1, from_libm, log1p, polynomial
from anyshape.codegen.llvm import F32, F64, I64, Value, lanewise

_ARC_TANGENT = [(-1) ** k / (2 * k + 1) for k in range(11)]
"""atan(t) / t in powers of t^2, for |t| <= tan(pi / 8)."""


def _by_way_of_f64(formula: Callable[..., Value]) -> Callable[..., Value]:
    @wraps(formula)
    def function(*operands: Value) -> Value:
        if operands[0].type.scalar is F64:
            return from_libm(formula.__name__, *operands)
        return formula(*(operand.cast(F64) for operand in operands)).cast(F32)

    return function


def _angle(y: Value, x: Value) -> Value:
    """Of the point (x, y). Symmetries bring that to within a sixteenth of a turn of the x axis."""
    is_steep = abs(y) > abs(x)
    near, far = is_steep.select(abs(x), abs(y)), is_steep.select(abs(y), abs(x))
    slope = near.eq(far).select(far.ne(0).select(1.0, near), near / far)  # 0 / 0 and inf / inf have limits here.
    is_diagonal = slope > math.tan(math.pi / 8)
    t = is_diagonal.select((slope - 1) / (slope + 1), slope)
    angle = t * polynomial(t * t, _ARC_TANGENT)
    angle = is_diagonal.select(angle + math.pi / 4, angle)
    angle = is_steep.select(math.pi / 2 - angle, angle)
    return lanewise("copysign", (x.bitcast(I64.vector(x.type.lanes)) < 0).select(math.pi - angle, angle), y)


@_by_way_of_f64
def atan2(y: Value, x: Value) -> Value:
    lanes = max(x.type.lanes, y.type.lanes)
    return _angle(y.splat(lanes), x.splat(lanes))


@_by_way_of_f64
def atan(x: Value) -> Value:
    return _angle(x, x.f.constant(1, x.type))


@_by_way_of_f64
def asin(x: Value) -> Value:
    return _angle(x, lanewise("sqrt", 1 - x * x))


@_by_way_of_f64
def acos(x: Value) -> Value:
    return _angle(lanewise("sqrt", 1 - x * x), x)


@_by_way_of_f64
def sinh(x: Value) -> Value:
    grown = expm1(abs(x))
    return lanewise("copysign", grown * (0.5 + 0.5 / (grown + 1)), x)


@_by_way_of_f64
def cosh(x: Value) -> Value:
    grown = exp(abs(x))
    return 0.5 * grown + 0.5 / grown


@_by_way_of_f64
def asinh(x: Value) -> Value:
    finite = log1p(abs(x) + x * x / (1 + lanewise("sqrt", 1 + x * x)))
    return abs(x).eq(math.inf).select(x, lanewise("copysign", finite, x))


@_by_way_of_f64
def acosh(x: Value) -> Value:
    return (x < 1).select(math.nan, log1p(x - 1 + lanewise("sqrt", x * x - 1)))


@_by_way_of_f64
def atanh(x: Value) -> Value:
    return lanewise("copysign", 0.5 * log1p(2 * abs(x) / (1 - abs(x))), x)
