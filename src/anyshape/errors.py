"""The errors that users see, and the places that they point to."""

from collections.abc import Sequence
from typing import NamedTuple


class Location(NamedTuple):
    """Where an op came from: a place in a text, a name that the model gave it, or both."""

    file: str = ""
    line: int = 0
    column: int = 0
    name: str = ""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}" if self.line else self.file
        if place and self.name:
            return f"{place} ({self.name})"
        return place or self.name or "<unknown>"


UNKNOWN = Location()


class Error(Exception):
    """The base of every error that anyshape raises on purpose."""


class CompileError(Error):
    """The model cannot be read or compiled. `notes` point to other places that bear on the fault."""

    def __init__(self, message: str, location: Location = UNKNOWN, notes: Sequence[tuple[Location, str]] = ()) -> None:
        super().__init__(message, location, tuple(notes))
        self.message = message
        self.location = location
        self.notes = tuple(notes)

    def __str__(self) -> str:
        head = self.message if self.location == UNKNOWN else f"{self.location}: {self.message}"
        return "\n".join([head, *(f"{place}: note: {note}" for place, note in self.notes)])


class InputError(Error):
    """The arguments of a call do not fit the program."""


class RunError(Error):
    """The program failed while running. It can be called again."""
