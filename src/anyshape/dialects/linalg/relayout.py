"""Pack and unpack, which move a tensor into and out of a tiled layout."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from anyshape.dialects import arith, shaped
from anyshape.dialects.linalg.operands import Destination
from anyshape.ir import Mixed, Trait, Value
from anyshape.ir.constraints import I64_ARRAY, RANKED_TENSOR
from anyshape.ir.fields import Attr, IndexList, Operand, OptionalAttr, OptionalOperand, Result
from anyshape.ir.interfaces import ShapeContext, Shaped
from anyshape.ir.types import StaticShape
from anyshape.symbolic.affine import ceil_div
from anyshape.symbolic.conditions import all_of, at_most, equal, less
from anyshape.symbolic.sizes import Size

Item = TypeVar("Item")
_LAYOUT = (
    "(`outer_dims_perm` `=` $outer_dims_perm^)? `inner_dims_pos` `=` $inner_dims_pos `inner_tiles` `=` $inner_tiles "
    "`into` $dest attr-dict `:` type($source) `->` type($dest)"
)


class Relayout(Destination, Shaped, traits=Trait.PURE):
    """The packed tensor has an outer axis for each axis of the plain one, and then an axis for each tile."""

    source = Operand(RANKED_TENSOR)
    dest = Operand(RANKED_TENSOR)
    outer_dims_perm = OptionalAttr(I64_ARRAY)
    inner_dims_pos = Attr(I64_ARRAY)
    result = Result(RANKED_TENSOR)

    inner_tiles: tuple[Mixed, ...]
    packs: ClassVar[bool]

    @property
    def inits(self) -> tuple[Value, ...]:
        return (self.dest,)

    @property
    def plain(self) -> Value:
        return self.source if self.packs else self.dest

    @property
    def packed(self) -> Value:
        return self.dest if self.packs else self.source

    @property
    def outer_order(self) -> tuple[int, ...]:
        """For each outer axis of the packed tensor, its axis in the plain one."""
        return self.outer_dims_perm or tuple(range(self.plain.ranked.rank))

    @property
    def has_whole_tiles(self) -> bool:
        """Whether the op is valid only if each tile divides its axis."""
        return False

    def outer_of(self, packed_axes: Sequence[Item]) -> list[Item]:
        """What `packed_axes` holds for the outer axes, in the order of the plain tensor."""
        order = self.outer_order
        return [packed_axes[order.index(axis)] for axis in range(len(order))]

    def shape_rule(self, context: ShapeContext) -> list[tuple[Size, ...]]:
        plain, packed = context.shape(self.plain), context.shape(self.packed)
        tiles = dict(zip(self.inner_dims_pos, map(context.size, self.inner_tiles)))
        for (axis, tile), size in zip(tiles.items(), packed[len(plain) :]):
            context.require(less(0, tile), f"a positive tile for axis {axis}")
            context.require(equal(size, tile), f"the packed tensor's tiles to have the size given for axis {axis}")
        for axis, (size, outer) in enumerate(zip(plain, self.outer_of(packed))):
            if axis not in tiles:
                context.require(equal(size, outer), f"axis {axis} to have the same size when packed")
            elif self.has_whole_tiles:
                context.require(equal(size, outer * tiles[axis]), f"the tiles to make up axis {axis} exactly")
            else:
                spare = outer * tiles[axis] - size
                fits = all_of(at_most(0, spare), less(spare, tiles[axis]))
                context.require(fits, f"just enough tiles to cover axis {axis}")
        return [context.shape(self.dest)]

    def verify(self) -> None:
        self.verify_destinations()
        plain, packed, axes, tiles = self.plain.ranked, self.packed.ranked, self.inner_dims_pos, self.inner_tiles
        if len(set(axes)) != len(axes) or not all(0 <= axis < plain.rank for axis in axes):
            raise self.error(f"needs distinct axes below {plain.rank} in inner_dims_pos")
        if sorted(self.outer_order) != list(range(plain.rank)):
            raise self.error(f"needs a permutation of {plain.rank} axes in outer_dims_perm")
        if len(tiles) != len(axes):
            raise self.error("needs a tile size for each axis in inner_dims_pos")
        if packed.rank != plain.rank + len(axes) or packed.element is not plain.element:
            raise self.error(f"needs a packed tensor of {plain.element} with rank {plain.rank + len(axes)}")
        if fault := self.layout_fault(plain.shape, packed.shape, tiles):
            raise self.error(f"needs {fault}")

    def layout_fault(self, plain: StaticShape, packed: StaticShape, tiles: Sequence[Mixed]) -> str | None:
        """What this op would lack if it had these shapes and tiles."""
        if any(isinstance(tile, int) and tile <= 0 for tile in tiles):
            return "positive tile sizes"
        if packed[len(plain) :] != shaped.static_shape(tiles):
            return "the last axes of the packed type to be the tile sizes, static where they are"
        tile_of = dict(zip(self.inner_dims_pos, tiles))
        for axis, (size, outer) in enumerate(zip(plain, self.outer_of(packed))):
            tile = tile_of.get(axis, 1)
            if size is not None and isinstance(tile, int) and outer not in (None, ceil_div(size, tile)):
                return f"an outer size of {ceil_div(size, tile)} for axis {axis}, but has {outer}"
            divisor = arith.constant_integer(tile) or outer
            if self.has_whole_tiles and size and divisor and size % divisor:
                return f"a padding value, because the tiles do not divide axis {axis}"
        return None


class Pack(Relayout, name="linalg.pack"):
    padding_value = OptionalOperand()
    inner_tiles = IndexList("static_inner_tiles")
    format = "$source (`padding_value` `(` $padding_value^ `:` type($padding_value) `)`)? " + _LAYOUT
    result_name = "pack"
    packs = True

    @property
    def has_whole_tiles(self) -> bool:
        return self.padding_value is None

    def verify(self) -> None:
        super().verify()
        if self.padding_value and self.padding_value.type is not self.source.type.element:
            raise self.error(f"needs a padding value of type {self.source.type.element}")


class UnPack(Relayout, name="linalg.unpack"):
    inner_tiles = IndexList("static_inner_tiles")
    format = "$source " + _LAYOUT
    result_name = "unpack"
    packs = False
