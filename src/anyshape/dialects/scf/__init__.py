"""The scf dialect: structured control flow."""

from anyshape.dialects.scf.branches import ExecuteRegion, If, IndexSwitch, Yield, build_if, yielding
from anyshape.dialects.scf.loops import Condition, For, While, build_for, build_while
from anyshape.dialects.scf.parallel import Forall, InParallel, Parallel, Reduce, ReduceReturn

__all__ = [
    "Condition",
    "ExecuteRegion",
    "For",
    "Forall",
    "If",
    "InParallel",
    "IndexSwitch",
    "Parallel",
    "Reduce",
    "ReduceReturn",
    "While",
    "Yield",
    "build_for",
    "build_if",
    "build_while",
    "yielding",
]
