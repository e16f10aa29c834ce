"""The canonical forms of pack and unpack."""

from anyshape.dialects import arith, linalg, shaped, tensor
from anyshape.ir.interfaces import DestinationStyle
from anyshape.ir.types import StaticShape
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.tensors.casts import replace_by_cast, uncast
from anyshape.simplify.tensors.elements import constant_elements
from anyshape.simplify.tensors.slices import is_dense_from_origin
from anyshape.symbolic.affine import ceil_div


def _tiles(op: linalg.Relayout) -> dict[int, int | None]:
    """The size of the tile of each tiled axis, where the types give it."""
    return dict(zip(op.inner_dims_pos, shaped.static_shape(op.inner_tiles)))


def _outer_sizes(op: linalg.Relayout, plain: StaticShape) -> list[int | None]:
    """How many tiles each axis of a plain tensor of this shape takes."""
    tiles = _tiles(op)
    pairs = ((size, tiles.get(axis, 1)) for axis, size in enumerate(plain))
    return [None if size is None or tile is None else ceil_div(size, tile) for size, tile in pairs]


@rule(linalg.Relayout)
def relayout_of_splat(op: linalg.Relayout, rewrite: Rewriter) -> bool:
    """pack or unpack of a splat -> a splat, unless it pads with something else."""
    splat = constant_elements(op.source)
    if not splat or not splat.is_splat or not op.result.ranked.is_static:
        return False
    if isinstance(op, linalg.Pack) and op.padding_value:
        padding = arith.constant_value(op.padding_value)
        if padding is None or arith.literal(padding, splat.type) != splat:
            return False
    return rewrite.replace(op, rewrite.value(arith.Constant, value=splat.with_type(op.result.ranked)))


@rule(linalg.Relayout)
def relayout_undone(op: linalg.Relayout, rewrite: Rewriter) -> bool:
    """pack(unpack(x)) -> x and unpack(pack(x)) -> x, for one layout without padding."""
    inner = op.source.producer(linalg.Relayout)
    if not inner or inner.packs == op.packs or inner.source.type is not op.result.type:
        return False
    layouts = {(x.outer_order, x.inner_dims_pos, tuple(map(arith.folded, x.inner_tiles))) for x in (op, inner)}
    if len(layouts) > 1 or not (op if op.packs else inner).has_whole_tiles:
        return False
    if not op.packs and not set(op.inner_dims_pos).isdisjoint(op.dest.ranked.dynamic_axes):
        return False  # The unpack may cut such an axis short.
    return rewrite.replace(op, inner.source)


@rule(linalg.Pack)
def drop_needless_padding(op: linalg.Pack, rewrite: Rewriter) -> bool:
    """A pack whose tiles divide their axes needs no padding value."""
    shape = op.source.ranked.shape
    divides = all(tile and (size := shape[axis]) is not None and size % tile == 0 for axis, tile in _tiles(op).items())
    return op.padding_value is not None and divides and rewrite.replace(op, op.rebuilt(padding_value=None))


@rule(linalg.UnPack)
def unpack_over_update(op: linalg.UnPack, rewrite: Rewriter) -> bool:
    """unpack into (op outs(x)) -> unpack into x: every element is overwritten."""
    producer = op.dest.producer(DestinationStyle)
    return producer is not None and rewrite.set_operand(op, 1, producer.inits[op.dest.index])


@rule(tensor.ExtractSlice)
def slice_of_unpack(op: tensor.ExtractSlice, rewrite: Rewriter) -> bool:
    """unpack(x, into y)[:n] -> unpack(x, into y[:n]), for a slice that only trims the last tiles."""
    unpack = op.source.producer(linalg.UnPack)
    if not unpack or not op.source.has_one_use or op.dropped_axes or not is_dense_from_origin(op):
        return False
    outer = _outer_sizes(unpack, op.result.ranked.shape)
    if None in outer or outer != unpack.outer_of(unpack.source.ranked.shape):
        return False
    dest = rewrite.insert(op.rebuilt(source=unpack.dest)).result
    return rewrite.replace(op, unpack.rebuilt(dest=dest, result=dest.type))


@rule(linalg.Relayout)
def infer_relayout_sizes(op: linalg.Relayout, rewrite: Rewriter) -> bool:
    """Look through casts that only forget sizes, and make an untiled axis static on both sides if it is on one."""
    plain, packed = uncast(op.plain), uncast(op.packed)
    plain_shape, packed_shape = list(plain.ranked.shape), list(packed.ranked.shape)
    for outer, axis in enumerate(op.outer_order):
        if axis not in op.inner_dims_pos and None in (sizes := (plain_shape[axis], packed_shape[outer])):
            plain_shape[axis] = packed_shape[outer] = sizes[sizes[0] is None]
    if tuple(plain_shape) == op.plain.ranked.shape and tuple(packed_shape) == op.packed.ranked.shape:
        return False
    tiles = [tile if size is None else size for tile, size in zip(op.inner_tiles, packed_shape[len(plain_shape) :])]
    if op.layout_fault(tuple(plain_shape), tuple(packed_shape), tiles):
        return False  # The op fails if it runs, but the program is valid as long as no type says so.
    sides = [(plain, plain_shape), (packed, packed_shape)][:: 1 if op.packs else -1]
    source, dest = (tensor.cast(rewrite, value, tensor.with_shape(value.type, shape)) for value, shape in sides)
    return replace_by_cast(rewrite, op, op.rebuilt(source=source, dest=dest, inner_tiles=tiles, result=dest.type))
