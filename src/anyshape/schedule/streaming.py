"""Chooses the step that may store around the caches. An ordinary store first reads its line from memory."""

from collections.abc import Sequence
from dataclasses import replace

from anyshape.formulas.indices import Loop, coefficient, points
from anyshape.formulas.nodes import is_index_test, loads_in, postorder
from anyshape.ir.elements import element_bytes
from anyshape.schedule.nests import cost
from anyshape.schedule.prefetching import is_streamed
from anyshape.schedule.steps import CACHE_LINE, Machine, Nest, Step
from anyshape.symbolic.conditions import Condition, all_of, any_of, at_most, equal, less
from anyshape.symbolic.sizes import select

_MOST_COST = 40
"""A longer formula gives memory time to keep up."""
_LONG_RUN_BYTES = 64 << 10


def with_streaming(steps: Sequence[Step], machine: Machine) -> list[Step]:
    """Only the last step may, because no other in its kernel reads what it stores."""
    *earlier, last = steps
    nests = [step for step in steps if isinstance(step, Nest)]
    if not (machine.can_stream and len(nests) == len(steps) and isinstance(last, Nest) and last.lane):
        return list(steps)
    read = {load.source: load for nest in nests for load in loads_in(nest.values) if is_streamed(load, nest)}
    traffic = sum(element_bytes(load.type) for load in (*read.values(), *last.targets))
    is_large = less(2 * machine.l3_bytes // traffic, points(last.rows + last.columns))
    pays = _is_light_run(last, last.lane) and all_of(is_large, _fills_its_lines(last, last.lane))
    return [*earlier, replace(last, streams=select(pays, 1, 0))]


def _fills_its_lines(nest: Nest, lane: Loop) -> Condition:
    """A line that is only partly stored has to be waited for, so those must be rare."""
    run = lane.extent * element_bytes(nest.targets[0].type)
    return any_of(equal(run % CACHE_LINE, 0), at_most(_LONG_RUN_BYTES, run))


def _is_light_run(nest: Nest, lane: Loop) -> bool:
    if nest.reduced or [coefficient(target.sizes[0], lane) for target in nest.targets] != [1]:
        return False
    return cost(nest.values) <= _MOST_COST and not any(map(is_index_test, postorder(nest.values)))
