"""What integer ops compute, as sizes.

An i1 is 0 or 1, and any other integer is read as signed. A size stands for a 64-bit integer only modulo 2**64, which is
all that adding and multiplying need. Every other op needs operands that are exact: known not to have wrapped around.
"""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from anyshape.dialects import affine, arith, math
from anyshape.ir import Operation, types
from anyshape.ir.numbers import width_of, wrap_integer
from anyshape.ir.types import IntegerType, Type
from anyshape.shapes.limits import exact_parts, mirrored_dividends
from anyshape.symbolic import intervals
from anyshape.symbolic.conditions import Condition, Predicate, all_of, any_of, at_most, equal, less, negate, unequal
from anyshape.symbolic.facts import Facts
from anyshape.symbolic.polynomials import Monomial, Node, floor_divide, modulo
from anyshape.symbolic.sizes import Expr, Select, Size, Symbol, exact_quotient, maximum, minimum, select, terms_of

INT64 = (-(1 << 63), (1 << 63) - 1)
_HEAVIEST, _DEEPEST = 200, 12
"""A longer or deeper expression gets a symbol of its own, which bounds the work and the recursion on any one size."""
_MODEST_SCALE, _MODEST_POWER = 1 << 24, 3

AffineOp = affine.MapOp | affine.LinearizeIndex | affine.DelinearizeIndex


class Integer(NamedTuple):
    """A bad division is an error only if its value is used, so each value carries when it is `defined`."""

    size: Size
    defined: Condition = True


class Inexpressible(Exception):
    """No size is known to stand for a result."""


def is_tracked(type: Type) -> bool:
    return type is types.index or (isinstance(type, IntegerType) and not type.signedness and 0 < type.width <= 64)


def range_of(type: Type) -> tuple[int, int]:
    half = 1 << (width_of(type) - 1) if is_tracked(type) else -INT64[0]
    return (0, 1) if type is types.i1 else (-half, half - 1)


def is_light(node: Size | Condition) -> bool:
    return not isinstance(node, Node) or (node.weight <= _HEAVIEST and node.depth <= _DEEPEST)


def has_modest_terms(terms: Mapping[Monomial, int]) -> bool:
    powers = (power for monomial in terms for power in Counter(monomial).values())
    return sum(map(abs, terms.values())) <= _MODEST_SCALE and max(powers, default=0) <= _MODEST_POWER


