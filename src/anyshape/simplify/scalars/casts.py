"""Chains of casts. Each rule holds for every input: a cast that may lose bits is never taken for an identity."""

from anyshape.dialects import arith
from anyshape.ir import Op, Value, types
from anyshape.ir.numbers import FLOAT_TYPES, significand_bits, width_of
from anyshape.ir.types import FloatType, Type
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.scalars.constants import splat_of

USUAL_FLOATS = (types.f16, types.bf16, types.f32, types.f64)
"""Each holds every value of the narrower ones, and every integer that fits in its significand."""
_WIDE_FLOATS = [type for type in FLOAT_TYPES.values() if type.width >= 32]
"""Each holds every value of every narrower float."""


def _recast(op: arith.Cast, kind: type[arith.Cast], source: Value, rewrite: Rewriter) -> bool:
    type = op.result.type
    if source.type is type:
        return rewrite.replace(op, source)
    return rewrite.replace(op, rewrite.value(kind, operand=source, result=type))


def precision(type: Type) -> int:
    assert isinstance(type.element, FloatType)
    return significand_bits(type.element)


def alike_extensions(op: Op) -> tuple[arith.Cast, arith.Cast] | None:
    """The two operands of `op`, if they are extended in the same way from the same type."""
    first, second = (operand.op for operand in op.operands)
    if isinstance(first, arith.ExtSI | arith.ExtUI) and isinstance(second, type(first)):
        return (first, second) if first.operand.type is second.operand.type else None
    return None


@rule(arith.AndI, arith.OrI, arith.XOrI)
def bitwise_of_extensions(op: Op, rewrite: Rewriter) -> bool:
    """andi(ext(a), ext(b)) -> ext(andi(a, b))."""
    if not (found := alike_extensions(op)):
        return False
    narrow = rewrite.value(type(op), lhs=found[0].operand, rhs=found[1].operand)
    return rewrite.replace(op, rewrite.value(type(found[0]), operand=narrow, result=op.results[0].type))


@rule(arith.TruncI)
def truncation_of_extension(op: arith.TruncI, rewrite: Rewriter) -> bool:
    """trunci(ext(x)) -> x, trunci(x) or ext(x), as the widths have it."""
    if not isinstance(inner := op.operand.op, arith.ExtSI | arith.ExtUI):
        return False
    narrows = width_of(inner.operand.type) > width_of(op.result.type)
    return _recast(op, arith.TruncI if narrows else type(inner), inner.operand, rewrite)


@rule(arith.TruncI)
def high_bits_need_no_sign(op: arith.TruncI, rewrite: Rewriter) -> bool:
    """trunci(shrsi(x, n)) -> trunci(shrui(x, n)), when the n copies of the sign are the bits that are dropped."""
    shift = op.operand.producer(arith.ShRSI)
    if not shift or splat_of(shift.rhs) != width_of(op.operand.type) - width_of(op.result.type):
        return False
    return _recast(op, arith.TruncI, rewrite.value(arith.ShRUI, lhs=shift.lhs, rhs=shift.rhs), rewrite)


@rule(arith.IndexCast, arith.IndexCastUI)
def index_round_trip(op: arith.Cast, rewrite: Rewriter) -> bool:
    """index_cast(index_cast(x)) -> x, unless the type between is narrower."""
    inner = op.operand.producer(type(op))
    if not inner or inner.operand.type is not op.result.type or width_of(op.operand.type) < width_of(op.result.type):
        return False
    return rewrite.replace(op, inner.operand)


@rule(arith.Bitcast)
def bitcast_chain(op: arith.Bitcast, rewrite: Rewriter) -> bool:
    """bitcast(bitcast(x)) -> bitcast(x), and a bitcast to the same type -> x."""
    if inner := op.operand.producer(arith.Bitcast):
        return _recast(op, arith.Bitcast, inner.operand, rewrite)
    return op.operand.type is op.result.type and rewrite.replace(op, op.operand)


@rule(arith.TruncF)
def rounding_of_extension(op: arith.TruncF, rewrite: Rewriter) -> bool:
    """truncf(extf(x)) -> x or truncf(x)."""
    inner = op.operand.producer(arith.ExtF)
    if not inner or op.operand.type.element not in _WIDE_FLOATS:
        return False
    if inner.operand.type is op.result.type:
        return rewrite.replace(op, inner.operand)
    return width_of(inner.operand.type) > width_of(op.result.type) and rewrite.set_operand(op, 0, inner.operand)


@rule(arith.TruncF)
def rounding_of_conversion(op: arith.TruncF, rewrite: Rewriter) -> bool:
    """truncf(sitofp(x)) -> sitofp(x), if the first conversion is exact, so that x is rounded only once."""
    inner = op.operand.op
    if (
        not isinstance(inner, arith.SIToFP | arith.UIToFP)
        or op.roundingmode
        or op.operand.type.element not in USUAL_FLOATS
    ):
        return False
    return width_of(inner.operand.type) <= precision(op.operand.type) and _recast(
        op, type(inner), inner.operand, rewrite
    )


@rule(arith.ExtF)
def extension_of_rounding(op: arith.ExtF, rewrite: Rewriter) -> bool:
    """extf(truncf(x)) -> x, if both allow contraction."""
    inner = op.operand.producer(arith.TruncF)
    if not inner or inner.operand.type is not op.result.type:
        return False
    return all("contract" in (cast.fastmath or ()) for cast in (op, inner)) and rewrite.replace(op, inner.operand)
