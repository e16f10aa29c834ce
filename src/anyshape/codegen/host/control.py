"""Emits branches and loops. What they carry may change its size from one turn to the next."""

from collections.abc import Callable, Sequence
from itertools import chain

from anyshape.codegen import abi, elements, llvm
from anyshape.codegen.artifact import Fault
from anyshape.codegen.faults import Scalar, return_if_failed
from anyshape.codegen.host import memory, tensors
from anyshape.codegen.host.state import State
from anyshape.codegen.sizes import checked_product
from anyshape.dialects import scf, shaped, tensor
from anyshape.errors import Location
from anyshape.formulas.nodes import FALLIBLE
from anyshape.ir import Block, Operation, Value
from anyshape.ir.types import TensorType

EmitBlock = Callable[[State, Block], None]
"""Emits all of a block but its terminator."""


class Channel:
    """The variables and slots through which values pass from the end of one block to the start of another."""

    def __init__(self, state: State, like: Sequence[Value], op: Operation, slots: Sequence[int] | None = None) -> None:
        self.state = state
        f = state.f
        self.variables = [
            [f.variable(0) for _ in value.type.shape]
            if isinstance(value.type, TensorType)
            else [f.variable(0, elements.register_type(value.type))]
            for value in like
        ]
        self.division = _suspect_division(state, op)
        self.flags = [f.variable(False) for _ in like if self.division]
        """Whether each scalar came from a bad division, which is no error unless it is used."""
        self.slots = [state.slots.acquire() for _ in memory.tensors_among(like)] if slots is None else slots

    @staticmethod
    def starting_with(state: State, inits: Sequence[Value], loop: Operation) -> "Channel":
        inside = [value for region in loop.regions for op in region.entry for value in op.captures()]
        channel = Channel(
            state, inits, loop, [memory.owned(state, init, loop, inside) for init in memory.tensors_among(inits)]
        )
        channel._assign(inits)
        return channel

    def send(self, values: Sequence[Value], op: Operation) -> None:
        self._assign(values)
        memory.hand_over(self.state, memory.tensors_among(values), op, self.slots)

    def _assign(self, values: Sequence[Value]) -> None:
        state = self.state
        for position, (value, variables) in enumerate(zip(values, self.variables)):
            if value in state.views:
                for variable, size in zip(variables, state.shape(value)):
                    variable.value = size
            elif self.flags:
                variables[0].value, bad, _ = state.operand(value)
                self.flags[position].value = False if bad is None else bad
            else:
                variables[0].value = state.scalar(value)

    def receive(self, values: Sequence[Value]) -> None:
        state, slots = self.state, iter(self.slots)
        for position, (value, variables) in enumerate(zip(values, self.variables)):
            if isinstance(value.type, TensorType):
                state.values.axes[value] = [variable.value for variable in variables]
                memory.define(state, value, next(slots))
            elif self.division:
                state.values.scalars[value] = Scalar(variables[0].value, self.flags[position].value, self.division)
            else:
                state.values.scalars[value] = Scalar(variables[0].value)


def _suspect_division(state: State, op: Operation) -> Location | None:
    """The place of a division whose result may pass through `op`, if there is one."""
    given = (state.values.scalars.get(value) for value in op.captures())
    outside = (scalar.location for scalar in given if scalar and scalar.bad is not None)
    return next(chain(outside, (inner.location for inner in op.walk() if type(inner) in FALLIBLE)), None)


def if_(state: State, op: scf.If, emit: EmitBlock) -> None:
    condition, results = state.scalar(op.condition), Channel(state, op.results, op)
    for block, branch in zip(op.branches, (state.f.when(condition), state.f.otherwise())):
        with branch, state.slots.inside(block, is_branch=True):
            emit(state, block)
            results.send(block.terminator.operands, block.terminator)
    results.receive(op.results)


