"""Reductions and running totals."""

import operator
from collections.abc import Callable, Sequence

from anyshape.ir import types
from anyshape.onnx.arrays.broadcasting import astype, elementwise, spread
from anyshape.onnx.arrays.control import repeat, stacked
from anyshape.onnx.arrays.folding import axes_of
from anyshape.onnx.arrays.loops import Combiner, Formula, compute, dims, flip, identity, positions, reduce, same
from anyshape.onnx.arrays.scalars import (
    Scalar,
    exp,
    is_float,
    is_nan,
    larger,
    limits,
    log,
    power,
    scalar,
    smaller,
    sqrt,
    where,
    widened,
)
from anyshape.onnx.arrays.sizes import computed, require
from anyshape.onnx.arrays.tensors import Tensor, count_of, empty, filled, replaced, sizes_tensor
from anyshape.onnx.arrays.views import narrow, pad, paste, pick, reshape
from anyshape.onnx.graphs import Node
from anyshape.onnx.ops.shapes import Numbers
from anyshape.onnx.registry import lowers
from anyshape.symbolic.conditions import less
from anyshape.symbolic.sizes import Size, maximum, minimum

Reduction = Callable[[Tensor, Sequence[int]], Tensor]
"""Reduces some axes to size 1. Half floats may come out as f32."""


def total(x: Tensor, axes: Sequence[int], term: Formula = same) -> Tensor:
    return reduce(x, axes, operator.add, lambda a: term(a.to(widened(x.element))))


def mean(x: Tensor, axes: Sequence[int], term: Formula = same) -> Tensor:
    count = count_of([x.shape[axis] for axis in axes])
    return elementwise(lambda sum: sum / computed(count, sum.element), total(x, axes, term))


def _real(a: Scalar) -> Scalar:
    return a if is_float(a.element) else a.to(types.f64)


def norm(x: Tensor, axes: Sequence[int], p: int) -> Tensor:
    return elementwise(lambda sum: root(sum, p), total(x, axes, lambda a: magnitude(_real(a), p)))


def magnitude(a: Scalar, p: int) -> Scalar:
    return abs(a) if p == 1 else a * a if p == 2 else power(abs(a), p)


def root(a: Scalar, p: int) -> Scalar:
    return a if p == 1 else sqrt(a) if p == 2 else power(a, 1 / p)


def _log_sum_exp(x: Tensor, axes: Sequence[int]) -> Tensor:
    x = elementwise(lambda a: _real(a.to(widened(x.element))), x)
    shift = elementwise(lambda top: where(abs(top) < float("inf"), top, 0), reduce(x, axes, larger))
    sums = total(elementwise(lambda a, top: exp(a - top), x, shift), axes)
    return elementwise(lambda sum, top: log(sum) + top, sums, shift)


_REDUCTIONS: dict[str, Reduction] = {
    "ReduceSum": total,
    "ReduceMean": lambda x, axes: mean(x, axes, _real),
    "ReduceMax": lambda x, axes: reduce(x, axes, larger),
    "ReduceMin": lambda x, axes: reduce(x, axes, smaller),
    "ReduceProd": lambda x, axes: reduce(x, axes, operator.mul, lambda a: a.to(widened(x.element))),
    "ReduceL1": lambda x, axes: total(x, axes, abs),
    "ReduceL2": lambda x, axes: norm(x, axes, 2),
    "ReduceSumSquare": lambda x, axes: total(x, axes, lambda a: a * a),
    "ReduceLogSum": lambda x, axes: elementwise(lambda sum: log(_real(sum)), total(x, axes)),
    "ReduceLogSumExp": _log_sum_exp,
}
_ON_SIZES: dict[str, Callable[..., Size]] = {
    "ReduceSum": lambda *sizes: sum(sizes),
    "ReduceProd": lambda *sizes: count_of(sizes),
    "ReduceMax": maximum,
    "ReduceMin": minimum,
}


