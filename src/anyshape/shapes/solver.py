"""Walks a function in order, learning from each requirement and deciding where it has to be checked."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import prod
from typing import NamedTuple

from anyshape.dialects import cf, linalg, tensor
from anyshape.dialects.elementwise import Elementwise
from anyshape.dialects.functions import Function
from anyshape.ir import Block, Mixed, Operation, Value
from anyshape.ir.interfaces import Shaped
from anyshape.ir.types import RankedType
from anyshape.shapes.analysis import Shape, Shapes
from anyshape.shapes.control import solve_regions
from anyshape.shapes.elements import may_be_small
from anyshape.shapes.inputs import AXIS_LIMIT, COUNT_LIMIT, Origin, is_entry_point
from anyshape.shapes.integers import Integer, is_tracked
from anyshape.shapes.limits import exact_parts, limits_for, product_within, within
from anyshape.symbolic.conditions import Condition, all_of, conjuncts, equal
from anyshape.symbolic.polynomials import Monomial, product_of
from anyshape.symbolic.sizes import Size, Symbol

_ROOM = (1 << 62) - 1
"""What a sum that might overflow is held to. The check itself adds two numbers of this size."""
_GENEROUS_LIMIT = 1 << 34
"""A product of input sizes may be held to this at entry even for the sake of code that might not run."""


class Requirement(NamedTuple):
    condition: Condition
    op: Operation
    what: str
    """Completes "the op needs ...". For an assert it is the message."""


class Contradiction(Exception):
    """A requirement of code that always runs cannot be met."""

    def __init__(self, requirement: Requirement) -> None:
        self.requirement = requirement


class Solver(Shapes):
    """Changes nothing itself: a subclass overrides the methods at the end to act on what it finds."""

    def __init__(self, function: Function, inputs: dict[Symbol, Origin]) -> None:
        super().__init__(function, inputs)
        self.input_checks: list[Requirement] = []
        """What depends only on input sizes, is always needed, and does not follow from those before it."""
        self.limits: dict[Monomial, int] = {}
        """Bounds on products of input sizes."""
        self.varying: set[tuple[Value, int]] = set()
        """The axes of loop-carried tensors that were found not to keep their size."""
        self.is_trial = False
        """Whether this is a dry run of a loop, under a guess that may prove wrong."""
        self._always_runs = is_entry_point(function)
        self._op: Operation = function
        self._counted: set[Shape] = set()

    def solve(self, given: Iterable[Requirement] = ()) -> None:
        """`given` are checked at entry before anything else."""
        for argument in self.function.body.arguments:
            if is_tracked(argument.type):
                self.integer(argument)
        ops = self.function.body.ops()  # Before any are added.
        for condition, op, what in given:
            self._op = op
            self.require(condition, what)
        self.walk(ops)

    def walk(self, ops: Iterable[Operation]) -> None:
        for op in ops:
            if op.regions or any(_is_about_sizes(value) for value in (*op.results, *op.operands)):
                self._visit(op)

    @contextmanager
    def scope(self, *blocks: Block, is_trial: bool = False) -> Iterator[None]:
        """Enter code that may not run. Its arguments are new each time."""
        saved = self._always_runs, self.is_trial, self._op
        self._always_runs, self.is_trial = False, self.is_trial or is_trial
        for block in blocks:
            self._forget(block.arguments)
        with self.facts.scope():
            yield
        self._always_runs, self.is_trial, self._op = saved

    def _forget(self, values: Iterable[Value]) -> None:
        for value in values:
            if isinstance(value.type, RankedType):
                self._shapes.pop(value, None)
                self._contents.pop(value, None)
            elif is_tracked(value.type):
                self._integers.pop(value, None)
                self._opaque.pop(value, None)

    def _visit(self, op: Operation) -> None:
        self._op = op
        if isinstance(op, cf.Assert):
            self._assert(op)
            return
        if op in self._evaluated:
            self._forget(op.results)
            self._counters.pop(op, None)
        self._evaluated.add(op)
        if not (isinstance(op, tensor.Extract) and is_in_kernel(op)):
            self._apply_scalar_rule(op)
        self._evaluate(op)
        if not self.is_trial:
            self.rewrite_operands(op)
        if op.regions and self._looks_inside(op):
            solve_regions(self, op)
        if not self.is_trial:
            self.rewrite(op)

    def _apply_scalar_rule(self, op: Operation) -> None:
        """An op that gives no tensor may still have needs."""
        if isinstance(op, tensor.Extract) and op.tensor.ranked.is_static and may_be_small(op.tensor.type):
            self.element_values(op.tensor)
        gives_tensor = op.results and isinstance(op.results[0].type, RankedType)
        if not gives_tensor and isinstance(op, Shaped) and not isinstance(op, Elementwise):
            self._evaluate_shapes(op)

    def _looks_inside(self, op: Operation) -> bool:
        return True

    def _assert(self, op: cf.Assert) -> None:
        size, defined = self.integer(op.arg)
        condition = self.facts.simplify(all_of(defined, self.integers.truth(size)))
        if condition is True or self._belongs_at_entry(condition):
            self.require(condition, op.msg)
            if not self.is_trial:
                self.drop(op)
            return
        if not self.is_trial:
            self.rewrite_operands(op)
        self._learn(Requirement(condition, op, op.msg))

    # The shape rules' view.

    def size(self, scalar: Mixed) -> Size:
        return scalar if isinstance(scalar, int) else self._used(self.integer(scalar))

    def elements(self, tensor: Value) -> Shape:
        return tuple(map(self._used, self.element_values(tensor)))

    def require(self, condition: Condition, what: str) -> None:
        if condition is True:
            return
        for part in conjuncts(self.facts.simplify(condition)):
            requirement = Requirement(self.facts.simplify(part), self._op, what)
            if requirement.condition is True:
                continue
            self.make_computable(requirement.condition)
            if self._belongs_at_entry(requirement.condition):
                self.check_at_entry(requirement)
            elif not self.is_trial:
                self.check_in_place(requirement)
            self._learn(requirement)

    def _belongs_at_entry(self, condition: Condition) -> bool:
        return self._always_runs and self.integers.is_from_inputs(condition)

    def _learn(self, requirement: Requirement) -> None:
        if not self.facts.assume(requirement.condition) and self._always_runs:
            raise Contradiction(requirement)

    def _used(self, integer: Integer) -> Size:
        self.require(integer.defined, "sizes and indices that do not come from a division by zero")
        size = self.facts.simplify(integer.size)
        self._must_fit(size)
        return size

    def _bind_result(self, result: Value, shape: Sequence[Size]) -> None:
        for axis, (size, stated) in enumerate(zip(shape, result.ranked.shape)):
            if stated is not None and size != stated:
                self.require(equal(size, stated), stated_size(axis))
        super()._bind_result(result, shape)
        for size in shape:
            if size in self.abbreviations.symbols:
                self._limit(size, COUNT_LIMIT)
        if (sizes := self.shape(result)) not in self._counted:
            for size in (*sizes, prod(sizes)):
                self._limit(size, COUNT_LIMIT)
            if self._always_runs:
                self._counted.add(sizes)

    def _read_prologue(self) -> None:
        """Checks that are there already are solved like any other."""

    def _can_stand_for_a_scalar(self, element: Integer) -> bool:
        return True

    # Overflow.

    def make_computable(self, node: Size | Condition) -> None:
        """See to it that the ops which `materialize` emits for `node` are right, at least modulo 2**64."""
        for part in exact_parts(node):
            self._must_fit(part)

    def _must_fit(self, size: Size) -> None:
        if not self.integers.fits(size):
            self._limit(size, _ROOM)

    def _limit(self, size: Size, room: int) -> None:
        if isinstance(size, int) and abs(size) <= room:
            return
        for monomial, limit in limits_for(size, room, self.facts):
            product = product_of(monomial)
            self.make_computable(product)
            is_hoisted = self._always_runs or limit >= _GENEROUS_LIMIT
            if monomial and limit >= 0 and is_hoisted and self.integers.is_from_inputs(product):
                self.limits[monomial] = min(limit, self.limits.get(monomial, limit))
                continue
            if product is size and room == COUNT_LIMIT and len(monomial) == 1:
                limit = min(limit, AXIS_LIMIT)  # One strict check now spares many later.
            what = "sizes and indices that are too small to overflow"
            if not self.is_trial:
                self.check_in_place(Requirement(product_within(monomial, limit), self._op, what))
            self._learn(Requirement(within(product, limit), self._op, what))

    # What a subclass may act on. None of these is called in a trial.

    def check_at_entry(self, requirement: Requirement) -> None:
        self.input_checks.append(requirement)

    def check_in_place(self, requirement: Requirement) -> None:
        """`requirement` has to be checked just ahead of its op."""

    def drop(self, op: cf.Assert) -> None:
        """`op` is proved, or is checked at entry."""

    def rewrite_operands(self, op: Operation) -> None:
        """The facts are those that hold as `op` starts, with what is checked for it."""

    def rewrite(self, op: Operation) -> None:
        """`op` and its regions have been solved."""


def stated_size(axis: int) -> str:
    return f"axis {axis} to have the size that its result type states"


def _is_about_sizes(value: Value) -> bool:
    return isinstance(value.type, RankedType) or is_tracked(value.type)


def is_in_kernel(op: Operation) -> bool:
    """A kernel checks its own reads, since an assert would stop it from being vectorized."""
    kernels = linalg.Structured | tensor.Generate | tensor.Pad
    return any(isinstance(outer, kernels) for outer in op.ancestors() if outer is not op)
