"""Computes symbolic sizes at run time."""

import operator
from collections.abc import Callable, Iterable
from typing import Literal

from anyshape.codegen import llvm
from anyshape.codegen.llvm import Function, Value
from anyshape.formulas.indices import loops_in
from anyshape.symbolic.arithmetic import Arithmetic, Operator
from anyshape.symbolic.conditions import Condition
from anyshape.symbolic.polynomials import Sum
from anyshape.symbolic.sizes import Size, Symbol, from_terms

_OPERATORS: dict[str, Callable[[Value, Value], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "min": llvm.minimum,
    "max": llvm.maximum,
    "and": operator.and_,
    "or": operator.or_,
    "==": Value.eq,
    "!=": Value.ne,
    "<": operator.lt,
    "<=": operator.le,
}


class Sizes(Arithmetic[Value]):
    """Calling it gives the i64 for a size, or a vector if some symbol is one."""

    def __init__(self, f: Function, symbol: Callable[[Symbol], Value]) -> None:
        self.f = f
        self._symbol = symbol

    def __call__(self, size: Size) -> Value:
        return self.evaluate(size)

    def evaluate(self, node: Size | Condition) -> Value:
        if not (isinstance(node, Sum) and len(node.parts) > 1 and loops_in(node)):
            return super().evaluate(node)
        # Outer loops' terms are added first, so that those sums are made outside the inner loops.
        first, *rest = sorted((self(from_terms(dict([term]))) for term in node.parts), key=lambda value: value.depth)
        return sum(rest, first)

    def constant(self, value: int) -> Value:
        return self.f.value(value)

    def symbol(self, symbol: Symbol) -> Value:
        return self._symbol(symbol)

    def binary(self, operator: Operator, a: Value, b: Value) -> Value:
        return _OPERATORS[operator](a, b)

    def select(self, condition: Value, a: Value, b: Value) -> Value:
        return condition.select(a, b)

    def divide(self, operator: Literal["//", "%"], dividend: Size, divisor: Size) -> Value:
        return self.binary(operator, self(dividend), self(divisor))


def ceil_divide(dividend: Value, divisor: Value | int) -> Value:
    """For a dividend that is not negative and a positive divisor."""
    return (dividend + (divisor - 1)).divide("udiv", divisor)


def round_up(size: Value, unit: Value | int) -> Value:
    return ceil_divide(size, unit) * unit


def checked_product(f: Function, factors: Iterable[Value | int]) -> Value:
    """The product of sizes, or -1, which nothing can reserve, if it overflows."""
    total, overflowed, is_empty = f.value(1), f.value(False), f.value(False)
    for factor in map(f.value, factors):
        if total.constant is not None and factor.constant is not None and total.constant * factor.constant < 1 << 62:
            total = total * factor
        else:
            total, overflows = llvm.checked("mul", total, factor, signed=False)
            overflowed = overflowed | overflows
        is_empty = is_empty | factor.eq(0)
    return (overflowed & ~is_empty).select(-1, total)
