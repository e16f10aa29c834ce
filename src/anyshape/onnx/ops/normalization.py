"""Softmax and the normalizations, as chains of reductions and elementwise ops."""

import operator
from collections.abc import Sequence

from anyshape.ir import types
from anyshape.onnx.arrays.broadcasting import astype, elementwise, elementwise_onto, spread
from anyshape.onnx.arrays.loops import accumulate, compute, dims, positions, reduce
from anyshape.onnx.arrays.scalars import Scalar, exp, larger, log, power, sqrt, where, widened
from anyshape.onnx.arrays.tensors import Tensor, count_of, replaced
from anyshape.onnx.arrays.views import along, pad, reshape, with_shape
from anyshape.onnx.graphs import Node, element_type
from anyshape.onnx.ops.reductions import mean, norm, position_of_best, total
from anyshape.onnx.registry import lowers


def _softmax(x: Tensor, axis: int) -> Tensor:
    powers = elementwise(lambda a, top: exp(a - top), x, reduce(x, [axis], larger))
    return elementwise(operator.truediv, powers, total(powers, [axis]))


def _log_softmax(x: Tensor, axis: int) -> Tensor:
    shifted = elementwise(operator.sub, x, reduce(x, [axis], larger))
    return elementwise(operator.sub, shifted, elementwise(log, total(shifted, [axis], exp)))


def _hardmax(x: Tensor, axis: int) -> Tensor:
    best = spread(position_of_best(x, axis, larger), x.shape, dims(x.rank))
    return compute(x.shape, lambda index: index.equals(positions(x.rank)[axis]).to(x.element), best)


_OVER_AN_AXIS = {"Softmax": _softmax, "LogSoftmax": _log_softmax, "Hardmax": _hardmax}


@lowers(*_OVER_AN_AXIS)
def softmax(x: Tensor, *, axis: int, node: Node) -> Tensor:
    axis = x.axis(axis)
    # Before opset 13 these work on all the axes from `axis` on.
    rows = reshape(x, [*x.shape[:axis], count_of(x.shape[axis:])]) if node.version < 13 else x
    return reshape(astype(_OVER_AN_AXIS[node.op_type](astype(rows, widened(x.element)), axis), x.element), x.shape)


def _standardized(x: Tensor, axes: Sequence[int], epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    """`x` with mean 0 and variance 1 over `axes`, its mean, and the inverse of its standard deviation."""
    center = mean(x, axes)
    deviations = elementwise(lambda a, mu: a.to(mu.element) - mu, x, center)
    inverse = _inverse_root_mean_square(deviations, axes, epsilon)
    return elementwise(operator.mul, deviations, inverse), center, inverse


def _inverse_root_mean_square(x: Tensor, axes: Sequence[int], epsilon: float) -> Tensor:
    return elementwise(lambda square: 1 / sqrt(square + epsilon), mean(x, axes, lambda a: a * a))


def _scaled(x: Tensor, scale: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x * scale + bias`, in the type of `scale`. Those two broadcast to `x`, and never the reverse."""
    biases = [bias] if bias else []
    return elementwise_onto(lambda a, factor, *offset: sum(offset, a * factor).to(scale.element), x, scale, *biases)


def _per_channel(x: Tensor, parameter: Tensor) -> Tensor:
    return along(with_shape(parameter, x.shape[1 : 1 + parameter.rank]), 1, x.rank)


@lowers("LayerNormalization")
def layer_normalization(
    x: Tensor, scale: Tensor, bias: Tensor | None = None, *, axis: int, epsilon: float, stash_type: int
) -> tuple[Tensor, Tensor, Tensor]:
    standard, center, inverse = _standardized(x, range(x.axis(axis), x.rank), epsilon)
    return (
        _scaled(standard, scale, bias),
        astype(center, element_type(stash_type)),
        astype(inverse, element_type(stash_type)),
    )


@lowers("RMSNormalization", ignores=["stash_type"])
def rms_normalization(x: Tensor, scale: Tensor, *, axis: int, epsilon: float) -> Tensor:
    inverse = _inverse_root_mean_square(x, range(x.axis(axis), x.rank), epsilon)
    return _scaled(elementwise(lambda a, factor: a.to(factor.element) * factor, x, inverse), scale)


@lowers("InstanceNormalization")
def instance_normalization(x: Tensor, scale: Tensor, bias: Tensor, *, epsilon: float) -> Tensor:
    return _scaled(_standardized(x, range(2, x.rank), epsilon)[0], _per_channel(x, scale), _per_channel(x, bias))


@lowers("GroupNormalization", ignores=["stash_type"])
def group_normalization(
    x: Tensor, scale: Tensor, bias: Tensor, *, epsilon: float, num_groups: int, node: Node
) -> Tensor:
    groups = reshape(x, replaced(x.shape, 1, num_groups, x.shape[1] // num_groups))
    standard = _standardized(groups, range(2, groups.rank), epsilon)[0]
    if node.version >= 21:  # Until then there was a scale for each group, not for each channel.
        standard = reshape(standard, x.shape)
    return reshape(_scaled(standard, _per_channel(standard, scale), _per_channel(standard, bias)), x.shape)


@lowers("BatchNormalization", ignores=["spatial"])
def batch_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    center: Tensor,
    variance: Tensor,
    *,
    epsilon: float,
    momentum: float,
    training_mode: int = 0,
) -> tuple[Tensor, ...]:
    channels = x if x.rank > 1 else reshape(x, [*x.shape, 1])
    wide, updated = widened(x.element), []
    if training_mode:
        axes = replaced(range(channels.rank), 1)
        moment = mean(channels, axes)
        moments = moment, mean(elementwise(lambda a, mu: a.to(wide) - mu, channels, moment), axes, lambda a: a * a)
        pairs = [(old, reshape(new, old.shape)) for old, new in zip((center, variance), moments)]
        updated = [elementwise(lambda a, b: a * momentum + b * (1 - momentum), *pair) for pair in pairs]
        center, variance = (new for _, new in pairs)
    scale, bias, center, variance = (
        with_shape(y, channels.shape[1 : 1 + y.rank]) for y in (scale, bias, center, variance)
    )
    factor = elementwise(lambda gamma, square: gamma.to(wide) / sqrt(square.to(wide) + epsilon), scale, variance)
    offset = elementwise(lambda beta, mu, gain: beta.to(wide) - gain * mu, bias, center, factor)
    operands = channels, _per_channel(channels, factor), _per_channel(channels, offset)
    return reshape(elementwise(lambda a, gain, shift: (gain * a + shift).to(x.element), *operands), x.shape), *updated


@lowers("LpNormalization")
def lp_normalization(x: Tensor, *, axis: int, p: int) -> Tensor:
    def element(a: Scalar, length: Scalar) -> Scalar:
        return where(length.equals(0), 0, a.to(length.element) / length).to(x.element)

    # In f64, the squares of f32 values can neither overflow nor vanish.
    return elementwise(element, x, norm(astype(x, types.f64), [x.axis(axis)], p))


@lowers("LRN")
def local_response_normalization(x: Tensor, *, alpha: float, beta: float, bias: float, size: int) -> Tensor:
    zeros, wide = [0] * x.rank, widened(x.element)
    padded = pad(astype(x, wide), replaced(zeros, 1, (size - 1) // 2), replaced(zeros, 1, size // 2))
    *at, k = dims(x.rank + 1)
    sums = accumulate(x.shape, [size], lambda a: a * a, padded[replaced(at, 1, at[1] + k)])
    return elementwise(lambda a, sum: (a.to(wide) / power(bias + alpha / size * sum, beta)).to(x.element), x, sums)
