"""The symbols for a function's input sizes, their names, and the marks that resolved IR carries."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from anyshape.dialects import cf
from anyshape.dialects.functions import Function
from anyshape.ir import Operation, Value
from anyshape.ir.attributes import ArrayAttr, Attribute, StringAttr
from anyshape.ir.types import RankedType
from anyshape.symbolic.sizes import Symbol

NAME = "anyshape.name"
AXES = "anyshape.axes"
INPUT_CHECK = "anyshape.input_check"
"""Marks an assert at entry. Its message is a template over the arguments' shapes: `{1}`, `{0[1]}`."""
VERSION = "anyshape.version"
"""Marks a private copy of a public function, which gets that function's arguments: "fast" or "general"."""
POSTPONED_WORK = "anyshape.postponed"
"""The declared function that a general copy calls in place of its work, when that is left to be compiled later."""

AXIS_LIMIT = 1 << 40
"""The longest axis of an argument. It leaves room to add sizes and scale them without a check."""
COUNT_LIMIT = 1 << 59
"""The most elements in any tensor, so that its size in bytes cannot overflow."""


class Origin(NamedTuple):
    """What a symbol stands for: an axis of a tensor, or else a scalar."""

    value: Value
    axis: int | None = None


def is_entry_point(function: Function) -> bool:
    """Whether the arguments are the caller's own."""
    return function.is_public or VERSION in function.attributes


def is_input_check(op: Operation) -> bool:
    return isinstance(op, cf.Assert) and INPUT_CHECK in op.attributes


def declared_name(attributes: Mapping[str, Attribute], default: str) -> str:
    name = attributes.get(NAME)
    return name.value if isinstance(name, StringAttr) and name.value else default


def declared_axis(attributes: Mapping[str, Attribute], axis: int) -> str:
    """The model's name for an axis, or an empty string."""
    names = attributes.get(AXES)
    name = names.items[axis] if isinstance(names, ArrayAttr) and axis < len(names.items) else None
    return name.value if isinstance(name, StringAttr) else ""


def argument_name(function: Function, index: int) -> str:
    return declared_name(function.argument_attributes(index), f"arg{index}")


def input_symbols(function: Function) -> dict[Symbol, Origin]:
    """A symbol for each `?` of the arguments. A name that the model uses twice goes to the first axis only."""
    symbols: dict[Symbol, Origin] = {}
    taken = {""}
    limit = AXIS_LIMIT if is_entry_point(function) else COUNT_LIMIT
    described: Sequence[Mapping[str, Attribute]] = function.arg_attrs or [{}] * len(function.body.arguments)
    for argument, attributes in zip(function.body.arguments, described):
        for axis in argument.type.dynamic_axes if isinstance(argument.type, RankedType) else ():
            name = declared_axis(attributes, axis)
            if name in taken:
                name = f"{declared_name(attributes, f'arg{argument.index}')}.{axis}"
            taken.add(name)
            symbols[Symbol(name, 0, limit)] = Origin(argument, axis)
    return symbols
