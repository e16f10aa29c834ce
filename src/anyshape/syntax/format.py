"""Turns an op's `format`, in the language of MLIR's `assemblyFormat`, into its parser and its printer."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from anyshape.ir import Block, Op, Region, Value
from anyshape.ir.constraints import UNIT
from anyshape.ir.fields import Attr, Field, IndexList, OperandField, Regions, Successor, Successors, ValueField
from anyshape.ir.types import Type
from anyshape.syntax import elements as e
from anyshape.syntax.elements import Element

if TYPE_CHECKING:
    from anyshape.syntax.parser import Parser
    from anyshape.syntax.printer import Printer

Item = TypeVar("Item")

SEGMENT_SIZES = "operandSegmentSizes"
_WORD = re.compile(r"`[^`]*`|\$\w+|[\w-]+|\S")


class Syntax(NamedTuple):
    """The custom form of an op, after its name."""

    parse: Callable[[Parser], Op]
    print: Callable[[Any, Printer], str] | None


_SYNTAXES: dict[type[Op], Syntax] = {}


def syntax_of(kind: type[Op]) -> Syntax:
    return _SYNTAXES.get(kind) or _SYNTAXES.setdefault(kind, _find_syntax(kind))


def _find_syntax(kind: type[Op]) -> Syntax:
    """From the `format` or the `parse` and `print` methods, whichever the most derived class has."""
    for base in kind.__mro__:
        if "parse" in vars(base) or "print" in vars(base):
            handwritten: Any = kind
            return Syntax(handwritten.parse, handwritten.print)
        if vars(base).get("format") is not None:
            format = Format(kind)
            return Syntax(format.parse, format.print)
    return Syntax(_no_custom_form, None)


def _no_custom_form(parser: Parser) -> Op:
    raise parser.op_error("has no custom form; write it in the generic form")


class Format:
    def __init__(self, kind: type[Op]) -> None:
        self.kind = kind
        reader = _FormatReader(kind)
        self.elements = reader.sequence()
        self.typed = reader.typed
        self._steps = [element.parse for element in self.elements if not isinstance(element, e.Whitespace)]

    def print(self, op: Op, printer: Printer) -> str:
        return e.print_all(self.elements, op, printer)

    def parse(self, parser: Parser) -> Op:
        kind, parsed = self.kind, e.Parsed()
        for step in self._steps:
            step(parser, parsed)
        held, types = parsed.held, parsed.types
        operands: list[Value] = []
        for field in kind.operand_fields:
            if isinstance(field, IndexList):
                operands += held.get(field, ())
                if field.static not in parsed.attributes:
                    parsed.attributes[field.static], _ = field.split(())
            elif field in types:
                operands += parser.resolve_all(held.get(field, ()), types[field])
            else:
                for use in held.get(field, ()):
                    operands.append(parser.resolve(use, field.constraint.only))
        results: list[Type] = []
        typed = True
        for result in kind.result_fields:
            if result in types:
                results += types[result]
            elif not result.variadic or result not in self.typed:
                typed = False
        regions: list[Region] = []
        for part in kind.region_fields:
            regions += held.get(part) or (() if isinstance(part, Regions) else [Region()])
        successors: list[Block] = []
        for target in kind.successor_fields:
            successors += held.get(target, ())
        segments = tuple([len(held.get(field, ())) for field in kind.operand_fields]) if kind.is_segmented else ()
        op = kind(operands, results if typed else (), parsed.attributes, regions, parser.location, segments, successors)
        return parser.finish(op, typed)


class _FormatReader:
    def __init__(self, kind: type[Op]) -> None:
        self.kind = kind
        self.words = deque(_WORD.findall((kind.format or "").replace("`\n`", "`\\n`")))
        self.written_attributes: set[str] = set()
        self.typed: set[Field] = set()
        self.anchor: Element | None = None
        self.wants_space, self.after_punctuation = True, False

    def accept(self, word: str) -> bool:
        return bool(self.words) and self.words[0] == word and bool(self.words.popleft())

    def expect(self, word: str) -> None:
        found = self.accept(word)
        assert found, f"the format of {self.kind.name} lacks a '{word}' before {' '.join(self.words)}"

    def sequence(self) -> list[Element]:
        elements = []
        while self.words and self.words[0] != ")":
            elements.append(self.spaced(self.element()))
            if self.accept("^"):
                self.anchor = elements[-1]
        return elements

    def spaced(self, element: Element) -> Element:
        """Decide whether a space goes before `element`, as MLIR does."""
        if isinstance(element, e.Literal):
            text = element.text
            hugs = text in (">", ")", "}", "]", ",") or (text in ("<", "(", "{", "[") and not self.after_punctuation)
            element.space = " " if self.wants_space and not hugs else ""
            self.wants_space, self.after_punctuation = text not in ("<", "(", "{", "["), not text[0].isidentifier()
        elif isinstance(element, e.Whitespace):
            self.wants_space, self.after_punctuation = False, True
        elif isinstance(element, e.AttrDict):
            self.after_punctuation = False
        elif not isinstance(element, e.OptionalGroup):
            element.space = " " if self.wants_space or not self.after_punctuation else ""
            self.wants_space, self.after_punctuation = True, False
        return element

    def element(self) -> Element:
        word = self.words.popleft()
        if word.startswith("`"):
            return e.Whitespace(word[1:-1]) if word in ("``", "` `", "`\\n`") else e.Literal(word[1:-1])
        if word.startswith("$"):
            return self.variable(self.kind.fields[word[1:]])
        match word:
            case "(":
                return self.optional_group()
            case "attr-dict" | "attr-dict-with-keyword":
                return e.AttrDict(word != "attr-dict", self.written_attributes)
            case "type":
                return self.arguments(self.type_of)[0]
            case "functional-type":
                return e.FunctionalType(*self.arguments(self.type_of))
            case "parenthesized":
                (variable,) = self.arguments(self.element)
                assert isinstance(variable, e.IndexListVariable)
                return e.IndexListVariable(variable.field, "(")
        assert word == "custom", f"the format of {self.kind.name} has an unknown '{word}'"
        self.expect("<")
        name = self.words.popleft()
        self.expect(">")
        return e.Custom(self.kind, name, self.arguments(self.element))

    def arguments(self, item: Callable[[], Item]) -> list[Item]:
        self.expect("(")
        items = []
        while not self.accept(")"):
            items.append(item())
            self.accept(",")
        return items

    def type_of(self) -> e.TypeOf:
        word = self.words.popleft()
        groups: dict[str, tuple[Any, ...]] = {"operands": self.kind.operand_fields, "results": self.kind.result_fields}
        fields: tuple[ValueField, ...] = groups[word] if word in groups else (self.kind.fields[word[1:]],)
        self.typed.update(fields)
        return e.TypeOf(fields)

    def variable(self, field: Field) -> Element:
        if isinstance(field, IndexList):
            return e.IndexListVariable(field)
        if isinstance(field, OperandField):
            return e.OperandVariable(field)
        if isinstance(field, Attr):
            self.written_attributes.add(field.key)
            return e.FlagVariable(field) if field.kind.wrap is UNIT.wrap else e.AttrVariable(field)
        return e.SuccessorVariable(field) if isinstance(field, Successor | Successors) else e.RegionVariable(field)

    def optional_group(self) -> Element:
        outer, self.anchor = self.anchor, None
        elements, otherwise = self.sequence(), []
        self.expect(")")
        if self.accept(":"):
            self.expect("(")
            otherwise = self.sequence()
            self.expect(")")
        self.expect("?")
        anchor, self.anchor = self.anchor, outer
        assert anchor, f"an optional group in the format of {self.kind.name} has no anchor"
        return e.OptionalGroup(elements, anchor, otherwise)
