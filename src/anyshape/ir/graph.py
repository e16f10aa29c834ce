"""The SSA graph: values, operations, blocks and regions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, Self, TypeVar

from anyshape.errors import UNKNOWN, CompileError, Location
from anyshape.ir.attributes import Attribute
from anyshape.ir.types import RankedType, Type

AnOp = TypeVar("AnOp", bound="Operation")


class Value:
    """An op's result or a block's argument. `users` counts the uses by each op, in the order they were made."""

    __slots__ = ("block", "index", "op", "type", "users")

    def __init__(self, type: Type, index: int, op: Operation | None = None, block: Block | None = None) -> None:
        self.type = type
        self.index = index
        self.op = op
        """The defining op, or None for a block argument."""
        self.block = block
        """The block whose argument this is, or None for a result."""
        self.users: dict[Operation, int] = {}

    @property
    def ranked(self) -> RankedType:
        """The type of a value that is known to be a ranked tensor, memref or vector."""
        assert isinstance(self.type, RankedType)
        return self.type

    @property
    def defining_block(self) -> Block | None:
        return self.op.block if self.op else self.block

    @property
    def has_one_use(self) -> bool:
        return len(self.users) == 1 and 1 in self.users.values()

    def producer(self, kind: type[AnOp]) -> AnOp | None:
        return self.op if isinstance(self.op, kind) else None

    def replace_uses(self, new: Value, users: Iterable[Operation] | None = None) -> None:
        """Make `users`, by default all of them, use `new` instead."""
        if new is self:
            return
        for user in list(self.users if users is None else users):
            new.users[user] = new.users.get(user, 0) + self.users.pop(user)
            user.operands = tuple([new if operand is self else operand for operand in user.operands])


class Operation:
    """A node of the graph. `anyshape.ir.fields.Op` adds named, declared fields to it."""

    name: ClassVar[str]

    def __init__(
        self,
        operands: Sequence[Value] = (),
        result_types: Iterable[Type] = (),
        attributes: dict[str, Attribute] | None = None,
        regions: Sequence[Region] = (),
        location: Location = UNKNOWN,
        segments: tuple[int, ...] = (),
        successors: Sequence[Block] = (),
    ) -> None:
        self.operands = tuple(operands)
        self.results = tuple([Value(type, index, self) for index, type in enumerate(result_types)])
        self.attributes = {} if attributes is None else attributes
        self.regions = tuple(regions)
        self.location = location
        self.segments = segments
        """How many operands each declared field holds, for ops with several fields of varying length."""
        self.successors = tuple(successors)
        self.block: Block | None = None
        self.previous: Operation | None = None
        self.next: Operation | None = None
        self._order = 0.0
        for operand in self.operands:
            operand.users[self] = operand.users.get(self, 0) + 1
        for region in regions:
            region.op = self

    def error(self, message: str) -> CompileError:
        return CompileError(f"'{self.name}' op {message}", self.location)

    @property
    def parent(self) -> Operation | None:
        return self.block.op if self.block else None

    @property
    def is_unused(self) -> bool:
        return not any(result.users for result in self.results)

    def ancestors(self) -> Iterator[Operation]:
        """This op, then each op around it."""
        op: Operation | None = self
        while op is not None:
            yield op
            op = op.parent

    def ancestor_in(self, block: Block | None) -> Operation | None:
        """The op of `block` that is or contains this one."""
        op: Operation | None = self
        while op is not None and op.block is not block:
            op = op.parent
        return op

    def defines(self, value: Value) -> bool:
        """Whether `value` is defined inside this op's regions."""
        block = value.defining_block
        while block is not None and (owner := block.op) is not None:
            if owner is self:
                return True
            block = owner.block
        return False

    def is_before(self, other: Operation) -> bool:
        """Whether this op comes before `other`, which is in the same block."""
        assert self.block is not None and self.block is other.block
        self.block.number()
        return self._order < other._order

    def walk(self) -> Iterator[Operation]:
        """This op and all that it contains, outer before inner. The op just yielded may be erased."""
        yield self
        for region in self.regions:
            for block in region.blocks:
                for op in block:
                    if op.regions:
                        yield from op.walk()
                    else:
                        yield op

    def descendants(self) -> list[Operation]:
        """All the ops that this one contains, outer before inner."""
        found = []
        for region in self.regions:
            for block in region.blocks:
                op = block.first
                while op is not None:
                    found.append(op)
                    if op.regions:
                        found += op.descendants()
                    op = op.next
        return found

    def find(self, kind: type[AnOp]) -> list[AnOp]:
        return [op for op in (self, *self.descendants()) if isinstance(op, kind)]

    def captures(self) -> list[Value]:
        """The values from outside that this op uses, as operands or within its regions, in order of first use."""
        if not self.regions:
            return list(dict.fromkeys(self.operands))
        used: dict[Value, None] = {}
        inner: set[Block | None] = set()
        for op in self.walk():
            used.update(dict.fromkeys(op.operands))
            for region in op.regions:
                inner.update(region.blocks)
        return [value for value in used if value.defining_block not in inner]

    def set_operands(self, operands: Iterable[Value], segments: tuple[int, ...] | None = None) -> None:
        for operand in self.operands:
            operand.users.pop(self, None)
        self.operands = tuple(operands)
        for operand in self.operands:
            operand.users[self] = operand.users.get(self, 0) + 1
        if segments is not None:
            self.segments = segments

    def set_operand(self, index: int, value: Value) -> None:
        self.set_operands([*self.operands[:index], value, *self.operands[index + 1 :]])

    def detach(self) -> None:
        """Take this op out of its block, keeping its operands and uses."""
        if (block := self.block) is None:
            return
        if self.previous:
            self.previous.next = self.next
        else:
            block.first = self.next
        if self.next:
            self.next.previous = self.previous
        else:
            block.last = self.previous
        self.block = self.previous = self.next = None

    def erase(self) -> None:
        """Remove this op, whose results must be unused."""
        assert self.is_unused, f"{self.name} is erased while its results are in use"
        self.detach()
        for op in list(self.walk()) if self.regions else (self,):
            op.set_operands(())
            op.block = None  # So that a worklist which still holds a nested op sees that it is gone.

    def clone(self, mapping: dict[Any, Any] | None = None) -> Self:
        """A detached copy. `mapping` replaces values and blocks, and gains those that the copy defines."""
        mapping = {} if mapping is None else mapping
        copy = type(self)(
            [mapping.get(operand, operand) for operand in self.operands],
            [result.type for result in self.results],
            self.attributes.copy(),
            [region.clone(mapping) for region in self.regions],
            self.location,
            self.segments,
            [mapping.get(successor, successor) for successor in self.successors],
        )
        mapping.update(zip(self.results, copy.results))
        return copy


