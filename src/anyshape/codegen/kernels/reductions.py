"""Emits a nest that reduces: in order, with a reduction in each lane, or with the lanes sharing one."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

from anyshape.codegen import elements, llvm
from anyshape.codegen.faults import Scalar
from anyshape.codegen.kernels.loops import Span, Tile, each_point, fetch_next_tile, known_multiple, vectors, whole
from anyshape.codegen.kernels.points import Point
from anyshape.codegen.llvm import Value, Variable
from anyshape.dialects import arith
from anyshape.formulas.indices import Loop
from anyshape.formulas.nodes import Accumulator, compute
from anyshape.formulas.stages import Fold, folds_of
from anyshape.schedule.fused_products import is_fusible_product
from anyshape.schedule.steps import CACHE_LINE, Nest

_INDEPENDENT_SUMS = 4
"""How many vectors a reduction keeps, so that it does not wait on each addition."""
_REDUCED_AT_ONCE = 16
"""A reduction in each lane goes so deep and then moves along, so that it reads memory nearly in order."""
_SUMMED_AT_ONCE = 4096
"""A long reduction adds up the totals of blocks, which loses less precision than one running total."""


def reduce_in_order(point: Point, nest: Nest, spans: dict[Loop, Span], starts: Sequence[Value]) -> None:
    totals = [point.f.variable(start.splat(point.width)) for start in starts]
    with each_point(point, spans) as here:
        for position, (total, value) in enumerate(zip(totals, nest.values)):
            here.known[Accumulator(value.type, position)] = Scalar(total.value)
        for total, new in zip(totals, [here.value(value) for value in nest.values]):
            total.value = new
    for target, total in zip(nest.targets, totals):
        point.store(target, total.value)


def reduce_in_each_lane(point: Point, nest: Nest, lane: Loop, span: Span) -> None:
    """The targets hold the totals between one block of the reduction and the next."""
    f, lanes, spans = point.f, point.lanes, whole(point, nest.reduced)
    depth = spans[nest.reduced[0]].stop
    with f.loop(0, llvm.maximum(depth, 1), _REDUCED_AT_ONCE) as start:
        spans[nest.reduced[0]] = Span(start, llvm.minimum(start + _REDUCED_AT_ONCE, depth))
        for here in vectors(point, lane, span, [_INDEPENDENT_SUMS * lanes, lanes], known_multiple(nest, lane)):
            so_far = [f.variable(here.value(init).splat(here.width)) for init in nest.inputs]
            with f.when(start > 0):
                for total, target in zip(so_far, nest.targets):
                    total.value = here.load(target)
            reduce_in_order(here, nest, spans, [total.value for total in so_far])


def reduce_with_shared_lanes(point: Point, nest: Nest, results: tuple[Loop, Span] | None, tile: Tile) -> None:
    """Each result first gathers into one vector. Given the innermost loop over results, a vector of those is then
    finished at once, which costs a few instructions for each where finishing one alone costs dozens."""
    f, lanes, folds = point.f, point.lanes, folds_of(nest.values[: len(nest.inputs)])
    assert folds is not None
    if results is None:
        totals = _gathered(point, nest, folds, tile)
        _finish(
            point,
            nest,
            folds,
            [llvm.reduce_lanes(total, partial(_combine, point, fold)) for fold, total in zip(folds, totals)],
        )
        return
    (loop, span), types = results, [elements.register_type(fold.term.type).vector(lanes) for fold in folds]
    staged = [f.stack(lanes * type.bytes, CACHE_LINE) for type in types]
    with f.loop(*span, lanes) as first:
        count = llvm.minimum(span.stop - first, lanes)
        with f.loop(0, count) as k:
            for place, total in zip(staged, _gathered(point.at({loop: first + k}), nest, folds, tile)):
                llvm.store(place + k * total.type.bytes, total)
        totals = []
        for fold, place, type in zip(folds, staged, types):
            rows = [llvm.load(place + llvm.minimum(count - 1, k) * type.bytes, type) for k in range(lanes)]
            totals.append(llvm.reduce_each(rows, partial(_combine, point, fold)))
        _finish(point.across(loop, first, lanes, count), nest, folds, totals)


def _finish(point: Point, nest: Nest, folds: Sequence[Fold], totals: Sequence[Value]) -> None:
    for fold, total, init, target in zip(folds, totals, nest.inputs, nest.targets):
        point.store(target, total if init is fold.identity else _combine(point, fold, point.value(init), total))


def _gathered(point: Point, nest: Nest, folds: Sequence[Fold], tile: Tile) -> list[Value]:
    """For each fold, a vector whose lanes have all its terms between them."""
    f, lane, lanes, spans = point.f, nest.lane, point.lanes, whole(point, nest.reduced)
    assert lane is not None
    span, wide = spans.pop(lane), _INDEPENDENT_SUMS * lanes
    totals = [f.variable(point.value(fold.identity).splat(lanes)) for fold in folds]
    with each_point(point, spans) as outer, f.when(span.start < span.stop):
        outer.hoist([*(fold.term for fold in folds), *nest.values[len(folds) :]], [lane])
        end = span.stop - span.stop % wide
        is_short = isinstance(lane.extent, int) and lane.extent <= _SUMMED_AT_ONCE
        if end.constant != 0:
            with nullcontext(span.start) if is_short else f.loop(0, end, _SUMMED_AT_ONCE) as start:
                sums = [f.variable(outer.value(fold.identity).splat(wide)) for fold in folds]
                with f.loop(start, end if is_short else llvm.minimum(start + _SUMMED_AT_ONCE, end), wide) as index:
                    _gather_into(outer.across(lane, index, wide), nest, folds, sums)
                    fetch_next_tile(outer.across(lane, index, wide), nest, tile)
                for fold, total, block in zip(folds, totals, sums):
                    combine, (a, b, c, d) = partial(_combine, outer, fold), llvm.split(block.value, lanes)
                    total.value = combine(total.value, combine(combine(a, b), combine(c, d)))
        if (span.stop - end).constant != 0:
            for here in vectors(outer, lane, Span(end, span.stop), [lanes], known_multiple(nest, lane)):
                _gather_into(here, nest, folds, totals)
    return [total.value for total in totals]


def _gather_into(point: Point, nest: Nest, folds: Sequence[Fold], totals: Sequence[Variable]) -> None:
    active = point.active()
    for fold, total in zip(folds, totals):
        before = total.value
        if fold.kind is arith.AddF and is_fusible_product(fold.term):
            a, b = map(point.value, fold.term.children)
            after = llvm.fma(a, b, before)
        else:
            after = _combine(point, fold, before, point.value(fold.term))
        total.value = after if active is None else active.select(after, before)
    for target, value in list(zip(nest.targets, nest.values))[len(folds) :]:
        point.store(target, point.value(value))


def _combine(point: Point, fold: Fold, a: Value, b: Value) -> Value:
    operands = [Accumulator(fold.term.type, position) for position in range(2)]
    here = point.at({})
    here.known = dict(zip(operands, map(Scalar, (a, b))))
    return here.value(compute(fold.kind, *operands))
