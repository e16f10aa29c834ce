"""Fourier transforms, as products with a matrix of twiddle factors, and the mel filter bank."""

import math
import operator

from anyshape.ir import types
from anyshape.onnx.arrays.broadcasting import astype, elementwise
from anyshape.onnx.arrays.folding import axes_of, size_of
from anyshape.onnx.arrays.loops import accumulate, dims, tabulate
from anyshape.onnx.arrays.scalars import Scalar, cos, expm1, floor, log1p, sin, where, widened
from anyshape.onnx.arrays.sizes import computed, require
from anyshape.onnx.arrays.tensors import Tensor, replaced
from anyshape.onnx.arrays.views import narrow, unsqueeze, with_shape
from anyshape.onnx.graphs import element_type
from anyshape.onnx.registry import lowers
from anyshape.symbolic.conditions import any_of, equal, less
from anyshape.symbolic.sizes import Size, minimum

_QUADRATIC = "A transform of length n takes time and memory in proportion to n²"


def _transform(x: Tensor, axis: int, length: Size, inverse: bool, onesided: bool) -> Tensor:
    """The transform along `axis`. The last axis of `x` and of the result holds real and imaginary parts."""
    parts, half, to_real = x.shape[-1], length // 2 + 1, inverse and onesided
    require(any_of(equal(parts, 1), equal(parts, 2)), "a last axis of size 1 or 2", parts)
    require(less(0, length), "a positive length", length)
    used, wide = minimum(x.shape[axis], half if to_real else length), widened(x.element)

    def twiddle(j: Scalar, source_part: Scalar, k: Scalar, target_part: Scalar) -> Scalar:
        n = computed(length)
        angle = (j * k % n).to(types.f64) * (2 * math.pi if inverse else -2 * math.pi) / n
        # The first and middle bins of a real signal are exactly real, and models take their phase.
        sine = where((2 * j * k % n).equals(0), 0, sin(angle))
        factor = where(source_part.equals(target_part), cos(angle), sine * (target_part - source_part))
        if to_real:  # Each bin but the first and the middle one also stands for its mirror image.
            factor = where((2 * j % n).equals(0), factor, 2 * factor)
        return (factor / n if inverse else factor).to(wide)

    matrix = tabulate([used, parts, half if onesided and not inverse else length, 1 if to_real else 2], twiddle)
    shape = [*replaced(x.shape[:-1], axis, matrix.shape[2]), matrix.shape[3]]
    *at, target_part, j, source_part = dims(x.rank + 2)
    signal = astype(narrow(x, axis, 0, used), wide)[[*replaced(at, axis, j), source_part]]
    return astype(
        accumulate(shape, [used, parts], operator.mul, signal, matrix[j, source_part, at[axis], target_part]), x.element
    )


@lowers("DFT", limits=_QUADRATIC)
def dft(
    x: Tensor, length: Tensor | None = None, axis: Tensor | int | None = None, *, inverse: int, onesided: int
) -> Tensor:
    (along,) = map(x.axis, axes_of(axis if isinstance(axis, Tensor) else [-2 if axis is None else axis]))
    natural = 2 * (x.shape[along] - 1) if inverse and onesided else x.shape[along]
    return _transform(x, along, size_of(length) if length else natural, bool(inverse), bool(onesided))


@lowers("STFT", limits=_QUADRATIC)
def stft(
    signal: Tensor, step: Tensor, window: Tensor | None = None, frame: Tensor | None = None, *, onesided: int
) -> Tensor:
    batch, samples, parts = (signal := unsqueeze(signal, 2) if signal.rank == 2 else signal).shape
    hop, length = size_of(step), size_of(frame) if frame else window.count if window else samples
    require(less(0, hop), "a positive frame_step", hop)
    shape = [batch, (samples - length) // hop + 1, length, parts]
    frames = tabulate(shape, lambda n, k, i, part: signal.at(n, k * computed(hop) + i, part))
    if window:
        frames = elementwise(operator.mul, frames, unsqueeze(with_shape(window, [length]), 1))
    return _transform(frames, 2, length, False, bool(onesided))


@lowers("MelWeightMatrix")
def mel_weight_matrix(
    bands: Tensor, length: Tensor, sample_rate: Tensor, lowest: Tensor, highest: Tensor, *, output_datatype: int
) -> Tensor:
    count, points, rate = size_of(bands), size_of(length), sample_rate.item()
    low, high = (log1p(hertz.item().to(types.f64) / 700) for hertz in (lowest, highest))

    def edge(k: Scalar) -> Scalar:
        hertz = 700 * expm1(low + (high - low) * k / computed(count + 2))
        return floor(hertz * computed(points + 1) / rate)

    def weight(frequency: Scalar, band: Scalar) -> Scalar:
        (left, center, right), at = (edge(band + k) for k in range(3)), frequency.to(types.f64)
        slope = where(at < center, (at - left) / (center - left), (right - at) / (right - center))
        return where(at.equals(center), 1, where((at > left) & (at < right), slope, 0)).to(
            element_type(output_datatype)
        )

    return tabulate([points // 2 + 1, count], weight)
