import random

from anyshape.ir import Block, Region
from anyshape.ir.dominance import dominator_tree
from anyshape.ir.fields import unregistered


def reached_without(region, barred):
    reached, waiting = set(), [region.entry]
    while waiting:
        if (block := waiting.pop()) not in reached and block is not barred:
            reached.add(block)
            waiting += block.last.successors
    return reached


def test_against_the_definition_on_random_graphs():
    generator = random.Random(0)
    for _ in range(300):
        region = Region(*(Block() for _ in range(generator.randint(2, 9))))
        for block in region.blocks:
            block.insert(unregistered("some.jump")(successors=generator.choices(region.blocks[1:], k=2)))
        tree, path = dominator_tree(region), []
        assert {block for block, _ in tree} == reached_without(region, None)
        for block, depth in tree:
            path[depth:] = [block]
            assert set(path) == {other for other in region.blocks if block not in reached_without(region, other)}
