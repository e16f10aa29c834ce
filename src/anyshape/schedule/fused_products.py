"""Chooses which multiplications fuse with an addition.

Left to itself, LLVM chooses anew in each copy of a loop. An element would then round in one way in a whole vector and
in another in a tail, and so depend on where the threads cut the work.
"""

from collections import Counter
from collections.abc import Sequence

from anyshape.dialects import arith, math
from anyshape.formulas.nodes import Apply, Node, compute, postorder
from anyshape.ir import types


def is_fusible_product(node: Node) -> bool:
    """Narrower floats are rounded after each op."""
    return isinstance(node, Apply) and node.kind is arith.MulF and node.type in (types.f32, types.f64)


def with_fused_products(formulas: Sequence[Node], kept: Sequence[Node] = ()) -> list[Node]:
    """A product that has one use, in a sum or a difference other than those `kept`, becomes part of it."""
    nodes, done = postorder(formulas), dict[Node, Node]()
    uses = Counter([*formulas, *(child for node in nodes for child in node.children)])
    for node in nodes:
        children = [done[child] for child in node.children]
        done[node] = node.rebuilt(children, node.sizes) if children else node
        if isinstance(node, Apply) and node.kind in (arith.AddF, arith.SubF) and node not in kept:
            sides = (k for k, child in enumerate(node.children) if is_fusible_product(child) and uses[child] == 1)
            if (side := next(sides, None)) is not None:
                done[node] = _fused(children, side, node.kind is arith.SubF)
    return [done[formula] for formula in formulas]


def _fused(operands: Sequence[Node], side: int, subtracts: bool) -> Node:
    (a, b), other = operands[side].children, operands[1 - side]
    if subtracts:
        a, other = (compute(arith.NegF, a), other) if side else (a, compute(arith.NegF, other))
    return compute(math.Fma, a, b, other)
