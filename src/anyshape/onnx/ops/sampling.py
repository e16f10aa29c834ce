"""Ops that sample an image between its pixels, at positions that the data gives."""

import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import reduce

from anyshape.ir import types
from anyshape.onnx.arrays.broadcasting import astype, elementwise
from anyshape.onnx.arrays.control import for_each
from anyshape.onnx.arrays.folding import sizes_of
from anyshape.onnx.arrays.loops import (
    Combiner,
    accumulate,
    compute,
    dims,
    element_or_zero,
    positions,
    raveled,
    tabulate,
)
from anyshape.onnx.arrays.scalars import (
    Scalar,
    ceil,
    clamp,
    floor,
    is_float,
    larger,
    round_even,
    scalar,
    smaller,
    where,
    widened,
)
from anyshape.onnx.arrays.sizes import computed, new_size
from anyshape.onnx.arrays.tensors import Tensor, count_of, filled
from anyshape.onnx.arrays.views import paste, pick, reshape, unsqueeze, with_shape
from anyshape.onnx.graphs import choice
from anyshape.onnx.ops.convolutions import convolve, kernel_of, with_bias
from anyshape.onnx.ops.resize import cubic, index_below, linear
from anyshape.onnx.ops.windows import Ints, Window, windows_of
from anyshape.onnx.registry import lowers
from anyshape.symbolic.sizes import Size

Taps = list[tuple[Scalar, Scalar | int]]
"""The whole coordinates around a point on one axis, each with its weight."""


def _linear_taps(x: Scalar) -> Taps:
    return [(at, linear(at - x)) for at in (floor(x), floor(x) + 1)]


def _cubic_taps(x: Scalar) -> Taps:
    return [(at, cubic(at - x)) for at in (floor(x) + k for k in range(-1, 3))]


_MODES: dict[str, Callable[[Scalar], Taps]] = {
    "nearest": lambda x: [(round_even(x), 1)],
    **dict.fromkeys(["linear", "bilinear"], _linear_taps),
    **dict.fromkeys(["cubic", "bicubic"], _cubic_taps),
}


def _terms(x: Tensor, leading: Sequence[Scalar], taps: Sequence[Taps]) -> Iterator[Scalar]:
    """Each pixel around a point, times its weight. Outside the image a pixel is 0."""
    indexed = [[(index_below(at, size, 1), weight) for at, weight in axis] for axis, size in zip(taps, x.shape[2:])]
    for corner in itertools.product(*indexed):
        position, weights = zip(*corner)
        pixel = element_or_zero(x, leading, position)
        yield pixel.to(widened(x.element)) * math.prod(weights)


def _sample(x: Tensor, leading: Sequence[Scalar], taps: Sequence[Taps]) -> Scalar:
    return reduce(operator.add, _terms(x, leading, taps))


@lowers("GridSample")
def grid_sample(x: Tensor, grid: Tensor, *, align_corners: int, mode: str, padding_mode: str) -> Tensor:
    rank, real = x.rank - 2, widened(grid.element)
    grid = with_shape(grid, [x.shape[0], *grid.shape[1 : 1 + rank], rank])
    inset = 0 if align_corners else 0.5

    def reflected(at: Scalar, last: Scalar) -> Scalar:
        period = 2 * (last + 2 * inset)
        phase = where(period > 0, (at + inset) % period, 0)
        return smaller(phase, period - phase) - inset

    borders = {"zeros": lambda at, last: at, "border": lambda at, last: clamp(at, 0, last), "reflection": reflected}
    border = choice(borders, padding_mode, "padding_mode")

    def taps(unit: Scalar, size: Size) -> Taps:
        last = computed(size - 1, real)
        at = (unit.to(real) + 1) / 2 * (last + 2 * inset) - inset
        at = clamp(reflected(at, last), -inset, last + inset) if border is reflected else at
        return [(border(whole, last), weight) for whole, weight in choice(_MODES, mode, "mode")(at)]

    def element(*point: Scalar) -> Scalar:
        return _sample(pixels, positions(2), list(map(taps, reversed(point), x.shape[2:]))).to(x.element)

    pixels = x if is_float(x.element) else astype(x, types.f64)
    n, _, *at = dims(x.rank)
    return compute(
        [*x.shape[:2], *grid.shape[1:-1]], element, *(pick(grid, k, rank + 1)[[n, *at]] for k in range(rank))
    )


_POOLS: dict[str, Combiner] = {"avg": operator.add, "max": larger}


