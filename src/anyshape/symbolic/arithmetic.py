"""Rebuilds sizes and conditions in another arithmetic, such as MLIR's ops or LLVM's values."""

from abc import ABC, abstractmethod
from functools import reduce
from typing import Generic, Literal, TypeVar

from anyshape.symbolic.conditions import AllOf, Comparison, Condition, Predicate, Relation, equal
from anyshape.symbolic.polynomials import (
    Division,
    Expr,
    Extremum,
    Quotient,
    Size,
    Symbol,
    from_terms,
    interval_of,
    product_of,
    terms_of,
)
from anyshape.symbolic.sizes import Select, maximum, select

Number = TypeVar("Number")
Operator = Literal["+", "-", "*", "//", "%", "min", "max", "and", "or", Relation]
_MOST_TERMS_IN_A_ROW = 16
"""A longer sum is halved, so that the recursion stays shallow."""


class Arithmetic(ABC, Generic[Number]):
    """The fold over sizes and conditions. Every part goes through `evaluate`, so overriding that can share them."""

    @abstractmethod
    def constant(self, value: int) -> Number:
        """A bool stands for a condition."""

    @abstractmethod
    def symbol(self, symbol: Symbol) -> Number: ...

    @abstractmethod
    def binary(self, operator: Operator, a: Number, b: Number) -> Number:
        """Operators are Python's, on signed integers. No divisor is 0."""

    @abstractmethod
    def select(self, condition: Number, a: Number, b: Number) -> Number: ...

    def divide(self, operator: Literal["//", "%"], dividend: Size, divisor: Size) -> Number:
        """Override this to use cheaper instructions where the operands' signs are known."""
        return self.binary(operator, self.evaluate(dividend), self.evaluate(divisor))

    def nonzero(self, divisor: Size) -> Size:
        """`divisor`, with 1 in place of 0. A quotient may be computed and then discarded, so it must not trap."""
        return maximum(divisor, 1) if interval_of(divisor)[0] >= 0 else select(equal(divisor, 0), 1, divisor)

    def evaluate(self, node: Size | Condition) -> Number:
        if isinstance(node, Symbol):
            return self.symbol(node)
        if isinstance(node, Division):
            dividend, divisor = node.parts
            return self.divide("//" if isinstance(node, Quotient) else "%", dividend, self.nonzero(divisor))
        if isinstance(node, Select):
            return self.select(*map(self.evaluate, node.parts))
        if isinstance(node, Extremum):
            return self._chain("max" if node.direction > 0 else "min", node.parts)
        if isinstance(node, Expr):
            return self._polynomial(node)
        if isinstance(node, Comparison):
            left, relation, right = node.sides()
            return self._chain(relation, (left, right))
        if isinstance(node, Predicate):
            return self._chain("and" if isinstance(node, AllOf) else "or", node.parts)
        return self.constant(node)

    def _chain(self, operator: Operator, parts: tuple[Size | Condition, ...]) -> Number:
        return reduce(lambda a, b: self.binary(operator, a, b), map(self.evaluate, parts))

    def _polynomial(self, size: Expr) -> Number:
        terms = sorted(terms_of(size).items(), key=lambda term: term[1] < 0)
        if len(terms) > _MOST_TERMS_IN_A_ROW:
            return self._chain("+", (from_terms(dict(terms[::2])), from_terms(dict(terms[1::2]))))
        *others, (monomial, scale) = terms
        if others:
            return self._chain(
                "+" if scale > 0 else "-", (from_terms(dict(others)), from_terms({monomial: abs(scale)}))
            )
        if scale != 1:
            return self._chain("*", (product_of(monomial), scale))
        return self._chain("*", (product_of(monomial[:-1]), monomial[-1]))
