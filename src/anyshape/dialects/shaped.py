"""What the ops on tensors and on memrefs have in common: queries, casts, slices and reshapes."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import ClassVar, TypeVar

from anyshape.dialects.elementwise import is_integer
from anyshape.ir import Mixed, Op, Trait, Value
from anyshape.ir.constraints import I64, INDEX, Constraint, array_kind
from anyshape.ir.fields import Attr, IndexList, Operand, Result
from anyshape.ir.interfaces import ShapeCarrying, ShapeContext, Shaped
from anyshape.ir.types import RankedType, StaticShape, Type
from anyshape.symbolic.conditions import all_of, any_of, at_most, equal, less
from anyshape.symbolic.sizes import Size

Extent = TypeVar("Extent")
Shapes = Sequence[Sequence[Size]]
Reassociation = tuple[tuple[int, ...], ...]
"""For each axis of the collapsed side, the run of axes that it is on the expanded side."""

REASSOCIATION = array_kind(array_kind(I64))


def static_shape(sizes: Iterable[Mixed]) -> StaticShape:
    return tuple(None if isinstance(size, Value) else size for size in sizes)


def dynamic_sizes(sizes: Iterable[Mixed]) -> list[Value]:
    return [size for size in sizes if isinstance(size, Value)]


def mixed_shape(type: RankedType, dynamic: Iterable[Value]) -> list[Mixed]:
    """The shape of `type`, with one of `dynamic` for each `?`."""
    values = iter(dynamic)
    return [next(values) if size is None else size for size in type.shape]


def static_product(sizes: Iterable[int | None]) -> int | None:
    sizes = list(sizes)
    return None if None in sizes else prod(size for size in sizes if size is not None)


def static_sum(sizes: Iterable[int | None]) -> int | None:
    sizes = list(sizes)
    return None if None in sizes else sum(size for size in sizes if size is not None)


def may_agree(first: Sequence[int | None], second: Sequence[int | None]) -> bool:
    """Whether two lists of numbers, with None for the unknown ones, can be equal."""
    return len(first) == len(second) and all(a is None or b is None or a == b for a, b in zip(first, second))


def shapes_may_agree(first: Type, second: Type) -> bool:
    if isinstance(first, RankedType) and isinstance(second, RankedType):
        return may_agree(first.shape, second.shape)
    return True


def refines(precise: Sequence[int | None], loose: Sequence[int | None]) -> bool:
    """Whether `precise` states every number that `loose` does."""
    return len(precise) == len(loose) and all(b is None or a == b for a, b in zip(precise, loose))


def merged(first: Sequence[int | None], second: Sequence[Extent]) -> tuple[int | Extent, ...]:
    """All that two shapes of one tensor say of it."""
    return tuple(b if a is None else a for a, b in zip(first, second, strict=True))


def with_axes(shaped: Constraint) -> Constraint:
    return Constraint(
        f"{shaped.description} that is unranked or has an axis",
        lambda type: shaped.accepts(type) and not (isinstance(type, RankedType) and type.rank == 0),
    )


def list_of_sizes(ranked: Constraint) -> Constraint:
    return Constraint(
        f"{ranked.description} with one axis, of signless integers or indices",
        lambda type: (
            ranked.accepts(type) and isinstance(type, RankedType) and type.rank == 1 and is_integer(type.element)
        ),
    )


def verify_same_element(op: Op, *values: Value) -> None:
    if len({value.type.element for value in values}) > 1:
        raise op.error(f"needs one element type throughout, but has {', '.join(str(v.type) for v in values)}")


def verify_count(op: Op, what: str, given: Sequence[object], expected: int) -> None:
    if len(given) != expected:
        raise op.error(f"expects {expected} {what}, but has {len(given)}")


def verify_elements(op: Op, container: Value, scalars: Iterable[Value]) -> None:
    for scalar in scalars:
        if scalar.type is not container.type.element:
            raise op.error(f"has a {scalar.type} as an element of a {container.type}")


def verify_access(op: Op, container: Value, indices: Sequence[Value], scalar: Value) -> None:
    verify_count(op, "indices", indices, container.ranked.rank)
    verify_elements(op, container, [scalar])


def require_sizes(context: ShapeContext, sizes: Iterable[Size]) -> list[Size]:
    sizes = list(sizes)
    for axis, size in enumerate(sizes):
        context.require(at_most(0, size), f"a size that is not negative for axis {axis}")
    return sizes


def require_shape(context: ShapeContext, value: Value, shape: Iterable[Size], role: str, source: str) -> None:
    for axis, (size, expected) in enumerate(zip(context.shape(value), shape, strict=True)):
        context.require(equal(size, expected), f"axis {axis} of its {role} to match {source}")


def require_in_range(context: ShapeContext, container: Value, indices: Sequence[Value]) -> None:
    for axis, (index, size) in enumerate(zip(map(context.size, indices), context.shape(container))):
        context.require(all_of(at_most(0, index), less(index, size)), f"an index within axis {axis}")


def require_same_count(context: ShapeContext, source: Value, shape: Sequence[Size]) -> None:
    context.require(equal(prod(context.shape(source)), prod(shape)), "as many elements in its result as in its source")


class Sized(ShapeCarrying):
    """An op with one result, whose shape is its type's with an operand for each `?`."""

    result: Result
    sizes_field: ClassVar[str] = "dynamic_sizes"

    def carried_sizes(self, result: Value) -> Sequence[Value]:
        sizes: Sequence[Value] = getattr(self, self.sizes_field)
        return sizes

    def verify(self) -> None:
        verify_count(self, "dynamic sizes", self.carried_sizes(self.result), len(self.result.ranked.dynamic_axes))

    def shape_rule(self, context: ShapeContext) -> Shapes:
        return [require_sizes(context, map(context.size, self.carried_shape(self.result)))]


