"""The `tensor` dialect: making, reading, slicing and reshaping immutable tensors."""

from collections.abc import Collection, Iterable, Sequence

from anyshape.dialects import arith, shaped
from anyshape.dialects.elementwise import is_integer
from anyshape.dialects.shaped import Extent, Shapes, static_shape, static_sum, verify_count, verify_same_element
from anyshape.ir import Block, Builder, Mixed, Op, Trait, Value
from anyshape.ir.constraints import I64, I64_ARRAY, INDEX, RANKED_TENSOR, TENSOR, UNIT, Constraint
from anyshape.ir.fields import Attr, Body, IndexList, Operand, Operands, Result
from anyshape.ir.interfaces import DestinationStyle, ShapeContext, Shaped
from anyshape.ir.types import FloatType, IntegerType, RankedType, StaticShape, TensorType, Type, index
from anyshape.symbolic.conditions import any_of, at_most, unequal
from anyshape.symbolic.sizes import best_known

STATIC_TENSOR = Constraint("a tensor of static shape", lambda type: isinstance(type, TensorType) and type.is_static)
TENSOR_OF_BITS = Constraint(
    "a tensor of integers or floats",
    lambda type: TENSOR.accepts(type) and isinstance(type.element, IntegerType | FloatType),
)
COORDINATES = Constraint(
    "a ranked tensor of signless integers or indices",
    lambda type: RANKED_TENSOR.accepts(type) and is_integer(type.element),
)


def with_shape(type: Type, shape: Iterable[int | None]) -> TensorType:
    """A tensor type with the elements and encoding of `type`."""
    return TensorType(type.element, tuple(shape), type.encoding if isinstance(type, TensorType) else None)


def counts_may_agree(first: Type, second: Type) -> bool:
    return shaped.may_agree(*([type.count if isinstance(type, RankedType) else None] for type in (first, second)))


class Dim(shaped.Dim, name="tensor.dim"):
    source = Operand(shaped.with_axes(TENSOR))


class Rank(shaped.Rank, name="tensor.rank"):
    tensor = Operand(TENSOR)
    result_name = "rank"
    format = "$tensor attr-dict `:` type($tensor)"


class Cast(shaped.Cast, name="tensor.cast"):
    source = Operand(TENSOR)
    result = Result(TENSOR)


class Bitcast(Shaped, name="tensor.bitcast", traits=Trait.PURE):
    source = Operand(TENSOR_OF_BITS)
    result = Result(TENSOR_OF_BITS)
    format = shaped.Cast.format

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        assert isinstance(source.element, IntegerType | FloatType)
        assert isinstance(result.element, IntegerType | FloatType)
        if source.element.width != result.element.width or not shaped.shapes_may_agree(source, result):
            raise self.error(f"cannot cast {source} to {result}")

    def shape_rule(self, context: ShapeContext) -> Shapes:
        return [context.shape(self.source)]


class Empty(shaped.Sized, name="tensor.empty", traits=Trait.PURE):
    """A tensor of unspecified contents."""

    dynamic_sizes = Operands(INDEX)
    result = Result(RANKED_TENSOR)
    format = "`(` $dynamic_sizes `)` attr-dict `:` type($result)"


class Splat(shaped.Sized, name="tensor.splat", traits=Trait.PURE):
    input = Operand()
    dynamic_sizes = Operands(INDEX)
    result = Result(RANKED_TENSOR)
    result_name = "splat"
    format = "$input (`[` $dynamic_sizes^ `]`)? attr-dict `:` type($result)"

    def verify(self) -> None:
        super().verify()
        shaped.verify_elements(self, self.result, [self.input])


class FromElements(Shaped, name="tensor.from_elements", traits=Trait.PURE):
    elements = Operands()
    result = Result(STATIC_TENSOR)
    result_name = "from_elements"
    format = "$elements attr-dict `:` type($result)"

    def implied_types(self) -> Iterable[Type]:
        return [TensorType(self.elements[0].type, (len(self.elements),))]

    def verify(self) -> None:
        verify_count(self, "elements", self.elements, self.result.ranked.count or 0)
        shaped.verify_elements(self, self.result, self.elements)

    def shape_rule(self, context: ShapeContext) -> Shapes:
        return [[size or 0 for size in self.result.ranked.shape]]


class Yield(Op, name="tensor.yield", traits=Trait.PURE | Trait.TERMINATOR):
    value = Operand()
    format = "$value attr-dict `:` type($value)"
    parents = ("tensor.generate", "tensor.pad")


def _verify_element_body(op: Op, body: Block, result: Value) -> None:
    """The body maps the indices of an element of `result` to that element."""
    if [argument.type for argument in body.arguments] != [index] * result.ranked.rank:
        raise op.error(f"needs a body with {result.ranked.rank} arguments of type index")
    if not isinstance(body.last, Yield):
        raise op.error("needs a body that ends in 'tensor.yield'")
    shaped.verify_elements(op, result, body.last.operands)


