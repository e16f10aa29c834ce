"""Where a product finds one block of each factor, in a form that the register tile can read."""

from typing import NamedTuple

from anyshape.codegen import elements, llvm
from anyshape.codegen.kernels.loops import Span, coordinates, each_position, vectors
from anyshape.codegen.kernels.points import Point
from anyshape.codegen.kernels.routines import Routines
from anyshape.codegen.llvm import I32, I64, PTR, Value
from anyshape.codegen.sizes import round_up
from anyshape.formulas.indices import Loop, coefficient, points
from anyshape.formulas.nodes import Load
from anyshape.schedule.steps import CACHE_LINE, Product
from anyshape.symbolic.sizes import Size

BLOCK_BYTES = 128 << 10
"""Of one block of a panel, which every group of rows reads from L2."""
LONGEST_TURNED = 2048
"""The depth of a block of few columns. Each lane sums only a part of it, and long runs are read faster."""
_NEAR_ROWS = 1024
"""Rows fewer bytes apart than this are as good as packed."""


class Block(NamedTuple):
    """Part of the reduced loops: some points of the outer ones, and at each a run of the innermost.

    The run counts turns of the register tile, each of which takes `Product.group` points.
    """

    segment: Value
    segments: Value
    start: Value
    depth: Value
    is_first: Value
    is_last: Value


class Panel(NamedTuple):
    data: Value
    row_bytes: Value
    lead: Value
    """How many columns come before the first that is wanted."""
    following: Value
    """Where the next block lies, to be fetched meanwhile."""
    following_step: Value


class Rows(NamedTuple):
    """The left factor, as `RegisterTile` takes it."""

    starts: Value
    offsets: Value
    segments: Value
    depth: Value
    step: Value


def step_of(load: Load, loop: Loop) -> Size:
    step = coefficient(load.sizes[0], loop)
    assert step is not None
    return step


def turns(step: Product) -> Size:
    """In one run of the innermost reduced loop."""
    return (step.reduced[-1].extent + step.group - 1) // step.group


def at_segment(point: Point, step: Product, block: Block, segment: Value) -> Point:
    return point.at(coordinates(point, step.reduced[:-1], segment) | {step.reduced[-1]: block.start * step.group})


def packed_panel(point: Point, step: Product, number: Value, block: Block) -> Panel:
    row_bytes = point.f.value(step.width * step.group * elements.memory_type(step.right.type).bytes)
    run = point.size(turns(step))
    row = (number * point.size(points(step.reduced[:-1])) + block.segment) * run + block.start
    data = point.pointers[step.right.source] + row * row_bytes
    return Panel(data, row_bytes, point.f.value(0), data + block.segments * block.depth * row_bytes, row_bytes)


def unpacked_panel(
    point: Point, step: Product, span: Span, block: Block, is_read_often: Value, routines: Routines
) -> Panel:
    """The right factor where it lies, if that is good enough, or else a packed copy."""
    f, scalar, width = point.f, elements.register_type(step.element), span.stop - span.start
    across, down = (step_of(step.right, loops[-1]) for loops in (step.columns, step.reduced))
    whole_vectors, down_bytes = round_up(width, f.target.lanes(scalar.bytes)), point.size(down * scalar.bytes)
    copy, copy_step = f.stack(BLOCK_BYTES, CACHE_LINE), step.width * scalar.bytes
    data, row_bytes, lead = f.variable(copy), f.variable(copy_step), f.variable(0)
    with f.when(block.depth > 0):
        here = at_segment(point, step, block, block.segment)
        source, is_near = here.address(step.right), down_bytes.compare("ult", _NEAR_ROWS)
        # A last panel that ends within a vector starts early instead, so that nothing past the end is read.
        with f.when(f.value(across == 1) & (whole_vectors <= span.stop) & (is_near | ~is_read_often)):
            lead.value = whole_vectors - width
            data.value, row_bytes.value = source.at(width - whole_vectors, scalar), down_bytes
        with f.otherwise():
            if down == 1 and across != 1:
                sizes = copy_step, point.size(across * scalar.bytes), width, block.depth, whole_vectors
                f.call(routines.transposition(scalar.bytes), copy, source, *sizes)
            else:
                _copy_panel(here, step, span, block, copy)
    column, start = block.is_last.select(span.stop, span.start), block.is_last.select(0, block.start + block.depth)
    following = point.at({step.columns[-1]: column, step.reduced[-1]: start}).address(step.right)
    following_step = point.size((across if down == 1 else down) * scalar.bytes)
    return Panel(data.value, row_bytes.value, lead.value, following, following_step)


