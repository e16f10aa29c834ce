"""RNN, GRU and LSTM: one product for the inputs of all steps, and then a loop over time."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from anyshape.onnx.arrays.broadcasting import elementwise
from anyshape.onnx.arrays.control import repeat
from anyshape.onnx.arrays.loops import Formula, move_axis, transpose
from anyshape.onnx.arrays.scalars import Scalar, clamp, tanh, where
from anyshape.onnx.arrays.sizes import computed
from anyshape.onnx.arrays.tensors import Tensor, filled
from anyshape.onnx.arrays.views import narrow, pad, paste, pick, split, stack, unsqueeze, with_shape
from anyshape.onnx.graphs import Node, choice
from anyshape.onnx.ops.activations import ACTIVATIONS
from anyshape.onnx.ops.products import product
from anyshape.onnx.registry import lowers

_FORMULAS: dict[str, tuple[Formula, tuple[float, ...]]] = {
    "tanh": (tanh, ()),
    "affine": (lambda x, alpha, beta: alpha * x + beta, (1, 0)),
    "scaledtanh": (lambda x, alpha, beta: alpha * tanh(beta * x), (1, 1)),
    "leakyrelu": (ACTIVATIONS["LeakyRelu"], (0.01,)),
    "thresholdedrelu": (ACTIVATIONS["ThresholdedRelu"], (1,)),
    "hardsigmoid": (ACTIVATIONS["HardSigmoid"], (0.2, 0.5)),
    "elu": (ACTIVATIONS["Elu"], (1,)),
    **{name.lower(): (ACTIVATIONS[name], ()) for name in ("Relu", "Sigmoid", "Softsign", "Softplus")},
}
"""Each activation, with the defaults of its alpha and beta."""


@dataclass(frozen=True)
class Cell:
    """One direction's weights and options. A step takes the gates' inputs and the state to the next state."""

    recurrence: Tensor
    hidden_bias: Tensor | None
    """The part of a GRU's bias that its reset gate scales."""
    peepholes: Tensor | None
    activations: Sequence[Formula]
    clip: float | None
    input_forget: bool

    def _clipped(self, x: Scalar) -> Scalar:
        return x if self.clip is None else clamp(x, -self.clip, self.clip)

    def _gates(self, inputs: Tensor, h: Tensor, first: int, count: int) -> list[Tensor]:
        """What goes into `count` of the gates, from the input and from `h`."""
        size = h.shape[1]
        recurrent = product(h, narrow(self.recurrence, 0, first * size, count * size), transpose_b=True)
        return split(
            elementwise(operator.add, recurrent, narrow(inputs, 1, first * size, count * size)), [size] * count, 1
        )

    def rnn(self, inputs: Tensor, h: Tensor) -> tuple[Tensor, ...]:
        return (elementwise(lambda a: self.activations[0](self._clipped(a)), *self._gates(inputs, h, 0, 1)),)

    def gru(self, inputs: Tensor, h: Tensor) -> tuple[Tensor, ...]:
        (f, g), size = self.activations, h.shape[1]
        update, reset = (elementwise(lambda a: f(self._clipped(a)), gate) for gate in self._gates(inputs, h, 0, 2))
        if self.hidden_bias is None:
            (candidate,) = self._gates(inputs, elementwise(operator.mul, reset, h), 2, 1)
        else:
            recurrent = product(h, narrow(self.recurrence, 0, 2 * size, size), transpose_b=True)
            operands = narrow(inputs, 1, 2 * size, size), reset, recurrent, self.hidden_bias
            candidate = elementwise(lambda x, r, linear, bias: x + r * (linear + bias), *operands)
        return (elementwise(lambda z, new, old: (1 - z) * g(self._clipped(new)) + z * old, update, candidate, h),)

    def lstm(self, inputs: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, ...]:
        f, g, output_activation = self.activations
        *gates, candidate = self._gates(inputs, h, 0, 4)

        def opened(gate: int, cell: Tensor) -> Tensor:
            if self.peepholes is None:
                return elementwise(lambda a: f(self._clipped(a)), gates[gate])
            weights = narrow(self.peepholes, 0, gate * h.shape[1], h.shape[1])
            return elementwise(lambda a, p, state: f(self._clipped(a + p * state)), gates[gate], weights, cell)

        admitted = opened(0, c)
        kept = elementwise(lambda i: 1 - i, admitted) if self.input_forget else opened(2, c)
        c = elementwise(
            lambda keep, old, admit, new: keep * old + admit * g(self._clipped(new)), kept, c, admitted, candidate
        )
        return elementwise(lambda o, cell: o * output_activation(cell), opened(1, c), c), c


