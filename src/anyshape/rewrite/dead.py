"""Dead code elimination alone, for passes that leave ops unused but need no rules applied."""

from anyshape.ir import Operation
from anyshape.ir.interfaces import is_dead


def erase_dead_ops(root: Operation) -> None:
    for op in reversed(root.descendants()):
        if op.block is not None and is_dead(op):
            op.erase()
