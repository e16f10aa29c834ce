"""Emits the function that runs a kernel. It decides from the run-time sizes how to cut the work up, and who does it.

With enough rows, each thread takes whole tiles through every step. With too few, there is one tile, and the threads
share each step in turn. Both ways run the same code, and give the same result.
"""

from collections.abc import Sequence
from typing import NamedTuple

from anyshape.codegen import abi, elements, llvm
from anyshape.codegen.faults import Faults, Scalar, reserve, return_if_failed
from anyshape.codegen.kernels.loops import Tile
from anyshape.codegen.kernels.nests import shares_columns
from anyshape.codegen.kernels.points import Point
from anyshape.codegen.kernels.steps import Steps
from anyshape.codegen.llvm import I32, I64, PTR, Function, Record, Struct, Value
from anyshape.codegen.sizes import ceil_divide, checked_product, round_up
from anyshape.formulas.nodes import Buffer, Outer, Source
from anyshape.schedule.kernels import TILE_ROWS, Kernel
from anyshape.schedule.steps import Machine, Nest, Product, Step
from anyshape.schedule.tiling import MOST_PRODUCT_ROWS, cycles, tiling
from anyshape.symbolic.sizes import Symbol

SCRATCH_SLOT = 0
"""Kernels do not nest, so one slot of each thread serves them all."""
_CYCLES_PER_THREAD = 3000
"""The least work that is worth handing to another thread."""
_CYCLES_PER_TASK = 40_000
_TASKS_PER_THREAD = 8
_LONGEST_TASK = 1 << 28
"""In cycles. Ctrl-C is noticed only between tasks."""
_ROWS_PER_THREAD = 32
"""With fewer, a thread would spend its time reading large right factors, so the threads divide those instead."""
_ROWS_PER_PANEL = 32
"""A few panels do not divide evenly, so they are shared only where the rows are fewer still."""
_FAIR_WITHIN = 16
"""Columns divide evenly enough if one part in so many is missing from the last panels."""
_EVERY_STEP = -1

_PLAN = Struct(arguments=PTR, fault=I64, scratch=PTR, tile_rows=I64, tiles_per_batch=I64, step=I64, parts=I64)


class Parameters(NamedTuple):
    """What a launcher is given, in this order and in eight bytes each."""

    buffers: Sequence[Buffer]
    sizes: Sequence[Symbol]
    scalars: Sequence[Outer]


