"""Notices that the file from which a program's weights are mapped has been overwritten in place, as `cp` does."""

import numpy as np

from anyshape.errors import RunError


class Seal:
    """A word of the file's checksum, in the same mapping. Looking at it takes no system call, so every call does."""

    def __init__(self, checksum: memoryview, path: str) -> None:
        self.word = np.frombuffer(checksum, np.int64, count=1)
        self.expected = int(self.word[0])
        self._path = path

    def check(self) -> None:
        if self.word[0] != self.expected:
            raise RunError(f"{self._path}: the file has been overwritten since it was loaded; load it again")


UNBREAKABLE = Seal(memoryview(bytes(8)), "")
"""For weights that nobody else can write to."""