class Block:
    """A list of ops that may be edited while it is iterated."""

    __slots__ = ("_numbered", "arguments", "first", "last", "region")

    def __init__(self, argument_types: Iterable[Type] = ()) -> None:
        self.arguments = [Value(type, index, block=self) for index, type in enumerate(argument_types)]
        self.first: Operation | None = None
        self.last: Operation | None = None
        self.region: Region | None = None
        self._numbered = False

    @property
    def op(self) -> Operation | None:
        return self.region.op if self.region else None

    @property
    def terminator(self) -> Operation:
        assert self.last is not None
        return self.last

    def __iter__(self) -> Iterator[Operation]:
        """The ops that are here now, skipping any that have left by their turn."""
        return (op for op in self.ops() if op.block is self)

    def __reversed__(self) -> Iterator[Operation]:
        return (op for op in reversed(self.ops()) if op.block is self)

    def ops(self) -> list[Operation]:
        ops, op = [], self.first
        while op is not None:
            ops.append(op)
            op = op.next
        return ops

    def values(self) -> list[Value]:
        """The arguments, and the results of the ops."""
        return self.arguments + [result for op in self.ops() for result in op.results]

    def insert(self, op: Operation, before: Operation | None = None) -> None:
        """Put `op` ahead of `before`, or at the end, moving it from wherever it was."""
        op.detach()
        previous = before.previous if before else self.last
        op.block, op.previous, op.next = self, previous, before
        if previous:
            previous.next = op
        else:
            self.first = op
        if before:
            before.previous = op
        else:
            self.last = op
        if self._numbered:
            low = previous._order if previous else (before._order - 2 if before else 0)
            high = before._order if before else low + 2
            op._order = low + min((high - low) / 2, 2**-16)  # Most of the gap is left for the ops that follow.
            self._numbered = low < op._order < high

    def number(self) -> None:
        if not self._numbered:
            for position, op in enumerate(self.ops()):
                op._order = position
            self._numbered = True

    def add_argument(self, type: Type) -> Value:
        self.arguments.append(Value(type, len(self.arguments), block=self))
        return self.arguments[-1]

    def remove_arguments(self, unused: Iterable[Value]) -> None:
        gone = set(unused)
        assert not any(argument.users for argument in gone)
        self.arguments = [argument for argument in self.arguments if argument not in gone]
        for index, argument in enumerate(self.arguments):
            argument.index = index


class Region:
    __slots__ = ("blocks", "op")

    def __init__(self, *blocks: Block) -> None:
        self.blocks: list[Block] = []
        self.op: Operation | None = None
        for block in blocks:
            self.append(block)

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    def append(self, block: Block) -> None:
        block.region = self
        self.blocks.append(block)

    def take(self) -> Region:
        """Move the blocks to a new region, so that they can outlive this one's op."""
        blocks, self.blocks = self.blocks, []
        return Region(*blocks)

    def clone(self, mapping: dict[Any, Any]) -> Region:
        copy = Region(*(Block(argument.type for argument in block.arguments) for block in self.blocks))
        for block, twin in zip(self.blocks, copy.blocks):
            mapping[block] = twin
            mapping.update(zip(block.arguments, twin.arguments))
        for block, twin in zip(self.blocks, copy.blocks):
            for op in block.ops():
                twin.insert(op.clone(mapping))
        if len(self.blocks) > 1:  # A block may use the values of one that is written after it.
            for op in (inner for twin in copy.blocks for outer in twin for inner in outer.walk()):
                op.set_operands(mapping.get(operand, operand) for operand in op.operands)
        return copy
