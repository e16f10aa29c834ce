"""Fusion and dispatch formation as passes, for input that the earlier phases have not prepared."""

from collections.abc import Iterator

from anyshape.dialects.functions import Function
from anyshape.dispatch import fusion, regions
from anyshape.dispatch.legality import check_function
from anyshape.errors import CompileError
from anyshape.ir import Operation
from anyshape.rewrite.driver import apply_rules
from anyshape.rewrite.rules import RuleSet
from anyshape.shapes import Shapes
from anyshape.shapes.resolve import resolve_function
from anyshape.simplify import unused_operands
from anyshape.simplify.generalize import TO_GENERIC


def fuse_elementwise(root: Operation) -> None:
    for function in _prepared(root):
        apply_rules(function, TO_GENERIC + RuleSet.of(unused_operands), hoist=False)
        fusion.fuse_elementwise(Shapes(function))


def form_dispatch_regions(root: Operation) -> None:
    for function in _prepared(root):
        regions.form_dispatch_regions(Shapes(function))


def _prepared(root: Operation) -> Iterator[Function]:
    """Each function whose sizes can be resolved, once they are. One that could not be compiled is left as it is."""
    for function in root.find(Function):
        try:
            check_function(function)
            if not resolve_function(function):
                continue
        except CompileError:
            continue
        yield function
