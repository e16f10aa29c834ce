"""Plans a kernel: turns a chain of stages into steps on one tile, and places the tensors between them in scratch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from anyshape.dialects import arith
from anyshape.dispatch.chains import Link, shared_loops
from anyshape.dispatch.layout import leading_load, ordered_as_in
from anyshape.formulas.indices import Loop, points, row_major_strides
from anyshape.formulas.nodes import (
    Accumulator,
    Buffer,
    Check,
    Load,
    Node,
    Source,
    as_node,
    compute,
    loads_in,
    postorder,
    transform,
)
from anyshape.ir.elements import element_bytes
from anyshape.ir.types import Type
from anyshape.schedule.fused_products import with_fused_products
from anyshape.schedule.nests import as_transposition, as_turned_tile, merged, vectorized
from anyshape.schedule.packing import Narrowing, Storing, looks_up_rows
from anyshape.schedule.prefetching import with_prefetches
from anyshape.schedule.products import factors_of, plan_product
from anyshape.schedule.steps import CACHE_LINE, Machine, Nest, Product, Step
from anyshape.schedule.streaming import with_streaming
from anyshape.schedule.works import Work, works_of
from anyshape.symbolic.sizes import Size, Symbol

TILE_ROWS = Symbol("tile_rows", 1)
"""How many rows a tile's scratch has room for."""
_CACHE_WAY = 4096
_LONGEST_WHOLE_RUN = 1024


class Scratch(NamedTuple):
    """Where a tensor lies in a tile's scratch: in which part, and how many bytes apart its rows are."""

    part: int
    row_step: Size


@dataclass
class Kernel:
    batches: Size
    rows: Size
    """In each batch. A tile stays within one, because each batch has its own right factors."""
    steps: list[Step] = field(default_factory=list)
    scratch: dict[Buffer, Scratch] = field(default_factory=dict)
    scratch_widths: list[Size] = field(default_factory=list)
    """The bytes per row of each part of the scratch. Tensors that are never live together share one."""
    packed: dict[Buffer, tuple[Buffer, Storing]] = field(default_factory=dict)
    """For each buffer of packed weights, the constant that it is made from, and how."""

    @property
    def results_per_row(self) -> Size:
        """0 if the kernel has nothing to give or to check, however many rows it has."""
        if any(isinstance(node, Check) for step in self.steps for node in postorder(step.values)):
            return 1
        giving = (step for step in self.steps if any(target.source not in self.scratch for target in step.targets))
        return sum(points(step.columns) for step in giving)


def plan_kernel(links: Sequence[Link], narrowed: Mapping[Buffer, Type], machine: Machine) -> Kernel:
    """`narrowed` has the type in which each constant may be packed."""
    shared = shared_loops(links)
    is_batch = [
        any(link.stage.contraction and loops[k] in link.stage.contraction.batch for link, loops in zip(links, shared))
        for k in range(len(shared[0]))
    ]
    order = sorted(range(len(is_batch)), key=lambda k: not is_batch[k])
    shared = [tuple([loops[k] for k in order]) for loops in shared]

    def with_rows(count: int) -> Kernel:
        batches, rows = shared[0][: sum(is_batch)], shared[0][sum(is_batch) : count]
        planner = _Planner(Kernel(points(batches), points(rows)), narrowed, machine)
        return planner.plan(works_of(links, [loops[:count] for loops in shared]), is_alone=len(links) == 1)

    kernel = with_rows(len(order))
    return with_rows(len(order) - 1) if _has_short_runs(kernel.steps) else kernel


def _has_short_runs(steps: Sequence[Step]) -> bool:
    """Whether the last shared loop, such as one over channels, is better kept whole: a tile that may begin anywhere
    in a short loop spends more on finding its place and on masks than on the work."""

    def is_short(size: Size) -> bool:
        return isinstance(size, int) and size <= _LONGEST_WHOLE_RUN

    nests = [step for step in steps if isinstance(step, Nest) and is_short(points(step.columns + step.reduced))]
    return len(nests) == len(steps) and any(
        nest.rows[1:] and nest.lane in (nest.rows[-1], None) and is_short(nest.rows[-1].extent) for nest in nests
    )