class Integers:
    """Evaluates scalar ops, or one element of a tensor op, under `facts`."""

    def __init__(self, facts: Facts, inputs: Collection[Symbol], must_fit: Callable[[Size], None]) -> None:
        self.facts = facts
        self.inputs = frozenset(inputs)
        self.must_fit = must_fit

    def is_from_inputs(self, node: Size | Condition) -> bool:
        return not isinstance(node, Node) or node.symbols <= self.inputs

    def fits(self, size: Size) -> bool:
        return intervals.contains(INT64, self.facts.interval(size))

    def looks_like_a_size(self, size: Size) -> bool:
        """Whether this is the kind of product of input sizes that may be limited at entry. A hash is not."""
        return has_modest_terms(terms_of(size)) and self.is_from_inputs(size)

    def make_exact(self, size: Size) -> bool:
        """Whether `size` is the very value that it stands for, given a limit on the inputs if it takes one."""
        if self.fits(size):
            return True
        if is_limited := self.looks_like_a_size(size):
            self.must_fit(size)
        return is_limited

    def truth(self, size: Size) -> Condition:
        if isinstance(size, Select) and size.parts[1:] in ((1, 0), (0, 1)):
            return self.facts.simplify(size.parts[0] if size.parts[1] else negate(size.parts[0]))
        return self.facts.simplify(unequal(size, 0))

    def evaluate(self, op: Operation, operands: Sequence[Integer]) -> list[tuple[Size | None, Condition]]:
        """For each result its size, if it has one, and when it is defined."""
        sizes = [operand.size for operand in operands]
        defined = self._defined(op, operands)
        defined = defined if defined is True else self.facts.simplify(defined)
        if not is_light(defined):
            return [(None, True)] * len(op.results)
        try:
            if not wraps(op) and not all(map(self.make_exact, sizes)):
                raise Inexpressible
            if isinstance(op, arith.Select) and self._may_discard_a_bad_division(*operands):
                raise Inexpressible
            results = self._affine(op, sizes) if isinstance(op, AffineOp) else [self._arith(op, sizes)]
            return [(self._wrapped(size, op.results[0].type.element), defined) for size in results]
        except Inexpressible:
            return [(None, defined)] * len(op.results)

    def _may_discard_a_bad_division(self, condition: Integer, *choices: Integer) -> bool:
        """Computing a size uses each of its symbols, so none may stand for a value that the program might not use."""
        is_risky = any(defined is not True and not self.is_from_inputs(size) for size, defined in choices)
        return is_risky and isinstance(self.truth(condition.size), Predicate)

    def _defined(self, op: Operation, operands: Sequence[Integer]) -> Condition:
        if isinstance(op, arith.Select):
            (chosen, decided), (_, first), (_, second) = operands
            if first is True and second is True:
                return decided
            truth = self.truth(chosen)
            return all_of(decided, any_of(negate(truth), first), any_of(truth, second))
        conditions = [operand.defined for operand in operands]
        if type(op) in _DIVISIONS:
            (dividend, _), (divisor, _) = operands
            conditions.append(unequal(divisor, 0))
            if isinstance(op, arith.DivSI | arith.FloorDivSI | arith.CeilDivSI):
                conditions.append(any_of(less(range_of(op.result.type.element)[0], dividend), unequal(divisor, -1)))
        elif isinstance(op, affine.MapOp | affine.DelinearizeIndex):
            conditions += (less(0, divisor) for divisor in op.divisors([operand.size for operand in operands]))
        return all_of(*conditions)

    def _wrapped(self, size: Size, type: Type) -> Size:
        """`size` as a value of `type` holds it."""
        if not is_light(size):
            raise Inexpressible
        size = self.facts.simplify(size)
        if not isinstance(size, Expr):
            return wrap_integer(size, type)
        if not all(self.fits(part) for part in exact_parts(size) if isinstance(part, int)):
            raise Inexpressible
        if not all(map(self.make_exact, mirrored_dividends(size))):
            raise Inexpressible
        low, high = range_of(type)
        if width_of(type) == 64 and all(abs(scale) <= high for scale in size.terms.values()):
            return size
        if intervals.contains((low, high), self.facts.interval(size)):
            return size
        if width_of(type) > 32 or not self.is_from_inputs(size) or not self.make_exact(size):
            raise Inexpressible
        is_kept = all_of(at_most(low, size), at_most(size, high))
        return select(self.facts.simplify(is_kept), size, (size - low) % (high - low + 1) + low)

    def _affine(self, op: AffineOp, sizes: Sequence[Size]) -> list[Size]:
        results = [_size_of(result) for result in op.evaluate([_Checked(size, self) for size in sizes])]
        if not isinstance(op, affine.Min | affine.Max):
            return results
        if not all(map(self.make_exact, results)):
            raise Inexpressible
        return [(minimum if isinstance(op, affine.Min) else maximum)(*results)]

    def _arith(self, op: Operation, sizes: Sequence[Size]) -> Size:
        kind, element = type(op), op.operands[-1].type.element
        if isinstance(op, arith.Select):
            condition = self.truth(sizes[0])
            if not isinstance(condition, bool) and not all(map(self.make_exact, sizes[1:])):
                raise Inexpressible
            return select(condition, sizes[1], sizes[2])
        if isinstance(op, arith.ExtUI | arith.IndexCastUI):
            return sizes[0] if width_of(element) == 64 else self._unsigned(sizes[0], element)
        if element is types.i1 and kind in _LOGIC:
            return select(_LOGIC[kind](*map(self.truth, sizes)), 1, 0)
        signed = [-size for size in sizes] if element is types.i1 else sizes
        if isinstance(op, arith.CmpI):
            return select(self.facts.simplify(self._compare(op.predicate, *signed)), 1, 0)
        if kind in _UNSIGNED:
            return _UNSIGNED[kind](*(self._unsigned(size, element) for size in sizes))
        if kind in _SIGNED:
            return _SIGNED[kind](*signed)
        if isinstance(op, arith.DivSI | arith.RemSI):
            quotient = self._toward_zero(*signed)
            is_floor = quotient == floor_divide(*signed)
            remainder = modulo(*signed) if is_floor else signed[0] - signed[1] * quotient
            return quotient if isinstance(op, arith.DivSI) else remainder
        return self._bitwise(op, signed[0], signed[1], element)

    def _bitwise(self, op: Operation, a: Size, b: Size, element: Type) -> Size:
        if isinstance(op, arith.ShLI | arith.ShRSI | arith.ShRUI):
            if isinstance(b, int) and 0 <= b < width_of(element):
                a = self._unsigned(a, element) if isinstance(op, arith.ShRUI) else a
                return a * (1 << b) if isinstance(op, arith.ShLI) else a // (1 << b)
        elif isinstance(op, arith.AndI) and isinstance(b, int):
            if b >= 0 and b & (b + 1) == 0:
                return a % (b + 1)
            if b < 0 and -b & (-b - 1) == 0:
                return a // -b * -b
        raise Inexpressible

    def _unsigned(self, size: Size, type: Type) -> Size:
        if self.facts.holds(at_most(0, size)):
            return size
        if isinstance(size, Expr) and width_of(type) > 32:
            raise Inexpressible
        return size % (1 << width_of(type))

    def _toward_zero(self, dividend: Size, divisor: Size) -> Size:
        if (exact := exact_quotient(dividend, divisor)) is not None:
            return exact
        if self.facts.holds(at_most(0, divisor)):
            is_natural = self.facts.simplify(at_most(0, dividend))
            return select(is_natural, floor_divide(dividend, divisor), _ceil_divide(dividend, divisor))
        if self.facts.holds(less(divisor, 0)):
            return -self._toward_zero(dividend, -divisor)
        raise Inexpressible

    def _compare(self, predicate: str, a: Size, b: Size) -> Condition:
        if predicate in ("eq", "ne"):
            return equal(a, b) if predicate == "eq" else unequal(a, b)
        a, b = (b, a) if predicate[1] == "g" else (a, b)
        ordered = less(a, b) if predicate[2] == "t" else at_most(a, b)
        if predicate[0] == "s":
            return ordered
        # Read as unsigned, the negative numbers come after the others.
        return any_of(all_of(at_most(0, a), less(b, 0)), all_of(ordered, any_of(at_most(0, a), less(b, 0))))


