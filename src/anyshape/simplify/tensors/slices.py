"""Rules for extract_slice, insert_slice, parallel_insert_slice and subview."""

from collections.abc import Sequence

from anyshape.dialects import arith, memref, shaped, tensor
from anyshape.ir import Mixed, Value
from anyshape.ir.fields import DYNAMIC
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.tensors.casts import folded_size, refines, replace_by_cast, uncast
from anyshape.simplify.tensors.elements import same_numbers


def all_are(number: int, entries: Sequence[Mixed]) -> bool:
    return all(arith.folded(entry) == number for entry in entries)


def _same_box(first: shaped.Slice, second: shaped.Slice) -> bool:
    return same_numbers(first.offsets + first.sizes + first.strides, second.offsets + second.sizes + second.strides)


def is_dense_from_origin(op: shaped.Slice) -> bool:
    return all_are(0, op.offsets) and all_are(1, op.strides)


def _covers_all(op: shaped.Slice) -> bool:
    sizes = tuple(map(arith.folded, op.sizes))
    return sizes == op.whole.ranked.shape == op.part.ranked.shape and is_dense_from_origin(op)


def _sizes_given_by(op: shaped.Slice, part: Value) -> list[Mixed]:
    """The sizes of `op`, with those that the type of `part` states as literals."""
    sizes = list(op.sizes)
    for axis, size in zip(op.kept_axes, part.ranked.shape):
        sizes[axis] = sizes[axis] if size is None else size
    return sizes


def _restate(
    op: shaped.Slice,
    rewrite: Rewriter,
    whole: Value,
    offsets: Sequence[Mixed],
    sizes: Sequence[Mixed],
    strides: Sequence[Mixed],
) -> bool:
    """Replace `op` by the same slice in more static terms, unless those show it to be out of bounds."""
    if any(map(shaped.overruns, whole.ranked.shape, offsets, sizes, strides)):
        return False
    box = {"offsets": offsets, "sizes": sizes, "strides": strides}
    if isinstance(op, memref.SubView):
        view = memref.subview_type(whole, offsets, sizes, strides, op.dropped_axes)
        fits = memref.Cast.allows(view, op.result.type)
        return fits and replace_by_cast(rewrite, op, op.rebuilt(source=whole, result=view, **box))
    type = tensor.with_shape(op.part.type, shaped.static_shape(sizes[axis] for axis in op.kept_axes))
    if isinstance(op, tensor.ExtractSlice):
        return replace_by_cast(rewrite, op, op.rebuilt(source=whole, result=type, **box))
    if isinstance(op, tensor.InsertSlice):
        source = tensor.cast(rewrite, op.part, type)
        return replace_by_cast(rewrite, op, op.rebuilt(source=source, dest=whole, result=whole.type, **box))
    assert op.parent is not None
    with rewrite.at(op.parent.block, op.parent):
        source = tensor.cast(rewrite, op.part, type)
    return rewrite.replace(op, op.rebuilt(source=source, **box))


@rule(shaped.ReadSlice, tensor.InsertSlice)
def slice_of_everything(op: shaped.ReadSlice | tensor.InsertSlice, rewrite: Rewriter) -> bool:
    """A slice that covers all of a static shape, in order -> its source."""
    return _covers_all(op) and replace_by_cast(rewrite, op, op.source)


@rule(memref.SubView)
def subview_of_same_size(view: memref.SubView, rewrite: Rewriter) -> bool:
    """subview(subview(x)[o][n][s])[0][n][1] -> the inner subview."""
    inner = view.source.producer(memref.SubView)
    if not inner or view.result.type is not view.source.type or not same_numbers(inner.sizes, view.sizes):
        return False
    return is_dense_from_origin(view) and rewrite.replace(view, view.source)


@rule(tensor.ExtractSlice)
def extract_what_was_inserted(extract: tensor.ExtractSlice, rewrite: Rewriter) -> bool:
    """extract_slice(insert_slice a into x at box) at box -> a."""
    insert = extract.source.producer(tensor.InsertSlice)
    if not insert or insert.source.type is not extract.result.type or not _same_box(insert, extract):
        return False
    return _writes_each_once(insert) and rewrite.replace(extract, insert.source)


def _writes_each_once(insert: tensor.InsertSlice) -> bool:
    return 0 not in map(arith.folded, insert.strides)


@rule(tensor.InsertSlice)
def insert_nothing_new(insert: tensor.InsertSlice, rewrite: Rewriter) -> bool:
    """insert_slice (extract_slice x at box) into x at box -> x; and so for a box that is empty."""
    extract = insert.source.producer(tensor.ExtractSlice)
    puts_back = extract and extract.source is insert.dest and _same_box(extract, insert)
    return bool(puts_back or 0 in map(arith.folded, insert.sizes)) and rewrite.replace(insert, insert.dest)


@rule(tensor.InsertSlice)
def insert_over_insert(insert: tensor.InsertSlice, rewrite: Rewriter) -> bool:
    """insert_slice b into (insert_slice a into x at box) at box -> insert_slice b into x at box."""
    earlier = insert.dest.producer(tensor.InsertSlice)
    return bool(earlier and _same_box(earlier, insert) and rewrite.set_operand(insert, 1, earlier.dest))


@rule(shaped.Slice)
def constant_box(op: shaped.Slice, rewrite: Rewriter) -> bool:
    """Constant offsets, sizes and strides become literals, and the types follow them through casts."""
    if not any(operand.producer(arith.Constant) for operand in op.operands):
        return False
    offsets, sizes = tuple(map(folded_size, op.offsets)), tuple(map(folded_size, op.sizes))
    strides = tuple(stride if arith.folded(stride) in (0, DYNAMIC) else arith.folded(stride) for stride in op.strides)
    changed = (offsets, sizes, strides) != (op.offsets, op.sizes, op.strides)
    return changed and _restate(op, rewrite, op.whole, offsets, sizes, strides)


@rule(shaped.ReadSlice, tensor.InsertSlice)
def slice_of_cast(op: shaped.Slice, rewrite: Rewriter) -> bool:
    """A slice of cast(x), or into it -> the same slice of x, if the cast only forgets."""
    whole = uncast(op.whole)
    return whole is not op.whole and _restate(op, rewrite, whole, op.offsets, op.sizes, op.strides)


@rule(tensor.WriteSlice)
def insert_a_cast(insert: tensor.WriteSlice, rewrite: Rewriter) -> bool:
    """insert_slice cast(a) -> insert_slice a, with the sizes that the cast forgot."""
    source = uncast(insert.source)
    if source.type is insert.source.type:
        return False
    return _restate(insert, rewrite, insert.dest, insert.offsets, _sizes_given_by(insert, source), insert.strides)


@rule(tensor.Cast)
def cast_of_slice(cast: tensor.Cast, rewrite: Rewriter) -> bool:
    """cast(extract_slice x [n]) : tensor<4> -> extract_slice x [4], where the cast was, which may be guarded."""
    extract = cast.source.producer(tensor.ExtractSlice)
    if not extract or not refines(cast.result.type, cast.source.type):
        return False
    sizes = _sizes_given_by(extract, cast.result)
    if any(map(shaped.overruns, extract.source.ranked.shape, extract.offsets, sizes, extract.strides)):
        return False
    return rewrite.replace(cast, extract.rebuilt(sizes=sizes, result=cast.result.type))
