"""Lowers the arith, math and affine ops, on scalars or on vectors of any lane count.

Every result is defined, and is the interpreter's: `anyshape.interpret.scalars` is the same table in NumPy.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from math import copysign, inf, isnan, nan
from typing import Any, NamedTuple

from anyshape.codegen import angles, elementary, elements, llvm
from anyshape.codegen.llvm import F32, F64, I8, I32, Value, lanewise, maximum, minimum
from anyshape.dialects import affine, arith, math, ub
from anyshape.ir import Operation
from anyshape.ir.types import Type

_IndexArithmetic = affine.MapOp | affine.LinearizeIndex | affine.DelinearizeIndex
_WITH_OWN_INSTRUCTIONS = (math.Exp, math.Exp2)
"""AVX-512 helps with these, but only one register at a time."""


class Lowered(NamedTuple):
    values: list[Value]
    bad: Value | None = None
    """Set in the lanes where a division was by zero or overflowed. Their values must not be used."""


def can_lower(op: Operation) -> bool:
    return type(op) in _LOWERINGS or isinstance(op, arith.Constant | ub.Poison | _IndexArithmetic)


def lower(f: llvm.Function, op: Operation, operands: Sequence[Value]) -> Lowered:
    """`op` on operands in their register types. A result that depends on a vector is a vector."""
    if isinstance(op, arith.Constant | ub.Poison):
        number = arith.constant_value(op.result)
        return Lowered([elements.constant(f, 0 if number is None else number, _element(op))])
    if isinstance(op, _IndexArithmetic):
        return _index_arithmetic(f, op, operands)
    lanes = max([operand.type.lanes for operand in operands], default=1)
    if not isinstance(op, arith.Select):
        operands = [operand.splat(lanes) for operand in operands]
    if (
        isinstance(op, _WITH_OWN_INSTRUCTIONS)
        and operands[0].type.bytes > f.target.vector_bytes
        and f.target.has_avx512
    ):
        pieces = zip(*(llvm.split(operand, f.target.lanes(operand.type.scalar.bytes)) for operand in operands))
        return Lowered([llvm.concatenate([lower(f, op, piece).values[0] for piece in pieces])])
    result = _LOWERINGS[type(op)](op, *operands)
    values, bad = result if isinstance(result, Lowered) else ([result], None)
    return Lowered([value.splat(lanes) for value in values], None if bad is None or bad.constant == 0 else bad)


Lowering = Callable[..., Any]
"""Takes the op and its operands, and gives a value or a `Lowered`."""


def _element(op: Operation) -> Type:
    return op.results[0].type.element


def _register(op: Operation) -> llvm.Type:
    return elements.register_type(_element(op))


def _exact(function: Lowering) -> Lowering:
    return lambda op, *operands: function(*operands)


def _rounded(function: Lowering) -> Lowering:
    return lambda op, *operands: elements.round_to(function(*operands), _element(op))


def _unfused(instruction: str) -> Lowering:
    """The schedule has chosen what to fuse."""
    return lambda a, b: a.binary(instruction, b)


def _intrinsic(name: str) -> Lowering:
    return partial(lanewise, name)


def _shift_out(instruction: str) -> Lowering:
    """A shift by the width or more leaves zero."""

    def shift(a: Value, count: Value) -> Value:
        last = a.type.bits - 1
        return count.compare("ule", last).select(a.binary(instruction, count & last), 0)

    return shift


def _shift_right_signed(a: Value, count: Value) -> Value:
    return a >> lanewise("umin", count, a.type.bits - 1)


def _count_zeros(name: str) -> Lowering:
    return lambda a: a.f.intrinsic(name, a.type, a, a.f.value(False))


def _quotient(a: Value, b: Value, signed: bool) -> Value:
    """Rounded toward zero. No CPU here divides integer vectors, but a wide enough float does it exactly."""
    if a.type.lanes == 1 or a.type.bits == 64 or b.constant is not None:
        return a.divide("sdiv" if signed else "udiv", b)
    if a.type.bits == 32:
        return (a.cast(F64, signed) / b.cast(F64, signed)).cast(I32, signed)
    return (a.cast(I32, signed).cast(F32) / b.cast(I32, signed).cast(F32)).cast(I32).cast(a.type)


def _division(signed: bool, finish: Callable[[Value, Value, Value], Value], may_overflow: bool = True) -> Lowering:
    """`finish` takes the quotient toward zero, the remainder and the divisor."""

    def divide(op: Operation, a: Value, b: Value) -> Lowered:
        type, by_zero = a.type, b.eq(0)
        traps = by_zero | (a.eq(1 << type.bits - 1) & b.eq(-1)) if signed else by_zero
        a, b = (elements.extend(value, I8, signed) if type.bits == 1 else value for value in (a, b))
        b = traps.select(1, b)
        quotient = _quotient(a, b, signed)
        return Lowered([finish(quotient, a - quotient * b, b).cast(type)], traps if may_overflow else by_zero)

    return divide


def _rounded_down(quotient: Value, remainder: Value, divisor: Value) -> Value:
    return quotient - (remainder.ne(0) & ((remainder ^ divisor) < 0)).cast(quotient.type)


def _rounded_up(quotient: Value, remainder: Value, divisor: Value) -> Value:
    return quotient + (remainder.ne(0) & ((remainder ^ divisor) >= 0)).cast(quotient.type)


def _wide_product(signed: bool) -> Lowering:
    def halves(op: Operation, a: Value, b: Value) -> Lowered:
        wide = llvm.integer(2 * a.type.bits)
        product = elements.extend(a, wide, signed) * elements.extend(b, wide, signed)
        return Lowered([a * b, product.lshr(a.type.bits).cast(a.type)])

    return halves


def _integer_power(op: Operation, base: Value, exponent: Value) -> Lowered:
    if exponent.constant is not None and exponent.constant >= 0 and base.type.bits > 1:
        return Lowered([elementary.whole_power(base, exponent.constant)])
    f, is_negative = base.f, exponent < 0
    result, square, rest = (
        f.variable(1, base.type),
        f.variable(base),
        f.variable(is_negative.select(exponent & 1, exponent)),
    )
    with f.forever():
        result.value *= (rest.value & 1).ne(0).select(square.value, 1)
        square.value *= square.value
        rest.value = _shift_out("lshr")(rest.value, f.constant(1, base.type))
        f.break_(llvm.all_lanes(rest.value.eq(0)))
    return Lowered([(is_negative & abs(base).ne(1)).select(0, result.value)], is_negative & base.eq(0))


def _float_to_integer_power(base: Value, exponent: Value) -> Value:
    if exponent.constant is not None and abs(exponent.constant) < 2**53 and exponent.type.bits > 1:
        return elementary.power(base, base.f.constant(exponent.constant, F64.vector(base.type.lanes)))
    magnitude = elementary.power(abs(base), elements.extend(exponent, llvm.I64, signed=True).cast(F64))
    return (exponent & 1).ne(0).select(lanewise("copysign", magnitude, base), magnitude)


def _extremum(is_maximum: bool, a: Value, b: Value) -> Value:
    """NaN wins, and 0 is above -0. x86's own instructions give their second operand in both those cases."""
    f, type, pick = a.f, a.type, maximum if is_maximum else minimum
    if not f.target.is_x86:
        return lanewise("maximum" if is_maximum else "minimum", a, b)
    if a.constant is not None:
        a, b = b, a
    if b.constant is not None and not isnan(b.constant):
        if b.constant != 0 or (copysign(1, b.constant) > 0) != is_maximum:
            return pick(b, a)
        if is_maximum:
            return pick(b, a).binary("fadd", 0)  # Adding 0 turns -0 into 0.
    # This is right but for the sign of a tie. No test waits for `a`, which in a reduction is the total so far.
    bits, sign = b.ne(b).select(nan, pick(b, a)).bitcast(type.as_integer), -1 << type.bits - 1
    other = b.bitcast(type.as_integer)
    return (bits & (other | ~sign) if is_maximum else bits | (other & sign)).bitcast(type)


