"""Pools: reductions over a sliding window."""

import math
import operator
from collections.abc import Sequence
from dataclasses import replace

from anyshape.ir import types
from anyshape.onnx.arrays.broadcasting import astype, elementwise
from anyshape.onnx.arrays.control import for_each
from anyshape.onnx.arrays.folding import sizes_of
from anyshape.onnx.arrays.loops import Combiner, Formula, accumulate, dims, positions, raveled, reduce, same, tabulate
from anyshape.onnx.arrays.scalars import (
    Operand,
    Scalar,
    is_float,
    is_nan,
    larger,
    limits,
    scalar,
    smaller,
    where,
    widened,
)
from anyshape.onnx.arrays.scopes import refusal
from anyshape.onnx.arrays.sizes import computed
from anyshape.onnx.arrays.tensors import Tensor, count_of, filled
from anyshape.onnx.arrays.views import flatten, reshape, with_shape
from anyshape.onnx.graphs import Node
from anyshape.onnx.ops.reductions import magnitude, mean, norm, root
from anyshape.onnx.ops.windows import Ints, Window, indices, padded, windows_of
from anyshape.onnx.registry import lowers


def _pool(x: Tensor, windows: Sequence[Window], combine: Combiner, term: Formula = same, fill: Operand = 0) -> Tensor:
    lead, counters = x.rank - len(windows), dims(x.rank + len(windows))
    read = padded(x, windows, fill)[[*counters[:lead], *indices(windows, counters[lead:], counters[x.rank :])]]
    shape = [*x.shape[:lead], *(window.count for window in windows)]
    return accumulate(shape, [window.taps for window in windows], term, read, combine=combine)


@lowers("MaxPool", "LpPool")
@lowers("AveragePool", limits="Not with `ceil_mode`, `count_include_pad` and `dilations` together")
def pool(
    x: Tensor,
    *,
    auto_pad: str,
    kernel_shape: list[int],
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Ints = None,
    p: int = 0,
    pads: Ints = None,
    storage_order: int = 0,
    strides: Ints = None,
    node: Node,
) -> Tensor | tuple[Tensor, Tensor]:
    windows, wide = (
        windows_of(x.shape[2:], kernel_shape, strides, dilations, pads, auto_pad, ceil_mode),
        widened(x.element),
    )
    if node.op_type == "MaxPool":
        top = _pool(x, windows, larger, fill=limits(x.element)[0])
        return (top, _sources(x, top, windows, bool(storage_order))) if node.wants(1) else top
    if node.op_type == "LpPool":
        sums = _pool(x, windows, operator.add, lambda a: magnitude(a.to(wide), p))
        return elementwise(lambda sum: root(sum, p).to(x.element), sums)
    if count_include_pad and any(w.overhang and w.dilation > 1 for w in windows):
        # Both ONNX Runtime and PyTorch leave a window's overhang out of the count, and ONNX's reference does not.
        # PyTorch settles that for what it can export, but it has no dilations.
        raise refusal("ceil_mode with count_include_pad and dilations has no agreed meaning, and is not supported")
    sums = _pool(x, windows, operator.add, lambda a: a.to(wide))
    counted = (
        [replace(w, size=w.before + w.size + w.after, before=0, after=0) for w in windows]
        if count_include_pad
        else windows
    )
    if all(w.before == w.after == w.overhang == 0 for w in counted):
        return elementwise(lambda sum: (sum / computed(count_of(kernel_shape), wide)).to(x.element), sums)
    counts = tabulate(sums.shape[2:], lambda *at: math.prod(map(_taps_inside, counted, at), start=scalar(1)).to(wide))
    return elementwise(lambda sum, count: (sum / count).to(x.element), sums, counts)


def _taps_inside(window: Window, place: Scalar) -> Scalar:
    start = place * window.stride - computed(window.before)
    first = larger(-(start // window.dilation), 0)
    last = smaller((computed(window.size - 1) - start) // window.dilation, computed(window.taps - 1))
    return last - first + 1


def _sources(x: Tensor, top: Tensor, windows: Sequence[Window], column_major: bool) -> Tensor:
    """The flat index in `x` of the first element of each window that is its maximum."""
    rank = len(windows)

    def candidate(a: Scalar, best: Scalar) -> Scalar:
        n, c, *at = positions(2 + 2 * rank)
        source = [index - computed(w.before) for w, index in zip(windows, indices(windows, at, at[rank:]))]
        found = a.equals(best) | is_nan(a) if is_float(a.element) else a.equals(best)
        for index, window in zip(source, windows):
            found &= (index >= 0) & (index < computed(window.size))
        return where(found, raveled([n, c, *source], x.shape).to(types.i64), limits(types.i64)[1])

    n, c, *at = dims(2 + 2 * rank)
    reads = padded(x, windows)[[n, c, *indices(windows, at, at[rank:])]], top[[n, c, *at[:rank]]]
    first = accumulate(top.shape, [window.taps for window in windows], candidate, *reads, combine=smaller)

    def transposed(index: Scalar) -> Scalar:
        reversed_position = []
        for size in reversed(x.shape[2:]):
            index, i = index // computed(size), index % computed(size)
            reversed_position.append(i)
        return raveled([index, *reversed_position], [0, *reversed(x.shape[2:])])

    return elementwise(transposed, first) if column_major else first


@lowers("GlobalAveragePool")
def global_average_pool(x: Tensor) -> Tensor:
    return astype(mean(x, range(2, x.rank)), x.element)


@lowers("GlobalMaxPool")
def global_max_pool(x: Tensor) -> Tensor:
    return reduce(x, range(2, x.rank), larger)


@lowers("GlobalLpPool")
def global_lp_pool(x: Tensor, *, p: int) -> Tensor:
    return astype(norm(x, range(2, x.rank), p), x.element)


@lowers("MaxUnpool")
def max_unpool(
    x: Tensor,
    sources: Tensor,
    output_shape: Tensor | None = None,
    *,
    kernel_shape: list[int],
    pads: Ints = None,
    strides: Ints = None,
) -> Tensor:
    windows = windows_of(x.shape[2:], kernel_shape, strides, None, pads)
    natural = [*x.shape[:2], *(w.index(w.size - 1, w.taps) - w.before - w.after for w in windows)]
    shape = sizes_of(output_shape) if output_shape else natural
    values, targets = flatten(x), flatten(with_shape(sources, x.shape))
    blank = filled([count_of(shape)], 0, x.element)
    return reshape(for_each([x.count], lambda at, y: y.put([targets.at(*at)], values.at(*at)), blank), shape)
