"""Applies rules until none fires, in the way of MLIR's greedy driver."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from anyshape.errors import CompileError
from anyshape.ir import Operation
from anyshape.ir.interfaces import is_dead
from anyshape.rewrite.constants import hoist_constants
from anyshape.rewrite.regions import simplify_control_flow
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import Rule, RuleSet

Tracer = Callable[[Rule, Operation], None]

_ROUNDS = 10
_REWRITES_PER_OP = 100
"""On average, in one round. Rules that fire more often than this are undoing each other."""
_tracer: ContextVar[Tracer | None] = ContextVar("tracer", default=None)


@contextmanager
def tracing(tracer: Tracer) -> Iterator[None]:
    """Call `tracer` with each rule that fires and the op that it fired on, which may have been erased."""
    token = _tracer.set(tracer)
    try:
        yield
    finally:
        _tracer.reset(token)


def apply_rules(root: Operation, rules: RuleSet, *, hoist: bool = True) -> bool:
    """Rewrite all that `root` contains, top down, and return whether anything changed.

    Dead ops and blocks are erased on the way. With `hoist`, equal constants become one at the top of their function.
    """
    for done in range(_ROUNDS):
        if hoist:
            hoist_constants(root)
        changed = _run_round(root, root.descendants(), rules)
        for op in (*reversed(root.descendants()), root):  # Inner first, since a region may erase the ops in it.
            if op.regions:
                changed |= simplify_control_flow(op)
        if not changed:
            return done > 0
    return True


def _run_round(root: Operation, ops: list[Operation], rules: RuleSet) -> bool:
    """Visit each of `ops`, and again whatever a change may bear on."""
    rewrite, tracer, changed = Rewriter(), _tracer.get(), False
    budget = _REWRITES_PER_OP * (len(ops) + 1000)
    rewrite.pending = dict.fromkeys(reversed(ops))
    outside = set(root.ancestors())
    while op := rewrite.next_op():
        if op.block is None or op in outside:
            continue
        if is_dead(op):
            changed |= rewrite.erase(op)
            continue
        for candidate in rules.matching(op):
            rewrite.block, rewrite.anchor, rewrite.location = op.block, op, op.location
            if candidate.apply(op, rewrite):
                changed, budget = True, budget - 1
                if tracer:
                    tracer(candidate, op)
                if not budget:
                    raise CompileError(f"rewriting does not converge: {candidate.name} keeps firing", op.location)
                break
    return changed
