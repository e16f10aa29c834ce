"""Emits the tensor ops that stay on the host, and the launch of each dispatch."""

from collections.abc import Sequence

from anyshape.codegen import elements, llvm
from anyshape.codegen.faults import Scalar
from anyshape.codegen.host import memory
from anyshape.codegen.host.state import State, View
from anyshape.dialects import flow, linalg, shaped, tensor
from anyshape.dispatch.chains import Link
from anyshape.dispatch.regions import is_stage
from anyshape.formulas.indices import row_major_strides
from anyshape.formulas.lifting import Lifter
from anyshape.formulas.nodes import Buffer, Source
from anyshape.formulas.stages import is_constant
from anyshape.ir import Operation, Value
from anyshape.ir.elements import DenseElements
from anyshape.symbolic.sizes import Size


def dispatch(state: State, op: flow.DispatchRegion) -> None:
    for size in op.operands:
        state.scalar(size)
    for result in op.results:
        memory.define_new(state, result)
    results = dict(zip(op.body.terminator.operands, op.results))

    def view_of(source: Source) -> View:
        assert isinstance(source, Value)
        return state.views[results.get(source, source)]

    def describe(source: Source) -> Buffer:
        assert isinstance(source, Value)
        if source not in results and op.defines(source):
            return Buffer(0, source.type.element, "scratch")
        if source in results:
            return Buffer(0, source.type.element, "result", view_of(source).strides)
        return Buffer(0, source.type.element, "constant" if is_constant(source) else "input", view_of(source).strides)

    lifter = Lifter(state.shapes, trusts_indices=True)
    stages = [inner for inner in op.body if isinstance(inner, linalg.Structured) and is_stage(inner)]
    memory.launch(state, [Link(lifter.whole_stage(stage), stage.results) for stage in stages], describe, view_of)


def constant(state: State, result: Value, value: DenseElements) -> None:
    strides = memory.dense_strides(state, result)
    state.views[result] = View(value, (0,) * len(strides) if value.is_splat else strides)


def empty(state: State, op: tensor.Empty) -> None:
    """Zeros, so that nothing of an earlier call can show through."""
    llvm.fill_bytes(memory.define_new(state, op.result), 0, memory.size_in_bytes(state, op.result))


def from_elements(state: State, op: tensor.FromElements) -> None:
    data, element = memory.define_new(state, op.result), op.result.type.element
    for position, scalar in enumerate(op.operands):
        llvm.store(data.at(position, elements.memory_type(element)), elements.to_memory(state.scalar(scalar), element))


def dim(state: State, op: tensor.Dim) -> None:
    axis, size = state.scalar(op.index), state.f.value(0)
    # The analysis takes the entry checks to hold, so those must see an argument's sizes as they really are.
    given = state.values.axes.get(op.source)
    for position, candidate in enumerate(state.shape(op.source) if given is None else map(state.local, given)):
        size = axis.eq(position).select(candidate, size)
    state.values.scalars[op.result] = Scalar(size)


def extract(state: State, op: tensor.Extract) -> None:
    stored = llvm.load(state.element_address(op.tensor, op.indices), elements.memory_type(op.result.type))
    state.values.scalars[op.result] = Scalar(elements.from_memory(stored, op.result.type))


def insert(state: State, op: tensor.Insert) -> None:
    memory.define(state, op.result, memory.owned(state, op.dest, op))
    stored = elements.to_memory(state.scalar(op.scalar), op.scalar.type)
    llvm.store(state.element_address(op.result, op.indices), stored)


def insert_slice(state: State, op: tensor.InsertSlice) -> None:
    memory.define(state, op.result, memory.owned(state, op.dest, op, also_read=[op.source]))
    write_slice(state, op, op.result)


def write_slice(state: State, op: shaped.Slice, whole: Value) -> None:
    part = op.part
    memory.copy(state, _sliced(state, op, whole), state.views[part], state.shapes.shape(part), part.type.element)


def extract_slice(state: State, op: tensor.ExtractSlice) -> None:
    _alias(state, op.result, _sliced(state, op, op.source))


def _sliced(state: State, op: shaped.Slice, whole: Value) -> View:
    view = state.views[whole]
    strides = tuple([view.strides[axis] * state.shapes.size(op.strides[axis]) for axis in op.kept_axes])
    return View(state.element_address(whole, op.offsets), strides, view.storage)


def same_elements(state: State, op: Operation) -> None:
    """A cast, a bitcast or an optimization barrier."""
    for source, result in zip(op.operands, op.results):
        if source in state.views:
            _alias(state, result, state.views[source])
        else:
            state.values.scalars[result] = state.values.scalars[source]


def reshape(state: State, op: Operation) -> None:
    source, result = op.operands[0], op.results[0]
    view, shape = state.views[source], state.shapes.shape(result)
    if memory.is_dense(state, source):
        _alias(state, result, view._replace(strides=row_major_strides(shape)))
    elif isinstance(op, tensor.ExpandShape):
        groups: list[Sequence[Size]] = [
            row_major_strides([shape[axis] for axis in group]) for group in op.reassociation
        ]
        strides = tuple([stride * step for stride, group in zip(view.strides, groups) for step in group])
        _alias(state, result, view._replace(strides=strides))
    else:
        memory.define(state, result, memory.copied(state, source))


def _alias(state: State, result: Value, view: View) -> None:
    state.views[result] = view
    if view.storage:
        view.storage.values.append(result)