class Dim(Shaped, traits=Trait.PURE):
    source = Operand()
    index = Operand(INDEX)
    result = Result(INDEX)
    result_name = "dim"
    format = "attr-dict $source `,` $index `:` type($source)"

    def shape_rule(self, context: ShapeContext) -> Shapes:
        axis = context.size(self.index)
        context.require(all_of(at_most(0, axis), less(axis, self.source.ranked.rank)), "an axis that its source has")
        return [()]


class Rank(Op, traits=Trait.PURE):
    result = Result(INDEX)


class Cast(Shaped, traits=Trait.PURE):
    """The same elements under a type that says more or less about them."""

    source = Operand()
    result = Result()
    result_name = "cast"
    format = "$source attr-dict `:` type($source) `to` type($result)"

    @staticmethod
    def allows(source: Type, result: Type) -> bool:
        return source.element is result.element and shapes_may_agree(source, result)

    def verify(self) -> None:
        if not self.allows(self.source.type, self.result.type):
            raise self.error(f"cannot cast {self.source.type} to {self.result.type}")

    def shape_rule(self, context: ShapeContext) -> Shapes:
        return [context.shape(self.source)]


class Reshape(Shaped):
    """The elements of `source`, in row-major order, under the sizes that `shape` holds."""

    source = Operand()
    shape = Operand()
    result = Result()
    result_name = "reshape"
    format = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"

    def verify(self) -> None:
        verify_same_element(self, self.source, self.result)
        result = self.result.type
        if isinstance(result, RankedType) and self.shape.ranked.shape != (result.rank,):
            raise self.error(f"needs a shape of exactly {result.rank} sizes to make a {result}")

    def shape_rule(self, context: ShapeContext) -> Shapes:
        shape = require_sizes(context, context.elements(self.shape))
        require_same_count(context, self.source, shape)
        return [shape]


class Slice(Op):
    """An op that relates `part` to a strided box of `whole`. `part` may leave out axes of size 1."""

    offsets: IndexList
    sizes: IndexList
    strides: IndexList

    @property
    def whole(self) -> Value:
        raise NotImplementedError

    @property
    def part(self) -> Value:
        raise NotImplementedError

    @property
    def dropped_axes(self) -> tuple[int, ...]:
        """The axes of `whole` that `part` lacks. Of neighbouring unit axes, the outer ones go first."""
        dropped = dropped_unit_axes([static_shape(self.sizes)], [self.part.ranked.shape])
        assert dropped is not None
        return dropped

    @property
    def kept_axes(self) -> tuple[int, ...]:
        """For each axis of `part`, the axis of `whole` that it runs along."""
        dropped = self.dropped_axes
        return tuple(axis for axis in range(self.whole.ranked.rank) if axis not in dropped)

    def verify(self) -> None:
        whole, part = self.whole.ranked, self.part.ranked
        for what, entries in ("offsets", self.offsets), ("sizes", self.sizes), ("strides", self.strides):
            verify_count(self, what, entries, whole.rank)
            if what != "strides" and any(isinstance(entry, int) and entry < 0 for entry in entries):
                raise self.error(f"has negative {what}")
        verify_same_element(self, self.whole, self.part)
        if dropped_unit_axes([static_shape(self.sizes)], [part.shape]) is None:
            raise self.error(f"has sizes that do not give {part}, even with axes of size 1 left out")
        for axis, (extent, first, size, stride) in enumerate(zip(whole.shape, self.offsets, self.sizes, self.strides)):
            # MLIR also rejects an empty slice at the very end, although running one is valid.
            if extent is not None and not (isinstance(size, int) and size):
                extent, size = extent + 1, 1
            if overruns(extent, first, size, stride):
                raise self.error(f"runs out of bounds along axis {axis} of {whole}")

    def bounded_shape(self, context: ShapeContext) -> list[Size]:
        """The shape of the part. The box must lie in the whole, and an empty one may start at the very end."""
        sizes = require_sizes(context, map(context.size, self.sizes))
        offsets, strides = map(context.size, self.offsets), map(context.size, self.strides)
        for axis, (extent, first, size, stride) in enumerate(zip(context.shape(self.whole), offsets, sizes, strides)):
            last = first + (size - 1) * stride
            what = f"its slice to lie within axis {axis}"
            context.require(at_most(0, first), what)
            if stride != 1:
                context.require(at_most(first, extent), what)
            if isinstance(stride, int) and stride > 0:
                context.require(less(last, extent), what)
            else:
                inside = all_of(less(first, extent), at_most(0, last), less(last, extent))
                context.require(any_of(equal(size, 0), inside), what)
        return [sizes[axis] for axis in self.kept_axes]


