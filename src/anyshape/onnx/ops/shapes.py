"""Ops that read shapes, or only rearrange elements."""

from collections.abc import Callable, Sequence

import numpy as np

from anyshape.ir import types
from anyshape.onnx.arrays import loops, views
from anyshape.onnx.arrays.broadcasting import broadcast_shapes, expanded
from anyshape.onnx.arrays.folding import axes_of, sizes_of
from anyshape.onnx.arrays.scalars import Operand, Scalar, clamp, larger, smaller
from anyshape.onnx.arrays.scopes import refusal
from anyshape.onnx.arrays.sizes import (
    agreed,
    computed,
    decided,
    is_from_data,
    is_nonnegative,
    is_same,
    literals,
    named,
    require,
)
from anyshape.onnx.arrays.tensors import (
    MOST_KNOWN,
    Tensor,
    constant,
    count_of,
    limit_rank,
    normalized_axis,
    sizes_tensor,
)
from anyshape.onnx.arrays.views import reshape
from anyshape.onnx.graphs import Datum, Node, choice
from anyshape.onnx.ops.creation import range_length
from anyshape.onnx.registry import lowers
from anyshape.shapes.inputs import COUNT_LIMIT
from anyshape.symbolic.conditions import at_most, equal, less, unequal
from anyshape.symbolic.sizes import Select, Size, exact_quotient, maximum, minimum, select

Numbers = Tensor | list[int]
"""An input that older opsets had as an attribute."""

_TO_THE_END = 2**31 - 1
"""Exporters write the greatest int32 or int64 for "to the end of the axis"."""


@lowers("Identity")
def identity(x: Datum) -> Datum:
    return x


@lowers("Shape")
def shape_(x: Tensor, *, start: int = 0, end: int | None = None) -> Tensor:
    return sizes_tensor(x.shape[start:end])


@lowers("Size")
def size_(x: Tensor) -> Tensor:
    return sizes_tensor(x.count)


@lowers("Reshape")
def reshape_(x: Tensor, shape: Tensor, *, allowzero: int = 0) -> Tensor:
    # A size computed from shapes stands for itself even when it is 0, so that an empty batch goes through.
    limit_rank(len(entries := sizes_of(shape)))
    may_be_special = [isinstance(size, int) or is_from_data(size) for size in entries]
    sizes = [
        select(equal(size, 0), x.shape[axis], size) if special and not allowzero and axis < x.rank else size
        for axis, (size, special) in enumerate(zip(entries, may_be_special))
    ]
    inferred = [
        (special or _chooses_minus_one(size)) and equal(size, -1) for size, special in zip(entries, may_be_special)
    ]
    require(at_most(sum(select(flag, 1, 0) for flag in inferred), 1), "a shape with at most one -1")
    for size in filter(is_from_data, entries):
        require(at_most(-1, size), "a shape with no size below -1")
    if any(flag is True for flag in inferred):
        inferred = [flag is True for flag in inferred]
    if all(flag is False for flag in inferred):
        return reshape(x, sizes)
    rest = _quotient(x.shape, [select(flag, 1, size) for flag, size in zip(inferred, sizes)])
    chosen = [select(flag, rest, size) for flag, size in zip(inferred, sizes)]
    return reshape(
        x, [size if isinstance(flag, bool) else named(maximum(size, 0)) for flag, size in zip(inferred, chosen)]
    )


def _chooses_minus_one(size: Size) -> bool:
    return isinstance(size, Select) and -1 in size.parts[1:]


def _quotient(shape: Sequence[Size], divisors: Sequence[Size]) -> Size:
    """The size that -1 stands for. Sizes on both sides cancel, so that it is right when they are 0."""
    left, right = list(shape), list(divisors)
    for divisor in divisors:
        if divisor != 0 and (twins := [size for size in left if is_same(size, divisor)]):
            left.remove(twins[0])
            right.remove(divisor)
    count, divisor = count_of(left), count_of(right)
    if divisor == 0:
        raise refusal("cannot infer the size -1 beside a size 0")
    exact = exact_quotient(count, divisor)
    return count // divisor if exact is None else exact


