"""Lays weights out at compile time in the order in which a product reads them, and no wider than they need to be."""

from __future__ import annotations

from math import prod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from anyshape.formulas.indices import loops_in
from anyshape.formulas.nodes import Load, Node
from anyshape.ir import types
from anyshape.ir.elements import dtype_of
from anyshape.ir.types import Type

if TYPE_CHECKING:
    from anyshape.ir.elements import Array

_SAMPLE = 256
_SMALLEST_NARROWED = 1 << 14
"""Fewer elements than this stay in cache, where widening them would only cost time."""


def narrowest_type(weights: Array, element: Type, has_f16: bool) -> Type:
    """The narrowest type that holds every one of `weights` exactly."""
    if element is not types.f32 or weights.size < _SMALLEST_NARROWED:
        return element
    parts = weights.flat[:_SAMPLE], weights  # The sample settles it at once for most weights.
    if not any(np.bitwise_or.reduce(part.view(np.uint32), axis=None) & 0xFFFF for part in parts):
        return types.bf16
    with np.errstate(all="ignore"):
        return (
            types.f16 if has_f16 and all(np.array_equal(part.astype(np.float16), part) for part in parts) else element
        )


def looks_up_rows(load: Load) -> bool:
    """Whether it reads runs of a table at places that come from data, as for an embedding."""
    return bool(load.children) and not isinstance(load.indices[-1], Node) and bool(loops_in(load.indices[-1]))


class Narrowing(NamedTuple):
    """How to store a constant in its own order, but in another type."""

    element: Type

    def shape_for(self, constant: Array) -> tuple[int, ...]:
        return constant.shape

    def write(self, constant: Array, destination: Array) -> None:
        destination[...] = _ready_for(self.element, constant)


class Walk(NamedTuple):
    """One loop over a constant: how long it is, and how far it moves on each axis."""

    extent: int
    steps: tuple[int, ...]


class Packing(NamedTuple):
    """How to make [outer][panel][depth / group][width][group] from a constant.

    Zeros fill out the last panel, and the last group of each `run` of the depth.
    """

    start: tuple[int, ...]
    outer: tuple[Walk, ...]
    columns: tuple[Walk, ...]
    depth: tuple[Walk, ...]
    run: int
    group: int
    width: int
    element: Type

    def shape_for(self, constant: Array) -> tuple[int, ...]:
        outer, columns, depth = (
            prod(walk.extent for walk in walks) for walks in (self.outer, self.columns, self.depth)
        )
        return outer, -(-columns // self.width), depth // self.run * -(-self.run // self.group), self.width, self.group

    def write(self, constant: Array, destination: Array) -> None:
        """`destination` is zeros of this shape and element type."""
        if not destination.size:
            return
        walks = self.outer + self.columns + self.depth
        strides = [int(np.dot(walk.steps, constant.strides)) for walk in walks]
        corner = constant[tuple(slice(start, None) for start in self.start)]
        source = np.lib.stride_tricks.as_strided(corner, [walk.extent for walk in walks], strides, writeable=False)
        source = _ready_for(self.element, source)
        depth_shape = source.shape[len(walks) - len(self.depth) :]
        for matrix, panels in zip(source.reshape(len(destination), -1, *depth_shape), destination):
            for number, panel in enumerate(panels):
                columns = matrix[number * self.width : (number + 1) * self.width]
                if self.group == 1:
                    panel.reshape(*depth_shape, self.width)[..., : len(columns)] = np.moveaxis(columns, 0, -1)
                else:
                    runs = np.pad(
                        columns.reshape(len(columns), -1, self.run), [(0, 0), (0, 0), (0, -self.run % self.group)]
                    )
                    panel[:, : len(columns)] = runs.reshape(len(columns), -1, self.group).swapaxes(0, 1)


Storing = Packing | Narrowing


def stored_dtype(element: Type) -> np.dtype[np.generic]:
    return np.dtype(np.uint16) if element is types.bf16 else dtype_of(element)


def _ready_for(element: Type, weights: Array) -> Array:
    """For bf16, the upper halves as they are: rounding would take ten times as long."""
    return weights[..., None].view(np.uint16)[..., 1] if element is types.bf16 else weights
