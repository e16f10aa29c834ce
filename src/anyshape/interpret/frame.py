"""The state of one running function, and the table that says how each op runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from math import prod
from typing import Any, NamedTuple, TypeVar

import numpy as np

from anyshape.errors import RunError
from anyshape.interpret.conversions import Array
from anyshape.ir import Block, Mixed, Operation, Value
from anyshape.ir.interfaces import Shaped
from anyshape.ir.types import RankedType
from anyshape.symbolic.conditions import Condition

Shape = tuple[int, ...]
_MOST_ELEMENTS = 2**56
"""NumPy cannot describe an array whose size in bytes overflows, even as a view."""


class Held(NamedTuple):
    """A value's elements. Inside a loop nest that runs all its points at once, a scalar has an element for each."""

    data: Array
    flaws: Array | None = None
    """For each element, 0 or the number of the bad division that it comes from. Such an element must not be used."""

    @property
    def all_flaws(self) -> Array:
        return np.broadcast_arrays(np.int32(0) if self.flaws is None else self.flaws, self.data)[0]

    def moved(self, move: Callable[[Array], Array]) -> Held:
        """The same elements in another arrangement."""
        return Held(np.asarray(move(self.data)), None if self.flaws is None else np.asarray(move(self.all_flaws)))


def joined(parts: Sequence[Held], join: Callable[[list[Array]], Array]) -> Held:
    """The elements of several values in one arrangement."""
    is_flawed = any(part.flaws is not None for part in parts)
    return Held(join([part.data for part in parts]), join([part.all_flaws for part in parts]) if is_flawed else None)


def any_flaws(flaws: Iterable[Array | None]) -> Array | None:
    present = [flaw for flaw in flaws if flaw is not None]
    return reduce(np.maximum, present) if present else None


def choose(condition: Array, if_true: Held, if_false: Held) -> Held:
    if condition.ndim == 0:
        return if_true if condition else if_false
    return joined([if_true, if_false], lambda arrays: np.where(condition, arrays[0], arrays[1]))


Executor = Callable[["Frame", Any], Sequence[Held]]
AnExecutor = TypeVar("AnExecutor", bound=Executor)
_EXECUTORS: dict[type[Operation], Executor] = {}


def executes(*kinds: type[Operation]) -> Callable[[AnExecutor], AnExecutor]:
    """Declare how the ops of these classes and their subclasses run."""

    def register(executor: AnExecutor) -> AnExecutor:
        _EXECUTORS.update(dict.fromkeys(kinds, executor))
        return executor

    return register


def executor_of(op: Operation) -> Executor | None:
    return next((_EXECUTORS[base] for base in type(op).__mro__ if base in _EXECUTORS), None)


def failure(op: Operation, message: str) -> RunError:
    return RunError(f"{op.location}: {message}")


class Output:
    """A copy of a tensor, being updated."""

    def __init__(self, initial: Held) -> None:
        self.held = initial.moved(np.array)

    def write(self, where: Any, new: Held) -> None:
        if new.flaws is not None and self.held.flaws is None:
            self.held = Held(self.held.data, np.array(self.held.all_flaws))
        self.held.data[where] = new.data
        if self.held.flaws is not None:
            self.held.flaws[where] = new.all_flaws


class Frame:
    def __init__(self, caller: Frame | None = None) -> None:
        self.values: dict[Value, Held] = {}
        self.active: Array = np.array(True)
        """The points of the loop nest that have come this way. Only they can fail."""
        self.bad_divisions: dict[Operation, int] = caller.bad_divisions if caller else {}
        self.globals: dict[Operation, Held] = caller.globals if caller else {}
        """The globals that have been stored to."""

    def __getitem__(self, value: Value) -> Held:
        return self.values[value]

    def read(self, values: Iterable[Value]) -> list[Held]:
        return [self.values[value] for value in values]

    def use(self, value: Value | Held) -> Array:
        """The elements of a value on which a result, a size, an index or a branch depends."""
        held = self.values[value] if isinstance(value, Value) else value
        if held.flaws is not None and (number := np.max(held.all_flaws * self.active, initial=0)):
            op = list(self.bad_divisions)[number - 1]
            raise failure(op, f"'{op.name}' divides by zero or overflows")
        return held.data

    def integers(self, entries: Iterable[Mixed]) -> list[int]:
        return [int(self.use(entry)) if isinstance(entry, Value) else entry for entry in entries]

    def flag(self, op: Operation, is_bad: Array) -> Array | None:
        """The flaws for the elements where `op` has made a bad division."""
        if not is_bad.any():
            return None
        return np.asarray(is_bad * np.int32(self.bad_divisions.setdefault(op, len(self.bad_divisions) + 1)))

    def require(self, op: Operation, holds: Array | bool, what: str) -> None:
        if not np.all(holds | ~self.active):
            raise failure(op, f"'{op.name}' needs {what}")

    @contextmanager
    def only(self, points: Array) -> Iterator[None]:
        saved = self.active
        self.active = np.asarray(saved & points)
        yield
        self.active = saved

    def reaches(self, points: Array) -> bool:
        return bool(np.any(self.active & points))

    def shapes(self, op: Shaped) -> list[Shape]:
        """Check all that `op` needs of its operands, and give the shapes of its results."""
        shapes = [tuple(size for size in shape if isinstance(size, int)) for shape in op.shape_rule(_Sizes(self, op))]
        for result, shape in zip(op.results, shapes):
            if isinstance(result.type, RankedType) and not fits(shape, result.type):
                raise failure(op, f"'{op.name}' needs a result of type {result.type}, but its shape is {shape}")
            if prod(filter(None, shape)) > _MOST_ELEMENTS:
                raise failure(op, f"there is not enough memory for the shape {shape}")
        return shapes

    def execute(self, ops: Iterable[Operation]) -> None:
        for op in ops:
            if (executor := executor_of(op)) is None:
                raise op.error("cannot be executed")
            self.values.update(zip(op.results, executor(self, op), strict=True))

    def run(self, block: Block, arguments: Iterable[Held] = ()) -> list[Held]:
        """Run `block` up to its terminator, and give that op's operands."""
        self.values.update(zip(block.arguments, arguments, strict=True))
        self.execute(block.ops()[:-1])
        return self.read(block.terminator.operands)


def fits(shape: Shape, type: RankedType) -> bool:
    return len(shape) == type.rank and all(
        size >= 0 and fixed in (None, size) for size, fixed in zip(shape, type.shape)
    )


class _Sizes(NamedTuple):
    """The `ShapeContext` in which every size is a number."""

    frame: Frame
    op: Operation

    def shape(self, tensor: Value) -> Shape:
        return tuple(self.frame[tensor].data.shape)

    def size(self, scalar: Mixed) -> int:
        return self.frame.integers([scalar])[0]

    def elements(self, tensor: Value) -> Shape:
        return tuple(map(int, self.frame.use(tensor).flat))

    def require(self, condition: Condition, what: str) -> None:
        if condition is not True:
            self.frame.require(self.op, False, what)
