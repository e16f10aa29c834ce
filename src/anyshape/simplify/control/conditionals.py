"""Rules for scf.if, scf.index_switch and scf.execute_region."""

from collections.abc import Sequence

from anyshape.dialects import affine, arith, cf, math, scf, tensor
from anyshape.dialects.functions import Function, FunctionCall
from anyshape.ir import Block, Op, Operation, Value
from anyshape.ir.fields import Unregistered
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.control.editing import (
    assume,
    drop_operands,
    is_empty,
    set_operands,
    set_results,
    users_within,
    without,
)

_LONGEST_PROOF = 64
_MAY_DIVIDE = (
    *(arith.DivSI, arith.DivUI, arith.CeilDivSI, arith.CeilDivUI, arith.FloorDivSI, arith.RemSI, arith.RemUI),
    *(math.IPowI, affine.MapOp, affine.DelinearizeIndex, FunctionCall),
)


def _negation_of(condition: Value) -> Value | None:
    flip = condition.producer(arith.XOrI)
    return flip.lhs if flip and arith.constant_value(flip.rhs) == 1 else None


def _yields(op: Operation) -> list[Operation]:
    return [block.last for region in op.regions for block in region.blocks if isinstance(block.last, scf.Yield)]


def _drop_results(op: Op, positions: Sequence[int], rewrite: Rewriter) -> bool:
    if not positions:
        return False
    for exit in _yields(op):
        drop_operands(exit, set(positions), rewrite)
    return set_results(op, without(op.results, set(positions)), rewrite)


def _is_selectable(value: Value) -> bool:
    # A select of tensors reads as elementwise, but the two branches may give different shapes.
    return value.type.element is value.type


@rule(cf.Assert)
def drop_proved_assert(op: cf.Assert, rewrite: Rewriter) -> bool:
    """assert true -> nothing."""
    return arith.constant_value(op.arg) == 1 and rewrite.erase(op)


@rule(scf.If)
def take_known_branch(op: scf.If, rewrite: Rewriter) -> bool:
    """if true {a} else {b} -> a."""
    if (outcome := arith.constant_value(op.condition)) is None:
        return False
    taken = op.then_region if outcome else op.else_region
    return rewrite.replace(op, rewrite.inline(taken) if taken else ())


@rule(scf.If)
def swap_negated_branches(op: scf.If, rewrite: Rewriter) -> bool:
    """if not c {a} else {b} -> if c {b} else {a}."""
    if not op.else_region or not (condition := _negation_of(op.condition)):
        return False
    op.regions = op.regions[::-1]
    return rewrite.set_operand(op, 0, condition)


def _else_block(op: scf.If, rewrite: Rewriter) -> Block:
    if not op.else_region:
        op.regions[1].append(Block())
        op.regions[1].entry.insert(scf.Yield.create(rewrite.location))
    return op.regions[1].entry


@rule(scf.If)
def merge_neighbouring_ifs(op: scf.If, rewrite: Rewriter) -> bool:
    """if c {a}; if c {b} -> if c {a; b}, and likewise when one tests the opposite."""
    if not isinstance(first := op.previous, scf.If):
        return False
    same = op.condition is first.condition
    if not (same or _negation_of(op.condition) is first.condition or _negation_of(first.condition) is op.condition):
        return False
    for side, block in zip((True, False), op.branches):
        target = first.then_region if side == same else _else_block(first, rewrite)
        exit = target.terminator
        for result, yielded in zip(first.results, exit.operands):
            rewrite.replace_uses(result, yielded, users_within(result, block))
        with rewrite.at(target, exit):
            set_operands(exit, [*exit.operands, *rewrite.inline(block)], rewrite)
    set_results(first, first.results + op.results, rewrite)
    op.results = ()
    return rewrite.erase(op)


def _is_always_defined(value: Value) -> bool:
    """Whether `value` surely comes from no bad division, which is an error only once a branch depends on it."""
    pending = [value]
    for _ in range(_LONGEST_PROOF):
        value = pending.pop()
        if value.block is not None:
            owner = value.block.op
            is_counter = isinstance(owner, scf.For) and value is owner.induction_variable
            if not (is_counter or (isinstance(owner, Function) and value.block is owner.body)):
                return False
        elif not isinstance(value.op, Unregistered | tensor.Dim):
            if value.op is None or value.op.regions or isinstance(value.op, _MAY_DIVIDE):
                return False
            pending += value.op.operands
        if not pending:
            return True
    return False


