"""Rules for collapse_shape, expand_shape and reshape."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import accumulate, pairwise
from math import prod

from anyshape.dialects import arith, shaped, tensor
from anyshape.dialects.shaped import Reassociation
from anyshape.ir import Builder, Mixed, Value
from anyshape.ir.types import MemRefType, StaticShape, TensorType
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.tensors.casts import folded_size, replace_by_cast, resized, uncast
from anyshape.simplify.tensors.elements import constant_elements

_RESHAPES = tensor.CollapseShape, tensor.ExpandShape, tensor.Reshape
_SMALL_CONSTANT = 1024
"""In elements. A larger one is not given a second type while the first is in use, lest it be stored twice."""


def _runs(lengths: Iterable[int]) -> Reassociation:
    """Groups of consecutive axes, of these lengths."""
    return tuple(tuple(range(start, end)) for start, end in pairwise(accumulate(lengths, initial=0)))


def _leading_runs(fine: list[int | None], coarse: Sequence[int | None]) -> list[int] | None:
    """Take from the start of `fine` the shortest run that makes up each static size, and return the runs' lengths."""
    lengths = []
    for size in coarse:
        length = next((n for n in range(1, len(fine) + 1) if shaped.static_product(fine[:n]) == size), None)
        if length is None:
            return None
        lengths.append(length)
        del fine[:length]
    return lengths


def _run_lengths(fine: StaticShape, coarse: StaticShape) -> list[int] | None:
    """How many axes of `fine` make up each of `coarse`, if the types and an equal count of elements decide that."""
    if coarse.count(None) > 1 or (None in coarse and 0 in coarse):
        return None
    rest = list(fine)
    if None not in coarse:
        lengths = _leading_runs(rest, coarse)
        return [*lengths[:-1], lengths[-1] + len(rest)] if lengths and set(rest) <= {1} else None
    unknown = coarse.index(None)
    before = _leading_runs(rest, coarse[:unknown])
    rest.reverse()
    after = _leading_runs(rest, coarse[:unknown:-1])
    return None if before is None or after is None or None not in rest else [*before, len(rest), *reversed(after)]


def _product(builder: Builder, sizes: Iterable[Mixed]) -> Mixed:
    sizes = list(map(arith.folded, sizes))
    factors, scale = shaped.dynamic_sizes(sizes), prod(size for size in sizes if isinstance(size, int))
    if not factors:
        return scale
    factors += [arith.constant(builder, scale)] if scale != 1 else []
    return reduce(lambda lhs, rhs: builder.value(arith.MulI, lhs=lhs, rhs=rhs), factors)


def _has_layout(value: Value) -> bool:
    """Whether `value` is a memref whose strides would have to be derived again for each new grouping."""
    return isinstance(value.type, MemRefType) and value.type.layout is not None


def _is_size_of(size: Value, source: Value, axis: int) -> bool:
    if dim := size.producer(tensor.Dim):
        return dim.source is source and arith.folded(dim.index) == axis
    return arith.folded(size) == source.ranked.shape[axis]


@rule(shaped.Reassociate)
def regroup_nothing(op: shaped.Reassociate, rewrite: Rewriter) -> bool:
    """A collapse or expand that keeps the type -> its source."""
    return op.src.type is op.result.type and rewrite.replace(op, op.src)


@rule(tensor.Reshape)
def reshape_to_own_shape(op: tensor.Reshape, rewrite: Rewriter) -> bool:
    """reshape(x, the sizes of x) -> x. With fewer than two axes, the type leaves no other sizes possible."""
    type = op.source.type
    if type is not op.result.type or not isinstance(type, TensorType):
        return False
    listed = op.shape.producer(tensor.FromElements)
    own = listed and all(_is_size_of(size, op.source, axis) for axis, size in enumerate(listed.elements))
    return bool(own or type.rank < 2 or type.is_static) and rewrite.replace(op, op.source)


@rule(tensor.Reshape)
def reshape_of_reshape(op: tensor.Reshape, rewrite: Rewriter) -> bool:
    """reshape(reshape(x, a), b) -> reshape(x, b)."""
    inner = op.source.producer(tensor.Reshape)
    if not inner or not tensor.counts_may_agree(inner.source.type, op.result.type):
        return False
    return rewrite.set_operand(op, 0, inner.source)


@rule(*_RESHAPES)
def reshape_of_known_elements(op: shaped.Reassociate | shaped.Reshape, rewrite: Rewriter) -> bool:
    """A reshape of a constant, splat or from_elements, between static shapes -> the same op with the new type."""
    source, type = op.operands[0], op.result.type
    if not tensor.STATIC_TENSOR.accepts(source.type) or not isinstance(type, TensorType):
        return False
    if type.count is None or type.count != source.ranked.count:
        return False
    if isinstance(source.op, tensor.Splat | tensor.FromElements):
        return rewrite.replace(op, source.op.rebuilt(result=type))
    elements = constant_elements(source)
    if not elements or not (source.has_one_use or type.count <= _SMALL_CONSTANT):
        return False
    return rewrite.replace(op, rewrite.value(arith.Constant, value=elements.with_type(type)))