class Launcher:
    """`function(worker, arguments, fault)` runs the kernel and gives the status. `fault` is for a lack of scratch."""

    def __init__(
        self,
        kernel: Kernel,
        parameters: Parameters,
        steps: Steps,
        faults: Faults,
        machine: Machine,
        module: llvm.Module,
    ) -> None:
        self.kernel, self.parameters, self.steps, self.faults, self.machine = kernel, parameters, steps, faults, machine
        self.tiling = tiling(kernel, machine)
        self.task = abi.task(module, "tile")
        self._emit_task(self.task)
        self.function = module.function("launch", I32, {"worker": PTR, "arguments": PTR, "fault": I64})
        self._emit_launch(self.function)

    def _unpack(self, worker: Value, arguments: Value) -> Point:
        buffers, sizes, scalars = self.parameters
        places = (arguments.at(k, I64) for k in range(sum(map(len, self.parameters))))
        return Point(
            worker.f,
            abi.Worker(worker),
            self.faults,
            {buffer: llvm.load(place, PTR) for buffer, place in zip(buffers, places)},
            {size: llvm.load(place, I64) for size, place in zip(sizes, places)},
            {node: Scalar(llvm.load(place, elements.register_type(node.type))) for node, place in zip(scalars, places)},
        )

    def _emit_launch(self, f: Function) -> None:
        worker, arguments, fault = f.arguments
        point, kernel = self._unpack(worker, arguments), self.kernel
        batches, rows = point.size(kernel.batches), point.size(kernel.rows)
        with f.when(batches.eq(0) | rows.eq(0) | point.size(kernel.results_per_row).eq(0), likely=False):
            f.return_(abi.OK)
        work = [point.size(cycles(step, kernel.rows, self.machine)) for step in kernel.steps]
        total = batches * sum(work[1:], work[0])
        threads = _worth(total, point.worker.threads())
        plan = _PLAN.on_stack(f)
        plan["arguments"], plan["fault"] = arguments, fault
        plan["scratch"], plan["step"], plan["parts"] = 0, _EVERY_STEP, 1
        # What one thread has computed is in its cache, so it does well to go on alone with a lesser step.
        divisible = sum((amount for step, amount in zip(kernel.steps, work) if _divides_a_row(step)), f.value(0))
        is_shared = (rows <= self._few_rows(point, threads)) & (divisible * 2 >= total)
        with f.when((threads > 1) & batches.eq(1) & is_shared):
            self._share_each_step(point, plan, rows, work)
            f.return_(abi.OK)
        tiles = self._cut_into_tiles(point, plan, threads, total)
        self._run(point, plan, batches * tiles, threads, total)
        f.return_(abi.OK)

    def _few_rows(self, point: Point, threads: Value) -> Value:
        """Up to so many, the threads do better to divide the columns."""
        panels_each = point.size(self.tiling.panels).divide("udiv", threads)
        rows = llvm.minimum(threads * _ROWS_PER_THREAD, panels_each * _ROWS_PER_PANEL)
        rows = llvm.minimum(rows, point.size(self.tiling.rows_to_share))
        rows = llvm.minimum(llvm.maximum(rows, threads - 1), MOST_PRODUCT_ROWS)
        return self._packs_less_by_columns(point, threads).select(MOST_PRODUCT_ROWS, rows)

    def _packs_less_by_columns(self, point: Point, threads: Value) -> Value:
        """Threads that divide the rows of a lone product would each pack all of its right factor."""
        step, *others = self.kernel.steps
        if others or not isinstance(step, Product) or step.is_packed or step.columns[1:]:
            return point.f.value(False)
        columns = point.size(step.columns[0].extent)
        return (round_up(columns, threads * step.width) - columns) * _FAIR_WITHIN <= columns

    def _cut_into_tiles(self, point: Point, plan: Record, threads: Value, work: Value) -> Value:
        """Fill in the plan, and give the number of tiles in each batch."""
        f, granule = point.f, self.tiling.granule
        batches, rows = point.size(self.kernel.batches), point.size(self.kernel.rows)
        most_rows = point.size(self.tiling.most_rows)
        plan["tile_rows"], plan["tiles_per_batch"] = rows, 1
        with f.when((threads > 1) | (rows > most_rows) | (work > _LONGEST_TASK)):
            # A product packs its right factor once for each tile, so it gets no more tiles than it needs.
            has_product = any(isinstance(step, Product) for step in self.kernel.steps)
            tasks = threads if has_product else _tasks(work, threads)
            tiles = llvm.maximum(ceil_divide(rows, most_rows), ceil_divide(tasks, batches))
            is_uneven = (batches < threads * 4) & (batches * tiles).divide("urem", threads).ne(0)
            tiles = is_uneven.select(round_up(tiles, threads), tiles)
            plan["tile_rows"] = tile_rows = llvm.minimum(round_up(ceil_divide(rows, tiles), granule), rows)
            plan["tiles_per_batch"] = ceil_divide(rows, tile_rows)
        return plan["tiles_per_batch"]

    def _share_each_step(self, point: Point, plan: Record, rows: Value, work: Sequence[Value]) -> None:
        f = point.f
        plan["tile_rows"], plan["tiles_per_batch"] = rows, 1
        if self.kernel.scratch:
            plan["scratch"] = _reserve_scratch(point, plan, self._scratch_offsets(point, rows)[-1])
        amounts = f.stack(len(work) * I64.bytes)
        for number, amount in enumerate(work):
            llvm.store(amounts.at(number, I64), amount)
        with f.loop(0, len(work)) as step:
            amount = llvm.load(amounts.at(step, I64), I64)
            threads = _worth(amount, point.worker.threads())
            plan["step"], plan["parts"] = step, _tasks(amount, threads)
            self._run(point, plan, plan["parts"], threads, amount)

    def _run(self, point: Point, plan: Record, count: Value, threads: Value, work: Value) -> None:
        f, is_long = point.f, work > _LONGEST_TASK
        with f.when(is_long, likely=False):
            point.worker.poll_soon()
        with f.when((threads > 1) | is_long):
            return_if_failed(point.worker.parallel_for(self.task, plan.pointer, count))
        with f.otherwise(), f.loop(0, count) as index:
            return_if_failed(f.call(self.task, point.worker.pointer, plan.pointer, index))
        if isinstance(last := self.kernel.steps[-1], Nest) and last.streams != 0:
            with f.when(point.size(last.streams).ne(0)):
                llvm.fence(f)

    def _scratch_offsets(self, point: Point, tile_rows: Value) -> list[Value]:
        """Where each part of the scratch starts, and then its whole size, or -1 if that overflows."""
        offsets, is_too_large = [point.f.value(0)], point.f.value(False)
        for width in self.kernel.scratch_widths:
            size = checked_product(point.f, [point.size(width), tile_rows])
            is_too_large |= size.compare("ugt", 1 << 56)
            offsets.append(offsets[-1] + round_up(size, abi.ALIGNMENT))
        return [*offsets[:-1], is_too_large.select(-1, offsets[-1])]

    def _emit_task(self, f: Function) -> None:
        worker, payload, index = f.arguments
        plan = _PLAN.at(payload)
        point = self._unpack(worker, plan["arguments"])
        only, parts, tile_rows, rows = plan["step"], plan["parts"], plan["tile_rows"], point.size(self.kernel.rows)
        is_whole = only.eq(_EVERY_STEP)
        number, part = is_whole.select(index, 0), is_whole.select(0, index)
        batch = f.value(0) if self.kernel.batches == 1 else number.divide("udiv", plan["tiles_per_batch"])
        start = (number - batch * plan["tiles_per_batch"]) * tile_rows
        first, height = batch * rows + start, llvm.minimum(tile_rows, rows - start)
        if self.kernel.scratch:
            point = self._with_scratch(point, plan, first)
        by_columns = Tile(first, first + height, part, parts)
        own_rows = by_columns.share(height)
        by_rows = Tile(first + own_rows.start, first + own_rows.stop, f.value(0), f.value(1))
        for position, step in enumerate(self.kernel.steps):
            tile = by_columns if isinstance(step, Product) else by_rows
            if isinstance(step, Nest) and shares_columns(step):
                tile = Tile(*((height < parts).select(a, b) for a, b in zip(by_columns, by_rows)))
            with f.when((is_whole | only.eq(position)) & (tile.first < tile.last)):
                return_if_failed(self.steps.call(step, point, tile))
        f.return_(abi.OK)

    def _with_scratch(self, point: Point, plan: Record, first_row: Value) -> Point:
        """Each pointer is to where row 0 would be, so that steps index scratch as they would a whole tensor."""
        f, offsets = point.f, self._scratch_offsets(point, plan["tile_rows"])
        scratch = f.variable(plan["scratch"])
        with f.when(scratch.value.eq(0)):
            scratch.value = _reserve_scratch(point, plan, offsets[-1])
        start, pointers = scratch.value, dict[Source, Value](point.pointers)
        for buffer, (part, row_step) in self.kernel.scratch.items():
            pointers[buffer] = start + (offsets[part] - first_row * point.size(row_step))
        point.pointers, point.symbols = pointers, {**point.symbols, TILE_ROWS: plan["tile_rows"]}
        return point


def _reserve_scratch(point: Point, plan: Record, size: Value) -> Value:
    return reserve(point.worker, point.worker.slot(SCRATCH_SLOT), size, plan["fault"])


def _divides_a_row(step: Step) -> bool:
    return isinstance(step, Product) or (isinstance(step, Nest) and shares_columns(step))


def _worth(work: Value, threads: Value) -> Value:
    """How many of `threads` so much work can keep busy."""
    return llvm.maximum(llvm.minimum(work.divide("udiv", _CYCLES_PER_THREAD), threads), 1)


def _tasks(work: Value, threads: Value) -> Value:
    """An equal number for each thread, and enough that one which falls behind can be helped."""
    each = llvm.minimum(work.divide("udiv", threads * _CYCLES_PER_TASK) + 1, _TASKS_PER_THREAD)
    return llvm.maximum(threads.eq(1).select(1, threads * each), work.divide("udiv", _LONGEST_TASK))
