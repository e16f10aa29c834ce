"""Rules that move what is known of sizes into types, and what the other subjects need to do the same."""

from anyshape.dialects import arith, memref, shaped, tensor
from anyshape.ir import Builder, Mixed, Operation, Value
from anyshape.ir.types import MemRefType, RankedType, StaticShape, TensorType, Type
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule


def refines(precise: Type, loose: Type) -> bool:
    """Whether `precise` says all that `loose` says of a value, so that a cast from it to `loose` cannot fail."""
    if isinstance(precise, TensorType) and isinstance(loose, TensorType):
        return precise.encoding == loose.encoding and shaped.refines(precise.shape, loose.shape)
    if isinstance(precise, MemRefType) and isinstance(loose, MemRefType):
        known, stated = memref.layout_of(precise), memref.layout_of(loose)
        if known and stated:
            return shaped.refines(
                (known.offset, *known.strides, *precise.shape), (stated.offset, *stated.strides, *loose.shape)
            )
    return False


def uncast(value: Value) -> Value:
    """The source of the cast that makes `value`, if all that the cast does is forget. Otherwise `value`."""
    cast = value.producer(shaped.Cast)
    return cast.source if cast and refines(cast.source.type, value.type) else value


def cast_to(builder: Builder, value: Value, type: Type) -> Value:
    if value.type is type or not isinstance(type, MemRefType):
        return tensor.cast(builder, value, type)
    return builder.value(memref.Cast, source=value, result=type)


def replace_by_cast(rewrite: Rewriter, op: Operation, new: Value | Operation) -> bool:
    """Replace the result of `op` by a value, or that of a detached op, which may differ from it in precision."""
    value = new if isinstance(new, Value) else rewrite.insert(new).results[0]
    return rewrite.replace(op, cast_to(rewrite, value, op.results[0].type))


def folded_size(size: Mixed) -> Mixed:
    """A constant size or offset as a literal. A negative one is left to fail when it is reached, if it ever is."""
    value = arith.constant_integer(size)
    return size if value is None or value < 0 else value


def resized(old: RankedType, shape: StaticShape) -> RankedType:
    """A tensor or memref type that is like `old` in all but its shape."""
    return type(old)(old.element, shape, *old.field_values()[2:])


def _with_sizes(op: shaped.Sized, sizes: list[Mixed]) -> Operation:
    new = resized(op.result.ranked, shaped.static_shape(sizes))
    return op.rebuilt(result=new, **{op.sizes_field: shaped.dynamic_sizes(sizes)})


@rule(shaped.Cast, tensor.Bitcast)
def cast_to_same_type(cast: shaped.Cast | tensor.Bitcast, rewrite: Rewriter) -> bool:
    """cast(x : T) : T -> x."""
    return cast.source.type is cast.result.type and rewrite.replace(cast, cast.source)


@rule(tensor.Cast)
def cast_of_cast(cast: tensor.Cast, rewrite: Rewriter) -> bool:
    """cast(cast(x)) -> cast(x), unless the type between them states something that neither end does."""
    if not (inner := cast.source.producer(tensor.Cast)) or not cast.allows(inner.source.type, cast.result.type):
        return False
    if isinstance(between := cast.source.type, RankedType):
        ends = [end.ranked.shape for end in (inner.source, cast.result) if isinstance(end.type, RankedType)]
        if not ends or not shaped.refines(shaped.merged(ends[0], ends[-1]), between.shape):
            return False
    return replace_by_cast(rewrite, cast, inner.source)


@rule(tensor.Bitcast)
def bitcast_of_bitcast(cast: tensor.Bitcast, rewrite: Rewriter) -> bool:
    """bitcast(bitcast(x)) -> bitcast(x)."""
    inner = cast.source.producer(tensor.Bitcast)
    if not inner or not shaped.shapes_may_agree(inner.source.type, cast.result.type):
        return False
    return rewrite.set_operand(cast, 0, inner.source)


@rule(tensor.Empty, tensor.Generate, tensor.Splat, memref.Allocation)
def constant_sizes(op: shaped.Sized, rewrite: Rewriter) -> bool:
    """empty(4) : tensor<?> -> cast(empty() : tensor<4>), and likewise for the other ops that make a new value."""
    sizes = op.carried_shape(op.result)
    folded = list(map(folded_size, sizes))
    return folded != sizes and replace_by_cast(rewrite, op, _with_sizes(op, folded))


@rule(tensor.Cast)
def cast_of_empty(cast: tensor.Cast, rewrite: Rewriter) -> bool:
    """cast(empty(n)) : tensor<4> -> empty() : tensor<4>."""
    if not (empty := cast.source.producer(tensor.Empty)) or not refines(cast.result.type, cast.source.type):
        return False
    sizes = shaped.merged(cast.result.ranked.shape, empty.carried_shape(empty.result))
    return rewrite.replace(cast, _with_sizes(empty, list(sizes)))


@rule(tensor.Rank, memref.Rank)
def known_rank(rank: shaped.Rank, rewrite: Rewriter) -> bool:
    """rank(x : a ranked type) -> a constant."""
    type = rank.operands[0].type
    return isinstance(type, RankedType) and rewrite.replace(rank, arith.constant(rewrite, type.rank))