def for_(state: State, op: scf.For, emit: EmitBlock) -> None:
    f = state.f
    start, stop, step = map(state.scalar, (op.lower_bound, op.upper_bound, op.step))
    carried, counter = Channel.starting_with(state, op.init_args, op), f.variable(start)
    with f.when(start.compare("ult" if op.unsigned_cmp else "slt", stop)), f.forever(), state.slots.inside(op.body):
        _stop_if_interrupted(state)
        index = counter.value
        state.values.scalars[op.induction_variable] = Scalar(index)
        carried.receive(op.iter_args)
        emit(state, op.body)
        carried.send(op.yielded, op.body.terminator)
        f.break_((stop - index).compare("ule", step))  # Unlike a test of the next index, this cannot overflow.
        counter.value = index + step
    carried.receive(op.results)


def while_(state: State, op: scf.While, emit: EmitBlock) -> None:
    tested = Channel.starting_with(state, op.inits, op)
    shares_slots = len(memory.tensors_among(op.results)) == len(tested.slots)  # Then most tensors need not move.
    passed = Channel(state, op.results, op, tested.slots if shares_slots else None)
    with state.f.forever():
        _stop_if_interrupted(state)
        with state.slots.inside(op.before):
            tested.receive(op.before.arguments)
            emit(state, op.before)
            goes_on = state.scalar(op.condition_op.condition)
            passed.send(op.condition_op.args, op.condition_op)
        state.f.break_(~goes_on)
        with state.slots.inside(op.after):
            passed.receive(op.after.arguments)
            emit(state, op.after)
            tested.send(op.yielded, op.after.terminator)
    passed.receive(op.results)
    for slot in () if shares_slots else tested.slots:
        state.slots.release(slot)


def forall(state: State, op: scf.Forall, emit: EmitBlock) -> None:
    """The body becomes a task for the thread pool. It reads the shared outputs as they were before the loop."""
    inside = [value for inner in op.body for value in inner.captures()]
    state.views.update(zip(op.iter_args, [state.views[init] for init in op.outputs]))
    for shared, init, result in zip(op.iter_args, op.outputs, op.results):
        is_read = any(not isinstance(user, tensor.Dim) and not _only_writes(user, shared) for user in shared.users)
        others = [*inside, *op.outputs] if is_read else [value for value in inside if value is not shared]
        memory.define(state, result, memory.owned(state, init, op, others))
    starts, stops, steps = ([*map(state.scalar, bounds)] for bounds in (op.lower_bound, op.upper_bound, op.step))
    counts = [
        (start < stop).select((stop - start - 1).divide("udiv", llvm.maximum(step, 1)) + 1, 0)
        for start, stop, step in zip(starts, stops, steps)
    ]

    f = abi.task(state.program.module, "forall")
    worker, payload, position = f.arguments
    task = State(state.program, state.values, abi.Worker(worker), state.first_slot, (state, payload))
    for index, start, step, count in reversed(list(zip(op.induction_variables, starts, steps, counts))):
        digit = position.divide("urem", task.local(count))
        position = position.divide("udiv", task.local(count))
        state.values.scalars[index] = Scalar(task.local(start) + digit * task.local(step))
    with state.slots.inside(op.body):
        emit(task, op.body)
        for write in op.in_parallel.body:
            assert isinstance(write, shaped.Slice)
            tensors.write_slice(task, write, op.results[op.iter_args.index(write.whole)])
    f.return_(abi.OK)

    total = checked_product(state.f, counts)
    state.program.faults.fail_if(
        state.worker, total < 0, Fault("the loop has too many iterations to count", op.location)
    )
    return_if_failed(state.worker.parallel_for(f, state.words([*map(state.local, task.captured)]), total))


def _only_writes(user: Operation, shared: Value) -> bool:
    return isinstance(user, tensor.ParallelInsertSlice) and user.part is not shared


def _stop_if_interrupted(state: State) -> None:
    with state.f.when(state.worker.interrupted(), likely=False):
        state.f.return_(abi.FAILED)
