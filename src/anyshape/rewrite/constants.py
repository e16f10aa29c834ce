"""Gathers the constants of each function at its top, one of each."""

from collections.abc import Hashable

from anyshape.ir import Block, Op, Operation, Trait
from anyshape.ir.interfaces import may_be_isolated


def hoist_constants(root: Operation) -> None:
    """Those that lead the block stay in their order, and each other one goes to the very front, as in MLIR."""
    for region in root.regions:
        known: dict[Hashable, Operation] = {}
        placed: set[Operation | None] = {None}
        for block in region.blocks:
            _hoist(block, region.entry, known, placed)


def _hoist(block: Block, entry: Block, known: dict[Hashable, Operation], placed: set[Operation | None]) -> None:
    for op in block.ops():
        if op.regions and may_be_isolated(op):
            hoist_constants(op)
        elif op.regions:
            for inner in (inner for region in op.regions for inner in region.blocks):
                _hoist(inner, entry, known, placed)
        elif not op.operands and isinstance(op, Op) and Trait.CONSTANT in op.traits:
            (result,) = op.results
            first = known.setdefault((type(op), result.type, *op.attributes.values()), op)
            if first is not op:
                result.replace_uses(first.results[0])
                op.erase()
                continue
            if block is not entry or op.previous not in placed:
                entry.insert(op, entry.first)
            placed.add(op)
