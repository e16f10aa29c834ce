"""Sorting and filtering, as loops that update a tensor of positions in place."""

from collections.abc import Callable

from anyshape.ir import types
from anyshape.ir.numbers import width_of
from anyshape.onnx.arrays.control import repeat, repeat_while, stacked
from anyshape.onnx.arrays.loops import accumulate, dims, same, tabulate
from anyshape.onnx.arrays.scalars import Scalar, is_float, is_nan, larger, limits, scalar, smaller, where
from anyshape.onnx.arrays.sizes import computed, new_size
from anyshape.onnx.arrays.tensors import Tensor, filled
from anyshape.onnx.arrays.views import narrow, pad
from anyshape.symbolic.sizes import Size

Order = Callable[[Scalar, Scalar], Scalar]
"""Whether the item at one position comes strictly before that at another."""
Search = Callable[[Scalar, Scalar], tuple[Scalar, Scalar]]
"""From a position on, the next range that may hold an item which precedes a given earlier one."""

_BLOCK = 16


def sort_key(x: Scalar) -> Scalar:
    """An integer that orders as `x` does, with NaN above everything. It takes one instruction to compare."""
    if not is_float(x.element):
        return x
    integer = types.IntegerType(width_of(x.element))
    magnitude = abs(x).bits_as(integer)
    return where(is_nan(x), limits(integer)[1], where(x < 0, -magnitude, magnitude))


def by_key(key: Callable[[Scalar], Scalar], descending: bool = False) -> Order:
    """The order of `key`, which gives integers, with ties left as they are."""

    def precedes(i: Scalar, j: Scalar) -> Scalar:
        a, b = (key(j), key(i)) if descending else (key(i), key(j))
        return (a < b) | (a.equals(b) & (i < j))

    return precedes


class Heap:
    """A binary heap of the positions below `count`, which yields them in order at O(log count) each."""

    def __init__(self, count: Size, precedes: Order) -> None:
        self.count = count
        self.precedes = precedes

    def build(self) -> Tensor:
        count, parents = computed(self.count), computed(self.count // 2)
        heap = tabulate([self.count], lambda i: i.to(types.i64))
        return repeat(parents, lambda i, heap: (self._sift(heap, parents - 1 - i, count),), heap)[0]

    def pop(self, heap: Tensor, popped: Scalar) -> tuple[Scalar, Tensor]:
        """The next position and the heap without it, after `popped` others."""
        left = computed(self.count) - 1 - popped
        return heap.at(0).to(types.index), self.with_top(heap, heap.at(left), left)

    def with_top(self, heap: Tensor, position: Scalar, count: Scalar) -> Tensor:
        """The heap of `count` positions in which `position` has replaced the first."""
        return self._sift(heap.put([0], position), scalar(0), count)

    def _sift(self, heap: Tensor, start: Scalar, count: Scalar) -> Tensor:
        def sink(node: Scalar, heap: Tensor) -> tuple[Scalar, Tensor]:
            left = 2 * node + 1
            right = smaller(left + 1, count - 1)
            item, left_item, right_item = (heap.at(k).to(types.index) for k in (node, left, right))
            goes_right = self.precedes(right_item, left_item)
            child, child_item = where(goes_right, right, left), where(goes_right, right_item, left_item)
            swaps = self.precedes(child_item, item)
            heap = heap.put([node], where(swaps, child_item, item)).put([child], where(swaps, item, child_item))
            return where(swaps, child, count), heap

        return repeat_while(lambda node, _: 2 * node + 1 < count, sink, start, heap)[1]


def least_in_each_row(keys: Tensor, wanted: Size) -> Tensor:
    """The positions of the `wanted` least integers of each row. Few blocks have any, and vectors find those."""
    (rows, count), (row, block, within) = keys.shape, dims(3)
    blocks = count // _BLOCK
    least = accumulate([rows, blocks], [_BLOCK], same, keys[row, block * _BLOCK + within], combine=smaller)
    least = pad(least, [0, 0], [0, 1], 0)  # What is left over is always searched.

    def ranked(row: Scalar) -> Tensor:
        def promising(start: Scalar, worst: Scalar) -> tuple[Scalar, Scalar]:
            limit = keys.at(row, worst)
            (found,) = repeat_while(
                lambda k: (k < computed(blocks)) & (least.at(row, k) >= limit), lambda k: (k + 1,), start // _BLOCK
            )
            return larger(start, found * _BLOCK), (found + 1) * _BLOCK

        return first_in_order(count, wanted, by_key(lambda i: keys.at(row, i)), promising)

    return stacked([rows, wanted], types.i64, ranked)


def first_in_order(count: Size, wanted: Size, precedes: Order, promising: Search | None = None) -> Tensor:
    """The first `wanted` of the positions below `count`. A heap has the best so far, with the last of them on top."""
    kept, full = Heap(wanted, lambda i, j: precedes(j, i)), computed(wanted)
    end = where(full > 0, computed(count), 0)

    def take_next_better(start: Scalar, heap: Tensor) -> tuple[Scalar, Tensor]:
        worst = heap.at(0).to(types.index)
        first, stop = promising(start, worst) if promising else (start, end)
        last = smaller(stop, end) - 1
        (i,) = repeat_while(lambda i: (i < last) & ~precedes(i, worst), lambda i: (i + 1,), smaller(first, last))
        return i + 1, kept.with_top(heap, where(precedes(i, worst), i, worst), full)

    def move_to_end(popped: Scalar, heap: Tensor) -> tuple[Tensor]:
        position, heap = kept.pop(heap, popped)
        return (heap.put([full - 1 - popped], position),)

    _, heap = repeat_while(lambda start, _: start < end, take_next_better, full, kept.build())
    return repeat(wanted, move_to_end, heap)[0]


def positions_where(count: Size, holds: Callable[[Scalar], Scalar]) -> Tensor:
    """The positions below `count` at which `holds`, in order."""

    def step(i: Scalar, total: Scalar, found: Tensor) -> tuple[Scalar, Tensor]:
        return total + holds(i).to(types.index), found.put([total], i)

    total, found = repeat(count, step, scalar(0), filled([count], 0, types.i64))
    return narrow(found, 0, 0, new_size(total))
