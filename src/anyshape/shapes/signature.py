"""The names and symbolic shapes of a function's inputs and outputs."""

from collections.abc import Collection
from typing import NamedTuple

from anyshape.ir import Value
from anyshape.ir.types import RankedType
from anyshape.shapes.analysis import Shapes
from anyshape.shapes.inputs import Origin, argument_name, declared_axis, declared_name
from anyshape.symbolic.sizes import Symbol


class Port(NamedTuple):
    """An input or an output. A scalar has no axes."""

    name: str
    shape: tuple[int | str, ...]


class Signature(NamedTuple):
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]


def signature_of(shapes: Shapes, bounded: Collection[Symbol]) -> Signature:
    """`bounded` are the symbols that the user gave bounds for."""
    function = shapes.function
    symbols = {origin: symbol for symbol, origin in shapes.inputs.items()}
    inputs = tuple(_input(shapes, argument, symbols, bounded) for argument in function.body.arguments)
    return Signature(inputs, tuple(_output(shapes, *result) for result in enumerate(function.body.terminator.operands)))


def _input(shapes: Shapes, argument: Value, symbols: dict[Origin, Symbol], bounded: Collection[Symbol]) -> Port:
    attributes = shapes.function.argument_attributes(argument.index)
    sizes: list[int | str] = []
    for axis, size in enumerate(shapes.shape(argument) if isinstance(argument.type, RankedType) else ()):
        symbol = symbols.get(Origin(argument, axis))
        if not isinstance(size, int):
            sizes.append(declared_axis(attributes, axis) or str(size))
        else:  # A size that an op fixes keeps its name, so that a wrong one is reported with that op.
            sizes.append(
                size if symbol is None or symbol in bounded else declared_axis(attributes, axis) or symbol.name
            )
    return Port(argument_name(shapes.function, argument.index), tuple(sizes))


def _output(shapes: Shapes, index: int, value: Value) -> Port:
    attributes = shapes.function.result_attributes(index)
    name = declared_name(attributes, f"result{index}")
    sizes: list[int | str] = []
    for axis, size in enumerate(shapes.shape(value) if isinstance(value.type, RankedType) else ()):
        if shapes.integers.is_from_inputs(size):
            sizes.append(size if isinstance(size, int) else str(size))
        else:
            sizes.append(declared_axis(attributes, axis) or f"{name}.{axis}")
    return Port(name, tuple(sizes))


def without_guessed_numbers(guessed: Signature, certain: Signature) -> Signature:
    """The fast copy's sizes read best, but one that only a guess makes static would refuse valid calls."""

    def merged(port: Port, other: Port) -> Port:
        return port._replace(shape=tuple(b if isinstance(a, int) else a for a, b in zip(port.shape, other.shape)))

    return Signature(*(tuple(map(merged, *sides)) for sides in zip(guessed, certain)))
