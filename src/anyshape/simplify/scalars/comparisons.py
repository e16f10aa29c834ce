"""Rules for cmpi and cmpf, and for the ops that use their results."""

import math

from anyshape.dialects import arith
from anyshape.ir import Op, types
from anyshape.ir.numbers import width_of
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.scalars.casts import USUAL_FLOATS, alike_extensions, precision
from anyshape.simplify.scalars.constants import can_be_constant, is_constant, splat_of
from anyshape.simplify.scalars.meanings import RELATIONS, compare_floats

_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}
_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "le": "gt", "gt": "le"}


def opposite(predicate: str) -> str:
    """The integer predicate that holds exactly when `predicate` does not."""
    return predicate[:-2] + _OPPOSITE[predicate[-2:]]


def _decide(op: Op, outcome: bool, rewrite: Rewriter) -> bool:
    type = op.results[0].type
    return can_be_constant(type) and rewrite.replace(op, arith.constant(rewrite, outcome, type))


@rule(arith.CmpI)
def compare_with_itself(op: arith.CmpI, rewrite: Rewriter) -> bool:
    """x <= x -> true, and so on."""
    return op.lhs is op.rhs and _decide(op, RELATIONS[op.predicate[-2:]](0, 0), rewrite)


@rule(arith.CmpI)
def compare_constant_last(op: arith.CmpI, rewrite: Rewriter) -> bool:
    """2 < x -> x > 2."""
    if not is_constant(op.lhs) or is_constant(op.rhs):
        return False
    mirrored = op.predicate[:-2] + _MIRRORED[op.predicate[-2:]]
    return rewrite.replace(op, op.rebuilt(predicate=mirrored, lhs=op.rhs, rhs=op.lhs))


@rule(arith.CmpI)
def compare_extensions(op: arith.CmpI, rewrite: Rewriter) -> bool:
    """ext(a) == ext(b) -> a == b, and ext(bit) != 0 -> bit."""
    if not isinstance(inner := op.lhs.op, arith.ExtSI | arith.ExtUI) or op.predicate not in ("eq", "ne"):
        return False
    if op.predicate == "ne" and inner.operand.type.element is types.i1 and splat_of(op.rhs) == 0:
        return rewrite.replace(op, inner.operand)
    found = alike_extensions(op)
    return found is not None and rewrite.replace(op, op.rebuilt(lhs=found[0].operand, rhs=found[1].operand))


@rule(arith.XOrI)
def negated_comparison(op: arith.XOrI, rewrite: Rewriter) -> bool:
    """not (a < b) -> a >= b."""
    inner = op.lhs.producer(arith.CmpI)
    if not inner or splat_of(op.rhs) != 1:
        return False
    return rewrite.replace(op, inner.rebuilt(predicate=opposite(inner.predicate)))


@rule(arith.Select)
def select_of_equals(op: arith.Select, rewrite: Rewriter) -> bool:
    """select(a == b, a, b) -> b, and select(a != b, a, b) -> a."""
    test = op.condition.producer(arith.CmpI)
    if not test or test.predicate not in ("eq", "ne") or {test.lhs, test.rhs} != {op.true_value, op.false_value}:
        return False
    return rewrite.replace(op, op.false_value if test.predicate == "eq" else op.true_value)


@rule(arith.CmpF)
def compare_with_nan(op: arith.CmpF, rewrite: Rewriter) -> bool:
    """x < NaN -> false: the other operand does not matter."""
    if not any(math.isnan(splat_of(operand) or 0) for operand in op.operands):
        return False
    return _decide(op, compare_floats(op.predicate, math.nan, math.nan), rewrite)


@rule(arith.CmpF)
def compare_converted_integer(op: arith.CmpF, rewrite: Rewriter) -> bool:
    """sitofp(x) >= 3.2 -> x > 3, where the conversion's rounding cannot change the answer."""
    inner, limit = op.lhs.op, arith.constant_value(op.rhs)
    if not isinstance(inner, arith.SIToFP | arith.UIToFP) or limit is None or op.lhs.type not in USUAL_FLOATS:
        return False
    sign, type, relation = "s" if isinstance(inner, arith.SIToFP) else "u", inner.operand.type, op.predicate[1:]
    span = 1 << min(width_of(type), 1000)
    low, high = (-span // 2, span // 2) if sign == "s" else (0, span)
    # Rounding keeps order, so the extremes of the type stay the extremes.
    if relation not in RELATIONS or not (
        arith.scalar_literal(low, op.lhs.type).value <= limit <= arith.scalar_literal(high, op.lhs.type).value
    ):
        return _decide(op, compare_floats(op.predicate, 0, limit), rewrite)
    if abs(limit) >= 1 << precision(op.lhs.type):
        return False
    if limit > high - 1 or (limit % 1 and relation in ("eq", "ne")):
        return _decide(op, RELATIONS[relation](0, limit), rewrite)
    if limit % 1:
        below = relation[0] == "l"
        relation = ("le" if below else "gt") if limit > 0 else ("lt" if below else "ge")
    predicate = relation if relation in ("eq", "ne") else sign + relation
    whole = arith.constant(rewrite, int(limit), type)
    return rewrite.replace(op, rewrite.value(arith.CmpI, predicate=predicate, lhs=inner.operand, rhs=whole))