def _copy_panel(point: Point, step: Product, span: Span, block: Block, copy: Value) -> None:
    f, column, scalar = point.f, step.columns[-1], elements.register_type(step.element)
    with f.loop(0, block.depth) as k:
        row = point.at({step.reduced[-1]: block.start + k})
        if step_of(step.right, column) == 1:
            ahead = row.at({step.reduced[-1]: block.start + k + 8}).address(step.right)
            for line in range(0, step.width * scalar.bytes + 1, CACHE_LINE):
                llvm.prefetch(ahead + line)
        for here in vectors(row, column, span, [step.width, f.target.lanes(scalar.bytes)]):
            place = copy.at(k * step.width + here.symbols[column] - span.start, scalar)
            llvm.store(place, here.value(step.right).splat(here.width))


def turned_panel(point: Point, step: Product, span: Span, block: Block, is_wanted: Value) -> Value:
    """A copy of the block with one column after another. They are at most a quarter of a vector across."""
    f, inner, scalar = point.f, step.reduced[-1], elements.register_type(step.element)
    copy = f.stack(LONGEST_TURNED * f.target.lanes(1) // 4, CACHE_LINE)
    with f.when(is_wanted), f.loop(*span) as column, f.loop(0, block.depth) as k:
        here = at_segment(point, step, block, block.segment).at({step.columns[-1]: column, inner: block.start + k})
        llvm.store(copy.at((column - span.start) * block.depth + k, scalar), here.value(step.right))
    return copy


def is_left_read_in_place(step: Product) -> bool:
    """Bytes are, only if each turn's four are neighbours in memory."""
    inner = step.reduced[-1]
    return step.group == 1 or (step.group == 4 and step_of(step.left, inner) == 1 and turns(step) * 4 == inner.extent)


def gathered_rows(point: Point, step: Product, rows: Span, block: Block) -> Rows:
    """A copy of a few rows of bytes, with one turn's worth in each i32. What fills a last turn out meets zeros."""
    f, inner, narrow = point.f, step.reduced[-1], llvm.integer(32 // step.group)
    lanes, most_turns = f.target.lanes(narrow.bytes), BLOCK_BYTES // (step.width * I32.bytes)
    row_bytes = most_turns * I32.bytes + CACHE_LINE
    copy, starts = f.stack(step.height * row_bytes, CACHE_LINE), f.stack(step.height * PTR.bytes)
    for row in range(step.height):
        llvm.store(starts.at(row, PTR), copy + row * row_bytes)
    first = block.start * step.group
    run = Span(first, llvm.minimum(first + block.depth * step.group, point.size(inner.extent)))
    start = f.variable(copy)
    with each_position(point.at({step.columns[-1]: f.value(0)}), step.rows, *rows) as row_point:
        with f.loop(0, block.segments) as k:
            segment = at_segment(row_point, step, block, block.segment + k)
            for here in vectors(segment, inner, run, [lanes, lanes]):
                place = start.value.at(k * block.depth, I32).at(here.symbols[inner] - first, narrow)
                llvm.store(place, here.value(step.left).cast(narrow, step.signs[0]).splat(lanes))
        start.value += row_bytes
    no_offset = f.variable(0, I64).address
    return Rows(starts, no_offset, f.value(1), block.segments * block.depth, f.value(I32.bytes))
