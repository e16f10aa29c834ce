"""Buffer planning: which of a thread's reusable slots holds each tensor, and from when to when.

A slot grows to the largest tensor that it has held and is kept from call to call, so the plan needs no sizes: it
serves for sizes that come from data, and for loops that resize what they carry.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from anyshape.dialects import tensor, util
from anyshape.dialects.functions import FunctionReturn
from anyshape.formulas.lifting import VIEWS
from anyshape.ir import Block, Operation, Value
from anyshape.ir.types import TensorType
from anyshape.symbolic.sizes import Size

ALIASES = (*VIEWS, tensor.Bitcast, util.OptimizationBarrier)
"""The ops whose results may share the memory of their operands."""


@dataclass(eq=False)
class Storage:
    """A slot, for as long as it holds one tensor."""

    slot: int
    values: list[Value] = field(default_factory=list)
    """The tensor, and the views of it that have been made so far."""
    end: Operation | None = None
    """The last op that needs it."""


def _with_views(value: Value) -> Iterator[Value]:
    pending = [value]
    while pending:
        yield (value := pending.pop())
        views = (result for user in value.users if isinstance(user, ALIASES) for result in user.results)
        pending += [view for view in views if isinstance(view.type, TensorType)]


def last_use(values: Sequence[Value], block: Block | None) -> Operation | None:
    """The last op of `block` that uses one of `values`, itself or inside it, directly or through a view."""
    last = None
    for user in {user for value in values for view in _with_views(value) for user in view.users}:
        if (op := user.ancestor_in(block)) and (last is None or last.is_before(op)):
            last = op
    return last


def is_returned(value: Value) -> bool:
    return any(isinstance(user, FunctionReturn) for view in _with_views(value) for user in view.users)


class Slots:
    """Hands out slot numbers while a function is emitted, from its first op to its last."""

    def __init__(self) -> None:
        self.sizes: list[list[Size]] = []
        """For each slot, the bytes of each tensor that it holds at some time."""
        self._free: list[int] = []
        self._live: dict[Storage, None] = {}

    def acquire(self, size: Size = 0, is_own: bool = False) -> int:
        """A free slot: one that has held this size, or else the one most likely to be in cache.

        A result needs one of its own, because its memory goes to the caller, and so should not be larger than it is.
        """
        fitting = [slot for slot in self._free if size in self.sizes[slot][-1:]] or self._free
        if is_own or not fitting:
            self.sizes.append([size])
            return len(self.sizes) - 1
        self._free.remove(slot := fitting[-1])
        self.sizes[slot].append(size)
        return slot

    def release(self, slot: int) -> None:
        self._free.append(slot)

    def hold(self, slot: int, value: Value) -> Storage:
        """Keep `slot` until the last use of `value`."""
        storage = Storage(slot, [value], last_use([value], value.defining_block) or value.op)
        self._live[storage] = None
        return storage

    def take(self, storage: Storage, op: Operation) -> bool:
        """Whether `op` is the last to need `storage`. If so its slot is the caller's, to write or to pass on."""
        if storage.end is not op or storage not in self._live:
            return False
        del self._live[storage]
        return True

    def release_after(self, op: Operation | None) -> None:
        """With None, release what is never used."""
        for storage in [storage for storage in self._live if storage.end is op]:
            del self._live[storage]
            self.release(storage.slot)

    @contextmanager
    def inside(self, block: Block, is_branch: bool = False) -> Iterator[None]:
        """Plan a nested block. A branch runs at most once, so it may take what is not needed after it."""
        free, live, count = self._free, self._live, len(self.sizes)
        lent = [storage for storage in live if is_branch and storage.end is block.op]
        self._free, self._live = list(free), dict.fromkeys(lent)
        for storage in lent:
            storage.end = last_use(storage.values, block)
        yield
        for storage in lent:
            storage.end = block.op
        self._free, self._live = free + list(range(count, len(self.sizes))), live
