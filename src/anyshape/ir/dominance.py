"""Which blocks of a region can run, and which always run before which."""

from anyshape.ir.graph import Block, Region


def successors(block: Block) -> tuple[Block, ...]:
    return block.last.successors if block.last else ()


def reachable_blocks(region: Region) -> list[Block]:
    """In reverse postorder, so that each block comes after those that dominate it."""
    order: list[Block] = []
    seen = set(region.blocks[:1])
    path = [(block, iter(successors(block))) for block in seen]
    while path:
        following = next((block for block in path[-1][1] if block not in seen), None)
        if following:
            seen.add(following)
            path.append((following, iter(successors(following))))
        else:
            order.append(path.pop()[0])
    return order[::-1]


def dominator_tree(region: Region) -> list[tuple[Block, int]]:
    """The reachable blocks with their depths in the tree, each just before those that it dominates."""
    if len(region.blocks) <= 1:
        return [(block, 0) for block in region.blocks]
    blocks = reachable_blocks(region)
    number = {block: position for position, block in enumerate(blocks)}
    edges = sorted((number[target], number[block]) for block in blocks for target in successors(block))
    dominator, changed = {0: 0}, True
    while changed:  # Each pass meets what is known of a block's dominator with each of its predecessors.
        changed = False
        for target, source in edges:
            if source in dominator:
                other = dominator.get(target, source)
                while source != other:
                    source, other = (dominator[source], other) if source > other else (source, dominator[other])
                changed |= dominator.get(target) != source
                dominator[target] = source
    children: list[list[int]] = [[] for _ in blocks]
    for child in range(len(blocks) - 1, 0, -1):
        children[dominator[child]].append(child)
    tree, waiting = [], [(0, 0)]
    while waiting:
        position, depth = waiting.pop()
        tree.append((blocks[position], depth))
        waiting += [(child, depth + 1) for child in children[position]]
    return tree
