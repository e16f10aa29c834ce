"""Turns an op of the `check` dialect into an assertion that the program itself computes."""

from collections.abc import Sequence

from anyshape.dialects import arith, cf, check, linalg, math, tensor
from anyshape.dialects.elementwise import with_element
from anyshape.ir import Builder, Op, Value, types
from anyshape.ir.types import FloatType, IntegerType, TensorType
from anyshape.symbolic.affine import AffineMap


def assert_expectation(op: check.Expectation | check.ExpectTrue) -> None:
    builder = Builder.before(op)
    if isinstance(op, check.ExpectTrue):
        holds = _matches(builder, op, op.condition)
    else:
        constant = [builder.value(arith.Constant, value=op.value)] if isinstance(op, check.AgainstConstant) else []
        holds = _all_match(builder, op, [_signless(builder, value) for value in (*op.operands, *constant)])
    builder.create(cf.Assert, arg=holds, msg=f"{op.name} failed")
    op.erase()


def _signless(builder: Builder, value: Value) -> Value:
    if not isinstance(element := value.type.element, IntegerType) or not element.signedness:
        return value
    return builder.value(tensor.Bitcast, source=value, result=with_element(value.type, IntegerType(element.width)))


def _all_match(builder: Builder, op: Op, tensors: Sequence[Value]) -> Value:
    def step(inner: Builder, elements: Sequence[Value]) -> list[Value]:
        return [inner.value(arith.AndI, lhs=elements[-1], rhs=_matches(inner, op, *elements[:-1]))]

    rank = tensors[0].ranked.rank
    maps = [*[AffineMap.identity(rank)] * len(tensors), AffineMap.of(rank, ())]
    start = arith.constant(builder, True, TensorType(types.i1, ()))
    reduced = linalg.generic(builder, tensors, [start], maps, ["reduction"] * rank, step)
    return builder.value(tensor.Extract, tensor=reduced.result, indices=[])


def _matches(builder: Builder, op: Op, found: Value, wanted: Value | None = None) -> Value:
    """Whether one element is as `op` expects. With nothing to compare it with, that is a question of truth."""

    def apply(kind: type[Op], lhs: Value, rhs: Value, **fields: str) -> Value:
        return builder.value(kind, lhs=lhs, rhs=rhs, **fields)

    is_float = isinstance(found.type, FloatType)
    compare, equal, unequal = (arith.CmpF, "oeq", "une") if is_float else (arith.CmpI, "eq", "ne")
    if wanted is None:
        zero = arith.constant(builder, 0, found.type)
        return apply(compare, found, zero, predicate=equal if isinstance(op, check.ExpectFalse) else unequal)
    same = apply(compare, found, wanted, predicate=equal)
    if not is_float:
        return same
    both_nan = apply(arith.AndI, *(apply(arith.CmpF, x, x, predicate="uno") for x in (found, wanted)))
    same = apply(arith.OrI, same, both_nan)
    if not isinstance(op, check.Tolerant):
        return same
    if found.type is not types.f64:
        found, wanted = (builder.value(arith.ExtF, operand=x, result=types.f64) for x in (found, wanted))
    atol, rtol = (arith.constant(builder, tolerance, types.f64) for tolerance in (op.atol, op.rtol))
    distance, size = (builder.value(math.AbsF, operand=x) for x in (apply(arith.SubF, found, wanted), wanted))
    # Subtracting makes this NaN beside an infinity, where adding to `atol` would accept any distance.
    excess = apply(arith.SubF, distance, apply(arith.MulF, rtol, size))
    return apply(arith.OrI, same, apply(arith.CmpF, excess, atol, predicate="ole"))
