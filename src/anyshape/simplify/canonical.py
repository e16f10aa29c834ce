"""The canonicalization rules of every dialect, as one set."""

from anyshape.ir import Operation
from anyshape.rewrite.driver import apply_rules
from anyshape.rewrite.rules import RuleSet
from anyshape.simplify import affine, common, control, dims, linalg, mixed_radix, scalars, tensors

CANONICAL = (
    RuleSet.of(common, affine, mixed_radix)
    + scalars.RULES
    + dims.CANONICAL
    + tensors.RULES
    + control.RULES
    + linalg.RULES
)


def canonicalize(op: Operation) -> bool:
    """Simplify all that `op` contains. Returns whether anything changed."""
    return apply_rules(op, CANONICAL)
