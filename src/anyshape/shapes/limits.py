"""Keeps size arithmetic from overflowing, by bounding each product in it."""

from collections import Counter
from collections.abc import Iterator, Mapping

from anyshape.symbolic.conditions import Comparison, Condition, Predicate, all_of, at_most
from anyshape.symbolic.facts import Facts
from anyshape.symbolic.polynomials import Monomial, Node, Quotient, Sum, atoms_of, product_of
from anyshape.symbolic.sizes import Size, maximum, terms_of


def limits_for(size: Size, room: int, facts: Facts) -> Iterator[tuple[Monomial, int]]:
    """Bounds on the magnitudes of products that keep that of `size` within `room`, other than those known to hold."""
    if _magnitude(size, facts) <= room:
        return
    terms = dict(terms_of(size))
    share = (room - abs(terms.pop((), 0))) // max(sum(map(abs, terms.values())), 1)
    for monomial in terms or [()]:
        if _magnitude(product_of(monomial), facts) > share:
            yield monomial, share


def _magnitude(size: Size, facts: Facts) -> float:
    return max(map(abs, facts.interval(size)))


def within(size: Size, limit: int) -> Condition:
    return all_of(at_most(-limit, size), at_most(size, limit))


def product_within(monomial: Monomial, limit: int) -> Condition:
    """Says that a product is small without computing it. Later factors count as at least 1."""
    first, *others = monomial or (1,)
    rest: Size = limit
    for factor in others:
        rest //= maximum(factor, -factor, 1)
    return all_of(at_most(-rest, first), at_most(first, rest), *(at_most(-limit, factor) for factor in others))


def strongest(limits: Mapping[Monomial, int]) -> dict[Monomial, int]:
    """The limits that imply the rest. A product bounds any part of itself that has the same first factor."""
    kept: dict[Monomial, int] = {}
    for monomial in sorted(limits, key=len, reverse=True):
        wider = (other for other in kept if other[:1] == monomial[:1] and Counter(monomial) <= Counter(other))
        if not any(kept[other] <= limits[monomial] for other in wider):
            kept[monomial] = limits[monomial]
    return kept


def exact_parts(node: Size | Condition) -> Iterator[Size]:
    """The sizes inside `node` that get compared, divided or chosen when it is computed, inner ones first."""
    if isinstance(node, Sum):
        for atom in atoms_of(node):
            yield from exact_parts(atom)
    elif isinstance(node, Node):
        for part in node.sides()[::2] if isinstance(node, Comparison) else node.parts:
            yield from exact_parts(part)
            if not isinstance(part, Predicate):
                yield part


def mirrored_dividends(size: Size) -> Iterator[Size]:
    """`(a - b) // d` is also `-((b - a + d - 1) // d)`, and the order of the symbols decides which form is used.

    That order changes when the function is analysed again, so the dividends of both forms must fit.
    """
    for part in (size, *exact_parts(size)):
        for dividend, divisor in (atom.parts for atom in atoms_of(part) if isinstance(atom, Quotient)):
            signs = {scale > 0 for monomial, scale in terms_of(dividend).items() if monomial}
            if isinstance(divisor, int) and len(signs) == 2:
                yield from (dividend, divisor - 1 - dividend)
