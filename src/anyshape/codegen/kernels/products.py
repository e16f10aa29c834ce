"""Emits a contraction step: cache blocks around a register tile, with the epilogue applied to each tile as it is done.

for panel of columns:
    for block of the reduced loops:     # the block of the panel stays in cache
        pack it, unless it was packed at compile time or can be read where it is
        for group of rows:
            sums += register tile
            after the last block, store epilogue(sums)
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from anyshape.codegen import elements, llvm
from anyshape.codegen.faults import Scalar
from anyshape.codegen.kernels.loops import Span, Tile, coordinates, each_position, vectors
from anyshape.codegen.kernels.points import Point
from anyshape.codegen.kernels.routines import CACHE_LINE, RegisterTile, Routines
from anyshape.codegen.llvm import I64, PTR, Value
from anyshape.codegen.sizes import ceil_divide, round_up
from anyshape.formulas.indices import Loop, coefficient, points
from anyshape.formulas.nodes import Accumulator, Load
from anyshape.schedule.steps import Product
from anyshape.schedule.tiling import MOST_PRODUCT_ROWS
from anyshape.symbolic.sizes import Size

_BLOCK_BYTES = 128 << 10
"""Of one block of a panel, which every group of rows reads from L2."""
_ROWS_AHEAD = 16
"""How far ahead a right factor is fetched when it is read only once."""


class _Block(NamedTuple):
    """Part of the reduced loops: some points of the outer ones, and at each a run of the innermost."""

    segment: Value
    segments: Value
    start: Value
    depth: Value
    is_first: Value
    is_last: Value


def emit_product(point: Point, step: Product, tile: Tile, routines: Routines) -> None:
    _Emitter(point, step, tile, routines).emit()


def _step_of(load: Load, loop: Loop) -> Size:
    step = coefficient(load.sizes[0], loop)
    assert step is not None
    return step


class _Emitter:
    def __init__(self, point: Point, step: Product, tile: Tile, routines: Routines) -> None:
        left, right = step.inputs
        assert isinstance(left, Load) and isinstance(right, Load)
        self.f = f = point.f
        self.point, self.step, self.tile, self.routines = point, step, tile, routines
        self.left, self.right = left, right
        self.column, self.inner = step.columns[-1], step.reduced[-1]
        self.scalar = elements.register_type(left.type)
        self.lanes = f.target.lanes(self.scalar.bytes)
        self.row_bytes = step.width * self.scalar.bytes
        self.panel_row_bytes = step.width * elements.memory_type(right.type).bytes
        self.most_depth = _BLOCK_BYTES // self.row_bytes
        self.columns = point.size(self.column.extent)
        self.height = tile.last - tile.first
        self.rows = f.stack(MOST_PRODUCT_ROWS * PTR.bytes)
        self.offsets = f.stack(self.most_depth * I64.bytes)
        self.sums = f.stack(MOST_PRODUCT_ROWS * self.row_bytes, CACHE_LINE)

    def emit(self) -> None:
        f, step = self.f, self.step
        panels = ceil_divide(self.columns, step.width)
        origin = self.point.at(dict.fromkeys(step.columns + step.reduced, f.value(0)))
        row = f.variable(self.rows)
        with each_position(origin, step.rows, self.tile.first, self.tile.last) as here:
            llvm.store(row.value, here.address(self.left))
            row.value += PTR.bytes
        self.groups = ceil_divide(self.height, step.height)
        self.group_rows = self.height.divide("udiv", self.groups)
        corner = origin.at(coordinates(origin, step.rows, self.tile.first))
        with f.loop(*self.tile.share(self.point.size(points(step.columns[:-1])) * panels)) as unit:
            outer = unit.divide("udiv", panels) if step.columns[1:] else f.value(0)
            start = (unit - outer * panels) * step.width
            here = corner.at(coordinates(corner, step.columns[:-1], outer) | {self.column: start})
            span = Span(start, llvm.minimum(start + step.width, self.columns))
            with self._blocks() as block:
                self._write_offsets(here, block)
                panel = self._packed(here, unit, block) if step.is_packed else self._unpacked(here, span, block)
                self._multiply(here, span, block, *panel)

    @contextmanager
    def _blocks(self) -> Iterator[_Block]:
        """Blocks of even size. An empty sum still has one, so that its zeros are stored."""
        f, size = self.f, self.point.size
        is_empty = size(points(self.step.reduced)).eq(0)
        segments, length = is_empty.select(1, size(points(self.step.reduced[:-1]))), size(self.inner.extent)
        length = is_empty.select(0, length)
        most_depth = _even_step(llvm.maximum(length, 1), f.value(self.most_depth))
        most_segments = f.value(1)
        if self.step.is_packed and self.step.reduced[1:]:
            most_segments = _even_step(segments, f.value(self.most_depth).divide("udiv", most_depth))
        with f.loop(0, segments, most_segments) as segment, f.loop(0, llvm.maximum(length, 1), most_depth) as start:
            count, depth = llvm.minimum(most_segments, segments - segment), llvm.minimum(most_depth, length - start)
            is_last = (segment + count).eq(segments) & (start + depth).eq(length)
            yield _Block(segment, count, start, depth, (segment | start).eq(0), is_last)

    def _at_segment(self, point: Point, block: _Block, segment: Value) -> Point:
        return point.at(coordinates(point, self.step.reduced[:-1], segment) | {self.inner: block.start})

    def _write_offsets(self, point: Point, block: _Block) -> None:
        """How far each segment of the left factor lies from the start of its row."""
        loops = self.step.columns + self.step.reduced
        offset = sum(loop * _step_of(self.left, loop) for loop in loops) * self.scalar.bytes
        with self.f.when(block.depth > 0), self.f.loop(0, block.segments) as k:
            llvm.store(self.offsets.at(k, I64), self._at_segment(point, block, block.segment + k).size(offset))

    def _packed(self, point: Point, unit: Value, block: _Block) -> tuple[Value, Value, Value, Value]:
        """The block of the panel and the step between its rows; then the same for what to fetch meanwhile."""
        size, row_bytes = point.size, self.f.value(self.panel_row_bytes)
        row = unit * size(points(self.step.reduced)) + block.segment * size(self.inner.extent) + block.start
        panel = point.pointers[self.right.source] + row * row_bytes
        return panel, row_bytes, panel + block.segments * block.depth * row_bytes, row_bytes

    def _unpacked(self, point: Point, span: Span, block: _Block) -> tuple[Value, Value, Value, Value]:
        f, scalar, width = self.f, self.scalar, span.stop - span.start
        across, down = (_step_of(self.right, loop) for loop in (self.column, self.inner))
        copy, down_bytes = f.stack(_BLOCK_BYTES, CACHE_LINE), point.size(down * scalar.bytes)
        panel, row_bytes = f.variable(copy), f.variable(self.row_bytes)
        with f.when(block.depth > 0):
            here = self._at_segment(point, block, block.segment)
            source = here.address(self.right)
            is_direct = f.value(across == 1) & (width % self.lanes).eq(0) & (self.groups <= 2)
            with f.when(is_direct):
                panel.value, row_bytes.value = source, down_bytes
            with f.otherwise():
                if down == 1 and across != 1:
                    sizes = self.row_bytes, point.size(across * scalar.bytes), width, block.depth
                    f.call(self.routines.transposition(scalar.bytes), copy, source, *sizes, round_up(width, self.lanes))
                else:
                    self._copy_panel(here, span, block, copy)
        return panel.value, row_bytes.value, panel.value, row_bytes.value

    def _copy_panel(self, point: Point, span: Span, block: _Block, copy: Value) -> None:
        with self.f.loop(0, block.depth) as k:
            row = point.at({self.inner: block.start + k})
            for start in range(0, self.step.width, self.lanes):
                here = row.across(self.column, span.start + start, self.lanes, span.stop - span.start - start)
                with self.f.when(span.start + start < span.stop):
                    value = here.value(self.right).splat(self.lanes)
                    llvm.store((copy + k * self.row_bytes).at(start, self.scalar), value)

    def _multiply(
        self,
        point: Point,
        span: Span,
        block: _Block,
        panel: Value,
        row_bytes: Value,
        following: Value,
        ahead_step: Value,
    ) -> None:
        f, groups = self.f, self.groups
        taller = self.height - self.group_rows * groups
        is_alone = block.is_first & block.is_last
        with f.loop(0, groups) as group:
            first = group * self.group_rows + llvm.minimum(group, taller)
            height = self.group_rows + (group < taller).cast(I64)
            sums = self.sums + is_alone.select(0, first) * self.row_bytes
            # One group fetches just ahead of itself. Several each fetch a share of the next block.
            share = ceil_divide(ahead_step, groups) if self.step.is_packed else f.value(0)
            ahead = groups.eq(1).select(
                panel + _ROWS_AHEAD * row_bytes, following + group * block.segments * block.depth * share
            )
            left_step = point.size(_step_of(self.left, self.inner) * self.scalar.bytes)
            arguments = self.rows.at(first, PTR), self.offsets, panel, sums, ahead, height, block.segments, block.depth
            for count in self._vector_counts():
                routine = self.routines.register_tile(self._register_tile(count, left_step, row_bytes))
                with f.when(ceil_divide(span.stop - span.start, self.lanes).eq(count)):
                    f.call(
                        routine,
                        *arguments,
                        left_step,
                        row_bytes,
                        groups.eq(1).select(row_bytes, share),
                        ~block.is_first,
                    )
            with f.when(block.is_last):
                self._finish(point, span, Span(first, first + height), sums)

    def _vector_counts(self) -> list[int]:
        """How many vectors wide a panel may be."""
        full, extent = self.step.width // self.lanes, self.column.extent
        if not isinstance(extent, int):
            return list(range(full, 0, -1))
        return sorted({min(full, -(-width // self.lanes)) for width in (extent, extent % self.step.width)} - {0})

    def _register_tile(self, count: int, left_step: Value, row_bytes: Value) -> RegisterTile:
        height = self.step.height
        if isinstance(rows := points(self.step.rows), int):
            height = min(height, rows)
        steps = self.row_bytes, left_step.constant, row_bytes.constant
        return RegisterTile(self.left.type, self.right.type, height, count, *steps)

    def _finish(self, point: Point, span: Span, rows: Span, sums: Value) -> None:
        f, step, extent = self.f, self.step, self.column.extent
        row_sums = f.variable(sums)
        multiple = step.width if isinstance(extent, int) and extent % step.width == 0 else 1
        with each_position(point, step.rows, self.tile.first + rows.start, self.tile.first + rows.stop) as row:
            row.hoist(step.values, [self.column])
            start = row_sums.value
            row_sums.value = start + self.row_bytes
            if multiple > 1:
                places: Iterator[Point] = iter([row.across(self.column, span.start, step.width)])
            else:
                places = vectors(row, self.column, span, [self.lanes] * (2 - f.target.has_avx512))
            for here in places:
                place = start.at(here.symbols[self.column] - span.start, self.scalar)
                here.known[Accumulator(self.left.type, 0)] = Scalar(llvm.load(place, self.scalar.vector(here.width)))
                for target, value in zip(step.targets, step.values):
                    here.store(target, here.value(value))


def _even_step(count: Value, most: Value) -> Value:
    """The step that covers `count` in as few turns as `most` does, with the last one no shorter than it must be."""
    return ceil_divide(count, ceil_divide(count, most))
