"""Emits what tensors need of memory: room for them, copies of them, and handing them from one block to another."""

from collections.abc import Callable, Iterable, Sequence
from math import prod

from anyshape.codegen import abi, elements, llvm
from anyshape.codegen.faults import out_of_memory, return_if_failed
from anyshape.codegen.host.state import State, View
from anyshape.codegen.sizes import checked_product
from anyshape.dispatch.chains import Link
from anyshape.errors import UNKNOWN
from anyshape.formulas.indices import Loop, row_major_strides
from anyshape.formulas.nodes import Buffer, Load, Source
from anyshape.formulas.stages import Stage
from anyshape.ir import Operation, Value
from anyshape.ir.elements import DenseElements
from anyshape.ir.types import TensorType, Type
from anyshape.schedule.buffers import is_returned
from anyshape.symbolic.sizes import Size


def element_bytes(tensor: Value) -> int:
    return elements.memory_type(tensor.type.element).bytes


def size_in_bytes(state: State, tensor: Value) -> llvm.Value:
    return checked_product(state.f, [element_bytes(tensor), *state.shape(tensor)])


def dense_strides(state: State, tensor: Value) -> tuple[Size, ...]:
    return row_major_strides(state.shapes.shape(tensor))


def is_dense(state: State, tensor: Value) -> bool:
    axes = zip(state.shapes.shape(tensor), state.views[tensor].strides, dense_strides(state, tensor))
    return all(size == 1 or stride == dense for size, stride, dense in axes)


def allocate(state: State, like: Value) -> tuple[int, View]:
    """A slot with room for a tensor of the shape of `like`."""
    slot = state.slots.acquire(prod(state.shapes.shape(like)) * element_bytes(like), is_returned(like))
    source = like.op or (like.block and like.block.op)
    fault = state.program.faults.number(out_of_memory(source.location if source else UNKNOWN))
    arguments = state.worker.pointer, state.local(state.first_slot) + slot, size_in_bytes(state, like), fault
    data = state.f.call(state.program.reserve, *arguments)
    with state.f.when(data.eq(0), likely=False):
        state.f.return_(abi.FAILED)
    return slot, View(data, dense_strides(state, like))


def define(state: State, tensor: Value, slot: int, data: llvm.Value | DenseElements | None = None) -> None:
    """`tensor` is now what `slot` holds."""
    data = abi.slot_data(state.slot(slot)) if data is None else data
    state.views[tensor] = View(data, dense_strides(state, tensor), state.slots.hold(slot, tensor), is_whole=True)


def define_new(state: State, tensor: Value) -> llvm.Value:
    """Give `tensor` memory of its own, and return the address."""
    slot, view = allocate(state, tensor)
    define(state, tensor, slot, view.data)
    return state.data(view)


def launch(
    state: State, links: Sequence[Link], describe: Callable[[Source], Buffer], view_of: Callable[[Source], View]
) -> None:
    call, pointers = state.program.kernels.launch(links, describe), []
    for source, packing in call.tensors:
        view = view_of(source)
        if packing and isinstance(view.data, DenseElements):
            pointers.append(state.worker.constants() + state.program.weights.offset(view.data, packing))
        else:
            pointers.append(state.data(view))
    arguments = state.words([*pointers, *map(state.size, call.sizes), *map(state.scalar, call.scalars)])
    fault = state.program.faults.number(out_of_memory(links[0].stage.location))
    with state.program.probe.around(state, links, call, view_of):
        return_if_failed(state.f.call(call.function, state.worker.pointer, arguments, fault))


def copy(state: State, target: View, source: View, shape: Sequence[Size], element: Type) -> None:
    kept = [axis for axis, size in enumerate(shape) if size != 1]
    read = Buffer(0, element, "input", tuple([source.strides[axis] for axis in kept]))
    written = Buffer(1, element, "result", tuple([target.strides[axis] for axis in kept]))
    loops = tuple([Loop(shape[axis]) for axis in kept])
    stage = Stage(loops, (), (Load(element, read, loops),), (), UNKNOWN)
    buffers: dict[Source, Buffer] = {read: read, written: written}
    launch(state, [Link(stage, [written])], buffers.__getitem__, lambda buffer: source if buffer is read else target)


def copied(state: State, tensor: Value) -> int:
    """A new slot that holds `tensor`, dense."""
    slot, view = allocate(state, tensor)
    copy(state, view, state.views[tensor], state.shapes.shape(tensor), tensor.type.element)
    return slot


def owned(state: State, tensor: Value, op: Operation, also_read: Iterable[Value] = ()) -> int:
    """A slot that holds `tensor`, dense, for `op` to overwrite or pass on. It is a copy unless no one would notice."""
    view = state.views[tensor]
    is_shared = any(state.views[other].storage is view.storage for other in also_read if other in state.views)
    if view.storage and view.is_whole and not is_shared and state.slots.take(view.storage, op):
        return view.storage.slot
    return copied(state, tensor)


def hand_over(state: State, tensors: Sequence[Value], op: Operation, slots: Sequence[int]) -> None:
    """Put `tensors` in `slots`, all at once. Only the slots' descriptions move, wherever that will do."""
    places = [owned(state, tensor, op) for tensor in tensors]
    for position, wanted in enumerate(slots):
        if (held := places[position]) != wanted:
            abi.swap_slots(state.slot(held), state.slot(wanted))
            places = [held if place == wanted else place for place in places]


def tensors_among(values: Iterable[Value]) -> list[Value]:
    return [value for value in values if isinstance(value.type, TensorType)]
