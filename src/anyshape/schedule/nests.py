"""Shapes a step's loops: merges those that are contiguous, picks the one to vectorize, and unrolls small ones."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import product
from math import inf
from typing import TypeVar

from anyshape.dialects import arith, math
from anyshape.formulas.indices import Loop, coefficient, points
from anyshape.formulas.nodes import (
    Accumulator,
    Apply,
    Choose,
    Load,
    Node,
    at,
    compute,
    loads_in,
    loops_of,
    postorder,
    transform,
)
from anyshape.formulas.stages import folds_of
from anyshape.ir import Op
from anyshape.schedule.steps import Machine, Nest, Step, Transposition
from anyshape.symbolic.sizes import Size, Symbol

AStep = TypeVar("AStep", bound=Step)

LONGEST_SHORT_STEP = 4
"""Lanes so many elements apart are read with wide loads, rather than gathered."""
LONGEST_WEAVE = 4
_TYPICAL_EXTENT = 64
"""What a dynamic size is taken to be, where costs are compared."""
_MOST_UNROLLED_POINTS = 49
_MOST_UNROLLED_NODES = 800
_LONGEST_CHAIN = 7
_GATHER_COST_PER_LANE = 4
_LANE_SUM_COST = 12
_NARROWEST_TRANSPOSED = 4


def merged(step: AStep) -> AStep:
    """`step` with each pair of neighbouring loops that every index treats as one made into one."""
    for kind in ("rows", "columns", "reduced"):
        loops = list(getattr(step, kind))
        for position in reversed(range(len(loops) - 1)):
            outer, inner = loops[position : position + 2]
            if all(_steps_as_one(size, outer, inner) for node in postorder(step.formulas) for size in node.sizes):
                loops[position : position + 2] = [both := Loop(outer.extent * inner.extent)]
                step = _substituted(step, {outer: 0, inner: both})
        step = replace(step, **{kind: tuple(loops)})
    return step


def _steps_as_one(index: Size, outer: Loop, inner: Loop) -> bool:
    step = coefficient(index, inner)
    return step is not None and coefficient(index, outer) == step * inner.extent


def _substituted(step: AStep, values: dict[Symbol, Size]) -> AStep:
    return step.with_formulas(lambda formulas: at(formulas, values))


def as_transposition(nest: Nest) -> Transposition | None:
    """`nest` as a transposition, if it is one. That reorders its rows, so it must be a chain by itself."""
    source = next(
        (load for load in loads_in(nest.values) if loops_of(load) == set(nest.rows) and not load.children), None
    )
    if source is None or nest.reduced or nest.columns or len(nest.targets) > 1:
        return None
    sides = [[loop for loop in nest.rows if coefficient(side.sizes[0], loop) == 1] for side in (source, *nest.targets)]
    loops = [loop for along in sides if len(along) == 1 for loop in along]
    if len(set(loops)) != 2 or min(map(_typical, loops)) < _NARROWEST_TRANSPOSED:
        return None
    short, long = sorted(loops, key=lambda loop: loop.extent if isinstance(loop.extent, int) else inf)
    outer = [loop for loop in nest.rows if loop not in loops]
    return Transposition((*outer, long), (short,), (), nest.targets, nest.values, ())


def as_turned_tile(nest: Nest) -> Transposition | None:
    """`nest` as a transposition that keeps its rows, if it reads along its one column and writes along them."""
    if nest.reduced or not (len(nest.targets) == len(nest.columns) == 1 and nest.rows):
        return None
    (column,), (target,) = nest.columns, nest.targets
    moved = [load for load in loads_in(nest.values) if loops_of(load) >= {column, nest.rows[-1]}]
    is_turned = (
        {coefficient(load.sizes[0], column) for load in moved} == {1} == {coefficient(target.sizes[0], nest.rows[-1])}
    )
    is_worthwhile = is_turned and _typical(column) >= _NARROWEST_TRANSPOSED
    return Transposition(nest.rows, nest.columns, (), nest.targets, nest.values, ()) if is_worthwhile else None


def vectorized(nest: Nest, machine: Machine) -> Nest:
    may_reorder = nest.reduced and folds_of(nest.values) is not None
    candidates = [*reversed(nest.columns), *nest.rows[-1:], *(reversed(nest.reduced) if may_reorder else ())]
    lanes = machine.vector_bytes // 4
    lane = min([*candidates, None], key=lambda loop: _cost_per_point(nest, loop, lanes))
    nest = replace(nest, lane=lane)
    return (
        nest
        if lane in nest.reduced
        else _with_choices_unrolled(_with_interleaving_unrolled(_with_reduction_unrolled(nest)))
    )


def cost(formulas: Sequence[Node]) -> int:
    """About how many instructions it takes to compute them once."""
    return sum(map(_instructions, postorder(formulas)))


def _instructions(node: Node) -> int:
    if not isinstance(node, Apply):
        return isinstance(node, Load | Choose)
    if node.kind.__module__ == math.__name__ and node.kind not in (math.FPowI, math.Fma):
        return 16
    return 6 if node.kind is arith.DivF else 1


def _typical(loop: Loop) -> int:
    return max(loop.extent, 1) if isinstance(loop.extent, int) else _TYPICAL_EXTENT


def _cost_per_point(nest: Nest, lane: Loop | None, lanes: int) -> float:
    total = float(cost(nest.formulas))
    if lane is None:
        return total
    reduced_points = 1
    for loop in nest.reduced:
        reduced_points *= _typical(loop)
    for load in loads_in(nest.formulas):
        step, is_stored = coefficient(load.sizes[0], lane), load in nest.targets
        if isinstance(step, int) and 1 < step <= LONGEST_SHORT_STEP and not load.children and not is_stored:
            total += 2 * step
        elif is_stored and _interleaved_loops(nest, lane):
            total += 2
        elif step not in (0, 1) or lane in loops_of(*load.children):
            total += _GATHER_COST_PER_LANE * lanes / (reduced_points if is_stored else 1)
    vectors = -(-_typical(lane) // lanes)
    return total * vectors / _typical(lane) + (_LANE_SUM_COST / reduced_points if lane in nest.reduced else 0)


def _all_points(loops: Sequence[Loop], formulas: Sequence[Node], most_nodes: float) -> list[dict[Symbol, Size]]:
    """Every point of `loops`, or nothing if they are too many to write out."""
    count = points(loops)
    if not (loops and isinstance(count, int) and count <= _MOST_UNROLLED_POINTS):
        return []
    if not all(isinstance(loop.extent, int) for loop in loops) or count * len(postorder(formulas)) > most_nodes:
        return []
    return [dict(zip(loops, point)) for point in product(*(range(_typical(loop)) for loop in loops))] if count else []


def _with_reduction_unrolled(nest: Nest) -> Nest:
    """A small window, as in pooling, as one formula."""
    totals, window = nest.inputs, _all_points(nest.reduced, nest.values, _MOST_UNROLLED_NODES)
    if window and (folds := folds_of(nest.values)):
        terms = zip(*(at([fold.term for fold in folds], point) for point in window))
        totals = tuple([_folded(fold.kind, [init, *each]) for fold, init, each in zip(folds, totals, terms)])
        return replace(nest, reduced=(), values=totals, inputs=())
    for point in window:
        so_far: dict[Node, Node] = {Accumulator(total.type, k): total for k, total in enumerate(totals)}
        totals = transform(at(nest.values, point), lambda node: so_far.get(node, node))  # noqa: B023
    return replace(nest, reduced=(), values=totals, inputs=()) if window else nest


def _folded(kind: type[Op], terms: Sequence[Node]) -> Node:
    """In several short chains, since each step of one must wait for the last."""
    combine = partial(compute, kind)
    return reduce(
        combine, [reduce(combine, terms[k : k + _LONGEST_CHAIN]) for k in range(0, len(terms), _LONGEST_CHAIN)]
    )


def _with_choices_unrolled(nest: Nest) -> Nest:
    """Unrolling the small loops that choices depend on decides those choices, and shares work between the points."""
    choices = (
        node for node in postorder(nest.values) if isinstance(node, Choose) or getattr(node, "kind", 0) is arith.Select
    )
    decided = loops_of(*(choice.children[0] for choice in choices if not loads_in(choice.children[:1])))
    small = [loop for loop in nest.columns if loop is not nest.lane and loop in decided]
    return _unrolled(nest, small)


def _with_interleaving_unrolled(nest: Nest) -> Nest:
    """Vectors that are each stored a few elements apart can be woven into one, if they are computed together."""
    return _unrolled(nest, _interleaved_loops(nest, nest.lane))


def _interleaved_loops(nest: Nest, lane: Loop | None) -> list[Loop]:
    """The last column, if it is short and is all that lies between the places where two lanes store."""
    last = nest.columns[-1] if nest.columns and lane and not nest.reduced else None
    if last is None or lane is None or not (isinstance(last.extent, int) and 1 < last.extent <= LONGEST_WEAVE):
        return []
    steps = {tuple([coefficient(target.sizes[0], loop) for loop in (lane, last)]) for target in nest.targets}
    return [last] if steps == {(last.extent, 1)} else []


def _unrolled(nest: Nest, loops: Sequence[Loop]) -> Nest:
    for loop in reversed(loops) if _all_points(loops, nest.values, inf) and not nest.reduced else ():
        copies = [_substituted(nest, {loop: value}) for value in range(_typical(loop))]
        nest = replace(
            nest,
            columns=tuple([other for other in nest.columns if other is not loop]),
            values=tuple([value for copy in copies for value in copy.values]),
            targets=tuple([target for copy in copies for target in copy.targets]),
        )
    return nest