class Generate(shaped.Sized, name="tensor.generate", traits=Trait.PURE):
    dynamic_extents = Operands(INDEX)
    result = Result(RANKED_TENSOR)
    body = Body()
    format = "$dynamic_extents $body attr-dict `:` type($result)"
    sizes_field = "dynamic_extents"
    result_name = "generated"

    def verify_regions(self) -> None:
        _verify_element_body(self, self.body, self.result)


class Extract(Shaped, name="tensor.extract", traits=Trait.PURE):
    tensor = Operand(RANKED_TENSOR)
    indices = Operands(INDEX)
    result = Result()
    result_name = "extracted"
    format = "$tensor `[` $indices `]` attr-dict `:` type($tensor)"

    def implied_types(self) -> Iterable[Type]:
        return [self.tensor.type.element]

    def verify(self) -> None:
        shaped.verify_access(self, self.tensor, self.indices, self.result)

    def shape_rule(self, context: ShapeContext) -> Shapes:
        shaped.require_in_range(context, self.tensor, self.indices)
        return [()]


class Update(Shaped, DestinationStyle, traits=Trait.PURE):
    """An op whose result is `dest` with some elements replaced."""

    dest: Operand
    result: Result

    @property
    def inits(self) -> tuple[Value, ...]:
        return (self.dest,)

    def implied_types(self) -> Iterable[Type]:
        return [self.dest.type]

    def verify(self) -> None:
        if self.result.type is not self.dest.type:
            raise self.error(f"gives a {self.result.type}, but its destination is a {self.dest.type}")


class Insert(Update, name="tensor.insert"):
    scalar = Operand()
    dest = Operand(RANKED_TENSOR)
    indices = Operands(INDEX)
    result = Result(RANKED_TENSOR)
    result_name = "inserted"
    format = "$scalar `into` $dest `[` $indices `]` attr-dict `:` type($dest)"

    def verify(self) -> None:
        super().verify()
        shaped.verify_access(self, self.dest, self.indices, self.scalar)

    def shape_rule(self, context: ShapeContext) -> Shapes:
        shaped.require_in_range(context, self.dest, self.indices)
        return [context.shape(self.dest)]


class ExtractSlice(shaped.ReadSlice, name="tensor.extract_slice"):
    source = Operand(RANKED_TENSOR)
    result = Result(RANKED_TENSOR)
    result_name = "extracted_slice"

    def implied_types(self) -> Iterable[Type]:
        return [with_shape(self.source.type, static_shape(self.sizes))]


class WriteSlice(shaped.Slice, Shaped, traits=Trait.PURE):
    """A slice that puts `source` into `dest`."""

    source = Operand(RANKED_TENSOR)
    dest = Operand(RANKED_TENSOR)
    offsets = IndexList("static_offsets")
    sizes = IndexList("static_sizes")
    strides = IndexList("static_strides")
    format = "$source `into` $dest `` $offsets $sizes $strides attr-dict `:` type($source) `into` type($dest)"

    @property
    def whole(self) -> Value:
        return self.dest

    @property
    def part(self) -> Value:
        return self.source

    def shape_rule(self, context: ShapeContext) -> Shapes:
        shaped.require_shape(context, self.source, self.bounded_shape(context), "source", "the size of the slice")
        for axis, (size, stride) in enumerate(zip(map(context.size, self.sizes), map(context.size, self.strides))):
            context.require(any_of(unequal(stride, 0), at_most(size, 1)), f"a stride other than 0 on axis {axis}")
        return [context.shape(self.dest) for _ in self.results]


class InsertSlice(WriteSlice, Update, name="tensor.insert_slice"):
    result = Result(RANKED_TENSOR)
    result_name = "inserted_slice"

    def verify(self) -> None:
        WriteSlice.verify(self)
        Update.verify(self)


class ParallelInsertSlice(WriteSlice, name="tensor.parallel_insert_slice"):
    """One thread's part of a shared output of the `scf.forall` around it."""

    parents = ("scf.forall.in_parallel",)


class Reshape(shaped.Reshape, name="tensor.reshape", traits=Trait.PURE):
    source = Operand(TENSOR)
    shape = Operand(shaped.list_of_sizes(RANKED_TENSOR))
    result = Result(TENSOR)

    def verify(self) -> None:
        super().verify()
        if not counts_may_agree(source := self.source.type, result := self.result.type):
            raise self.error(f"changes the number of elements, from {source} to {result}")


