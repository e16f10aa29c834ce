"""Makes the types of linalg ops as static as the casts around them and their own loops allow."""

from collections.abc import Sequence

from anyshape.dialects import linalg, memref, shaped, tensor
from anyshape.dialects.linalg.primitives import Primitive
from anyshape.ir import Operation, Value
from anyshape.ir.interfaces import is_pure
from anyshape.ir.types import MemRefType, TensorType, Type
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.tensors.casts import refines, uncast


def _replace_and_cast(rewrite: Rewriter, op: Operation, new: Operation) -> bool:
    """Replace `op` by a detached op whose results may be more static."""
    results = zip(rewrite.insert(new).results, op.results)
    return rewrite.replace(op, [tensor.cast(rewrite, result, old.type) for result, old in results])


def _spread_sizes(op: linalg.Structured, types: Sequence[Type]) -> Sequence[Type] | None:
    """Operand types in which the axes that a loop spans are static wherever one is in `types`, if any are new."""
    sizes: dict[int | None, int] = {}
    for type, indexing in zip(types, op.indexing_maps):
        for loop, size in zip(indexing.positions, type.shape if isinstance(type, TensorType) else ()):
            if loop is not None and size is not None and sizes.setdefault(loop, size) != size:
                return None  # The op fails if it runs, but the program is valid as long as no type says so.
    if all(indexing.is_projected_permutation for indexing in op.indexing_maps):
        types = [
            tensor.with_shape(type, map(sizes.get, indexing.positions)) if isinstance(type, TensorType) else type
            for type, indexing in zip(types, op.indexing_maps)
        ]
    return None if all(type is old.type for type, old in zip(types, op.operands)) else types


def _retype(op: linalg.Structured, operands: Sequence[Value], types: Sequence[Type], rewrite: Rewriter) -> bool:
    retyped = [tensor.cast(rewrite, operand, type) for operand, type in zip(operands, types)]
    return _replace_and_cast(rewrite, op, op.with_operands(retyped))


@rule(linalg.Structured)
def infer_static_sizes(op: linalg.Structured, rewrite: Rewriter) -> bool:
    """op(cast(x), y) -> cast(op(x, cast(y))): what is known of one operand holds for all that share its loops."""
    operands = [uncast(operand) for operand in op.operands]
    types = _spread_sizes(op, [operand.type for operand in operands]) if op.results else None
    return types is not None and _retype(op, operands, types, rewrite)


@rule(tensor.Cast)
def fold_cast_into_producer(cast: tensor.Cast, rewrite: Rewriter) -> bool:
    """cast(op outs(x)) -> op outs(cast(x)), for a cast that adds sizes and is sure to run whenever the op does."""
    op, type = cast.source.producer(linalg.Structured), cast.result.type
    if not op or type is cast.source.type or not refines(type, cast.source.type):
        return False
    if op.block is not cast.block or not _only_computes(op, cast):
        return False
    operands, init = list(op.operands), op.input_count + cast.source.index
    types = _spread_sizes(op, [type if position == init else x.type for position, x in enumerate(operands)])
    if types is None:
        return False
    with rewrite.at(op.block, op):
        operands[init] = tensor.cast(rewrite, operands[init], types[init])  # It comes first, as in MLIR.
        return _retype(op, operands, types, rewrite)


def _only_computes(start: Operation, end: Operation) -> bool:
    """Whether nothing from `start` up to `end` may stop the program, as an assert that guards `end` would."""
    op: Operation | None = start
    while op is not None and op is not end and is_pure(op):
        op = op.next
    return op is end


@rule(linalg.Softmax)
def softmax_of_casts(op: linalg.Softmax, rewrite: Rewriter) -> bool:
    """softmax(cast(x)) -> cast(softmax(x)), for casts that only forget sizes."""
    input, output = map(uncast, op.operands)
    if not op.results or (input, output) == op.operands or not shaped.shapes_may_agree(input.type, output.type):
        return False
    return _replace_and_cast(rewrite, op, op.rebuilt(input=input, output=output, result_tensors=[output.type]))


@rule(linalg.Structured, linalg.Softmax)
def look_through_memref_casts(op: linalg.Structured | linalg.Softmax, rewrite: Rewriter) -> bool:
    """op(memref.cast(x)) -> op(x), if x is ranked."""
    if op.results or isinstance(op, Primitive):  # The operands of a primitive must have matching types.
        return False
    for position, operand in enumerate(op.operands):
        if (cast := operand.producer(memref.Cast)) and isinstance(cast.source.type, MemRefType):
            return rewrite.set_operand(op, position, cast.source)
    return False
