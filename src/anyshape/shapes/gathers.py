"""Makes an input operand of each `tensor.extract` in a generic's body that is really a copy or a broadcast."""

from typing import NamedTuple

from anyshape.dialects import linalg, tensor
from anyshape.ir import Builder, Mixed, Value
from anyshape.shapes.solver import Solver
from anyshape.symbolic.affine import AffineDim, AffineExpr, AffineMap
from anyshape.symbolic.conditions import Condition, all_of, any_of, at_most, equal, less
from anyshape.symbolic.polynomials import linear_atoms
from anyshape.symbolic.sizes import Select, Size, Symbol, select


class Read(NamedTuple):
    """`extract` reads what an operand `source` with `indexing` would give."""

    extract: tensor.Extract
    source: Value
    indexing: AffineMap


class _Axis(NamedTuple):
    """An index into a slice of one axis, which is valid if `needs` holds."""

    position: AffineExpr | int
    offset: Size
    size: Size
    stride: Size = 1
    needs: Condition = True


def plain_reads(solver: Solver, op: linalg.Generic) -> list[Read]:
    """Where the loops do not span a tensor exactly, the source is a new slice just ahead of `op`."""
    reads = []
    for extract in op.body.ops():
        if not isinstance(extract, tensor.Extract) or op.defines(extract.tensor) or 0 in op.loop_sizes(solver):
            continue
        shape = solver.shape(source := extract.tensor)
        axes = [axis for index, size in zip(extract.indices, shape) if (axis := _axis(solver, op, index, size))]
        if len(axes) < len(shape):
            continue
        if any((axis.offset, axis.size, axis.stride) != (0, size, 1) for axis, size in zip(axes, shape)):
            source = _slice(solver, Builder.before(op), source, axes)
        reads.append(Read(extract, source, AffineMap.of(op.loop_count, [axis.position for axis in axes])))
    return reads


def _slice(solver: Solver, builder: Builder, source: Value, axes: list[_Axis]) -> Value:
    def emit(size: Size) -> Mixed:
        solver.make_computable(size)
        return solver.materialize(size, builder)

    for axis in axes:
        solver.require(axis.needs, "a size that can be broadcast")
    offsets, sizes, strides = zip(*((emit(axis.offset), emit(axis.size), emit(axis.stride)) for axis in axes))
    return tensor.extract_slice(builder, source, offsets, sizes, strides)


def _axis(solver: Solver, op: linalg.Generic, index: Value, extent: Size) -> _Axis | None:
    size, defined = solver.integer(index)
    if defined is not True:
        return None
    loops, spans = solver.counters(op), op.loop_sizes(solver)
    if isinstance(size, Select) and isinstance(counter := size.parts[2], Symbol) and counter in loops:
        # A broadcast that is decided only at run time is a stride of 0 or 1.
        is_stretched, span = solver.facts.simplify(equal(extent, 1)), spans[loops[counter]]
        if size is select(is_stretched, 0, counter):
            needs = any_of(is_stretched, at_most(span, extent))
            return _Axis(AffineDim(loops[counter]), 0, span, select(is_stretched, 0, 1), needs)
    steps = {atom: step for atom, step in linear_atoms(size).items() if isinstance(atom, Symbol) and atom in loops}
    offset = size - sum(step * counter for counter, step in steps.items())
    if solver.is_local(offset, op) or any(step < 0 for step in steps.values()):
        return None
    if list(steps.values()) == [1]:
        (loop,) = (loops[counter] for counter in steps)
        if offset == 0 and solver.holds(equal(spans[loop], extent)):
            return _Axis(AffineDim(loop), 0, extent)
        is_inside = solver.holds(all_of(at_most(0, offset), at_most(offset + spans[loop], extent)))
        return _Axis(AffineDim(loop), offset, spans[loop]) if is_inside else None
    if not solver.holds(all_of(at_most(0, size), less(size, extent))):
        return None
    if isinstance(offset, int):
        return _Axis(sum(AffineDim(loops[counter]) * step for counter, step in steps.items()) + offset, 0, extent)
    return None if steps else _Axis(0, offset, 1)


def read_as_operands(op: linalg.Generic, reads: list[Read]) -> None:
    count, body = op.input_count, op.body
    for position, read in enumerate(reads, count):
        read.extract.result.replace_uses(body.add_argument(read.extract.result.type))
        body.arguments.insert(position, body.arguments.pop())
        read.extract.erase()
    body.remove_arguments(())  # Renumbers them.
    inputs = [*op.inputs, *(read.source for read in reads)]
    maps = (*op.indexing_maps[:count], *(read.indexing for read in reads), *op.indexing_maps[count:])
    twin = Builder.before(op).insert(op.rebuilt(inputs=inputs, indexing_maps=maps))
    for old, new in zip(op.results, twin.results):
        old.replace_uses(new)
    op.erase()
