"""Sizes: ints, or normalized expressions over symbols with Python's `+ - * // %`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from math import prod
from typing import TypeVar, overload

from anyshape.symbolic import intervals
from anyshape.symbolic.conditions import (
    AllOf,
    AnyOf,
    Condition,
    NonNegative,
    NonZero,
    Predicate,
    Zero,
    all_of,
    any_of,
    at_most,
    equal,
    negate,
    unequal,
)
from anyshape.symbolic.intervals import Interval
from anyshape.symbolic.polynomials import (
    Atom,
    Expr,
    Extremum,
    Maximum,
    Minimum,
    Node,
    Quotient,
    Remainder,
    Size,
    Sum,
    Symbol,
    exact_quotient,
    floor_divide,
    from_terms,
    interval_of,
    leading_coefficient,
    modulo,
    sort_key,
    terms_of,
)

__all__ = [
    "Atom",
    "Expr",
    "Select",
    "Size",
    "Symbol",
    "bounds",
    "exact_quotient",
    "from_terms",
    "maximum",
    "minimum",
    "select",
    "substitute",
    "symbols_of",
    "terms_of",
]


class Select(Atom):
    precedence = 5
    parts: tuple[Predicate, Size, Size]

    def interval_from(self, part: Callable[[Size], Interval]) -> Interval:
        return intervals.union(part(self.parts[1]), part(self.parts[2]))

    def __str__(self) -> str:
        return "({1} if {0} else {2})".format(*self.parts)


def minimum(*sizes: Size) -> Size:
    return _extremum(Minimum, sizes)


def maximum(*sizes: Size) -> Size:
    return _extremum(Maximum, sizes)


def _extremum(kind: type[Extremum], sizes: Iterable[Size]) -> Size:
    members = sorted({member for size in sizes for member in _members(kind, size)}, key=sort_key)
    for member in members[:]:
        if any(other != member and at_most(0, kind.direction * (other - member)) is True for other in members):
            members.remove(member)
    return kind.of(*members) if len(members) > 1 else members[0]


def _members(kind: type[Extremum], size: Size) -> Iterable[Size]:
    """The members of an extremum of this kind, even one that is shifted by a constant."""
    shift = terms_of(size).get((), 0)
    inner = size - shift
    return [part + shift for part in inner.parts] if isinstance(inner, kind) else [size]


def select(condition: Condition, a: Size, b: Size) -> Size:
    """`a` where `condition` holds, and otherwise `b`."""
    if not isinstance(condition, Predicate):
        return a if condition else b
    if a == b:
        return a
    if isinstance(condition, Zero) and exact_quotient(a - b, condition.size) is not None:
        return b
    if isinstance(condition, NonNegative):
        if a - b - condition.size in (0, 1):
            return maximum(a, b)
        if b - a - condition.size in (0, 1):
            return minimum(a, b)
    is_negative = isinstance(condition, NonNegative) and leading_coefficient(condition.size) < 0
    if is_negative or isinstance(condition, NonZero | AnyOf):
        return select(negate(condition), b, a)
    a = a.parts[1] if isinstance(a, Select) and a.parts[0] is condition else a
    b = b.parts[2] if isinstance(b, Select) and b.parts[0] is condition else b
    return a if a == b else Select.of(condition, a, b)


def bounds(size: Size) -> tuple[int | None, int | None]:
    """The least and greatest values that the symbols' own ranges allow; None where there is no bound."""
    low, high = interval_of(size)
    return low if isinstance(low, int) else None, high if isinstance(high, int) else None


def symbols_of(size: Size | Condition) -> list[Symbol]:
    """The symbols that occur, oldest first."""
    return sorted(size.symbols, key=sort_key) if isinstance(size, Node) else []


def best_known(sizes: Iterable[Size]) -> Size:
    """Of equal sizes, a number, or else the one that is known soonest, such as one that does not come from data."""
    return min(sizes, key=lambda size: [*map(sort_key, symbols_of(size)[-1:])])


_CONSTRUCTORS: dict[type[Node], Callable[..., Size | Condition]] = {
    Quotient: floor_divide,
    Remainder: modulo,
    Minimum: minimum,
    Maximum: maximum,
    Select: select,
    Zero: lambda size: equal(size, 0),
    NonZero: lambda size: unequal(size, 0),
    NonNegative: lambda size: at_most(0, size),
    AllOf: all_of,
    AnyOf: any_of,
}


@overload
def rebuild(node: Expr, change: Callable[..., Size | Condition]) -> Size: ...
@overload
def rebuild(node: Predicate, change: Callable[..., Size | Condition]) -> Condition: ...
def rebuild(node: Expr | Predicate, change: Callable[..., Size | Condition]) -> Size | Condition:
    """`node` in normal form again, after `change` is applied to each of its children."""
    changed = {child: change(child) for child in node.children}
    if all(new is old for old, new in changed.items()):
        return node
    if isinstance(node, Sum):
        factors = {old: new for old, new in changed.items() if not isinstance(new, Predicate)}
        return sum(prod((factors[atom] for atom in monomial), start=scale) for monomial, scale in node.parts)
    return _CONSTRUCTORS[type(node)](*(changed.get(part, part) for part in node.parts))


AnyAtom = TypeVar("AnyAtom", bound=Atom)


@overload
def substitute(size: Size, replacements: Mapping[AnyAtom, Size]) -> Size: ...
@overload
def substitute(size: Predicate, replacements: Mapping[AnyAtom, Size]) -> Condition: ...
def substitute(size: Size | Predicate, replacements: Mapping[AnyAtom, Size]) -> Size | Condition:
    """Replace atoms in a size or a condition, all at once. Giving every symbol an int evaluates it."""
    done: dict[Node, Size | Condition] = dict(replacements.items())

    def visit(node: Expr | Predicate) -> Size | Condition:
        if node not in done:
            done[node] = rebuild(node, visit)
        return done[node]

    return visit(size) if isinstance(size, Node) else size
