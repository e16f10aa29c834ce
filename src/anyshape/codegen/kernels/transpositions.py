"""Emits a step that copies a tensor into another order."""

from anyshape.codegen import elements
from anyshape.codegen.kernels.loops import Tile, runs
from anyshape.codegen.kernels.points import Point
from anyshape.codegen.kernels.routines import Routines
from anyshape.formulas.indices import coefficient
from anyshape.formulas.nodes import Load
from anyshape.schedule.steps import Transposition


def emit_transposition(point: Point, step: Transposition, tile: Tile, routines: Routines) -> None:
    (source,), (target,), (column,), row = step.values, step.targets, step.columns, step.rows[-1]
    assert isinstance(source, Load)
    size = elements.memory_type(source.type).bytes
    along_source, along_target = (row, column) if coefficient(source.sizes[0], row) == 1 else (column, row)
    steps = [coefficient(target.sizes[0], along_source), coefficient(source.sizes[0], along_target)]
    with runs(point, step.rows, tile.first, tile.last) as (outer, span):
        corner = outer.at({row: span.start, column: point.f.value(0)})
        lengths = {row: span.stop - span.start, column: point.size(column.extent)}
        point.f.call(
            routines.transposition(size),
            corner.address(target),
            corner.address(source),
            *(point.size((between or 0) * size) for between in steps),
            lengths[along_target],
            lengths[along_source],
            lengths[along_target],
        )
