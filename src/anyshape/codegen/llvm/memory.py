"""Loads and stores. No alignment is assumed, except by atomics and where one is stated."""

from __future__ import annotations

from typing import Literal

from anyshape.codegen.llvm.function import Function
from anyshape.codegen.llvm.types import I1, I8, I32, VOID, Type, integer
from anyshape.codegen.llvm.values import Operand, Value
from anyshape.codegen.llvm.vectors import concatenate, first_lanes, shuffle, split

Ordering = Literal["monotonic", "acquire", "release", "acq_rel", "seq_cst"]
_BRANCH_PER_LANE = 4
"""Without masked instructions LLVM tests each lane in turn. Beyond so many lanes, a loop is less code."""


def load(pointer: Value, type: Type, count: Value | int | None = None) -> Value:
    """A `type` from memory. With `count`, only the lanes below it are read, and the others are zero."""
    f = pointer.f
    if count is None or _covers(count, type):
        return f.emit(type, f"load {type.text}, {pointer}, align 1")
    if f.value(count).constant is not None and type.lanes > 1:
        return _load_lanes(pointer, type, first_lanes(f, count, type.lanes))
    if _is_maskable(pointer, type, count):
        return masked_load(pointer, type, first_lanes(f, count, type.lanes))
    result = f.variable(0, type)
    with f.when(f.value(count) >= type.lanes):
        result.value = load(pointer, type)
    with f.otherwise():
        staged = f.stack(type.bytes)
        store(staged, f.constant(0, type))
        _copy_elements(f, staged, pointer, type.scalar, count)
        result.value = load(staged, type)
    return result.value


def store(pointer: Value, value: Value, count: Value | int | None = None) -> None:
    """With `count`, only the lanes below it are written."""
    f, type = pointer.f, value.type
    if count is None or _covers(count, type):
        f.emit(VOID, f"store {value}, {pointer}, align 1")
    elif _is_maskable(pointer, type, count):
        masked_store(pointer, value, first_lanes(f, count, type.lanes))
    else:
        with f.when(f.value(count) >= type.lanes):
            store(pointer, value)
        with f.otherwise():
            staged = f.stack(type.bytes)
            store(staged, value)
            _copy_elements(f, pointer, staged, type.scalar, count)


def _covers(count: Value | int, type: Type) -> bool:
    known = count.constant if isinstance(count, Value) else count
    return known is not None and known >= type.lanes


def _is_maskable(pointer: Value, type: Type, count: Value | int) -> bool:
    is_known = pointer.f.value(count).constant is not None
    return is_known or type.lanes <= _BRANCH_PER_LANE or pointer.f.target.has_masked_access(type.scalar.bytes)


def _copy_elements(f: Function, destination: Value, source: Value, element: Type, count: Value | int) -> None:
    with f.loop(0, count) as index:
        store(destination.at(index, element), load(source.at(index, element), element))


def masked_load(pointer: Value, type: Type, mask: Value) -> Value:
    """The lanes that `mask` picks, and zeros. Given a pointer for each lane, this is a gather."""
    f = pointer.f
    if pointer.type.lanes == 1 and type.bytes > f.target.vector_bytes and _has_masks_in_vectors(f, type):
        mask = _hidden(mask.splat(type.lanes), type.scalar)
    if type.lanes > 1:
        return _load_lanes(pointer, type, mask)
    return load(mask.select(pointer, _spare(pointer, type)), type)


def _load_lanes(pointer: Value, type: Type, mask: Value) -> Value:
    name = "masked.gather" if pointer.type.lanes > 1 else "masked.load"
    return pointer.f.intrinsic(name, type, pointer, mask.splat(type.lanes), pointer.f.constant(0, type), pure=False)


def _has_masks_in_vectors(f: Function, type: Type) -> bool:
    return f.target.has_masked_access(type.scalar.bytes) and not f.target.has_avx512


