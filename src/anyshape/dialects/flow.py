"""The part of IREE's `flow` dialect that marks dispatches and ties tensors to their dynamic sizes."""

from collections.abc import Iterable, Sequence
from typing import Self

from anyshape.dialects import shaped
from anyshape.dialects.shaped import Shapes, verify_count
from anyshape.ir import Op, Trait, Value
from anyshape.ir.constraints import ELEMENTS, INDEX, RANKED_TENSOR, TYPED, type_of
from anyshape.ir.fields import Attr, Body, Operand, Operands, RegionField, Result, Results
from anyshape.ir.interfaces import ShapeCarrying, ShapeContext, Shaped
from anyshape.ir.types import Type, index
from anyshape.syntax import Parser, Printer


class Return(Op, name="flow.return", traits=Trait.PURE | Trait.TERMINATOR):
    values = Operands()
    format = "attr-dict ($values^ `:` type($values))?"


class DispatchRegion(ShapeCarrying, name="flow.dispatch.region", traits=Trait.PURE):
    """Ops that run as one kernel. `result_dims` holds the dynamic sizes of all the results, in order."""

    result_dims = Operands(INDEX)
    workload = Operands(INDEX)
    result = Results(RANKED_TENSOR)
    body = Body()
    workgroup_count = RegionField()
    implicit_terminator = Return

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def indices(bracket: str) -> list[Value]:
            return parser.delimited(bracket, lambda: parser.value(index)) if parser.token == bracket else []

        workload = indices("[")
        results = parser.delimited("(", lambda: (parser.type(), indices("{"))) if parser.accept("->") else []
        attributes, body, count = parser.attr_dict_with_keyword(), parser.region(), None
        if parser.accept("count"):
            arguments = parser.delimited("(", parser.argument)
            if parser.arrow_types() != [index] * 3:
                raise parser.op_error("needs a count region that returns three indices")
            count = parser.region(arguments)
        return parser.build(
            cls,
            attributes,
            workload=workload,
            result=[type for type, _ in results],
            result_dims=[size for _, sizes in results for size in sizes],
            body=body,
            workgroup_count=count,
        )

    def print(self, printer: Printer) -> str:
        def sized(result: Value) -> str:
            sizes = self.carried_sizes(result)
            return printer.type(result.type) + (f"{{{printer.values(sizes)}}}" if sizes else "")

        text = f"[{printer.values(self.workload)}]" if self.workload else ""
        text += f" -> ({', '.join(map(sized, self.results))}){printer.attr_dict(self, keyword=True)}"
        text += f" {printer.region(self.body, terminator=bool(self.results))}"
        if (count := self.workgroup_count).blocks:
            arguments = ", ".join(map(printer.argument, count.entry.arguments))
            text += f" count({arguments}) -> (index, index, index) {printer.region(count, False, True)}"
        return text

    def carried_sizes(self, result: Value) -> Sequence[Value]:
        start = sum(len(earlier.ranked.dynamic_axes) for earlier in self.results[: result.index])
        return self.result_dims[start : start + len(result.ranked.dynamic_axes)]

    def implied_types(self) -> Iterable[Type]:
        return [value.type for value in self.body.terminator.operands]

    def verify(self) -> None:
        verify_count(self, "dynamic sizes", self.result_dims, sum(len(r.ranked.dynamic_axes) for r in self.results))
        verify_count(self, "block arguments", self.body.arguments, 0)

    def verify_regions(self) -> None:
        if list(self.implied_types()) != [result.type for result in self.results]:
            raise self.error("has a body that returns other types than those of the results")
        for block in self.workgroup_count.blocks[:1]:
            if [argument.type for argument in block.arguments] != [index] * len(self.workload):
                raise self.error("needs a count region with an index argument for each workload operand")
            if [value.type for value in block.terminator.operands] != [index] * 3:
                raise self.error("needs a count region that returns three indices")

    def shape_rule(self, context: ShapeContext) -> Shapes:
        return [shaped.require_sizes(context, map(context.size, self.carried_shape(r))) for r in self.results]


