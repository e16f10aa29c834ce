"""Creates ops at a place in a block."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from anyshape.errors import UNKNOWN, Location
from anyshape.ir.fields import Op
from anyshape.ir.graph import AnOp, Block, Operation, Value

Declared = TypeVar("Declared", bound=Op)


class Builder:
    """Inserts ahead of `anchor`, or at the end of `block`, and gives new ops its `location`."""

    def __init__(self, block: Block, anchor: Operation | None = None, location: Location = UNKNOWN) -> None:
        self.block = block
        self.anchor = anchor
        self.location = location

    @staticmethod
    def before(op: Operation) -> Builder:
        assert op.block is not None
        return Builder(op.block, op, op.location)

    @staticmethod
    def after(op: Operation) -> Builder:
        assert op.block is not None
        return Builder(op.block, op.next, op.location)

    @contextmanager
    def at(self, block: Block | None, anchor: Operation | None = None) -> Iterator[None]:
        """Insert elsewhere for a while."""
        assert block is not None
        saved = self.block, self.anchor
        self.block, self.anchor = block, anchor
        try:
            yield
        finally:
            self.block, self.anchor = saved

    def insert(self, op: AnOp) -> AnOp:
        self.block.insert(op, self.anchor)
        return op

    def create(self, kind: type[Declared], /, **fields: Any) -> Declared:
        return self.insert(kind.create(self.location, **fields))

    def value(self, kind: type[Op], /, **fields: Any) -> Value:
        """Create an op with one result, and return that."""
        (result,) = self.create(kind, **fields).results
        return result

    def clone_body(self, block: Block, mapping: dict[Any, Any]) -> list[Value]:
        """Copy the ops of `block` here but for its terminator, and return what that would yield."""
        for op in block.ops()[:-1]:
            self.insert(op.clone(mapping))
        return [mapping.get(value, value) for value in block.terminator.operands]