@rule(shaped.Reassociate)
def regroup_and_back(op: shaped.Reassociate, rewrite: Rewriter) -> bool:
    """expand(collapse(x)) or collapse(expand(x)) -> x, if they have its type and the count decides its one `?`."""
    inner = op.src.producer(shaped.Reassociate)
    if not inner or inner.src.type is not op.result.type:
        return False
    shape = op.result.ranked.shape
    return _run_lengths(shape, shape) is not None and rewrite.replace(op, inner.src)


@rule(shaped.Reassociate)
def regroup_twice(op: shaped.Reassociate, rewrite: Rewriter) -> bool:
    """collapse(collapse(x)) -> collapse(x); expand(expand(x)) -> expand(x)."""
    if not (inner := op.src.producer(type(op))) or _has_layout(op.src):
        return False
    coarse, fine = (inner, op) if isinstance(op, shaped.ExpandShape) else (op, inner)
    groups = _runs(sum(len(fine.reassociation[axis]) for axis in group) for group in coarse.reassociation)
    return rewrite.replace(op, op.rebuilt(src=inner.src, reassociation=groups))


@rule(shaped.CollapseShape)
def collapse_of_expand(collapse: shaped.CollapseShape, rewrite: Rewriter) -> bool:
    """collapse(expand(x)) -> collapse(x) or expand(x), if the groups of one lie within those of the other."""
    if not (expand := collapse.src.producer(shaped.ExpandShape)) or _has_layout(collapse.src):
        return False
    shrinks = expand.src.ranked.rank >= collapse.result.ranked.rank
    fine, coarse = (expand, collapse) if shrinks else (collapse, expand)
    ends = {group[-1]: count for count, group in enumerate(fine.reassociation, 1)}
    if any(group[-1] not in ends for group in coarse.reassociation):
        return False
    groups = _runs(end - start for start, end in pairwise([0, *(ends[group[-1]] for group in coarse.reassociation)]))
    if shrinks:
        return rewrite.replace(collapse, collapse.rebuilt(src=expand.src, reassociation=groups))
    sizes = [_product(rewrite, (expand.output_shape[axis] for axis in group)) for group in collapse.reassociation]
    return rewrite.replace(
        collapse, expand.rebuilt(reassociation=groups, output_shape=sizes, result=collapse.result.type)
    )


@rule(shaped.ExpandShape)
def expand_of_collapse(expand: shaped.ExpandShape, rewrite: Rewriter) -> bool:
    """expand(collapse(x)) -> collapse(x) or expand(x), if the types show how the axes of one make up the other's."""
    if not (collapse := expand.src.producer(shaped.CollapseShape)) or _has_layout(expand.src):
        return False
    shrinks = collapse.src.ranked.rank >= expand.result.ranked.rank
    lengths: list[int] = []
    sides = (collapse, expand) if shrinks else (expand, collapse)
    for fine, coarse in zip(*map(_shapes_of_groups, sides)):
        if (found := _run_lengths(fine, coarse)) is None:
            return False
        lengths += found
    if not shrinks:
        return rewrite.replace(expand, expand.rebuilt(src=collapse.src, reassociation=_runs(lengths)))
    return rewrite.replace(expand, collapse.rebuilt(reassociation=_runs(lengths), result=expand.result.type))


def _shapes_of_groups(op: shaped.Reassociate) -> list[StaticShape]:
    shape = op.expanded.ranked.shape
    return [shape[group[0] : group[-1] + 1] for group in op.reassociation] or [shape]


@rule(shaped.CollapseShape)
def collapse_of_cast(collapse: shaped.CollapseShape, rewrite: Rewriter) -> bool:
    """collapse(cast(x)) -> cast(collapse(x)), if the cast only forgets."""
    if (source := uncast(collapse.src)) is collapse.src or _has_layout(source) or _has_layout(collapse.src):
        return False
    type = resized(collapse.result.ranked, shaped.collapsed_shape(source.ranked.shape, collapse.reassociation))
    return replace_by_cast(rewrite, collapse, collapse.rebuilt(src=source, result=type))


@rule(tensor.ExpandShape)
def expand_of_cast(expand: tensor.ExpandShape, rewrite: Rewriter) -> bool:
    """expand(cast(x)) into constant sizes -> cast(expand(x)) into literal ones, on axes whose size the cast forgot."""
    if (source := uncast(expand.src)) is expand.src:
        return False
    sizes, known = list(expand.output_shape), source.ranked.shape
    for axis in (axis for group, size in zip(expand.reassociation, known) if size is not None for axis in group):
        sizes[axis] = folded_size(sizes[axis])
    expanded = shaped.merged(expand.result.ranked.shape, shaped.static_shape(sizes))
    collapsed = shaped.collapsed_shape(expanded, expand.reassociation)
    if expanded == expand.result.ranked.shape or not shaped.may_agree(known, collapsed):
        return False
    source = tensor.cast(rewrite, source, tensor.with_shape(source.type, collapsed))
    type = tensor.with_shape(expand.result.type, expanded)
    return replace_by_cast(rewrite, expand, expand.rebuilt(src=source, output_shape=sizes, result=type))
