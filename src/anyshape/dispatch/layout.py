"""Chooses the order of the axes of each stored tensor. Every tensor is then dense and row-major."""

from anyshape.formulas.indices import Loop, coefficient, loops_in
from anyshape.formulas.nodes import Load, loads_in, loops_of
from anyshape.formulas.stages import Stage, reads_only_constants


def preferred_order(stage: Stage) -> tuple[Loop, ...]:
    """A contraction's columns go last, which makes convolutions channels-last. Any other stage follows its input."""
    if (product := stage.contraction) is None:
        everywhere = (load for load in stage.loads if loops_of(load).issuperset(stage.parallel) and not load.children)
        leader = next(everywhere, None)
        return stage.parallel if leader is None else ordered_as_in(leader, stage.parallel)
    leader = next(iter(loads_in([product.left])), None)
    batch, rows = (loops if leader is None else ordered_as_in(leader, loops) for loops in (product.batch, product.rows))
    return (
        (*rows, *batch, *product.columns) if reads_only_constants(product.right) else (*batch, *rows, *product.columns)
    )


def is_transposition(stage: Stage) -> bool:
    """Whether `stage` is a copy that reads along one loop and writes along another."""
    is_copy = len(stage.values) == 1 and isinstance(stage.values[0], Load) and not stage.reduced
    return is_copy and len(stage.parallel) > 1 and preferred_order(stage)[-1] is not stage.parallel[-1]


def ordered_as_in(load: Load, loops: tuple[Loop, ...]) -> tuple[Loop, ...]:
    def place(loop: Loop) -> tuple[int, bool]:
        axis = max((axis for axis, index in enumerate(load.sizes) if loop in loops_in(index)), default=-1)
        return axis, axis >= 0 and coefficient(load.sizes[axis], loop) == 1

    return tuple(sorted(loops, key=place))
