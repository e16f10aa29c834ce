"""Emits a step that is plain loops: elementwise work, gathers, pools and reductions."""

from collections.abc import Sequence
from contextlib import nullcontext
from math import gcd

from anyshape.codegen import llvm
from anyshape.codegen.faults import Scalar
from anyshape.codegen.kernels.loops import Span, Tile, each_point, runs, vectors, whole
from anyshape.codegen.kernels.points import Point
from anyshape.codegen.kernels.routines import CACHE_LINE
from anyshape.codegen.llvm import Value, Variable
from anyshape.formulas.indices import Loop, coefficient
from anyshape.formulas.nodes import Accumulator, Buffer, Node, compute, loads_in
from anyshape.formulas.stages import Fold, folds_of
from anyshape.ir.elements import element_bytes
from anyshape.schedule.nests import cost
from anyshape.schedule.steps import Nest
from anyshape.symbolic.sizes import terms_of

_INDEPENDENT_SUMS = 4
"""How many vectors a reduction keeps, so that it does not wait on each addition."""
_REDUCED_AT_ONCE = 16
"""A reduction across vectors goes so deep and then moves along, so that it reads memory nearly in order."""
_SUMMED_AT_ONCE = 4096
"""A long reduction adds up the totals of blocks, which loses less precision than one running total."""
_SHORT_FORMULA = 40
_HIDES_A_FETCH = 16
_SHARED_BLOCK = 64
"""Threads share the columns in multiples of this."""


def shares_columns(nest: Nest) -> bool:
    """Whether the step divides its columns into the parts that it is given. If not, it must be given one."""
    return bool(nest.columns) and not (
        isinstance(extent := nest.columns[0].extent, int) and extent <= 16 * _SHARED_BLOCK
    )


def emit_nest(point: Point, nest: Nest, tile: Tile) -> None:
    columns = whole(point, nest.columns)
    if shares_columns(nest):
        split = nest.columns[0]
        columns[split] = tile.share_in_blocks(columns[split].stop, _SHARED_BLOCK if split is nest.lane else 1)
    with runs(point, nest.rows, tile.first, tile.last) as (outer, rows):
        spans = dict.fromkeys(nest.rows[-1:], rows) | columns
        lane = spans.pop(nest.lane) if nest.lane in spans else None
        with each_point(outer, spans) as here:
            if nest.lane in nest.reduced:
                _reduce_along_lanes(here, nest)
            elif nest.lane is None or lane is None:
                _store(here, nest, _totals(here, nest, whole(here, nest.reduced), nest.inputs))
            elif nest.reduced:
                _reduce_across_lanes(here, nest, nest.lane, lane)
            else:
                _map(here, nest, nest.lane, lane, tile)


def _lanes(point: Point) -> int:
    return point.f.target.lanes(4)


def _multiple(nest: Nest, lane: Loop) -> int:
    """A number that divides the length of every span of `lane`."""
    if lane in nest.rows:
        return 1
    return gcd(_SHARED_BLOCK, *terms_of(lane.extent).values())


def _store(point: Point, nest: Nest, values: Sequence[Value]) -> None:
    for target, value in zip(nest.targets, values):
        point.store(target, value)


def _map(point: Point, nest: Nest, lane: Loop, span: Span, tile: Tile) -> None:
    lanes, size = _lanes(point), cost(nest.values)
    is_masking_free = point.f.target.has_avx512 and size > _SHORT_FORMULA
    widths = [lanes] if is_masking_free else [2 * lanes if size <= _SHORT_FORMULA else lanes, lanes]
    with point.f.when(span.start < span.stop):
        point.hoist(nest.values, [lane])
        for here in vectors(point, lane, span, widths, _multiple(nest, lane)):
            if size >= _HIDES_A_FETCH and lane in nest.columns and len(nest.targets) == 1:
                _fetch_next_tile(here, nest, tile)
            for target, value in zip(nest.targets, nest.values):
                here.store(target, here.value(value))


def _fetch_next_tile(point: Point, nest: Nest, tile: Tile) -> None:
    """A chain's first step would wait for memory, unless a step with much to compute has fetched its inputs."""
    for load in loads_in(nest.values):
        is_outside = isinstance(load.source, Buffer) and load.source.role != "scratch"
        if (
            not (nest.rows and point.lane and is_outside)
            or load.children
            or coefficient(load.sizes[0], point.lane) != 1
        ):
            continue
        if row_step := coefficient(load.sizes[0], nest.rows[-1]):
            size = element_bytes(load.type)
            ahead = point.address(load) + point.size(row_step * size) * (tile.last - tile.first)
            for line in range(0, point.width * size, CACHE_LINE):
                llvm.prefetch(ahead + line, level=2)


