"""Convolutions, plain and transposed."""

import operator
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from math import lcm
from typing import NamedTuple

from anyshape.ir import types
from anyshape.onnx.arrays.broadcasting import elementwise
from anyshape.onnx.arrays.folding import sizes_of
from anyshape.onnx.arrays.loops import Formula, accumulate, dims, element_or_zero, positions, tabulate, transpose
from anyshape.onnx.arrays.scalars import Operand, Scalar, scalar, where, widened
from anyshape.onnx.arrays.sizes import agreed, computed
from anyshape.onnx.arrays.tensors import Tensor, check_rank, count_of, filled
from anyshape.onnx.arrays.views import along, concat, narrow, pad, reshape, with_shape
from anyshape.onnx.graphs import choice
from anyshape.onnx.ops.activations import sigmoid
from anyshape.onnx.ops.shapes import bordered
from anyshape.onnx.ops.windows import Ints, Window, halves, indices, padded, windows_of
from anyshape.onnx.registry import lowers
from anyshape.symbolic.sizes import Size, maximum


def kernel_of(x: Tensor, w: Tensor, kernel_shape: Ints) -> Tensor:
    """The weights, with whatever `kernel_shape` adds to what is known of their shape."""
    check_rank(w, x.rank)
    return with_shape(w, [*w.shape[:2], *(kernel_shape or w.shape[2:])])


