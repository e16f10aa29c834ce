"""Quantized ops. Integer products are exact, and pure: zero points are corrected for outside them."""

import operator
from typing import Any

from anyshape.ir import types
from anyshape.onnx.arrays.broadcasting import elementwise, elementwise_onto
from anyshape.onnx.arrays.loops import reduce, remap
from anyshape.onnx.arrays.scalars import (
    Operand,
    Scalar,
    is_float,
    larger,
    limits,
    round_even,
    scalar,
    smaller,
    u8,
    where,
    widened,
)
from anyshape.onnx.arrays.sizes import computed
from anyshape.onnx.arrays.tensors import Tensor, filled, full, sizes_tensor
from anyshape.onnx.arrays.views import along, reshape, unsqueeze
from anyshape.onnx.graphs import element_type
from anyshape.onnx.ops.convolutions import convolve, kernel_of, with_bias
from anyshape.onnx.ops.products import matmul
from anyshape.onnx.ops.windows import Ints, windows_of
from anyshape.onnx.registry import lowers


def _quantized(real: Scalar, zero: Scalar) -> Scalar:
    """The nearest number of the type of `zero`, after that is added."""
    least, greatest = limits(zero.element)
    shifted = round_even(real.to(widened(real.element))) + zero
    return where(shifted > least, smaller(shifted, greatest), least).to(zero.element)


