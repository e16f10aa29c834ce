"""MLIR's affine expressions and maps.

Building one makes the same local simplifications as MLIR's parser and builders, so that it prints in the same form.
To reason about one, evaluate it on sizes.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from math import gcd
from typing import Any, Literal, TypeVar

from anyshape.symbolic.interning import Interned

Number = TypeVar("Number")
Operator = Literal["+", "*", "floordiv", "ceildiv", "mod"]


def ceil_div(dividend: Any, divisor: Any) -> Any:
    if isinstance(dividend, AffineExpr) or isinstance(divisor, AffineExpr):
        return combine("ceildiv", dividend, divisor)
    if isinstance(divisor, int) and divisor < 0:
        return -(-dividend // divisor)
    return (dividend + divisor - 1) // divisor


_OPERATORS: dict[Operator, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": ceil_div,
    "mod": operator.mod,
}


class AffineExpr(Interned):
    def evaluate(self, dims: Sequence[Number], symbols: Sequence[Number] = ()) -> Number | int:
        """The value on anything with integer operators: ints, sizes, arrays or other affine expressions."""
        raise NotImplementedError

    @cached_property
    def dims(self) -> frozenset[int]:
        """The positions of the dimensions that occur."""
        return frozenset()

    @cached_property
    def symbols(self) -> frozenset[int]:
        return frozenset()

    @cached_property
    def node_count(self) -> int:
        return 1

    @cached_property
    def divisor(self) -> int:
        """A number that always divides the value. It is 0 only if the value is."""
        return 1

    def replace(self, dims: Sequence["AffineExpr"], symbols: Sequence["AffineExpr"] = ()) -> "AffineExpr":
        """This expression with another in the place of each dimension and symbol."""
        return as_affine(self.evaluate(dims, symbols))

    def __add__(self, other: "AffineExpr | int") -> "AffineExpr":
        return combine("+", self, other)

    def __mul__(self, other: "AffineExpr | int") -> "AffineExpr":
        return combine("*", self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "AffineExpr":
        return self * -1

    def __sub__(self, other: "AffineExpr | int") -> "AffineExpr":
        return self + -other

    def __rsub__(self, other: int) -> "AffineExpr":
        return -self + other

    def __floordiv__(self, other: "AffineExpr | int") -> "AffineExpr":
        return combine("floordiv", self, other)

    def __mod__(self, other: "AffineExpr | int") -> "AffineExpr":
        return combine("mod", self, other)

    def __rfloordiv__(self, other: int) -> "AffineExpr":
        return combine("floordiv", other, self)

    def __rmod__(self, other: int) -> "AffineExpr":
        return combine("mod", other, self)


class AffineConstant(AffineExpr):
    value: int

    def evaluate(self, dims: Sequence[Number], symbols: Sequence[Number] = ()) -> int:
        return self.value

    @cached_property
    def divisor(self) -> int:
        return abs(self.value)


class AffineDim(AffineExpr):
    position: int

    def evaluate(self, dims: Sequence[Number], symbols: Sequence[Number] = ()) -> Number:
        return dims[self.position]

    @cached_property
    def dims(self) -> frozenset[int]:
        return frozenset([self.position])


class AffineSymbol(AffineExpr):
    position: int

    def evaluate(self, dims: Sequence[Number], symbols: Sequence[Number] = ()) -> Number:
        return symbols[self.position]

    @cached_property
    def symbols(self) -> frozenset[int]:
        return frozenset([self.position])


class AffineBinary(AffineExpr):
    operator: Operator
    lhs: AffineExpr
    rhs: AffineExpr

    def evaluate(self, dims: Sequence[Number], symbols: Sequence[Number] = ()) -> Number | int:
        lhs, rhs = self.lhs.evaluate(dims, symbols), self.rhs.evaluate(dims, symbols)
        is_undefined = self.operator not in ("+", "*") and isinstance(rhs, int) and rhs == 0  # `divisors` tells.
        value: Number = _OPERATORS[self.operator](lhs, 1 if is_undefined else rhs)
        return value

    @cached_property
    def dims(self) -> frozenset[int]:
        return self.lhs.dims | self.rhs.dims

    @cached_property
    def symbols(self) -> frozenset[int]:
        return self.lhs.symbols | self.rhs.symbols

    @cached_property
    def node_count(self) -> int:
        return 1 + self.lhs.node_count + self.rhs.node_count

    @cached_property
    def divisor(self) -> int:
        if self.operator == "*":
            return self.lhs.divisor * self.rhs.divisor
        if self.operator in ("+", "mod"):
            return gcd(self.lhs.divisor, self.rhs.divisor)
        exact = isinstance(self.rhs, AffineConstant) and self.rhs.value and self.lhs.divisor % self.rhs.value == 0
        return self.lhs.divisor // self.rhs.divisor if exact else 1

    def replace(self, dims: Sequence[AffineExpr], symbols: Sequence[AffineExpr] = ()) -> AffineExpr:
        return combine(self.operator, self.lhs.replace(dims, symbols), self.rhs.replace(dims, symbols))


_ZERO = AffineConstant(0)
_INDEX_RANGE = range(-(2**63), 2**63)


def as_affine(value: AffineExpr | int) -> AffineExpr:
    return AffineConstant(value) if isinstance(value, int) else value


def combine(kind: Operator, lhs: AffineExpr | int, rhs: AffineExpr | int) -> AffineExpr:
    """`lhs kind rhs`, with constants folded and kept on the right. What overflows or divides by zero stays as it is."""
    lhs, rhs = as_affine(lhs), as_affine(rhs)
    if isinstance(lhs, AffineConstant) and isinstance(rhs, AffineConstant):
        defined = kind in ("+", "*") or rhs.value > 0 or (rhs.value < 0 and kind != "mod")
        if defined and (value := _OPERATORS[kind](lhs.value, rhs.value)) in _INDEX_RANGE:
            return AffineConstant(value)
    elif kind in ("+", "*"):
        if _rank(lhs) > _rank(rhs):
            lhs, rhs = rhs, lhs
        if simpler := (_add if kind == "+" else _multiply)(lhs, rhs):
            return simpler
        match lhs, rhs:
            case (AffineDim(first), AffineDim(second)) | (AffineSymbol(first), AffineSymbol(second)) if first > second:
                lhs, rhs = rhs, lhs
    elif isinstance(rhs, AffineConstant) and (simpler := _divide(kind, lhs, rhs.value)):
        return simpler
    return AffineBinary(kind, lhs, rhs)


def _rank(expr: AffineExpr) -> int:
    """Operands with dimensions go first, and constants last."""
    return 2 if isinstance(expr, AffineConstant) else not expr.dims


def _scaled(expr: AffineExpr) -> tuple[AffineExpr, int]:
    if isinstance(expr, AffineBinary) and expr.operator == "*" and isinstance(expr.rhs, AffineConstant):
        return expr.lhs, expr.rhs.value
    return expr, 1


def _reassociate(kind: Operator, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    """(x kind constant) kind rhs, with the constant moved outermost."""
    match lhs, rhs:
        case AffineBinary(inner, rest, AffineConstant() as first), AffineConstant() if inner == kind:
            merged = combine(kind, first, rhs)
            return combine(kind, rest, merged) if isinstance(merged, AffineConstant) else None
        case AffineBinary(inner, rest, AffineConstant() as first), _ if inner == kind and rest.symbols | rest.dims:
            return combine(kind, combine(kind, rest, rhs), first)
    return None


def _add(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    if rhs is _ZERO:
        return lhs
    (first, first_factor), (second, second_factor) = _scaled(lhs), _scaled(rhs)
    if first is second and first_factor + second_factor in _INDEX_RANGE:
        return first * (first_factor + second_factor)
    if moved := _reassociate("+", lhs, rhs):
        return moved
    match second:
        case AffineBinary("*", AffineBinary("floordiv", dividend, divisor), factor):
            if dividend is lhs and factor is divisor and second_factor == -1:
                return lhs % divisor
        case AffineBinary("floordiv", dividend, AffineConstant(modulus)) if second is not rhs:
            if dividend is lhs and modulus == -second_factor > 0:
                return lhs % modulus
            if isinstance(lhs, AffineBinary) and lhs.operator == "+" and (tail := _add(lhs.rhs, rhs)):
                return lhs.lhs + tail
    return None


def _multiply(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    if isinstance(rhs, AffineConstant) and rhs.value in (0, 1):
        return lhs if rhs.value else rhs
    return None if rhs.dims else _reassociate("*", lhs, rhs)


def _divide(kind: Operator, lhs: AffineExpr, divisor: int) -> AffineExpr | None:
    if divisor == 0 or (kind == "mod" and divisor < 0):
        return None
    if kind == "mod" and lhs.divisor % divisor == 0:
        return _ZERO
    if divisor == 1:
        return lhs
    match kind, lhs:
        case "floordiv" | "ceildiv", AffineBinary("*", term, AffineConstant(factor)) if factor % divisor == 0:
            return term * (factor // divisor)
        case "floordiv", AffineBinary("+", first, second) if 0 in (first.divisor % divisor, second.divisor % divisor):
            return first // divisor + second // divisor
        case "mod", AffineBinary("+", first, second) if 0 in (first.divisor % divisor, second.divisor % divisor):
            return (first if first.divisor % divisor else second) % divisor
        case "mod", AffineBinary("mod", inner, AffineConstant(modulus)) if modulus > 0 and modulus % divisor == 0:
            return inner % divisor
    return None


class AffineMap(Interned):
    dim_count: int
    symbol_count: int
    results: tuple[AffineExpr, ...]

    @staticmethod
    def of(dim_count: int, results: Iterable[AffineExpr | int]) -> "AffineMap":
        """A map without symbols, in which an int is a constant."""
        return AffineMap(dim_count, 0, tuple(map(as_affine, results)))

    @staticmethod
    def projection(dim_count: int, positions: Iterable[int]) -> "AffineMap":
        return AffineMap(dim_count, 0, tuple(map(AffineDim, positions)))

    @staticmethod
    def identity(rank: int) -> "AffineMap":
        return AffineMap.projection(rank, range(rank))

    def evaluate(self, dims: Sequence[Number], symbols: Sequence[Number] = ()) -> tuple[Number | int, ...]:
        return tuple(result.evaluate(dims, symbols) for result in self.results)

    def compose(self, inner: "AffineMap") -> "AffineMap":
        """The map that applies `inner` and then this one. Neither may have symbols."""
        return AffineMap.of(inner.dim_count, self.evaluate(inner.results))

    @cached_property
    def dims(self) -> frozenset[int]:
        return frozenset().union(*(result.dims for result in self.results))

    @cached_property
    def divisors(self) -> tuple[AffineExpr, ...]:
        """The right side of each floordiv, ceildiv and mod."""
        parts = list(self.results)
        for part in parts:
            parts += (part.lhs, part.rhs) if isinstance(part, AffineBinary) else ()
        return tuple(part.rhs for part in parts if isinstance(part, AffineBinary) and part.operator not in ("+", "*"))

    @cached_property
    def positions(self) -> tuple[int | None, ...]:
        """For each result, the dimension that it is, or None where it is anything else."""
        return tuple(result.position if isinstance(result, AffineDim) else None for result in self.results)

    @cached_property
    def is_projected_permutation(self) -> bool:
        return None not in self.positions and len(self.dims) == len(self.results)

    @cached_property
    def is_permutation(self) -> bool:
        return self.is_projected_permutation and len(self.results) == self.dim_count

    @cached_property
    def is_identity(self) -> bool:
        return self.positions == tuple(range(self.dim_count))

    def inverse(self) -> "AffineMap":
        """The map from results back to dimensions. Every dimension must be a result."""
        return AffineMap.projection(len(self.results), map(self.positions.index, range(self.dim_count)))