def _hidden(mask: Value, element: Type) -> Value:
    """`mask`, passed through empty assembly a register at a time, so that LLVM knows none of its lanes.

    If LLVM 22 splits a masked load for AVX and only then finds one register's mask all false, it loads that in full.
    """
    f, lanes = mask.f, mask.f.target.vector_bytes // element.bytes
    filled = shuffle(mask, [min(lane, mask.type.lanes - 1) for lane in range(-(-mask.type.lanes // lanes) * lanes)])
    signs = integer(8 * element.bytes)
    pieces = [
        f.pure(piece.type, f'call {piece.type} asm "", "=x,0"({piece}) nounwind memory(none)', piece.depth)
        for piece in split(filled.select(f.constant(-1, signs), 0), lanes)
    ]
    return shuffle(concatenate(pieces) < 0, range(mask.type.lanes))


def masked_store(pointer: Value, value: Value, mask: Value) -> None:
    """Write the lanes that `mask` picks. Given a pointer for each lane, this is a scatter, in lane order."""
    if value.type.lanes > 1:
        name = "masked.scatter" if pointer.type.lanes > 1 else "masked.store"
        pointer.f.intrinsic(name, VOID, value, pointer, mask.splat(value.type.lanes))
    else:
        store(mask.select(pointer, _spare(pointer, value.type)), value)


def _spare(pointer: Value, type: Type) -> Value:
    """A zero on the stack, where a scalar access goes when it is masked off."""
    return pointer.f.variable(0, type).address


def gather(pointers: Value, element: Type, mask: Value | None = None) -> Value:
    """An element from each pointer, as made by `base.at(indices, element)`."""
    type = element.vector(pointers.type.lanes)
    return masked_load(pointers, type, pointers.f.constant(True, I1) if mask is None else mask)


def scatter(pointers: Value, value: Value, mask: Value | None = None) -> None:
    masked_store(pointers, value.splat(pointers.type.lanes), pointers.f.constant(True, I1) if mask is None else mask)


def stream(pointer: Value, value: Value) -> None:
    """Store around the caches, at an address aligned to the whole value. Other threads see it after a `fence`."""
    pointer.f.emit(VOID, f"store {value}, {pointer}, align {value.type.bytes}, !nontemporal !{{i32 1}}")


def prefetch(pointer: Value, level: Literal[1, 2, 3] = 1, write: bool = False) -> None:
    """Start to bring a line into that level of cache. Any address is harmless."""
    f = pointer.f
    f.intrinsic("prefetch", VOID, pointer, *(f.constant(number, I32) for number in (write, 4 - level, 1)))


def copy_bytes(destination: Value, source: Value, size: Value | int) -> None:
    """The two ranges are the same or do not overlap."""
    f = destination.f
    f.intrinsic("memcpy", VOID, destination, source, f.value(size), f.constant(False, I1))


def fill_bytes(destination: Value, byte: Value | int, size: Value | int) -> None:
    f = destination.f
    f.intrinsic("memset", VOID, destination, f.value(byte, I8), f.value(size), f.constant(False, I1))


def atomic_load(pointer: Value, type: Type, ordering: Ordering = "seq_cst") -> Value:
    return pointer.f.emit(type, f"load atomic {type}, {pointer} {ordering}, align {type.bytes}")


def atomic_store(pointer: Value, value: Value, ordering: Ordering = "seq_cst") -> None:
    pointer.f.emit(VOID, f"store atomic {value}, {pointer} {ordering}, align {value.type.bytes}")


def atomic_update(operation: str, pointer: Value, value: Value, ordering: Ordering = "seq_cst") -> Value:
    """Apply `add`, `sub`, `xchg`, `or`, `max` or the like, and return what was there before."""
    return pointer.f.emit(value.type, f"atomicrmw {operation} {pointer}, {value} {ordering}")


def compare_exchange(pointer: Value, expected: Operand, new: Operand) -> Value:
    """Store `new` if `expected` is there, and return whether it was."""
    f = pointer.f
    old, new = f.unify(expected, new)
    pair = f.emit(I1, f"cmpxchg {pointer}, {old}, {new} seq_cst seq_cst").name
    return f.emit(I1, f"extractvalue {{{old.type}, i1}} {pair}, 1")


def fence(f: Function) -> None:
    f.emit(VOID, "fence seq_cst")
    if f.target.is_x86:  # A plain fence is a locked instruction, which need not order streaming stores.
        f.intrinsic("x86.sse.sfence", VOID)


def pause(f: Function) -> None:
    """Tell the core that this is a turn of a spin loop."""
    if f.target.is_x86:
        f.intrinsic("x86.sse2.pause", VOID)
    else:
        f.intrinsic("aarch64.isb", VOID, f.constant(15, I32))