@lowers("RoiAlign")
def roi_align(
    x: Tensor,
    regions: Tensor,
    images: Tensor,
    *,
    mode: str,
    output_height: int,
    output_width: int,
    sampling_ratio: int,
    spatial_scale: float,
    coordinate_transformation_mode: str = "output_half_pixel",
) -> Tensor:
    real, bins = widened(x.element), (output_height, output_width)
    regions, shape = with_shape(regions, [images.count, 4]), [x.shape[1], *bins]
    is_centered, combine = coordinate_transformation_mode == "half_pixel", choice(_POOLS, mode, "mode")

    def pool(at: list[Scalar], pooled: Tensor) -> Tensor:
        left, top, right, bottom = (regions.at(*at, k).to(real) * spatial_scale - 0.5 * is_centered for k in range(4))
        extents = [extent if is_centered else larger(extent, 1) for extent in (bottom - top, right - left)]
        steps = [extent / count for extent, count in zip(extents, bins)]
        samples = [
            sampling_ratio if sampling_ratio > 0 else new_size(larger(ceil(step).to(types.index), 0)) for step in steps
        ]
        image, count = images.at(*at).to(types.index), computed(count_of(samples), real)

        def term() -> Scalar:
            channel, *rest = positions(5)
            taps, inside = [], scalar(1, types.i1)
            for start, step, n, size, cell, k in zip((top, left), steps, samples, x.shape[2:], rest, rest[2:]):
                point = start + step * cell + (k.to(real) + 0.5) * step / computed(n, real)
                inside &= (point >= -1) & (point <= computed(size, real))
                taps.append(_linear_taps(clamp(point, 0, computed(size - 1, real))))
            return where(inside, reduce(combine, _terms(x, [image, channel], taps)), 0)

        values = accumulate(shape, samples, term, combine=combine)
        values = elementwise(lambda a: where(count > 0, a / count if mode == "avg" else a, 0).to(x.element), values)
        return paste(pooled, at, unsqueeze(values, 0))

    return for_each([images.count], pool, filled([images.count, *shape], 0, x.element))


@lowers("DeformConv")
def deform_conv(
    x: Tensor,
    w: Tensor,
    offsets: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    *,
    group: int,
    offset_group: int,
    dilations: Ints = None,
    kernel_shape: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Tensor:
    w, rank = kernel_of(x, w, kernel_shape), x.rank - 2
    (batch, channels, *_), kernel = x.shape, w.shape[2:]
    windows = windows_of(x.shape[2:], kernel, strides, dilations, pads)
    places, area = [window.count for window in windows], count_of(kernel)
    offsets = with_shape(offsets, [batch, offset_group * area * rank, *places])

    def sample(n: Scalar, c: Scalar, *rest: Scalar) -> Scalar:
        tap, place = rest[:rank], rest[rank:]
        entry = c // computed(channels // offset_group) * computed(area) + raveled(tap, kernel)
        taps = []
        for axis, window in enumerate(windows):
            whole = window.index(place[axis], tap[axis]) - computed(window.before)
            taps.append(_linear_taps(offsets.at(n, entry * rank + axis, *place).to(widened(x.element)) + whole))
        value = _sample(x, [n, c], taps).to(x.element)
        return value * mask.at(n, entry, *place) if mask else value

    # With every tap's sample as a channel of its own, what is left is a convolution of size 1.
    columns = reshape(tabulate([batch, channels, *kernel, *places], sample), [batch, channels * area, *places])
    weights = reshape(w, [w.shape[0], w.shape[1] * area, *[1] * rank])
    return with_bias(convolve(columns, weights, [Window(size, 1) for size in places], group), bias)


@lowers("AffineGrid")
def affine_grid(theta: Tensor, size: Tensor, *, align_corners: int) -> Tensor:
    batch, _, *extents = sizes_of(size)
    theta, wide = with_shape(theta, [batch, len(extents), len(extents) + 1]), widened(theta.element)

    def coordinate(i: Scalar, extent: Size) -> Scalar:
        count = computed(extent, wide)
        return (2 * i.to(wide) + 1 - count) / (larger(count - 1, 1) if align_corners else count)

    def element(image: Scalar, *place: Scalar) -> Scalar:
        point = [*map(coordinate, place, extents)][::-1]
        *slopes, shift = (theta.at(image, place[-1], k).to(wide) for k in range(len(point) + 1))
        return reduce(operator.add, map(operator.mul, slopes, point), shift).to(theta.element)

    return tabulate([batch, *extents, len(extents)], element)