def _totals(point: Point, nest: Nest, spans: dict[Loop, Span], firsts: Sequence[Node | Value]) -> list[Value]:
    """Run the reduced loops in order, or if there are none, just compute the values."""
    starts = [point.value(first) if isinstance(first, Node) else first for first in firsts]
    totals = [point.f.variable(start.splat(point.width)) for start in starts]
    with each_point(point, spans) as here:
        for position, (total, value) in enumerate(zip(totals, nest.values)):
            here.known[Accumulator(value.type, position)] = Scalar(total.value)
        values = [here.value(value) for value in nest.values]
        for total, new in zip(totals, values):
            total.value = new
    return [total.value for total in totals] or values


def _reduce_across_lanes(point: Point, nest: Nest, lane: Loop, span: Span) -> None:
    """Each lane has a reduction of its own. The targets hold the totals between one block of it and the next."""
    f, lanes, spans = point.f, _lanes(point), whole(point, nest.reduced)
    depth = spans[nest.reduced[0]].stop
    with f.loop(0, llvm.maximum(depth, 1), _REDUCED_AT_ONCE) as start:
        spans[nest.reduced[0]] = Span(start, llvm.minimum(start + _REDUCED_AT_ONCE, depth))
        for here in vectors(point, lane, span, [_INDEPENDENT_SUMS * lanes, lanes], _multiple(nest, lane)):
            so_far = [f.variable(here.value(init).splat(here.width)) for init in nest.inputs]
            with f.when(start > 0):
                for total, target in zip(so_far, nest.targets):
                    total.value = here.load(target)
            _store(here, nest, _totals(here, nest, spans, [total.value for total in so_far]))


def _reduce_along_lanes(point: Point, nest: Nest) -> None:
    """The lanes share one reduction, and are combined at the end."""
    f, lane, folds, lanes = point.f, nest.lane, folds_of(nest.values), _lanes(point)
    assert lane is not None and folds is not None
    spans = whole(point, nest.reduced)
    span, widths = spans.pop(lane), [_INDEPENDENT_SUMS * lanes, lanes]
    totals = [f.variable(point.value(fold.identity).splat(lanes)) for fold in folds]
    with each_point(point, spans) as outer, f.when(span.start < span.stop):
        outer.hoist([fold.term for fold in folds], [lane])
        is_short = isinstance(lane.extent, int) and lane.extent <= _SUMMED_AT_ONCE
        with nullcontext(span.start) if is_short else f.loop(*span, _SUMMED_AT_ONCE) as start:
            block = span if is_short else Span(start, llvm.minimum(start + _SUMMED_AT_ONCE, span.stop))
            partials = {
                width: [f.variable(outer.value(fold.identity).splat(width)) for fold in folds] for width in widths
            }
            for here in vectors(outer, lane, block, widths, _multiple(nest, lane)):
                for fold, partial in zip(folds, partials[here.width]):
                    _gather_into(here, fold, partial)
            for fold, total, wide, narrow in zip(folds, totals, *partials.values()):
                with f.when(block.stop - block.start >= widths[0]):
                    a, b, c, d = llvm.split(wide.value, lanes)
                    both = _combine(outer, fold, _combine(outer, fold, a, b), _combine(outer, fold, c, d))
                    narrow.value = _combine(outer, fold, narrow.value, both)
                total.value = _combine(outer, fold, total.value, narrow.value)
    for fold, total, init, target in zip(folds, totals, nest.inputs, nest.targets):
        combined = llvm.reduce_lanes(total.value, lambda a, b, fold=fold: _combine(point, fold, a, b))  # type: ignore[misc]
        point.store(target, _combine(point, fold, point.value(init), combined))


def _gather_into(point: Point, fold: Fold, total: Variable) -> None:
    before = total.value
    after = _combine(point, fold, before, point.value(fold.term))
    active = point.active()
    total.value = after if active is None else active.select(after, before)


def _combine(point: Point, fold: Fold, a: Value, b: Value) -> Value:
    operands = [Accumulator(fold.term.type, position) for position in range(2)]
    here = point.at({})
    here.known = dict(zip(operands, map(Scalar, (a, b))))
    return here.value(compute(fold.kind, *operands))
