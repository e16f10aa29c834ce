"""Restates the rarer tensor and flow ops with the common ones, so that later phases meet fewer kinds.

These run before shapes are resolved, so what each op needs of its operands is needed by the ops that replace it.
"""

from collections.abc import Callable, Sequence

from anyshape.dialects import arith, flow, linalg, scf, shaped, tensor
from anyshape.ir import Builder, Mixed, Value, types
from anyshape.ir.elements import DenseElements
from anyshape.ir.types import TensorType, Type
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import RuleSet, rule
from anyshape.simplify.tensors.casts import known_rank
from anyshape.symbolic.affine import AffineMap


def _tabulate(
    builder: Builder, type: Type, sizes: Sequence[Mixed], element: Callable[[Builder, list[Value]], Value]
) -> Value:
    """A tensor whose elements are a function of their indices."""
    rank = len(sizes)

    def body(inner: Builder, _: Sequence[Value]) -> list[Value]:
        return [element(inner, [inner.value(linalg.Index, dim=loop) for loop in range(rank)])]

    init = builder.value(tensor.Empty, dynamic_sizes=shaped.dynamic_sizes(sizes), result=type)
    return linalg.generic(builder, [], [init], [AffineMap.identity(rank)], [linalg.PARALLEL] * rank, body).result


def _tied(builder: Builder, value: Value, sizes: Sequence[Mixed]) -> Value:
    """`value`, which must have these sizes: an expand_shape that splits no axis needs just that."""
    if value.ranked.is_static:
        return value
    groups = [[axis] for axis in range(len(sizes))]
    return builder.value(tensor.ExpandShape, src=value, reassociation=groups, output_shape=sizes, result=value.type)


def _coordinates(builder: Builder, indices: Value, row: Sequence[Value], axes: Sequence[int]) -> dict[int, Value]:
    """The index that one row of `indices` gives for each of `axes`."""
    places = ([*row, arith.constant(builder, column)] for column in range(len(axes)))
    coordinates = (builder.value(tensor.Extract, tensor=indices, indices=place) for place in places)
    return {axis: tensor.as_index(builder, coordinate) for axis, coordinate in zip(axes, coordinates)}


@rule(tensor.Generate)
def lower_generate(op: tensor.Generate, rewrite: Rewriter) -> bool:
    """generate f -> a generic that yields f of its loop indices."""

    def element(inner: Builder, indices: list[Value]) -> Value:
        return inner.clone_body(op.body, dict(zip(op.body.arguments, indices)))[0]

    return rewrite.replace(op, _tabulate(rewrite, op.result.type, op.carried_shape(op.result), element))


@rule(tensor.Splat, flow.TensorSplat)
def lower_splat(op: shaped.Sized, rewrite: Rewriter) -> bool:
    """splat(x) -> a generic that yields x."""
    sizes = op.carried_shape(op.result)
    return rewrite.replace(op, _tabulate(rewrite, op.result.type, sizes, lambda *_: op.operands[0]))


@rule(tensor.Gather)
def lower_gather(op: tensor.Gather, rewrite: Rewriter) -> bool:
    """gather(x, indices) -> a generic that extracts the coordinates, and then the element."""
    batch, axes, rank = op.indices.ranked.rank - 1, op.gather_dims, op.source.ranked.rank
    keeps_axes = op.result.ranked.rank == batch + rank

    def element(inner: Builder, loops: list[Value]) -> Value:
        at = dict(zip((axis for axis in range(rank) if keeps_axes or axis not in axes), loops[batch:]))
        at |= _coordinates(inner, op.indices, loops[:batch], axes)
        return inner.value(tensor.Extract, tensor=op.source, indices=[at[axis] for axis in range(rank)])

    source, indices = tensor.dims(rewrite, op.source), tensor.dims(rewrite, op.indices)
    sizes = tensor.picked_shape(source, indices, axes, op.result.ranked.rank)
    return rewrite.replace(op, _tabulate(rewrite, op.result.type, sizes, element))


