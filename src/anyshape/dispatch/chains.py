"""The one test for fusion by tiles: a chain of stages that share their outer loops.

The points of the shared loops are the chain's rows. A tile of rows can go through every stage without waiting for any
other, so the tensors between the stages need never be whole. Softmax, layer norm, attention and an MLP are all chains.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import prod

from anyshape.dispatch.layout import is_transposition
from anyshape.formulas.indices import Loop, points
from anyshape.formulas.nodes import Source
from anyshape.formulas.stages import Stage, reads_only_constants
from anyshape.symbolic.sizes import Size

_MOST_STAGES = 48
_WIDEST_ROW = 1 << 16
"""In elements. A tile holds whole rows of the tensors that stay inside the chain, and they should fit in cache."""
_WIDEST_BESIDE_DYNAMIC = 4
"""A dynamic size may be thousands, which leaves little room."""


@dataclass(eq=False)
class Link:
    """A stage, and the tensors that it writes."""

    stage: Stage
    results: Sequence[Source]


def shared_loops(links: Sequence[Link]) -> list[tuple[Loop, ...]]:
    """For each stage, its loop for each axis that all of them share. The axes are in the same order for all."""
    writers = {result: link.stage for link in links for result in link.results}
    parents = {loop: loop for link in links for loop in link.stage.parallel}

    def axis(loop: Loop) -> Loop:
        while parents[loop] is not loop:
            parents[loop] = loop = parents[parents[loop]]
        return loop

    private: list[Loop] = []
    for link in links:
        if product := link.stage.contraction:
            private += product.columns + (product.batch if reads_only_constants(product.right) else ())
        for load in link.stage.loads:
            for written, index in zip(writers[load.source].parallel if load.source in writers else (), load.indices):
                if isinstance(index, Loop) and index in parents and index.extent == written.extent:
                    parents[axis(index)] = axis(written)
                else:
                    private.append(written)
    by_axis = [{axis(loop): loop for loop in link.stage.parallel} for link in links]
    uses, excluded = Counter(map(axis, parents)), set(map(axis, private))
    axes = [root for root in by_axis[0] if uses[root] == len(links) and all(root in loops for loops in by_axis)]
    return [tuple([loops[root] for root in axes if root not in excluded]) for loops in by_axis]


def objection(links: Sequence[Link]) -> str | None:
    """Why running these stages tile by tile is no better than running them one after another, unless it is."""
    if len(links) > _MOST_STAGES:
        return "the chain would have too many stages"
    read, rows = {load.source for link in links for load in link.stage.loads}, shared_loops(links)
    if any(is_transposition(link.stage) for link in (links[:-1] if _turns_a_product(links, rows[-1]) else links)):
        return "a transposition needs tiles of its own shape"
    if _only_looks_up(links, rows[-1]):
        return "a small table would decide the order in which a larger tensor is written"
    widths = {points(link.stage.contraction.columns) for link in links if link.stage.contraction}
    for link, shared in zip(links, rows):
        stage = link.stage
        if product := stage.contraction:
            # Only a tile of all its rows gets the most out of each element of the right factor.
            needed = product.rows + (() if reads_only_constants(product.right) else product.batch)
            if not set(needed) <= set(shared):
                return "a matrix product could no longer be tiled over all of its rows"
        if not (shared and read.isdisjoint(link.results)) and not _fits_in_a_row(stage, shared, widths):
            return "a tile would have to hold more of the tensor between them than is sure to fit in cache"
    return None


def _turns_a_product(links: Sequence[Link], shared: Sequence[Loop]) -> bool:
    """Whether the last stage stores a product's rows as columns. Tiles of many rows suit both."""
    last = links[-1].stage
    is_turned = last.parallel[-1:] == tuple(shared[-1:]) and len(last.parallel) == len(shared) + 1
    return is_turned and any(link.stage.contraction for link in links)


def _only_looks_up(links: Sequence[Link], shared: Sequence[Loop]) -> bool:
    """Whether the last stage reads a table that the others make, by loops that are not its outermost."""
    *tables, last = (link.stage for link in links)
    is_table = all(not table.reduced and len(table.parallel) < len(last.parallel) for table in tables)
    return is_table and set(shared) != set(last.parallel[: len(shared)])


def _fits_in_a_row(stage: Stage, shared: Sequence[Loop], widths: Collection[Size]) -> bool:
    """The columns of a product count as one size, such as the pixels that a query attends to."""
    extents = [loop.extent for loop in stage.parallel if loop not in shared]
    if prod(extents) in widths:
        extents = [prod(extents)]
    static = [extent for extent in extents if isinstance(extent, int)]
    if not shared:
        return len(static) == len(extents) and prod(static) <= _WIDEST_ROW // 16
    limits = [_WIDEST_ROW, _WIDEST_BESIDE_DYNAMIC]
    return len(extents) - len(static) < len(limits) and prod(static) <= limits[len(extents) - len(static)]
