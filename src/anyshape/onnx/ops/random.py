"""Random ops. Each number is a hash of a key and the element's position, so there is no state to keep or share."""

import math
import operator
import struct
from collections.abc import Callable, Sequence

from anyshape.dialects import func
from anyshape.ir import types
from anyshape.ir.types import FunctionType
from anyshape.onnx.arrays.broadcasting import astype, elementwise
from anyshape.onnx.arrays.loops import accumulate, dims, raveled, reduce, tabulate
from anyshape.onnx.arrays.scalars import Scalar, cos, exp, larger, log, scalar, sqrt, u64, where
from anyshape.onnx.arrays.scopes import current, emit, inside
from anyshape.onnx.arrays.tensors import Tensor, full
from anyshape.onnx.arrays.views import narrow
from anyshape.onnx.graphs import Node, element_type
from anyshape.onnx.ops.reductions import running
from anyshape.onnx.registry import lowers
from anyshape.symbolic.sizes import Size

ENTROPY = "anyshape.entropy"
"""A function that the compiler supplies: a different i64 in each call of the program."""

_GOLDEN_GAMMA = 0x9E3779B97F4A7C15
Draw = Callable[[int], Scalar]
"""The nth of an element's independent numbers, uniform in [0, 1)."""


def entropy_declarations(main: func.Func) -> list[func.Func]:
    if not any(isinstance(op, func.Call) for op in main.body):
        return []
    type = FunctionType((), (types.i64,))
    return [func.Func.create(main.location, sym_name=ENTROPY, function_type=type, sym_visibility="private")]


def count_iteration(counter: Scalar) -> None:
    """Make the random ops in the current scope, the body of a loop, differ from one iteration to the next."""
    memory = current().memory
    memory["iterations"] = (*memory.get("iterations", ()), counter)


def _hashed(key: Scalar, counter: Scalar | int) -> Scalar:
    """Number `counter` of the SplitMix64 sequence that starts at `key`."""
    z = key + (scalar(counter, u64) + 1) * _GOLDEN_GAMMA
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB
    return z ^ (z >> 31)


def _key(seed: float | None) -> Scalar:
    if seed is not None:
        key = _hashed(scalar(int.from_bytes(struct.pack("d", seed)), u64), 0)
    else:
        with inside(current().root) as root:
            if ENTROPY not in root.memory:
                root.memory[ENTROPY] = Scalar(emit(func.Call, callee=ENTROPY, outputs=[types.i64]), u64)
            root.memory["streams"] = root.memory.get("streams", 0) + 1
            key = _hashed(root.memory[ENTROPY], root.memory["streams"])
    for counter in current().memory.get("iterations", ()):
        key = _hashed(key, counter)
    return key


def _sampled(
    shape: Sequence[Size], seed: float | None, element: types.Type, formula: Callable[[Draw], Scalar]
) -> Tensor:
    key = _key(seed)
    real, bits = (types.f64, 53) if element is types.f64 else (types.f32, 24)

    def sample(*at: Scalar) -> Scalar:
        first = 2 * raveled(at, shape)
        return formula(lambda n: (_hashed(key, first + n) >> (64 - bits)).to(types.i64).to(real) * 2.0**-bits).to(
            element
        )

    return tabulate(shape, sample)


def _uniform(shape: Sequence[Size], seed: float | None) -> Tensor:
    return _sampled(shape, seed, types.f32, lambda draw: draw(0))


def _form(like: Tensor | None, shape: Sequence[int], dtype: int) -> tuple[Sequence[Size], types.Type]:
    return like.shape if like else shape, like.element if like and not dtype else element_type(dtype)


@lowers("RandomUniform", "RandomUniformLike")
def random_uniform(
    like: Tensor | None = None,
    *,
    high: float,
    low: float,
    dtype: int = 0,
    seed: float | None = None,
    shape: Sequence[int] = (),
) -> Tensor:
    sizes, element = _form(like, shape, dtype)
    return _sampled(sizes, seed, element, lambda draw: low + (high - low) * draw(0))


@lowers("RandomNormal", "RandomNormalLike")
def random_normal(
    like: Tensor | None = None,
    *,
    mean: float,
    scale: float,
    dtype: int = 0,
    seed: float | None = None,
    shape: Sequence[int] = (),
) -> Tensor:
    def box_muller(draw: Draw) -> Scalar:
        return mean + scale * sqrt(-2 * log(1 - draw(0))) * cos(2 * math.pi * draw(1))

    sizes, element = _form(like, shape, dtype)
    return _sampled(sizes, seed, element, box_muller)


@lowers("Bernoulli")
def bernoulli(chances: Tensor, *, dtype: int = 0, seed: float | None = None) -> Tensor:
    shape, element = _form(chances, (), dtype)
    return elementwise(lambda u, chance: (u < chance).to(element), _uniform(shape, seed), chances)


@lowers("Multinomial")
def multinomial(logits: Tensor, *, dtype: int, sample_size: int, seed: float | None = None) -> Tensor:
    batch, classes = logits.shape
    logits = astype(logits, types.f64)
    bounds = running(elementwise(lambda a, top: exp(a - top), logits, reduce(logits, [1], larger)), 1, operator.add)
    targets = elementwise(operator.mul, narrow(bounds, 1, classes - 1, 1), _uniform([batch, sample_size], seed))
    row, sample, k = dims(3)
    reads = bounds[row, k], targets[row, sample]
    return accumulate(targets.shape, [classes], lambda bound, target: (bound <= target).to(element_type(dtype)), *reads)


@lowers("Dropout")
def dropout(
    x: Tensor,
    ratio: Tensor | float | None = None,
    training: Tensor | None = None,
    *,
    seed: int | None = None,
    node: Node,
) -> Tensor | tuple[Tensor, Tensor]:
    if training is None or training.number == 0:
        return (x, full(x.shape, 1, types.i1 if node.version >= 10 else x.element)) if node.wants(1) else x
    rate = where(
        training.item(), ratio.item().to(types.f32) if isinstance(ratio, Tensor) else scalar(0.5, types.f32), 0
    )
    mask = elementwise(lambda u: u >= rate, _uniform(x.shape, seed))
    return elementwise(lambda a, kept: where(kept, a / (1 - rate), 0), x, mask), mask