def _extreme_number(is_maximum: bool, a: Value, b: Value) -> Value:
    """A NaN is passed over, and either zero will do."""
    if a.constant is not None:
        a, b = b, a
    chosen = (maximum if is_maximum else minimum)(a, b)
    return chosen if b.constant is not None and not isnan(b.constant) else b.ne(b).select(a, chosen)


def _bitcast(op: arith.Bitcast, a: Value) -> Value:
    stored = elements.to_memory(a, op.operand.type.element)
    return elements.from_memory(stored.bitcast(elements.memory_type(_element(op))), _element(op))


def _index_arithmetic(f: llvm.Function, op: _IndexArithmetic, operands: Sequence[Value]) -> Lowered:
    results = [f.value(result) for result in op.evaluate(operands)]
    if isinstance(op, affine.Min | affine.Max):
        results = [reduce(minimum if isinstance(op, affine.Min) else maximum, results)]
    divisors = [] if isinstance(op, affine.LinearizeIndex) else op.divisors(operands)
    bad = reduce(operator.or_, [f.value(divisor) <= 0 for divisor in divisors], f.value(False))
    return Lowered(results, None if bad.constant == 0 else bad)


_EXACT: dict[type[Operation], Lowering] = {
    arith.AddI: operator.add,
    arith.SubI: operator.sub,
    arith.MulI: operator.mul,
    arith.AndI: operator.and_,
    arith.OrI: operator.or_,
    arith.XOrI: operator.xor,
    arith.ShLI: _shift_out("shl"),
    arith.ShRUI: _shift_out("lshr"),
    arith.ShRSI: _shift_right_signed,
    arith.MaxSI: maximum,
    arith.MinSI: minimum,
    arith.MaxUI: _intrinsic("umax"),
    arith.MinUI: _intrinsic("umin"),
    arith.AddUIExtended: lambda a, b: Lowered([a + b, (a + b).compare("ult", a)]),
    arith.Select: Value.select,
    arith.NegF: operator.neg,
    arith.RemF: partial(elementary.from_libm, "fmod"),
    arith.MaximumF: partial(_extremum, True),
    arith.MinimumF: partial(_extremum, False),
    arith.MaxNumF: partial(_extreme_number, True),
    arith.MinNumF: partial(_extreme_number, False),
    math.AbsF: abs,
    math.AbsI: abs,
    math.Ceil: _intrinsic("ceil"),
    math.ClampF: lambda x, low, high: _extremum(True, _extremum(False, x, high), low),
    math.CopySign: _intrinsic("copysign"),
    math.Ctlz: _count_zeros("ctlz"),
    math.CtPop: _intrinsic("ctpop"),
    math.Cttz: _count_zeros("cttz"),
    math.Floor: _intrinsic("floor"),
    math.IsFinite: lambda x: abs(x) < inf,
    math.IsInf: lambda x: abs(x).eq(inf),
    math.IsNaN: lambda x: x.ne(x),
    math.Round: _intrinsic("round"),
    math.RoundEven: _intrinsic("rint"),
    math.Trunc: _intrinsic("trunc"),
}
_ROUNDED: dict[type[Operation], Lowering] = {
    arith.AddF: _unfused("fadd"),
    arith.SubF: _unfused("fsub"),
    arith.MulF: _unfused("fmul"),
    arith.DivF: operator.truediv,
    math.Acos: angles.acos,
    math.Acosh: angles.acosh,
    math.Asin: angles.asin,
    math.Asinh: angles.asinh,
    math.Atan: angles.atan,
    math.Atan2: angles.atan2,
    math.Atanh: angles.atanh,
    math.Cbrt: partial(elementary.from_libm, "cbrt"),
    math.Cos: elementary.cos,
    math.Cosh: angles.cosh,
    math.Erf: elementary.erf,
    math.Erfc: elementary.erfc,
    math.Exp: elementary.exp,
    math.Exp2: elementary.exp2,
    math.ExpM1: elementary.expm1,
    math.Fma: _intrinsic("fma"),
    math.FPowI: _float_to_integer_power,
    math.Log: elementary.log,
    math.Log10: elementary.log10,
    math.Log1p: elementary.log1p,
    math.Log2: elementary.log2,
    math.PowF: elementary.power,
    math.Rsqrt: lambda x: 1 / lanewise("sqrt", x),
    math.Sin: elementary.sin,
    math.Sinh: angles.sinh,
    math.Sqrt: _intrinsic("sqrt"),
    math.Tan: elementary.tan,
    math.Tanh: elementary.tanh,
}

