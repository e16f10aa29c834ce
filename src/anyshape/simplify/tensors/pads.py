"""Rules for tensor.pad."""

from collections.abc import Sequence

from anyshape.dialects import arith, shaped, tensor
from anyshape.ir import Builder, Mixed, Value
from anyshape.ir.interfaces import is_pure
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.affine import composed_apply
from anyshape.simplify.tensors.casts import folded_size, refines, replace_by_cast, uncast
from anyshape.simplify.tensors.slices import all_are
from anyshape.symbolic.affine import AffineDim


def _repad(pad: tensor.Pad, rewrite: Rewriter, source: Value, low: Sequence[Mixed], high: Sequence[Mixed]) -> bool:
    """Replace `pad` by one with these operands and as static a type as they allow, unless that contradicts its own."""
    implied, stated = tensor.padded_shape(source.ranked.shape, low, high), pad.result.ranked.shape
    if not shaped.may_agree(implied, stated) or any(size is not None and size < 0 for size in implied):
        return False
    type = tensor.with_shape(pad.result.type, shaped.merged(implied, stated))
    return replace_by_cast(rewrite, pad, pad.rebuilt(source=source, low=low, high=high, result=type))


def _may_merge(first: tensor.Pad, second: tensor.Pad) -> bool:
    """Whether `second` can add the elements of `first` too."""
    if first.nofold or (value := first.padding_value) is None:
        return False
    return arith.same_scalar(value, second.padding_value) and is_pure(first) and is_pure(second)


def _sums(builder: Builder, first: Sequence[Mixed], second: Sequence[Mixed]) -> list[Mixed]:
    return [composed_apply(builder, AffineDim(0) + AffineDim(1), pair) for pair in zip(first, second)]


@rule(tensor.Pad)
def pad_by_nothing(pad: tensor.Pad, rewrite: Rewriter) -> bool:
    """pad(x) by zeros, or to the static shape that it has -> x."""
    source, result = pad.source.ranked, pad.result.ranked
    adds_nothing = (source is result and source.is_static) or all_are(0, pad.low + pad.high)
    if pad.nofold or not adds_nothing or not shaped.may_agree(source.shape, result.shape):
        return False
    return replace_by_cast(rewrite, pad, pad.source)


@rule(tensor.Pad)
def pad_of_cast(pad: tensor.Pad, rewrite: Rewriter) -> bool:
    """pad(cast(x)) -> cast(pad(x)), if the cast only forgets."""
    source = uncast(pad.source)
    return source is not pad.source and _repad(pad, rewrite, source, pad.low, pad.high)


@rule(tensor.Cast)
def cast_of_pad(cast: tensor.Cast, rewrite: Rewriter) -> bool:
    """cast(pad(x)) -> pad(x) with the cast's more static type. It goes where the cast was, which may be guarded."""
    pad = cast.source.producer(tensor.Pad)
    if not pad or not pad.result.has_one_use or pad.block is not cast.block or not is_pure(pad):
        return False
    if not refines(cast.result.type, cast.source.type):
        return False
    return rewrite.replace(cast, pad.rebuilt(result=cast.result.type)) and rewrite.erase(pad)


@rule(tensor.Pad)
def pads_of_other_axes(pad: tensor.Pad, rewrite: Rewriter) -> bool:
    """pad(slice(pad(slice(x)))) -> pad(slice(x)), if the outer pair leaves alone the axes that the inner pads."""
    outer = pad.source.producer(tensor.ExtractSlice)
    first = outer and outer.source.producer(tensor.Pad)
    inner = first and first.source.producer(tensor.ExtractSlice)
    if not outer or not first or not inner or outer.dropped_axes or inner.dropped_axes or not _may_merge(first, pad):
        return False
    if not all_are(1, outer.strides + inner.strides) or not all_are(0, first.low + pad.low):
        return False
    sizes = list(outer.sizes)
    for axis, extent in enumerate(first.result.ranked.shape):
        if arith.folded(first.high[axis]) != 0:
            if sizes[axis] != extent or not all_are(0, [outer.offsets[axis], pad.high[axis]]):
                return False
            sizes[axis] = inner.sizes[axis]
    offsets, high = _sums(rewrite, inner.offsets, outer.offsets), _sums(rewrite, first.high, pad.high)
    if any(map(shaped.overruns, inner.source.ranked.shape, offsets, sizes, inner.strides)):
        return False
    return _repad(pad, rewrite, tensor.extract_slice(rewrite, inner.source, offsets, sizes), pad.low, high)


@rule(tensor.Pad)
def constant_padding(pad: tensor.Pad, rewrite: Rewriter) -> bool:
    """Constant amounts become literals, and the type follows them through a cast."""
    low, high = tuple(map(folded_size, pad.low)), tuple(map(folded_size, pad.high))
    return (low, high) != (pad.low, pad.high) and _repad(pad, rewrite, pad.source, low, high)


@rule(tensor.Pad)
def pad_of_pad(pad: tensor.Pad, rewrite: Rewriter) -> bool:
    """pad(pad(x)) with one value -> pad(x) by the sums."""
    first = pad.source.producer(tensor.Pad)
    if not first or pad.nofold or not _may_merge(first, pad):
        return False
    high, low = _sums(rewrite, pad.high, first.high), _sums(rewrite, pad.low, first.low)
    return _repad(pad, rewrite, first.source, low, high)
