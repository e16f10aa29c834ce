"""Makes a contraction, with the elementwise stage that follows it, into one step."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from anyshape.dialects import arith
from anyshape.dispatch.layout import has_few_features, ordered_as_in
from anyshape.formulas.indices import Loop, as_number, coefficient, loops_in, points
from anyshape.formulas.nodes import Accumulator, Apply, Buffer, Literal, Load, Node, compute, transform
from anyshape.formulas.stages import Stage, is_fixed
from anyshape.ir import types
from anyshape.ir.elements import element_bytes
from anyshape.ir.types import Type
from anyshape.schedule.nests import merged
from anyshape.schedule.packing import Packing, Walk
from anyshape.schedule.steps import Machine, Product
from anyshape.symbolic.sizes import Size, substitute

_TALLEST = 8
"""Each row of a register tile holds a general register for its address."""
_WIDEST = 4


def factors_of(stage: Stage) -> tuple[Load, Load] | None:
    """The left and right factors, if `stage` can run as a product."""
    roles = None if has_few_features(stage) else stage.contraction
    return roles.loads if roles and roles.left.type not in (types.i1, types.f16, types.bf16) else None


def plan_product(
    stage: Stage,
    rows: tuple[Loop, ...],
    stores: tuple[Sequence[Load], Sequence[Node]],
    flatten: Callable[[Sequence[Node]], Sequence[Node]],
    pack: Callable[[Buffer, Callable[[Type], Packing]], Buffer],
    machine: Machine,
) -> Product:
    """`stores` has the targets and their values. `pack` registers a way to pack a constant, and names the outcome."""
    factors, roles = factors_of(stage), stage.contraction
    assert factors and roles
    left, right = factors
    columns = tuple([loop for loop in roles.batch + roles.columns if loop not in rows])
    reduced = ordered_as_in(left, stage.reduced)
    targets, values = stores
    total = _total(stage)
    values = transform(values, lambda node: total if isinstance(node, Accumulator) else node)
    is_packed, element, group = is_fixed(right), roles.left.type, 1
    is_signed = [isinstance(factor, Apply) and factor.kind is arith.ExtSI for factor in (roles.left, roles.right)]
    if left.type is not element:
        group = 4 if machine.sums_four_bytes and is_signed == [False, True] else 2
    inputs, signs = (left,) if is_packed else factors, (is_signed[0], is_signed[1])
    step = Product(
        rows, columns, reduced, tuple(targets), tuple(values), inputs, element, group, signs, 0, 0, is_packed
    )
    step = merged(step.with_formulas(flatten))
    height, width = _register_tile(step.columns[-1].extent, element, machine)
    if is_packed:
        assert isinstance(right.source, Buffer)
        split = next(k for k in reversed(range(len(columns))) if points(columns[k:]) == step.columns[-1].extent)
        walks = (tuple([_walk(right, loop) for loop in loops]) for loops in (columns[:split], columns[split:], reduced))
        start, (outer, inner, depth), run = _start(right), walks, as_number(step.reduced[-1].extent)
        packed = pack(right.source, lambda stored: Packing(start, outer, inner, depth, run, group, width, stored))
        step = replace(step, inputs=(*step.inputs, Load(packed.element, packed, (0,))))
    return replace(step, height=height, width=width)


def _total(stage: Stage) -> Node:
    """A result of the contraction, given the sum of its products."""
    (init,) = stage.inits
    total = Accumulator(init.type, 0)
    if isinstance(init, Literal) and init.attribute.value == 0 and not isinstance(init.type, types.FloatType):
        return total
    return compute(arith.AddF if isinstance(init.type, types.FloatType) else arith.AddI, init, total)


def _start(load: Load) -> tuple[int, ...]:
    return tuple([as_number(substitute(index, dict.fromkeys(loops_in(index), 0))) for index in load.sizes])


def _walk(load: Load, loop: Loop) -> Walk:
    return Walk(as_number(loop.extent), tuple([as_number(coefficient(index, loop)) for index in load.sizes]))


def _register_tile(columns: Size, element: Type, machine: Machine) -> tuple[int, int]:
    """The height and width that keep the most sums in registers, beside one row of the panel and one broadcast."""
    lanes = machine.vector_bytes // element_bytes(element)
    widest = _WIDEST * machine.vector_registers // 32
    vectors = widest
    if isinstance(columns, int):
        needed = max(-(-columns // lanes), 1)
        vectors = min(needed, widest)
        if needed > widest > 2 and needed % (widest - 1) == 0 and needed % (2 * widest):
            vectors = widest - 1  # Whole panels, and more evenly shared between threads.
    return min(_TALLEST, (machine.vector_registers - vectors - 1) // vectors), vectors * lanes
