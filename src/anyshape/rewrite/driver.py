"""Applies rules until none fires."""

from anyshape.ir import Operation
from anyshape.ir.interfaces import is_dead
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import RuleSet


def apply_rules(root: Operation, rules: RuleSet) -> bool:
    """Rewrite all that `root` contains, top down, erasing dead ops on the way. Returns whether anything changed."""
    rewrite, changed = Rewriter(), False
    rewrite.revisit(reversed(list(root.walk())[1:]))
    while rewrite.pending:
        op, _ = rewrite.pending.popitem()
        if op.block is None or op is root:
            continue
        if is_dead(op):
            changed |= rewrite.erase(op)
            continue
        for candidate in rules.matching(op):
            assert op.block is not None
            rewrite.block, rewrite.anchor, rewrite.location = op.block, op, op.location
            if candidate.apply(op, rewrite):
                changed = True
                break
    return changed
