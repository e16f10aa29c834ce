"""Chooses the steps that fetch a chain's inputs for the next tile, so that memory is busy while they compute."""

from collections.abc import Sequence
from dataclasses import replace

from anyshape.formulas.indices import Loop, coefficient, loops_in
from anyshape.formulas.nodes import Buffer, Load, at, loads_in
from anyshape.schedule.nests import cost
from anyshape.schedule.steps import Nest, Step
from anyshape.symbolic.sizes import Size


def with_prefetches(steps: Sequence[Step]) -> list[Step]:
    """The first step would wait for memory. Later ones that walk rows of the same shape share its fetches."""
    first, *later = steps
    if not (isinstance(first, Nest) and _runs_along_rows(first)):
        return list(steps)
    streamed = [load for load in loads_in(first.values) if is_streamed(load, first)]
    nests = [step for step in later if isinstance(step, Nest) and _runs_along_rows(step)]
    alike = [nest for nest in nests if _extents(nest) == _extents(first)]
    alike.sort(key=lambda step: -cost(step.values))
    fetching: dict[Step, Step] = {}
    for k, step in enumerate(alike):
        same_place = dict(zip(_loops(first), _loops(step)))
        fetching[step] = replace(step, fetched=tuple(loads_in(at(streamed[k :: len(alike)], same_place))))
    return [fetching.get(step, step) for step in steps]


def _runs_along_rows(nest: Nest) -> bool:
    """Whether each vector lies within one row. Only then do two steps' lanes stand for the same elements."""
    return bool(nest.rows) and nest.lane in nest.columns + nest.reduced


def _loops(nest: Nest) -> list[Loop]:
    return [loop for loop in (*nest.rows, nest.lane) if loop]


def _extents(nest: Nest) -> list[Size]:
    return [loop.extent for loop in _loops(nest)]


def is_streamed(load: Load, nest: Nest) -> bool:
    """Whether each row reads a run of its own from outside the chain."""
    if (
        load.children
        or not (nest.lane and nest.rows)
        or (isinstance(load.source, Buffer) and load.source.role == "scratch")
    ):
        return False
    (address,) = load.sizes
    is_run = coefficient(address, nest.lane) == 1 and loops_in(address) <= {*nest.rows, nest.lane}
    return is_run and bool(coefficient(address, nest.rows[-1]))
