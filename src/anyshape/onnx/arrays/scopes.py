"""Where the ops being built go, and what is known to hold there."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from anyshape.errors import UNKNOWN, CompileError, Location
from anyshape.ir import Block, Op, Value


class Scope:
    """A block under construction.

    An op with regions joins its block only when those are finished, so whatever is added to an outer scope in the
    meantime comes ahead of it. That is how constants, views and sizes are made on first use and still dominate.
    """

    def __init__(self, block: Block, parent: Scope | None = None) -> None:
        self.block = block
        self.root: Scope = parent.root if parent else self
        self.depth: int = parent.depth + 1 if parent else 0
        self.memory: ChainMap[Hashable, Any] = parent.memory.new_child() if parent else ChainMap()
        """Values made and facts checked, here or in a scope around this one."""
        self.family: list[Scope] = parent.family if parent else []
        """Every scope of the function, since sizes refer to them only weakly."""
        self.family.append(self)


_scope: ContextVar[Scope] = ContextVar("scope")
_location: ContextVar[Location] = ContextVar("location", default=UNKNOWN)


def current() -> Scope:
    return _scope.get()


def location() -> Location:
    return _location.get()


@contextmanager
def inside(scope: Scope) -> Iterator[Scope]:
    token = _scope.set(scope)
    try:
        yield scope
    finally:
        _scope.reset(token)


@contextmanager
def located(place: Location) -> Iterator[None]:
    token = _location.set(place)
    try:
        yield
    finally:
        _location.reset(token)


def create(kind: type[Op], /, **fields: Any) -> tuple[Value, ...]:
    """Add an op to the current scope, and return its results."""
    op = kind.create(_location.get(), **fields)
    _scope.get().block.insert(op)
    return op.results


def emit(kind: type[Op], /, **fields: Any) -> Value:
    return create(kind, **fields)[0]


def refusal(message: str) -> CompileError:
    """An error at the node that is being lowered."""
    return CompileError(message, _location.get())
