"""Ops that make a tensor from attributes or a few numbers."""

import numpy as np

from anyshape.ir import types
from anyshape.ir.elements import dtype_of
from anyshape.onnx.arrays.folding import constant_of, size_of, sizes_of
from anyshape.onnx.arrays.loops import compute, dims, from_end, positions, tabulate
from anyshape.onnx.arrays.scalars import Scalar, ceil, is_float, larger, where, widened
from anyshape.onnx.arrays.scopes import refusal
from anyshape.onnx.arrays.sizes import check, computed, is_from_data, new_size, require
from anyshape.onnx.arrays.tensors import MOST_KNOWN, Tensor, check_rank, constant, full, normalized_axis, replaced
from anyshape.onnx.arrays.views import flatten
from anyshape.onnx.graphs import element_type
from anyshape.onnx.ops.arithmetic import converted
from anyshape.onnx.registry import lowers
from anyshape.symbolic.conditions import less, unequal
from anyshape.symbolic.sizes import Size, maximum, select


@lowers("Constant")
def constant_(
    *,
    value: Tensor | None = None,
    sparse_value: Tensor | None = None,
    value_int: int | None = None,
    value_ints: list[int] | None = None,
    value_float: float | None = None,
    value_floats: list[float] | None = None,
) -> Tensor:
    literals = ((value_int, types.i64), (value_ints, types.i64), (value_float, types.f32), (value_floats, types.f32))
    for literal, element in literals:
        if literal is not None:
            return constant(np.array(literal, dtype_of(element)), element)
    if (tensor := value or sparse_value) is None:
        raise refusal("the constant has no value")
    return tensor


@lowers("ConstantOfShape")
def constant_of_shape(shape: Tensor, *, value: Tensor | None = None) -> Tensor:
    if value is None:
        return full(sizes_of(shape), 0, types.f32)
    if value.number is None:
        raise refusal("needs a value of one element")
    return full(sizes_of(shape), value.number, value.element)


def range_length(start: Size, limit: Size, step: Size) -> Size:
    """`len(range(start, limit, step))`."""
    require(unequal(step, 0), "a step other than 0")
    forward = less(0, step)
    span, stride = select(forward, limit - start, start - limit), select(forward, step, -step)
    return maximum((span + stride - 1) // stride, 0)


@lowers("Range", ignores=["stash_type"])
def range_(start: Tensor, limit: Tensor, delta: Tensor) -> Tensor:
    element = start.element
    if is_float(element):
        first, step = (x.item().to(widened(element)) for x in (start, delta))
        return tabulate([_real_length(start, limit, delta)], lambda i: (first + i.to(step.element) * step).to(element))
    origin, end, stride = map(size_of, (start, limit, delta))
    if is_from_data(end - origin) or is_from_data(stride):
        low, high, leap = (computed(size, types.f64) for size in (origin, end, stride))
        check(abs(high - low) + abs(leap) < 2.0**62, "a span and a step that are too small to overflow")
    count = range_length(origin, end, stride)
    if isinstance(count, int) and count <= MOST_KNOWN:
        return constant(np.array([origin + k * stride for k in range(count)], object), element)
    offset, factor = (size if isinstance(size, int) else computed(size) for size in (origin, stride))
    return tabulate([count], lambda i: (i * factor + offset).to(element))


def _real_length(*bounds: Tensor) -> Size:
    known = [array.item() for x in bounds if (array := constant_of(x)) is not None]
    if len(known) == len(bounds):
        return max(int(np.ceil((known[1] - known[0]) / known[2])), 0)
    start, limit, delta = (x.item().to(types.f64) for x in bounds)
    steps = ceil((limit - start) / delta)
    check(abs(steps) < float("inf"), "finite bounds and a step other than 0")
    return new_size(larger(steps.to(types.index), 0))


@lowers("EyeLike")
def eye_like(x: Tensor, *, k: int, dtype: int = 0) -> Tensor:
    check_rank(x, 2)
    return tabulate(x.shape, lambda row, column: column.equals(row + k).to(element_type(dtype) if dtype else x.element))


@lowers("Trilu")
def trilu(x: Tensor, k: Tensor | None = None, *, upper: int) -> Tensor:
    diagonal = computed(size_of(k or 0))

    def element(a: Scalar) -> Scalar:
        *_, row, column = positions(x.rank)
        return where(column - row >= diagonal if upper else column - row <= diagonal, a, 0)

    return compute(x.shape, element, x[dims(x.rank)])


@lowers("OneHot")
def one_hot(indices: Tensor, depth: Tensor, values: Tensor, *, axis: int) -> Tensor:
    axis, classes = normalized_axis(axis, indices.rank + 1), size_of(converted(depth, types.i64))
    off, on = (flatten(values).at(k) for k in range(2))
    shape = [*indices.shape[:axis], classes, *indices.shape[axis:]]

    def element(index: Scalar) -> Scalar:
        return where(positions(axis + 1)[axis].equals(from_end(index, classes)), on, off)

    return compute(shape, element, indices[replaced(dims(len(shape)), axis)])
