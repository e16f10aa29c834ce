"""Lowers the rarer control flow and scalar ops, so that later phases meet only a few kinds.

What remains is scf.if, scf.for, scf.while, scf.forall and cf.assert, in regions of one block, and affine.apply, min
and max.
"""

from collections.abc import Callable, Sequence
from typing import Any

from anyshape.dialects import affine, arith, scf, ub
from anyshape.dialects.functions import Function
from anyshape.ir import Block, Builder, Operation, Value, types
from anyshape.ir.types import TensorType
from anyshape.rewrite.rewriter import Rewriter
from anyshape.simplify.control.parallel_loops import reduce_into
from anyshape.simplify.control.single_block import case_number, choose, make_single_block, zero
from anyshape.simplify.extended_arithmetic import add_extended, multiply_extended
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
    arith.AddUIExtended: add_extended,
    arith.MulSIExtended: multiply_extended,
    arith.MulUIExtended: multiply_extended,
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