class _Planner:
    def __init__(self, kernel: Kernel, narrowed: Mapping[Buffer, Type], machine: Machine) -> None:
        self.kernel = kernel
        self.narrowed = narrowed
        self.machine = machine
        self.strides: dict[Buffer, Sequence[Size]] = {}
        self.scratch: dict[Buffer, tuple[Size, Size]] = {}
        """The bytes that a row takes up, and the bytes from one row to the next."""
        self.homes: dict[Source, Source] = {}
        """For each tensor that is written over another, that one."""

    def plan(self, works: Sequence[Work], is_alone: bool) -> Kernel:
        for position, work in enumerate(works):
            read_later = {load.source for later in works[position + 1 :] for load in later.loads}
            self._add(work, read_later, is_alone)
        self._place_scratch()
        self.kernel.steps = with_streaming(with_prefetches([*map(self._fused, self.kernel.steps)]), self.machine)
        return self.kernel

    def _fused(self, step: Step) -> Step:
        folds = step.values[: len(step.inputs)] if isinstance(step, Nest) and step.lane in step.reduced else ()
        return step.with_formulas(partial(with_fused_products, kept=folds)) if self.machine.has_fma else step

    def _add(self, work: Work, read_later: set[Source], is_alone: bool) -> None:
        stage, rows, axes = work.stage, work.rows, work.link.stage.parallel
        results = [result for result in work.link.results if isinstance(result, Buffer)]
        for result in results:
            if result.role == "scratch":
                self._lay_out(result, axes, rows, may_interleave=not factors_of(stage))
                if len(results) == 1 and (spent := self._spent_input(work, result, read_later)):
                    self.homes[result] = self.homes.get(spent, spent)
        targets = tuple([Load(result.element, result, axes) for result in results])
        if factors_of(stage):
            stores = targets, work.epilogue
            self.kernel.steps.append(plan_product(stage, rows, stores, self._flatten, self._pack, self.machine))
            return
        if work.riders:
            self.kernel.steps.append(self._with_riders(work, targets))
            return
        columns = tuple([loop for loop in axes if loop not in rows])
        leader = leading_load(stage, stage.reduced) if stage.folds else None
        reduced = stage.reduced if leader is None else ordered_as_in(leader, stage.reduced)
        nest = merged(Nest(rows, columns, reduced, targets, stage.values, stage.inits).with_formulas(self._flatten))
        if is_alone and (transposition := as_transposition(nest)):
            self.kernel.batches, self.kernel.rows = 1, points(transposition.rows)
            self.kernel.steps.append(transposition)
        else:
            is_last = results[0].role != "scratch" and any(isinstance(step, Product) for step in self.kernel.steps)
            self.kernel.steps.append((is_last and as_turned_tile(nest)) or vectorized(nest, self.machine))

    def _with_riders(self, work: Work, targets: tuple[Load, ...]) -> Nest:
        totals: list[Load] = []
        values: list[Node] = []
        inits: list[Node] = []
        for position, rider in enumerate(work.riders):
            (result,), (fold,) = rider.results, rider.stage.folds or ()
            assert isinstance(result, Buffer)
            if result.role == "scratch":
                self._lay_out(result, rider.stage.parallel, work.rows, may_interleave=True)
            totals.append(Load(result.element, result, rider.stage.parallel))
            values.append(compute(fold.kind, Accumulator(result.element, position), fold.term))
            inits += rider.stage.inits
        own = [loop for loop in work.stage.parallel if loop not in work.rows]
        reduced = tuple([loop for loop in own if loop in work.riders[0].stage.reduced])
        columns = tuple([loop for loop in own if loop not in reduced])
        nest = Nest(work.rows, columns, reduced, (*totals, *targets), (*values, *work.stage.values), tuple(inits))
        nest = merged(nest.with_formulas(self._flatten))
        return replace(nest, lane=nest.reduced[-1])

    def _spent_input(self, work: Work, result: Buffer, read_later: set[Source]) -> Source | None:
        """Scratch that `result` can be written over, element by element. That halves what must stay in cache."""
        if work.stage.reduced and not factors_of(work.stage):
            return None
        own_place, summed = work.link.stage.parallel, work.stage.loads if work.stage.reduced else []
        read_elsewhere = {load.source for load in work.loads if load.indices != own_place or load in summed}
        for load in work.loads:
            if (
                isinstance(spent := load.source, Buffer)
                and spent in self.scratch
                and spent not in read_later | read_elsewhere
            ):
                is_alike = (self.strides[spent], self.scratch[spent]) == (self.strides[result], self.scratch[result])
                if is_alike and spent.element is result.element:
                    return spent
        return None

    def _lay_out(self, buffer: Buffer, axes: Sequence[Loop], rows: Sequence[Loop], may_interleave: bool) -> None:
        """Rows go outermost, each on its own cache lines, unless the stage's innermost axis is a row loop."""
        size = element_bytes(buffer.element)
        columns = [loop for loop in axes if loop not in rows]
        width = points(columns)
        column_step: Size = 1
        row_step: Size
        if columns and rows and axes[-1] is rows[-1] and may_interleave:
            column_step, row_step = TILE_ROWS, 1
        else:
            line = CACHE_LINE // size
            if not (isinstance(width, int) and width < line):
                width = (width + line - 1) // line * line
            if isinstance(width, int) and width * size % _CACHE_WAY == 0:
                width += line  # Otherwise the rows of a register tile would all compete for one set of the cache.
            row_step = width
        strides: dict[Loop, Size] = {}
        for loops, unit in ((rows, row_step), (columns, column_step)):
            strides |= {loop: unit * step for loop, step in zip(loops, row_major_strides([k.extent for k in loops]))}
        self.strides[buffer] = [strides[loop] for loop in axes]
        self.scratch[buffer] = width * size, row_step * size

    def _flatten(self, formulas: Sequence[Node]) -> Sequence[Node]:
        def flat(node: Node) -> Node:
            if not (isinstance(node, Load) and isinstance(node.source, Buffer)):
                return node
            steps = list(zip(node.indices, self.strides.get(node.source, node.source.strides), strict=True))
            offset = sum(index * step for index, step in steps if not isinstance(index, Node))
            varying = [compute(arith.MulI, index, as_node(step)) for index, step in steps if isinstance(index, Node)]
            if looks_up_rows(node) and self.narrowed.get(node.source, node.type) is not node.type:
                table = self._pack(node.source, Narrowing)
                return compute(arith.ExtF, Load(table.element, table, (offset, *varying)), type=node.type)
            return Load(node.type, self.homes.get(node.source, node.source), (offset, *varying))

        return transform(formulas, flat)

    def _pack(self, constant: Buffer, packing: Callable[[Type], Storing]) -> Buffer:
        element = self.narrowed[constant]
        origin, known = (constant, packing(element)), self.kernel.packed
        packed = next((held for held in known if known[held] == origin), Buffer(-1 - len(known), element, "constant"))
        known[packed] = origin
        return packed

    def _place_scratch(self) -> None:
        kernel = self.kernel
        last_use = {load.source: step for step in kernel.steps for load in loads_in(step.formulas)}
        parts: list[Buffer] = []
        live: set[Buffer] = set()
        for step in kernel.steps:
            for buffer in dict.fromkeys(target.source for target in step.targets):
                if not (isinstance(buffer, Buffer) and buffer in self.scratch) or buffer in kernel.scratch:
                    continue
                width, row_step = self.scratch[buffer]
                free = (
                    k for k, held in enumerate(parts) if held not in live and self.scratch[held] == (width, row_step)
                )
                part = next(free, len(parts))
                parts[part : part + 1], kernel.scratch_widths[part : part + 1] = [buffer], [width]
                kernel.scratch[buffer] = Scratch(part, row_step)
                live.add(buffer)
            live = {buffer for buffer in live if last_use[buffer] is not step}
