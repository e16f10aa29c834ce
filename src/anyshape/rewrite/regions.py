"""Removes the blocks that cannot run, and the block arguments that only feed each other."""

from anyshape.ir import Block, Operation, Region, Trait, Value
from anyshape.ir.dominance import reachable_blocks
from anyshape.ir.fields import has_trait
from anyshape.ir.interfaces import Branch, is_removable


def simplify_control_flow(owner: Operation) -> bool:
    changed = False
    for region in owner.regions:
        if len(region.blocks) > 1:
            changed |= erase_unreachable(region) | _erase_dead_arguments(region)
    return changed


def _erase_all(ops: list[Operation]) -> None:
    """Erase ops that may use each other."""
    for inner in (inner for op in ops for inner in op.walk()):
        inner.set_operands(())
    for op in ops:
        op.erase()


def erase_unreachable(region: Region) -> bool:
    reachable = set(reachable_blocks(region))
    gone = [block for block in region.blocks if block not in reachable]
    _erase_all([op for block in gone for op in block.ops()])
    region.blocks = [block for block in region.blocks if block in reachable]
    return bool(gone)


def _erase_dead_arguments(region: Region) -> bool:
    """Mark what effects and results need, following arguments back to the branches that pass them, and sweep."""
    incoming: dict[Block | None, list[tuple[Branch, int]]] = {block: [] for block in region.blocks}
    ops = [op for block in region.blocks for op in block.ops()]
    needed_ops = {op for op in ops if has_trait(op, Trait.TERMINATOR) or not is_removable(op)}
    waiting = list(region.entry.arguments)
    for op in needed_ops:
        used = op.captures()
        if isinstance(op, Branch):
            used = list(op.operands)
            for index, target in enumerate(op.successors):
                incoming[target].append((op, index))
                for value in op.forwarded(index):
                    used.remove(value)
        else:
            used += [argument for target in op.successors for argument in target.arguments]
        waiting += used
    needed: set[Value] = set()
    while waiting:
        if (value := waiting.pop()) in needed or value.defining_block not in incoming:
            continue
        needed.add(value)
        if value.op is None:
            waiting += [branch.forwarded(index)[value.index] for branch, index in incoming[value.block]]
        elif value.op not in needed_ops:
            needed_ops.add(value.op)
            waiting += value.op.captures()
    dead = {block: [argument for argument in block.arguments if argument not in needed] for block in region.blocks}
    for block in filter(dead.get, region.blocks):
        for branch, index in incoming[block]:
            passed = zip(branch.forwarded(index), block.arguments)
            branch.set_forwarded(index, [value for value, argument in passed if argument in needed])
    _erase_all([op for op in ops if op not in needed_ops])
    for block, arguments in dead.items():
        block.remove_arguments(arguments)
    return len(needed_ops) < len(ops) or any(dead.values())
