"""Proves that a size is not negative, by replacing one atom after another with a bound on it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Protocol

from anyshape.symbolic.intervals import Interval
from anyshape.symbolic.polynomials import (
    Atom,
    Expr,
    Extremum,
    Quotient,
    Remainder,
    Size,
    atoms_of,
    sort_key,
    split_multiples,
    terms_of,
)
from anyshape.symbolic.sizes import Select

Ratio = tuple[Size, Size]
"""A numerator and a positive denominator."""

_STEPS = 64
"""The search is exponential, and most claims that it is given are false."""
_DEPTH = 10


class Premises(Protocol):
    def interval(self, size: Size) -> Interval: ...

    def inequalities(self, atom: Atom) -> Iterator[Expr]:
        """Sizes that are known not to be negative, and that have `atom` as a term."""


class Proof:
    """One attempt, which gives up after a fixed number of steps."""

    def __init__(self, premises: Premises) -> None:
        self.premises = premises
        self.steps_left = _STEPS

    def is_non_negative(self, size: Size, depth: int = _DEPTH) -> bool:
        low, high = self.premises.interval(size)
        self.steps_left -= 1
        if isinstance(size, int) or low >= 0 or high < 0 or depth == 0 or self.steps_left < 0:
            return low >= 0
        for atom in sorted(atoms_of(size), key=_elimination_order, reverse=True):
            times, rest = split_multiples(size, atom)
            least, most = self.premises.interval(times)
            if least >= 0 or most <= 0:
                # An integer that is above -1 is not negative, which is what adding `below - 1` uses.
                return any(
                    all(
                        self.is_non_negative(times * above + below * (rest + 1) - 1, depth - 1)
                        for above, below in cases
                    )
                    for cases in self._bounds(atom, -1 if least >= 0 else 1, size)
                )
        return False

    def _bounds(self, atom: Atom, direction: int, goal: Expr) -> Iterator[list[Ratio]]:
        """Bounds on `atom` from above (1) or below (-1). At least one ratio of each list is a bound."""
        if isinstance(atom, Quotient | Remainder) and self.premises.interval(atom.parts[1])[0] > 0:
            dividend, divisor = atom.parts
            if isinstance(atom, Quotient):
                yield [(dividend if direction > 0 else dividend - divisor + 1, divisor)]
            elif direction > 0:
                yield [(divisor - 1, 1)]
            if direction > 0 and self.premises.interval(dividend)[0] >= 0:
                yield [(dividend, 1)]
        elif isinstance(atom, Extremum) and atom.direction != direction:
            for part in atom.parts:
                yield [(part, 1)]
        elif isinstance(atom, Extremum | Select):
            yield [(part, 1) for part in (atom.parts[1:] if isinstance(atom, Select) else atom.parts)]
        for known in self.premises.inequalities(atom):
            scale = terms_of(known)[atom,]
            if scale * direction < 0 and self._leads_somewhere(known, goal):
                yield [(direction * (known - scale * atom), abs(scale))]
        end = self.premises.interval(atom)[direction > 0]
        if isinstance(end, int):
            yield [(end, 1)]

    def _leads_somewhere(self, known: Expr, goal: Expr) -> bool:
        """Whether the newest symbol in a premise is one that the goal, or some other premise, says more about."""
        newest = max(known.symbols, key=sort_key)
        return newest in goal.symbols or any(other is not known for other in self.premises.inequalities(newest))


def _elimination_order(atom: Atom) -> tuple[Any, ...]:
    """A symbol's bounds are mostly made of older symbols, and a compound's of its parts."""
    return max(symbol.key for symbol in atom.symbols), atom.weight, atom.key
