"""The one blob that holds a program's constants, each as its readers want it."""

from __future__ import annotations

from math import prod
from typing import TYPE_CHECKING

import numpy as np

from anyshape.ir.elements import DenseElements, dtype_of
from anyshape.schedule.packing import Packing

if TYPE_CHECKING:
    from anyshape.ir.elements import Array

_ALIGNMENT = 64


class Weights:
    """Gives out offsets while the program is emitted, and writes the data afterwards."""

    def __init__(self) -> None:
        self.size = 0
        self._offsets: dict[tuple[DenseElements, Packing | None], int] = {}

    def offset(self, constant: DenseElements, packing: Packing | None = None) -> int:
        """Where `constant` is: packed, or else row-major. A splat is one element."""
        if (constant, packing) not in self._offsets:
            self._offsets[constant, packing] = self.size
            shape, dtype = _form(constant, packing)
            self.size += -(-prod(shape) * dtype.itemsize // _ALIGNMENT) * _ALIGNMENT
        return self._offsets[constant, packing]

    def write(self, blob: memoryview) -> None:
        """`blob` is at least `size` zeros."""
        for (constant, packing), offset in self._offsets.items():
            shape, dtype = _form(constant, packing)
            destination: Array = np.frombuffer(blob, dtype, prod(shape), offset).reshape(shape)
            if packing:
                packing.write(constant.array, destination)
            elif constant.array.size:
                destination[...] = constant.array.flat[0] if constant.is_splat else constant.array


def _form(constant: DenseElements, packing: Packing | None) -> tuple[tuple[int, ...], np.dtype[np.generic]]:
    if packing:
        return packing.shape, packing.dtype
    return () if constant.is_splat else constant.array.shape, dtype_of(constant.type.element)
