"""Lowers the rarer control flow and scalar ops, so that later phases meet only a few kinds.

What remains is scf.if, scf.for, scf.while, scf.forall and cf.assert, in regions of one block, and affine.apply, min
and max.
"""

from collections.abc import Callable, Sequence
from typing import Any

from anyshape.dialects import affine, arith, scf, tensor, ub
from anyshape.dialects.elementwise import with_element
from anyshape.dialects.functions import Function
from anyshape.ir import Block, Builder, Op, Operation, Value, types
from anyshape.ir.numbers import width_of
from anyshape.ir.types import IntegerType, TensorType
from anyshape.rewrite.rewriter import Rewriter
from anyshape.simplify.control.parallel_loops import reduce_into
from anyshape.simplify.control.single_block import case_number, choose, make_single_block, zero
from anyshape.simplify.mixed_radix import expanded


def _index_switch(rewrite: Rewriter, op: scf.IndexSwitch) -> Sequence[Value]:
    """A balanced tree of scf.if, so that many cases do not nest deeply."""
    number = case_number(rewrite, op.arg, op.cases)

    def among(start: int, blocks: Sequence[Block]) -> Sequence[Value]:
        if not (half := len(blocks) // 2):
            return rewrite.inline(blocks[0])
        is_early = rewrite.value(arith.CmpI, predicate="ult", lhs=number, rhs=arith.constant(rewrite, start + half))
        branches = (lambda _: among(start, blocks[:half]), lambda _: among(start + half, blocks[half:]))
        return scf.build_if(rewrite, is_early, *branches).results

    return among(0, [region.entry for region in op.regions])


def _parallel(rewrite: Rewriter, op: scf.Parallel) -> Sequence[Value]:
    """A nest of scf.for that carries the reductions."""

    def nest(variables: list[Value], totals: Sequence[Value]) -> Sequence[Value]:
        if (depth := len(variables)) == len(op.step):
            rewrite.inline(op.body, variables)
            return reduce_into(rewrite, op, totals)
        bounds = op.lower_bound[depth], op.upper_bound[depth], op.step[depth]
        return scf.build_for(rewrite, *bounds, totals, lambda _, i, carried: nest([*variables, i], carried)).results

    return nest([], op.init_vals)


def _execute_region(rewrite: Rewriter, op: scf.ExecuteRegion) -> Sequence[Value]:
    make_single_block(op.region)
    return rewrite.inline(op.region.entry)


def _add_extended(builder: Builder, op: arith.AddUIExtended) -> Sequence[Value]:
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


def _multiply_extended(builder: Builder, op: arith.MulExtended) -> Sequence[Value]:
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


def _select(builder: Builder, op: arith.Select) -> Sequence[Value] | None:
    """A choice between whole tensors whose shapes may differ is a branch, and not elementwise."""
    type = op.result.type
    if op.condition.type is not types.i1 or not isinstance(type, TensorType) or type.is_static:
        return None
    return [choose(builder, *op.operands)]


_LOWERINGS: dict[type[Operation], Callable[[Rewriter, Any], Sequence[Value] | None]] = {
    scf.IndexSwitch: _index_switch,
    scf.Parallel: _parallel,
    scf.ExecuteRegion: _execute_region,
    affine.DelinearizeIndex: expanded,
    affine.LinearizeIndex: expanded,
    arith.AddUIExtended: _add_extended,
    arith.MulSIExtended: _multiply_extended,
    arith.MulUIExtended: _multiply_extended,
    arith.Select: _select,
    ub.Poison: lambda builder, op: [zero(builder, op.result.type)],
}


def structure_control_flow(module: Operation) -> None:
    """Lower everything in `module`. No other op is simplified or erased, so each still gets its checks."""
    rewrite = Rewriter()
    for op in reversed(list(module.walk())):
        if isinstance(op, Function) and not op.is_declaration:
            make_single_block(op.regions[0])
        elif lower := _LOWERINGS.get(type(op)):
            rewrite.location = op.location
            with rewrite.at(op.block, op):
                if (results := lower(rewrite, op)) is not None:
                    rewrite.replace(op, results)