@lowers("Flatten")
def flatten(x: Tensor, *, axis: int) -> Tensor:
    axis = axis if axis == x.rank else x.axis(axis)
    return reshape(x, [count_of(x.shape[:axis]), count_of(x.shape[axis:])])


@lowers("Squeeze", limits="Without `axes`, a dynamic size is checked not to be 1")
def squeeze(x: Tensor, axes: Numbers | None = None) -> Tensor:
    dropped = [x.axis(axis) for axis in axes_of(axes or [])]
    if not dropped:
        dropped = [axis for axis, size in enumerate(x.shape) if decided(equal(size, 1)) is True]
        for size in (size for axis, size in enumerate(x.shape) if axis not in dropped):
            require(unequal(size, 1), "`axes` to drop an axis of dynamic size, as the rank cannot vary")
    for axis in dropped:
        require(equal(x.shape[axis], 1), f"axis {axis} to have size 1", x.shape[axis])
    return reshape(x, [size for axis, size in enumerate(x.shape) if axis not in dropped])


@lowers("Unsqueeze")
def unsqueeze(x: Tensor, axes: Numbers) -> Tensor:
    shape, added = list(x.shape), axes_of(axes)
    for axis in sorted(normalized_axis(axis, x.rank + len(added)) for axis in added):
        shape.insert(axis, 1)
    return reshape(x, shape)


@lowers("Transpose")
def transpose(x: Tensor, *, perm: list[int] | None = None) -> Tensor:
    order = [x.axis(axis) for axis in perm] if perm else list(reversed(range(x.rank)))
    if sorted(order) != list(range(x.rank)):
        raise refusal(f"needs a permutation of {x.rank} axes, but has {perm}")
    return loops.transpose(x, order)


@lowers("Expand")
def expand(x: Tensor, shape: Tensor) -> Tensor:
    return expanded(x, broadcast_shapes(x.shape, sizes_of(shape)))


@lowers("Tile")
def tile(x: Tensor, repeats: Tensor) -> Tensor:
    pairs = list(zip(sizes_of(repeats), x.shape, strict=True))
    spaced = reshape(x, [size for _, own in pairs for size in (1, own)])
    return reshape(
        expanded(spaced, tuple(size for pair in pairs for size in pair)), [times * own for times, own in pairs]
    )


@lowers("Concat")
def concat(*parts: Tensor, axis: int) -> Tensor:
    if parts[0].element is types.i64 and any(part.known is not None for part in parts):
        # A shape keeps its known sizes when others come from data.
        lengths = literals(size for part in parts for size in part.shape)
        if all(part.rank == 1 for part in parts) and lengths is not None and sum(lengths) <= MOST_KNOWN // 8:
            parts[0].axis(axis)
            return sizes_tensor([size for part in parts for size in sizes_of(part)])
    return views.concat(parts, parts[0].axis(axis))


@lowers("Split")
def split_(
    x: Tensor, split: Numbers | None = None, *, axis: int, node: Node, num_outputs: int = 0
) -> tuple[Tensor, ...]:
    axis, count = x.axis(axis), len(node.outputs)
    agreed(num_outputs or count, count, "num_outputs and the number of outputs")
    length = x.shape[axis]
    if not (sizes := sizes_of(split or [])):
        part = (length + count - 1) // count if num_outputs else length // count
        sizes = [*[part] * (count - 1), length - part * (count - 1) if num_outputs else part]
    return tuple(views.split(x, sizes, axis))


def _slice_bound(index: Size, length: Size, low: Size, high: Size) -> Size:
    if isinstance(index, int) and abs(index) >= _TO_THE_END:
        return high if index > 0 else minimum(low, high)
    return minimum(maximum(select(less(index, 0), index + length, index), low), high)


@lowers("Slice")
def slice_(
    x: Tensor, starts: Numbers, ends: Numbers, axes: Numbers | None = None, steps: Tensor | None = None
) -> Tensor:
    firsts = sizes_of(starts)
    chosen = axes_of(axes) if axes else range(len(firsts))
    strides = sizes_of(steps or [1] * len(firsts))
    ranges = {}
    for axis, start, end, step in zip(chosen, firsts, sizes_of(ends), strides, strict=True):
        axis, forward = x.axis(axis), less(0, step)
        length = x.shape[axis]
        last = select(forward, length, length - 1)
        start, end = _slice_bound(start, length, 0, last), _slice_bound(end, length, select(forward, 0, -1), last)
        if isinstance(step, int) or is_from_data(step):
            step = minimum(maximum(step, -COUNT_LIMIT), COUNT_LIMIT)  # No axis is longer.
        size = range_length(start, end, step)
        if isinstance(step, int) and step > 0:
            ranges[axis] = start, size, step if size not in (0, 1) else 1
        else:
            x = _strided(x, axis, start, size, step)
    return views.block_of(x, ranges)


