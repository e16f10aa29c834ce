"""The module, and the cast that conversions leave behind."""

from typing import Self

from anyshape.dialects.functions import VISIBILITY, Function
from anyshape.errors import UNKNOWN, Location
from anyshape.ir import Block, Op, Operation, Trait
from anyshape.ir.constraints import STRING
from anyshape.ir.fields import Body, Operands, OptionalAttr, Results
from anyshape.ir.literals import name_text
from anyshape.ir.verifier import symbol_name
from anyshape.syntax import Parser, Printer, print_ir


class Module(Op, name="builtin.module", traits=Trait.ISOLATED | Trait.NO_TERMINATOR | Trait.SYMBOL_TABLE):
    sym_name = OptionalAttr(STRING)
    sym_visibility = OptionalAttr(VISIBILITY)
    body = Body()
    default_dialect = "builtin"
    format = "custom<Name>($sym_name) attr-dict-with-keyword $body"

    @staticmethod
    def parse_name(parser: Parser) -> str | None:
        return parser.symbol() if parser.token.startswith("@") else None

    def print_name(self, printer: Printer) -> str:
        return "" if self.sym_name is None else f"@{name_text(self.sym_name)}"

    @classmethod
    def empty(cls, location: Location = UNKNOWN) -> Self:
        return cls.create(location, body=Block())

    def symbols(self) -> dict[str, Operation]:
        return {name: op for op in self.body if (name := symbol_name(op)) is not None}

    @property
    def functions(self) -> list[Function]:
        return [op for op in self.body if isinstance(op, Function)]

    def verify(self) -> None:
        if self.body.arguments:
            raise self.error("body takes no arguments")
        for key in self.attributes:
            if "." not in key and key not in self.fields:
                raise self.error(f"attribute '{key}' needs a dialect's prefix")

    def __str__(self) -> str:
        return print_ir(self)


class UnrealizedConversionCast(Op, name="builtin.unrealized_conversion_cast", traits=Trait.PURE):
    inputs = Operands()
    outputs = Results()
    format = "($inputs^ `:` type($inputs))? `to` type($outputs) attr-dict"

    def verify(self) -> None:
        if not self.outputs:
            raise self.error("needs at least one result")
