"""What is known about sizes at one point of a program."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from math import inf
from typing import Any, overload

from anyshape.symbolic import intervals
from anyshape.symbolic.conditions import (
    AllOf,
    AnyOf,
    Comparison,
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
)
from anyshape.symbolic.intervals import EVERYTHING, Interval
from anyshape.symbolic.polynomials import (
    Atom,
    Division,
    Expr,
    Extremum,
    Node,
    Quotient,
    Remainder,
    Size,
    Sum,
    Symbol,
    atoms_of,
    common_factor,
    exact_quotient,
    leading_coefficient,
    linear_atoms,
    product_of,
    remembered,
    sort_key,
    split_constant,
    split_multiples,
    terms_of,
)
from anyshape.symbolic.proofs import Proof
from anyshape.symbolic.scopes import Entry, Journal, Key
from anyshape.symbolic.sizes import Select, maximum, minimum, rebuild, substitute, symbols_of

_KEPT = 16
"""How many relations are kept for one atom. Forgetting is sound, and keeps the work for each fact bounded."""
_NESTED_CASES = 2
_HEAVIEST_CASE = 32
_LIGHT = 5
"""The heaviest fact that is carried through a substitution while splitting into cases."""


class Facts:
    """Conditions that are assumed to hold, and what follows from them. Sound, but not complete.

    Equalities become substitutions. A symbol in `preferred` is never replaced by one that is not.
    """

    def __init__(self, preferred: Collection[Symbol] = ()) -> None:
        self._preferred = frozenset(preferred)
        self._replacements: dict[Node, Size] = {}
        self._ranges: dict[Size, Interval] = {}
        self._inequalities: dict[Atom, tuple[Expr, ...]] = {}
        self._divisors: dict[Size, Size] = {}
        self._assumed: dict[Condition, bool] = {}
        self._mentions: dict[Symbol, tuple[Predicate, ...]] = {}
        self._confined: dict[Node, tuple[Size, Size]] = {}
        self._journal = Journal()
        self._clock = 0
        self._changed: dict[Symbol, int] = {}
        """When something was last learned about each symbol."""
        self._earlier: dict[Node, tuple[Any, int]] = {}
        """What nodes simplified to and when. It stays true, and stays simplest until a symbol in it changes."""
        self._behind: dict[Symbol, frozenset[Symbol]] = {}
        """The symbols in the ends that a symbol is confined to."""
        self._simplified: dict[Node | tuple[Size, ...], Any] = {}
        self._intervals: dict[Expr, Interval] = {}
        self._cases_open = 0

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Forget on leaving whatever is assumed inside."""
        caches = self._simplified, self._intervals
        try:
            with self._journal.scope():
                yield
        finally:
            self._simplified, self._intervals = caches

    def confine(self, counter: Symbol, first: Size, last: Size) -> None:
        """Bound a new symbol by older ones. This says nothing about them: a loop may have no iterations."""
        self._confined[counter] = first, last
        self._intervals.pop(counter, None)
        self._behind[counter] = self._involved(self.simplify(first)) | self._involved(self.simplify(last))

    def assume(self, condition: Condition) -> bool:
        """Take `condition` to hold from now on. Returns False if it is found that it cannot."""
        pending = [condition]
        while pending:
            fact = self.simplify(pending.pop())
            if fact is False:
                return False
            if isinstance(fact, AllOf):
                pending += reversed(fact.parts)
            elif isinstance(fact, Predicate):
                pending += self._learn(fact)
                self._simplified, self._intervals = {}, {}
                self._clock += 1
                for symbol in fact.symbols:
                    self._journal.set(self._changed, symbol, self._clock)
        return True

    def holds(self, condition: Condition) -> bool:
        return self.simplify(condition) is True

    @overload
    def simplify(self, node: Condition) -> Condition: ...  # type: ignore[overload-overlap]  # A bool is an int.
    @overload
    def simplify(self, node: Size) -> Size: ...
    def simplify(self, node: Size | Condition) -> Size | Condition:
        """The simplest form found that is equal to `node` wherever the facts hold."""
        if not isinstance(node, Node):
            return node
        cache = self._simplified
        result: Size | Condition | None = cache.get(node)
        if result is None:
            cache[node] = node  # Ends any cycle among the replacements.
            result, time = self._earlier.get(node, (None, 0))
            if result is None or any(self._changed.get(symbol, 0) > time for symbol in self._involved(result)):
                result = self._simplify_afresh(node)
                self._journal.set(self._earlier, node, (result, self._clock))
            cache[node] = result
        return result

    def simplify_all(self, sizes: tuple[Size, ...]) -> tuple[Size, ...]:
        """Remembered whole, because a model has thousands of tensors but few shapes."""
        cache = self._simplified
        result: tuple[Size, ...] | None = cache.get(sizes)
        if result is None:
            result = cache[sizes] = tuple(map(self.simplify, sizes))
        return result

    def _simplify_afresh(self, node: Expr | Predicate) -> Size | Condition:
        result: Size | Condition | None = self._replacements.get(node)
        if result is None:
            result = rebuild(node, self.simplify)
        if result is node:
            result = self._decide(node) if isinstance(node, Predicate) else self._reduce(node)
        return node if result is node else self.simplify(result)

    def _involved(self, node: Size | Condition) -> frozenset[Symbol]:
        if not isinstance(node, Node):
            return frozenset()
        return node.symbols.union(*(self._behind[symbol] for symbol in node.symbols if symbol in self._behind))

    def interval(self, size: Size) -> Interval:
        """The range of a size, which is tightest if it has been simplified."""
        if not isinstance(size, Expr):
            return size, size
        if (found := self._intervals.get(size)) is None:
            if isinstance(size, Sum) and (len(size.parts) > 1 or size.parts[0][1] != 1):
                found = self._interval_of_terms(size)
            else:
                found = intervals.intersect(size.interval_from(self.interval), self._ranges.get(size, EVERYTHING))
            if size in self._confined:
                first, last = (self.interval(self.simplify(end)) for end in self._confined[size])
                found = intervals.intersect(found, (first[0], last[1]))
            self._intervals[size] = found
        return found

    def inequalities(self, atom: Atom) -> Iterator[Expr]:
        if atom in self._confined:
            first, last = map(self.simplify, self._confined[atom])
            for known in (atom - first, last - atom):
                if isinstance(known, Expr) and (atom,) in terms_of(known):
                    yield known
        yield from reversed(self._inequalities.get(atom, ()))

    def _interval_of_terms(self, size: Sum) -> Interval:
        total: Interval = (0, 0)
        for monomial, scale in size.parts:
            total = intervals.add(total, intervals.scale(self.interval(product_of(monomial)), scale))
        core, sign, constant = _oriented(size)
        if core not in self._ranges:
            return total
        return intervals.intersect(
            total, intervals.add(intervals.scale(self._ranges[core], sign), (constant, constant))
        )

    def _is_non_negative(self, size: Size) -> bool:
        return Proof(self).is_non_negative(size)

    # Learning.

    def _append(self, table: dict[Key, tuple[Entry, ...]], key: Key, entry: Entry) -> None:
        self._journal.set(table, key, (*table.get(key, ())[-_KEPT:], entry))

    def _learn(self, fact: Predicate) -> list[Condition]:
        """Record a simplified fact, and return others that follow and need recording."""
        if isinstance(fact, Zero) and (symbol := self._symbol_to_eliminate(fact.size)):
            return self._replace(symbol, symbol - terms_of(fact.size)[symbol,] * fact.size)
        self._journal.set(self._assumed, fact, True)
        self._journal.set(self._assumed, negate(fact), False)
        for mentioned in fact.symbols:
            self._append(self._mentions, mentioned, fact)
        if isinstance(fact, NonNegative):
            return self._learn_bound(fact.size)
        if isinstance(fact, Zero):
            self._learn_equation(fact.size)
        return []

    def _symbol_to_eliminate(self, size: Expr) -> Symbol | None:
        newest = symbols_of(size)[::-1]
        others = [symbol for symbol in newest if symbol not in self._preferred]
        candidates = [
            symbol
            for symbol in others[:1] or newest
            if (scale := size.terms.get((symbol,), 0)) in (1, -1) and symbol not in symbols_of(size - scale * symbol)
        ]
        # From `total == a + b`, it is `total` that should go.
        signs = [scale > 0 for scale in size.terms.values()]
        return min(candidates, key=lambda symbol: signs.count(size.terms[symbol,] > 0), default=None)

    def _replace(self, symbol: Symbol, size: Size) -> list[Condition]:
        low, high = self.interval(symbol)
        mentions = self._mentions.get(symbol, ())
        carried: list[Condition] = [fact for fact in mentions if not self._cases_open or fact.weight <= _LIGHT]
        carried += [at_most(low, size)] if isinstance(low, int) else []
        carried += [at_most(size, high)] if isinstance(high, int) else []
        if symbol in self._confined:
            first, last = self._confined[symbol]
            carried += [at_most(first, size), at_most(size, last)]
        self._journal.set(self._replacements, symbol, size)
        return [substitute(fact, {symbol: size}) if isinstance(fact, Predicate) else fact for fact in carried]

    def _learn_bound(self, size: Size) -> list[Condition]:
        core, sign, constant = _oriented(size)
        bound = (-constant, inf) if sign > 0 else (-inf, constant)
        low, high = intervals.intersect(self.interval(core), bound)
        if low == high and self._assumed.get(pinned := equal(core, int(low))) is None:
            return [pinned]
        self._journal.set(self._ranges, core, (low, high))
        if isinstance(size, Expr) and len(terms_of(core)) > 1:
            for atom in linear_atoms(size):
                self._append(self._inequalities, atom, size)
        return []

    def _learn_equation(self, size: Expr) -> None:
        self._learn_bound(size)
        self._learn_bound(-size)
        atom = max(linear_atoms(size), key=sort_key, default=None)
        if atom is None or isinstance(atom, Symbol) or (scale := size.terms[atom,]) not in (1, -1):
            return
        value = atom - scale * size
        if isinstance(atom, Remainder) and value == 0:
            self._journal.set(self._divisors, *atom.parts)
        if isinstance(value, int) or (
            value.weight <= atom.weight and not value.symbols - atom.symbols - self._preferred
        ):
            self._journal.set(self._replacements, atom, value)

    # Simplifying a node whose children are as simple as they get.

    def _reduce(self, size: Expr) -> Size:
        low, high = self.interval(size)
        if low == high:
            return int(low)
        if isinstance(size, Extremum):
            for part in size.parts:
                others = [other for other in size.parts if other != part]
                if any(self._is_non_negative(size.direction * (other - part)) for other in others):
                    return (maximum if size.direction > 0 else minimum)(*others)
        if isinstance(size, Select) and not isinstance(size.parts[1] - size.parts[2], int):
            condition, a, b = size.parts
            if not condition.symbols & self._involved(a - b):
                return size
            if self._follows(condition, equal(a, b)):
                return b
            if self._follows(negate(condition), equal(a, b)):
                return a
        if isinstance(size, Division):
            return self._reduce_division(size)
        if isinstance(size, Sum) and (shorter := _inside_extremum(size)) is not size:
            return shorter
        return self._cancel_exact_quotients(size) if self._divisors else size

    def _reduce_division(self, size: Division) -> Size:
        dividend, divisor = size.parts
        if self._is_non_negative(dividend) and self._is_non_negative(divisor - dividend - 1):
            return 0 if isinstance(size, Quotient) else dividend
        for multiple, times in [(dividend, 1), (split_constant(dividend)[0], 1), *linear_atoms(dividend).items()]:
            if self._divides(divisor, multiple):
                rest = dividend - times * multiple
                return times * (multiple // divisor) + rest // divisor if isinstance(size, Quotient) else rest % divisor
        return size

    def _divides(self, divisor: Size, size: Size) -> bool:
        return size in self._divisors and exact_quotient(self._divisors[size], divisor) is not None

    def _cancel_exact_quotients(self, size: Expr) -> Size:
        for atom in (atom for atom in atoms_of(size) if isinstance(atom, Quotient)):
            dividend, divisor = atom.parts
            if len(terms_of(divisor)) == 1 and self._divides(divisor, dividend):
                times, rest = split_multiples(size, divisor * atom)
                if times != 0:
                    return times * dividend + rest
        return size

    def _decide(self, claim: Predicate) -> Condition:
        if (known := self._assumed.get(claim)) is not None:
            return known
        if isinstance(claim, AnyOf):
            return self._follows(negate(claim), False) or self._without_special_cases(claim)
        if not isinstance(claim, Comparison):
            return claim
        if isinstance(claim, NonZero):
            return self._decide_unequal(claim)
        size = claim.size
        if self._is_non_negative(-size - 1):
            return False
        if self._is_non_negative(size) and (isinstance(claim, NonNegative) or self._is_non_negative(-size)):
            return True
        if isinstance(claim, Zero):
            if self._is_non_negative(size - 1):
                return False
            for atom in atoms_of(common_factor(size)):
                if atom is not size and self.interval(atom)[0] > 0:
                    return equal(split_multiples(size, atom)[0], 0)
        return self._decide_by_cases(claim)

    def _without_special_cases(self, claim: AnyOf) -> Condition:
        """`a == 1 or a <= 9` is `a <= 9`."""
        bounds = any_of(*(part for part in claim.parts if isinstance(part, NonNegative)))
        kept = (part for part in claim.parts if not (isinstance(part, Zero) and self._follows(part, bounds)))
        return claim if bounds is False else any_of(*kept)

    def _decide_unequal(self, claim: NonZero) -> Condition:
        opposite = self.simplify(negate(claim))
        if opposite is not negate(claim):
            return negate(opposite)
        low, high = self.interval(claim.size)
        return at_most(1, claim.size) if low == 0 else at_most(claim.size, -1) if high == 0 else claim

    def _decide_by_cases(self, claim: Comparison) -> Condition:
        """Split on a select, and keep the outcome if either side of it is decided."""
        selects = (atom for atom in atoms_of(claim.size) if isinstance(atom, Select))
        choice = max(selects, key=sort_key, default=None)
        if choice is None:
            return claim
        condition, a, b = choice.parts
        then = self._under(condition, substitute(claim, {choice: a}))
        otherwise = self._under(negate(condition), substitute(claim, {choice: b}))
        if otherwise is True or then is True:
            return any_of(negate(condition), then) if otherwise is True else any_of(condition, otherwise)
        if otherwise is False or then is False:
            return all_of(condition, then) if otherwise is False else all_of(negate(condition), otherwise)
        return claim

    def _under(self, premise: Condition, claim: Condition) -> Condition:
        """`claim` as it simplifies where `premise` holds."""
        if self._cases_open >= _NESTED_CASES or (isinstance(claim, Node) and claim.weight > _HEAVIEST_CASE):
            return claim
        self._cases_open += 1
        try:
            with self.scope():
                return self.simplify(claim) if self.assume(premise) else True
        finally:
            self._cases_open -= 1

    def _follows(self, premise: Condition, claim: Condition) -> bool:
        return self._under(premise, claim) is True


def _inside_extremum(size: Sum) -> Size:
    """`a - max(a - 1, 0)` is `min(a, 1)`."""
    for atom, scale in linear_atoms(size).items():
        if isinstance(atom, Extremum) and not isinstance(rest := size - scale * atom, int):
            moved = (maximum if atom.direction * scale > 0 else minimum)(*(rest + scale * part for part in atom.parts))
            if not isinstance(moved, Expr) or moved.weight < size.weight - 1:
                return moved
    return size


@remembered
def _oriented(size: Size) -> tuple[Size, int, int]:
    """`(core, sign, constant)` with `size == sign * core + constant`. A size and its negation have the same core."""
    variable, constant = split_constant(size)
    return (variable, 1, constant) if leading_coefficient(variable) > 0 else (-variable, -1, constant)
