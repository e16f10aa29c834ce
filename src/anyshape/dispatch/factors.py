"""Splits each axis into the factors that reshapes show it to have.

An op that loops over the factors indexes straight through those reshapes, with no division. That is what lets a
head split, or a matmul over flattened batches, fuse with its neighbours. Any other split would be just as correct.
"""

from collections.abc import Iterable, Sequence
from math import prod

from anyshape.dialects import linalg, tensor
from anyshape.formulas.lifting import RESHAPES
from anyshape.ir import Operation, Value
from anyshape.shapes import Shapes
from anyshape.symbolic.sizes import Size, exact_quotient

Split = tuple[Size, ...]
"""The factors of one size, outermost first. None of them is 1."""


def _whole(size: Size) -> Split:
    return () if size == 1 else (size,)


class Factors:
    def __init__(self, ops: Iterable[Operation], shapes: Shapes) -> None:
        """`ops` are liftable, and in the order in which they run."""
        self._shapes = shapes
        self._axes: dict[Value, list[Split]] = {}
        self._loops: dict[Operation, list[Split]] = {}
        for op in ops:
            if isinstance(op, linalg.Structured):
                self._through_loops(op)
            elif isinstance(op, RESHAPES):
                flat = [factor for split in self.of(op.operands[0]) for factor in split]
                self._axes[op.results[0]] = _regroup(flat, shapes.shape(op.results[0]))
            else:
                self._axes[op.results[0]] = self._through_whole_axes(op)

    def of(self, value: Value) -> list[Split]:
        return self._axes.get(value) or [*map(_whole, self._shapes.shape(value))]

    def reduced_into(self, result: Value) -> list[Split]:
        """A split for each loop that a reduction runs for one element of `result`."""
        op = result.op
        if not isinstance(op, linalg.Structured):
            return []
        kept = op.indexing_maps[op.input_count + result.index].dims
        return [split for loop, split in enumerate(self._loops[op]) if loop not in kept]

    def _through_loops(self, op: linalg.Structured) -> None:
        loops = self._loops[op] = [*map(_whole, op.loop_sizes(self._shapes))]
        for operand, indexing in zip(op.operands, op.indexing_maps):
            for loop, split in zip(indexing.positions, self._axes.get(operand, ())):
                if loop is not None and len(split) > len(loops[loop]) and prod(split) == prod(loops[loop]):
                    loops[loop] = split
        for result, indexing in zip(op.results, op.indexing_maps[op.input_count :]):
            self._axes[result] = [() if loop is None else loops[loop] for loop in indexing.positions]

    def _through_whole_axes(self, op: Operation) -> list[Split]:
        """A slice, pad or concat keeps the splits of the axes that it does not resize."""
        dropped = op.dropped_axes if isinstance(op, tensor.ExtractSlice) else ()
        splits = [split for axis, split in enumerate(self.of(op.operands[0])) if axis not in dropped]
        sizes = self._shapes.shape(op.results[0])
        return [split if prod(split) == size else _whole(size) for split, size in zip(splits, sizes)]


def _regroup(factors: Sequence[Size], shape: Sequence[Size]) -> list[Split]:
    """Deal `factors` out to the axes of `shape`, cutting one where an axis ends inside it."""
    left, splits = list(factors), []
    for size in shape:
        split: list[Size] = []
        while size != 1 and left:
            if (rest := exact_quotient(size, left[0])) is not None:
                split.append(left.pop(0))
                size = rest
            elif (rest := exact_quotient(left[0], size)) is not None:
                split.append(size)
                left[0], size = rest, 1
            else:
                break
        if size != 1:
            return [*map(_whole, shape)]
        splits.append(tuple(split))
    return splits
