"""Chooses the steps that fetch a chain's inputs for the next tile, so that memory is busy while they compute."""

from collections.abc import Sequence
from dataclasses import replace

from anyshape.formulas.indices import coefficient, loops_in
from anyshape.formulas.nodes import Buffer, Load, at, loads_in
from anyshape.schedule.nests import cost
from anyshape.schedule.steps import Nest, Step


def with_prefetches(steps: Sequence[Step]) -> list[Step]:
    """The first step would wait for memory. Later ones that walk rows of the same shape share its fetches."""
    first, *later = steps
    if not (isinstance(first, Nest) and first.rows and first.lane):
        return list(steps)
    streamed = [load for load in loads_in(first.values) if _is_streamed(load, first)]
    alike = [step for step in later if isinstance(step, Nest) and _extents(step) == _extents(first)]
    alike.sort(key=lambda step: -cost(step.values))
    fetching: dict[Step, Step] = {}
    for k, step in enumerate(alike):
        same_place = dict(zip((*first.rows, first.lane), (*step.rows, step.lane or 0)))
        fetching[step] = replace(step, fetched=tuple(loads_in(at(streamed[k :: len(alike)], same_place))))
    return [fetching.get(step, step) for step in steps]


def _extents(nest: Nest) -> list[object]:
    return [loop and loop.extent for loop in (*nest.rows, nest.lane)]


def _is_streamed(load: Load, nest: Nest) -> bool:
    """Whether each row reads a run of its own from outside the chain."""
    if load.children or not nest.lane or (isinstance(load.source, Buffer) and load.source.role == "scratch"):
        return False
    (address,) = load.sizes
    is_run = coefficient(address, nest.lane) == 1 and loops_in(address) <= {*nest.rows, nest.lane}
    return is_run and bool(coefficient(address, nest.rows[-1]))
