"""Map, reduce, transpose and broadcast: structured ops whose maps follow from a list of axes."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

from anyshape.dialects.linalg.named import Named
from anyshape.dialects.linalg.operands import is_container, parse_ins_outs, print_ins_outs, scalar_type
from anyshape.dialects.linalg.scalars import Scalars
from anyshape.dialects.linalg.structured import PARALLEL, REDUCTION, IteratorType, Structured, Yield
from anyshape.ir import Block, Builder, Op, Operation, Region, Value
from anyshape.ir.constraints import I64_ARRAY
from anyshape.ir.fields import Attr
from anyshape.symbolic.affine import AffineMap
from anyshape.syntax import Parser, Printer


class Primitive(Structured):
    """The number of operands says how many are inputs, and axes that a loop joins must be written alike."""

    @classmethod
    def implied_segments(cls, operand_count: int) -> tuple[int, ...]:
        return operand_count - 1, 1

    def verify_form(self) -> None:
        super().verify_form()
        if not self.inits or self.segments != self.implied_segments(len(self.operands)):
            raise self.error(f"cannot take {self.input_count} ins with {len(self.inits)} outs")
        if not all(map(is_container, self.operands)):
            raise self.error("needs ranked tensors or memrefs as its ins and outs")

    def verify(self) -> None:
        super().verify()
        sizes = self.static_loop_sizes()
        for position, (operand, indexing) in enumerate(zip(self.operands, self.indexing_maps)):
            if operand.ranked.shape != indexing.evaluate(sizes):
                raise self.error(f"needs operand #{position} to be static along the same axes as the others")

    def verify_axes(self, axes: Sequence[int], rank: int) -> None:
        if len(set(axes)) != len(axes) or not all(0 <= axis < rank for axis in axes):
            raise self.error(f"needs distinct axes below {rank}, but has {list(axes)}")

    def maps_without(self, axes: Sequence[int]) -> tuple[AffineMap, AffineMap]:
        """The map onto all the loops, and the one onto all but `axes`."""
        count = self.loop_count
        return AffineMap.identity(count), AffineMap.projection(count, (i for i in range(count) if i not in axes))

    @classmethod
    def parse_head(cls, parser: Parser) -> tuple[dict[str, Any], dict[str, Any]]:
        """All up to the body, as attributes and fields."""
        attributes, inputs, outputs = parse_ins_outs(parser)
        for attr in cls.attr_fields:
            parser.expect(attr.key, "=")
            attributes[attr.key] = I64_ARRAY.wrap(tuple(parser.delimited("[", parser.integer)))
        return attributes | parser.attr_dict(), {"inputs": inputs, "outputs": outputs}

    def print(self, printer: Printer) -> str:
        axes = {attr.key: list(getattr(self, attr.name)) for attr in self.attr_fields}
        listed = "".join(f" {key} = {values}" for key, values in axes.items())
        return print_ins_outs(printer, self.inputs, self.inits) + listed + printer.attr_dict(self, elide=axes)


class _Movement(Primitive, Named):
    """Copies its one input to other places."""

    arity = 1

    @property
    def input(self) -> Value:
        return self.operands[0]

    @property
    def init(self) -> Value:
        return self.operands[1]

    def compute(self, scalars: Scalars, inputs: Sequence[Value], current: Value) -> Value:
        return inputs[0]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes, fields = cls.parse_head(parser)
        return parser.build(cls, attributes, **fields)


class Transpose(_Movement, name="linalg.transpose"):
    """Axis i of the result is axis `permutation[i]` of the input."""

    permutation = Attr(I64_ARRAY)
    result_name = "transposed"

    @cached_property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        return AffineMap.projection(self.loop_count, self.permutation).inverse(), AffineMap.identity(self.loop_count)

    def verify_form(self) -> None:
        super().verify_form()
        if sorted(self.permutation) != list(range(self.loop_count)):
            raise self.error(f"needs a permutation of {self.loop_count} axes, but has {list(self.permutation)}")


class Broadcast(_Movement, name="linalg.broadcast"):
    """`dimensions` are the axes of the result that the input lacks."""

    dimensions = Attr(I64_ARRAY)
    result_name = "broadcasted"

    @cached_property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        return self.maps_without(self.dimensions)[::-1]

    def verify_form(self) -> None:
        super().verify_form()
        self.verify_axes(self.dimensions, self.loop_count)


class _Applying(Primitive):
    """Has a body of its own, which is written `{ name }` if it only applies one op to its arguments."""

    @staticmethod
    def short_form_operands(arguments: Sequence[Value]) -> list[Value]:
        raise NotImplementedError

    def argument_names(self, block: Block) -> list[str]:
        return ["in" if argument.index < self.input_count else "init" for argument in block.arguments]

    def verify_form(self) -> None:
        super().verify_form()
        self.verify_arguments()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if not parser.accept("{"):
            attributes, fields = cls.parse_head(parser)
            arguments = parser.delimited("(", parser.argument) if parser.token == "(" else []
            return parser.build(cls, attributes, **fields, body=parser.region(arguments))
        kind, applied_attributes = parser.op_class(), parser.attr_dict()
        parser.expect("}")
        attributes, fields = cls.parse_head(parser)
        body = Block(map(scalar_type, fields["inputs"] + fields["outputs"]))
        builder = Builder(body, None, parser.location)
        types = [argument.type for argument in body.arguments[-1:]]
        applied = kind(cls.short_form_operands(body.arguments), types, applied_attributes, location=builder.location)
        builder.create(Yield, values=builder.insert(applied).results)
        return parser.build(cls, attributes, **fields, body=Region(body))

    def _applied_op(self) -> Operation | None:
        """The op of a body that has a short form."""
        op, *rest = self.body.ops()
        simple = len(rest) == len(op.results) == 1 and isinstance(op, Op) and not op.regions and not op.segments
        takes_arguments = op.operands and list(op.operands) == self.short_form_operands(self.body.arguments)
        return op if simple and takes_arguments and rest[0].operands == op.results else None

    def print(self, printer: Printer) -> str:
        if applied := self._applied_op():
            return f" {{ {applied.name}{printer.attr_dict(applied)} }}{super().print(printer)}"
        arguments = ", ".join(map(printer.argument, self.body.arguments))
        return f"{super().print(printer)}{printer.newline}  ({arguments}) {printer.region(self.body, arguments=False)}"


class Map(_Applying, name="linalg.map"):
    result_name = "mapped"

    @cached_property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        return (AffineMap.identity(self.loop_count),) * len(self.operands)

    @staticmethod
    def short_form_operands(arguments: Sequence[Value]) -> list[Value]:
        return list(arguments[:-1])


class Reduce(_Applying, name="linalg.reduce"):
    dimensions = Attr(I64_ARRAY)
    result_name = "reduced"

    @classmethod
    def implied_segments(cls, operand_count: int) -> tuple[int, ...]:
        return (operand_count // 2,) * 2

    @cached_property
    def iterator_types(self) -> tuple[IteratorType, ...]:
        return tuple(REDUCTION if i in self.dimensions else PARALLEL for i in range(self.operands[0].ranked.rank))

    @cached_property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        whole, kept = self.maps_without(self.dimensions)
        return (whole,) * self.input_count + (kept,) * self.input_count

    @staticmethod
    def short_form_operands(arguments: Sequence[Value]) -> list[Value]:
        return [*arguments[-1:], *arguments[:-1]]

    def verify_form(self) -> None:
        super().verify_form()
        self.verify_axes(self.dimensions, self.loop_count)
        if list(self.dimensions) != sorted(self.dimensions):
            raise self.error("needs its dimensions in increasing order")
