"""Folds tensor.dim and memref.dim over the op that makes their source, where that takes no arithmetic."""

from anyshape.dialects import arith, memref, shaped, tensor
from anyshape.ir import Builder, Mixed, Value
from anyshape.ir.interfaces import DestinationStyle, ShapeCarrying
from anyshape.ir.types import MemRefType, RankedType
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import RuleSet, rule


def constant_axis(dim: shaped.Dim) -> int | None:
    """The axis that `dim` asks about, if that is a constant and its source is known to have it."""
    axis, type = arith.constant_integer(dim.index), dim.source.type
    return axis if axis is not None and isinstance(type, RankedType) and 0 <= axis < type.rank else None


def _answer(dim: shaped.Dim, size: Mixed, rewrite: Rewriter) -> bool:
    return rewrite.replace(dim, arith.as_value(rewrite, size))


def listed_size(builder: Builder, shape: Value, index: Mixed) -> Value:
    """One of the sizes that a tensor or memref lists."""
    indices = [arith.as_value(builder, index)]
    if isinstance(shape.type, MemRefType):
        return tensor.as_index(builder, builder.value(memref.Load, memref=shape, indices=indices))
    return tensor.as_index(builder, builder.value(tensor.Extract, tensor=shape, indices=indices))


@rule(shaped.Dim)
def static_dim(dim: shaped.Dim, rewrite: Rewriter) -> bool:
    """dim(x : tensor<4>, 0) -> 4."""
    size = None if (axis := constant_axis(dim)) is None else dim.source.ranked.shape[axis]
    return size is not None and _answer(dim, size, rewrite)


@rule(shaped.Dim)
def dim_of_shape_carrier(dim: shaped.Dim, rewrite: Rewriter) -> bool:
    """dim(op(..., n, ...), constant) -> n, for any op whose operands include the sizes of its results."""
    if not isinstance(op := dim.source.op, ShapeCarrying) or (axis := constant_axis(dim)) is None:
        return False
    return _answer(dim, op.carried_shape(dim.source)[axis], rewrite)


@rule(shaped.Dim)
def dim_of_cast(dim: shaped.Dim, rewrite: Rewriter) -> bool:
    """dim(cast(x)) -> dim(x): a cast changes what is known of the sizes, and not the sizes."""
    cast = dim.source.producer(shaped.Cast)
    if not cast or not dim.operand_fields[0].constraint.accepts(cast.source.type):
        return False
    return rewrite.set_operand(dim, 0, cast.source)


@rule(tensor.Dim)
def dim_of_update(dim: tensor.Dim, rewrite: Rewriter) -> bool:
    """dim(op outs(x)) -> dim(x): a result is an updated copy of its init."""
    original, copies = dim.source, [dim.source]
    while op := original.producer(DestinationStyle):
        original = op.inits[original.index]
    if original is dim.source:
        return False
    # The dims of later copies are folded now too, or each would walk the whole chain of updates again.
    while copies:
        copy = copies.pop()
        for user in list(copy.users):
            if isinstance(user, tensor.Dim):
                rewrite.set_operand(user, 0, original)
            elif isinstance(user, DestinationStyle):
                copies += [result for result, init in zip(user.results, user.inits) if init is copy]
    return True


@rule(shaped.Dim)
def dim_of_reshape(dim: shaped.Dim, rewrite: Rewriter) -> bool:
    """dim(reshape(x, shape), i) -> shape[i]."""
    if not (reshape := dim.source.producer(shaped.Reshape)):
        return False
    if isinstance(reshape, tensor.Reshape):
        return rewrite.replace(dim, listed_size(rewrite, reshape.shape, dim.index))
    # A memref may be overwritten afterwards, so it is read at the reshape. The index must be there by then, and be
    # sure to be used: a dim that is guarded by a branch may have an index that is out of range where it is not run.
    axis = constant_axis(dim)
    if axis is None and (dim.block is not reshape.block or not _is_ready(dim.index, reshape)):
        return False
    with rewrite.at(reshape.block, reshape.next):
        size = listed_size(rewrite, reshape.shape, arith.folded(dim.index))
    return rewrite.replace(dim, size)


def _is_ready(index: Value, op: shaped.Reshape) -> bool:
    """Whether `index`, which some op in the block of `op` uses, can be used at `op`."""
    return index.op is None or index.op.block is not op.block or index.op.is_before(op)


CANONICAL = RuleSet([static_dim, dim_of_shape_carrier, dim_of_cast, dim_of_update, dim_of_reshape])
OVER_SHAPE_CARRIERS = RuleSet([dim_of_shape_carrier])
