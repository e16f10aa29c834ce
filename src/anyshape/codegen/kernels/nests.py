"""Emits a step that is plain loops: elementwise work, gathers, pools and reductions."""

from contextlib import nullcontext
from functools import reduce

from anyshape.codegen.kernels.loops import (
    SHARED_BLOCK,
    Span,
    Tile,
    each_point,
    fetch_next_tile,
    known_multiple,
    runs,
    vectors,
    whole,
)
from anyshape.codegen.kernels.points import Point, varying_with
from anyshape.codegen.kernels.reductions import reduce_in_each_lane, reduce_in_order, reduce_with_shared_lanes
from anyshape.codegen.llvm import Value
from anyshape.formulas.indices import Loop
from anyshape.formulas.nodes import TRUE, Choose, Node, is_index_test, postorder, transform
from anyshape.schedule.nests import cost
from anyshape.schedule.steps import Nest

_SHORT_FORMULA = 40
_LONG_FORMULA = 150
"""A longer one is written once, with masks, where those cost little."""
_FEWEST_WINDOW_TAPS = 6


def shares_columns(nest: Nest) -> bool:
    """Whether the step divides its columns into the parts that it is given. If not, it must be given one."""
    return bool(nest.columns) and not (
        isinstance(extent := nest.columns[0].extent, int) and extent <= 16 * SHARED_BLOCK
    )


def emit_nest(point: Point, nest: Nest, tile: Tile) -> None:
    columns = whole(point, nest.columns)
    if shares_columns(nest):
        split = nest.columns[0]
        columns[split] = tile.share_in_blocks(columns[split].stop, SHARED_BLOCK if split is nest.lane else 1)
    with runs(point, nest.rows, tile.first, tile.last) as (outer, rows):
        spans = dict.fromkeys(nest.rows[-1:], rows) | columns
        if nest.lane in nest.reduced:
            results = spans.popitem() if spans else None
            with each_point(outer, spans) as here:
                reduce_with_shared_lanes(here, nest, results, tile)
        elif nest.lane is None:
            with each_point(outer, spans) as here:
                if nest.reduced:
                    reduce_in_order(here, nest, whole(here, nest.reduced), [*map(here.value, nest.inputs)])
                else:
                    _store(here, nest)
        else:
            span = spans.pop(nest.lane)
            with each_point(outer, spans) as here:
                if nest.reduced:
                    reduce_in_each_lane(here, nest, nest.lane, span)
                else:
                    _map(here, nest, nest.lane, span, tile)


def _store(point: Point, nest: Nest) -> None:
    for target, value in zip(nest.targets, nest.values):
        point.store(target, point.value(value))


def _map(point: Point, nest: Nest, lane: Loop, span: Span, tile: Tile) -> None:
    f = point.f
    with f.when(span.start < span.stop):
        if tests := _edge_tests(nest, lane):
            inside = nest.with_formulas(lambda nodes: transform(nodes, lambda node: TRUE if node in tests else node))
            with f.when(reduce(Value.__and__, map(point.value, tests)), likely=True):
                _map_along(point.at({}), inside, lane, span, tile)
        with f.otherwise() if tests else nullcontext():
            _map_along(point.at({}), nest, lane, span, tile)


def _edge_tests(nest: Nest, lane: Loop) -> list[Node]:
    """In a padded window, the tests that are the same all along `lane`. Away from the edges they all pass."""
    nodes, varying = postorder(nest.values), varying_with([lane], nest.values)
    if sum(isinstance(node, Choose) for node in nodes) < _FEWEST_WINDOW_TAPS:
        return []
    return [node for node in nodes if is_index_test(node) and node not in varying]


def _map_along(point: Point, nest: Nest, lane: Loop, span: Span, tile: Tile) -> None:
    lanes, size = point.lanes, cost(nest.values)
    is_masking_free = point.f.target.has_avx512 and size > _LONG_FORMULA
    widths = [lanes] if is_masking_free else [2 * lanes if size <= _SHORT_FORMULA else lanes, lanes]
    point.hoist(nest.values, [lane])
    for here in vectors(point, lane, span, widths, known_multiple(nest, lane)):
        fetch_next_tile(here, nest, tile)
        _store(here, nest)
