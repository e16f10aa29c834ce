"""The table of lowerings.

A lowering is a plain function. Its positional parameters are the node's inputs, with None for one that is left out.
Its other parameters are the node's attributes in snake case, with the schema's defaults, and `node` if it asks for it.
An attribute that a later opset made an input is thus one parameter, which holds a list or a tensor.
"""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Lowering:
    function: Callable[..., Any]
    ignores: Collection[str]
    """Attributes that cannot change the result. A node with any other that `function` lacks is refused."""
    limits: str
    """What the op's row in the manual says is not supported."""
    forwards_to: Callable[..., Any] | None
    """The function that names the attributes, if `function` only passes them on."""

    @cached_property
    def parameters(self) -> Collection[str]:
        return inspect.signature(self.forwards_to or self.function).parameters.keys()


LOWERINGS: dict[str, Lowering] = {}


def lowers(
    *op_types: str, ignores: Collection[str] = (), limits: str = "", forwards_to: Callable[..., Any] | None = None
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        LOWERINGS.update(dict.fromkeys(op_types, Lowering(function, ignores, limits, forwards_to)))
        return function

    return register
