"""Emits a function for each func: its ops in turn, its calls, and its results."""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple

from anyshape.codegen import abi, elements, llvm, scalar_ops
from anyshape.codegen.artifact import POSTPONED, Fault, literal
from anyshape.codegen.faults import Scalar, compute, out_of_memory, reserve, return_if_failed
from anyshape.codegen.host import control, memory, tensors
from anyshape.codegen.host.state import Program, State, Values, View
from anyshape.codegen.kernels.launchers import SCRATCH_SLOT
from anyshape.codegen.llvm import I32, I64, PTR
from anyshape.dialects import arith, cf, flow, scf, tensor, util
from anyshape.dialects.functions import Function, FunctionCall
from anyshape.formulas.lifting import RESHAPES
from anyshape.ir import Block, Operation, Value
from anyshape.ir.attributes import FloatAttr, IntegerAttr
from anyshape.ir.elements import DenseElements
from anyshape.ir.types import TensorType
from anyshape.shapes import Shapes
from anyshape.shapes.inputs import POSTPONED_WORK, is_input_check

ENTROPY = "anyshape.entropy"
"""A function that models may declare, and that gives a new random i64 at each call."""
_SLOTS_FOR_RECURSION = 1 << 14
_LEAST_SLOTS_PER_CALL = 8
_OPS_PER_SLOT = 4
"""A recursive call skips slots in step with its frame, so that it runs out of those long before the stack."""
_MOST_OPS_OPTIMIZED = 200
"""A longer function without loops spends its time in kernels, so it is compiled quickly rather than well."""


class Activation(abi.Entry):
    """A function in the calling convention, with one more argument: the first of the slots that it may use."""

    def __init__(self, module: llvm.Module, is_cold: bool) -> None:
        parameters = abi.ENTRY_PARAMETERS | {"first_slot": I64}
        self.f = module.function("function", I32, parameters, treatment="cold" if is_cold else "plain")
        worker, self._arguments, self._results, self.first_slot = self.f.arguments
        self.worker = abi.Worker(worker)


class Export(NamedTuple):
    symbol: str
    slots: int


