"""Activation functions. Recurrent layers look theirs up here too."""

import math
from collections.abc import Callable
from typing import Any

from anyshape.ir import types
from anyshape.onnx.arrays.broadcasting import elementwise, elementwise_onto
from anyshape.onnx.arrays.scalars import (
    Scalar,
    clamp,
    erf,
    exp,
    expm1,
    is_float,
    larger,
    log1p,
    tanh,
    where,
    widened,
)
from anyshape.onnx.arrays.tensors import Tensor
from anyshape.onnx.registry import lowers


def sigmoid(x: Scalar) -> Scalar:
    return 1 / (1 + exp(-x))


def softplus(x: Scalar) -> Scalar:
    return larger(x, 0) + log1p(exp(-abs(x)))


def gelu(x: Scalar, approximate: str) -> Scalar:
    if approximate == "tanh":
        return 0.5 * x * (1 + tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * (1 + erf(x * math.sqrt(0.5)))


def shrink(x: Scalar, bias: float, lambd: float) -> Scalar:
    real = x if is_float(x.element) else x.to(types.f64)
    return where(real < -lambd, real + bias, where(real > lambd, real - bias, 0))


ACTIVATIONS: dict[str, Callable[..., Scalar]] = {
    "Celu": lambda x, alpha: where(x > 0, x, alpha * expm1(x / alpha)),
    "Elu": lambda x, alpha: where(x < 0, alpha * expm1(x), x),
    "Gelu": gelu,
    "HardSigmoid": lambda x, alpha, beta: clamp(alpha * x + beta, 0, 1),
    "HardSwish": lambda x: x * clamp(x * (1 / 6) + 0.5, 0, 1),
    "LeakyRelu": lambda x, alpha: where(x < 0, alpha * x, x),
    "Mish": lambda x: x * tanh(softplus(x)),
    "Relu": lambda x: larger(x, 0),
    "Selu": lambda x, alpha, gamma: gamma * where(x > 0, x, alpha * expm1(x)),
    "Shrink": shrink,
    "Sigmoid": sigmoid,
    "Softplus": softplus,
    "Softsign": lambda x: x / (1 + abs(x)),
    "ThresholdedRelu": lambda x, alpha: where(x > alpha, x, 0),
}


def _register(op_type: str, formula: Callable[..., Scalar]) -> None:
    @lowers(op_type, forwards_to=formula)
    def lower(x: Tensor, **attributes: Any) -> Tensor:
        return elementwise(lambda a: formula(a.to(widened(x.element)), **attributes).to(x.element), x)


for _op_type, _formula in ACTIVATIONS.items():
    _register(_op_type, _formula)


@lowers("PRelu")
def prelu(x: Tensor, slope: Tensor) -> Tensor:
    return elementwise_onto(lambda a, factor: where(a < 0, factor * a, a), x, slope)
