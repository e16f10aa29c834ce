"""Finds the stages of a chain that can share one pass over a tile, so that what one computes is used from registers."""

from collections.abc import Sequence
from typing import NamedTuple

from anyshape.dispatch.chains import Link
from anyshape.formulas.indices import Loop
from anyshape.formulas.nodes import Accumulator, Buffer, Load, Node, at, is_index_test, loads_in, postorder, transform
from anyshape.formulas.stages import Stage
from anyshape.schedule.products import factors_of

_SHORTEST_RIDDEN = 16


class Work(NamedTuple):
    """What becomes one step. It runs `stage`, and stores the results of `link`."""

    stage: Stage
    rows: tuple[Loop, ...]
    link: Link
    epilogue: Sequence[Node]
    """If `stage` is a product, what is stored, with its sum as the accumulator."""
    riders: tuple[Link, ...] = ()
    """If `stage` is elementwise, reductions of its results that are done on the way, in its loops."""

    @property
    def loads(self) -> list[Load]:
        return (
            self.stage.loads + loads_in(self.epilogue) + [load for rider in self.riders for load in rider.stage.loads]
        )


def works_of(links: Sequence[Link], shared: Sequence[tuple[Loop, ...]]) -> list[Work]:
    works = {
        link: Work(link.stage, rows, link, [Accumulator(link.stage.values[0].type, 0)])
        for link, rows in zip(links, shared)
    }
    for link in reversed(links):
        readers = [other for other in links if any(load.source in link.results for load in other.stage.loads)]
        is_private = all(isinstance(result, Buffer) and result.role == "scratch" for result in link.results)
        if not (factors_of(link.stage) and is_private and len(readers) == 1 and (taken := works.get(readers[0]))):
            continue
        if taken.stage is readers[0].stage and (fused := _as_epilogue(link, taken)):
            works[readers[0]] = fused
            del works[link]
    merged: list[Work] = []
    for work in works.values():
        read = {load.source for load in work.loads}
        writers = [
            k for k, earlier in enumerate(merged) for link in (earlier.link, *earlier.riders) if read & {*link.results}
        ]
        if writers and writers.count(writers[-1]) == 1 and (ridden := _as_rider(merged[writers[-1]], work)):
            merged[writers[-1]] = ridden
        else:
            merged.append(work)
    return merged


def _read_once(link: Link, reader: Stage) -> Load | None:
    """The one load by which `reader` takes each element of `link`'s results, with a loop of its own for each axis."""
    loads = [load for load in reader.loads if load.source in link.results]
    if len(loads) != 1 or len(loads[0].indices) != len(reader.loops) or set(loads[0].indices) != set(reader.loops):
        return None
    extents = [index.extent for index in loads[0].indices if isinstance(index, Loop)]
    return loads[0] if extents == [loop.extent for loop in link.stage.parallel] else None


def _in_loops(stage: Stage, loops: dict[Loop, Loop]) -> Stage:
    parallel, reduced = (tuple([loops.get(loop, loop) for loop in kind]) for kind in (stage.parallel, stage.reduced))
    return Stage(parallel, reduced, stage.values, stage.inits, stage.location).with_formulas(at(stage.formulas, loops))


def _loops_of(load: Load) -> list[Loop]:
    return [index for index in load.indices if isinstance(index, Loop)]


def _as_epilogue(product: Link, reader: Work) -> Work | None:
    after = reader.stage
    if after.reduced or not (read := _read_once(product, after)):
        return None
    moved = _in_loops(product.stage, dict(zip(product.stage.parallel, _loops_of(read))))
    if moved.contraction is None or moved.contraction.columns[-1] is not after.parallel[-1]:
        return None
    values = transform(after.values, lambda node: Accumulator(node.type, 0) if node is read else node)
    return reader._replace(stage=moved, epilogue=values)


def _as_rider(host: Work, work: Work) -> Work | None:
    stage, fold = host.stage, work.stage
    if stage.reduced or fold.folds is None or len(fold.folds) > 1 or fold.contraction:
        return None
    if any(map(is_index_test, postorder(stage.values))):
        return None  # Alone, it can be unrolled or split at its edges so that the tests vanish.
    if not (read := _read_once(host.link, fold)) or not isinstance(source := read.source, Buffer):
        return None
    value = stage.values[list(host.link.results).index(source)]
    moved = _in_loops(fold, dict(zip(_loops_of(read), stage.parallel)))
    own_element = Load(read.type, source, stage.parallel)
    moved = moved.with_formulas(transform(moved.formulas, lambda node: value if node is own_element else node))
    last = stage.parallel[-1]
    if last not in moved.reduced or (isinstance(last.extent, int) and last.extent < _SHORTEST_RIDDEN):
        return None
    if any(set(rider.stage.reduced) != set(moved.reduced) for rider in host.riders):
        return None
    return host._replace(riders=(*host.riders, Link(moved, work.link.results)))
