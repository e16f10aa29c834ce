"""The loops that every kind of step is made of."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from math import gcd
from typing import NamedTuple

from anyshape.codegen import llvm
from anyshape.codegen.kernels.points import Point
from anyshape.codegen.llvm import Value
from anyshape.codegen.sizes import ceil_divide
from anyshape.formulas.indices import Loop, coefficient, points
from anyshape.ir.elements import element_bytes
from anyshape.schedule.steps import CACHE_LINE, Nest, Step
from anyshape.symbolic.sizes import terms_of

SHARED_BLOCK = 64
"""Threads share a vector loop in multiples of so many points."""


class Span(NamedTuple):
    start: Value
    stop: Value


class Tile(NamedTuple):
    """What one call of a step does: one of `parts` shares of the columns, in a range of the chain's rows."""

    first: Value
    last: Value
    part: Value
    parts: Value

    def share(self, count: Value) -> Span:
        """This part's range of `count` units."""
        return Span(*((count * part).divide("udiv", self.parts) for part in (self.part, self.part + 1)))

    def share_in_blocks(self, extent: Value, block: int) -> Span:
        return Span(*(llvm.minimum(edge * block, extent) for edge in self.share(ceil_divide(extent, block))))


def coordinates(point: Point, loops: Sequence[Loop], position: Value) -> dict[Loop, Value]:
    """The point of `loops` at a row-major position, which must exist."""
    digits = {}
    for loop in reversed(loops[1:]):
        extent = point.size(loop.extent)
        quotient = position.divide("udiv", extent)
        digits[loop], position = position - quotient * extent, quotient
    return digits | dict(zip(loops[:1], [position]))


@contextmanager
def runs(point: Point, loops: Sequence[Loop], first: Value, last: Value) -> Iterator[tuple[Point, Span]]:
    """Cuts a range of positions, not empty, into runs of the last loop. Gives each run and the other loops' point."""
    if len(loops) < 2:
        yield point, Span(first, last)
        return
    f, (*outer, inner) = point.f, loops
    digits = {loop: f.variable(digit) for loop, digit in coordinates(point, loops, first).items()}
    left = f.variable(last - first)
    with f.forever():
        start = digits[inner].value
        length = llvm.minimum(point.size(inner.extent) - start, left.value)
        yield point.at({loop: digits[loop].value for loop in outer}), Span(start, start + length)
        left.value -= length
        f.break_(left.value.eq(0))
        digits[inner].value, carries = 0, f.value(True)
        for loop in reversed(outer):
            digit = digits[loop].value + carries.cast(llvm.I64)
            carries = digit.eq(point.size(loop.extent))
            digits[loop].value = carries.select(0, digit)


@contextmanager
def each_point(point: Point, spans: dict[Loop, Span]) -> Iterator[Point]:
    with ExitStack() as stack:
        yield point.at({loop: stack.enter_context(point.f.loop(*span)) for loop, span in spans.items()})


@contextmanager
def each_position(point: Point, loops: Sequence[Loop], first: Value, last: Value) -> Iterator[Point]:
    with runs(point, loops, first, last) as (outer, span), each_point(outer, dict.fromkeys(loops[-1:], span)) as here:
        yield here


def whole(point: Point, loops: Sequence[Loop]) -> dict[Loop, Span]:
    return {loop: Span(point.f.value(0), point.size(loop.extent)) for loop in loops}


def known_multiple(step: Step, lane: Loop) -> int:
    """A number that divides the length of every span of `lane`."""
    return 1 if lane in step.rows else gcd(SHARED_BLOCK, *terms_of(lane.extent).values())


def vectors(point: Point, lane: Loop, span: Span, widths: Sequence[int], multiple: int = 1) -> Iterator[Point]:
    """A loop over `span` in whole vectors of each width in turn, and then one in masked vectors of the last.

    The caller writes the body once for each point given. The span's length is known to be a multiple of `multiple`.
    """
    f, (start, stop) = point.f, span
    known = (stop - start).constant
    *wide, narrow = widths
    for width in wide:
        if known is not None and known < width:
            continue
        end = stop if multiple % width == 0 else stop - (stop - start) % width
        with f.loop(start, end, width) as index:
            yield point.across(lane, index, width)
        start, known = end, known and known % width
        if multiple % width == 0 or known == 0:
            return
    with f.loop(start, stop, narrow) as index:
        count = f.value(known) if known is not None and known <= narrow else stop - index
        yield point.across(lane, index, narrow, None if multiple % narrow == 0 else count)


def fetch_next_tile(point: Point, nest: Nest, tile: Tile) -> None:
    """Never past the last row: what lies there may be unmapped, or be what another core is writing."""
    for load in nest.fetched:
        rows_ahead = llvm.minimum(tile.last - tile.first, point.size(points(nest.rows)) - tile.last)
        size, row_step = element_bytes(load.type), coefficient(load.sizes[0], nest.rows[-1]) or 0
        ahead = point.address(load) + point.size(row_step * size) * rows_ahead
        for line in range(0, point.width * size, CACHE_LINE):
            llvm.prefetch(ahead + line, level=2)
