"""Removes linalg ops that do nothing, and merges those that only move elements."""

from anyshape.dialects import arith, linalg, tensor
from anyshape.ir.types import MemRefType, TensorType
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule


@rule(linalg.Structured)
def erase_on_empty_buffer(op: linalg.Structured, rewrite: Rewriter) -> bool:
    """An op on a memref with no elements -> nothing: one of its loops has no iterations."""
    if op.results:
        return False
    return any(isinstance(x.type, MemRefType) and 0 in x.type.shape for x in op.operands) and rewrite.erase(op)


@rule(linalg.Index)
def index_of_unit_loop(index: linalg.Index, rewrite: Rewriter) -> bool:
    """linalg.index of a loop of size 1 -> 0."""
    op = index.parent
    is_unit = isinstance(op, linalg.Structured) and op.static_loop_sizes()[index.dim] == 1
    return is_unit and rewrite.replace(index, arith.constant(rewrite, 0))


@rule(linalg.Generic, linalg.Transpose, linalg.Broadcast)
def fold_identity(op: linalg.Structured, rewrite: Rewriter) -> bool:
    """An op that yields elements of its operands, and puts each where it found it -> those operands."""
    body, maps = op.body, set(op.indexing_maps)
    if body.first is not body.last or len(maps) != 1 or not maps.pop().is_permutation:
        return False
    if any(value.block is not body for value in body.terminator.operands):
        return False
    sources = tuple(op.operands[value.index] for value in body.terminator.operands)
    if not op.results:
        return sources == op.inits and rewrite.erase(op)
    pairs = list(zip(sources, (result.ranked for result in op.results)))
    if not all(isinstance(x.type, TensorType) and x.type is tensor.with_shape(type, x.type.shape) for x, type in pairs):
        return False  # A scalar, or another encoding.
    if not all(tensor.Cast.allows(source.type, type) for source, type in pairs):
        return False
    return rewrite.replace(op, [tensor.cast(rewrite, source, type) for source, type in pairs])


@rule(linalg.Copy)
def fold_copy_onto_itself(op: linalg.Copy, rewrite: Rewriter) -> bool:
    """copy ins(x) outs(x) -> x."""
    return op.inputs == op.inits and rewrite.replace(op, op.inputs if op.results else ())


@rule(linalg.Transpose)
def transpose_of_transpose(op: linalg.Transpose, rewrite: Rewriter) -> bool:
    """transpose(transpose(x)) -> transpose(x)."""
    if not (inner := op.input.producer(linalg.Transpose)):
        return False
    permutation = [inner.permutation[axis] for axis in op.permutation]
    merged = rewrite.create(linalg.Transpose, inputs=inner.inputs, outputs=op.inits, permutation=permutation)
    return rewrite.replace(op, merged)


@rule(linalg.Broadcast)
def broadcast_of_broadcast(op: linalg.Broadcast, rewrite: Rewriter) -> bool:
    """broadcast(broadcast(x)) -> broadcast(x)."""
    if not (inner := op.input.producer(linalg.Broadcast)):
        return False
    kept = inner.indexing_maps[0].compose(op.indexing_maps[0]).dims
    added = [axis for axis in range(op.loop_count) if axis not in kept]
    return rewrite.replace(
        op, rewrite.create(linalg.Broadcast, inputs=inner.inputs, outputs=op.inits, dimensions=added)
    )


@rule(linalg.Transpose)
def transpose_of_broadcast(op: linalg.Transpose, rewrite: Rewriter) -> bool:
    """transpose(broadcast(x)) -> broadcast(transpose(x)), which moves fewer elements."""
    if not (inner := op.input.producer(linalg.Broadcast)) or not op.input.has_one_use:
        return False
    kept = inner.indexing_maps[0].positions
    permutation = [kept.index(axis) for axis in op.permutation if axis in kept]
    sizes = tensor.dims(rewrite, inner.input)
    init = tensor.empty(rewrite, [sizes[axis] for axis in permutation], inner.input.type.element)
    moved = rewrite.value(linalg.Transpose, inputs=inner.inputs, outputs=[init], permutation=permutation)
    added = [op.permutation.index(axis) for axis in inner.dimensions]
    return rewrite.replace(op, rewrite.create(linalg.Broadcast, inputs=[moved], outputs=op.inits, dimensions=added))
