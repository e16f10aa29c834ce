"""Ops that make, read and rearrange tensors. The shape rule of each has checked its operands and gives its shape."""

import math
from typing import Any

import numpy as np

from anyshape.dialects import flow, linalg, shaped, tensor, ub
from anyshape.interpret.conversions import Array, at_least_f32, rounded
from anyshape.interpret.frame import Frame, Held, Output, executes, joined
from anyshape.interpret.nests import tabulate
from anyshape.ir import Operation
from anyshape.ir.elements import dtype_of
from anyshape.ir.interfaces import Shaped


@executes(tensor.Empty, flow.TensorEmpty, ub.Poison)
def _zeros(frame: Frame, op: Shaped) -> list[Held]:
    return [Held(np.broadcast_to(np.zeros((), dtype_of(op.results[0].type.element)), frame.shapes(op)[0]))]


@executes(tensor.Splat, flow.TensorSplat)
def _splat(frame: Frame, op: Shaped) -> list[Held]:
    (shape,) = frame.shapes(op)
    return [frame[op.operands[0]].moved(lambda scalar: np.broadcast_to(scalar, shape))]


@executes(
    tensor.Cast, tensor.Reshape, tensor.CollapseShape, tensor.ExpandShape, flow.TensorReshape, flow.TensorTieShape
)
def _reshape(frame: Frame, op: Shaped) -> list[Held]:
    (shape,) = frame.shapes(op)
    return [frame[op.operands[0]].moved(lambda array: array.reshape(shape))]


@executes(tensor.Bitcast)
def _bitcast(frame: Frame, op: tensor.Bitcast) -> list[Held]:
    frame.shapes(op)
    return [Held(frame[op.source].data.view(dtype_of(op.result.type.element)), frame[op.source].flaws)]


@executes(tensor.FromElements)
def _from_elements(frame: Frame, op: tensor.FromElements) -> list[Held]:
    (zeros,) = _zeros(frame, op)
    return [
        joined(frame.read(op.elements), lambda scalars: np.reshape(scalars, zeros.data.shape)) if op.elements else zeros
    ]


@executes(tensor.Generate)
def _generate(frame: Frame, op: tensor.Generate) -> list[Held]:
    return [tabulate(frame, op.body, _zeros(frame, op)[0], np.array(True))]


@executes(tensor.Pad)
def _pad(frame: Frame, op: tensor.Pad) -> list[Held]:
    output, source = Output(*_zeros(frame, op)), frame[op.source]
    inside = tuple(slice(low, low + size) for low, size in zip(frame.integers(op.low), source.data.shape))
    output.write(inside, source)
    is_padding = np.ones(output.held.data.shape, bool)
    is_padding[inside] = False
    return [tabulate(frame, op.body, output.held, is_padding)]


@executes(tensor.Concat)
def _concat(frame: Frame, op: tensor.Concat) -> list[Held]:
    frame.shapes(op)
    return [joined(frame.read(op.inputs), lambda arrays: np.concatenate(arrays, op.dim))]


@executes(tensor.Rank)
def _rank(frame: Frame, op: tensor.Rank) -> list[Held]:
    return [Held(np.array(frame[op.tensor].data.ndim, np.int64))]


def _within(frame: Frame, op: Operation, index: Array, size: int, what: str) -> Array:
    """`index`, checked at the points that have come this way, and 0 at any other where it is out of range."""
    is_inside = (index >= 0) & (index < size)
    frame.require(op, is_inside, what)
    return np.where(is_inside, index, 0)


@executes(tensor.Dim)
def _dim(frame: Frame, op: tensor.Dim) -> list[Held]:
    shape = np.array(frame[op.source].data.shape, np.int64)
    return [Held(np.asarray(shape[_within(frame, op, frame.use(op.index), shape.size, "an axis that its source has")]))]


@executes(tensor.Extract)
def _extract(frame: Frame, op: tensor.Extract) -> list[Held]:
    source = frame[op.tensor]
    indices = tuple(
        _within(frame, op, frame.use(index), size, f"an index within axis {axis}")
        for axis, (index, size) in enumerate(zip(op.indices, source.data.shape))
    )
    return [source.moved(lambda array: array[indices])]


@executes(tensor.Insert)
def _insert(frame: Frame, op: tensor.Insert) -> list[Held]:
    frame.shapes(op)
    output = Output(frame[op.dest])
    output.write(tuple(frame.integers(op.indices)), frame[op.scalar])
    return [output.held]


