"""The part of the `memref` dialect that bears on shapes. These ops are read, checked and folded, but never run."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from anyshape.dialects import shaped
from anyshape.dialects.shaped import may_agree, static_product, static_shape, static_sum, verify_count
from anyshape.ir import Mixed, Op, Trait, Value
from anyshape.ir.attributes import AffineMapAttr, IntegerAttr, StridedLayoutAttr
from anyshape.ir.constraints import I64, INDEX, MEMREF, RANKED_MEMREF, AttrKind, Constraint, integer_kind
from anyshape.ir.fields import Attr, Operand, Operands, OptionalAttr, Result
from anyshape.ir.types import MemRefType, StaticShape, Type, UnrankedMemRefType, i1
from anyshape.symbolic.sizes import Size, Symbol, substitute, symbols_of


def layout_of(type: Type) -> StridedLayoutAttr | None:
    """The strides and offset of a ranked memref, if its layout can be stated so."""
    if not isinstance(type, MemRefType):
        return None
    if isinstance(type.layout, StridedLayoutAttr):
        return type.layout
    if type.layout is None:
        sizes = [size or None for size in type.shape]
        return StridedLayoutAttr(tuple(static_product(sizes[axis + 1 :]) for axis in range(type.rank)))
    if not isinstance(type.layout, AffineMapAttr) or len((layout := type.layout.value).results) != 1:
        return None
    indices = [Symbol("index", low=None) for _ in type.shape]
    unknowns: list[Size] = [*indices, *(Symbol("symbol", low=None) for _ in range(layout.symbol_count))]
    (address,) = layout.evaluate(unknowns[: type.rank], unknowns[type.rank :])
    offset = substitute(address, dict.fromkeys(indices, 0))
    strides = [substitute(address, {index: index + 1}) - address for index in indices]
    if any(index in symbols_of(stride) for stride in strides for index in indices):
        return None
    offset_and_strides = [size if isinstance(size, int) else None for size in (offset, *strides)]
    return StridedLayoutAttr(tuple(offset_and_strides[1:]), offset_and_strides[0])


def strided_layout(type: Type) -> StridedLayoutAttr:
    layout = layout_of(type)
    assert layout is not None
    return layout


def memory_space(type: Type) -> object:
    assert isinstance(type, MemRefType | UnrankedMemRefType)
    return type.memory_space


def view_type(base: Type, shape: StaticShape, layout: StridedLayoutAttr | None) -> MemRefType:
    assert isinstance(base, MemRefType)
    return MemRefType(base.element, shape, layout, base.memory_space)


def _scaled(first: int | None, second: int | None) -> int | None:
    return 0 if 0 in (first, second) else static_product((first, second))


def subview_type(
    source: Value, offsets: Sequence[Mixed], sizes: Sequence[Mixed], strides: Sequence[Mixed], dropped: Sequence[int]
) -> MemRefType:
    base, kept = strided_layout(source.type), [axis for axis in range(len(sizes)) if axis not in dropped]
    offset = static_sum([base.offset, *map(_scaled, static_shape(offsets), base.strides)])
    steps = list(map(_scaled, static_shape(strides), base.strides))
    layout = StridedLayoutAttr(tuple(steps[axis] for axis in kept), offset)
    return view_type(source.type, static_shape(sizes[axis] for axis in kept), layout)


STRIDED = Constraint("a memref with a strided layout", lambda type: layout_of(type) is not None)
BOOL = integer_kind("a boolean", i1)
ALIGNMENT = AttrKind[int](
    "an i64 attribute that is a power of two",
    lambda attr: I64.accepts(attr) and isinstance(attr, IntegerAttr) and attr.value > 0 and attr.value.bit_count() == 1,
    I64.unwrap,
    I64.wrap,
)


class Dim(shaped.Dim, name="memref.dim"):
    source = Operand(shaped.with_axes(MEMREF))


class Rank(shaped.Rank, name="memref.rank"):
    memref = Operand(MEMREF)
    format = "$memref attr-dict `:` type($memref)"


class Allocation(shaped.Sized, traits=Trait.ALLOCATES):
    dynamic_sizes = Operands(INDEX)
    symbol_operands = Operands(INDEX)
    alignment = OptionalAttr(ALIGNMENT)
    result = Result(RANKED_MEMREF)
    format = "`(` $dynamic_sizes `)` (`` `[` $symbol_operands^ `]`)? attr-dict `:` type($result)"

    def verify(self) -> None:
        super().verify()
        assert isinstance(self.result.type, MemRefType)
        match self.result.type.layout:
            case AffineMapAttr(layout):
                symbols = layout.symbol_count
            case StridedLayoutAttr(strides, offset):
                symbols = (*strides, offset).count(None)
            case _:
                symbols = 0
        verify_count(self, "symbols for its layout", self.symbol_operands, symbols)


class Alloc(Allocation, name="memref.alloc"):
    result_name = "alloc"


class Alloca(Allocation, name="memref.alloca"):
    result_name = "alloca"

    def verify(self) -> None:
        if all(op.name == "builtin.module" for op in self.ancestors() if op is not self):
            raise self.error("must be inside a function, whose return frees it")
        super().verify()


class Dealloc(Op, name="memref.dealloc"):
    memref = Operand(MEMREF)
    format = "$memref attr-dict `:` type($memref)"


class Load(Op, name="memref.load", traits=Trait.READS):
    memref = Operand(RANKED_MEMREF)
    indices = Operands(INDEX)
    nontemporal = Attr(BOOL, 0)
    alignment = OptionalAttr(ALIGNMENT)
    result = Result()
    format = "$memref `[` $indices `]` attr-dict `:` type($memref)"

    def implied_types(self) -> Iterable[Type]:
        return [self.memref.type.element]

    def verify(self) -> None:
        shaped.verify_access(self, self.memref, self.indices, self.result)


class Store(Op, name="memref.store"):
    value = Operand()
    memref = Operand(RANKED_MEMREF)
    indices = Operands(INDEX)
    nontemporal = Attr(BOOL, 0)
    alignment = OptionalAttr(ALIGNMENT)
    format = "$value `,` $memref `[` $indices `]` attr-dict `:` type($memref)"

    def verify(self) -> None:
        shaped.verify_access(self, self.memref, self.indices, self.value)


class Copy(Op, name="memref.copy"):
    source = Operand(MEMREF)
    target = Operand(MEMREF)
    format = "$source `,` $target attr-dict `:` type($source) `to` type($target)"

    def verify(self) -> None:
        if not shaped.Cast.allows(self.source.type, self.target.type):
            raise self.error(f"cannot copy a {self.source.type} to a {self.target.type}")


class Cast(shaped.Cast, name="memref.cast"):
    source = Operand(MEMREF)
    result = Result(MEMREF)

    @staticmethod
    def allows(source: Type, result: Type) -> bool:
        if not shaped.Cast.allows(source, result) or memory_space(source) != memory_space(result):
            return False
        if not isinstance(source, MemRefType) or not isinstance(result, MemRefType):
            return isinstance(source, MemRefType) or isinstance(result, MemRefType)
        if source.layout == result.layout:
            return True
        old, new = layout_of(source), layout_of(result)
        return bool(old and new and may_agree((old.offset, *old.strides), (new.offset, *new.strides)))


class Reshape(shaped.Reshape, name="memref.reshape", traits=Trait.READS):
    source = Operand(MEMREF)
    shape = Operand(shaped.list_of_sizes(RANKED_MEMREF))
    result = Result(MEMREF)

    def verify(self) -> None:
        super().verify()
        for type in self.source.type, self.result.type:
            if isinstance(type, MemRefType) and type.layout is not None:
                raise self.error(f"needs the default layout on both sides, but has a {type}")


class SubView(shaped.ReadSlice, name="memref.subview"):
    source = Operand(STRIDED)
    result = Result(STRIDED)
    result_name = "subview"

    @property
    def full_type(self) -> MemRefType:
        """The type of the view with no axis left out."""
        return subview_type(self.source, self.offsets, self.sizes, self.strides, ())

    def _dropped_by_layout(self) -> tuple[int, ...] | None:
        """Sizes do not say which of several unit axes are left out, but the strides that remain do."""
        full, stated = strided_layout(self.full_type), strided_layout(self.result.type)
        if full.offset != stated.offset:
            return None
        shape = self.result.ranked.shape
        return shaped.dropped_unit_axes([static_shape(self.sizes), full.strides], [shape, stated.strides])

    @property
    def dropped_axes(self) -> tuple[int, ...]:
        return self._dropped_by_layout() or ()

    def implied_types(self) -> Iterable[Type]:
        return [self.full_type]

    def verify(self) -> None:
        if memory_space(self.source.type) != memory_space(self.result.type):
            raise self.error("cannot change the memory space")
        super().verify()
        if self._dropped_by_layout() is None:
            raise self.error(f"gives a {self.full_type}, whose layout is not that of {self.result.type}")


class ExpandShape(shaped.ExpandShape, name="memref.expand_shape"):
    src = Operand(STRIDED)
    result = Result(STRIDED)
    result_name = "expand_shape"

    def verify(self) -> None:
        super().verify()
        shape, steps = self.result.ranked.shape, strided_layout(self.src.type).strides
        strides = [
            static_product([step, *shape[axis + 1 : group[-1] + 1]])
            for group, step in zip(self.reassociation, steps)
            for axis in group
        ]
        _verify_strides(self, strides or [1] * len(shape))


class CollapseShape(shaped.CollapseShape, name="memref.collapse_shape"):
    src = Operand(STRIDED)
    result = Result(STRIDED)
    result_name = "collapse_shape"

    def verify(self) -> None:
        super().verify()
        shape, steps = self.src.ranked.shape, strided_layout(self.src.type).strides
        strides = []
        for group in self.reassociation:
            stepped = [axis for axis in group if shape[axis] != 1] or [group[0]]
            for outer, inner in pairwise(stepped):
                if not may_agree([steps[outer]], [static_product([steps[inner], shape[inner]])]):
                    raise self.error(f"cannot merge axes {outer} and {inner}, which are not contiguous")
            # An inner axis of unknown size may have size 1, and then its stride is arbitrary.
            strides.append(None if shape[stepped[-1]] is None and stepped[-1] != group[0] else steps[stepped[-1]])
        _verify_strides(self, strides)


def _verify_strides(op: shaped.Reassociate, strides: Iterable[int | None]) -> None:
    """The result has these strides, or keeps the default layout of its source."""
    assert isinstance(op.src.type, MemRefType)
    layout = StridedLayoutAttr(tuple(strides), strided_layout(op.src.type).offset) if op.src.type.layout else None
    if op.result.type is not (expected := view_type(op.src.type, op.result.ranked.shape, layout)):
        raise op.error(f"gives a {expected}, not a {op.result.type}")
