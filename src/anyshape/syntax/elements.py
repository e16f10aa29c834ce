"""The pieces that a format is made of. Each both reads and writes itself."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from anyshape.ir import Block, Op, Region, Value
from anyshape.ir.attributes import Attribute
from anyshape.ir.fields import Attr, Body, Field, IndexList, OperandField, Regions, Successors, ValueField
from anyshape.ir.types import Type
from anyshape.syntax.kinds import spelled

if TYPE_CHECKING:
    from anyshape.syntax.parser import Parser
    from anyshape.syntax.printer import Printer


class Parsed:
    """What has been read of an op: the uses, regions or successors of each field, and the types of each."""

    __slots__ = ("attributes", "held", "types")

    def __init__(self) -> None:
        self.held: dict[Field, Sequence[Any]] = {}
        self.types: dict[Field, Sequence[Type]] = {}
        self.attributes: dict[str, Attribute] = {}


class Element:
    space = ""
    """What goes before it, when it prints anything."""

    def parse(self, parser: Parser, parsed: Parsed) -> None:
        raise NotImplementedError

    def print(self, op: Op, printer: Printer) -> str:
        raise NotImplementedError

    def starts(self, parser: Parser) -> bool:
        """Whether it is next in the text. Asked of the first element of an optional group."""
        return True

    def is_present(self, op: Op) -> bool:
        """Asked of the anchor of an optional group."""
        raise NotImplementedError

    def store(self, value: Any, parsed: Parsed) -> None:
        """Take what a custom directive has read for it."""
        raise NotImplementedError


def print_all(elements: Sequence[Element], op: Op, printer: Printer) -> str:
    return "".join([element.space + text for element in elements if (text := element.print(op, printer))])


def _as_list(value: Any) -> Sequence[Any]:
    return () if value is None else value if isinstance(value, list | tuple) else (value,)


@dataclass
class Literal(Element):
    text: str

    def parse(self, parser: Parser, parsed: Parsed) -> None:
        if not parser.accept(self.text):
            parser.expect(self.text)

    def print(self, op: Op, printer: Printer) -> str:
        return self.text

    def starts(self, parser: Parser) -> bool:
        return parser.token == self.text


@dataclass
class Whitespace(Element):
    text: str

    def parse(self, parser: Parser, parsed: Parsed) -> None:
        pass

    def print(self, op: Op, printer: Printer) -> str:
        return printer.newline if self.text == "\\n" else self.text


@dataclass
class Variable(Element):
    field: Any

    def store(self, value: Any, parsed: Parsed) -> None:
        parsed.held[self.field] = _as_list(value)


class OperandVariable(Variable):
    field: OperandField

    def parse(self, parser: Parser, parsed: Parsed) -> None:
        if not self.field.variadic or (self.field.optional and parser.at_value):
            parsed.held[self.field] = (parser.use(),)
        else:
            parsed.held[self.field] = parser.uses()

    def print(self, op: Op, printer: Printer) -> str:
        if self.field.fixed and not self.field.variadic:
            return printer.value(op.operands[self.field.position])
        return printer.values(self.field.values(op))

    def starts(self, parser: Parser) -> bool:
        return parser.at_value

    def is_present(self, op: Op) -> bool:
        return bool(self.field.values(op))


@dataclass
class IndexListVariable(Variable):
    field: IndexList
    open: str = "["

    def parse(self, parser: Parser, parsed: Parsed) -> None:
        self.store(parser.index_list(self.open), parsed)

    def store(self, value: Any, parsed: Parsed) -> None:
        parsed.attributes[self.field.static], parsed.held[self.field] = self.field.split(value)

    def print(self, op: Op, printer: Printer) -> str:
        return printer.index_list(getattr(op, self.field.name), self.open)

    def starts(self, parser: Parser) -> bool:
        return parser.token == self.open

    def is_present(self, op: Op) -> bool:
        return bool(getattr(op, self.field.name))


class AttrVariable(Variable):
    def __init__(self, field: Attr[Any]) -> None:
        self.field = field
        self.kind = spelled(field.kind)

    def parse(self, parser: Parser, parsed: Parsed) -> None:
        self.store(self.kind.parse(parser), parsed)

    def store(self, value: Any, parsed: Parsed) -> None:
        if value is not None and value != self.field.default:
            parsed.attributes[self.field.key] = self.kind.wrap(value)

    def print(self, op: Op, printer: Printer) -> str:
        value = getattr(op, self.field.name)
        return "" if value is None else self.kind.print(printer, value)

    def starts(self, parser: Parser) -> bool:
        return self.kind.starts(parser.token)

    def is_present(self, op: Op) -> bool:
        return self.field.key in op.attributes and getattr(op, self.field.name) != self.field.default


class FlagVariable(AttrVariable):
    """A unit attribute, which the rest of its optional group stands for."""

    def parse(self, parser: Parser, parsed: Parsed) -> None:
        self.store(True, parsed)

    def print(self, op: Op, printer: Printer) -> str:
        return ""


class RegionVariable(Variable):
    def parse(self, parser: Parser, parsed: Parsed) -> None:
        if isinstance(self.field, Regions):
            self.store(parser.separated(parser.region) if self.starts(parser) else (), parsed)
        else:
            self.store(parser.region(), parsed)

    def store(self, value: Any, parsed: Parsed) -> None:
        if isinstance(self.field, Body) and isinstance(value, Region) and not value.blocks:
            value.append(Block())
        super().store(value, parsed)

    def print(self, op: Op, printer: Printer) -> str:
        return ", ".join(map(printer.region, _as_list(getattr(op, self.field.name))))

    def starts(self, parser: Parser) -> bool:
        """A brace may also open the op's attributes."""
        if parser.token != "{":
            return False
        first = parser.peek()
        return parser.peek(2) not in ("=", ",", "}") or first[:1] in "%}" or bool(parser.dialects.lookup(first))

    def is_present(self, op: Op) -> bool:
        return any(region.blocks for region in op.regions[self.field.position :][:1])


