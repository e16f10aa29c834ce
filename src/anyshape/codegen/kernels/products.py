"""Emits a contraction step: cache blocks around a register tile, with the epilogue applied while the sums are in L1.

```
for panel of columns:
    for block of the reduced loops:     # the block of the panel stays in cache
        pack it, unless that was done at compile time or it can be read where it is
        for group of rows:
            sums += register tile
            after the last block, store epilogue(sums)
```
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from anyshape.codegen import elements, llvm
from anyshape.codegen.faults import Scalar
from anyshape.codegen.kernels import dots, panels
from anyshape.codegen.kernels.loops import Span, Tile, coordinates, each_position, vectors
from anyshape.codegen.kernels.panels import BLOCK_BYTES, Block, Panel, Rows, step_of
from anyshape.codegen.kernels.points import Point
from anyshape.codegen.kernels.routines import RegisterTile, Routines, empty_sum
from anyshape.codegen.llvm import I64, PTR, Value
from anyshape.codegen.sizes import ceil_divide
from anyshape.formulas.indices import points
from anyshape.formulas.nodes import Accumulator
from anyshape.schedule.steps import CACHE_LINE, Product
from anyshape.schedule.tiling import MOST_PRODUCT_ROWS

_BYTES_AHEAD = 12 << 10
"""Enough to cover the wait for weights that come from RAM."""
_LONGEST_SUM = 512
"""Rounding errors grow with the length of a running sum, so each block starts a new one."""
_STRIPS = 3
"""A group fetches half of each row, and a row that is not aligned spills into a third."""


def emit_product(point: Point, step: Product, tile: Tile, routines: Routines) -> None:
    _Emitter(point, step, tile, routines).emit()


class _Emitter:
    def __init__(self, point: Point, step: Product, tile: Tile, routines: Routines) -> None:
        self.f = f = point.f
        self.point, self.step, self.tile, self.routines = point, step, tile, routines
        self.column, self.inner = step.columns[-1], step.reduced[-1]
        self.scalar = elements.register_type(step.element)
        self.lanes = f.target.lanes(self.scalar.bytes)
        self.row_bytes = step.width * self.scalar.bytes
        self.most_depth = min(BLOCK_BYTES // self.row_bytes, _LONGEST_SUM)
        self.is_narrow = dots.has_few_columns(point, step)
        self.left_bytes = elements.memory_type(step.left.type).bytes
        self.height = tile.last - tile.first
        self.groups = ceil_divide(self.height, step.height)
        self.group_rows = self.height.divide("udiv", self.groups)
        self.rows = f.stack(MOST_PRODUCT_ROWS * PTR.bytes)
        self.offsets = f.stack(self.most_depth * I64.bytes)
        self.sums = f.stack((MOST_PRODUCT_ROWS + 1) * self.row_bytes, CACHE_LINE)

    def emit(self) -> None:
        f, step, columns = self.f, self.step, self.point.size(self.column.extent)
        count = ceil_divide(columns, step.width)
        origin = self.point.at(dict.fromkeys(step.columns + step.reduced, f.value(0)))
        row = f.variable(self.rows)
        with each_position(origin, step.rows, self.tile.first, self.tile.last) as here:
            llvm.store(row.value, here.address(step.left))
            row.value += PTR.bytes
        corner = origin.at(coordinates(origin, step.rows, self.tile.first))
        with f.loop(*self.tile.share(self.point.size(points(step.columns[:-1])) * count)) as number:
            outer = number.divide("udiv", count) if step.columns[1:] else f.value(0)
            start = (number - outer * count) * step.width
            here = corner.at(coordinates(corner, step.columns[:-1], outer) | {self.column: start})
            span = Span(start, llvm.minimum(start + step.width, columns))
            with self._blocks() as block:
                self._write_offsets(here, block)
                self._multiply(here, number, span, block)

    @contextmanager
    def _blocks(self) -> Iterator[Block]:
        """Blocks of even size. An empty sum still has one, so that its zeros are stored."""
        f, size = self.f, self.point.size
        is_empty = size(points(self.step.reduced)).eq(0)
        segments = is_empty.select(1, size(points(self.step.reduced[:-1])))
        length = is_empty.select(0, size(panels.turns(self.step)))
        longest = self.is_narrow.select(panels.LONGEST_TURNED, self.most_depth)
        most_depth = _even_step(llvm.maximum(length, 1), longest)
        most_segments = f.value(1)
        if self.step.is_packed and self.step.reduced[1:]:
            most_segments = _even_step(segments, f.value(self.most_depth).divide("udiv", most_depth))
        with _steps(segments, most_segments) as (segment, count), _steps(length, most_depth) as (start, depth):
            is_last = (segment + count).eq(segments) & (start + depth).eq(length)
            yield Block(segment, count, start, depth, (segment | start).eq(0), is_last)

    def _write_offsets(self, point: Point, block: Block) -> None:
        """How far each segment of the left factor lies from the start of its row."""
        step = self.step
        offset = sum(loop * step_of(step.left, loop) for loop in step.columns + step.reduced) * self.left_bytes
        with self.f.when(block.depth > 0), self.f.loop(0, block.segments) as k:
            llvm.store(self.offsets.at(k, I64), panels.at_segment(point, step, block, block.segment + k).size(offset))

    def _multiply(self, point: Point, number: Value, span: Span, block: Block) -> None:
        f, step, groups, width = self.f, self.step, self.groups, span.stop - span.start
        is_narrow, is_flat = self.is_narrow, dots.has_few_rows(point, step)
        takes_dots = is_narrow | is_flat
        if step.is_packed:
            panel = panels.packed_panel(point, step, number, block)
        else:
            packed_part = block._replace(depth=takes_dots.select(0, block.depth))
            panel = panels.unpacked_panel(point, step, span, packed_part, groups > 2, self.routines)
        columns = panels.turned_panel(point, step, span, block, is_narrow) if is_narrow.constant != 0 else None
        taller, is_alone = self.height - self.group_rows * groups, block.is_first & block.is_last
        with f.loop(0, groups) as group:
            first = group * self.group_rows + llvm.minimum(group, taller)
            rows = Span(first, first + self.group_rows + (group < taller).cast(I64))
            sums = self.sums + is_alone.select(0, first) * self.row_bytes
            with f.when(~takes_dots):
                self._call_register_tile(point, span, block, panel, group, rows, sums)
            if columns is not None:
                with f.when(is_narrow), self._each_row(block, rows, sums) as (row_sums, left):
                    dots.add_few_dot_products(row_sums, left, columns, width, block.depth, self.scalar)
            if is_flat.constant != 0:
                with f.when(is_flat & ~is_narrow), self._each_row(block, rows, sums) as (row_sums, left):
                    right = panels.at_segment(point, step, block, block.segment).address(step.right)
                    across = point.size(step_of(step.right, self.column) * self.scalar.bytes)
                    dots.add_dot_products(row_sums, left, right, across, width, block.depth, self.scalar)
            with f.when(block.is_last):
                self._finish(point, span, rows, sums.at(panel.lead, self.scalar))

    @contextmanager
    def _each_row(self, block: Block, rows: Span, sums: Value) -> Iterator[tuple[Value, Value]]:
        """Where a row's sums are, and its part of the left factor, unless the block is empty."""
        f, vector = self.f, self.scalar.vector(self.step.width)
        with f.loop(*rows) as row:
            row_sums = sums + (row - rows.start) * self.row_bytes
            with f.when(block.is_first):
                llvm.store(row_sums, f.constant(empty_sum(vector), vector))
            with f.when(block.depth > 0):
                yield row_sums, llvm.load(self.rows.at(row, PTR), PTR) + llvm.load(self.offsets, I64)

    def _call_register_tile(
        self, point: Point, span: Span, block: Block, panel: Panel, group: Value, rows: Span, sums: Value
    ) -> None:
        f, step = self.f, self.step
        if panels.is_left_read_in_place(step):
            left_step = point.size(step_of(step.left, self.inner) * self.left_bytes * step.group)
            left = Rows(self.rows.at(rows.start, PTR), self.offsets, block.segments, block.depth, left_step)
        else:
            left = panels.gathered_rows(point, step, Span(*(self.tile.first + edge for edge in rows)), block)
        ahead, ahead_step = self._to_fetch(block, panel, group)
        for count in self._vector_counts():
            routine = self.routines.register_tile(self._register_tile(count, left.step))
            with f.when(ceil_divide(span.stop - span.start, self.lanes).eq(count)):
                pointers = left.starts, left.offsets, panel.data, sums, ahead
                sizes = rows.stop - rows.start, left.segments, left.depth, left.step, panel.row_bytes, ahead_step
                f.call(routine, *pointers, *sizes, ~block.is_first)

    def _to_fetch(self, block: Block, panel: Panel, group: Value) -> tuple[Value, Value]:
        """What a group of rows prefetches, and the step of that.

        Several groups fetch the next block between them: each a stretch of packed weights, or the last few a strip of a
        factor that is not packed. One alone runs ahead of its reads of weights; on strides the hardware does better.
        """
        is_alone = self.groups.eq(1)
        if self.step.is_packed:
            step = ceil_divide(panel.following_step, self.groups)
            stretch = panel.following + block.segments * block.depth * group * step
            return is_alone.select(panel.data + _BYTES_AHEAD, stretch), step
        strip = llvm.maximum(group + _STRIPS - llvm.maximum(self.groups, _STRIPS), 0)
        start = panel.following + strip * (self.row_bytes // (_STRIPS - 1))
        return is_alone.select(self.sums, start), is_alone.select(0, panel.following_step)

    def _vector_counts(self) -> list[int]:
        """How many vectors wide a panel may be."""
        full, extent = self.step.width // self.lanes, self.column.extent
        if not isinstance(extent, int):
            return list(range(full, 0, -1))
        return sorted({min(full, -(-width // self.lanes)) for width in (extent, extent % self.step.width)} - {0})

    def _register_tile(self, count: int, left_step: Value) -> RegisterTile:
        step, rows = self.step, points(self.step.rows)
        height = min(step.height, rows) if isinstance(rows, int) else step.height
        steps = self.row_bytes, left_step.constant
        return RegisterTile(step.element, step.right.type, height, count, *steps, step.group, step.signs[1])

    def _finish(self, point: Point, span: Span, rows: Span, sums: Value) -> None:
        f, step, extent = self.f, self.step, self.column.extent
        row_sums, is_full = f.variable(sums), isinstance(extent, int) and extent % step.width == 0
        if isinstance(extent, int) and extent <= step.width:
            span = Span(f.value(0), f.value(extent))
        with each_position(point, step.rows, self.tile.first + rows.start, self.tile.first + rows.stop) as row:
            row.hoist(step.values, [self.column])
            start = row_sums.value
            row_sums.value = start + self.row_bytes
            places: Iterable[Point] = [row.across(self.column, span.start, step.width)]
            for here in places if is_full else vectors(row, self.column, span, [step.width, self.lanes]):
                place = start.at(here.symbols[self.column] - span.start, self.scalar)
                here.known[Accumulator(step.element, 0)] = Scalar(llvm.load(place, self.scalar.vector(here.width)))
                for target, value in zip(step.targets, step.values):
                    here.store(target, here.value(value))


def _even_step(count: Value, most: Value) -> Value:
    """The step that covers `count` in as few turns as `most` does, with the last one no shorter than it must be."""
    if count.constant is not None and most.constant is not None:
        return count.f.value(-(-count.constant // -(-count.constant // most.constant)))
    return ceil_divide(count, ceil_divide(count, most))


@contextmanager
def _steps(count: Value, step: Value) -> Iterator[tuple[Value, Value]]:
    """The start and length of each piece of `count`. There is at least one."""
    f = count.f
    if count.constant is not None and step.constant is not None and count.constant <= step.constant:
        yield f.value(0), count
        return
    with f.loop(0, llvm.maximum(count, 1), step) as start:
        yield start, llvm.minimum(step, count - start)
