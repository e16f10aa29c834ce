"""Ops that write elements at positions given by other tensors, one after another and in place."""

import operator
from collections.abc import Callable, Sequence

from anyshape.ir import types
from anyshape.onnx.arrays.broadcasting import astype, elementwise
from anyshape.onnx.arrays.control import for_each
from anyshape.onnx.arrays.loops import Combiner, from_end
from anyshape.onnx.arrays.scalars import Scalar, is_float, is_unsigned, larger, smaller, u64
from anyshape.onnx.arrays.sizes import computed
from anyshape.onnx.arrays.tensors import Tensor, check_rank, filled, replaced
from anyshape.onnx.arrays.views import with_shape
from anyshape.onnx.graphs import choice
from anyshape.onnx.ops.gathers import tuple_length
from anyshape.onnx.registry import lowers

Target = Callable[[list[Scalar]], Sequence[Scalar]]
"""Where the update at a position goes."""

_REDUCTIONS: dict[str, Combiner | None] = {
    "none": None,
    "add": lambda a, b: a | b if a.element is types.i1 else a + b,
    "mul": operator.mul,
    "max": larger,
    "min": smaller,
}


def _scatter(x: Tensor, updates: Tensor, target: Target, reduction: str) -> Tensor:
    if reduction == "mean":
        return _scatter_mean(x, updates, target)
    combine = choice(_REDUCTIONS, reduction, "reduction")

    def write(at: list[Scalar], y: Tensor) -> Tensor:
        position, update = target(at), updates.at(*at)
        return y.put(position, combine(y.at(*position), update) if combine else update)

    return for_each(updates.shape, write, x)


def _scatter_mean(x: Tensor, updates: Tensor, target: Target) -> Tensor:
    wide = types.f64 if is_float(x.element) else u64 if is_unsigned(x.element) else types.i64
    sums = _scatter(astype(x, wide), astype(updates, wide), target, "add")
    counts = _scatter(filled(x.shape, 1, wide), filled(updates.shape, 1, wide), target, "add")
    return elementwise(lambda sum, count: (sum / count if is_float(wide) else sum // count).to(x.element), sums, counts)


@lowers("Scatter", "ScatterElements")
def scatter_elements(x: Tensor, indices: Tensor, updates: Tensor, *, axis: int, reduction: str = "none") -> Tensor:
    check_rank(indices, x.rank)
    axis, updates = x.axis(axis), with_shape(updates, indices.shape)
    return _scatter(x, updates, lambda at: replaced(at, axis, from_end(indices.at(*at), x.shape[axis])), reduction)


@lowers("ScatterND")
def scatter_nd(x: Tensor, indices: Tensor, updates: Tensor, *, reduction: str = "none") -> Tensor:
    length, lead = tuple_length(indices, x.rank), indices.rank - 1

    def target(at: list[Scalar]) -> list[Scalar]:
        return [*(from_end(indices.at(*at[:lead], k), x.shape[k]) for k in range(length)), *at[lead:]]

    return _scatter(x, with_shape(updates, [*indices.shape[:-1], *x.shape[length:]]), target, reduction)


@lowers("TensorScatter")
def tensor_scatter(cache: Tensor, update: Tensor, starts: Tensor | None = None, *, axis: int, mode: str) -> Tensor:
    axis = cache.axis(axis)

    def target(at: list[Scalar]) -> list[Scalar]:
        index = at[axis] + (starts.at(at[0]) if starts else 0)
        return replaced(at, axis, index % computed(cache.shape[axis]) if mode == "circular" else index)

    return _scatter(cache, with_shape(update, replaced(cache.shape, axis, update.shape[axis])), target, "none")
