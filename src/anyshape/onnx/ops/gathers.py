"""Ops that read elements at positions given by other tensors."""

import numpy as np

from anyshape.ir import types
from anyshape.onnx.arrays.broadcasting import elementwise
from anyshape.onnx.arrays.loops import compute, dims, from_end, positions, take
from anyshape.onnx.arrays.scalars import Scalar, where
from anyshape.onnx.arrays.scopes import refusal
from anyshape.onnx.arrays.sizes import agreed, computed, require
from anyshape.onnx.arrays.sorting import positions_where
from anyshape.onnx.arrays.tensors import Tensor, check_rank, constant, count_of, replaced
from anyshape.onnx.arrays.views import flatten, narrow, pick, reshape, with_shape
from anyshape.onnx.registry import lowers
from anyshape.symbolic.conditions import all_of, at_most, less
from anyshape.symbolic.sizes import select


@lowers("Gather")
def gather(x: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    axis = x.axis(axis)
    length, known = x.shape[axis], indices.known
    if known is not None and (known.size == 1 or x.known is not None):
        for index in known.ravel().tolist():
            require(all_of(at_most(-length, index), less(index, length)), "an index within its axis", index, length)
        if x.known is not None and known.dtype != object:
            return constant(np.asarray(x.known.take(known, axis), x.known.dtype), x.element)
        if known.size == 1:
            start = select(less(known.item(), 0), known.item() + length, known.item())
            return reshape(narrow(x, axis, start, 1), replaced(x.shape, axis, *indices.shape))
    return take(x, indices, axis)


@lowers("GatherElements")
def gather_elements(x: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    check_rank(indices, x.rank)
    axis = x.axis(axis)

    def element(index: Scalar) -> Scalar:
        return x.at(*replaced(positions(x.rank), axis, from_end(index, x.shape[axis])))

    return compute(indices.shape, element, indices[dims(x.rank)])


def tuple_length(indices: Tensor, most: int) -> int:
    """How many axes each row of `indices` addresses."""
    length = indices.shape[-1]
    if not isinstance(length, int) or length > most:
        raise refusal(f"needs the last axis of its indices to have a fixed size of at most {most}, but has {length}")
    return length


@lowers("GatherND")
def gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    length, lead = tuple_length(indices, x.rank - batch_dims), indices.rank - 1
    for size, twin in zip(x.shape[:batch_dims], indices.shape):
        agreed(size, twin, "the batch axes of its data and indices")
    shape = [*indices.shape[:-1], *x.shape[batch_dims + length :]]

    def element(*row: Scalar) -> Scalar:
        at = positions(len(shape))
        return x.at(*at[:batch_dims], *map(from_end, row, x.shape[batch_dims:]), *at[lead:])

    return compute(shape, element, *(pick(indices, k, lead)[dims(lead)] for k in range(length)))


@lowers("ReverseSequence")
def reverse_sequence(x: Tensor, lengths: Tensor, *, batch_axis: int, time_axis: int) -> Tensor:
    def element(length: Scalar) -> Scalar:
        at = positions(x.rank)
        time = at[time_axis]
        is_moved = (time < length) | (length < 0)  # A bad length reads out of range, which is an error.
        return x.at(*replaced(at, time_axis, where(is_moved, length.to(types.index) - 1 - time, time)))

    return compute(x.shape, element, with_shape(lengths, [x.shape[batch_axis]])[dims(x.rank)[batch_axis]])


@lowers("Compress")
def compress(x: Tensor, condition: Tensor, *, axis: int | None = None) -> Tensor:
    check_rank(condition, 1)
    x, axis = (flatten(x), 0) if axis is None else (x, x.axis(axis))
    return take(x, positions_where(condition.count, condition.at), axis)


@lowers("NonZero")
def non_zero(x: Tensor) -> Tensor:
    flags = flatten(elementwise(lambda a: a.to(types.i1), x))
    found = positions_where(x.count, flags.at)

    def coordinate(flat: Scalar) -> Scalar:
        axis, result = positions(1)[0], flat
        for k in range(x.rank):
            index = flat // computed(count_of(x.shape[k + 1 :]))
            result = where(axis.equals(k), index % computed(x.shape[k]) if k else index, result)
        return result

    return compute([x.rank, found.count], coordinate, found[dims(2)[1]])
