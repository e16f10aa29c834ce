"""Chooses the step that may store around the caches. An ordinary store first reads its line from memory."""

from collections.abc import Sequence
from dataclasses import replace

from anyshape.formulas.indices import coefficient
from anyshape.formulas.nodes import is_index_test, loads_in, postorder
from anyshape.ir.elements import element_bytes
from anyshape.schedule.nests import cost
from anyshape.schedule.prefetching import is_streamed
from anyshape.schedule.steps import Nest, Step

_MOST_COST = 40
"""A longer formula gives memory time to keep up."""


def with_streaming(steps: Sequence[Step]) -> list[Step]:
    """Only the last step may, because no other in its kernel reads what it stores."""
    *earlier, last = steps
    nests = [step for step in steps if isinstance(step, Nest)]
    if not (isinstance(last, Nest) and len(nests) == len(steps) and _is_light_run(last)):
        return list(steps)
    read = {load.source: load for nest in nests for load in loads_in(nest.values) if is_streamed(load, nest)}
    return [*earlier, replace(last, traffic=sum(element_bytes(load.type) for load in (*read.values(), *last.targets)))]


def _is_light_run(nest: Nest) -> bool:
    if nest.reduced or not nest.lane or [coefficient(target.sizes[0], nest.lane) for target in nest.targets] != [1]:
        return False
    return cost(nest.values) <= _MOST_COST and not any(map(is_index_test, postorder(nest.values)))