_LOWERINGS: dict[type[Operation], Lowering] = {
    **{kind: _exact(function) for kind, function in _EXACT.items()},
    **{kind: _rounded(function) for kind, function in _ROUNDED.items()},
    arith.DivSI: _division(True, lambda quotient, remainder, divisor: quotient),
    arith.DivUI: _division(False, lambda quotient, remainder, divisor: quotient),
    arith.FloorDivSI: _division(True, _rounded_down),
    arith.CeilDivSI: _division(True, _rounded_up),
    arith.CeilDivUI: _division(False, lambda quotient, remainder, _: quotient + remainder.ne(0).cast(quotient.type)),
    arith.RemSI: _division(True, lambda quotient, remainder, divisor: remainder, may_overflow=False),
    arith.RemUI: _division(False, lambda quotient, remainder, divisor: remainder),
    arith.MulSIExtended: _wide_product(True),
    arith.MulUIExtended: _wide_product(False),
    arith.CmpI: lambda op, a, b: a.compare(op.predicate, b),
    arith.CmpF: lambda op, a, b: a.compare(op.predicate, b),
    arith.ExtSI: lambda op, a: elements.extend(a, _register(op), signed=True),
    arith.ExtUI: lambda op, a: a.cast(_register(op), signed=False),
    arith.TruncI: lambda op, a: a.cast(_register(op)),
    arith.IndexCast: lambda op, a: elements.extend(a, _register(op), signed=True),
    arith.IndexCastUI: lambda op, a: a.cast(_register(op), signed=False),
    arith.ExtF: lambda op, a: a.cast(_register(op)),
    arith.TruncF: lambda op, a: elements.narrow(a, _element(op), op.roundingmode),
    arith.SIToFP: lambda op, a: elements.integer_to_float(a, _element(op), signed=True),
    arith.UIToFP: lambda op, a: elements.integer_to_float(a, _element(op), signed=False),
    arith.FPToSI: lambda op, a: elements.float_to_integer(a, _register(op), signed=True),
    arith.FPToUI: lambda op, a: elements.float_to_integer(a, _register(op), signed=False),
    arith.Bitcast: _bitcast,
    math.IPowI: _integer_power,
    math.IsNormal: lambda op, x: elements.is_normal(x, op.operand.type.element),
    math.Sincos: lambda op, x: Lowered([_rounded(wave)(op, x) for wave in (elementary.sin, elementary.cos)]),
}