def convolve(
    x: Tensor, w: Tensor, windows: Sequence[Window], groups: int, product: Formula = operator.mul, fill: Operand = 0
) -> Tensor:
    """One contraction of `x` [batch, channels, ...] with `w` [features, channels / groups, ...]."""
    (batch, channels, *_), (features, depth, *kernel) = x.shape, w.shape
    agreed(channels, depth * groups, "the channels of its input and of its weights")
    x, places = padded(x, windows, fill), [window.count for window in windows]
    # Loops that one group or one channel to a group would make trivial are left out.
    group_loop = [groups] if groups > 1 else []
    feature_loop = [] if group_loop and features == groups else [features // groups]
    channel_loop = [] if group_loop and depth == 1 else [depth]
    x = reshape(x, [batch, *group_loop, *channel_loop, *x.shape[2:]])
    w = reshape(w, [*group_loop, *feature_loop, *channel_loop, *kernel])
    loops: Sequence[Sequence[Size]] = [batch], group_loop, feature_loop, places, channel_loop, kernel
    counters = iter(dims(sum(map(len, loops))))
    n, g, f, o, c, k = ([next(counters) for _ in loop] for loop in loops)
    reads = x[[*n, *g, *c, *indices(windows, o, k)]], w[[*g, *f, *c, *k]]
    result = accumulate([batch, *group_loop, *feature_loop, *places], [*channel_loop, *kernel], product, *reads)
    return reshape(result, [batch, features, *places])


def with_bias(y: Tensor, bias: Tensor | None) -> Tensor:
    return elementwise(operator.add, y, along(with_shape(bias, [y.shape[1]]), 1, y.rank)) if bias else y


@lowers("Conv")
def conv(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: str,
    group: int,
    dilations: Ints = None,
    kernel_shape: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Tensor:
    w = kernel_of(x, w, kernel_shape)
    return with_bias(
        convolve(x, w, windows_of(x.shape[2:], w.shape[2:], strides, dilations, pads, auto_pad), group), bias
    )


@lowers("CausalConvWithState")
def causal_conv_with_state(
    x: Tensor, w: Tensor, bias: Tensor | None = None, past: Tensor | None = None, *, activation: str, dilation: int = 1
) -> tuple[Tensor, Tensor]:
    (batch, channels, length), taps = x.shape, w.shape[-1]
    kept = (taps - 1) * dilation
    history = concat([with_shape(past, [batch, channels, kept]), x], 2) if past else pad(x, [kept], [0])
    n, c, t, k = dims(4)
    kernels = reshape(with_shape(w, [channels, 1, taps]), [channels, taps])
    y = with_bias(accumulate(x.shape, [taps], operator.mul, history[n, c, t + k * dilation], kernels[c, k]), bias)
    if choice({"none": False, "silu": True, "swish": True}, activation, "activation"):
        y = elementwise(lambda a: a * sigmoid(a.to(widened(a.element))), y)
    return y, narrow(history, 2, length, kept)


@lowers("ConvTranspose")
def conv_transpose(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: str,
    group: int,
    dilations: Ints = None,
    kernel_shape: Ints = None,
    output_padding: Ints = None,
    output_shape: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Tensor:
    w, rank = kernel_of(x, w, kernel_shape), x.rank - 2
    windows = windows_of(x.shape[2:], w.shape[2:], strides, dilations, pads, auto_pad)
    whole = _spread_out(x, w, windows, group)
    low: list[Size] = [0, 0]
    high: list[Size] = [0, 0]
    for axis, (window, extra) in enumerate(zip(windows, output_padding or [0] * rank, strict=True)):
        natural = window.index(window.size - 1, window.taps - 1) + 1 + extra
        before, after = window.before, window.after
        if output_shape or auto_pad.startswith("SAME"):
            excess = natural - (output_shape[axis - rank] if output_shape else window.size * window.stride)
            before = halves(maximum(excess, 0), auto_pad)[0]
            after = excess - before
        low.append(-before)
        high.append(natural - after - whole.shape[2 + axis])
    return with_bias(bordered(whole, low, high), bias)


class _Run(NamedTuple):
    """Neighbouring phases that have the same taps. A zero for a missing tap would turn an infinity into a NaN."""

    first_phase: int
    phases: int
    first_tap: int
    taps: Size
    spacing: int = 1

    def window(self, size: Size, all_taps: Size, step: int) -> Window:
        before, after = all_taps - 1 - self.first_tap, self.first_tap + (self.taps - 1) * self.spacing
        return Window(size, self.taps, 1, self.spacing * step, before * step, after * step)


def _spread_out(x: Tensor, w: Tensor, windows: Sequence[Window], groups: int) -> Tensor:
    """The transposed convolution before any cropping.

    Output `q * stride + r` is an ordinary convolution at `q` with the taps that are `r` modulo the stride. Each such
    phase becomes a feature of a convolution, so no zeros are put between the inputs.
    """
    rank, phases = len(windows), [window.stride for window in windows]
    channels, features = agreed(x.shape[1], w.shape[0], "the channels of its input and of its weights"), w.shape[1]
    depth = channels // groups
    steps = [window.dilation if window.stride == 1 else 1 for window in windows]
    taps = [(window.span - 1) // (window.stride * step) + 1 for window, step in zip(windows, steps)]
    batch, places = x.shape[0], [window.size + (n - 1) * step for window, n, step in zip(windows, taps, steps)]

    def weight(runs: Sequence[_Run], g: Scalar, f: Scalar, *rest: Scalar) -> Scalar:
        exists, source = scalar(1, types.i1), []
        for window, run, step, count, phase, tap in zip(windows, runs, steps, taps, rest, rest[rank + 1 :]):
            from_last = computed(count - 1 - run.first_tap) - tap * run.spacing
            offset = from_last * (window.stride * step) + phase + run.first_phase
            source.append(offset // window.dilation)
            exists &= (source[-1] * window.dilation).equals(offset)
        return where(exists, element_or_zero(w, [g * computed(depth) + rest[rank], f], source), 0)

    def convolved(*runs: _Run) -> Tensor:
        if (axis := len(runs)) < rank:
            return concat([convolved(*runs, run) for run in _runs(windows[axis], taps[axis])], 2 + axis)
        own_phases, own_taps = [run.phases for run in runs], [run.taps for run in runs]
        shape = [batch, groups * features, *own_phases, *places]
        if 0 in own_taps:
            return filled(shape, 0, x.element)
        weights = tabulate([groups, features, *own_phases, depth, *own_taps], partial(weight, runs))
        weights = reshape(weights, [groups * features * count_of(own_phases), depth, *own_taps])
        return reshape(convolve(x, weights, [*map(_Run.window, runs, x.shape[2:], taps, steps)], groups), shape)

    interleaved = transpose(convolved(), [0, 1, *(2 + axis + part for axis in range(rank) for part in (rank, 0))])
    return reshape(interleaved, [batch, groups * features, *map(operator.mul, places, phases)])


def _runs(window: Window, all_taps: Size) -> Iterator[_Run]:
    if window.stride == 1 or not (isinstance(window.taps, int) and isinstance(all_taps, int)):
        yield _Run(0, window.stride, 0, all_taps)
        return
    offsets, spacing = range(0, window.taps * window.dilation, window.dilation), lcm(window.stride, window.dilation)

    def taps_of(phase: int) -> list[int]:
        return [tap for tap in range(all_taps) if (all_taps - 1 - tap) * window.stride + phase in offsets]

    for taps, (first, *others) in groupby(range(window.stride), taps_of):
        yield _Run(first, 1 + len(others), min(taps, default=0), len(taps), spacing // window.stride)


@lowers("Col2Im")
def col2im(
    x: Tensor,
    image_shape: Tensor,
    block_shape: Tensor,
    *,
    dilations: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Tensor:
    image, block = sizes_of(image_shape), sizes_of(block_shape)
    windows, rank = windows_of(image, block, strides, dilations, pads), len(image)
    batch, rows, _ = x.shape
    shape = [batch, rows // count_of(block), *image]
    columns = reshape(x, [*shape[:2], *block, *(window.count for window in windows)])

    def term() -> Scalar:
        n, c, *at = positions(2 + 2 * rank)
        places = []
        for window, pixel, tap in zip(windows, at, at[rank:]):
            start = pixel + computed(window.before) - tap * window.dilation
            places.append(where((start % window.stride).equals(0), start // window.stride, -1))
        return element_or_zero(columns, [n, c, *at[rank:]], places)

    return accumulate(shape, block, term)
