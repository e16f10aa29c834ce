"""Lowers named linalg ops, and scalar ops on tensors, to linalg.generic."""

from collections.abc import Sequence
from math import inf

from anyshape.dialects import arith, linalg, math, shaped, tensor
from anyshape.dialects.elementwise import Elementwise
from anyshape.dialects.linalg import PARALLEL, REDUCTION
from anyshape.dialects.linalg.operands import is_container, scalar_type
from anyshape.ir import Block, Builder, Mixed, Op, Value, types
from anyshape.ir.types import FloatType, TensorType, Type, UnrankedTensorType
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import RuleSet, rule
from anyshape.symbolic.affine import AffineMap


@rule(linalg.Structured)
def generalize_named(op: linalg.Structured, rewrite: Rewriter) -> bool:
    """A named op -> the generic with its maps, iterator types and body."""
    if isinstance(op, linalg.Generic):
        return False
    loops = {"indexing_maps": op.indexing_maps, "iterator_types": op.iterator_types, "body": op.regions[0].take()}
    return rewrite.replace(op, rewrite.create(linalg.Generic, inputs=op.inputs, outputs=op.inits, **loops))


@rule(Elementwise)
def generalize_elementwise(op: Elementwise, rewrite: Rewriter) -> bool:
    """f(tensors) -> generic { f(elements) }. A result is written over an operand of its type, if there is one."""
    shape = op.results[0].type
    if not isinstance(shape, TensorType) or any(isinstance(value.type, UnrankedTensorType) for value in op.operands):
        return False
    tensors = list(filter(is_container, op.operands))

    def init(type: Type) -> Value:
        if alike := next((operand for operand in tensors if operand.type is type), None):
            return alike
        sizes = [arith.as_value(rewrite, tensor.dim(rewrite, tensors[0], axis)) for axis in shape.dynamic_axes]
        return rewrite.value(tensor.Empty, dynamic_sizes=sizes, result=type)

    def body(builder: Builder, elements: Sequence[Value]) -> Sequence[Value]:
        types = map(scalar_type, op.results)
        scalar = type(op)(elements[: len(op.operands)], types, op.attributes.copy(), location=op.location)
        return builder.insert(scalar).results

    inits = [init(result.type) for result in op.results]
    whole, nothing = AffineMap.identity(shape.rank), AffineMap.of(shape.rank, ())
    maps = [whole if is_container(operand) else nothing for operand in (*op.operands, *inits)]
    return rewrite.replace(op, linalg.generic(rewrite, op.operands, inits, maps, [PARALLEL] * shape.rank, body))


@rule(linalg.Softmax)
def lower_softmax(op: linalg.Softmax, rewrite: Rewriter) -> bool:
    """softmax(x) -> e / sum(e), where e = exp(x - max(x)) so that no power overflows."""
    element, axis = op.input.type.element, op.dimension
    if not op.results or not isinstance(element, FloatType):
        return False
    sizes = tensor.dims(rewrite, op.input)
    loops = range(len(sizes))
    whole, row = AffineMap.identity(len(sizes)), AffineMap.projection(len(sizes), (i for i in loops if i != axis))

    def reduce(source: Value, kind: type[Op], neutral: float) -> Value:
        empty = tensor.empty(rewrite, row.evaluate(sizes), element)
        init = linalg.fill(rewrite, arith.constant(rewrite, neutral, element), empty)
        iterators = [REDUCTION if loop == axis else PARALLEL for loop in loops]
        return linalg.generic(
            rewrite, [source], [init], [whole, row], iterators, lambda b, x: [b.value(kind, lhs=x[1], rhs=x[0])]
        ).result

    def power(builder: Builder, x: Sequence[Value]) -> list[Value]:
        return [builder.value(math.Exp, operand=builder.value(arith.SubF, lhs=x[0], rhs=x[1]))]

    def quotient(builder: Builder, x: Sequence[Value]) -> list[Value]:
        return [builder.value(arith.DivF, lhs=x[0], rhs=x[1])]

    nest = [whole, row, whole], [PARALLEL] * len(sizes)
    peaks = reduce(op.input, arith.MaxNumF, -inf)
    powers = linalg.generic(rewrite, [op.input, peaks], [tensor.empty(rewrite, sizes, element)], *nest, power).result
    sums = reduce(powers, arith.AddF, 0.0)
    return rewrite.replace(op, linalg.generic(rewrite, [powers, sums], [op.output], *nest, quotient))


