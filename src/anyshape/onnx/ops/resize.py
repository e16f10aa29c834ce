"""Resize, one axis at a time: a table of source positions and weights, and a gather that applies it."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from itertools import product

import numpy as np

from anyshape.ir import types
from anyshape.ir.types import Type
from anyshape.onnx.arrays.broadcasting import astype, elementwise
from anyshape.onnx.arrays.folding import constant_of, sizes_of
from anyshape.onnx.arrays.loops import accumulate, compute, dims, positions, remap_by_tables, same, tabulate
from anyshape.onnx.arrays.scalars import (
    Scalar,
    ceil,
    clamp,
    floor,
    is_float,
    larger,
    limits,
    round_even,
    scalar,
    smaller,
    where,
    widened,
)
from anyshape.onnx.arrays.scopes import refusal
from anyshape.onnx.arrays.sizes import check, computed, is_same, new_size
from anyshape.onnx.arrays.tensors import Tensor, constant, replaced
from anyshape.onnx.arrays.views import along, pick, reshape, with_shape
from anyshape.onnx.graphs import Node, choice
from anyshape.onnx.ops.reductions import total
from anyshape.onnx.registry import lowers
from anyshape.symbolic.sizes import Size, exact_quotient

Kernel = Callable[[Scalar], Scalar]
"""The weight of a sample at some distance."""


def linear(distance: Scalar) -> Scalar:
    return larger(1 - abs(distance), 0)


def cubic(distance: Scalar, a: float = -0.75) -> Scalar:
    x = abs(distance)
    return where(x <= 1, ((a + 2) * x - (a + 3)) * x * x + 1, where(x < 2, a * (((x - 5) * x + 8) * x - 4), 0))


def index_below(x: Scalar, length: Size, margin: int = 0) -> Scalar:
    """`x` rounded down, and kept within `margin` of an axis of `length`. A NaN goes to the low end."""
    return floor(where(x > -margin, smaller(x, computed(length - 1 + margin, x.element)), -margin)).to(types.index)


def _real(size: Size) -> Scalar:
    return computed(size, types.f64)


@dataclass(frozen=True)
class Axis:
    """How one axis is resized. Its scale is `grown / shrunk`, kept apart so that exact positions come out exact."""

    source: Size
    target: Size
    grown: Scalar
    shrunk: Scalar
    whole_scale: int | None = None
    """The scale, if it is known to be a whole number."""
    crop: tuple[Scalar, Scalar] | None = None
    precision: Type = types.f64

    def unscaled(self, i: Scalar) -> Scalar:
        return (i * self.shrunk / self.grown).to(self.precision).to(types.f64)

    def half_pixel(self, i: Scalar) -> Scalar:
        return self.unscaled(i + 0.5) - 0.5

    def symmetric(self, i: Scalar) -> Scalar:
        return (_real(self.source) - self.unscaled(_real(self.target))) / 2 + self.half_pixel(i)

    def corners(self, i: Scalar) -> Scalar:
        return i * _real(self.source - 1) / larger(_real(self.target - 1), 1)

    def cropped(self, i: Scalar) -> Scalar:
        last = _real(self.source - 1)
        start, end = self.crop or (_real(0), _real(1))
        return start * last + (end - start) * where(_real(self.target) > 1, self.corners(i), last / 2)


Coordinates = Callable[[Axis, Scalar], Scalar]
_COORDINATES: dict[str, Coordinates] = {
    "half_pixel": Axis.half_pixel,
    "half_pixel_symmetric": Axis.symmetric,
    "pytorch_half_pixel": lambda axis, i: where(_real(axis.target) > 1, axis.half_pixel(i), 0),
    "align_corners": Axis.corners,
    "asymmetric": Axis.unscaled,
    "tf_half_pixel_for_nn": lambda axis, i: axis.unscaled(i + 0.5),
    "tf_crop_and_resize": Axis.cropped,
}
_ROUNDINGS: dict[str, Callable[[Scalar], Scalar]] = {
    "round_prefer_floor": lambda x: ceil(x - 0.5),
    "round_prefer_ceil": lambda x: x + 0.5,
    "floor": lambda x: x,
    "ceil": ceil,
}
"""What to round down, for each way of rounding."""
_REPEATING = {
    ("asymmetric", "floor"),
    ("tf_half_pixel_for_nn", "floor"),
    *product(["half_pixel", "pytorch_half_pixel"], ["round_prefer_floor", "round_prefer_ceil"]),
}
"""The coordinates and roundings with which a whole scale only repeats each element."""


def _scaled_size(size: Size, scale: float | Scalar) -> Size:
    """`floor(size * scale)`, in f32 as in ONNX Runtime."""
    if not isinstance(scale, Scalar):
        if isinstance(size, int):
            return int(np.float32(size) * np.float32(scale))
        if (ratio := Fraction(scale)).denominator <= 256:
            return size * ratio.numerator // ratio.denominator
    return new_size(larger((computed(size, types.f32) * scale).to(types.index), 0))


def _by_scales(x: Tensor, axes: Sequence[int], scales: Tensor) -> dict[int, Axis]:
    known, scales = constant_of(scales), with_shape(scales, [len(axes)])
    factors = [scales.at(k) for k in range(len(axes))] if known is None else known.tolist()
    if known is not None and not (known > 0).all():
        raise refusal(f"needs positive scales, but has {factors}")
    for factor in factors if known is None else ():
        check(factor > 0, "positive scales")

    def scaled(size: Size, factor: float | Scalar) -> Axis:
        whole = int(factor) if isinstance(factor, float) and factor.is_integer() else None
        return Axis(size, _scaled_size(size, factor), scalar(factor, types.f64), _real(1), whole)

    return {axis: scaled(x.shape[axis], factor) for axis, factor in zip(axes, factors)}


def _whole_ratio(new: Size, old: Size) -> int | None:
    ratio = 1 if is_same(old, new) else exact_quotient(new, old) if old != 0 else None
    return ratio if isinstance(ratio, int) and ratio > 0 else None


def _by_sizes(x: Tensor, axes: Sequence[int], sizes: Tensor, policy: str) -> dict[int, Axis]:
    pairs = {axis: (x.shape[axis], size) for axis, size in zip(axes, sizes_of(sizes), strict=True)}
    bound = choice({"stretch": None, "not_larger": smaller, "not_smaller": larger}, policy, "keep_aspect_ratio_policy")
    if bound is None:
        return {
            axis: Axis(old, new, _real(new), _real(old), _whole_ratio(new, old)) for axis, (old, new) in pairs.items()
        }
    scale = reduce(bound, (_real(new) / _real(old) for old, new in pairs.values()))
    return {
        axis: Axis(old, new_size(larger((scale * _real(old) + 0.5).to(types.index), 0)), scale, _real(1))
        for axis, (old, _) in pairs.items()
    }


def _nearest(x: Tensor, plans: dict[int, Axis], source: Callable[[Axis, Scalar], Scalar]) -> Tensor:
    def table(plan: Axis) -> Tensor:
        return tabulate([plan.target], lambda i: index_below(source(plan, i.to(types.f64)), plan.source).to(types.i64))

    return remap_by_tables(x, {axis: table(plan) for axis, plan in plans.items()})


def _repeated(x: Tensor, times: dict[int, int]) -> Tensor:
    """Each element so many times along each axis. Unlike a table, this is plain indexing."""
    extents = [extent for axis, size in enumerate(x.shape) for extent in (size, times.get(axis, 1))]
    grown = compute(extents, same, x[dims(len(extents))[::2]])
    return reshape(grown, [size * times.get(axis, 1) for axis, size in enumerate(x.shape)])


def _interpolated(
    x: Tensor,
    axis: int,
    plan: Axis,
    coordinates: Coordinates,
    kernel: Kernel,
    radius: int,
    antialias: bool,
    exclude: bool,
) -> Tensor:
    reach: Size = radius
    sharpness = smaller(plan.grown / plan.shrunk, 1) if antialias else 1
    if isinstance(sharpness, Scalar):
        reach = new_size(where(sharpness > 0, ceil(radius / sharpness), 0).to(types.index))

    def source(i: Scalar, tap: Scalar) -> Scalar:
        return floor(coordinates(plan, i.to(types.f64))) + (tap - computed(reach - 1))

    def weight(i: Scalar, tap: Scalar) -> Scalar:
        at = source(i, tap)
        value = kernel((at - coordinates(plan, i.to(types.f64))) * sharpness)
        return (where((at >= 0) & (at < _real(plan.source)), value, 0) if exclude else value).to(x.element)

    sources = tabulate([plan.target, 2 * reach], lambda *at: index_below(source(*at), plan.source).to(types.i64))
    weights = tabulate(sources.shape, weight)
    if antialias or exclude:
        weights = elementwise(lambda w, sum: where(sum.equals(0), w, w / sum), weights, total(weights, [1]))

    def term(a: Scalar, w: Scalar) -> Scalar:
        # The axis may turn out to keep its size, as a batch does. Then a NaN must not reach its neighbours.
        return a * w if plan.whole_scale else where(w.equals(0), 0, a * w)

    def weighted(*taps: Scalar) -> Scalar:
        at = positions(x.rank)
        return reduce(operator.add, (term(x.at(*replaced(at, axis, i)), w) for i, w in zip(taps[::2], taps[1::2])))

    shape, (*at, tap) = replaced(x.shape, axis, plan.target), dims(x.rank + 1)
    if antialias:
        return accumulate(shape, [2 * reach], weighted, sources[at[axis], tap], weights[at[axis], tap])
    return compute(shape, weighted, *(pick(y, k, 1)[at[axis]] for k in range(2 * radius) for y in (sources, weights)))


def _extrapolated(y: Tensor, axis: int, plan: Axis, fill: float) -> Tensor:
    places = along(tabulate([plan.target], lambda i: plan.cropped(i.to(types.f64))), axis, y.rank)
    return elementwise(lambda a, at: where((at < 0) | (at > _real(plan.source - 1)), fill, a), y, places)


@lowers("Resize")
def resize(
    x: Tensor,
    roi: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
    *,
    mode: str,
    antialias: int = 0,
    axes: Sequence[int] = (),
    coordinate_transformation_mode: str = "asymmetric",
    cubic_coeff_a: float = 0,
    exclude_outside: int = 0,
    extrapolation_value: float = 0,
    keep_aspect_ratio_policy: str = "stretch",
    nearest_mode: str = "",
    node: Node,
) -> Tensor:
    scales = roi if node.version < 11 else scales
    axes = [x.axis(axis) for axis in axes or range(x.rank)]
    coordinates = choice(_COORDINATES, coordinate_transformation_mode, "coordinate_transformation_mode")
    if sizes and sizes.count != 0:
        plans = _by_sizes(x, axes, sizes, keep_aspect_ratio_policy)
    elif scales:
        plans = _by_scales(x, axes, scales)
        if mode == "nearest":  # A scale of 0.2 is not quite that, but dividing by it in f32 gives the pixel meant.
            plans = {axis: replace(plan, precision=types.f32) for axis, plan in plans.items()}
    else:
        raise refusal("needs either scales or sizes")
    crops = coordinates is Axis.cropped
    if crops and roi and roi.count != 0:
        for k, axis in enumerate(axes):
            plans[axis] = replace(plans[axis], crop=(roi.at(k).to(types.f64), roi.at(k + len(axes)).to(types.f64)))
    plans = {axis: plan for axis, plan in plans.items() if crops or plan.whole_scale != 1}
    times = {axis: plan.whole_scale for axis, plan in plans.items() if plan.whole_scale}
    rule = coordinate_transformation_mode, nearest_mode or "floor"
    if mode == "nearest" and rule in _REPEATING and times.keys() == plans.keys():
        return _repeated(x, times)
    if mode == "nearest":
        rounding = choice(_ROUNDINGS, nearest_mode or "floor", "nearest_mode")

        def source(plan: Axis, i: Scalar) -> Scalar:
            at = coordinates(plan, i)
            # Before opset 11 had a choice, ONNX Runtime rounded up where it shrank.
            return rounding(at) if nearest_mode else where(plan.grown < plan.shrunk, ceil(at), at)

        y = _nearest(x, plans, source)
    else:
        kernels = {"linear": (linear, 1), "bilinear": (linear, 1), "cubic": (lambda d: cubic(d, cubic_coeff_a), 2)}
        y = astype(x, widened(x.element) if is_float(x.element) else types.f64)
        for axis, plan in reversed(plans.items()):
            y = _interpolated(
                y, axis, plan, coordinates, *choice(kernels, mode, "mode"), bool(antialias), bool(exclude_outside)
            )
        y = astype(
            y if is_float(x.element) else elementwise(lambda a: clamp(round_even(a), *limits(x.element)), y), x.element
        )
    for axis, plan in plans.items() if crops else ():
        y = _extrapolated(y, axis, plan, extrapolation_value)
    return y


@lowers("Upsample")
def upsample(x: Tensor, scales: Tensor | list[float], *, mode: str, node: Node) -> Tensor:
    return resize(
        x, scales if isinstance(scales, Tensor) else constant(np.array(scales, "f4"), types.f32), mode=mode, node=node
    )
