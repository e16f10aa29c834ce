"""Rules for the memref ops that have no counterpart on tensors."""

from anyshape.dialects import memref, shaped
from anyshape.ir.types import MemRefType
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule


@rule(memref.Load, memref.Store, memref.Dealloc, memref.Copy, memref.Cast)
def access_through_cast(
    op: memref.Load | memref.Store | memref.Dealloc | memref.Copy | memref.Cast, rewrite: Rewriter
) -> bool:
    """An op on cast(x) -> the same op on x, if x is ranked and the op can take it."""
    for position, operand in enumerate(op.operands):
        cast = operand.producer(memref.Cast)
        if not cast or not isinstance(source := cast.source.type, MemRefType):
            continue
        match op:
            case memref.Store():
                fits = position == 1
            case memref.Copy():
                fits = shaped.Cast.allows(source, op.operands[1 - position].type)
            case memref.Cast():
                fits = op.allows(source, op.result.type)
            case _:
                fits = True
        if fits:
            return rewrite.set_operand(op, position, cast.source)
    return False


@rule(memref.Copy)
def copy_nothing(copy: memref.Copy, rewrite: Rewriter) -> bool:
    """A copy of a buffer to itself, or of no elements, does nothing."""
    is_empty = any(isinstance(side.type, MemRefType) and 0 in side.type.shape for side in copy.operands)
    return (is_empty or copy.source is copy.target) and rewrite.erase(copy)


@rule(memref.Allocation)
def never_read(allocation: memref.Allocation, rewrite: Rewriter) -> bool:
    """A buffer that is only written to and freed goes, with those ops."""
    buffer = allocation.result
    for user in buffer.users:
        if not isinstance(user, memref.Dealloc) and not (isinstance(user, memref.Store) and user.value is not buffer):
            return False
    for user in list(buffer.users):
        rewrite.erase(user)
    return rewrite.erase(allocation)
