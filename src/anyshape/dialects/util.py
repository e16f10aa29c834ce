"""IREE's functions and globals, and the ops that hide a value from the optimizer."""

from collections.abc import Mapping, Sequence
from typing import Self

from anyshape.dialects.functions import Function, FunctionCall, FunctionReturn, Symbol, type_list
from anyshape.dialects.ties import TIED_OPERANDS, TIES, parse_results, result_texts, verify_ties
from anyshape.ir import Op, Operation, Trait
from anyshape.ir.attributes import Attribute
from anyshape.ir.constraints import ANY_ATTRIBUTE, SYMBOL, TYPE, TYPED, UNIT, type_of
from anyshape.ir.fields import Attr, Operand, Operands, OptionalAttr, Result, Results
from anyshape.ir.interfaces import ShapeContext, Shaped, SymbolUser
from anyshape.ir.literals import name_text
from anyshape.ir.types import FunctionType, RankedType, Type
from anyshape.symbolic.sizes import Size
from anyshape.syntax import Parser, Printer


class Func(Function, name="util.func"):
    inlining_policy = OptionalAttr(ANY_ATTRIBUTE)
    tied_operands = OptionalAttr(TIES)
    may_tie = True

    def print_visibility(self, printer: Printer) -> str:
        return self.sym_visibility or "public"

    def verify(self) -> None:
        super().verify()
        verify_ties(self, self.tied_operands, len(self.function_type.inputs))


class Return(FunctionReturn, name="util.return"):
    parents = ("util.func",)


class Call(FunctionCall, name="util.call"):
    tied_operands = OptionalAttr(TIES)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        callee, uses, attributes = parser.symbol(), parser.delimited("(", parser.use), parser.attr_dict()
        parser.expect(":")
        types = parser.delimited("(", parser.type)
        arguments = parser.resolve_all(uses, types)
        if parser.token != "->":
            raise parser.expected("'->'")
        results, ties = parse_results(parser, list(zip(uses, types)))
        outputs = [type for type, _ in results]
        return parser.build(cls, attributes | ties, callee=callee, arguments=arguments, outputs=outputs)

    def print(self, printer: Printer) -> str:
        types = [result.type for result in self.results]
        returned = result_texts(printer, self, types, [(printer.value(x), x.type) for x in self.arguments])
        is_bare = len(types) == 1 and not isinstance(types[0], FunctionType)
        text = f" @{name_text(self.callee)}({printer.values(self.arguments)})"
        text += f"{printer.attr_dict(self, ['callee', TIED_OPERANDS])} : ({printer.types_of(self.arguments)})"
        return f"{text} -> {returned[0] if is_bare else type_list(returned)}"

    def verify(self) -> None:
        verify_ties(self, self.tied_operands, len(self.arguments))


class Global(Symbol, name="util.global"):
    held_type = Attr(TYPE, key="type")
    is_mutable = Attr(UNIT, False)
    initial_value = OptionalAttr(TYPED)
    inlining_policy = OptionalAttr(ANY_ATTRIBUTE)
    format = (
        "custom<Visibility>($sym_visibility) (`mutable` $is_mutable^)? custom<Name>($sym_name) attr-dict "
        "custom<Contents>($held_type, $initial_value)"
    )

    @staticmethod
    def parse_contents(parser: Parser) -> tuple[Type | None, Attribute | None]:
        """`: type`, `= value`, or both."""
        type = parser.type() if parser.accept(":") else None
        value = parser.attribute() if parser.accept("=") else None
        return type or type_of(value), value

    def print_contents(self, printer: Printer) -> str:
        typed = [] if type_of(self.initial_value) is self.held_type else [f": {printer.type(self.held_type)}"]
        return " ".join([*typed, f"= {printer.attribute(self.initial_value)}"] if self.initial_value else typed)


class GlobalAccess(SymbolUser):
    variable = Attr(SYMBOL, key="global")

    def _target(self, symbols: Mapping[str, Operation], type: Type) -> Global:
        if not isinstance(target := symbols.get(self.variable), Global):
            raise self.error(f"refers to @{self.variable}, which is not a global of this module")
        if target.held_type is not type:
            raise self.error(f"uses @{self.variable} as {type}, but it is {target.held_type}")
        return target


class GlobalLoad(GlobalAccess, name="util.global.load", traits=Trait.READS):
    is_immutable = Attr(UNIT, False)
    result = Result()
    format = "(`immutable` $is_immutable^)? $variable attr-dict `:` type($result)"

    def verify_symbols(self, symbols: Mapping[str, Operation]) -> None:
        self._target(symbols, self.result.type)


class GlobalStore(GlobalAccess, name="util.global.store"):
    value = Operand()
    format = "$value `,` $variable attr-dict `:` type($value)"

    def verify_symbols(self, symbols: Mapping[str, Operation]) -> None:
        if not self._target(symbols, self.value.type).is_mutable:
            raise self.error(f"stores to @{self.variable}, which is not mutable")


class OptimizationBarrier(Shaped, name="util.optimization_barrier"):
    """Gives back its operands, about whose values no rewrite may assume anything."""

    inputs = Operands()
    outputs = Results()
    format = "attr-dict ($inputs^ `:` type($inputs))?"

    def implied_types(self) -> list[Type]:
        return [value.type for value in self.inputs]

    def verify(self) -> None:
        if [value.type for value in self.outputs] != self.implied_types():
            raise self.error("results must have the types of its operands")

    def shape_rule(self, context: ShapeContext) -> Sequence[Sequence[Size]]:
        return [context.shape(value) if isinstance(value.type, RankedType) else () for value in self.inputs]


class UnfoldableConstant(Op, name="util.unfoldable_constant", traits=Trait.PURE):
    """A constant behind an optimization barrier."""

    value = Attr(TYPED)
    result = Result()
    format = "attr-dict $value"

    def implied_types(self) -> list[Type]:
        return list(filter(None, [type_of(self.value)]))

    def verify(self) -> None:
        if self.result.type is not type_of(self.value):
            raise self.error(f"result must have the type of its value, {type_of(self.value)}")