@rule(scf.If)
def merge_nested_ifs(op: scf.If, rewrite: Rewriter) -> bool:
    """if a { if b {x} } -> if a and b {x}, when nothing else happens in either."""
    inner, exit = op.then_region.first, op.then_region.terminator
    if not isinstance(inner, scf.If) or inner.next is not exit:
        return False
    if not all(map(is_empty, op.branches[1:] + inner.branches[1:])) or not _is_always_defined(inner.condition):
        return False
    defaults, inner_defaults = (
        each.else_region.terminator.operands if each.else_region else () for each in (op, inner)
    )
    for value, default in zip(exit.operands, defaults):
        if not (inner_defaults[value.index] is default if value.op is inner else _is_selectable(value)):
            return False
    both = rewrite.value(arith.AndI, lhs=op.condition, rhs=inner.condition)
    for result, value, default in zip(op.results, exit.operands, defaults):
        if value.op is not inner:
            chosen = rewrite.value(arith.Select, condition=op.condition, true_value=value, false_value=default)
            rewrite.replace_uses(result, chosen)
    with rewrite.at(op.then_region, inner):
        rewrite.replace(inner, rewrite.inline(inner.then_region))
    return rewrite.set_operand(op, 0, both)


@rule(scf.If)
def propagate_condition(op: scf.If, rewrite: Rewriter) -> bool:
    """if c {use(c)} else {use(c)} -> if c {use(true)} else {use(false)}."""
    sides = list(zip((True, False), op.branches))
    return sum(assume(op.condition, side, users_within(op.condition, block), rewrite) for side, block in sides) > 0


@rule(scf.If, scf.IndexSwitch, scf.ExecuteRegion)
def drop_unused_results(op: Op, rewrite: Rewriter) -> bool:
    """A result that nothing uses is no longer yielded."""
    return _drop_results(op, [result.index for result in op.results if not result.users], rewrite)


@rule(scf.If, scf.IndexSwitch, scf.ExecuteRegion)
def forward_common_results(op: Op, rewrite: Rewriter) -> bool:
    """if c {yield x} else {yield x} -> x, for an x from outside."""
    columns = zip(*(exit.operands for exit in _yields(op)))
    common = {i: value for i, (value, *rest) in enumerate(columns) if {*rest} <= {value} and not op.defines(value)}
    for position, value in common.items():
        rewrite.replace_uses(op.results[position], value)
    return _drop_results(op, list(common), rewrite)


@rule(scf.If)
def select_outer_values(op: scf.If, rewrite: Rewriter) -> bool:
    """if c {yield a} else {yield b} -> select(c, a, b), for scalars from outside."""
    selected = []
    for result, first, second in zip(op.results, *(exit.operands for exit in _yields(op))):
        if _is_selectable(result) and not op.defines(first) and not op.defines(second):
            chosen = rewrite.value(arith.Select, condition=op.condition, true_value=first, false_value=second)
            rewrite.replace_uses(result, chosen)
            selected.append(result.index)
    return _drop_results(op, selected, rewrite)


@rule(scf.If)
def drop_empty_else(op: scf.If, rewrite: Rewriter) -> bool:
    """if c {a} else {} -> if c {a}."""
    if op.results or not op.else_region or not is_empty(op.else_region):
        return False
    rewrite.erase(op.else_region.terminator)
    op.regions[1].blocks.clear()
    return rewrite.changed(op)


@rule(scf.IndexSwitch)
def take_known_case(op: scf.IndexSwitch, rewrite: Rewriter) -> bool:
    """index_switch on a constant -> that case."""
    value = arith.constant_integer(op.arg)
    return value is not None and rewrite.replace(op, rewrite.inline(op.block_for(value)))


@rule(scf.ExecuteRegion)
def inline_single_block(op: scf.ExecuteRegion, rewrite: Rewriter) -> bool:
    """execute_region {a} -> a."""
    if op.no_inline or len(op.region.blocks) > 1 or not op.yields:
        return False
    return rewrite.replace(op, rewrite.inline(op.region.entry))


@rule(scf.ExecuteRegion)
def inline_blocks(op: scf.ExecuteRegion, rewrite: Rewriter) -> bool:
    """The blocks of an execute_region join those around it, where there may be several."""
    if op.no_inline or not isinstance(op.parent, Function | scf.ExecuteRegion):
        return False
    head, tail = op.block, Block(result.type for result in op.results)
    assert head is not None and head.region is not None
    while op.next:
        tail.insert(op.next)
    for exit in op.yields:
        with rewrite.at(exit.block, exit):
            rewrite.replace(exit, rewrite.create(cf.Br, dest=tail, dest_operands=exit.operands))
    added, blocks = [*op.region.take().blocks, tail], head.region.blocks
    place = blocks.index(head) + 1
    blocks[place:place] = added
    for block in added:
        block.region = head.region
    rewrite.create(cf.Br, dest=added[0])
    rewrite.revisit([head.region.entry.last])
    return rewrite.replace(op, tail.arguments)
