"""Emits a step that is plain loops: elementwise work, gathers, pools and reductions."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import reduce

from anyshape.codegen import elements, llvm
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
from anyshape.codegen.kernels.points import Point
from anyshape.codegen.kernels.reductions import reduce_in_each_lane, reduce_in_order, reduce_with_shared_lanes
from anyshape.codegen.llvm import I64, Value
from anyshape.formulas.indices import Loop, coefficient, loops_in
from anyshape.formulas.nodes import (
    TRUE,
    Choose,
    Load,
    Node,
    always_computed,
    is_index_test,
    loops_of,
    postorder,
    transform,
)
from anyshape.schedule.nests import cost
from anyshape.schedule.steps import CACHE_LINE, Nest
from anyshape.symbolic.sizes import Size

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
            pixels = spans.pop(nest.rows[-1]) if _keeps_a_filter(nest) else None
            with each_point(outer, spans) as here:
                if nest.reduced:
                    reduce_in_each_lane(here, nest, nest.lane, span)
                elif pixels:
                    _filter(here, nest, nest.lane, span, pixels)
                else:
                    _map(here, nest, nest.lane, span, tile)


def _store(point: Point, nest: Nest) -> None:
    point.store_all(dict(zip(nest.targets, nest.values)))


def _map(point: Point, nest: Nest, lane: Loop, span: Span, tile: Tile) -> None:
    f = point.f
    is_streamed = point.size(nest.streams).ne(0)
    if is_streamed.constant != 0:
        with f.when(is_streamed & (span.start < span.stop), likely=False):
            _stream_along(point.at({}), nest, lane, span, tile)
    with f.when(~is_streamed & (span.start < span.stop)):
        for case in _inside_and_at_edges([point], nest, _window_tests(nest, lane, is_moving=False)):
            _map_along(point.at({}), case, lane, span, tile)


def _stream_along(point: Point, nest: Nest, lane: Loop, span: Span, tile: Tile) -> None:
    """Whole lines go around the caches, and what lies before and after them is stored as usual."""
    f, (value,), (target,) = point.f, nest.values, nest.targets
    size = elements.memory_type(target.type).bytes
    width, address = CACHE_LINE // size, point.at({lane: span.start}).address(target).cast(I64)
    first = llvm.minimum(span.start + (-address & CACHE_LINE - 1).divide("udiv", size), span.stop)
    last = span.stop - (span.stop - first) % width
    point.hoist(nest.values, [lane])
    with f.loop(first, last, width) as index:
        fetch_next_tile(here := point.across(lane, index, width), nest, tile)
        llvm.stream(here.address(target), elements.to_memory(here.value(value), target.type).splat(width))
    with f.loop(0, 2) as side:
        edge = Span(side.eq(0).select(span.start, last), side.eq(0).select(first, span.stop))
        for here in vectors(point, lane, edge, [point.lanes]):
            _store(here, nest)


def _keeps_a_filter(nest: Nest) -> bool:
    """Whether the lanes have weights that are the same for every row, as in a depthwise convolution."""
    if nest.reduced or not nest.rows or nest.lane not in nest.columns:
        return False
    loads = (node for node in postorder(nest.values, always_computed) if isinstance(node, Load))
    return sum(loops_of(load) == {nest.lane} for load in loads) >= _FEWEST_WINDOW_TAPS


def _filter(point: Point, nest: Nest, lane: Loop, span: Span, pixels: Span) -> None:
    """Each vector of lanes goes through all the pixels, so that its weights stay in registers."""
    for here in vectors(point, lane, span, [point.lanes], known_multiple(nest, lane)):
        here.hoist(nest.values, nest.rows[-1:])
        with each_point(here, {nest.rows[-1]: pixels}) as pixel:
            for case in _inside_and_at_edges([pixel], nest, _window_tests(nest, lane, is_moving=False)):
                _store(pixel.at({}), case)


def _inside_and_at_edges(points: Sequence[Point], nest: Nest, tests: Sequence[Node]) -> Iterator[Nest]:
    """The caller writes its code once for each nest given. The first is for when `tests` pass at all of `points`."""
    f = points[0].f
    if tests:
        with f.when(reduce(Value.__and__, [point.value(test) for point in points for test in tests]), likely=True):
            yield nest.with_formulas(lambda nodes: transform(nodes, lambda node: TRUE if node in tests else node))
    with f.otherwise() if tests else nullcontext():
        yield nest


def _window_tests(nest: Nest, lane: Loop, is_moving: bool) -> list[Node]:
    """In a padded window, the tests that move evenly with `lane`, or those that stay. Away from the edges they pass."""

    def step(test: Node) -> Size | None:
        index, extent = (operand.sizes[0] for operand in test.children)
        return None if lane in loops_in(extent) else coefficient(index, lane)

    nodes = postorder(nest.values)
    if sum(isinstance(node, Choose) for node in nodes) < _FEWEST_WINDOW_TAPS:
        return []
    tests = [node for node in nodes if is_index_test(node) and step(node) is not None]
    return [test for test in tests if (step(test) != 0) == is_moving]


def _map_along(point: Point, nest: Nest, lane: Loop, span: Span, tile: Tile) -> None:
    lanes, size = point.lanes, cost(nest.values)
    is_masking_free = point.f.target.has_avx512 and size > _LONG_FORMULA
    widths = [lanes] if is_masking_free else [2 * lanes if size <= _SHORT_FORMULA else lanes, lanes]
    point.hoist(nest.values, [lane])
    for here in vectors(point, lane, span, widths, known_multiple(nest, lane)):
        fetch_next_tile(here, nest, tile)
        tests = _window_tests(nest, lane, is_moving=True) if is_masking_free or here.count is None else []
        ends = [point.at({lane: here.symbols[lane] + k}) for k in (0, here.width - 1)]
        for case in _inside_and_at_edges(ends, nest, tests):
            _store(here.at({}), case)
