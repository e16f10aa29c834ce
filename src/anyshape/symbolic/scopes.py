"""Tables that go back to what they were when a scope ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

Key = TypeVar("Key")
Entry = TypeVar("Entry")

_ABSENT = object()


class Journal:
    """Writes to dicts, in time that does not depend on their size or on the depth of scopes."""

    def __init__(self) -> None:
        self._scopes: list[list[tuple[dict[Any, Any], object, object]]] = []

    def set(self, table: dict[Key, Entry], key: Key, entry: Entry) -> None:
        if self._scopes:
            self._scopes[-1].append((table, key, table.get(key, _ABSENT)))
        table[key] = entry

    @contextmanager
    def scope(self) -> Iterator[None]:
        self._scopes.append([])
        try:
            yield
        finally:
            for table, key, old in reversed(self._scopes.pop()):
                if old is _ABSENT:
                    del table[key]
                else:
                    table[key] = old
