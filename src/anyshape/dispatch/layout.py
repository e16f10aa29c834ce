"""Chooses the order of the axes of each stored tensor. Every tensor is then dense and row-major."""

from anyshape.formulas.indices import Loop, coefficient, loops_in, points
from anyshape.formulas.nodes import Load, Node, as_node, loads_in, loops_of
from anyshape.formulas.stages import Stage, is_fixed, reads_only_constants
from anyshape.ir import types

_MANY_CHANNELS = 8
_FEW_FEATURES = 4
_LONG_SUM = 128
_WHOLE_VECTOR = 16


def preferred_order(stage: Stage) -> tuple[Loop, ...]:
    """A contraction's columns go last, which makes convolutions channels-last. Any other stage follows its input."""
    if (product := stage.contraction) is None:
        leader = leading_load(stage, stage.parallel)
        return stage.parallel if leader is None else ordered_as_in(leader, stage.parallel)
    leader = next(iter(loads_in([product.left])), None)
    batch, rows = (loops if leader is None else ordered_as_in(leader, loops) for loops in (product.batch, product.rows))
    return (
        (*rows, *batch, *product.columns) if reads_only_constants(product.right) else (*batch, *rows, *product.columns)
    )


def leading_load(stage: Stage, loops: tuple[Loop, ...]) -> Load | None:
    """The first load that all of `loops` move, and whose last index does not depend on data."""
    moved = (load for load in stage.loads if loops_of(load).issuperset(loops))
    return next((load for load in moved if load.indices and not isinstance(load.indices[-1], Node)), None)


def is_transposition(stage: Stage) -> bool:
    """Whether `stage` is elementwise, and reads along one loop but writes along another."""
    is_simple = len(stage.values) == 1 and not stage.reduced and len(stage.parallel) > 1
    return is_simple and preferred_order(stage)[-1] is not stage.parallel[-1]


def channel_axis(reader: Stage, image: Load) -> int | None:
    """If `reader` is a convolution of `image` over many channels, their axis, which it would like to be the last."""
    if reader.contraction is None or image.children or not any(len(loops_in(index)) > 1 for index in image.sizes):
        return None
    for axis, index in enumerate(image.sizes):
        summed = points([loop for loop in loops_in(index) if loop in reader.reduced])
        if isinstance(summed, int) and summed >= _MANY_CHANNELS and loops_in(index).isdisjoint(reader.contraction.rows):
            return axis
    return None


def has_few_features(stage: Stage) -> bool:
    """Whether it is a product whose weights have so few columns that vectors do better to run along each sum."""
    product = stage.contraction
    if not (product and product.loads and is_fixed(product.right)) or product.batch:
        return False
    left, depth, columns = product.loads[0], points(stage.reduced), points(product.columns)
    run = points(loops_in(sum(left.sizes[-1:])).intersection(stage.reduced))
    if not (left.type is types.f32 and isinstance(run, int) and isinstance(depth, int) and isinstance(columns, int)):
        return False
    return columns <= _FEW_FEATURES and depth >= _LONG_SUM and run % _WHOLE_VECTOR == 0


def ordered_as_in(load: Load, loops: tuple[Loop, ...]) -> tuple[Loop, ...]:
    def place(loop: Loop) -> tuple[int, bool]:
        axis = max((axis for axis, moving in enumerate(by_axis) if loop in moving), default=-1)
        return axis, axis >= 0 and not isinstance(index := load.indices[axis], Node) and coefficient(index, loop) == 1

    by_axis = [loops_of(as_node(index)) for index in load.indices]
    return tuple(sorted(loops, key=place))
