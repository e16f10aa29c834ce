"""Branches, loops and calls.

Inside a loop nest a condition or a bound may differ from point to point. Then every path runs, for its own points.
"""

import secrets
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from anyshape.dialects import builtin, cf, flow, func, scf, tensor
from anyshape.dialects.functions import Function, FunctionCall
from anyshape.interpret.conversions import Array, signed, unsigned, wrapped
from anyshape.interpret.frame import Frame, Held, Output, choose, executes
from anyshape.interpret.tensors import write_slice
from anyshape.ir import Block, Operation, Region
from anyshape.ir.interfaces import Branch


def run_region(frame: Frame, region: Region, arguments: Sequence[Held]) -> list[Held]:
    block = region.entry
    while True:
        results = frame.run(block, arguments)
        if not isinstance(branch := block.terminator, Branch):
            return results
        taken = _successor_taken(frame, branch)
        block, arguments = branch.successors[taken], frame.read(branch.forwarded(taken))


def _successor_taken(frame: Frame, branch: Branch) -> int:
    if isinstance(branch, cf.CondBr):
        return 0 if frame.use(branch.condition) else 1
    if isinstance(branch, cf.Switch):
        (flag,) = frame.integers([branch.flag])
        return next((number for number, (value, _) in enumerate(branch.cases, 1) if value == flag), 0)
    return 0


def symbol(user: Operation, name: str) -> Operation:
    module = next(op for op in user.ancestors() if isinstance(op, builtin.Module))
    return module.symbols()[name]


@executes(FunctionCall, func.CallIndirect)
def _call(frame: Frame, op: FunctionCall | func.CallIndirect) -> list[Held]:
    name = op.callee if isinstance(op, FunctionCall) else str(frame[op.callee].data)
    callee = symbol(op, name)
    assert isinstance(callee, Function)
    if not callee.is_declaration:
        return run_region(Frame(frame), callee.region, frame.read(op.arguments))
    if name == "anyshape.entropy":
        return [Held(np.array(secrets.randbits(63), np.int64))]
    raise op.error(f"calls @{name}, which has no body")


@executes(func.Constant)
def _function_value(frame: Frame, op: func.Constant) -> list[Held]:
    return [Held(np.array(op.value))]


@executes(flow.DispatchRegion)
def _dispatch(frame: Frame, op: flow.DispatchRegion) -> list[Held]:
    shapes, results = frame.shapes(op), frame.run(op.body)
    frame.require(
        op, shapes == [result.data.shape for result in results], "its results to have the sizes that it states"
    )
    return results


@executes(scf.ExecuteRegion)
def _execute_region(frame: Frame, op: scf.ExecuteRegion) -> list[Held]:
    return run_region(frame, op.region, ())


@executes(scf.IndexSwitch)
def _index_switch(frame: Frame, op: scf.IndexSwitch) -> list[Held]:
    return frame.run(op.block_for(*frame.integers([op.arg])))


def _run_for(frame: Frame, points: Array, block: Block, arguments: Sequence[Held], others: list[Held]) -> list[Held]:
    """What `block` yields at these points, and `others` elsewhere."""
    with frame.only(points):
        results = frame.run(block, arguments)
    return [choose(points, result, other) for result, other in zip(results, others or results)]


@executes(scf.If)
def _if(frame: Frame, op: scf.If) -> list[Held]:
    condition, results = frame.use(op.condition), list[Held]()
    for points, block in zip([condition, ~condition], op.branches):
        if frame.reaches(points):
            results = _run_for(frame, points, block, (), results)
    return results


@executes(scf.For)
def _for(frame: Frame, op: scf.For) -> list[Held]:
    reading, dtype = unsigned if op.unsigned_cmp else signed, frame[op.step].data.dtype
    start, stop, step = (reading(frame.use(value)) for value in (op.lower_bound, op.upper_bound, op.step))
    frame.require(op, step > 0, "a positive step")
    carried, index, running = frame.read(op.init_args), start, start < stop
    while frame.reaches(running):
        carried = _run_for(frame, running, op.body, [Held(wrapped(index, dtype)), *carried], carried)
        running = running & (unsigned(stop - index) > unsigned(step))  # Unlike the next index, this cannot overflow.
        index = index + step
    return carried


@executes(scf.While)
def _while(frame: Frame, op: scf.While) -> list[Held]:
    carried, passed, running = frame.read(op.inits), list[Held](), np.array(True)
    while True:
        passed = _run_for(frame, running, op.before, carried, passed)
        with frame.only(running):
            running = np.asarray(running & frame.use(passed[0]))
        if not frame.reaches(running):
            return passed[1:]
        carried = _run_for(frame, running, op.after, passed[1:], carried)


def _points(frame: Frame, op: scf.Forall | scf.Parallel) -> Iterator[list[Held]]:
    starts, stops, steps = map(frame.integers, (op.lower_bound, op.upper_bound, op.step))
    frame.require(op, all(step > 0 for step in steps), "positive steps")
    for point in product(*map(range, starts, stops, steps)):
        yield [Held(np.array(index, np.int64)) for index in point]


@executes(scf.Forall)
def _forall(frame: Frame, op: scf.Forall) -> list[Held]:
    """Every iteration reads the shared outputs as they were before the loop."""
    initial = frame.read(op.outputs)
    outputs = dict(zip(op.iter_args, map(Output, initial)))
    for point in _points(frame, op):
        frame.run(op.body, point + initial)
        for write in op.in_parallel.body:
            assert isinstance(write, tensor.WriteSlice)
            write_slice(frame, write, outputs[write.dest])
    return [output.held for output in outputs.values()]


@executes(scf.Parallel)
def _parallel(frame: Frame, op: scf.Parallel) -> list[Held]:
    totals = frame.read(op.init_vals)
    for point in _points(frame, op):
        terms = zip(totals, frame.run(op.body, point))
        totals = [frame.run(region.entry, pair)[0] for region, pair in zip(op.reduce.reductions, terms)]
    return totals