class CollapseShape(shaped.CollapseShape, name="tensor.collapse_shape"):
    src = Operand(RANKED_TENSOR)
    result = Result(RANKED_TENSOR)
    result_name = "collapsed"

    def implied_types(self) -> Iterable[Type]:
        return [with_shape(self.src.type, shaped.collapsed_shape(self.src.ranked.shape, self.reassociation))]


class ExpandShape(shaped.ExpandShape, name="tensor.expand_shape"):
    src = Operand(RANKED_TENSOR)
    result = Result(RANKED_TENSOR)
    result_name = "expanded"

    def implied_types(self) -> Iterable[Type]:
        return [with_shape(self.src.type, static_shape(self.output_shape))]


class Concat(Shaped, name="tensor.concat", traits=Trait.PURE):
    dim = Attr(I64)
    inputs = Operands(RANKED_TENSOR)
    result = Result(RANKED_TENSOR)
    result_name = "concat"
    format = "`dim` `(` $dim `)` $inputs attr-dict `:` functional-type(operands, results)"

    @property
    def implied_shape(self) -> list[int | None]:
        return [
            static_sum(sizes) if axis == self.dim else next((size for size in sizes if size is not None), None)
            for axis, sizes in enumerate(zip(*(piece.ranked.shape for piece in self.inputs)))
        ]

    def implied_types(self) -> Iterable[Type]:
        return [with_shape(self.inputs[0].type, self.implied_shape)]

    def verify(self) -> None:
        result = self.result.ranked
        if not self.inputs:
            raise self.error("needs at least one input")
        if any(piece.ranked.rank != result.rank for piece in self.inputs):
            raise self.error(f"needs inputs of rank {result.rank}, like its result")
        verify_same_element(self, self.result, *self.inputs)
        if not 0 <= self.dim < result.rank:
            raise self.error(f"joins along axis {self.dim}, but the rank is {result.rank}")
        for axis, sizes in enumerate(zip(*(piece.ranked.shape for piece in self.inputs))):
            stated = {result.shape[axis], *([static_sum(sizes)] if axis == self.dim else sizes)}
            if len(stated - {None}) > 1:
                raise self.error(f"has inputs and a result that disagree on the size of axis {axis}")

    def shape_rule(self, context: ShapeContext) -> Shapes:
        shapes = [context.shape(piece) for piece in self.inputs]
        shape = [best_known(sizes) for sizes in zip(*shapes)]
        for number, piece in enumerate(self.inputs):
            shape[self.dim] = shapes[number][self.dim]
            shaped.require_shape(context, piece, shape, f"input {number}", "that of the other inputs")
        shape[self.dim] = sum(sizes[self.dim] for sizes in shapes)
        return [shape]


class Pad(Shaped, name="tensor.pad", traits=Trait.PURE):
    """`source` with elements added at both ends of each axis. The body gives them, from their indices."""

    source = Operand(RANKED_TENSOR)
    low = IndexList("static_low")
    high = IndexList("static_high")
    nofold = Attr(UNIT, False)
    result = Result(RANKED_TENSOR)
    body = Body()
    result_name = "padded"
    format = (
        "$source (`nofold` $nofold^)? `low` `` $low `high` `` $high $body attr-dict"
        " `:` type($source) `to` type($result)"
    )

    @property
    def padding_value(self) -> Value | None:
        """The added element, if it is the same everywhere: a constant, or a value from outside the body."""
        (value,) = self.body.terminator.operands
        return value if value.producer(arith.Constant) or value.defining_block is not self.body else None

    def implied_types(self) -> Iterable[Type]:
        return [with_shape(self.source.type, padded_shape(self.source.ranked.shape, self.low, self.high))]

    def verify(self) -> None:
        source, result = self.source.ranked, self.result.ranked
        verify_count(self, "low amounts", self.low, source.rank)
        verify_count(self, "high amounts", self.high, source.rank)
        verify_same_element(self, self.source, self.result)
        if not shaped.refines(result.shape, padded_shape(source.shape, self.low, self.high)):
            raise self.error(f"has amounts that do not pad {source} to {result}")

    def verify_regions(self) -> None:
        _verify_element_body(self, self.body, self.result)

    def shape_rule(self, context: ShapeContext) -> Shapes:
        shape = list(context.shape(self.source))
        for axis, amounts in enumerate(zip(self.low, self.high)):
            for amount in map(context.size, amounts):
                context.require(at_most(0, amount), f"padding that is not negative on axis {axis}")
                shape[axis] += amount
        return [shape]


def padded_shape(shape: StaticShape, low: Sequence[Mixed], high: Sequence[Mixed]) -> StaticShape:
    return tuple(map(static_sum, zip(shape, static_shape(low), static_shape(high))))