def _dropped(x: Tensor, axes: Sequence[int], keep: int) -> Tensor:
    return x if keep else reshape(x, [size for axis, size in enumerate(x.shape) if axis not in axes])


@lowers(*_REDUCTIONS)
def reduce_(
    x: Tensor, axes: Numbers | None = None, *, keepdims: int, noop_with_empty_axes: int = 0, node: Node
) -> Tensor:
    reduced = sorted({x.axis(axis) for axis in axes_of(axes or [])} or range(0 if noop_with_empty_axes else x.rank))
    is_shape = x.element is types.i64 and x.rank == len(reduced) == 1 and x.count != 0
    if is_shape and x.known is not None and node.op_type in _ON_SIZES:
        result = sizes_tensor([_ON_SIZES[node.op_type](*x.known.tolist())])
    else:
        result = astype(_REDUCTIONS[node.op_type](x, reduced), x.element)
    return _dropped(result, reduced, keepdims)


def position_of_best(x: Tensor, axis: int, best: Combiner, last: bool = False) -> Tensor:
    """Where along `axis` the `best` element is. As in NumPy, a NaN beats every number."""

    def candidate(a: Scalar, top: Scalar) -> Scalar:
        found = a.equals(top) | is_nan(a) if is_float(a.element) else a.equals(top)
        return where(found, positions(axis + 1)[axis].to(types.i64), limits(types.i64)[not last])

    counters = dims(x.rank)
    top = spread(reduce(x, [axis], best), x.shape, counters)
    found = compute(x.shape, candidate, x[counters], top, over=[axis], combine=larger if last else smaller)
    return reshape(found, replaced(x.shape, axis, 1))


@lowers("ArgMax", "ArgMin")
def arg_best(x: Tensor, *, axis: int, keepdims: int, select_last_index: int = 0, node: Node) -> Tensor:
    axis, best = x.axis(axis), larger if node.op_type == "ArgMax" else smaller
    require(less(0, x.shape[axis]), "an axis that is not empty")
    return _dropped(position_of_best(x, axis, best, bool(select_last_index)), [axis], keepdims)


def running(x: Tensor, axis: int, combine: Combiner) -> Tensor:
    """Each element combined with all that come before it along `axis`."""
    outer, length, inner = count_of(x.shape[:axis]), x.shape[axis], count_of(x.shape[axis + 1 :])
    terms, start = reshape(x, [outer, length, inner]), identity(combine, x.element)

    def by_elements(row: Scalar) -> Tensor:
        def step(i: Scalar, total: Scalar, totals: Tensor) -> tuple[Scalar, Tensor]:
            total = combine(total, terms.at(row, i, 0))
            return total, totals.put([i, 0], total)

        return repeat(length, step, scalar(start, x.element), empty([length, 1], x.element))[1]

    def by_vectors(row: Scalar) -> Tensor:
        def step(i: Scalar, total: Tensor, totals: Tensor) -> tuple[Tensor, Tensor]:
            total = elementwise(combine, total, narrow(pick(terms, row), 0, i, 1))
            return total, paste(totals, [i], total)

        return repeat(length, step, filled([1, inner], start, x.element), empty([length, inner], x.element))[1]

    return reshape(stacked(terms.shape, x.element, by_elements if inner == 1 else by_vectors), x.shape)


@lowers("CumSum", "CumProd")
def cumulative(x: Tensor, axis: Tensor, *, exclusive: int, reverse: int, node: Node) -> Tensor:
    (along,) = map(x.axis, axes_of(axis))
    combine = operator.add if node.op_type == "CumSum" else operator.mul
    terms = astype(flip(x, along) if reverse else x, widened(x.element))
    if exclusive:
        shifted = pad(terms, replaced([0] * x.rank, along, 1), [], identity(combine, x.element))
        terms = narrow(shifted, along, 0, x.shape[along])
    totals = astype(running(terms, along, combine), x.element)
    return flip(totals, along) if reverse else totals
