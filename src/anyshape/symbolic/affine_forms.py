"""Affine expressions as sums of terms: their normal form, and the range of their values."""

from __future__ import annotations

from math import gcd, inf

from anyshape.symbolic.affine import (
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineSymbol,
    Operator,
    as_affine,
    combine,
)

ONE = AffineConstant(1)
Terms = dict[AffineExpr, int]
"""The factor of each dimension, symbol and non-linear part of a sum. That of `ONE` is the constant term."""


def is_pure(expr: AffineExpr) -> bool:
    """Whether `expr` multiplies and divides only by constants."""
    if not isinstance(expr, AffineBinary):
        return True
    return is_pure(expr.lhs) and (is_pure(expr.rhs) if expr.operator == "+" else isinstance(expr.rhs, AffineConstant))


def is_well_formed(expr: AffineExpr) -> bool:
    """Whether MLIR's syntax allows `expr`: a dimension is never a divisor, or multiplied by another."""
    if not isinstance(expr, AffineBinary):
        return True
    allowed = expr.operator == "+" or not expr.rhs.dims
    return allowed and is_well_formed(expr.lhs) and is_well_formed(expr.rhs)


class _Flattener:
    """Remembers the order in which it met the non-linear parts, which is the order in which they are written."""

    def __init__(self) -> None:
        self.order: dict[AffineExpr, int] = {}

    def terms(self, expr: AffineExpr) -> Terms:
        if not isinstance(expr, AffineBinary):
            return _sum({}, {ONE: expr.value} if isinstance(expr, AffineConstant) else {expr: 1}, 1)
        lhs, rhs = self.terms(expr.lhs), self.terms(expr.rhs)
        if expr.operator == "+":
            return _sum(lhs, rhs, 1)
        constant = rhs.get(ONE, 0)
        if not isinstance(expr.rhs, AffineConstant) or (expr.operator != "*" and constant <= 0):
            return self._part(combine(expr.operator, self.expression(lhs), self.expression(rhs)))
        if expr.operator == "*":
            return _sum({}, lhs, constant)
        if expr.operator == "mod":
            return _sum(lhs, self._quotient("floordiv", lhs, constant), -constant)
        return self._quotient(expr.operator, lhs, constant)

    def _quotient(self, kind: Operator, dividend: Terms, divisor: int) -> Terms:
        common = gcd(divisor, *dividend.values())
        reduced = {term: factor // common for term, factor in dividend.items()}
        return reduced if common == divisor else self._part(combine(kind, self.expression(reduced), divisor // common))

    def _part(self, expr: AffineExpr) -> Terms:
        if not isinstance(expr, AffineBinary):
            return self.terms(expr)
        self.order.setdefault(expr, len(self.order))
        return {expr: 1}

    def _place(self, term: AffineExpr) -> tuple[int, ...]:
        if isinstance(term, AffineDim | AffineSymbol):
            return 0, isinstance(term, AffineSymbol), term.position
        return (2,) if term is ONE else (1, self.order[term])

    def _place_by_position(self, term: AffineExpr) -> tuple[int, ...]:
        """Where there are products of unknowns, MLIR keeps together the terms that start with the same position."""
        match term:
            case AffineDim(position):
                return 0, position, 0
            case AffineBinary(_, AffineDim(position), AffineConstant()):
                return 0, position, 1, -self.order[term]
            case AffineBinary(_, AffineDim(position), AffineSymbol(other)):
                return 0, position, 2, other
            case AffineSymbol(position):
                return 0, position, 3
            case AffineBinary(_, AffineSymbol(position), AffineSymbol() | AffineConstant()):
                return 0, position, 4, self.order[term]
        return self._place(term)

    def expression(self, terms: Terms, by_position: bool = False) -> AffineExpr:
        ordered = sorted(terms, key=self._place_by_position if by_position else self._place)
        return as_affine(sum(term * terms[term] for term in ordered))


def _sum(first: Terms, second: Terms, scale: int) -> Terms:
    total = first | {term: first.get(term, 0) + factor * scale for term, factor in second.items()}
    return {term: factor for term, factor in total.items() if factor}


def terms_of(expr: AffineExpr) -> Terms:
    return _Flattener().terms(expr)


def simplified(expr: AffineExpr) -> AffineExpr:
    """`expr` with like terms collected and common factors cancelled, in the order in which MLIR writes it."""
    expr = expr if is_pure(expr) else _cancel_symbols(expr)
    flattener = _Flattener()
    terms = flattener.terms(expr)
    if any(abs(factor) >= 2**63 for factor in terms.values()):
        return expr
    plain = flattener.expression(terms)
    return plain if plain is expr or is_pure(expr) else flattener.expression(terms, by_position=True)


def _cancel_symbols(expr: AffineExpr) -> AffineExpr:
    """Carry out each division by a symbol that divides its dividend."""
    if not isinstance(expr, AffineBinary):
        return expr
    lhs, rhs = _cancel_symbols(expr.lhs), _cancel_symbols(expr.rhs)
    if expr.operator not in ("+", "*") and (quotient := _exact_quotient(lhs, rhs)):
        return as_affine(0) if expr.operator == "mod" else quotient
    return combine(expr.operator, lhs, rhs)


def _exact_quotient(expr: AffineExpr, divisor: AffineExpr) -> AffineExpr | None:
    if not divisor.symbols:
        return None
    if expr is divisor:
        return ONE
    match expr:
        case AffineBinary("+", lhs, AffineBinary("*", AffineBinary("mod", same, modulus), AffineConstant(-1))):
            if same is lhs and modulus is divisor:
                return lhs // divisor
    if not isinstance(expr, AffineBinary) or expr.operator in ("floordiv", "ceildiv"):
        return None
    first, second = _exact_quotient(expr.lhs, divisor), _exact_quotient(expr.rhs, divisor)
    if expr.operator == "*":
        return first * expr.rhs if first else second and expr.lhs * second
    return combine(expr.operator, first, second) if first and second else None


def value_range(expr: AffineExpr) -> tuple[float, float]:
    """Inclusive bounds of `expr`, whatever its dimensions and symbols are. They are ints or infinite."""
    if not isinstance(expr, AffineBinary):
        return (expr.value, expr.value) if isinstance(expr, AffineConstant) else (-inf, inf)
    (low, high), (least, most) = value_range(expr.lhs), value_range(expr.rhs)
    if expr.operator == "+":
        return low + least, high + most
    if least != most or least == 0 or (least < 0 and expr.operator != "*"):
        return -inf, inf
    if expr.operator == "*":
        return min(low * least, high * least), max(low * least, high * least)
    if expr.operator == "mod":
        return 0, least - 1
    lift = least - 1 if expr.operator == "ceildiv" else 0
    return (low if low == -inf else (low + lift) // least), (high if high == inf else (high + lift) // least)


def narrowed(expr: AffineExpr) -> AffineExpr:
    """`expr` without the divisions whose dividend is too confined for them to matter, as in `(x mod 4) floordiv 8`."""
    if not isinstance(expr, AffineBinary):
        return expr
    lhs, rhs = narrowed(expr.lhs), narrowed(expr.rhs)
    if expr.operator not in ("+", "*"):
        low, high = value_range(AffineBinary("floordiv" if expr.operator == "mod" else expr.operator, lhs, rhs))
        if low == high:
            return lhs - rhs * int(low) if expr.operator == "mod" else AffineConstant(int(low))
    return combine(expr.operator, lhs, rhs)
