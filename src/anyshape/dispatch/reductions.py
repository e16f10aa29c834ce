"""Rewrites of a reduction that change the order or the precision in which it gathers its terms."""

from dataclasses import replace

from anyshape.dialects import arith
from anyshape.dispatch.layout import leading_load, ordered_as_in
from anyshape.formulas.indices import Loop, points
from anyshape.formulas.nodes import Accumulator, Node, at, choose, compute, transform, within
from anyshape.formulas.stages import Stage
from anyshape.ir import types

_ENOUGH_RESULTS = 8
"""A reduction with so many results can be shared between threads as it is."""
_SHORTEST_PART = 32
_PART_OF_ONE_LOOP = 1 << 13
_SHORTEST_SPLIT = 1 << 15


def without_reduction(stage: Stage) -> Stage:
    """A reduction whose loops all had one point, and so are gone, is elementwise."""
    first: dict[Node, Node] = {Accumulator(init.type, k): init for k, init in enumerate(stage.inits)}
    return replace(stage, values=transform(stage.values, lambda node: first.get(node, node)), inits=())


def without_terms(stage: Stage) -> Stage:
    """For loops that have no points. No part of their formula may be computed ahead, since its checks could fail."""
    return replace(stage, reduced=(), values=stage.inits, inits=()) if stage.reduced else stage


def accumulating_in_f32(stage: Stage) -> Stage | None:
    """If it has sums or products of f16 or bf16 terms, `stage` with f32 results for those."""
    values, inits = list(stage.values), list(stage.inits)

    def widen(node: Node) -> Node:
        return compute(arith.ExtF, node, type=types.f32)

    for k, (kind, term) in enumerate(stage.folds or ()):
        if kind in (arith.AddF, arith.MulF) and term.type in (types.f16, types.bf16):
            wide = compute(arith.MulF, *map(widen, stage.factors)) if stage.factors else widen(term)
            values[k], inits[k] = compute(kind, Accumulator(types.f32, k), wide), widen(inits[k])
    return None if values == list(stage.values) else stage.with_formulas(values + inits)


def partial_reduction(stage: Stage) -> Stage | None:
    """For a long reduction to a few results, one to many partial results, which threads and chains can share.

    Its last parallel loops are those that remain to be reduced. The parts do not depend on the number of threads.
    """
    results, terms = points(stage.parallel), points(stage.reduced)
    if stage.folds is None or len(stage.folds) > 1 or stage.contraction:
        return None
    if (
        not isinstance(results, int)
        or results >= _ENOUGH_RESULTS
        or (isinstance(terms, int) and terms < _SHORTEST_SPLIT)
    ):
        return None
    (fold,), leader = stage.folds, leading_load(stage, stage.reduced)
    loops, term = stage.reduced if leader is None else ordered_as_in(leader, stage.reduced), fold.term
    is_long = (not isinstance(count := points(loops[k:]), int) or count >= _SHORTEST_PART for k in range(len(loops)))
    cut = max(sum(is_long) - 1, 0)
    outer, inner = loops[:cut], loops[cut:]
    if not outer:
        first, offset = loops[0], Loop(_PART_OF_ONE_LOOP)
        outer, inner = (Loop((first.extent + offset.extent - 1) // offset.extent),), (offset, *loops[1:])
        position = outer[0] * offset.extent + offset
        term = choose(within(position, first.extent), at([term], {first: position})[0], fold.identity)
    value = compute(fold.kind, Accumulator(term.type, 0), term)
    return Stage(stage.parallel + outer, inner, (value,), (fold.identity,), stage.location)
