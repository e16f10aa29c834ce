"""Follows sizes into and out of regions. What is learned in a region holds only there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TYPE_CHECKING

from anyshape.dialects import scf, tensor
from anyshape.ir import Block, Mixed, Operation, Value, types
from anyshape.ir.types import RankedType
from anyshape.shapes.integers import INT64, Integer, is_light, is_tracked, range_of
from anyshape.symbolic import intervals
from anyshape.symbolic.conditions import Condition, all_of, at_most, equal, less, negate, unequal
from anyshape.symbolic.intervals import Interval
from anyshape.symbolic.sizes import Size, Symbol, select

if TYPE_CHECKING:
    from anyshape.shapes.solver import Solver

Outcome = list[tuple[Size | None, Interval]]
"""What a region yields for one result: each size of a tensor, or the value of an integer, with its range. A size is
None if it has no meaning outside the region."""


def solve_regions(solver: Solver, op: Operation) -> None:
    if isinstance(op, scf.If):
        _branch(solver, op)
    elif isinstance(op, scf.For):
        _for(solver, op)
    elif isinstance(op, scf.While):
        _while(solver, op)
    elif isinstance(op, scf.Forall | scf.Parallel):
        spans = [_span(solver, *bounds) for bounds in zip(op.lower_bound, op.upper_bound, op.step)]
        _counted(solver, op.body, spans)
    elif isinstance(op, tensor.Generate | tensor.Pad):
        _counted(solver, op.body, [(0, size - 1) for size in solver.shape(op.result)])
    elif isinstance(op, scf.IndexSwitch | scf.ExecuteRegion):
        outcomes = [_arm(solver, op, region.entry, True) for region in op.regions]
        for result, cases in zip(op.results, zip(*outcomes)):
            _merge(solver, result, cases, None)
    else:
        for block in (block for region in op.regions for block in region.blocks):
            _counted(solver, block, [])


def _counted(solver: Solver, body: Block, spans: Sequence[tuple[Size, Size] | None]) -> None:
    with solver.scope(body):
        _confine(solver, body, spans)
        solver.walk(body)


def _confine(solver: Solver, body: Block, spans: Sequence[tuple[Size, Size] | None]) -> None:
    for counter, span in zip(body.arguments, spans):
        if span:
            solver.facts.confine(solver.opaque(counter), *span)


def _span(solver: Solver, lower: Mixed, upper: Mixed, step: Mixed) -> tuple[Size, Size] | None:
    """The least and greatest values of an induction variable, unless stepping past the end could wrap around."""
    first, end, stride = (_bound(solver, bound) for bound in (lower, upper, step))
    solver.require(less(0, stride), "a positive step")
    _, largest = range_of(upper.type if isinstance(upper, Value) else types.index)
    beyond = end - 1 + stride
    is_safe = solver.holds(at_most(beyond, largest)) or (largest == INT64[1] and solver.integers.make_exact(beyond))
    return (first, end - 1) if is_safe else None


def _bound(solver: Solver, bound: Mixed) -> Size:
    return solver.exact_integer(bound).size if isinstance(bound, Value) else bound


# Branches.


def _branch(solver: Solver, op: scf.If) -> None:
    size, defined = solver.integer(op.condition)
    condition = solver.integers.truth(size)
    outcomes = [_arm(solver, op, block, known) for block, known in zip(op.branches, (condition, negate(condition)))]
    for result, cases in zip(op.results, zip(*outcomes)):
        _merge(solver, result, cases, condition if defined is True else None)


def _arm(solver: Solver, op: Operation, block: Block, condition: Condition) -> list[Outcome]:
    with solver.scope(block):
        solver.facts.assume(condition)
        solver.walk(block)
        return [_outcome(solver, op, value) for value in block.terminator.operands]


def _outcome(solver: Solver, op: Operation, value: Value) -> Outcome:
    if isinstance(value.type, RankedType):
        sizes = solver.shape(value)
    elif is_tracked(value.type) and (known := solver.exact_integer(value)).defined is True:
        sizes = (known.size,)
    else:
        return [(None, intervals.EVERYTHING)]
    return [(None if solver.is_local(size, op) else size, solver.facts.interval(size)) for size in sizes]


def _merge(solver: Solver, result: Value, cases: Sequence[Outcome], condition: Condition | None) -> None:
    """Describe `result`, which is one of `cases`: the first of two exactly when `condition` holds, if that is given."""
    columns = list(zip(*cases))
    merged = [_either(solver, [size for size, _ in column], condition) for column in columns]
    if isinstance(result.type, RankedType):
        solver.bind_shape(result, merged)
        sizes = solver.shape(result)
    elif is_tracked(result.type):
        sizes = (solver.opaque(result) if merged[0] is None else merged[0],)
        solver.record(result, Integer(sizes[0]))
    else:
        return
    for size, known, column in zip(sizes, merged, columns):
        low, high = reduce(intervals.union, (interval for _, interval in column))
        if known is None and isinstance(size, Symbol) and isinstance(low, int) and isinstance(high, int):
            solver.facts.confine(size, low, high)


def _either(solver: Solver, sizes: Sequence[Size | None], condition: Condition | None) -> Size | None:
    if isinstance(condition, bool):
        return sizes[not condition]
    if len(set(sizes)) == 1:
        return sizes[0]
    if condition is None or sizes[0] is None or sizes[1] is None:
        return None
    chosen = select(condition, sizes[0], sizes[1])
    return chosen if is_light(chosen) and solver.integers.is_from_inputs(chosen) else None


# Loops.


def _for(solver: Solver, op: scf.For) -> None:
    bounds = op.lower_bound, op.upper_bound, op.step
    if op.unsigned_cmp and not solver.holds(all_of(*(at_most(0, _bound(solver, bound)) for bound in bounds))):
        solver.require(unequal(_bound(solver, op.step), 0), "a positive step")
        span = None
    else:
        span = _span(solver, *bounds)

    def iterate() -> bool:
        with solver.scope(op.body):
            _confine(solver, op.body, [span])
            _bind_carried(solver, op.iter_args, op.iter_args, op.init_args)
            solver.walk(op.body)
            return _keeps_sizes(solver, op.iter_args, op.init_args, op.yielded)

    _solve_loop(solver, op.init_args, iterate)
    _bind_carried(solver, op.results, op.iter_args, op.init_args)


def _while(solver: Solver, op: scf.While) -> None:
    passed: list[Outcome] = []

    def iterate() -> bool:
        with solver.scope(op.before):
            _bind_carried(solver, op.before.arguments, op.before.arguments, op.inits)
            solver.walk(op.before)
            passed[:] = (_outcome(solver, op, value) for value in op.condition_op.args)
        with solver.scope(op.after):
            for argument, outcome in zip(op.after.arguments, passed):
                _merge(solver, argument, [outcome], None)
            solver.walk(op.after)
            return _keeps_sizes(solver, op.before.arguments, op.inits, op.yielded)

    _solve_loop(solver, op.inits, iterate)
    for result, outcome in zip(op.results, passed):
        _merge(solver, result, [outcome], None)


def _solve_loop(solver: Solver, inits: Sequence[Value], iterate: Callable[[], bool]) -> None:
    """Guess that each carried tensor keeps its sizes, and drop guesses until an iteration bears the rest out."""
    if any(isinstance(init.type, RankedType) and not init.type.is_static for init in inits):
        with solver.scope(is_trial=True):
            while not iterate():
                pass
        if solver.is_trial:
            return
    iterate()


def _bind_carried(solver: Solver, values: Sequence[Value], carried: Sequence[Value], inits: Sequence[Value]) -> None:
    for value, argument, init in zip(values, carried, inits):
        if isinstance(value.type, RankedType):
            sizes = enumerate(solver.shape(init))
            solver.bind_shape(value, [None if (argument, axis) in solver.varying else size for axis, size in sizes])


def _keeps_sizes(solver: Solver, carried: Sequence[Value], inits: Sequence[Value], yielded: Sequence[Value]) -> bool:
    count = len(solver.varying)
    for argument, init, next_value in zip(carried, inits, yielded):
        for axis in argument.type.dynamic_axes if isinstance(argument.type, RankedType) else ():
            if not solver.holds(equal(solver.shape(next_value)[axis], solver.shape(init)[axis])):
                solver.varying.add((argument, axis))
    return len(solver.varying) == count
