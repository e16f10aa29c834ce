"""What the host code knows of each value at the point that is being emitted."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from anyshape.codegen import abi, elements, llvm
from anyshape.codegen.faults import Faults, Scalar, bad_division
from anyshape.codegen.kernels.library import Kernels, Launch
from anyshape.codegen.llvm import I64, PTR, Function
from anyshape.codegen.sizes import Sizes
from anyshape.dispatch.chains import Link
from anyshape.formulas.nodes import Source
from anyshape.ir import Mixed, Operation, Value
from anyshape.ir.elements import DenseElements
from anyshape.schedule.buffers import Slots, Storage
from anyshape.schedule.weights import Weights
from anyshape.shapes import Shapes
from anyshape.symbolic.sizes import Size, Symbol

_WORD = 8


class View(NamedTuple):
    """Where a tensor's elements are. A constant has no address until something reads it as it is."""

    data: llvm.Value | DenseElements
    strides: tuple[Size, ...]
    storage: Storage | None = None
    """Set if the memory is ours, rather than an argument's or a constant's."""
    is_whole: bool = False
    """Whether it is all of that storage, in order."""


class Probe:
    """A subclass can watch the host code being emitted, and add to it. `anyshape explain` does, for its timers."""

    def before(self, op: Operation) -> None:
        """What is emitted next is for `op`."""

    def around(
        self, state: State, links: Sequence[Link], launch: Launch, view_of: Callable[[Source], View]
    ) -> AbstractContextManager[None]:
        """Encloses the call of a kernel."""
        return nullcontext()


@dataclass
class Program:
    """What all the functions of a program share."""

    module: llvm.Module
    faults: Faults
    kernels: Kernels
    weights: Weights
    probe: Probe

    @cached_property
    def reserve(self) -> Function:
        """`Worker.reserve` for a slot's number. Emitted once, since a model has hundreds of tensors."""
        f = self.module.function("reserve", PTR, {"worker": PTR, "slot": I64, "size": I64, "fault": I64})
        pointer, slot, size, fault = f.arguments
        worker = abi.Worker(pointer)
        f.return_(worker.reserve(worker.slot(slot), size, fault))
        return f


@dataclass
class Values:
    """What a function has computed so far. The bodies of its parallel loops share this with it."""

    shapes: Shapes
    slots: Slots = field(default_factory=Slots)
    scalars: dict[Value, Scalar] = field(default_factory=dict)
    views: dict[Value, View] = field(default_factory=dict)
    axes: dict[Value, Sequence[llvm.Value]] = field(default_factory=dict)
    """The sizes of each tensor that arrives from an argument, a branch, a loop or a call."""


class State:
    """For one LLVM function. A task has a `launcher`, whose values reach it through its payload."""

    def __init__(
        self,
        program: Program,
        values: Values,
        worker: abi.Worker,
        first_slot: llvm.Value,
        launcher: tuple[State, llvm.Value] | None = None,
    ) -> None:
        self.program, self.values, self.worker = program, values, worker
        self.f: Function = worker.f
        self.shapes, self.slots, self.views = values.shapes, values.slots, values.views
        self.first_slot = first_slot
        self.size = Sizes(self.f, self._symbol)
        self._launcher = launcher
        self.captured: dict[llvm.Value, int] = {}
        """The launcher's values that the task uses, and the word of the payload that holds each."""
        self._stacks: dict[int, llvm.Value] = {}

    def local(self, value: llvm.Value) -> llvm.Value:
        """`value`, as this function can use it."""
        if value.f is self.f:
            return value
        if value.constant is not None:
            return self.f.constant(value.constant, value.type)
        assert self._launcher is not None
        return llvm.load(self._launcher[1] + self.captured.setdefault(value, len(self.captured)) * _WORD, value.type)

    def words(self, values: Sequence[llvm.Value]) -> llvm.Value:
        """The address of `values` on the stack, in eight bytes each. They last until the next call of this."""
        room = 1 << len(values).bit_length()
        if room not in self._stacks:
            self._stacks[room] = self.f.stack(room * _WORD)
        for position, value in enumerate(values):
            llvm.store(self._stacks[room] + position * _WORD, value)
        return self._stacks[room]

    def slot(self, number: int) -> llvm.Value:
        return self.worker.slot(self.local(self.first_slot) + number)

    def operand(self, value: Value) -> Scalar:
        scalar = self.values.scalars[value]
        return Scalar(self.local(scalar.value), None if scalar.bad is None else self.local(scalar.bad), scalar.location)

    def scalar(self, value: Mixed) -> llvm.Value:
        """A value that is now used: the function fails if it came from a bad division."""
        if isinstance(value, int):
            return self.f.value(value)
        scalar = self.operand(value)
        if scalar.bad is not None:
            self.program.faults.fail_if(self.worker, scalar.bad, bad_division(scalar))
        return scalar.value

    def shape(self, tensor: Value) -> list[llvm.Value]:
        return [*map(self.size, self.shapes.shape(tensor))]

    def data(self, view: View) -> llvm.Value:
        if isinstance(view.data, DenseElements):
            return self.worker.constants() + self.program.weights.offset(view.data)
        return self.local(view.data)

    def element_address(self, tensor: Value, indices: Sequence[Mixed]) -> llvm.Value:
        view = self.views[tensor]
        steps = (self.scalar(index) * self.size(stride) for index, stride in zip(indices, view.strides))
        return self.data(view).at(sum(steps), elements.memory_type(tensor.type.element))

    def _symbol(self, symbol: Symbol) -> llvm.Value:
        if symbol in (abbreviations := self.shapes.abbreviations).meanings:
            known: dict[Symbol, llvm.Value] = {}
            size = Sizes(self.f, lambda part: known[part] if part in known else self._symbol(part))
            for each in abbreviations.needed_for(symbol):
                known[each] = size(abbreviations.meanings[each])
            return known[symbol]
        value, axis = self.shapes.origin(symbol)
        if axis is not None:
            return self.local(self.values.axes[value][axis])
        if (point := self.shapes.element_index(symbol)) is not None:
            element = value.type.element
            stored = llvm.load(self.element_address(value, point), elements.memory_type(element))
            return elements.from_memory(stored, element).cast(I64)
        return self.scalar(value).cast(I64)
