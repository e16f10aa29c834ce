"""A stage is one loop nest: the formulas for the elements of its results, and what can be read off them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple

from anyshape.dialects import arith
from anyshape.errors import Location
from anyshape.formulas.indices import Loop, is_linear, is_within
from anyshape.formulas.nodes import Accumulator, Apply, Load, Node, Source, literal, loads_in, loops_of, postorder
from anyshape.ir import Op, Value, types
from anyshape.ir.elements import DenseElements
from anyshape.ir.types import IndexType, IntegerType, Type
from anyshape.symbolic.lazy import lazy
from anyshape.symbolic.sizes import symbols_of


def _half_range(type: Type) -> int:
    assert isinstance(type, IntegerType | IndexType)
    return 1 << type.width - 1


_IDENTITIES: dict[type[Op], Callable[[Type], float]] = {
    arith.AddF: lambda _: -0.0,
    arith.MulF: lambda _: 1.0,
    arith.MaximumF: lambda _: -inf,
    arith.MinimumF: lambda _: inf,
    arith.MaxNumF: lambda _: inf - inf,
    arith.MinNumF: lambda _: inf - inf,
    arith.AddI: lambda _: 0,
    arith.MulI: lambda _: 1,
    arith.AndI: lambda _: -1,
    arith.OrI: lambda _: 0,
    arith.XOrI: lambda _: 0,
    arith.MaxUI: lambda _: 0,
    arith.MinUI: lambda _: -1,
    arith.MaxSI: lambda type: -_half_range(type),
    arith.MinSI: lambda type: _half_range(type) - 1,
}
"""The ops that a reduction may apply in any order."""


class Fold(NamedTuple):
    """A reduction of the form `accumulator = kind(accumulator, term)`, whose order is free."""

    kind: type[Op]
    term: Node

    @property
    def identity(self) -> Node:
        return literal(_IDENTITIES[self.kind](self.term.type), self.term.type)


def folds_of(values: Sequence[Node]) -> tuple[Fold, ...] | None:
    """A fold for each of a reduction's next accumulators, if all of them are one."""
    folds = []
    for position, value in enumerate(values):
        own = Accumulator(value.type, position)
        if not (isinstance(value, Apply) and value.kind in _IDENTITIES and own in value.operands):
            return None
        folds.append(Fold(value.kind, value.operands[value.operands[0] is own]))
    terms = postorder(fold.term for fold in folds)
    return None if any(isinstance(node, Accumulator) for node in terms) else tuple(folds)


class Contraction(NamedTuple):
    """`sum(left * right)`. Only `left` varies with the rows, only `right` with the columns; both with batch."""

    left: Node
    right: Node
    batch: tuple[Loop, ...]
    rows: tuple[Loop, ...]
    columns: tuple[Loop, ...]

    @property
    def loads(self) -> tuple[Load, Load] | None:
        """The factors, if both are strided loads. Bytes that are widened to meet fixed weights count as such."""
        factors = self.left, self.right
        if self.left.type is types.i32 and all(map(_is_widened_byte, factors)) and is_fixed(self.right.children[0]):
            factors = self.left.children[0], self.right.children[0]
        left, right = factors
        if not (isinstance(left, Load) and isinstance(right, Load)) or left.children or right.children:
            return None
        return (left, right) if all(map(is_linear, left.sizes + right.sizes)) else None


def _is_widened_byte(node: Node) -> bool:
    return isinstance(node, Apply) and node.kind in (arith.ExtSI, arith.ExtUI) and node.operands[0].type is types.i8


def is_fixed(node: Node) -> bool:
    """Whether `node` loads a part of a constant that is known at compile time, and is not empty.

    Code that never runs may read out of range. A buffer has no shape to show that, so it is then not called a constant.
    """
    if not (isinstance(node, Load) and is_constant(node.source)) or node.children:
        return False
    shape = elements_of(node.source).array.shape if isinstance(node.source, Value) else ()
    if not all(map(is_within, node.sizes, shape)):
        return False
    symbols = {symbol for index in node.sizes for symbol in symbols_of(index)}
    return all(isinstance(loop, Loop) and isinstance(loop.extent, int) and loop.extent > 0 for loop in symbols)


def is_constant(source: Source) -> bool:
    return isinstance(source.op, arith.Constant) if isinstance(source, Value) else source.role == "constant"


def elements_of(constant: Source) -> DenseElements:
    assert isinstance(constant, Value) and isinstance(constant.op, arith.Constant)
    assert isinstance(constant.op.value, DenseElements)
    return constant.op.value


def reads_only_constants(node: Node) -> bool:
    loads = loads_in([node])
    return bool(loads) and all(is_constant(load.source) for load in loads)


@dataclass(frozen=True, eq=False)
class Stage:
    parallel: tuple[Loop, ...]
    """A loop for each axis of the results."""
    reduced: tuple[Loop, ...]
    values: tuple[Node, ...]
    """For each result, its element, or in a reduction its next accumulator."""
    inits: tuple[Node, ...]
    """In a reduction, each result's first accumulator."""
    location: Location

    @property
    def loops(self) -> tuple[Loop, ...]:
        return self.parallel + self.reduced

    @property
    def formulas(self) -> tuple[Node, ...]:
        return self.values + self.inits

    def with_formulas(self, formulas: Sequence[Node]) -> Stage:
        count = len(self.values)
        return replace(self, values=tuple(formulas[:count]), inits=tuple(formulas[count:]))

    @lazy
    def loads(self) -> list[Load]:
        return loads_in(self.formulas)

    @lazy
    def folds(self) -> tuple[Fold, ...] | None:
        return folds_of(self.values)

    @lazy
    def factors(self) -> tuple[Node, Node] | None:
        """`a` and `b`, if this is one sum of `a * b`."""
        match self.folds:
            case (Fold(arith.AddF | arith.AddI, Apply(kind=arith.MulF | arith.MulI, operands=(a, b))),):
                return a, b
        return None

    @lazy
    def contraction(self) -> Contraction | None:
        """The roles of the loops, if each factor is used so often that it pays to keep both in registers."""
        if self.factors is None:
            return None
        left, right = self.factors
        in_left, in_right = loops_of(left), loops_of(right)
        last = next((loop for loop in reversed(self.parallel) if (loop in in_left) != (loop in in_right)), None)
        # The columns go to the weights, which can be packed ahead of time, or else to the innermost axis.
        if (reads_only_constants(left), last in in_left) > (reads_only_constants(right), last in in_right):
            left, right, in_left, in_right = right, left, in_right, in_left
        rows = tuple(loop for loop in self.parallel if loop not in in_right)
        columns = tuple(loop for loop in self.parallel if loop in in_right and loop not in in_left)
        if not columns or not (rows or reads_only_constants(right)) or not in_right.issuperset(self.reduced):
            return None
        return Contraction(
            left, right, tuple(loop for loop in self.parallel if loop not in rows + columns), rows, columns
        )
