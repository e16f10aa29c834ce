"""Moving elements without computing on them: reshapes, slices, concatenation and padding."""

from collections.abc import Mapping, Sequence

import numpy as np

from anyshape.dialects import tensor
from anyshape.ir import Block, Mixed, Value, types
from anyshape.ir.types import TensorType
from anyshape.onnx.arrays.scalars import Operand, Scalar, scalar
from anyshape.onnx.arrays.scopes import Scope, create, current, emit, inside, refusal
from anyshape.onnx.arrays.sizes import agreed, computed, is_same, literals, require
from anyshape.onnx.arrays.tensors import (
    Index,
    Shape,
    Tensor,
    check_rank,
    constant,
    count_of,
    replaced,
    retyped,
    type_of,
)
from anyshape.symbolic.conditions import equal
from anyshape.symbolic.sizes import Size, exact_quotient


def _mixed(indices: Sequence[Index]) -> list[Mixed]:
    return [index if isinstance(index, int) else computed(index).value for index in indices]


def _offsets(x: Tensor, starts: Sequence[Index]) -> list[Mixed]:
    """MLIR rejects a literal offset at the end of a static axis, although an empty slice may start there."""
    return _mixed(
        [computed(start) if isinstance(start, int) and start == size else start for start, size in zip(starts, x.shape)]
    )


def with_shape(x: Tensor, shape: Sequence[Size]) -> Tensor:
    """`x`, which must have `shape` already, whatever is known of it."""
    check_rank(x, len(shape))
    for axis, (size, wanted) in enumerate(zip(x.shape, shape)):
        agreed(size, wanted, f"axis {axis} of its operands")
    return x if x.shape == tuple(shape) else Tensor(shape, x.element, retyped(x.value, type_of(shape, x.element)))


def reshape(x: Tensor, shape: Sequence[Size]) -> Tensor:
    shape, base = tuple(shape), x.base or x
    if shape in (x.shape, base.shape):
        return x if shape == x.shape else base
    type_of(shape, x.element)
    require(equal(x.count, count_of(shape)), "a new shape with as many elements as the old", x.count, count_of(shape))
    if x.known is not None and (static := literals(shape)) is not None:
        return constant(x.known.reshape(static), x.element)
    return Tensor(shape, x.element, lambda: _reshaped(base, shape), base=base)


def _reshaped(x: Tensor, shape: Shape) -> Value:
    """A collapse to the axes that both shapes share, and an expansion from there."""
    sources, targets = _runs(x.shape, shape)
    value, element, result = x.value, x.element, type_of(shape, x.element)
    if not sources:
        value = retyped(value, type_of([1] * x.rank, element))
    if len(sources) < x.rank:
        value = emit(tensor.CollapseShape, src=value, reassociation=sources, result=_collapsed(value.ranked, sources))
    if len(targets) < len(shape):
        expanded = result if targets else type_of([1] * len(shape), element)
        value = retyped(value, _collapsed(expanded, targets))
        sizes = _mixed(shape if targets else [1] * len(shape))
        value = emit(tensor.ExpandShape, src=value, reassociation=targets, output_shape=sizes, result=expanded)
    return retyped(value, result)


Runs = tuple[tuple[int, ...], ...]


def _collapsed(type: types.RankedType, runs: Runs) -> TensorType:
    counts = (TensorType(type.element, tuple(type.shape[axis] for axis in run)).count for run in runs)
    return TensorType(type.element, tuple(counts))


def _runs(source: Shape, target: Shape) -> tuple[Runs, Runs]:
    """The axes of each shape, cut into as many runs as possible whose sizes multiply to the same counts."""
    if not source or not target:
        return (), ()
    cuts, i, j = [(0, 0)], 1, 1
    while i < len(source) and j < len(target):
        left, right = count_of(source[cuts[-1][0] : i]), count_of(target[cuts[-1][1] : j])
        # An empty run says nothing of the axes after it, so those have to match too.
        if is_same(left, right) and is_same(count_of(source[i:]), count_of(target[j:])):
            cuts.append((i, j))
            i, j = i + 1, j + 1
        elif left == 1 or (left != 0 and right != 1 and exact_quotient(right, left) is not None):
            i += 1
        else:
            j += 1
    spans = list(zip(cuts, [*cuts[1:], (len(source), len(target))]))
    sources, targets = (tuple(tuple(range(start[side], end[side])) for start, end in spans) for side in (0, 1))
    return sources, targets


def flatten(x: Tensor) -> Tensor:
    return reshape(x, [x.count])


