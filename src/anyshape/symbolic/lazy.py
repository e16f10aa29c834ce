"""An attribute that is computed on first use."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Held = TypeVar("Held")


class lazy(Generic[Held]):
    """`functools.cached_property`, without the lock that makes it several times slower in Python 3.11."""

    def __init__(self, compute: Callable[[Any], Held]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type) -> Held:
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value