@rule(tensor.Scatter)
def lower_scatter(op: tensor.Scatter, rewrite: Rewriter) -> bool:
    """scatter(x into dest, indices) -> loops over the rows of indices, each of which inserts one slice of x."""
    whole, rows = tensor.dims(rewrite, op.dest), tensor.dims(rewrite, op.indices)
    picked = tensor.picked_shape(whole, rows, op.scatter_dims, op.source.ranked.rank)
    source, batch = _tied(rewrite, op.source, picked), len(rows) - 1
    sizes = [1 if axis in op.scatter_dims else size for axis, size in enumerate(whole)]

    def nest(builder: Builder, row: list[Value], dest: Value) -> Value:
        if len(row) < batch:
            loop = scf.build_for(
                builder, 0, rows[len(row)], 1, [dest], lambda b, i, held: [nest(b, [*row, i], held[0])]
            )
            return loop.results[0]
        rest = picked[batch:]
        part = tensor.extract_slice(
            builder, source, [*row, *[0] * len(rest)], [*[1] * batch, *rest], None, range(batch)
        )
        at = _coordinates(builder, op.indices, row, op.scatter_dims)
        offsets = [at.get(axis, 0) for axis in range(len(sizes))]
        return builder.value(
            tensor.InsertSlice, source=part, dest=dest, offsets=offsets, sizes=sizes, strides=[1] * len(sizes)
        )

    return rewrite.replace(op, nest(rewrite, [], op.dest))


@rule(flow.TensorConstant, flow.TensorDynamicConstant)
def lower_constant(op: flow.TensorConstant | flow.TensorDynamicConstant, rewrite: Rewriter) -> bool:
    """flow.tensor.constant or dynamic_constant -> arith.constant, cast to the type that it had."""
    if not isinstance(op.value, DenseElements):
        raise op.error(f"cannot be compiled: the elements of {op.value} are not in the program")
    return rewrite.replace(op, tensor.cast(rewrite, rewrite.value(arith.Constant, value=op.value), op.result.type))


@rule(flow.TensorEmpty)
def lower_flow_empty(op: flow.TensorEmpty, rewrite: Rewriter) -> bool:
    """flow.tensor.empty -> tensor.empty."""
    return rewrite.replace(op, rewrite.value(tensor.Empty, dynamic_sizes=op.result_dims, result=op.result.type))


@rule(flow.TensorTieShape)
def lower_tie_shape(op: flow.TensorTieShape, rewrite: Rewriter) -> bool:
    """tie_shape(x, sizes) -> x, required to have those sizes."""
    return rewrite.replace(op, _tied(rewrite, op.operand, op.carried_shape(op.result)))


@rule(flow.TensorReshape)
def lower_flow_reshape(op: flow.TensorReshape, rewrite: Rewriter) -> bool:
    """flow.tensor.reshape -> tensor.reshape, of a source that is required to have the sizes stated for it."""
    source = _tied(rewrite, op.source, shaped.mixed_shape(op.source.ranked, op.source_dims))
    sizes = [arith.as_value(rewrite, size) for size in op.carried_shape(op.result)]
    shape = rewrite.value(tensor.FromElements, elements=sizes, result=TensorType(types.index, (len(sizes),)))
    return rewrite.replace(op, rewrite.value(tensor.Reshape, source=source, shape=shape, result=op.result.type))


@rule(flow.DispatchRegion)
def dissolve_dispatch(op: flow.DispatchRegion, rewrite: Rewriter) -> bool:
    """dispatch.region { ops } -> ops, whose results are required to have the sizes stated for them."""
    yielded = zip(rewrite.inline(op.body), op.results)
    return rewrite.replace(op, [_tied(rewrite, value, op.carried_shape(result)) for value, result in yielded])


RULES = RuleSet(
    [
        known_rank,
        lower_generate,
        lower_splat,
        lower_gather,
        lower_scatter,
        lower_flow_empty,
        lower_tie_shape,
        lower_flow_reshape,
        dissolve_dispatch,
        lower_constant,
    ]
)
