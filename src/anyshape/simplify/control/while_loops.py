"""Rules for scf.while."""

from collections.abc import Collection

from anyshape.dialects import arith, scf
from anyshape.ir import Value, types
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.control.editing import assume, drop_operands, set_operands, set_results, without
from anyshape.simplify.scalars.comparisons import opposite


def _drop_inputs(loop: scf.While, positions: Collection[int], rewrite: Rewriter) -> bool:
    if not positions:
        return False
    loop.before.remove_arguments([loop.before.arguments[position] for position in positions])
    drop_operands(loop.after.terminator, positions, rewrite)
    return drop_operands(loop, positions, rewrite)


def _drop_outputs(loop: scf.While, positions: Collection[int], rewrite: Rewriter) -> bool:
    if not positions:
        return False
    loop.after.remove_arguments([loop.after.arguments[position] for position in positions])
    drop_operands(loop.condition_op, positions, rewrite, skip=1)
    return set_results(loop, without(loop.results, positions), rewrite)


def _as_passed(loop: scf.While, value: Value) -> Value:
    """An argument of the `after` region as the `before` region knows it, and any other value as it is."""
    return loop.condition_op.args[value.index] if value.block is loop.after else value


@rule(scf.While)
def drop_needless_inputs(loop: scf.While, rewrite: Rewriter) -> bool:
    """An argument of `before` goes if it is unused, comes back unchanged, or always equals an earlier one."""
    first_with: dict[tuple[Value, Value], Value] = {}
    replacements: dict[Value, Value] = {}
    for argument, init, yielded in zip(loop.before.arguments, loop.inits, loop.yielded):
        if not argument.users or _as_passed(loop, yielded) in (argument, init):
            replacements[argument] = init
        elif (twin := first_with.setdefault((init, yielded), argument)) is not argument:
            replacements[argument] = twin
    for argument, value in replacements.items():
        rewrite.replace_uses(argument, value)
    return _drop_inputs(loop, {argument.index for argument in replacements}, rewrite)


@rule(scf.While)
def drop_needless_outputs(loop: scf.While, rewrite: Rewriter) -> bool:
    """scf.condition stops passing a value that is from outside, is unused, or is passed twice."""
    first_of: dict[Value, int] = {}
    dropped = set()
    for passed, argument, result in zip(loop.condition_op.args, loop.after.arguments, loop.results):
        if not loop.defines(passed) or not (argument.users or result.users):
            inside = outside = passed
        elif (twin := first_of.setdefault(passed, result.index)) != result.index:
            inside, outside = loop.after.arguments[twin], loop.results[twin]
        else:
            continue
        rewrite.replace_uses(argument, inside)
        rewrite.replace_uses(result, outside)
        dropped.add(result.index)
    return _drop_outputs(loop, dropped, rewrite)


@rule(scf.While)
def condition_holds_in_body(loop: scf.While, rewrite: Rewriter) -> bool:
    """condition(c) c, do { use(c) } -> do { use(true) }."""
    exit = loop.condition_op
    copies = [argument for passed, argument in zip(exit.args, loop.after.arguments) if passed is exit.condition]
    return any(assume(copy, True, list(copy.users), rewrite) for copy in copies)


@rule(scf.While)
def comparison_holds_in_body(loop: scf.While, rewrite: Rewriter) -> bool:
    """condition(x < n) x, do { x < n } -> do { true }, and its opposite is false."""
    if not (test := loop.condition_op.condition.producer(arith.CmpI)):
        return False
    for user in [user for argument in loop.after.arguments for user in argument.users]:
        if not isinstance(user, arith.CmpI) or user.predicate not in (test.predicate, opposite(test.predicate)):
            continue
        if tuple(_as_passed(loop, operand) for operand in user.operands) == test.operands:
            return rewrite.replace(user, arith.constant(rewrite, user.predicate == test.predicate, types.i1))
    return False


@rule(scf.While)
def align_arguments(loop: scf.While, rewrite: Rewriter) -> bool:
    """When scf.condition passes on the arguments of `before` in another order, it passes them in theirs."""
    exit, arguments = loop.condition_op, loop.before.arguments
    if list(exit.args) == arguments or len(exit.args) != len(arguments) or set(exit.args) != set(arguments):
        return False
    order = [exit.args.index(argument) for argument in arguments]
    loop.after.arguments = [loop.after.arguments[position] for position in order]
    for index, argument in enumerate(loop.after.arguments):
        argument.index = index
    set_operands(exit, [exit.condition, *arguments], rewrite)
    return set_results(loop, [loop.results[position] for position in order], rewrite)
