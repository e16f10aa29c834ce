"""Memory for a program's weights, asked for before their size is known.

A virtual machine can take seconds to supply a gigabyte of fresh pages, so an idle core touches them while the compiler
works.
"""

import mmap
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from math import prod

import numpy as np

from anyshape.codegen.artifact import allocate_weights
from anyshape.ir import types
from anyshape.ir.elements import DenseElements, element_bytes

_PIECE = 16 << 20


class Room:
    def __init__(self, constants: Iterable[DenseElements] = ()) -> None:
        sizes = {each: _bytes_in(each) for each in constants if not each.is_splat}
        least = sum(size // 2 if each.type.element is types.f32 else size for each, size in sizes.items())  # As bf16.
        self._pages, self._touched = memoryview(b""), least - least % _PIECE
        self._toucher = ThreadPoolExecutor(1)
        with suppress(OSError):
            self._pages = allocate_weights(sum(sizes.values()) * 3 // 2)  # Packing adds padding.
        for piece in np.frombuffer(self._pages, np.uint8)[: self._touched].reshape(-1, _PIECE):
            self._toucher.submit(np.copyto, piece[:: mmap.PAGESIZE], 0)
        self._toucher.shutdown(wait=False)

    def take(self, size: int) -> memoryview:
        """`size` zeros, in the pages that are ready unless the guess was too small or would waste some."""
        self._toucher.shutdown(cancel_futures=True)
        pages, self._pages = self._pages, memoryview(b"")
        return pages[:size] if 0 < self._touched <= size <= len(pages) else allocate_weights(size)


def _bytes_in(constant: DenseElements) -> int:
    return prod(size or 0 for size in constant.type.shape) * element_bytes(constant.type.element)
