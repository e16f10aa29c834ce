"""The normal form of a size: a polynomial over atoms, which are symbols and whatever does not multiply out.

Equal forms are one object, so comparing and hashing cost no more than identity. Most code wants `symbolic.sizes`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import count
from math import gcd, inf
from operator import attrgetter
from typing import Any, ClassVar, Self, TypeVar
from weakref import WeakValueDictionary

from anyshape.symbolic import intervals
from anyshape.symbolic.intervals import Interval
from anyshape.symbolic.lazy import lazy

Result = TypeVar("Result")
Monomial = tuple["Atom", ...]
"""A product of atoms, in sorted order. The empty one is the constant 1."""
Terms = Mapping[Monomial, int]

_CLEARERS: list[Callable[[], None]] = []
_NODES: WeakValueDictionary[tuple[object, ...], Any] = WeakValueDictionary()


def remembered(function: Callable[..., Result]) -> Callable[..., Result]:
    cached = lru_cache(maxsize=1 << 13)(function)
    _CLEARERS.append(cached.cache_clear)
    return cached


def forget() -> None:
    """Drop all remembered results. They hold symbols, which may hold a whole model."""
    for clear in _CLEARERS:
        clear()


class Node:
    """What sizes and conditions share: each is a function of its `parts`."""

    precedence: ClassVar[int]
    """Where nodes of this class sort among others."""
    parts: tuple[Any, ...]

    @classmethod
    def of(cls, *parts: Any) -> Self:
        """The node with exactly these parts, which must be in normal form."""
        node: Self | None = _NODES.get((cls, parts))
        if node is None:
            node = object.__new__(cls)
            node.parts = parts
            first: Self = _NODES.setdefault((cls, parts), node)
            return first
        return node

    @property
    def children(self) -> Iterable[Node]:
        return [part for part in self.parts if isinstance(part, Node)]

    @lazy
    def symbols(self) -> frozenset[Symbol]:
        return frozenset().union(*(child.symbols for child in self.children))

    @lazy
    def weight(self) -> int:
        """About how long this is when written out."""
        return 1 + sum(child.weight for child in self.children)

    @lazy
    def depth(self) -> int:
        return 1 + max((child.depth for child in self.children), default=0)

    @lazy
    def key(self) -> tuple[Any, ...]:
        """A total order that depends only on the order in which symbols were made."""
        return self.precedence, *map(sort_key, self.parts)

    def __repr__(self) -> str:
        return str(self)


def sort_key(part: Node | int) -> tuple[Any, ...]:
    return part.key if isinstance(part, Node) else (inf, part)


class Expr(Node):
    """A size that is not a constant. Its operators are Python's, so `//` and `%` round down.

    Identities such as `(a * b) // b == a` take a divisor not to be 0: a quotient has no meaning where it is.
    """

    @lazy
    def terms(self) -> Terms:
        raise NotImplementedError

    def interval_from(self, part: Callable[[Size], Interval]) -> Interval:
        """The range of this size, given the range of each of its parts."""
        raise NotImplementedError

    @lazy
    def interval(self) -> Interval:
        return self.interval_from(interval_of)

    def __add__(self, other: Size) -> Size:
        return _add(self, other)

    def __mul__(self, other: Size) -> Size:
        return _multiply(self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Size:
        return _multiply(self, -1)

    def __sub__(self, other: Size) -> Size:
        return 0 if other is self else _add(self, -other)

    def __rsub__(self, other: int) -> Size:
        return -self + other

    def __floordiv__(self, other: Size) -> Size:
        return floor_divide(self, other)

    def __rfloordiv__(self, other: int) -> Size:
        return floor_divide(other, self)

    def __mod__(self, other: Size) -> Size:
        return modulo(self, other)

    def __rmod__(self, other: int) -> Size:
        return modulo(other, self)


Size = int | Expr


class Atom(Expr):
    @lazy
    def terms(self) -> Terms:
        return {(self,): 1}


class Symbol(Atom):
    """An unknown from `low` to `high`, inclusive; None is no bound. Symbols with one name are still distinct."""

    parts = ()
    _serials = count()

    def __init__(self, name: str, low: int | None = 0, high: int | None = None) -> None:
        self.name = name
        self.low = low
        self.high = high
        self.key = (0, next(self._serials))
        self.symbols = frozenset([self])

    def interval_from(self, part: Callable[[Size], Interval]) -> Interval:
        return -inf if self.low is None else self.low, inf if self.high is None else self.high

    def __str__(self) -> str:
        return self.name


class Division(Atom):
    parts: tuple[Size, Size]
    sign: ClassVar[str]

    def __str__(self) -> str:
        dividend, divisor = (f"({part})" if isinstance(part, Sum | Division) else part for part in self.parts)
        return f"{dividend} {self.sign} {divisor}"


class Quotient(Division):
    precedence, sign = 1, "//"

    def interval_from(self, part: Callable[[Size], Interval]) -> Interval:
        return intervals.floor_divide(*map(part, self.parts))


class Remainder(Division):
    precedence, sign = 2, "%"

    def interval_from(self, part: Callable[[Size], Interval]) -> Interval:
        return intervals.modulo(*map(part, self.parts))


class Extremum(Atom):
    parts: tuple[Size, ...]
    direction: ClassVar[int]
    """1 if the greatest part wins, and -1 if the least does."""

    def interval_from(self, part: Callable[[Size], Interval]) -> Interval:
        lows, highs = zip(*map(part, self.parts))
        return (max(lows), max(highs)) if self.direction > 0 else (min(lows), min(highs))

    def __str__(self) -> str:
        return f"{'max' if self.direction > 0 else 'min'}({', '.join(map(str, self.parts))})"


class Minimum(Extremum):
    precedence, direction = 3, -1


class Maximum(Extremum):
    precedence, direction = 4, 1


class Sum(Expr):
    """Any polynomial but a constant or a lone atom. Higher degrees come first."""

    precedence = 6
    parts: tuple[tuple[Monomial, int], ...]

    @lazy
    def terms(self) -> Terms:
        return dict(self.parts)

    @property
    def children(self) -> Iterable[Node]:
        return [atom for monomial, _ in self.parts for atom in monomial]

    @lazy
    def key(self) -> tuple[Any, ...]:
        return self.precedence, *((_term_order(term), term[1]) for term in self.parts)

    def interval_from(self, part: Callable[[Size], Interval]) -> Interval:
        total: Interval = (0, 0)
        for monomial, coefficient in self.parts:
            term: Interval = (coefficient, coefficient)
            for atom in monomial:
                term = intervals.multiply(term, part(atom))
            total = intervals.add(total, term)
        return total

    def __str__(self) -> str:
        text = ""
        for monomial, coefficient in sorted(self.parts, key=lambda term: term[1] < 0):
            is_bare = len(monomial) == 1 and (coefficient == 1 or (coefficient == -1 and text))
            factors = [f"({atom})" if isinstance(atom, Division) and not is_bare else str(atom) for atom in monomial]
            if abs(coefficient) != 1 or not monomial:
                factors.insert(0, str(abs(coefficient)))
            signs = (" + ", " - ") if text else ("", "-")
            text += signs[coefficient < 0] + " * ".join(factors)
        return text


_KEY = attrgetter("key")


def _term_order(term: tuple[Monomial, int]) -> tuple[int, tuple[Any, ...]]:
    return -len(term[0]), tuple(map(_KEY, term[0]))


def terms_of(size: Size) -> Terms:
    """The coefficient of each product of atoms; the constant is that of `()`."""
    if isinstance(size, Expr):
        return size.terms
    return {(): size} if size else {}


def from_terms(terms: Terms) -> Size:
    kept = [term for term in terms.items() if term[1]]
    if len(kept) > 1:
        return Sum.of(*sorted(kept, key=_term_order))
    monomial, coefficient = kept[0] if kept else ((), 0)
    if not monomial:
        return coefficient
    return monomial[0] if len(monomial) == coefficient == 1 else Sum.of(*kept)


def product_of(monomial: Monomial) -> Size:
    if len(monomial) > 1:
        return Sum.of((monomial, 1))
    return monomial[0] if monomial else 1


def interval_of(size: Size) -> Interval:
    return size.interval if isinstance(size, Expr) else (size, size)


def leading_coefficient(size: Size) -> int:
    return next(iter(terms_of(size).values()), 0)


def linear_atoms(size: Size) -> dict[Atom, int]:
    """The coefficient of each atom that is a term by itself."""
    return {monomial[0]: coefficient for monomial, coefficient in terms_of(size).items() if len(monomial) == 1}


def atoms_of(size: Size) -> list[Atom]:
    """The factors of every term, without looking inside them."""
    return list(dict.fromkeys(atom for monomial in terms_of(size) for atom in monomial))


def split_constant(size: Size) -> tuple[Size, int]:
    constant = terms_of(size).get((), 0)
    return size - constant if constant else size, constant


@remembered
def split_multiples(size: Size, factor: Size) -> tuple[Size, Size]:
    """`(q, r)` with `size == q * factor + r`, where `q` takes every term that the one term of `factor` divides."""
    ((atoms, scale),) = terms_of(factor).items()
    multiples, rest = {}, {}
    for monomial, coefficient in terms_of(size).items():
        if coefficient % scale == 0 and (others := _without(monomial, atoms)) is not None:
            multiples[others] = coefficient // scale
        else:
            rest[monomial] = coefficient
    return from_terms(multiples), from_terms(rest)


def _without(monomial: Monomial, atoms: Monomial) -> Monomial | None:
    left = list(monomial)
    for atom in atoms:
        if atom not in left:
            return None
        left.remove(atom)
    return tuple(left)


def common_factor(*sizes: Size) -> Size:
    """The greatest single term that divides every term of `sizes`, which are not all 0."""
    monomials, coefficients = zip(*(term for size in sizes for term in terms_of(size).items()))
    shared: Monomial = ()
    for atom in monomials[0]:
        if all(_without(monomial, (*shared, atom)) is not None for monomial in monomials):
            shared += (atom,)
    return from_terms({shared: gcd(*coefficients)})


@remembered
def exact_quotient(dividend: Size, divisor: Size) -> Size | None:
    """The `q` with `q * divisor == dividend` whatever the symbols are, if there is one."""
    if divisor == 0:
        return None
    lead = from_terms(dict([next(iter(terms_of(divisor).items()))]))
    quotient: Size = 0
    for _ in range(len(terms_of(dividend)) + 1):
        step, _rest = split_multiples(dividend, lead)
        quotient, dividend = quotient + step, dividend - step * divisor
        if step == 0 or dividend == 0:
            break
    return quotient if dividend == 0 else None


@remembered
def _add(a: Expr, b: Size) -> Size:
    total = _plain_sum(a, b)
    # d * (x // d) + x % d is x.
    for remainder, coefficient in linear_atoms(total).items():
        if isinstance(remainder, Remainder):
            dividend, divisor = remainder.parts
            whole = _plain_sum(dividend, -divisor * (dividend // divisor))
            joined = _plain_sum(total, coefficient * _plain_sum(whole, -remainder))
            if len(terms_of(joined)) < len(terms_of(total)):
                return joined
    return total


def _plain_sum(a: Size, b: Size) -> Size:
    terms = dict(terms_of(a))
    for monomial, coefficient in terms_of(b).items():
        terms[monomial] = terms.get(monomial, 0) + coefficient
    return from_terms(terms)


@remembered
def _multiply(a: Expr, b: Size) -> Size:
    terms: dict[Monomial, int] = {}
    for left, x in a.terms.items():
        for right, y in terms_of(b).items():
            monomial = tuple(sorted(left + right, key=_KEY)) if left and right else left or right
            terms[monomial] = terms.get(monomial, 0) + x * y
    return from_terms(terms)


@remembered
def floor_divide(dividend: Size, divisor: Size) -> Size:
    if divisor in (0, 1):
        return dividend
    if isinstance(divisor, Expr):
        return _divide_by_expression(dividend, divisor)
    if not isinstance(dividend, Expr):
        return dividend // divisor
    if divisor < 0:
        return -dividend // -divisor
    variable, constant = split_constant(dividend)
    whole, rest = split_multiples(variable, divisor)
    return whole + constant // divisor + _divide_reduced(rest + constant % divisor, divisor)


def _divide_reduced(dividend: Size, divisor: int) -> Size:
    """No term of `dividend` is a multiple of `divisor`."""
    if (fixed := _fixed_quotient(dividend, divisor)) is not None:
        return fixed
    if leading_coefficient(dividend) < 0:
        return -((divisor - 1 - dividend) // divisor)
    if split := _split_digits(dividend, divisor):
        base, upper, _ = split
        return upper // (divisor // base)
    for inner, coefficient in linear_atoms(dividend).items():
        if coefficient == 1 and isinstance(inner, Quotient):
            numerator, denominator = inner.parts
            if isinstance(denominator, int):
                return (numerator + denominator * (dividend - inner)) // (denominator * divisor)
    return Quotient.of(dividend, divisor)


def _fixed_quotient(dividend: Size, divisor: int) -> int | None:
    low, high = intervals.floor_divide(interval_of(dividend), (divisor, divisor))
    return int(low) if low == high else None


def _split_digits(dividend: Size, divisor: int) -> tuple[int, Size, Size] | None:
    """`(base, upper, lower)`: `base` divides `divisor`, `dividend == base * upper + lower`, and `0 <= lower < base`."""
    bases = {gcd(divisor, coefficient) for monomial, coefficient in terms_of(dividend).items() if monomial}
    bases.add(gcd(*bases))
    for base in sorted(bases - {1}, reverse=True):
        upper, lower = split_multiples(dividend, base)
        if (carry := _fixed_quotient(lower, base)) is not None:
            return base, upper + carry, lower - carry * base
    return None


def _divide_by_expression(dividend: Size, divisor: Expr) -> Size:
    if (exact := exact_quotient(dividend, divisor)) is not None:
        return exact
    if (factor := common_factor(dividend, divisor)) != 1:
        return split_multiples(dividend, factor)[0] // split_multiples(divisor, factor)[0]
    whole, rest = split_multiples(dividend, divisor) if len(divisor.terms) == 1 else (0, dividend)
    return whole if _is_below(rest, divisor) else whole + Quotient.of(rest, divisor)


def _is_below(size: Size, limit: Size) -> bool:
    return interval_of(size)[0] >= 0 and interval_of(limit - size)[0] > 0


@remembered
def modulo(dividend: Size, divisor: Size) -> Size:
    if divisor in (0, 1) or exact_quotient(dividend, divisor) is not None:
        return 0
    if isinstance(divisor, Expr):
        if (factor := common_factor(dividend, divisor)) != 1:
            return factor * (split_multiples(dividend, factor)[0] % split_multiples(divisor, factor)[0])
        rest = split_multiples(dividend, divisor)[1] if len(divisor.terms) == 1 else dividend
        return rest if _is_below(rest, divisor) else Remainder.of(rest, divisor)
    if not isinstance(dividend, Expr):
        return dividend % divisor
    if divisor < 0:
        return -(-dividend % -divisor)
    variable, constant = split_constant(dividend)
    return _reduced_modulo(split_multiples(variable, divisor)[1] + constant % divisor, divisor)


def _reduced_modulo(dividend: Size, divisor: int) -> Size:
    if (fixed := _fixed_quotient(dividend, divisor)) is not None:
        return dividend - fixed * divisor
    if split := _split_digits(dividend, divisor):
        base, upper, lower = split
        return _plain_sum(base * (upper % (divisor // base)), lower)
    for inner, coefficient in linear_atoms(dividend).items():
        if isinstance(inner, Remainder):
            numerator, period = inner.parts
            if isinstance(period, int) and period % divisor == 0:
                return _plain_sum(dividend, coefficient * _plain_sum(numerator, -inner)) % divisor
    return Remainder.of(dividend, divisor)
