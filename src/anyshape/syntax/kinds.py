"""Kinds of attribute that have a spelling of their own in an op's custom syntax."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from anyshape.ir import types
from anyshape.ir.attributes import IntegerAttr, OpaqueAttr
from anyshape.ir.constraints import STRING, SYMBOL, TYPE, AttrKind, DenseArrayKind, NumberKind
from anyshape.ir.literals import number_text, string_text
from anyshape.ir.types import Type
from anyshape.syntax.lexer import is_number, is_string

if TYPE_CHECKING:
    from anyshape.syntax.parser import Parser
    from anyshape.syntax.printer import Printer

Held = TypeVar("Held")


@dataclass(frozen=True)
class Spelled(AttrKind[Held]):
    """`starts` says whether a token begins one, which an optional group needs to know."""

    parse: Callable[[Parser], Held]
    print: Callable[[Printer, Held], str]
    starts: Callable[[str], bool] = "<".__eq__


def _case(parser: Parser, cases: Sequence[str]) -> str:
    at = parser.position
    if (case := parser.name()) not in cases:
        raise parser.error(f"expected one of {', '.join(cases)}, but found '{case}'", at)
    return case


def enum_kind(description: str, cases: Sequence[str], type: Type = types.i64) -> AttrKind[str]:
    """Held as its position among `cases`, and written as a keyword."""
    return Spelled(
        description,
        lambda attr: isinstance(attr, IntegerAttr) and attr.type is type and 0 <= attr.value < len(cases),
        lambda attr: cases[attr.value],
        lambda case: IntegerAttr(cases.index(case), type),
        lambda parser: _case(parser, cases),
        lambda _, case: case,
        cases.__contains__,
    )


def _words(name: str, text: str) -> list[str]:
    """The words of `#name<a, b>`. Any other text gives one empty word."""
    inner = text[len(name) + 2 : -1] if text.startswith(f"#{name}<") else ""
    return [word.strip() for word in inner.split(",")]


def dialect_enum_kind(name: str, cases: Sequence[str]) -> AttrKind[str]:
    """`#name<case>`, written as `<case>`."""

    @lru_cache
    def case_in(text: str) -> str | None:
        words = _words(name, text)
        return words[0] if len(words) == 1 and words[0] in cases else None

    def parse(parser: Parser) -> str:
        parser.accept(f"#{name}")
        parser.expect("<")
        case = _case(parser, cases)
        parser.expect(">")
        return case

    return Spelled(
        f"a #{name} of {', '.join(cases)}",
        lambda attr: isinstance(attr, OpaqueAttr) and case_in(attr.text) is not None,
        lambda attr: case_in(attr.text) or "",
        lambda case: OpaqueAttr(f"#{name}<{case}>"),
        parse,
        lambda _, case: f"<{case}>",
    )


def flags_kind(name: str, flags: Sequence[str], all: str = "", separator: str = ", ") -> AttrKind[frozenset[str]]:
    """`#name<a, b>`, written as `<a, b>`. `none` stands for no flag, and `all` for every one."""
    meanings = {"none": [], **({all: flags} if all else {}), **{flag: [flag] for flag in flags}}

    def union(words: Sequence[str]) -> frozenset[str]:
        return frozenset(flag for word in words for flag in meanings[word])

    def parse(parser: Parser) -> frozenset[str]:
        parser.accept(f"#{name}")
        parser.expect("<")
        words = parser.separated(lambda: _case(parser, list(meanings)))
        parser.expect(">")
        return union(words)

    def text(held: frozenset[str]) -> str:
        words = [all] if all and len(held) == len(flags) else [flag for flag in flags if flag in held]
        return f"<{separator.join(words) or 'none'}>"

    return Spelled(
        f"a #{name} of {', '.join(meanings)}",
        lambda attr: isinstance(attr, OpaqueAttr) and meanings.keys() >= set(_words(name, attr.text)),
        lambda attr: union(_words(name, attr.text)),
        lambda held: OpaqueAttr(f"#{name}{text(held)}"),
        parse,
        lambda _, held: text(held),
    )


def spelled(kind: AttrKind[Any]) -> Spelled[Any]:
    """How a format writes `kind`: without whatever the kind implies."""

    def parse_whole(parser: Parser) -> Any:
        at = parser.position
        if not kind.accepts(attribute := parser.attribute()):
            raise parser.error(f"expected {kind.description}", at)
        return kind.unwrap(attribute)

    def written(
        parse: Callable[[Parser], Any], print: Callable[[Printer, Any], str], starts: Callable[[str], bool]
    ) -> Spelled[Any]:
        return Spelled(kind.description, kind.accepts, kind.unwrap, kind.wrap, parse, print, starts)

    if isinstance(kind, Spelled):
        return kind
    if isinstance(kind, NumberKind):
        return written(
            lambda parser: parser.number(kind.type),
            lambda _, value: number_text(value, kind.type),
            lambda token: is_number(token) or token in ("-", "true", "false"),
        )
    if isinstance(kind, DenseArrayKind):
        return written(
            lambda parser: tuple(parser.delimited("[", lambda: parser.number(kind.element))),
            lambda _, values: f"[{', '.join(number_text(value, kind.element) for value in values)}]",
            "[".__eq__,
        )
    if kind is STRING:
        return written(lambda parser: parser.string(), lambda _, text: string_text(text), is_string)
    starts = (lambda token: token.startswith("@")) if kind is SYMBOL else (lambda token: token not in ":,)]>{}")
    parse = (lambda parser: parser.type()) if kind is TYPE else parse_whole
    return written(parse, lambda printer, value: printer.attribute(kind.wrap(value)), starts)
