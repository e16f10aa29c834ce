"""Rules for scf.forall and scf.parallel."""

from collections.abc import Sequence

from anyshape.dialects import arith, scf, tensor
from anyshape.ir import Block, Value
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.control.editing import set_results, without
from anyshape.simplify.control.for_loops import trip_count

_BOUNDS = ("lower_bound", "upper_bound", "step")


@rule(scf.Forall)
def fold_constant_bounds(loop: scf.Forall, rewrite: Rewriter) -> bool:
    """A constant among the bounds of a forall becomes a literal."""
    bounds = {name: tuple(map(arith.folded, getattr(loop, name))) for name in _BOUNDS}
    if all(folded == getattr(loop, name) for name, folded in bounds.items()):
        return False
    return rewrite.replace(loop, loop.rebuilt(**bounds))


@rule(scf.Forall)
def drop_shared_outputs(loop: scf.Forall, rewrite: Rewriter) -> bool:
    """A shared output that is never written, or whose result is unused, is its initial value."""
    shared = loop.iter_args
    dropped = {result.index for result in loop.results if not result.users or not loop.writes(shared[result.index])}
    if not dropped:
        return False
    for position in sorted(dropped):
        for write in loop.writes(shared[position]):
            rewrite.erase(write)
        rewrite.replace_uses(shared[position], loop.outputs[position])
        rewrite.replace_uses(loop.results[position], loop.outputs[position])
    loop.body.remove_arguments(shared[position] for position in dropped)
    outputs = without(loop.outputs, dropped)
    set_results(loop, without(loop.results, dropped), rewrite)
    return rewrite.replace(loop, loop.rebuilt(outputs=outputs))


def reduce_into(rewrite: Rewriter, loop: scf.Parallel, totals: Sequence[Value]) -> list[Value]:
    """Combine `totals` with the values of the iteration whose ops have just been inlined."""
    steps = zip(loop.reduce.reductions, totals, loop.reduce.values)
    return [rewrite.inline(region.entry, [total, value])[0] for region, total, value in steps]


def _run_once(loop: scf.Forall | scf.Parallel, rewrite: Rewriter) -> list[Value]:
    """Inline a loop that has no induction variable left, and return its results."""
    if isinstance(loop, scf.Parallel):
        rewrite.inline(loop.body)
        return reduce_into(rewrite, loop, loop.init_vals)
    writes = [loop.writes(shared) for shared in loop.iter_args]
    rewrite.inline(loop.body, loop.outputs)
    results = list(loop.outputs)
    for position, group in enumerate(writes):
        for write in group:
            fields = {field.name: getattr(write, field.name) for field in tensor.ParallelInsertSlice.operand_fields}
            results[position] = rewrite.value(tensor.InsertSlice, **fields | {"dest": results[position]})
    return results


@rule(scf.Forall, scf.Parallel)
def drop_trivial_dimensions(loop: scf.Forall | scf.Parallel, rewrite: Rewriter) -> bool:
    """A dimension that runs once is its lower bound, and one that never runs removes the loop.

    A forall that is mapped to processors keeps its dimensions, since the mapping names each.
    """
    trips = list(map(trip_count, loop.lower_bound, loop.upper_bound, loop.step))
    is_mapped = isinstance(loop, scf.Forall) and bool(loop.mapping)
    if 0 in trips and not is_mapped:
        return rewrite.replace(loop, loop.outputs if isinstance(loop, scf.Forall) else loop.init_vals)
    once = [variable for variable, count in zip(loop.induction_variables, trips) if count == 1]
    used = [variable for variable in once if variable.users]
    for variable in used:
        rewrite.replace_uses(variable, arith.as_value(rewrite, loop.lower_bound[variable.index]))
    if is_mapped or (trips and not once):
        return bool(used)
    positions = {variable.index for variable in once}
    bounds = {name: without(getattr(loop, name), positions) for name in _BOUNDS}
    remaining = rewrite.insert(loop.rebuilt(**bounds))
    rewrite.replace(loop, remaining)
    remaining.body.remove_arguments(once)
    if not remaining.step:
        with rewrite.at(remaining.block, remaining):
            rewrite.replace(remaining, _run_once(remaining, rewrite))
    return True


@rule(scf.Parallel)
def merge_nested_parallel(outer: scf.Parallel, rewrite: Rewriter) -> bool:
    """parallel (i) { parallel (j) {a} } -> parallel (i, j) {a}, for fixed inner bounds and no reductions."""
    inner = outer.body.first
    if not isinstance(inner, scf.Parallel) or inner.next is not outer.body.last or outer.results or inner.results:
        return False
    if any(map(outer.defines, inner.operands)):
        return False
    variables = outer.induction_variables + inner.induction_variables
    body = Block(variable.type for variable in variables)
    for variable, argument in zip(variables, body.arguments):
        rewrite.replace_uses(variable, argument)
    for op in inner.body:
        body.insert(op)
    bounds = {name: getattr(outer, name) + getattr(inner, name) for name in _BOUNDS}
    return rewrite.replace(outer, outer.rebuilt(**bounds, body=body))