def picked_shape(
    whole: Sequence[Extent], indices: Sequence[Extent], axes: Sequence[int], rank: int
) -> list[Extent | int]:
    """The shape of the slices that `indices` pick along `axes`, which are left out if `rank` has no room for them."""
    batch = indices[:-1]
    if rank < len(batch) + len(whole):
        return [*batch, *(size for axis, size in enumerate(whole) if axis not in axes)]
    return [*batch, *(1 if axis in axes else size for axis, size in enumerate(whole))]


def _verify_picked(op: Op, whole: Value, indices: Value, axes: Sequence[int], picked: Value) -> None:
    if not axes or list(axes) != sorted(set(axes) & set(range(whole.ranked.rank))):
        raise op.error(f"needs one or more axes of {whole.type}, in increasing order")
    if indices.ranked.shape[-1:] != (len(axes),):
        raise op.error(f"needs indices whose last axis has size {len(axes)}, for a coordinate on each indexed axis")
    expected = with_shape(whole.type, picked_shape(whole.ranked.shape, indices.ranked.shape, axes, picked.ranked.rank))
    if picked.type is not expected:
        raise op.error(f"has slices of type {picked.type}, but the indices pick a {expected}")


class Gather(Shaped, name="tensor.gather", traits=Trait.PURE):
    """For each row of `indices`, the slice of `source` that has those coordinates on `gather_dims`."""

    source = Operand(RANKED_TENSOR)
    indices = Operand(COORDINATES)
    gather_dims = Attr(I64_ARRAY)
    unique = Attr(UNIT, False)
    result = Result(RANKED_TENSOR)
    result_name = "gather"
    format = (
        "$source `[` $indices `]` `gather_dims` `(` $gather_dims `)` (`unique` $unique^)? attr-dict"
        " `:` functional-type(operands, results)"
    )

    def verify(self) -> None:
        _verify_picked(self, self.source, self.indices, self.gather_dims, self.result)

    def shape_rule(self, context: ShapeContext) -> Shapes:
        source, indices = context.shape(self.source), context.shape(self.indices)
        return [picked_shape(source, indices, self.gather_dims, self.result.ranked.rank)]


class Scatter(Update, name="tensor.scatter"):
    """The inverse of a gather: each slice of `source` goes to its coordinates in `dest`."""

    source = Operand(RANKED_TENSOR)
    dest = Operand(RANKED_TENSOR)
    indices = Operand(COORDINATES)
    scatter_dims = Attr(I64_ARRAY)
    unique = Attr(UNIT, False)
    result = Result(RANKED_TENSOR)
    result_name = "scatter"
    format = (
        "$source `into` $dest `[` $indices `]` `scatter_dims` `(` $scatter_dims `)` (`unique` $unique^)? attr-dict"
        " `:` functional-type(operands, results)"
    )

    def verify(self) -> None:
        _verify_picked(self, self.dest, self.indices, self.scatter_dims, self.source)
        if not self.unique:
            raise self.error("needs its coordinates to be declared `unique`")
        super().verify()

    def shape_rule(self, context: ShapeContext) -> Shapes:
        dest, indices = context.shape(self.dest), context.shape(self.indices)
        picked = picked_shape(dest, indices, self.scatter_dims, self.source.ranked.rank)
        shaped.require_shape(context, self.source, picked, "source", "the slices that the indices pick")
        return [dest]


def dim(builder: Builder, value: Value, axis: int) -> Mixed:
    size = value.ranked.shape[axis]
    return builder.value(Dim, source=value, index=arith.constant(builder, axis)) if size is None else size


def dims(builder: Builder, value: Value) -> list[Mixed]:
    return [dim(builder, value, axis) for axis in range(value.ranked.rank)]


def empty(builder: Builder, sizes: Sequence[Mixed], element: Type) -> Value:
    type = TensorType(element, static_shape(sizes))
    return builder.value(Empty, dynamic_sizes=shaped.dynamic_sizes(sizes), result=type)


def cast(builder: Builder, value: Value, type: Type) -> Value:
    """`value` as a `type`, which takes an op only if it is not one already."""
    return value if value.type is type else builder.value(Cast, source=value, result=type)


def as_index(builder: Builder, integer: Value) -> Value:
    return integer if integer.type is index else builder.value(arith.IndexCast, operand=integer, result=index)


def extract_slice(
    builder: Builder,
    source: Value,
    offsets: Sequence[Mixed],
    sizes: Sequence[Mixed],
    strides: Sequence[Mixed] | None = None,
    dropped_axes: Collection[int] = (),
) -> Value:
    type = with_shape(source.type, (size for axis, size in enumerate(static_shape(sizes)) if axis not in dropped_axes))
    strides = strides or [1] * len(sizes)
    return builder.value(ExtractSlice, source=source, offsets=offsets, sizes=sizes, strides=strides, result=type)