def _strided(x: Tensor, axis: int, start: Size, size: Size, step: Size) -> Tensor:
    if x.known is not None and isinstance(start, int) and isinstance(size, int) and isinstance(step, int):
        return constant(x.known.take(start + step * np.arange(size), axis), x.element)
    return loops.remap(x, axis, size, lambda i: computed(start) + i * computed(step))


def _reflected(i: Scalar, length: Scalar) -> Scalar:
    period = larger(2 * (length - 1), 1)
    phase = abs(i) % period
    return smaller(phase, period - phase)


_BORDERS: dict[str, Callable[[Scalar, Scalar], Scalar]] = {
    "edge": lambda i, length: clamp(i, 0, length - 1),
    "reflect": _reflected,
    "wrap": lambda i, length: i % length,
}


@lowers("Pad")
def pad(
    x: Tensor, pads: Numbers, value: Tensor | float | None = None, axes: Tensor | None = None, *, mode: str
) -> Tensor:
    padded, widths = [x.axis(axis) for axis in axes_of(axes)] if axes else range(x.rank), sizes_of(pads)
    agreed(len(widths), 2 * len(padded), "the number of pads and twice the number of axes")
    low: list[Size] = [0] * x.rank
    high: list[Size] = [0] * x.rank
    for axis, before, after in zip(padded, widths, widths[len(padded) :]):
        low[axis], high[axis] = before, after
    if mode == "constant":
        fill: Operand = (value.item() if value.count != 0 else 0) if isinstance(value, Tensor) else value or 0
        return bordered(x, low, high, fill)
    border = choice(_BORDERS, mode, "mode")
    kept = bordered(x, [minimum(width, 0) for width in low], [minimum(width, 0) for width in high])

    def table(axis: int) -> Tensor:
        start, length = computed(maximum(low[axis], 0)), computed(kept.shape[axis])
        return loops.tabulate(
            [low[axis] + x.shape[axis] + high[axis]], lambda i: border(i - start, length).to(types.i64)
        )

    return loops.remap_by_tables(kept, {axis: table(axis) for axis in padded if not low[axis] == high[axis] == 0})


def bordered(x: Tensor, low: Sequence[Size], high: Sequence[Size], fill: Operand = 0) -> Tensor:
    """`x` padded by these widths on each of its axes. A negative width cuts elements off."""
    cut = {
        axis: (maximum(-before, 0), before + size + after, 1)
        for axis, (before, size, after) in enumerate(zip(low, x.shape, high))
        if not (is_nonnegative(before) and is_nonnegative(after))
    }
    grown = views.pad(x, [maximum(width, 0) for width in low], [maximum(width, 0) for width in high], fill)
    return views.block_of(grown, cut)


@lowers("DepthToSpace")
def depth_to_space(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    batch, channels, height, width = x.shape
    depth, block = channels // blocksize**2, [blocksize, blocksize]
    parts, order = ([*block, depth], [0, 3, 4, 1, 5, 2]) if mode == "DCR" else ([depth, *block], [0, 1, 4, 2, 5, 3])
    moved = loops.transpose(reshape(x, [batch, *parts, height, width]), order)
    return reshape(moved, [batch, depth, height * blocksize, width * blocksize])


@lowers("SpaceToDepth")
def space_to_depth(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    batch, channels, height, width = x.shape
    rows, columns = height // blocksize, width // blocksize
    blocks = reshape(x, [batch, channels, rows, blocksize, columns, blocksize])
    moved = loops.transpose(blocks, [0, 3, 5, 1, 2, 4] if mode == "DCR" else [0, 1, 3, 5, 2, 4])
    return reshape(moved, [batch, channels * blocksize**2, rows, columns])
