"""Emits an elementwise step that reads along one loop and writes along another."""

from anyshape.codegen import elements, llvm
from anyshape.codegen.kernels.loops import Span, Tile, runs, vectors
from anyshape.codegen.kernels.points import Point
from anyshape.codegen.kernels.routines import Routines
from anyshape.codegen.llvm import Value
from anyshape.formulas.indices import coefficient, is_linear
from anyshape.formulas.nodes import Load
from anyshape.schedule.steps import CACHE_LINE, Transposition

_BLOCK = 64
"""The side of the square that is computed, and then turned over while it is in L1."""


def emit_transposition(point: Point, step: Transposition, tile: Tile, routines: Routines) -> None:
    (value,), (target,), (column,), row = step.values, step.targets, step.columns, step.rows[-1]
    f, element = point.f, elements.memory_type(target.type)
    written, read = (row, column) if coefficient(target.sizes[0], row) == 1 else (column, row)
    staged = f.stack(_BLOCK * _BLOCK * element.bytes, CACHE_LINE)
    with runs(point, step.rows, tile.first, tile.last) as (outer, span):
        spans = {row: span, column: Span(f.value(0), point.size(column.extent))}
        with f.loop(*spans[row], _BLOCK) as first_row, f.loop(*spans[column], _BLOCK) as first_column:
            starts = {row: first_row, column: first_column}
            block = {
                loop: Span(start, llvm.minimum(start + _BLOCK, spans[loop].stop)) for loop, start in starts.items()
            }
            corner = outer.at(starts)
            source_step: Value | int = _BLOCK * element.bytes
            if isinstance(value, Load) and not value.children and is_linear(value.sizes[0]):
                source = corner.address(value)
                source_step = point.size((coefficient(value.sizes[0], written) or 0) * element.bytes)
            else:
                source = staged
                with f.loop(*block[written]) as line:
                    start = staged + (line - starts[written]) * source_step
                    for here in vectors(outer.at({written: line}), read, block[read], [point.lanes] * 2):
                        stored = elements.to_memory(here.value(value), target.type).splat(here.width)
                        llvm.store(start.at(here.symbols[read] - starts[read], element), stored)
            height, width = (block[loop].stop - block[loop].start for loop in (written, read))
            target_step = point.size((coefficient(target.sizes[0], read) or 0) * element.bytes)
            routine = routines.transposition(element.bytes)
            f.call(routine, corner.address(target), source, target_step, source_step, height, width, height)