_KINDS: dict[str, tuple[Callable[..., tuple[Tensor, ...]], int, list[str]]] = {
    "RNN": (Cell.rnn, 1, ["tanh"]),
    "GRU": (Cell.gru, 3, ["sigmoid", "tanh"]),
    "LSTM": (Cell.lstm, 4, ["sigmoid", "tanh", "tanh"]),
}
"""The step, the number of gates and the default activations."""
_BACKWARDS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}


def _activations(names: Sequence[str], alphas: Sequence[float], betas: Sequence[float]) -> list[Formula]:
    """The alphas and betas go, in order, to those activations that take one."""
    given = {"alpha": iter(alphas), "beta": iter(betas)}
    formulas = (choice(_FORMULAS, name.lower(), "activation") for name in names)
    return [
        partial(formula, **{name: next(given[name], default) for name, default in zip(given, defaults)})
        for formula, defaults in formulas
    ]


def _run(
    step: Callable[..., tuple[Tensor, ...]], inputs: Tensor, lengths: Tensor | None, backwards: bool, *state: Tensor
) -> tuple[Tensor, ...]:
    """The hidden state at every time, followed by the last state. Times beyond a sequence's length give zeros."""
    times = inputs.shape[0]

    def advance(count: Scalar, *carried: Tensor) -> tuple[Tensor, ...]:
        history, *old = carried
        time = computed(times - 1) - count if backwards else count
        new = step(pick(inputs, time), *old)
        shown = new[0]
        if lengths:
            shown = elementwise(lambda length, a: where(time < length, a, 0), lengths, shown)
            new = tuple(
                elementwise(lambda length, a, b: where(time < length, a, b), lengths, *pair) for pair in zip(new, old)
            )
        return paste(history, [time], unsqueeze(shown, 0)), *new

    return repeat(times, advance, filled([times, *state[0].shape], 0, inputs.element), *state)


@lowers(*_KINDS)
def recurrent(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    initial_h: Tensor | None = None,
    initial_c: Tensor | None = None,
    peepholes: Tensor | None = None,
    *,
    direction: str,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float | None = None,
    hidden_size: int = 0,
    input_forget: int = 0,
    layout: int = 0,
    linear_before_reset: int = 0,
    node: Node,
) -> tuple[Tensor, ...]:
    def time_major(y: Tensor) -> Tensor:
        return transpose(y, [1, 0, 2]) if layout else y

    (step, gates, defaults), senses = _KINDS[node.op_type], choice(_BACKWARDS, direction, "direction")
    formulas = _activations(activations or defaults * len(senses), activation_alpha, activation_beta)
    x, size = time_major(x), hidden_size or r.shape[2]
    _, batch, features = x.shape
    w, r = with_shape(w, [len(senses), gates * size, features]), with_shape(r, [len(senses), gates * size, size])
    bias = (
        with_shape(bias, [len(senses), 2 * gates * size])
        if bias
        else filled([len(senses), 2 * gates * size], 0, x.element)
    )
    initial = [initial_h, initial_c] if node.op_type == "LSTM" else [initial_h]
    runs = []
    for sense, backwards in enumerate(senses):
        input_bias, recurrent_bias = split(pick(bias, sense), [gates * size] * 2, 0)
        hidden_bias = None
        if linear_before_reset:
            hidden_bias = narrow(recurrent_bias, 0, 2 * size, size)
            recurrent_bias = pad(narrow(recurrent_bias, 0, 0, 2 * size), [0], [size])
        inputs = product(x, pick(w, sense), transpose_b=True)
        inputs = elementwise(operator.add, inputs, elementwise(operator.add, input_bias, recurrent_bias))
        own = formulas[sense * len(defaults) :][: len(defaults)]
        cell = Cell(pick(r, sense), hidden_bias, peepholes and pick(peepholes, sense), own, clip, bool(input_forget))
        state = [
            with_shape(pick(time_major(y), sense), [batch, size]) if y else filled([batch, size], 0, x.element)
            for y in initial
        ]
        runs.append(
            _run(partial(step, cell), inputs, lengths and unsqueeze(with_shape(lengths, [batch]), 1), backwards, *state)
        )
    histories, *finals = zip(*runs)
    history = stack(histories, 1)
    return move_axis(history, 2, 0) if layout else history, *(time_major(stack(final)) for final in finals)
