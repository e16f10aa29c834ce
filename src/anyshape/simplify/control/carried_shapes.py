"""Which loops keep the shapes of the tensors that they carry, and what follows for casts and dims."""

from collections.abc import Sequence

from anyshape.dialects import scf, tensor
from anyshape.ir import Value
from anyshape.ir.interfaces import DestinationStyle
from anyshape.ir.types import Type
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.tensors.casts import refines


def _sources_of_shape(value: Value) -> Sequence[Value]:
    """Values such that `value` has the shape of one of them. Empty if none are known."""
    op = value.op
    if isinstance(op, DestinationStyle):
        return [op.inits[value.index]]
    if isinstance(op, tensor.Cast):
        return [op.source]
    if isinstance(op, scf.Forall):
        return [op.outputs[value.index]]
    if isinstance(op, scf.For) and keeps_shape(op, value.index):
        return [op.init_args[value.index]]
    if isinstance(op, scf.If):
        return [branch.terminator.operands[value.index] for branch in op.branches]
    return []


def keeps_shape(loop: scf.For, position: int) -> bool:
    """Whether each iteration is sure to yield a tensor of the shape that it was given."""
    pending, seen = [loop.yielded[position]], {loop.iter_args[position]}
    while pending:
        if (value := pending.pop()) not in seen:
            seen.add(value)
            if not loop.defines(value) or not (sources := _sources_of_shape(value)):
                return False
            pending += sources
    return True


@rule(scf.For, scf.Forall)
def carry_sharper_type(loop: scf.For | scf.Forall, rewrite: Rewriter) -> bool:
    """loop(cast(t)) -> cast(loop(t)), when t has the more static type and the loop cannot resize it."""
    first = len(loop.operands) - len(loop.results)
    for result, carried, init in zip(loop.results, loop.iter_args, loop.operands[first:]):
        cast = init.producer(tensor.Cast)
        if not cast or cast.source.type is init.type or not refines(cast.source.type, init.type):
            continue
        if isinstance(loop, scf.For) and not keeps_shape(loop, result.index):
            continue
        sharper, exit = cast.source.type, loop.body.terminator
        writes = loop.writes(carried) if isinstance(loop, scf.Forall) else []
        with rewrite.at(loop.block, loop.next):
            _retype(result, sharper, rewrite)
        with rewrite.at(loop.body, loop.body.first):
            _retype(carried, sharper, rewrite)
        for write in writes:
            rewrite.set_operand(write, 1, carried)
        if isinstance(loop, scf.For):
            with rewrite.at(loop.body, exit):
                yielded = rewrite.value(tensor.Cast, source=exit.operands[result.index], result=sharper)
            rewrite.set_operand(exit, result.index, yielded)
        return rewrite.set_operand(loop, first + result.index, cast.source)
    return False


def _retype(value: Value, type: Type, rewrite: Rewriter) -> None:
    """Change the type of `value`, and give its users a cast to the old one."""
    users, old = list(value.users), value.type
    value.type = type
    rewrite.replace_uses(value, rewrite.value(tensor.Cast, source=value, result=old), users)


@rule(tensor.Dim)
def dim_of_forall(dim: tensor.Dim, rewrite: Rewriter) -> bool:
    """dim(forall shared_outs(t)) -> dim(t): threads fill a shared output but cannot resize it."""
    loop = dim.source.producer(scf.Forall)
    return loop is not None and rewrite.set_operand(dim, 0, loop.outputs[dim.source.index])
