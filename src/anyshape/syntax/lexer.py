"""Splits a text into tokens, and reads the simplest things that they make up.

A token is just its text, and its first character tells its kind. The end of the file is the empty token.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import accumulate, chain
from typing import TypeVar

from anyshape.errors import CompileError, Location
from anyshape.syntax import limits
from anyshape.syntax.source import Source

Item = TypeVar("Item")

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_TOKEN = re.compile(
    rf"""(\s*+(?://[^\n\r]*+\s*+)*+)(
        [=,()\[\]}}<>]
      | %(?:[0-9]++|[\w$.-]++)(?:\#[0-9]++)?
      | ::?
      # A shaped type up to its element, or to its end if that is one word: `4x8xf32` is not ordinary tokens.
      | (?:tensor|memref|vector)\s*+<\s*+(?:(?:[0-9]++|[?*]|\[\s*+[0-9]++\s*+\])\s*+x\s*+)*+(?:\w++\s*+>)?
      | [^\W\d][\w$.]*+
      | 0x[0-9a-fA-F]++ | [0-9]++(?:\.[0-9]*+(?:[eE][+-]?[0-9]++)?)?
      | {_STRING} | -> | \{{-\# | \#-\}}
      | [\#!^][\w$.-]++
      | @(?:[^\W\d][\w$.]*+|{_STRING})
      | \S | \Z
    )""",
    re.VERBOSE,
)
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
_BRACKETING = re.compile(rf"{_STRING}|->|>=|[<>()\[\]{{}}]")
CLOSING = {"(": ")", "[": "]", "{": "}", "<": ">"}


def is_word(token: str) -> bool:
    return token[:1].isidentifier() and "<" not in token


def is_number(token: str) -> bool:
    return "0" <= token[:1] <= "9"


def is_string(token: str) -> bool:
    return len(token) > 1 and token[0] == '"'


class Lexer:
    """A cursor on the tokens of a source. `token` is the one at `position`, the next to be read."""

    def __init__(self, source: Source) -> None:
        self.source = source
        gaps_and_tokens = list(chain.from_iterable(_TOKEN.findall(source.text)))
        self.tokens: list[str] = gaps_and_tokens[1::2]
        self.offsets = list(accumulate(map(len, gaps_and_tokens)))[::2]
        self._line_starts = list(accumulate((len(line) + 1 for line in source.text.split("\n")), initial=0))
        self.position = 0
        self.token: str = self.tokens[0]
        self.depth = self.deepest = 0

    def seek(self, position: int) -> None:
        self.position, self.token = position, self.tokens[position]

    def peek(self, ahead: int = 1) -> str:
        return self.tokens[min(self.position + ahead, len(self.tokens) - 1)]

    def advance(self) -> str:
        if not (token := self.token):
            raise self.expected("more text")
        self.position += 1
        self.token = self.tokens[self.position]
        return token

    def accept(self, token: str) -> bool:
        if self.token != token:
            return False
        self.position += 1
        self.token = self.tokens[self.position]
        return True

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if not self.accept(token):
                raise self.error(self._complaint(f"'{token}'")) if is_word(token) else self.expected(f"'{token}'")

    def locate(self, offset: int) -> Location:
        line = bisect_right(self._line_starts, offset) - 1
        return Location(self.source.file, line + self.source.first_line, offset - self._line_starts[line] + 1)

    def error(self, message: str, at: int | None = None) -> CompileError:
        """An error at the next token, or at the one whose position is `at`."""
        return CompileError(message, self.locate(self.offsets[self.position if at is None else at]))

    def expected(self, what: str) -> CompileError:
        """An error just after the last token read, where the missing thing belongs."""
        last = self.position - 1
        offset = self.offsets[last] + len(self.tokens[last]) if last >= 0 else self.offsets[0]
        return CompileError(self._complaint(what), self.locate(offset))

    def _complaint(self, what: str) -> str:
        found = {"": "the end of the file", '"': "a string that is not closed"}.get(self.token)
        return f"expected {what}, but found {found or repr(self.token[:40])}"

    def descend(self, levels: int = 1) -> None:
        """Go into something nested. The caller takes `levels` off `depth` when it comes out."""
        self.depth += levels
        if self.depth > self.deepest:
            self.deepest = self.depth
            if self.depth > limits.NESTING:
                raise self.error(f"nesting is deeper than the limit of {limits.NESTING}")

    def separated(self, item: Callable[[], Item]) -> list[Item]:
        """One or more items with commas between them."""
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def delimited(self, open: str, item: Callable[[], Item]) -> list[Item]:
        """Any number of items in brackets."""
        self.expect(open)
        items = [] if self.token == CLOSING[open] else self.separated(item)
        self.expect(CLOSING[open])
        return items

    def keyword(self) -> str:
        if not is_word(self.token):
            raise self.error(self._complaint("a keyword"))
        return self.advance()

    def natural(self) -> int:
        """An integer without a sign."""
        token = self.token
        if not is_number(token) or "." in token:
            raise self.error(self._complaint("an integer"))
        if len(token) > limits.NUMBER_LENGTH:
            raise self.error(f"a number is longer than the limit of {limits.NUMBER_LENGTH} digits")
        return int(self.advance(), 16 if token.startswith("0x") else 10)

    def integer(self) -> int:
        """An integer that fits in 64 signed bits."""
        at = self.position
        value = -self.natural() if self.accept("-") else self.natural()
        if not -(2**63) <= value < 2**63:
            raise self.error("integer does not fit in 64 bits", at)
        return value

    def string(self) -> str:
        if not is_string(self.token):
            raise self.expected("a string")
        return self._unquote(self.token)

    def name(self) -> str:
        """A keyword or a string."""
        return self.advance() if is_word(self.token) else self.string()

    def symbol(self) -> str:
        token = self.token
        if token[:1] != "@" or token == "@":
            raise self.error(self._complaint("a symbol: '@' and then a name that starts with a letter or '_'"))
        return self._unquote(token[1:]) if token[1] == '"' else self.advance()[1:]

    def _unquote(self, quoted: str) -> str:
        def unescape(found: re.Match[bytes]) -> bytes:
            if len(found[1]) == 2:
                return bytes([int(found[1], 16)])
            if found[1] not in _ESCAPED:
                raise self.error("unknown escape in a string")
            return _ESCAPED[found[1]]

        text = quoted[1:-1]
        if "\\" in text:
            text = _ESCAPE.sub(unescape, text.encode(errors="surrogateescape")).decode(errors="surrogateescape")
        self.advance()
        return text

    def bracketed_text(self) -> str:
        """The text from the opening bracket here to its match, whatever is between them."""
        start, awaited = self.offsets[self.position], []
        for found in _BRACKETING.finditer(self.source.text, start):
            if found[0] in CLOSING:
                awaited.append(CLOSING[found[0]])
            elif len(found[0]) == 1 and awaited.pop() != found[0]:
                break
            if not awaited:
                self.seek(bisect_left(self.offsets, found.end()))
                return self.source.between(start, found.end())
        raise self.error(f"the brackets after this '{self.token}' are not balanced")