def dropped_unit_axes(full: Sequence[StaticShape], reduced: Sequence[StaticShape]) -> tuple[int, ...] | None:
    """The axes of size 1 whose removal turns `full` into `reduced`. Each is a shape, followed by its strides if any."""
    axes, rest, dropped = list(zip(*full)), list(zip(*reduced)), []
    for axis in reversed(range(len(axes))):
        if rest and rest[-1] == axes[axis]:
            rest.pop()
        elif axes[axis][0] == 1:
            dropped.append(axis)
        else:
            return None
    return None if rest else tuple(reversed(dropped))


def overruns(extent: int | None, first: Mixed, size: Mixed, stride: Mixed) -> bool:
    """Whether the literals show that a slice starts or ends past the last element."""
    if extent is None or not isinstance(first, int):
        return False
    last = first + (size - 1) * stride if isinstance(size, int) and isinstance(stride, int) else first
    return max(first, last) >= extent


class ReadSlice(Slice, ShapeCarrying, traits=Trait.PURE):
    """A slice whose result is the part."""

    source = Operand()
    offsets = IndexList("static_offsets")
    sizes = IndexList("static_sizes")
    strides = IndexList("static_strides")
    result = Result()
    format = "$source `` $offsets $sizes $strides attr-dict `:` type($source) `to` type($result)"

    @property
    def whole(self) -> Value:
        return self.source

    @property
    def part(self) -> Value:
        return self.result

    def carried_sizes(self, result: Value) -> Sequence[Value]:
        return dynamic_sizes(self.sizes)

    def shape_rule(self, context: ShapeContext) -> Shapes:
        return [self.bounded_shape(context)]


class Reassociate(Shaped, traits=Trait.PURE):
    """A reshape in which each axis of one side is a run of axes of the other."""

    src = Operand()
    reassociation = Attr(REASSOCIATION)
    result = Result()

    @property
    def expanded(self) -> Value:
        raise NotImplementedError

    @property
    def collapsed(self) -> Value:
        return self.result if self.expanded is self.src else self.src

    def verify(self) -> None:
        expanded, collapsed, groups = self.expanded.ranked, self.collapsed.ranked, self.reassociation
        verify_same_element(self, self.src, self.result)
        verify_count(self, "groups of axes", groups, collapsed.rank)
        if groups and (not all(groups) or [axis for group in groups for axis in group] != list(range(expanded.rank))):
            raise self.error(
                f"needs groups that are not empty and list the {expanded.rank} axes of {expanded} in order"
            )
        if collapsed.shape != collapsed_shape(expanded.shape, groups):
            raise self.error(f"has groups under which {expanded} does not collapse to {collapsed}")

    def grouped(self, context: ShapeContext, expanded: Sequence[Size]) -> list[Size]:
        """The collapsed shape that goes with an expanded one."""
        if not self.reassociation:
            for axis, size in enumerate(expanded):
                context.require(equal(size, 1), f"axis {axis} to have size 1, as the other side has no axes")
        return [prod(expanded[axis] for axis in group) for group in self.reassociation]


def collapsed_shape(expanded: StaticShape, groups: Iterable[Iterable[int]]) -> StaticShape:
    return tuple(static_product(expanded[axis] for axis in group) for group in groups)


class CollapseShape(Reassociate):
    format = "$src $reassociation attr-dict `:` type($src) `into` type($result)"

    @property
    def expanded(self) -> Value:
        return self.src

    def shape_rule(self, context: ShapeContext) -> Shapes:
        return [self.grouped(context, context.shape(self.src))]


class ExpandShape(Reassociate):
    output_shape = IndexList("static_output_shape")
    format = "$src $reassociation `output_shape` $output_shape attr-dict `:` type($src) `into` type($result)"

    @property
    def expanded(self) -> Value:
        return self.result

    def verify(self) -> None:
        verify_count(self, "output sizes", self.output_shape, self.result.ranked.rank)
        super().verify()

    def shape_rule(self, context: ShapeContext) -> Shapes:
        shape = require_sizes(context, map(context.size, self.output_shape))
        require_shape(context, self.src, self.grouped(context, shape), "source", "the sizes that it is split into")
        return [shape]