def unsqueeze(x: Tensor, axis: int) -> Tensor:
    return reshape(x, [*x.shape[:axis], 1, *x.shape[axis:]])


def along(x: Tensor, axis: int, rank: int) -> Tensor:
    """`x` with unit axes around it, so that it broadcasts from `axis` of a tensor of `rank`."""
    return reshape(x, [*[1] * axis, *x.shape, *[1] * (rank - axis - x.rank)])


def narrow(x: Tensor, axis: int, start: Index, size: Size, step: int = 1) -> Tensor:
    return block_of(x, {axis: (start, size, step)})


def pick(x: Tensor, index: Index, axis: int = 0) -> Tensor:
    """The part of `x` at one index of `axis`, without that axis."""
    return reshape(narrow(x, axis, index, 1), replaced(x.shape, axis))


def split(x: Tensor, sizes: Sequence[Size], axis: int) -> list[Tensor]:
    agreed(x.shape[axis], sum(sizes), f"axis {axis} and the sum of its parts")
    return [narrow(x, axis, sum(sizes[:part]), size) for part, size in enumerate(sizes)]


def block_of(x: Tensor, ranges: Mapping[int, tuple[Index, Size, int]]) -> Tensor:
    """A slice, from a start, a size and a positive step for some of the axes."""
    whole = [(0, size, 1) for size in x.shape]
    chosen = [ranges.get(axis, default) for axis, default in enumerate(whole)]
    if chosen == whole:
        return x
    starts, sizes, steps = zip(*chosen)
    if x.known is not None and literals([*starts, *sizes]) is not None:
        positions = (start + step * np.arange(size) for start, size, step in zip(starts, sizes, steps))
        return constant(x.known[np.ix_(*positions)], x.element)
    fields = {"offsets": _offsets(x, starts), "sizes": _mixed(sizes), "strides": steps}
    return Tensor(
        sizes, x.element, emit(tensor.ExtractSlice, source=x.value, result=type_of(sizes, x.element), **fields)
    )


def paste(x: Tensor, starts: Sequence[Index], part: Tensor) -> Tensor:
    """`x` with `part` written over it. `starts` are for the leading axes."""
    return x.like(emit(tensor.InsertSlice, **written_at(x, starts, part)))


def written_at(x: Tensor, starts: Sequence[Index], part: Tensor) -> dict[str, object]:
    """The fields of an op that inserts a slice."""
    offsets, sizes = _offsets(x, [*starts, *[0] * (x.rank - len(starts))]), _mixed(part.shape)
    return {"source": part.value, "dest": x.value, "offsets": offsets, "sizes": sizes, "strides": [1] * x.rank}


def concat(parts: Sequence[Tensor], axis: int) -> Tensor:
    first = parts[0]
    shape = list(first.shape)
    for part in parts[1:]:
        check_rank(part, first.rank)
        if part.element is not first.element:
            raise refusal("tensors of different types cannot be joined")
        for k, size in enumerate(part.shape):
            shape[k] = shape[k] + size if k == axis else agreed(shape[k], size, f"axis {k} of its operands")
    parts = [part for part in parts if part.shape[axis] != 0] or [first]
    known = [part.known for part in parts if part.known is not None]
    if len(known) == len(parts) and (first.rank == 1 or all(array.dtype != object for array in known)):
        return constant(np.concatenate(known, axis), first.element)
    if len(parts) == 1:
        return parts[0]
    values = [part.value for part in parts]
    return Tensor(
        shape, first.element, emit(tensor.Concat, dim=axis, inputs=values, result=type_of(shape, first.element))
    )


def stack(parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    return concat([unsqueeze(part, axis) for part in parts], axis)


def pad(x: Tensor, low: Sequence[Size], high: Sequence[Size], fill: Operand = 0) -> Tensor:
    """`x` in a border of `fill`. The widths, which are not negative, are for the trailing axes."""
    low, high = ([*[0] * (x.rank - len(widths)), *widths] for widths in (low, high))
    if all(width == 0 for width in (*low, *high)):
        return x
    body = Block([types.index] * x.rank)
    with inside(Scope(body, current())):
        create(tensor.Yield, value=(fill if isinstance(fill, Scalar) else scalar(fill, x.element)).value)
    shape = [before + size + after for before, size, after in zip(low, x.shape, high)]
    static = [size if literals(terms) is not None else None for size, *terms in zip(shape, low, x.shape, high)]
    fields = {"low": _mixed(low), "high": _mixed(high), "body": body}
    padded = emit(tensor.Pad, source=x.value, result=type_of(static, x.element), **fields)
    return Tensor(shape, x.element, retyped(padded, type_of(shape, x.element)))
