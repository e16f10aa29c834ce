"""Conditions on sizes. One that the symbols' own ranges decide is a plain bool."""

from __future__ import annotations

from collections.abc import Iterable
from math import gcd
from typing import ClassVar, Literal

from anyshape.symbolic.polynomials import (
    Expr,
    Extremum,
    Node,
    Quotient,
    Size,
    atoms_of,
    from_terms,
    interval_of,
    leading_coefficient,
    linear_atoms,
    remembered,
    sort_key,
    split_constant,
    split_multiples,
    terms_of,
)

Relation = Literal["==", "!=", "<", "<="]


class Predicate(Node):
    """A condition that may go either way. Compare with `is True` or `is False`: it has no truth value of its own."""

    def __bool__(self) -> bool:
        raise TypeError(f"whether {self} is not known")


Condition = bool | Predicate


class Comparison(Predicate):
    """A size against 0."""

    parts: tuple[Expr]

    @property
    def size(self) -> Expr:
        return self.parts[0]

    def sides(self) -> tuple[Size, Relation, Size]:
        """The same comparison, with each term on the side where it is positive."""
        raise NotImplementedError

    def _by_sign(self) -> tuple[Size, Size]:
        positive = from_terms({monomial: scale for monomial, scale in self.size.terms.items() if scale > 0})
        negative = from_terms({monomial: -scale for monomial, scale in self.size.terms.items() if scale < 0})
        if positive == 0 or negative == 0:  # Adding a constant could overflow where comparing with one cannot.
            constant = split_constant(positive + negative)[1]
            return positive - constant, negative - constant
        return positive, negative

    def __str__(self) -> str:
        left, relation, right = self.sides()
        if isinstance(left, int):
            return f"{right} {relation.replace('<', '>')} {left}"
        return f"{left} {relation} {right}"


class Zero(Comparison):
    precedence = 7

    def sides(self) -> tuple[Size, Relation, Size]:
        positive, negative = self._by_sign()
        return positive, "==", negative


class NonZero(Comparison):
    precedence = 8

    def sides(self) -> tuple[Size, Relation, Size]:
        positive, negative = self._by_sign()
        return positive, "!=", negative


class NonNegative(Comparison):
    precedence = 9

    def sides(self) -> tuple[Size, Relation, Size]:
        positive, negative = self._by_sign()
        if isinstance(negative, Expr) and negative.terms.get(()) == 1:
            return negative - 1, "<", positive
        return negative, "<=", positive


class Junction(Predicate):
    parts: tuple[Predicate, ...]
    word: ClassVar[str]
    decided_by: ClassVar[bool]

    def __str__(self) -> str:
        return f" {self.word} ".join(f"({part})" if isinstance(part, Junction) else str(part) for part in self.parts)


class AllOf(Junction):
    precedence, word, decided_by = 10, "and", False


class AnyOf(Junction):
    precedence, word, decided_by = 11, "or", True


def equal(a: Size, b: Size) -> Condition:
    return a == b or _is_zero(a - b)


def unequal(a: Size, b: Size) -> Condition:
    return negate(equal(a, b))


def at_most(a: Size, b: Size) -> Condition:
    return _is_non_negative(b - a)


def less(a: Size, b: Size) -> Condition:
    return _is_non_negative(b - a - 1)


def all_of(*conditions: Condition) -> Condition:
    return _join(AllOf, conditions)


def any_of(*conditions: Condition) -> Condition:
    return _join(AnyOf, conditions)


def negate(condition: Condition) -> Condition:
    return _opposite(condition) if isinstance(condition, Predicate) else not condition


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    """The separate things that `condition` asks for."""
    if isinstance(condition, AllOf):
        return condition.parts
    return () if condition is True else (condition,)


@remembered
def _opposite(predicate: Predicate) -> Condition:
    if isinstance(predicate, NonNegative):
        return less(predicate.size, 0)
    if isinstance(predicate, Comparison):
        return (NonZero if isinstance(predicate, Zero) else Zero).of(predicate.size)
    return _join(AnyOf if isinstance(predicate, AllOf) else AllOf, map(negate, predicate.parts))


def _join(kind: type[Junction], conditions: Iterable[Condition]) -> Condition:
    parts: set[Predicate] = set()
    for condition in conditions:
        if isinstance(condition, Predicate):
            parts.update(condition.parts if isinstance(condition, kind) else (condition,))
        elif condition == kind.decided_by:
            return kind.decided_by
    if len(parts) < 2:
        return parts.pop() if parts else not kind.decided_by
    if any(isinstance(part, Comparison) and negate(part) in parts for part in parts):
        return kind.decided_by
    return kind.of(*sorted(parts, key=sort_key))


@remembered
def _is_zero(size: Size) -> Condition:
    low, high = interval_of(size)
    if low > 0 or high < 0 or low == high:
        return low == high == 0
    variable, constant, scale = _reduced(size)
    if constant % scale:
        return False
    size = variable + constant // scale
    for atom, coefficient in linear_atoms(size).items():
        if isinstance(atom, Extremum) and abs(coefficient) == 1:
            simpler = _extremum_equals(atom, atom - coefficient * size)
            if simpler is not None:
                return simpler
    if (shorter := _with_remainder(size)) is not None:
        return _is_zero(shorter)
    return Zero.of(size if leading_coefficient(size) > 0 else -size)


def _extremum_equals(extremum: Extremum, value: Size) -> Condition | None:
    """`min(a, b) == a` says that `a <= b`, and `min(a, 9) == 1` that `a == 1`."""
    margins = [extremum.direction * (value - part) for part in extremum.parts]
    if 0 in margins:
        return all_of(*(at_most(0, margin) for margin in margins))
    contenders = [margin for margin in margins if interval_of(margin)[0] <= 0]
    return equal(contenders[0], 0) if len(contenders) == 1 else None


def _with_remainder(size: Size) -> Size | None:
    """`k * (x % d)`, if `size` is `k * (d * (x // d) - x)`."""
    for atom in (atom for atom in atoms_of(size) if isinstance(atom, Quotient)):
        dividend, divisor = atom.parts
        if len(terms_of(divisor)) == 1:
            times, rest = split_multiples(size, divisor * atom)
            if times != 0 and rest + times * dividend == 0:
                return times * (dividend % divisor)
    return None


@remembered
def _is_non_negative(size: Size) -> Condition:
    low, high = interval_of(size)
    if low >= 0 or high < 0:
        return low >= 0
    variable, constant, scale = _reduced(size)
    return NonNegative.of(variable + constant // scale)


def _reduced(size: Size) -> tuple[Size, int, int]:
    """`(v, c, k)` with `size == k * v + c`, for the greatest `k`."""
    variable, constant = split_constant(size)
    scale = gcd(*terms_of(variable).values())
    return split_multiples(variable, scale)[0], constant, scale
