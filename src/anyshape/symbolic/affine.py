"""MLIR's affine expressions and maps.

These keep the shape in which they were written, so that they print back unchanged. To reason about one, evaluate it
on sizes.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, TypeVar

from anyshape.symbolic.interning import Interned

Number = TypeVar("Number")
Operator = Literal["+", "*", "floordiv", "ceildiv", "mod"]


def ceil_div(dividend: Any, divisor: Any) -> Any:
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


class AffineConstant(AffineExpr):
    value: int

    def evaluate(self, dims: Sequence[Number], symbols: Sequence[Number] = ()) -> int:
        return self.value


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


class AffineBinary(AffineExpr):
    operator: Operator
    lhs: AffineExpr
    rhs: AffineExpr

    def evaluate(self, dims: Sequence[Number], symbols: Sequence[Number] = ()) -> Number | int:
        value: Number = _OPERATORS[self.operator](self.lhs.evaluate(dims, symbols), self.rhs.evaluate(dims, symbols))
        return value

    @cached_property
    def dims(self) -> frozenset[int]:
        return self.lhs.dims | self.rhs.dims


def as_affine(value: AffineExpr | int) -> AffineExpr:
    return AffineConstant(value) if isinstance(value, int) else value


def combine(kind: Operator, lhs: AffineExpr | int, rhs: AffineExpr | int) -> AffineExpr:
    """`lhs kind rhs`, with constants folded and kept on the right."""
    lhs, rhs = as_affine(lhs), as_affine(rhs)
    if kind in ("+", "*") and isinstance(lhs, AffineConstant):
        lhs, rhs = rhs, lhs
    if isinstance(rhs, AffineConstant) and (kind in ("+", "*") or rhs.value > 0):
        if isinstance(lhs, AffineConstant):
            return AffineConstant(_OPERATORS[kind](lhs.value, rhs.value))
        if (kind, rhs.value) in (("*", 0), ("mod", 1)):
            return AffineConstant(0)
        if rhs.value == (0 if kind == "+" else 1):
            return lhs
    return AffineBinary(kind, lhs, rhs)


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
