"""The numbers that the native runtime and its callers agree on. Importing them loads nothing of LLVM."""

from enum import IntEnum

MOST_THREADS = 256
MOST_CREWS = 64


class Failure(IntEnum):
    """The runtime's own faults. A program's are numbered from 0. Saved programs have these compiled in."""

    OUT_OF_MEMORY = -1
    INTERRUPTED = -2
    UNEXPLAINED = -3