def _box(frame: Frame, op: shaped.Slice) -> tuple[Any, ...]:
    """The NumPy index of a slice."""
    axes = list(zip(*map(frame.integers, (op.offsets, op.sizes, op.strides))))
    if all(stride > 0 for _, _, stride in axes):
        return tuple(slice(offset, offset + size * stride, stride) for offset, size, stride in axes)
    return np.ix_(*(offset + np.arange(size) * stride for offset, size, stride in axes))


@executes(tensor.ExtractSlice)
def _extract_slice(frame: Frame, op: tensor.ExtractSlice) -> list[Held]:
    (shape,), box = frame.shapes(op), _box(frame, op)
    return [frame[op.source].moved(lambda array: array[box].reshape(shape))]


def write_slice(frame: Frame, op: tensor.WriteSlice, output: Output) -> None:
    frame.shapes(op)
    output.write(_box(frame, op), frame[op.source].moved(lambda array: array.reshape(frame.integers(op.sizes))))


@executes(tensor.InsertSlice)
def _insert_slice(frame: Frame, op: tensor.InsertSlice) -> list[Held]:
    output = Output(frame[op.dest])
    write_slice(frame, op, output)
    return [output.held]


def _picked(frame: Frame, op: tensor.Gather | tensor.Scatter, whole: Held, axes: tuple[int, ...]) -> tuple[Array, ...]:
    """An index for each axis of `whole`. They broadcast to the batch, followed by `whole` with 1 for each of `axes`."""
    coordinates, shape = frame.use(op.indices), whole.data.shape
    indices: list[Array] = list(np.indices(shape, sparse=True))
    for position, axis in enumerate(axes):
        index = coordinates[..., position].reshape(coordinates.shape[:-1] + (1,) * len(shape))
        indices[axis] = _within(frame, op, index.astype(np.int64), shape[axis], f"an index within axis {axis}")
    return tuple(indices)


@executes(tensor.Gather)
def _gather(frame: Frame, op: tensor.Gather) -> list[Held]:
    (shape,), source = frame.shapes(op), frame[op.source]
    indices = _picked(frame, op, source, op.gather_dims)
    return [source.moved(lambda array: array[indices].reshape(shape))]


@executes(tensor.Scatter)
def _scatter(frame: Frame, op: tensor.Scatter) -> list[Held]:
    frame.shapes(op)
    output = Output(frame[op.dest])
    indices = _picked(frame, op, output.held, op.scatter_dims)
    output.write(indices, frame[op.source].moved(lambda array: array.reshape(np.broadcast(*indices).shape)))
    return [output.held]


def _tiled_layout(frame: Frame, op: linalg.Relayout) -> tuple[list[int], list[int]]:
    """The packed axes with each tile next to its outer axis, and the plain shape that whole tiles make."""
    packed, rank = frame[op.packed].data.shape, op.plain.ranked.rank
    groups = [[outer] for outer in op.outer_of(range(rank))]
    for tile, axis in enumerate(op.inner_dims_pos, rank):
        groups[axis].append(tile)
    return [axis for group in groups for axis in group], [math.prod(packed[axis] for axis in group) for group in groups]


@executes(linalg.Pack)
def _pack(frame: Frame, op: linalg.Pack) -> list[Held]:
    (shape,), (order, padded), source = frame.shapes(op), _tiled_layout(frame, op), frame[op.source]
    if op.padding_value is not None:
        output = Output(frame[op.padding_value].moved(lambda scalar: np.broadcast_to(scalar, padded)))
        output.write(tuple(map(slice, source.data.shape)), source)
        source = output.held
    return [source.moved(lambda array: array.reshape([shape[axis] for axis in order]).transpose(np.argsort(order)))]


@executes(linalg.UnPack)
def _unpack(frame: Frame, op: linalg.UnPack) -> list[Held]:
    (shape,), (order, padded) = frame.shapes(op), _tiled_layout(frame, op)
    return [frame[op.source].moved(lambda array: array.transpose(order).reshape(padded)[tuple(map(slice, shape))])]


@executes(linalg.Softmax)
def _softmax(frame: Frame, op: linalg.Softmax) -> list[Held]:
    frame.shapes(op)
    source = frame.use(op.input)
    scores = at_least_f32(source)
    weights = np.exp(scores - scores.max(op.dimension, keepdims=True, initial=-np.inf))
    return [Held(rounded(weights / weights.sum(op.dimension, np.float64, keepdims=True), source.dtype))]
