"""Rules for scf.for."""

from anyshape.dialects import arith, scf
from anyshape.ir import Mixed, Value
from anyshape.ir.numbers import as_signed, as_unsigned, width_of
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.control.editing import drop_operands, is_empty, set_results, without
from anyshape.symbolic.affine import ceil_div


def trip_count(lower: Mixed, upper: Mixed, step: Mixed, unsigned: bool = False) -> int | None:
    """How often a loop runs, if constants decide it."""

    def number(bound: Mixed) -> int | None:
        value = arith.constant_integer(bound)
        if value is None or isinstance(bound, int):
            return value
        return (as_unsigned if unsigned else as_signed)(value, width_of(bound.type))

    start, stop, stride = number(lower), number(upper), number(step)
    if start is not None and stop is not None:
        length: int | None = stop - start
    elif isinstance(upper, Value) and (end := upper.producer(arith.AddI)) and end.lhs is lower:
        length = number(end.rhs) if ("nuw" if unsigned else "nsw") in end.overflow_flags else None
    else:
        length = 0 if lower is upper else None
    if length is not None and length <= 0:
        return 0
    return ceil_div(length, stride) if length and stride and stride > 0 else None


@rule(scf.For)
def remove_trivial_loop(loop: scf.For, rewrite: Rewriter) -> bool:
    """A loop that never runs is its initial values, and one that runs once, or does nothing, is its body."""
    trips = trip_count(loop.lower_bound, loop.upper_bound, loop.step, loop.unsigned_cmp)
    if trips == 0:
        return rewrite.replace(loop, loop.init_args)
    if trips == 1 or (trips and is_empty(loop.body) and not any(map(loop.defines, loop.yielded))):
        return rewrite.replace(loop, rewrite.inline(loop.body, [loop.lower_bound, *loop.init_args]))
    return False


@rule(scf.For)
def drop_carried_values(loop: scf.For, rewrite: Rewriter) -> bool:
    """A loop stops carrying a value that never changes, that nothing reads, or that it carries twice."""
    first_with: dict[tuple[Value, Value], tuple[Value, Value]] = {}
    replacements: dict[int, tuple[Value, Value]] = {}
    for init, carried, yielded, result in zip(loop.init_args, loop.iter_args, loop.yielded, loop.results):
        if yielded in (carried, init) or not (carried.users or result.users):
            replacements[result.index] = init, init
        elif (twin := first_with.setdefault((init, yielded), (carried, result)))[0] is not carried:
            replacements[result.index] = twin
    if not replacements:
        return False
    carried_values = loop.iter_args
    for position, (inside, outside) in replacements.items():
        rewrite.replace_uses(carried_values[position], inside)
        rewrite.replace_uses(loop.results[position], outside)
    drop_operands(loop.body.terminator, replacements, rewrite)
    drop_operands(loop, replacements, rewrite, skip=3)
    loop.body.remove_arguments(carried_values[position] for position in replacements)
    return set_results(loop, without(loop.results, replacements), rewrite)