class _Checked:
    """A size inside an affine expression, whose divisions need exact operands like any other."""

    def __init__(self, size: Size, integers: Integers) -> None:
        self.size = size
        self.integers = integers

    def _apply(self, function: Callable[[Size, Size], Size], a: _Checked | int, b: _Checked | int) -> _Checked:
        sizes = _size_of(a), _size_of(b)
        is_division = function in (floor_divide, modulo)
        if not all(map(is_light, sizes)) or (is_division and not all(map(self.integers.make_exact, sizes))):
            raise Inexpressible
        return _Checked(function(*sizes), self.integers)

    def __add__(self, other: _Checked | int) -> _Checked:
        return self._apply(operator.add, self, other)

    def __mul__(self, other: _Checked | int) -> _Checked:
        return self._apply(operator.mul, self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: int) -> _Checked:
        return self + -other

    def __floordiv__(self, other: _Checked | int) -> _Checked:
        return self._apply(floor_divide, self, other)

    def __rfloordiv__(self, other: int) -> _Checked:
        return self._apply(floor_divide, other, self)

    def __mod__(self, other: _Checked | int) -> _Checked:
        return self._apply(modulo, self, other)

    def __rmod__(self, other: int) -> _Checked:
        return self._apply(modulo, other, self)


def _size_of(number: _Checked | int) -> Size:
    return number.size if isinstance(number, _Checked) else number


def _ceil_divide(dividend: Size, divisor: Size) -> Size:
    return -floor_divide(-dividend, divisor)


_Table = dict[type[Operation], Callable[..., Size]]
_WRAPPING: _Table = {
    arith.AddI: operator.add,
    arith.SubI: operator.sub,
    arith.MulI: operator.mul,
    arith.IndexCast: lambda size: size,
    arith.TruncI: lambda size: size,
}
_SIGNED: _Table = _WRAPPING | {
    arith.ExtSI: lambda size: size,
    arith.FloorDivSI: floor_divide,
    arith.CeilDivSI: _ceil_divide,
    arith.MinSI: minimum,
    arith.MaxSI: maximum,
    math.AbsI: lambda size: maximum(size, -size),
}
_UNSIGNED: _Table = {
    arith.DivUI: floor_divide,
    arith.RemUI: modulo,
    arith.CeilDivUI: _ceil_divide,
    arith.MinUI: minimum,
    arith.MaxUI: maximum,
}
_LOGIC: dict[type[Operation], Callable[..., Condition]] = {
    arith.AndI: all_of,
    arith.OrI: any_of,
    arith.XOrI: lambda a, b: any_of(all_of(a, negate(b)), all_of(negate(a), b)),
}
_DIVISIONS = {arith.DivSI, arith.DivUI, arith.RemSI, arith.RemUI, arith.FloorDivSI, arith.CeilDivSI, arith.CeilDivUI}
_UNDERSTOOD = {
    *(*_SIGNED, *_UNSIGNED, *_LOGIC, *_DIVISIONS),
    *(arith.Select, arith.CmpI, arith.ExtUI, arith.IndexCastUI, arith.ShLI, arith.ShRSI, arith.ShRUI),
    *(affine.Apply, affine.Min, affine.Max, affine.LinearizeIndex, affine.DelinearizeIndex),
}


def wraps(op: Operation) -> bool:
    """Whether `op` can do with operands that are right only modulo 2**64."""
    return type(op) in _WRAPPING or isinstance(op, arith.Select)


def is_arithmetic(op: Operation) -> bool:
    """Whether `op` is integer arithmetic that `Integers.evaluate` may be given."""
    return type(op) in _UNDERSTOOD and all(is_tracked(value.type.element) for value in (*op.results, *op.operands))
