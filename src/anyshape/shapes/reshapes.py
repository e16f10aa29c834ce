"""Turns a `tensor.reshape` into a collapse to the axes that both shapes share, and an expansion from there."""

from collections.abc import Sequence
from itertools import pairwise
from math import prod

from anyshape.dialects import arith, shaped, tensor
from anyshape.dialects.shaped import Reassociation
from anyshape.ir import Builder, Mixed, Value
from anyshape.ir.types import Type
from anyshape.shapes.analysis import Shape, Shapes
from anyshape.symbolic.conditions import equal
from anyshape.symbolic.sizes import Size


def reshape_as_views(shapes: Shapes, op: tensor.Reshape) -> Value:
    return reshape(Builder.before(op), shapes, op.source, shapes.shape(op.result), op.result.type)


def reshape(builder: Builder, shapes: Shapes, value: Value, target: Shape, type: Type) -> Value:
    """The counts must be known to agree."""
    source = shapes.shape(value)
    merged, split = common_groups(shapes, source, target)
    if len(merged) < len(source):
        if not merged:
            value = _cast(builder, value, tensor.with_shape(value.type, [1] * len(source)))
        value = builder.value(tensor.CollapseShape, src=value, reassociation=merged)
    if len(split) < len(target):
        sizes: list[Mixed] = [shapes.materialize(size, builder) for size in target] if split else [1] * len(target)
        value = _expand(builder, value, split, sizes)
    return _cast(builder, value, type)


def common_groups(shapes: Shapes, source: Shape, target: Shape) -> tuple[Reassociation, Reassociation]:
    """Runs of axes of each shape, as many as can be found, such that the n-th runs have equal products.

    Each run is compared by itself: where a size may be 0, equal totals say nothing of what equal runs leave over.
    """
    if not source or not target:
        return (), ()

    def agree(a: Sequence[Size], b: Sequence[Size]) -> bool:
        return shapes.holds(equal(prod(a), prod(b)))

    cuts = [(0, 0)]
    for end in range(1, len(source)):
        start, target_start = cuts[-1]
        for target_end in range(target_start + 1, len(target)):
            if agree(source[start:end], target[target_start:target_end]) and agree(source[end:], target[target_end:]):
                cuts.append((end, target_end))
                break
    cuts.append((len(source), len(target)))
    merged, split = (tuple(tuple(range(a, b)) for a, b in pairwise(side)) for side in zip(*cuts))
    return merged, split


def _expand(builder: Builder, value: Value, groups: Reassociation, sizes: list[Mixed]) -> Value:
    """MLIR wants an axis to be static exactly if all that it is split into are."""
    sizes = [arith.constant(builder, size) if isinstance(size, int) and size < 0 else size for size in sizes]
    type = tensor.with_shape(value.type, shaped.collapsed_shape(shaped.static_shape(sizes), groups))
    return builder.value(tensor.ExpandShape, src=_cast(builder, value, type), reassociation=groups, output_shape=sizes)


def _cast(builder: Builder, value: Value, type: Type) -> Value:
    if not tensor.Cast.allows(value.type, type):  # Only in code that a failed check keeps from running.
        value = tensor.cast(builder, value, tensor.with_shape(value.type, [None] * value.ranked.rank))
    return tensor.cast(builder, value, type)
