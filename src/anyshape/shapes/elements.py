"""The contents of small integer tensors, in which exporters carry shapes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from math import prod
from typing import TYPE_CHECKING

from anyshape.dialects import arith, linalg, tensor
from anyshape.ir import Operation, Value
from anyshape.ir.elements import DenseElements
from anyshape.ir.types import TensorType, Type
from anyshape.shapes.integers import Inexpressible, Integer, is_arithmetic, is_tracked
from anyshape.symbolic.sizes import Size

if TYPE_CHECKING:
    from anyshape.shapes.analysis import Shapes

MOST_ELEMENTS = 32

Point = tuple[int, ...]
Contents = dict[Point, Integer]
"""The elements that are known, by their indices."""


def may_be_small(type: Type) -> bool:
    """Whether a tensor of this type can have known contents."""
    if not isinstance(type, TensorType) or not is_tracked(type.element):
        return False
    return prod(size or 1 for size in type.shape) <= MOST_ELEMENTS


def constants(sizes: Iterable[Size]) -> Point:
    sizes = list(sizes)
    if len(found := tuple(size for size in sizes if isinstance(size, int))) < len(sizes):
        raise Inexpressible
    return found


def points(shape: Sequence[Size]) -> list[Point]:
    """Every index of a small shape, in row-major order."""
    extents = constants(shape)
    if prod(max(extent, 1) for extent in extents) > MOST_ELEMENTS:
        raise Inexpressible
    return list(product(*map(range, extents)))


def contents_of(op: Operation, shapes: Shapes) -> Contents:
    """What is known of the elements of the one result of `op`."""
    rule = next((rule for kind, rule in _RULES if isinstance(op, kind)), None)
    try:
        if rule := rule or (_elementwise if is_arithmetic(op) else None):
            return rule(op, shapes, points(shapes.shape(op.results[0])))
    except Inexpressible:
        pass
    return {}


def _constant(op: arith.Constant, shapes: Shapes, indices: list[Point]) -> Contents:
    if not isinstance(op.value, DenseElements) or op.value.is_elided:
        return {}
    values = op.value.values() * (len(indices) if op.value.is_splat else 1)
    return {point: Integer(int(value)) for point, value in zip(indices, values)}


def _from_scalars(op: tensor.FromElements | tensor.Splat, shapes: Shapes, indices: list[Point]) -> Contents:
    scalars = [op.input] * len(indices) if isinstance(op, tensor.Splat) else op.elements
    return dict(zip(indices, map(shapes.integer, scalars)))


def _reshaped(op: Operation, shapes: Shapes, indices: list[Point]) -> Contents:
    known = shapes.contents(op.operands[0])
    return {new: known[old] for new, old in zip(indices, points(shapes.shape(op.operands[0]))) if old in known}


def _concatenated(op: tensor.Concat, shapes: Shapes, indices: list[Point]) -> Contents:
    joined, start = {}, 0
    for piece in op.inputs:
        for point, element in shapes.contents(piece).items():
            joined[(*point[: op.dim], point[op.dim] + start, *point[op.dim + 1 :])] = element
        start += constants(shapes.shape(piece))[op.dim]
    return joined


def _slice_points(op: tensor.ExtractSlice | tensor.InsertSlice, shapes: Shapes) -> Iterable[tuple[Point, Point]]:
    """Each index of the part, with the index of the whole that it is at."""
    offsets, sizes, strides = (
        constants(map(shapes.congruent_size, mixed)) for mixed in (op.offsets, op.sizes, op.strides)
    )
    for part, box in zip(points(shapes.shape(op.part)), points(sizes)):
        yield part, tuple(offset + index * stride for offset, index, stride in zip(offsets, box, strides))


def _sliced(op: tensor.ExtractSlice, shapes: Shapes, indices: list[Point]) -> Contents:
    known = shapes.contents(op.source)
    return {part: known[whole] for part, whole in _slice_points(op, shapes) if whole in known}


def _slice_inserted(op: tensor.InsertSlice, shapes: Shapes, indices: list[Point]) -> Contents:
    known, updated = shapes.contents(op.source), dict(shapes.contents(op.dest))
    for part, whole in _slice_points(op, shapes):
        updated.pop(whole, None)
        if part in known:
            updated[whole] = known[part]
    return updated


def _inserted(op: tensor.Insert, shapes: Shapes, indices: list[Point]) -> Contents:
    return shapes.contents(op.dest) | {constants(map(shapes.congruent_size, op.indices)): shapes.integer(op.scalar)}


def _computed(op: Operation, shapes: Shapes, operands: Sequence[Integer | None]) -> Integer | None:
    known = [shapes.simplified(operand) for operand in operands if operand]
    if len(known) < len(operands) or len(op.results) != 1 or not is_arithmetic(op):
        return None
    ((size, defined),) = shapes.integers.evaluate(op, known)
    return None if size is None else Integer(size, defined)


def _element(shapes: Shapes, operand: Value, point: Point) -> Integer | None:
    """A scalar operand is the same at every point."""
    return shapes.integer(operand) if is_tracked(operand.type) else shapes.contents(operand).get(point)


def _elementwise(op: Operation, shapes: Shapes, indices: list[Point]) -> Contents:
    results = ((point, _computed(op, shapes, [_element(shapes, x, point) for x in op.operands])) for point in indices)
    return {point: result for point, result in results if result}


def _looped(op: linalg.Structured, shapes: Shapes, indices: list[Point]) -> Contents:
    """Runs the loops."""
    if not all(is_tracked(operand.type) or shapes.contents(operand) for operand in op.inputs):
        return {}
    result = dict(shapes.contents(op.inits[0]))
    for point in points(op.loop_sizes(shapes)):
        *reads, write = (constants(indexing.evaluate(point)) for indexing in op.indexing_maps)
        arguments = [
            *(_element(shapes, operand, read) for operand, read in zip(op.inputs, reads)),
            result.pop(write, None),
        ]
        if element := _run_body(op, shapes, point, arguments):
            result[write] = element
    return result


def _run_body(op: linalg.Structured, shapes: Shapes, point: Point, arguments: list[Integer | None]) -> Integer | None:
    local: dict[Value, Integer | None] = dict(zip(op.body.arguments, arguments))

    def read(value: Value) -> Integer | None:
        return local[value] if value in local else shapes.integer(value) if is_tracked(value.type) else None

    for inner in op.body.ops()[:-1]:
        if isinstance(inner, linalg.Index):
            local[inner.result] = Integer(point[inner.dim])
        elif isinstance(inner, arith.Constant):
            local[inner.result] = read(inner.result)
        else:
            local |= dict.fromkeys(inner.results, _computed(inner, shapes, [*map(read, inner.operands)]))
    return read(op.body.terminator.operands[0])


_RULES: list[tuple[type[Operation] | tuple[type[Operation], ...], Callable[..., Contents]]] = [
    (arith.Constant, _constant),
    ((tensor.FromElements, tensor.Splat), _from_scalars),
    ((tensor.Cast, tensor.Reshape, tensor.ExpandShape, tensor.CollapseShape), _reshaped),
    (tensor.Concat, _concatenated),
    (tensor.ExtractSlice, _sliced),
    (tensor.InsertSlice, _slice_inserted),
    (tensor.Insert, _inserted),
    (linalg.Structured, _looped),
]
