"""What the functions, returns and calls of the func and util dialects have in common."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, Self

from anyshape.dialects.ties import TIED_OPERANDS, Attributes, parse_results, result_texts
from anyshape.ir import Block, Op, Operation, Region, Trait
from anyshape.ir.attributes import DictionaryAttr, StringAttr, TypeAttr
from anyshape.ir.constraints import STRING, SYMBOL, AttrKind, array_kind
from anyshape.ir.fields import Attr, Operands, OptionalAttr, RegionField, Results, has_trait
from anyshape.ir.interfaces import SymbolUser
from anyshape.ir.literals import name_text
from anyshape.ir.types import FunctionType, Type
from anyshape.syntax import Parser, Printer, Use

VISIBILITIES = ("public", "private", "nested")
VISIBILITY = AttrKind[str](
    "public, private or nested",
    lambda attr: isinstance(attr, StringAttr) and attr.value in VISIBILITIES,
    lambda attr: attr.value,
    StringAttr,
)
FUNCTION_TYPE = AttrKind[FunctionType](
    "a function type",
    lambda attr: isinstance(attr, TypeAttr) and isinstance(attr.value, FunctionType),
    lambda attr: attr.value,
    TypeAttr,
)
DICTIONARIES = array_kind(
    AttrKind[Attributes](
        "a dictionary",
        lambda attr: isinstance(attr, DictionaryAttr),
        lambda attr: dict(attr.entries),
        lambda entries: entries if isinstance(entries, DictionaryAttr) else DictionaryAttr.of(entries),
    )
)


def type_list(types: Iterable[Type | str]) -> str:
    return f"({', '.join(map(str, types))})"


class Symbol(Op):
    """A function or a global."""

    sym_name = Attr(STRING)
    sym_visibility = OptionalAttr(VISIBILITY)

    @property
    def is_public(self) -> bool:
        return self.sym_visibility in (None, "public")

    @staticmethod
    def parse_visibility(parser: Parser) -> str | None:
        return parser.advance() if parser.token in VISIBILITIES else None

    def print_visibility(self, printer: Printer) -> str:
        return self.sym_visibility or ""

    @staticmethod
    def parse_name(parser: Parser) -> str:
        return parser.symbol()

    def print_name(self, printer: Printer) -> str:
        return f"@{name_text(self.sym_name)}"

    def verify(self) -> None:
        if isinstance(self.parent, Op) and not has_trait(self.parent, Trait.SYMBOL_TABLE):
            raise self.error("defines a symbol, so it must be directly in a module")


class Function(Symbol, traits=Trait.ISOLATED):
    function_type = Attr(FUNCTION_TYPE)
    arg_attrs = OptionalAttr(DICTIONARIES)
    res_attrs = OptionalAttr(DICTIONARIES)
    region = RegionField()
    may_tie: ClassVar[bool] = False

    @property
    def body(self) -> Block:
        return self.region.entry

    @property
    def is_declaration(self) -> bool:
        return not self.region.blocks

    def argument_attributes(self, index: int) -> Attributes:
        return held[index] if (held := self.arg_attrs) else {}

    def result_attributes(self, index: int) -> Attributes:
        return held[index] if (held := self.res_attrs) else {}

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        visibility, name = cls.parse_visibility(parser), parser.symbol()
        named = parser.peek().startswith("%")
        names: list[Use] = []

        def argument() -> tuple[Type, Attributes]:
            if parser.at_value != named:
                raise parser.error("either all the arguments of a function are named, or none is")
            if named:
                names.append(parser.use())
                parser.expect(":")
            found = parser.type(), parser.attr_dict()
            if parser.token == "loc":
                parser.location_attribute()
            return found

        arguments = parser.delimited("(", argument)
        inputs = tuple(type for type, _ in arguments)
        results, ties = parse_results(parser, list(zip(names, inputs)) if cls.may_tie else [])
        signature = FunctionType(inputs, tuple(type for type, _ in results))
        attributes = parser.attr_dict_with_keyword() | ties
        if stated := attributes.keys() & {"sym_name", "sym_visibility", "function_type"}:
            raise parser.op_error(f"attribute '{min(stated)}' comes from the signature, and cannot be given again")
        region = Region()
        if parser.token == "{" and not (region := parser.region(zip(names, signature.inputs))).blocks:
            raise parser.op_error("has an empty body")
        arg_attrs, res_attrs = ([held for _, held in side] for side in (arguments, results))
        return parser.build(
            cls,
            attributes,
            sym_name=name,
            sym_visibility=visibility,
            function_type=signature,
            arg_attrs=arg_attrs if any(arg_attrs) else None,
            res_attrs=res_attrs if any(res_attrs) else None,
            region=region,
        )

    def print(self, printer: Printer) -> str:
        def annotated(texts: Iterable[str], attributes: Sequence[Attributes] | None) -> str:
            notes = iter([f" {printer.dictionary(held)}" if held else "" for held in attributes or ()])
            return ", ".join(text + next(notes, "") for text in texts)

        inputs, results = self.function_type.inputs, self.function_type.results
        unnamed = [f"%arg{position}" for position in range(len(inputs))]
        names = unnamed if self.is_declaration else list(map(printer.value, self.body.arguments))
        shows_names = self.may_tie or not self.is_declaration
        arguments = [f"{name}: " * shows_names + printer.type(type) for name, type in zip(names, inputs)]
        returned = result_texts(printer, self, results, list(zip(names, inputs)) if self.may_tie else [])
        text = f" {self.print_visibility(printer)}".rstrip()
        text += f" {self.print_name(printer)}({annotated(arguments, self.arg_attrs)})"
        if len(results) == 1 and not any(self.res_attrs or ()) and not isinstance(results[0], FunctionType):
            text += f" -> {returned[0]}"
        elif results:
            text += f" -> ({annotated(returned, self.res_attrs)})"
        shown = [field.key for field in Function.attr_fields] + [TIED_OPERANDS] * self.may_tie
        text += printer.attr_dict(self, shown, keyword=True)
        return text if self.is_declaration else f"{text} {printer.region(self.region, arguments=False)}"

    def verify(self) -> None:
        super().verify()
        inputs, results = self.function_type.inputs, self.function_type.results
        for what, held, types in (("argument", self.arg_attrs, inputs), ("result", self.res_attrs, results)):
            if held is not None and len(held) != len(types):
                raise self.error(f"has {len(types)} {what}s, but attributes for {len(held)}")
            for key in (key for entries in held or () for key in entries if "." not in key):
                raise self.error(f"{what} attribute '{key}' needs a dialect's prefix")
        if not self.is_declaration and (taken := tuple(argument.type for argument in self.body.arguments)) != inputs:
            raise self.error(f"has the arguments {type_list(inputs)}, but its first block takes {type_list(taken)}")


class FunctionReturn(Op, traits=Trait.PURE | Trait.TERMINATOR):
    values = Operands()
    format = "attr-dict ($values^ `:` type($values))?"

    def verify(self) -> None:
        function = self.parent
        assert isinstance(function, Function)
        given, promised = tuple(value.type for value in self.values), function.function_type.results
        if given != promised:
            raise self.error(f"returns {type_list(given)}, but @{function.sym_name} returns {type_list(promised)}")


class FunctionCall(SymbolUser):
    callee = Attr(SYMBOL)
    arguments = Operands()
    outputs = Results()
    format = "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $outputs)"

    def verify_symbols(self, symbols: Mapping[str, Operation]) -> None:
        called = FunctionType(*(tuple(value.type for value in side) for side in (self.operands, self.results)))
        verify_reference(self, symbols, self.callee, called)


def verify_reference(user: Op, symbols: Mapping[str, Operation], name: str, type: Type) -> None:
    function = symbols.get(name)
    if not isinstance(function, Function):
        raise user.error(f"refers to @{name}, which is not a function of this module")
    if function.function_type is not type:
        raise user.error(f"uses @{name} as {type}, but it is {function.function_type}")