def _aligned(parameter: Tensor, x: Tensor, axis: int, block_size: int = 0) -> Tensor:
    """A scale or zero point, made to broadcast to `x`: it is for the whole, for an axis, or for blocks along one."""
    if block_size:
        return remap(parameter, x.axis(axis), x.shape[axis], lambda i: i // block_size)
    is_for_whole = parameter.count == 1 or not -x.rank <= axis < x.rank
    return reshape(parameter, []) if is_for_whole else along(parameter, x.axis(axis), x.rank)


@lowers("QuantizeLinear", ignores=["saturate"])
def quantize_linear(
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
) -> Tensor:
    working = element_type(precision) if precision else scale.element if is_float(scale.element) else types.f32
    offset = (
        _aligned(zero, x, axis, block_size) if zero else full([], 0, element_type(output_dtype) if output_dtype else u8)
    )
    operands = x, _aligned(scale, x, axis, block_size), offset
    return elementwise_onto(lambda a, step, zero: _quantized(a.to(working) / step, zero), *operands)


@lowers("DequantizeLinear")
def dequantize_linear(
    x: Tensor, scale: Tensor, zero: Tensor | None = None, *, axis: int = 1, block_size: int = 0, output_dtype: int = 0
) -> Tensor:
    element = element_type(output_dtype) if output_dtype else scale.element
    operands = (
        x,
        _aligned(scale, x, axis, block_size),
        _aligned(zero, x, axis, block_size) if zero else full([], 0, x.element),
    )
    return elementwise_onto(
        lambda a, step, zero: ((a.to(types.i32) - zero).to(types.f32) * step).to(element), *operands
    )


@lowers("DynamicQuantizeLinear")
def dynamic_quantize_linear(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    low, high = (reduce(x, range(x.rank), best, keep=False) for best in (smaller, larger))

    def step(least: Scalar, greatest: Scalar) -> Scalar:
        span = larger(greatest, 0) - smaller(least, 0)
        return where(span.equals(0), 1, span / 255)

    scale = elementwise(step, low, high)
    zero = elementwise(lambda least, step: _quantized(-smaller(least, 0) / step, scalar(0, u8)), low, scale)
    return quantize_linear(x, scale, zero), scale, zero


def _product(a: Scalar, b: Scalar) -> Scalar:
    return a.to(types.i32) * b.to(types.i32)


def _sums(x: Tensor, axis: int) -> Tensor:
    return reduce(x, [axis], operator.add, lambda a: a.to(types.i32))


def _is_zero(zero: Tensor | None) -> bool:
    return zero is None or (zero.known is not None and zero.known.dtype != object and not zero.known.any())


def _less_product(y: Tensor, zero: Tensor, sums: Tensor) -> Tensor:
    return elementwise_onto(lambda total, offset, sum: total - _product(offset, sum), y, zero, sums)


def _per_row(parameter: Tensor) -> Tensor:
    return unsqueeze(parameter, 1) if parameter.rank == 1 else parameter


@lowers("MatMulInteger")
def matmul_integer(a: Tensor, b: Tensor, a_zero: Tensor | None = None, b_zero: Tensor | None = None) -> Tensor:
    left, right = unsqueeze(a, 0) if a.rank == 1 else a, unsqueeze(b, 1) if b.rank == 1 else b
    # (a - p)(b - q) = ab - p * sum(b) - q * sum(a - p)
    y = matmul(left, right, _product)
    if a_zero and not _is_zero(a_zero):
        y = _less_product(y, _per_row(a_zero), _sums(right, right.rank - 2))
    if b_zero and not _is_zero(b_zero):
        rows = _sums(left, left.rank - 1)
        y = _less_product(
            y, b_zero, _less_product(rows, _per_row(a_zero), sizes_tensor(a.shape[-1])) if a_zero else rows
        )
    return reshape(y, [*y.shape[:-2], *y.shape[-2:-1] * (a.rank > 1), *y.shape[-1:] * (b.rank > 1)])


def _requantized(y: Tensor, *parameters: Tensor) -> Tensor:
    """An integer product in the quantization of the result, from the scales of both factors, and its own."""

    def element(total: Scalar, left: Scalar, right: Scalar, step: Scalar, zero: Scalar) -> Scalar:
        return _quantized(total.to(types.f32) * (left.to(types.f32) * right / step), zero)

    return elementwise_onto(element, y, *(reshape(x, []) if x.count == 1 else x for x in parameters))


@lowers("QLinearMatMul")
def qlinear_matmul(
    a: Tensor, a_scale: Tensor, a_zero: Tensor, b: Tensor, b_scale: Tensor, b_zero: Tensor, scale: Tensor, zero: Tensor
) -> Tensor:
    a_scale = reshape(a_scale, []) if a.rank == 1 else a_scale if b.rank == 1 else _per_row(a_scale)
    b_scale = reshape(b_scale, []) if b.rank == 1 else b_scale
    return _requantized(matmul_integer(a, b, a_zero, b_zero), a_scale, b_scale, scale, zero)


@lowers("ConvInteger")
def conv_integer(
    x: Tensor,
    w: Tensor,
    x_zero: Tensor | None = None,
    w_zero: Tensor | None = None,
    *,
    auto_pad: str,
    group: int,
    dilations: Ints = None,
    kernel_shape: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Tensor:
    w = kernel_of(x, w, kernel_shape)
    windows = windows_of(x.shape[2:], w.shape[2:], strides, dilations, pads, auto_pad)
    fill: Operand = x_zero.item() if x_zero else 0
    y = convolve(x, w, windows, group, _product, fill)
    if w_zero and not _is_zero(w_zero):
        sums = convolve(x, filled([group, *w.shape[1:]], 1, w.element), windows, group, _product, fill)
        if group > 1:
            sums = remap(sums, 1, w.shape[0], lambda feature: feature // computed(w.shape[0] // group))
        y = _less_product(y, _aligned(w_zero, y, 1), sums)
    if x_zero and not _is_zero(x_zero):
        centered = elementwise_onto(lambda a, zero: a.to(types.i32) - zero, w, _aligned(w_zero, w, 0)) if w_zero else w
        sums = reduce(centered, range(1, w.rank), operator.add, lambda a: a.to(types.i32), keep=False)
        y = _less_product(y, reshape(x_zero, []), along(sums, 1, y.rank))
    return y


@lowers("QLinearConv", forwards_to=conv_integer)
def qlinear_conv(
    x: Tensor,
    x_scale: Tensor,
    x_zero: Tensor,
    w: Tensor,
    w_scale: Tensor,
    w_zero: Tensor,
    scale: Tensor,
    zero: Tensor,
    bias: Tensor | None = None,
    **geometry: Any,
) -> Tensor:
    y = with_bias(conv_integer(x, w, x_zero, w_zero, **geometry), bias)
    return _requantized(y, x_scale, _aligned(w_scale, y, 1), scale, zero)
