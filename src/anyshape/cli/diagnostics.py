"""Errors as `anyshape-opt` shows them, and the `expected-error` comments of `--verify-diagnostics`."""

import re
from typing import NamedTuple

from anyshape.errors import CompileError, Location
from anyshape.syntax import Source

_EXPECTATION = re.compile(r"expected-(error|note|warning|remark)(-re)? *(?:@([+-][0-9]+|above|below))? *\{\{(.*)\}\}")
_CONTEXT = 160
"""How much of a long line is shown on each side of the place."""


class Diagnostic(NamedTuple):
    location: Location
    severity: str
    message: str

    def render(self, source: Source | None = None) -> str:
        """`file:line:column: error: message`, then the line with a mark under the place."""
        place = self.location._replace(name="")
        named = f" (in {self.location.name})" if self.location.name else ""
        head = f"{place if place.file else 'anyshape-opt'}: {self.severity}: {self.message}{named}"
        if not source or not place.line or place.file != source.file:
            return head
        line = source.text.split("\n")[place.line - source.first_line].rstrip("\r")
        before = line[: place.column - 1][-_CONTEXT:]
        mark = re.sub(r"[^\t]", " ", before) + "^"
        return f"{head}\n{before}{line[place.column - 1 :][:_CONTEXT]}\n{mark}"


def diagnostics_of(error: CompileError) -> list[Diagnostic]:
    notes = [Diagnostic(location, "note", note) for location, note in error.notes]
    return [Diagnostic(error.location, "error", error.message), *notes]


def mismatches(source: Source, produced: list[Diagnostic]) -> list[Diagnostic]:
    """An error for each diagnostic that `source` does not expect, and for each that it expects in vain."""
    lines, unexpected, missing = source.text.split("\n"), list(produced), []
    for index, line in enumerate(lines):
        if not (found := _EXPECTATION.search(line)):
            continue
        severity, is_pattern, where, text = found.groups()
        target = source.first_line + _target_line(lines, index, where or "0")
        pieces = re.split(r"\{\{(.*?)\}\}", text) if is_pattern else [text]
        pattern = "".join(piece if position % 2 else re.escape(piece) for position, piece in enumerate(pieces))
        place = Location(source.file, source.first_line + index, found.start() + 1)
        try:
            expected = re.compile(pattern)
        except re.error as error:
            missing.append(Diagnostic(place, "error", f"invalid pattern: {error}"))
            continue
        for each in unexpected:
            if (each.location.line, each.severity) == (target, severity) and expected.search(each.message):
                unexpected.remove(each)
                break
        else:
            missing.append(Diagnostic(place, "error", f'expected {severity} "{text}" was not produced'))
    surplus = [Diagnostic(each.location, "error", f"unexpected {each.severity}: {each.message}") for each in unexpected]
    return surplus + missing


def _target_line(lines: list[str], index: int, where: str) -> int:
    """`above` and `below` mean the nearest line that has no expectation of its own."""
    if where not in ("above", "below"):
        return index + int(where)
    while 0 <= index < len(lines) and _EXPECTATION.search(lines[index]):
        index += 1 if where == "below" else -1
    return index
