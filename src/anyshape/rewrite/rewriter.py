"""The edits that a rule may make. Each notes which ops are worth another look."""

from collections.abc import Iterable, Sequence

from anyshape.ir import Block, Builder, Operation, Value
from anyshape.ir.graph import AnOp


class Rewriter(Builder):
    """A builder that starts just ahead of the op being rewritten."""

    def __init__(self) -> None:
        super().__init__(Block())
        self.pending: dict[Operation, None] = {}
        self._edited: dict[Block | None, None] = {}

    def next_op(self) -> Operation | None:
        """The latest op to be noted. Ops whose bodies changed come after all others, so as to come once."""
        while not self.pending and self._edited:
            block, _ = self._edited.popitem()
            self.revisit([block.op] if block else ())
        return self.pending.popitem()[0] if self.pending else None

    def revisit(self, ops: Iterable[Operation | None]) -> None:
        for op in ops:
            if op is not None:
                self.pending[op] = self._edited[op.block] = None

    def insert(self, op: AnOp) -> AnOp:
        self.revisit(op.walk() if op.regions else (op,))
        return super().insert(op)

    def changed(self, op: Operation) -> bool:
        """Report that `op` was edited in place. Returns True, for the rule to return."""
        self.revisit([op, *(user for result in op.results for user in result.users)])
        return True

    def set_operand(self, op: Operation, index: int, value: Value) -> bool:
        self.revisit([op.operands[index].op])
        op.set_operand(index, value)
        return self.changed(op)

    def replace_uses(self, old: Value, new: Value, users: Iterable[Operation] | None = None) -> None:
        users = list(old.users if users is None else users)
        self.revisit([old.op, *users])
        old.replace_uses(new, users)

    def replace(self, op: Operation, new: Operation | Value | Sequence[Value]) -> bool:
        """Replace `op` by values, or by an op's results; a detached op is inserted first."""
        if isinstance(new, Operation):
            new = (new if new.block else self.insert(new)).results
        for old, value in zip(op.results, (new,) if isinstance(new, Value) else new, strict=True):
            self.replace_uses(old, value)
        return self.erase(op)

    def erase(self, op: Operation) -> bool:
        self.revisit(value.op for value in op.captures())
        self._edited[op.block] = None
        if self.anchor is op:
            self.anchor = op.next
        gone = op, *op.descendants()
        op.erase()
        for inner in gone:
            self.pending.pop(inner, None)
        return True

    def inline(self, block: Block, arguments: Sequence[Value] = ()) -> list[Value]:
        """Move the ops of `block` here but for its terminator, and return what that would yield."""
        for argument, value in zip(block.arguments, arguments, strict=True):
            self.replace_uses(argument, value)
        for op in block.ops()[:-1]:
            self.insert(op)
        return list(block.terminator.operands)
