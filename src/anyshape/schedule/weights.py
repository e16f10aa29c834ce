"""The one blob that holds a program's constants, each as its readers want it."""

from __future__ import annotations

import mmap
from collections.abc import Callable
from functools import partial
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from anyshape.ir.elements import DenseElements, dtype_of
from anyshape.schedule.packing import Storing, stored_dtype

if TYPE_CHECKING:
    from anyshape.ir.elements import Array

_ALIGNMENT = 64


class Weights:
    """Gives out offsets while the program is emitted, and writes the data afterwards."""

    def __init__(self) -> None:
        self.size = 0
        self._offsets: dict[tuple[DenseElements, Storing | None], int] = {}

    def offset(self, constant: DenseElements, packing: Storing | None = None) -> int:
        """Where `constant` is: packed, or else row-major. A splat is one element."""
        if (constant, packing) not in self._offsets:
            self._offsets[constant, packing] = self.size
            shape, dtype = _form(constant, packing)
            self.size += -(-prod(shape) * dtype.itemsize // _ALIGNMENT) * _ALIGNMENT
        return self._offsets[constant, packing]

    def writes(self, blob: memoryview) -> list[Callable[[], None]]:
        """A job for each constant, to be done in any order. `blob` is at least `size` zeros."""
        return [partial(_write, blob, offset, *entry) for entry, offset in self._offsets.items()]


def _write(blob: memoryview, offset: int, constant: DenseElements, packing: Storing | None) -> None:
    shape, dtype = _form(constant, packing)
    destination: Array = np.frombuffer(blob, dtype, prod(shape), offset).reshape(shape)
    if packing:
        packing.write(constant.array, destination)
    elif constant.array.size:
        destination[...] = constant.array.flat[0] if constant.is_splat else constant.array
    _release_pages(constant.array)


def _release_pages(array: Array) -> None:
    """If `array` is mapped from a file, give back what was read of that, so that no weight is in memory twice."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, memoryview) and isinstance(pages := owner.obj, mmap.mmap) and memoryview(pages).readonly:
        pages.madvise(mmap.MADV_DONTNEED)


def _form(constant: DenseElements, packing: Storing | None) -> tuple[tuple[int, ...], np.dtype[np.generic]]:
    if packing:
        return packing.shape_for(constant.array), stored_dtype(packing.element)
    return () if constant.is_splat else constant.array.shape, dtype_of(constant.type.element)
