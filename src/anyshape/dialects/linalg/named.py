"""Structured ops whose name stands for their body."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

from anyshape.dialects.linalg.operands import parse_ins_outs, print_ins_outs, scalar_type
from anyshape.dialects.linalg.scalars import Scalars
from anyshape.dialects.linalg.structured import AFFINE_MAPS, Structured, Yield
from anyshape.ir import Block, Builder, Value
from anyshape.ir.attributes import Attribute
from anyshape.ir.fields import OptionalAttr
from anyshape.symbolic.affine import AffineMap
from anyshape.syntax import Parser, Printer, dialect_enum_kind

CAST = dialect_enum_kind("linalg.type_fn", ["cast_signed", "cast_unsigned"])
_MLIR_CACHE = "linalg.memoized_indexing_maps"
"""An attribute that mlir-opt leaks into the generic form."""


class Named(Structured):
    arity: ClassVar[int]
    """How many inputs it takes."""

    def compute(self, scalars: Scalars, inputs: Sequence[Value], current: Value) -> Value:
        """The new value of the output's element."""
        raise NotImplementedError

    def expected_inputs(self) -> int:
        return self.arity

    def complete(self) -> None:
        if self.regions[0].blocks and self.body.first:
            return
        self._verify_counts()
        body = self._named_body()
        self.regions[0].blocks.clear()
        self.regions[0].append(body)

    def _named_body(self) -> Block:
        body = Block(map(scalar_type, self.operands))
        builder = Builder(body, None, self.location)
        *inputs, current = body.arguments
        builder.create(Yield, values=[self.compute(Scalars(builder, self), inputs, current)])
        return body

    def verify_regions(self) -> None:
        super().verify_regions()
        self._named_body()  # The generic form brings a body of its own, but the name must suit the types too.

    def _verify_counts(self) -> None:
        if (len(self.inputs), len(self.inits)) != (self.expected_inputs(), 1):
            raise self.error(f"takes {self.expected_inputs()} ins and 1 outs")

    def verify_form(self) -> None:
        self._verify_counts()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.parse_rest(parser, {}, cls.arity)

    @classmethod
    def parse_rest(cls, parser: Parser, leading: dict[str, Attribute], arity: int) -> Self:
        """All that follows the attributes that have a syntax of their own."""
        attributes, inputs, outputs = parse_ins_outs(parser)
        attributes |= parser.attr_dict() | leading
        types = parser.arrow_types()
        if (count := len(inputs) + len(outputs)) != arity + 1:
            raise parser.error(f"'{cls.name}' takes {arity + 1} operands, but the one before this has {count}")
        return parser.build(cls, attributes, inputs=inputs, outputs=outputs, result_tensors=types)

    def print(self, printer: Printer) -> str:
        attributes = printer.attr_dict(self, elide=("indexing_maps", "kind", _MLIR_CACHE))
        results = printer.arrow_types([result.type for result in self.results])
        return attributes + print_ins_outs(printer, self.inputs, self.inits) + results


class Remappable(Named):
    """A named op whose usual maps may be replaced with `indexing_maps = [...]`."""

    stated_maps = OptionalAttr(AFFINE_MAPS, key="indexing_maps")

    def usual_maps(self) -> tuple[AffineMap, ...]:
        raise NotImplementedError

    @cached_property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        return self.usual_maps() if self.stated_maps is None else self.stated_maps

    def complete(self) -> None:
        super().complete()
        self.attributes["indexing_maps"] = AFFINE_MAPS.wrap(self.indexing_maps)

    @staticmethod
    def parse_maps(parser: Parser) -> dict[str, Attribute]:
        if not parser.accept("indexing_maps"):
            return {}
        parser.expect("=")
        maps = parser.attribute()
        if not AFFINE_MAPS.accepts(maps):
            raise parser.error("expected 'indexing_maps' to be an array of affine maps")
        return {"indexing_maps": maps}

    def print(self, printer: Printer) -> str:
        if self.indexing_maps == self.usual_maps():
            return super().print(printer)
        return f" indexing_maps = {printer.attribute(AFFINE_MAPS.wrap(self.indexing_maps))}{super().print(printer)}"


def define(base: type[Named], mnemonic: str, **members: Any) -> None:
    """Register `linalg.<mnemonic>`, a subclass of `base` with these class variables."""
    type(mnemonic.title().replace("_", ""), (base,), members, name=f"linalg.{mnemonic}")