@rule(linalg.Pack)
def lower_pack(op: linalg.Pack, rewrite: Rewriter) -> bool:
    """pack(x) -> transpose(expand_shape(pad(x))): pad to whole tiles, split each tiled axis, and move the tiles in."""
    groups, order = _split_axes(op)
    packed_sizes = tensor.dims(rewrite, op.dest)
    split_sizes = [packed_sizes[axis] for axis in order]
    source = op.source
    if op.padding_value:
        high = [
            _shortfall(rewrite, source, axis, *(split_sizes[i] for i in group)) if len(group) > 1 else 0
            for axis, group in enumerate(groups)
        ]
        source = _padded(rewrite, source, high, op.padding_value)
    if op.inner_dims_pos:
        shape = shaped.collapsed_shape(shaped.static_shape(split_sizes), groups)
        source = tensor.cast(rewrite, source, tensor.with_shape(source.type, shape))
        source = rewrite.value(tensor.ExpandShape, src=source, reassociation=groups, output_shape=split_sizes)
    return rewrite.replace(op, _moved(rewrite, source, AffineMap.projection(len(order), order), op.dest))


@rule(linalg.UnPack)
def lower_unpack(op: linalg.UnPack, rewrite: Rewriter) -> bool:
    """unpack(x) -> extract_slice(collapse_shape(transpose(x))): the steps of a pack, undone."""
    if 0 in op.source.ranked.shape:  # No slice of a statically empty tensor is valid.
        return rewrite.replace(op, op.dest)
    groups, order = _split_axes(op)
    packed_sizes = tensor.dims(rewrite, op.source)
    init = tensor.empty(rewrite, [packed_sizes[axis] for axis in order], op.source.type.element)
    plain = _moved(rewrite, op.source, AffineMap.projection(len(order), order).inverse(), init)
    if op.inner_dims_pos:
        plain = rewrite.value(tensor.CollapseShape, src=plain, reassociation=groups)
        if plain.type is not op.dest.type or not plain.ranked.is_static:
            plain = tensor.extract_slice(rewrite, plain, [0] * len(groups), tensor.dims(rewrite, op.dest))
    return rewrite.replace(op, tensor.cast(rewrite, plain, op.result.type))


def _split_axes(op: linalg.Relayout) -> tuple[list[range], list[int]]:
    """With each tiled axis split in two: the axes that each plain one becomes, and where each is when packed."""
    rank, tiled = op.plain.ranked.rank, op.inner_dims_pos
    groups, order = [], list[int]()
    for axis, outer in enumerate(op.outer_of(range(rank))):
        start = len(order)
        order += [outer, rank + tiled.index(axis)] if axis in tiled else [outer]
        groups.append(range(start, len(order)))
    return groups, order


def _shortfall(builder: Builder, source: Value, axis: int, tiles: Mixed, tile: Mixed) -> Mixed:
    """By how much an axis of `source` falls short of whole tiles."""
    size = tensor.dim(builder, source, axis)
    if isinstance(size, int) and isinstance(tile, int):
        return -size % tile
    covered = builder.value(arith.MulI, lhs=arith.as_value(builder, tiles), rhs=arith.as_value(builder, tile))
    return builder.value(arith.SubI, lhs=covered, rhs=arith.as_value(builder, size))


def _padded(builder: Builder, source: Value, high: Sequence[Mixed], value: Value) -> Value:
    if not any(high):
        return source
    body = Block([types.index] * len(high))
    Builder(body, None, builder.location).create(tensor.Yield, value=value)
    return builder.value(tensor.Pad, source=source, low=[0] * len(high), high=high, body=body)


def _moved(builder: Builder, source: Value, indexing: AffineMap, init: Value) -> Value:
    """`init`, with each element taken from the place in `source` that `indexing` gives."""
    maps = indexing, AffineMap.identity(indexing.dim_count)
    return linalg.generic(builder, [source], [init], maps, [PARALLEL] * indexing.dim_count, lambda _, x: x[:1]).result


GENERALIZE_NAMED = RuleSet([generalize_named])
CONVERT_ELEMENTWISE = RuleSet([generalize_elementwise])
TO_GENERIC = GENERALIZE_NAMED + CONVERT_ELEMENTWISE + RuleSet([lower_softmax, lower_pack, lower_unpack])
"""Leaves linalg.generic as the only linalg op on tensors, and no scalar op that is applied to tensors."""
