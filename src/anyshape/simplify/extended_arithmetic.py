"""Computes the arith ops that give a low and a high result with ops that give one."""

from collections.abc import Sequence

from anyshape.dialects import arith, tensor
from anyshape.dialects.elementwise import with_element
from anyshape.ir import Builder, Op, Value
from anyshape.ir.numbers import width_of
from anyshape.ir.types import IntegerType, TensorType


def add_extended(builder: Builder, op: arith.AddUIExtended) -> Sequence[Value]:
    total = builder.value(arith.AddI, lhs=op.lhs, rhs=op.rhs)
    return total, builder.value(arith.CmpI, predicate="ult", lhs=total, rhs=op.lhs)


def _filled_like(builder: Builder, number: int, model: Value) -> Value:
    type = model.type
    if not isinstance(type, TensorType) or type.is_static:
        return arith.constant(builder, number, type)
    sizes = [tensor.dim(builder, model, axis) for axis in type.dynamic_axes]
    return builder.value(
        tensor.Splat, input=arith.constant(builder, number, type.element), dynamic_sizes=sizes, result=type
    )


def multiply_extended(builder: Builder, op: arith.MulExtended) -> Sequence[Value]:
    def apply(kind: type[Op], lhs: Value, rhs: Value) -> Value:
        return builder.value(kind, lhs=lhs, rhs=rhs)

    signed, width, low = isinstance(op, arith.MulSIExtended), width_of(op.lhs.type), apply(arith.MulI, op.lhs, op.rhs)
    if width != 64:
        wide = with_element(op.lhs.type, IntegerType(max(2 * width, 8)))
        a, b = (builder.value(arith.ExtSI if signed else arith.ExtUI, operand=x, result=wide) for x in op.operands)
        upper = apply(arith.ShRUI, apply(arith.MulI, a, b), _filled_like(builder, width, a))
        return low, builder.value(arith.TruncI, operand=upper, result=op.lhs.type)

    # There is no wider type, so multiply 32-bit digits.
    half, mask = _filled_like(builder, 32, op.lhs), _filled_like(builder, 2**32 - 1, op.lhs)

    def digits(value: Value) -> tuple[Value, Value]:
        return apply(arith.ShRUI, value, half), apply(arith.AndI, value, mask)

    (a1, a0), (b1, b0) = map(digits, op.operands)
    carry, _ = digits(apply(arith.MulI, a0, b0))
    first, middle = digits(apply(arith.AddI, apply(arith.MulI, a1, b0), carry))
    second, _ = digits(apply(arith.AddI, apply(arith.MulI, a0, b1), middle))
    high = apply(arith.AddI, apply(arith.MulI, a1, b1), apply(arith.AddI, first, second))
    for factor, other in (op.operands, op.operands[::-1]) if signed else ():
        sign = apply(arith.ShRSI, factor, _filled_like(builder, 63, factor))
        high = apply(arith.SubI, high, apply(arith.AndI, sign, other))
    return low, high
