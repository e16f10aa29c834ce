"""Removes what a linalg.generic takes or gives but does not need. MLIR's canonicalizer does none of this."""

from anyshape.dialects import linalg, tensor
from anyshape.dialects.linalg.operands import is_container
from anyshape.ir import Block, Value
from anyshape.ir.interfaces import is_pure
from anyshape.ir.types import TensorType
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule


@rule(linalg.Generic)
def capture_scalar_inputs(op: linalg.Generic, rewrite: Rewriter) -> bool:
    """The argument for a scalar input -> the scalar itself."""
    scalars = [pair for pair in zip(op.body.arguments, op.inputs) if pair[0].users and not is_container(pair[1])]
    for argument, scalar in scalars:
        rewrite.replace_uses(argument, scalar)
    return bool(scalars) and rewrite.changed(op)


@rule(linalg.Generic)
def merge_duplicate_inputs(op: linalg.Generic, rewrite: Rewriter) -> bool:
    """Inputs that read one tensor through one map use the argument of the first."""
    if not op.results:  # A buffer may be written between two reads.
        return False
    first: dict[object, Value] = {}
    changed = False
    for argument, *access in zip(op.body.arguments, op.inputs, op.indexing_maps):
        if (twin := first.setdefault(tuple(access), argument)) is not argument and argument.users:
            rewrite.replace_uses(argument, twin)
            changed = True
    return changed and rewrite.changed(op)


@rule(linalg.Generic)
def drop_unused_operands(op: linalg.Generic, rewrite: Rewriter) -> bool:
    """Drop the inputs and results on which no used result depends, unless a loop gets its size from them."""
    if op.is_unused:
        return False
    kept, live = _needed(op)
    if len(kept) == len(op.operands):
        return False
    body, count = op.body, op.input_count
    outputs = [position - count for position in kept if position >= count]
    body.terminator.set_operands([body.terminator.operands[output] for output in outputs])
    for inner in reversed(body.ops()[:-1]):
        if live.isdisjoint(inner.results) and is_pure(inner):
            rewrite.erase(inner)
    body.remove_arguments([argument for argument in body.arguments if argument.index not in kept])
    inits = [op.inits[output] for output in outputs]
    smaller = op.rebuilt(
        inputs=[op.operands[position] for position in kept if position < count],
        outputs=inits,
        result_tensors=[init.type for init in inits],
        indexing_maps=[op.indexing_maps[position] for position in kept],
    )
    for output, result in zip(outputs, rewrite.insert(smaller).results):
        rewrite.replace_uses(op.results[output], result)
    return rewrite.erase(op)


def _needed(op: linalg.Generic) -> tuple[list[int], set[Value]]:
    """The positions of the operands that must stay, and the values that the body then uses."""
    count, yielded = op.input_count, op.body.terminator.operands
    kept = {count + result.index for result in op.results if result.users}
    while True:
        outputs = {position for position in kept if position >= count}
        live = _live_values(op.body, {yielded[position - count] for position in outputs})
        kept.update(argument.index for argument in op.body.arguments if argument in live)
        spanned = {loop for position in kept for loop in op.indexing_maps[position].positions}
        for position, indexing in enumerate(op.indexing_maps):
            if not spanned.issuperset(loop for loop in indexing.positions if loop is not None):
                spanned.update(indexing.positions)
                kept.add(position)
        if all(position < count or position in outputs for position in kept):
            return sorted(kept), live


def _live_values(body: Block, roots: set[Value]) -> set[Value]:
    """`roots`, and all that they or the body's effects depend on."""
    live = set(roots)
    for op in reversed(body.ops()[:-1]):
        if not live.isdisjoint(op.results) or not is_pure(op):
            live.update(op.captures())
    return live


@rule(linalg.Structured)
def forget_overwritten_init(op: linalg.Structured, rewrite: Rewriter) -> bool:
    """outs(x) -> outs(tensor.empty), if x is never read and wholly overwritten."""
    for position, init in enumerate(op.inits, op.input_count):
        plain = isinstance(init.type, TensorType) and init.type.encoding is None
        if plain and not init.producer(tensor.Empty) and op.overwrites(position):
            empty = tensor.empty(rewrite, tensor.dims(rewrite, init), init.type.element)
            return rewrite.set_operand(op, position, empty)
    return False