class SuccessorVariable(Variable):
    def parse(self, parser: Parser, parsed: Parsed) -> None:
        if isinstance(self.field, Successors):
            self.store(parser.separated(parser.successor) if self.starts(parser) else (), parsed)
        else:
            self.store(parser.successor(), parsed)

    def print(self, op: Op, printer: Printer) -> str:
        return ", ".join(map(printer.successor, _as_list(getattr(op, self.field.name))))

    def starts(self, parser: Parser) -> bool:
        return parser.token.startswith("^")


@dataclass
class TypeOf(Element):
    """`type($x)`, or with several fields, `type(operands)` or `type(results)`."""

    fields: tuple[ValueField, ...]

    def __post_init__(self) -> None:
        self.is_single = len(self.fields) == 1 and not self.fields[0].variadic

    def parse(self, parser: Parser, parsed: Parsed) -> None:
        if self.is_single:
            parsed.types[self.fields[0]] = (parser.type(),)
        elif not parser.at_type:
            self.assign(parser, (), parsed)
        else:
            single = len(self.fields) == 1 and self.fields[0].optional
            self.assign(parser, [parser.type()] if single else parser.types(), parsed)

    def assign(self, parser: Parser, types: Sequence[Type], parsed: Parsed) -> None:
        """Share `types` among the fields. The last takes all that are left, and a wrong count is reported later."""
        for field in self.fields[:-1]:
            spare = len(types) - len(self.fields[field.position + 1 :]) if field.variadic else 1
            count = len(parsed.held.get(field, ())) if isinstance(field, OperandField) else max(spare, 0)
            parsed.types[field], types = types[:count], types[count:]
        if self.fields:
            parsed.types[self.fields[-1]] = types
        elif types:
            raise parser.op_error("is given more types than it has values")

    def store(self, value: Any, parsed: Parsed) -> None:
        parsed.types[self.fields[0]] = _as_list(value)

    def values(self, op: Op) -> list[Value]:
        return [value for field in self.fields for value in field.values(op)]

    def print(self, op: Op, printer: Printer) -> str:
        return printer.types_of(self.values(op))

    def starts(self, parser: Parser) -> bool:
        return parser.at_type

    def is_present(self, op: Op) -> bool:
        return bool(self.values(op))


@dataclass
class FunctionalType(Element):
    inputs: TypeOf
    results: TypeOf

    def parse(self, parser: Parser, parsed: Parsed) -> None:
        type = parser.function_type()
        self.inputs.assign(parser, type.inputs, parsed)
        self.results.assign(parser, type.results, parsed)

    def print(self, op: Op, printer: Printer) -> str:
        inputs, results = ([value.type for value in side.values(op)] for side in (self.inputs, self.results))
        return printer.function_type(inputs, results)


@dataclass
class AttrDict(Element):
    keyword: bool
    elide: set[str]
    """The attributes that the format writes elsewhere."""

    def parse(self, parser: Parser, parsed: Parsed) -> None:
        if parser.token == ("attributes" if self.keyword else "{"):
            entries = parser.attr_dict_with_keyword() if self.keyword else parser.attr_dict()
            parsed.attributes = entries | parsed.attributes

    def print(self, op: Op, printer: Printer) -> str:
        return printer.attr_dict(op, self.elide, self.keyword) if op.attributes else ""


@dataclass
class OptionalGroup(Element):
    elements: list[Element]
    anchor: Element
    otherwise: list[Element]

    def __post_init__(self) -> None:
        self.first = next(element for element in self.elements if not isinstance(element, Whitespace))

    def parse(self, parser: Parser, parsed: Parsed) -> None:
        for element in self.elements if self.first.starts(parser) else self.otherwise:
            element.parse(parser, parsed)

    def print(self, op: Op, printer: Printer) -> str:
        return (
            print_all(self.elements, op, printer)
            if self.anchor.is_present(op)
            else print_all(self.otherwise, op, printer)
        )


class Custom(Element):
    """`custom<SomeName>(...)`: the op's `parse_some_name` reads the arguments, and `print_some_name` writes them."""

    def __init__(self, kind: type[Op], name: str, arguments: list[Element]) -> None:
        suffix = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)
        self.read, self.write = getattr(kind, f"parse{suffix}"), getattr(kind, f"print{suffix}")
        self.arguments = arguments

    def parse(self, parser: Parser, parsed: Parsed) -> None:
        values = self.read(parser)
        for argument, value in zip(self.arguments, [values] if len(self.arguments) == 1 else values or (), strict=True):
            argument.store(value, parsed)

    def print(self, op: Op, printer: Printer) -> str:
        text: str = self.write(op, printer)
        return text

    def is_present(self, op: Op) -> bool:
        return any(argument.is_present(op) for argument in self.arguments)
