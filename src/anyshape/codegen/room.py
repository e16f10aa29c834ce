"""Memory for a program's weights, asked for before their size is known.

A virtual machine can take seconds to supply a gigabyte of fresh pages, so an idle core touches them while the compiler
works.
"""

import mmap
from collections.abc import Iterable
from contextlib import suppress
from math import prod

import numpy as np

from anyshape.codegen.artifact import HUGE_PAGE, allocate_weights
from anyshape.ir.elements import DenseElements, element_bytes
from anyshape.threads import Threads

_PIECE = 16 << 20
_FEWEST_TOUCHED = 128 << 20
"""Fewer bytes come in the time that LLVM needs anyway."""
_MOST_TOUCHED = 1 << 30
"""Weights that are stored narrower need only half of what is touched, so this limits the surplus."""


class Room:
    def __init__(self, constants: Iterable[DenseElements] = ()) -> None:
        expected = sum(_bytes_in(each) for each in set(constants) if not each.is_splat)
        touched = 0 if expected < _FEWEST_TOUCHED else min(expected - expected % _PIECE, _MOST_TOUCHED)
        self._pages, self._toucher = memoryview(b""), Threads(1)
        with suppress(OSError):
            self._pages = allocate_weights(touched and expected * 3 // 2)  # Packing adds padding.
        for piece in np.frombuffer(self._pages, np.uint8)[:touched].reshape(-1, _PIECE):
            self._toucher.submit(np.copyto, piece[:: mmap.PAGESIZE], 0)
        self._toucher.shutdown(wait=False)

    def take(self, size: int) -> memoryview:
        """`size` zeros. The other pages go back to the system, which soon needs as many for the cache's file."""
        self._toucher.shutdown(cancel_futures=True)
        pages, self._pages = self._pages, memoryview(b"")
        end = size + -size % HUGE_PAGE
        if not (0 < end < len(pages) and isinstance(pages.obj, mmap.mmap)):
            return allocate_weights(size)
        pages.obj.madvise(mmap.MADV_DONTNEED, end)
        return pages[:size]


def _bytes_in(constant: DenseElements) -> int:
    return prod(size or 0 for size in constant.type.shape) * element_bytes(constant.type.element)