class Functions:
    def __init__(self, analyses: Mapping[str, Shapes], program: Program) -> None:
        self._program = program
        self._analyses = analyses
        self._emitted: dict[str, llvm.Function] = {}
        self._open: set[str] = set()
        self._slots = SCRATCH_SLOT + 1
        self._recursive: set[str] = set()
        """The functions that have been called while open."""

    def export(self, name: str) -> Export:
        body, symbol = self._function(name), f"anyshape_function_{list(self._analyses).index(name)}"
        f = abi.Entry(self._program.module, symbol).f
        f.return_(f.call(body, *f.arguments, SCRATCH_SLOT + 1))
        return Export(symbol, self._slots + _SLOTS_FOR_RECURSION * bool(self._recursive))

    def _function(self, name: str) -> llvm.Function:
        if name in self._emitted:
            return self._emitted[name]
        source = self._analyses[name].function
        ops = source.body.ops()
        has_loops = any(isinstance(op, scf.For | scf.While) for op in source.walk())
        activation = Activation(
            self._program.module,
            is_cold=len(ops) + len(source.body.arguments) + len(ops[-1].operands) * 4 > _MOST_OPS_OPTIMIZED
            and not has_loops,
        )
        self._emitted[name] = activation.f
        self._open.add(name)
        state = State(self._program, Values(self._analyses[name]), activation.worker, activation.first_slot)
        for argument in source.body.arguments:
            sizes = [activation.argument_size(argument.index, axis) for axis in range(_rank(argument))]
            data = activation.argument_data(argument.index)
            if isinstance(argument.type, TensorType):
                state.values.axes[argument] = sizes
                state.views[argument] = View(data, memory.dense_strides(state, argument))
            else:
                _load_scalar(state, argument, data)
        if choice := _choice_of_callee(source, self._analyses.keys() - self._open):
            self._emit(state, ops[:-2])
            self._forward(state, choice, activation)
        else:
            self.block(state, source.body)
            _return(state, source.body.terminator, activation)
        self._open.remove(name)
        self._slots += max(len(state.slots.sizes), _LEAST_SLOTS_PER_CALL)
        return activation.f

    def block(self, state: State, block: Block) -> None:
        self._emit(state, block.ops()[:-1])
        self._program.probe.before(block.terminator)

    def _emit(self, state: State, ops: Sequence[Operation]) -> None:
        state.slots.release_after(None)
        for op in ops:
            self._program.probe.before(op)
            if emit := _EMITTERS.get(type(op)):
                emit(state, op)
            elif nested := _CONTROL.get(type(op)):
                nested(state, op, self.block)
            elif isinstance(op, FunctionCall):
                self._call(state, op)
            elif scalar_ops.can_lower(op) and len(op.results) == 1 and not memory.tensors_among(op.results):
                state.values.scalars[op.results[0]] = compute(state.f, op, [*map(state.operand, op.operands)])
            else:
                raise op.error("cannot be compiled")
            state.slots.release_after(op)

    def _forward(self, state: State, choice: scf.If, activation: Activation) -> None:
        """Each callee has this function's signature, so it takes the arguments and the results' places as they are."""
        f = state.f
        for block, branch in zip(choice.branches, (f.when(state.scalar(choice.condition)), f.otherwise())):
            call = block.first
            assert isinstance(call, FunctionCall)
            with branch:
                f.return_(f.call(self._function(call.callee), *activation.f.arguments))

    def _call(self, state: State, op: FunctionCall) -> None:
        f = state.f
        if op.callee not in self._analyses:
            return _call_declared(state, op)
        temporary: list[int] = []
        arguments, results = (f.stack(max(len(op.operands), len(op.results), 1) * abi.RESULT.bytes) for _ in range(2))
        for position, value in enumerate(op.operands):
            argument = abi.TENSOR.at(arguments, position)
            argument["data"], argument["shape"] = _passed(state, value, temporary)
        slots = [state.slots.acquire(is_own=True) for _ in op.results]
        shapes = [f.stack(max(_rank(result), 1) * I64.bytes) for result in op.results]
        for position, (slot, shape) in enumerate(zip(slots, shapes)):
            result = abi.RESULT.at(results, position)
            result["data"], result["capacity"], result["shape"] = 0, 0, shape
            abi.swap_slots(result.pointer, state.slot(slot))
        self._recursive |= self._open & {op.callee}
        callee, skipped = self._function(op.callee), max(len(state.slots.sizes), _LEAST_SLOTS_PER_CALL)
        if is_recursive := not self._recursive.isdisjoint(self._open):
            skipped = max(skipped, len(state.shapes.function.descendants()) // _OPS_PER_SLOT)
        first_slot = state.local(state.first_slot) + skipped
        status = f.variable(abi.FAILED, I32)
        is_too_deep = first_slot > _SLOTS_FOR_RECURSION if is_recursive else f.value(False)
        with f.when(~is_too_deep & ~state.worker.interrupted()):
            status.value = f.call(callee, state.worker.pointer, arguments, results, first_slot)
        for position, slot in enumerate(slots):
            abi.swap_slots(abi.RESULT.at(results, position).pointer, state.slot(slot))
        self._program.faults.fail_if(state.worker, is_too_deep, Fault("the recursion is too deep", op.location))
        return_if_failed(status.value)
        for value, slot, shape in zip(op.results, slots, shapes):
            if isinstance(value.type, TensorType):
                state.values.axes[value] = [llvm.load(shape.at(axis, I64), I64) for axis in range(_rank(value))]
                memory.define(state, value, slot)
            else:
                _load_scalar(state, value, abi.slot_data(state.slot(slot)))
                temporary.append(slot)
        for slot in temporary:
            state.slots.release(slot)
        return None


def _choice_of_callee(function: Function, callees: Container[str]) -> scf.If | None:
    """The branch that ends a function which only passes its arguments to one of two `callees`."""
    exit = function.body.terminator
    if not (
        isinstance(choice := exit.previous, scf.If) and exit.operands == choice.results and len(choice.branches) == 2
    ):
        return None
    for block in choice.branches:
        call, *rest = block.ops()
        is_call = (
            isinstance(call, FunctionCall) and call.callee in callees and list(call.operands) == function.body.arguments
        )
        if not (is_call and [op.operands for op in rest] == [call.results]):
            return None
    return choice


def _rank(value: Value) -> int:
    return value.type.rank if isinstance(value.type, TensorType) else 0


def _load_scalar(state: State, value: Value, address: llvm.Value) -> None:
    stored = llvm.load(address, elements.memory_type(value.type))
    state.values.scalars[value] = Scalar(elements.from_memory(stored, value.type))


def _passed(state: State, value: Value, temporary: list[int]) -> tuple[llvm.Value, llvm.Value]:
    """The addresses of an argument's elements and of its sizes."""
    words = state.f.stack(max(_rank(value), 1) * I64.bytes)
    if not isinstance(value.type, TensorType):
        llvm.store(words, elements.to_memory(state.scalar(value), value.type))
        return words, words
    for axis, size in enumerate(state.shape(value)):
        llvm.store(words.at(axis, I64), size)
    if memory.is_dense(state, value):
        return state.data(state.views[value]), words
    temporary.append(memory.copied(state, value))
    return abi.slot_data(state.slot(temporary[-1])), words


def _return(state: State, op: Operation, activation: Activation) -> None:
    # Every copy is made before any slot is given away, since one tensor may be returned twice.
    slots = {k: memory.owned(state, value, op) for k, value in enumerate(op.operands) if value in state.views}
    for position, value in enumerate(op.operands):
        result = activation.result_slot(position)
        if position in slots:
            activation.set_result_shape(position, state.shape(value))
            abi.swap_slots(result, state.slot(slots[position]))
        else:
            stored = elements.to_memory(state.scalar(value), value.type)
            fault = state.program.faults.number(out_of_memory(op.location))
            llvm.store(reserve(state.worker, result, state.f.value(stored.type.bytes), fault), stored)
    state.f.return_(abi.OK)


def _call_declared(state: State, op: FunctionCall) -> None:
    if op.callee == POSTPONED_WORK:
        state.program.faults.fail_if(state.worker, state.f.value(True), POSTPONED)
        control.Channel(state, op.results, op).receive(op.results)
        return
    if op.callee != ENTROPY or op.operands or [elements.register_type(r.type) for r in op.results] != [I64]:
        raise op.error(f"calls @{op.callee}, which has no body")
    seed = state.words([state.f.value(0)])
    state.f.call(state.program.module.external("getentropy", I32, PTR, I64), seed, I64.bytes)
    state.values.scalars[op.results[0]] = Scalar(llvm.load(seed, I64))


def _constant(state: State, op: arith.Constant | util.UnfoldableConstant) -> None:
    if isinstance(op.value, DenseElements):
        tensors.constant(state, op.result, op.value)
    elif isinstance(op.value, IntegerAttr | FloatAttr):
        state.values.scalars[op.result] = Scalar(elements.constant(state.f, op.value.value, op.result.type))
    else:
        raise op.error("holds a value that cannot be compiled")


def _assert(state: State, op: cf.Assert) -> None:
    fault = Fault(op.msg, blames_input=True) if is_input_check(op) else Fault(literal(op.msg), op.location)
    state.program.faults.fail_if(state.worker, ~state.scalar(op.arg), fault)


_EMITTERS: dict[type[Operation], Callable[[State, Any], None]] = {
    arith.Constant: _constant,
    util.UnfoldableConstant: _constant,
    cf.Assert: _assert,
    flow.DispatchRegion: tensors.dispatch,
    tensor.Dim: tensors.dim,
    tensor.Empty: tensors.empty,
    tensor.Extract: tensors.extract,
    tensor.ExtractSlice: tensors.extract_slice,
    tensor.FromElements: tensors.from_elements,
    tensor.Insert: tensors.insert,
    tensor.InsertSlice: tensors.insert_slice,
    **dict.fromkeys(RESHAPES, tensors.reshape),
    **dict.fromkeys([tensor.Cast, tensor.Bitcast, util.OptimizationBarrier], tensors.same_elements),
}
_CONTROL: dict[type[Operation], Callable[[State, Any, control.EmitBlock], None]] = {
    scf.If: control.if_,
    scf.For: control.for_,
    scf.While: control.while_,
    scf.Forall: control.forall,
}
