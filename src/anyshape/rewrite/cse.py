"""Common subexpression elimination."""

from collections.abc import Hashable
from enum import IntEnum

from anyshape.ir import Block, Op, Operation, Region, Trait, Value
from anyshape.ir.dominance import dominator_tree
from anyshape.ir.interfaces import is_dead, may_be_isolated, own_effects

Known = dict[Hashable, Operation]
"""The ops that have run by this point, oldest first."""


class _Effect(IntEnum):
    """The most that an op, with all that it contains, does to memory."""

    NONE = 0
    READS = 1
    ALLOCATES = 2
    WRITES = 3


_EFFECTS = {Trait.PURE: _Effect.NONE, Trait.READS: _Effect.READS, Trait.ALLOCATES: _Effect.ALLOCATES}


def cse(root: Operation) -> None:
    """Replace each op in `root` by an equal one that is sure to have run before it, and erase ops that are unused."""
    for region in root.regions:
        _simplify_region(region, {})


def _simplify_region(region: Region, known: Known) -> _Effect:
    tree = dominator_tree(region)
    effect = _Effect.NONE if len(tree) == len(region.blocks) else _Effect.WRITES
    sizes = [len(known)]
    for block, depth in tree:
        del sizes[depth + 1 :]
        _forget(known, sizes[-1])
        effect = max(effect, _simplify_block(block, known))
        sizes.append(len(known))
    _forget(known, sizes[0])
    return effect


def _forget(known: Known, keep: int) -> None:
    while len(known) > keep:
        known.popitem()


def _simplify_block(block: Block, known: Known) -> _Effect:
    worst, writes = _Effect.NONE, 0
    for op in block.ops():
        effect = _EFFECTS.get(own_effects(op), _Effect.WRITES)
        for region in op.regions:
            effect = max(effect, _simplify_region(region, {} if may_be_isolated(op) else known))
        if is_dead(op):
            op.erase()
            continue
        worst = max(worst, effect)
        writes += effect is _Effect.WRITES
        if effect > _Effect.READS or not isinstance(op, Op) or not op.results:
            continue
        # Two reads agree only in one block, with no write between them.
        when = (block, writes) if effect else block if Trait.CONTEXTUAL in op.traits else None
        twin = known.setdefault((when, _structure(op, {})), op)
        if twin is not op:
            for result, same in zip(op.results, twin.results):
                result.replace_uses(same)
            op.erase()
    return worst


def _structure(op: Operation, numbers: dict[Value | Block, int]) -> tuple[object, ...]:
    """Equal for ops that compute the same. What is defined within counts by its place, which `numbers` records."""
    operands = [numbers.get(value, value) for value in op.operands] if numbers else op.operands
    commutes = len(operands) == 2 and isinstance(op, Op) and Trait.COMMUTATIVE in op.traits
    regions: list[object] = []
    for region in op.regions:
        for block in region.blocks:
            numbers[block] = len(numbers)
            for value in block.values():
                numbers[value] = len(numbers)
        for block in region.blocks:
            regions.append((*(value.type for value in block.arguments), *(_structure(o, numbers) for o in block.ops())))
        regions.append(())
    return (
        type(op),
        frozenset(operands) if commutes else tuple(operands),
        op.segments,
        frozenset(op.attributes.items()),
        *[result.type for result in op.results],
        *[numbers.get(block, block) for block in op.successors],
        *regions,
    )
