"""Edits in place that the rules for ops with regions share."""

from collections.abc import Collection, Iterable, Sequence
from typing import TypeVar

from anyshape.dialects import arith
from anyshape.ir import Block, Operation, Value, types
from anyshape.rewrite.rewriter import Rewriter

Item = TypeVar("Item")
_FEW_USERS = 64


def without(items: Iterable[Item], positions: Collection[int]) -> list[Item]:
    return [item for position, item in enumerate(items) if position not in positions]


def set_operands(op: Operation, operands: Iterable[Value], rewrite: Rewriter) -> bool:
    rewrite.revisit(operand.op for operand in op.operands)
    op.set_operands(operands)
    return rewrite.changed(op)


def drop_operands(op: Operation, positions: Collection[int], rewrite: Rewriter, skip: int = 0) -> bool:
    """`positions` count from the operand after the first `skip`."""
    return set_operands(op, [*op.operands[:skip], *without(op.operands[skip:], positions)], rewrite)


def set_results(op: Operation, results: Iterable[Value], rewrite: Rewriter) -> bool:
    """Give `op` these results, which may have been another op's. Those that it loses must be unused."""
    op.results = tuple(results)
    for index, result in enumerate(op.results):
        result.op, result.index = op, index
    rewrite.revisit([op])
    return True


def is_empty(block: Block) -> bool:
    return block.first is block.last


def users_within(value: Value, block: Block) -> list[Operation]:
    """The users of `value` in `block`, at any depth."""
    if len(value.users) <= _FEW_USERS:
        return [user for user in value.users if user.ancestor_in(block)]
    return [user for op in block for user in op.walk() if user in value.users]


def assume(condition: Value, outcome: bool, users: Sequence[Operation], rewrite: Rewriter) -> bool:
    """Let `users` see `outcome` in the place of `condition`. Returns whether there are any."""
    if users:
        rewrite.replace_uses(condition, arith.constant(rewrite, outcome, types.i1), users)
    return bool(users)
