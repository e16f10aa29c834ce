"""The code for rare broadcasts and empty inputs, which a large ONNX model gets only once a call needs it.

It would more than double the time to compile such a model, and most are never called in that way.
"""

import os
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from anyshape.errors import RunError

Built = TypeVar("Built")


class Postponed(Generic[Built]):
    """Holds the model's file open, so that it may be deleted or replaced in the meantime."""

    def __init__(self, path: Path, build: Callable[[bytes], Built]) -> None:
        self._path, self._build = path, build
        self._file = path.open("rb", buffering=0)
        weakref.finalize(self, self._file.close)
        self._stamp = self._current_stamp()
        self._locks: dict[int, threading.Lock] = {}
        """One for each process, since a fork may find its parent's held."""
        self._built: list[Built] = []

    def _current_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns

    def __call__(self) -> Built:
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if not self._built:
                contents = os.pread(self._file.fileno(), self._stamp[0], 0)
                if self._current_stamp() != self._stamp:
                    raise RunError(f"{self._path} has been overwritten, and the rest of it is needed: compile it again")
                self._built.append(self._build(contents))
            return self._built[0]
