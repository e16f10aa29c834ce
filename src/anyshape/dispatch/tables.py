"""Finds the small operands of a stage that are worth laying out again, so that its vectors read them in runs."""

from itertools import permutations

from anyshape.dispatch.layout import has_few_features, ordered_as_in
from anyshape.formulas.indices import Loop, is_within, loops_in, points
from anyshape.formulas.nodes import Load, always_computed, loads_in, loops_of, postorder
from anyshape.formulas.stages import Stage, elements_of, is_fixed
from anyshape.shapes import Shapes

Tables = dict[Load, tuple[Loop, ...]]
"""For each load, the loops that are the axes of its copy."""

_FEW_MEMBERS = {count for count in range(2, 48) if count % 16}
"""Runs of these lengths leave much of a vector idle."""


def tables_for(stage: Stage, shapes: Shapes) -> Tables:
    if stage.contraction:
        return _no_larger(_weights_along_sums(stage, stage.contraction.columns)) if has_few_features(stage) else {}
    if not stage.parallel:
        return {}
    return _no_larger(_weights_along_sums(stage, ()) | _turned_constants(stage)) | _spread_over_groups(stage, shapes)


def _no_larger(constants: Tables) -> Tables:
    """A copy of what a sliding window reads would hold each element once for each window."""
    return {
        load: loops
        for load, loops in constants.items()
        if isinstance(size := points(loops), int) and size <= elements_of(load.source).array.size
    }


def _weights_along_sums(stage: Stage, features: tuple[Loop, ...]) -> Tables:
    """The weights of each feature should be in the order of what they multiply."""
    for data, weights in permutations(stage.factors or (), 2):
        leader = next((load for load in loads_in([data]) if not is_fixed(load)), None)
        if leader and isinstance(weights, Load) and is_fixed(weights):
            loops = features + ordered_as_in(leader, stage.reduced)
            if loops_of(weights) == set(loops) and weights.indices != loops:
                return {weights: loops}
    return {}


def _turned_constants(stage: Stage) -> Tables:
    """A constant such as a depthwise filter should run along the stage's last axis."""
    tables, lane = {}, stage.parallel[-1]
    for load in postorder(stage.formulas, always_computed):
        if isinstance(load, Load) and is_fixed(load) and any(lane in loops_in(index) for index in load.sizes[:-1]):
            moving = loops_of(load)
            if 1 < len(moving) < len(stage.loops):
                tables[load] = tuple([loop for loop in stage.reduced + stage.parallel if loop in moving])
    return tables


def _spread_over_groups(stage: Stage, shapes: Shapes) -> Tables:
    """What is given for each group of a few channels is repeated for each channel, so that vectors span groups."""
    if stage.reduced or len(stage.parallel) < 3:
        return {}
    group, member = stage.parallel[-2:]
    if not (isinstance(group.extent, int) and member.extent in _FEW_MEMBERS):
        return {}
    tables = {}
    for load in stage.loads:
        if (moving := loops_of(load)) & {group, member} == {group}:
            tables[load] = tuple([loop for loop in stage.parallel if loop in moving or loop is member])
            is_in_range = not load.children and all(map(is_within, load.sizes, shapes.shape(load.tensor)))
            if tables[load] == stage.parallel or not is_in_range:
                return {}
    return tables
