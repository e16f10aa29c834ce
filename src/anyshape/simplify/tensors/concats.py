"""Rules for tensor.concat."""

from anyshape.dialects import shaped, tensor
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.tensors.casts import replace_by_cast


@rule(tensor.Concat)
def concat_of_one(concat: tensor.Concat, rewrite: Rewriter) -> bool:
    """concat(x) -> x."""
    return len(concat.inputs) == 1 and replace_by_cast(rewrite, concat, concat.inputs[0])


@rule(tensor.Concat)
def share_static_sizes(concat: tensor.Concat, rewrite: Rewriter) -> bool:
    """What the type of one input says of the axes that are not joined, it says of all the inputs and of the result."""
    implied = list(concat.implied_shape)
    type = tensor.with_shape(concat.result.type, shaped.merged(implied, concat.result.ranked.shape))
    inputs = []
    for piece in concat.inputs:
        implied[concat.dim] = piece.ranked.shape[concat.dim]
        inputs.append(tensor.cast(rewrite, piece, tensor.with_shape(piece.type, implied)))
    changed = type is not concat.result.type or tuple(inputs) != concat.inputs
    return changed and replace_by_cast(rewrite, concat, concat.rebuilt(inputs=inputs, result=type))