class TensorTieShape(shaped.Sized, name="flow.tensor.tie_shape", traits=Trait.PURE):
    operand = Operand(RANKED_TENSOR)
    dynamic_dims = Operands(INDEX)
    result = Result(RANKED_TENSOR)
    format = "$operand attr-dict `:` type($operand) (`` `{` $dynamic_dims^ `}`)?"
    sizes_field = "dynamic_dims"

    def implied_types(self) -> Iterable[Type]:
        return [self.operand.type]

    def verify(self) -> None:
        super().verify()
        if self.result.type is not self.operand.type:
            raise self.error(f"gives a {self.result.type}, but its operand is a {self.operand.type}")

    def shape_rule(self, context: ShapeContext) -> Shapes:
        (shape,) = super().shape_rule(context)
        shaped.require_shape(context, self.operand, shape, "operand", "the size tied to it")
        return [shape]


class TensorReshape(shaped.Sized, name="flow.tensor.reshape", traits=Trait.PURE):
    source = Operand(RANKED_TENSOR)
    source_dims = Operands(INDEX)
    result_dims = Operands(INDEX)
    result = Result(RANKED_TENSOR)
    format = (
        "$source `:` type($source) (`` `{` $source_dims^ `}`)? `->` type($result) (`` `{` $result_dims^ `}`)?"
        " attr-dict-with-keyword"
    )
    sizes_field = "result_dims"

    def verify(self) -> None:
        super().verify()
        verify_count(self, "dynamic sizes of its source", self.source_dims, len(self.source.ranked.dynamic_axes))
        shaped.verify_same_element(self, self.source, self.result)

    def shape_rule(self, context: ShapeContext) -> Shapes:
        (shape,) = super().shape_rule(context)
        stated = map(context.size, shaped.mixed_shape(self.source.ranked, self.source_dims))
        shaped.require_shape(context, self.source, stated, "source", "the size stated for it")
        shaped.require_same_count(context, self.source, shape)
        return [shape]


class TensorEmpty(shaped.Sized, name="flow.tensor.empty", traits=Trait.PURE):
    result_dims = Operands(INDEX)
    result = Result(RANKED_TENSOR)
    format = "`:` type($result) (`` `{` $result_dims^ `}`)? attr-dict-with-keyword"
    sizes_field = "result_dims"


class TensorSplat(shaped.Sized, name="flow.tensor.splat", traits=Trait.PURE):
    value = Operand()
    result_dims = Operands(INDEX)
    result = Result(RANKED_TENSOR)
    format = f"$value {TensorEmpty.format}"
    sizes_field = "result_dims"

    def verify(self) -> None:
        super().verify()
        shaped.verify_elements(self, self.result, [self.value])


class TensorDynamicConstant(Shaped, name="flow.tensor.dynamic_constant", traits=Trait.PURE):
    """A constant whose type hides some of its sizes, to exercise the code for dynamic shapes."""

    value = Attr(ELEMENTS)
    result = Result(RANKED_TENSOR)
    format = "attr-dict $value `->` type($result)"

    def verify(self) -> None:
        if not shaped.Cast.allows(self.value.type, self.result.type):
            raise self.error(f"holds a {self.value.type}, which is not a {self.result.type}")

    def shape_rule(self, context: ShapeContext) -> Shapes:
        return [[size or 0 for size in self.value.type.shape]]


class TensorConstant(Shaped, name="flow.tensor.constant", traits=Trait.PURE):
    """Its value may be another dialect's attribute, such as the name of a parameter that is kept in a file."""

    value = Attr(TYPED)
    result = Result(RANKED_TENSOR)
    format = "attr-dict $value"

    def implied_types(self) -> Iterable[Type]:
        return filter(None, [type_of(self.value)])

    def verify(self) -> None:
        if type_of(self.value) is not self.result.type or not self.result.ranked.is_static:
            raise self.error(f"needs a value of static shape, and of the type of its result, {self.result.type}")

    def shape_rule(self, context: ShapeContext) -> Shapes:
        return [[size or 0 for size in self.result.ranked.shape]]
