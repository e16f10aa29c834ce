"""Rules for the cf branches, and for the regions of several blocks that they make."""

from collections.abc import Sequence

from anyshape.dialects import arith, cf
from anyshape.ir import Block, Operation, Region
from anyshape.ir.fields import Unregistered
from anyshape.ir.interfaces import Branch
from anyshape.rewrite.regions import erase_unreachable
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.control.editing import assume, is_empty

Entries = dict[Block, list[tuple[Operation, int]]]
"""For each block, the terminators that go to it, and as which of their successors."""


def _entries(region: Region) -> Entries:
    entries: Entries = {block: [] for block in region.blocks}
    for block in region.blocks:
        for index, successor in enumerate(block.terminator.successors):
            entries[successor].append((block.terminator, index))
    return entries


def _edited(branch: Operation, rewrite: Rewriter) -> bool:
    """The blocks are tidied from the first one's terminator, so that needs another look whenever an edge changes."""
    assert branch.block is not None and branch.block.region is not None
    rewrite.revisit([branch.block.region.entry.last, branch])
    return True


def _replace(branch: Branch, new: Branch, rewrite: Rewriter) -> bool:
    with rewrite.at(branch.block, branch):
        rewrite.replace(branch, new)
    return _edited(new, rewrite)


def _jump(branch: Branch, edge: cf.Edge, rewrite: Rewriter) -> bool:
    return _replace(branch, cf.Br.create(branch.location, dest=edge[0], dest_operands=edge[1]), rewrite)


def _keep_cases(switch: cf.Switch, cases: Sequence[tuple[int, cf.Edge]], rewrite: Rewriter) -> bool:
    default = cf.edges(switch)[0]
    if not cases:
        return _jump(switch, default, rewrite)
    changes = len(cases) < len(switch.case_destinations)
    return changes and _replace(switch, cf.Switch.of(switch.location, switch.flag, default, cases), rewrite)


def _edge_for(switch: cf.Switch, value: int) -> cf.Edge:
    return next((edge for case, edge in switch.cases if case == value), cf.edges(switch)[0])


@rule(cf.CondBr, cf.Switch)
def take_known_edge(op: cf.CondBr | cf.Switch, rewrite: Rewriter) -> bool:
    """A branch on a constant -> br."""
    if (value := arith.constant_integer(op.operands[0])) is None:
        return False
    return _jump(op, _edge_for(op, value) if isinstance(op, cf.Switch) else cf.edges(op)[not value], rewrite)


@rule(cf.Switch)
def drop_default_cases(op: cf.Switch, rewrite: Rewriter) -> bool:
    """A case that does what the default does goes, and a switch without cases -> br."""
    cases, default = op.cases, cf.edges(op)[0]
    return len(dict(cases)) == len(cases) and _keep_cases(op, [case for case in cases if case[1] != default], rewrite)


def _merge_successive(region: Region, entries: Entries, rewrite: Rewriter) -> bool:
    """A block that is entered only by a br joins the block of that br."""
    merged = set()
    for block in region.blocks:
        while isinstance(jump := block.last, cf.Br) and len(entries[jump.dest]) == 1:
            merged.add(following := jump.dest)
            with rewrite.at(block, jump):
                rewrite.inline(following, jump.operands)
                rewrite.insert(following.terminator)
            rewrite.erase(jump)
    region.blocks = [block for block in region.blocks if block not in merged]
    return bool(merged)


def _select_arguments(block: Block, entries: Entries, rewrite: Rewriter) -> bool:
    """cond_br c, ^a(x), ^a(y) -> br ^a(select(c, x, y)), if x is y or nothing else enters ^a."""
    if not isinstance(op := block.last, cf.CondBr) or op.true_dest is not op.false_dest:
        return False
    pairs = list(zip(op.true_dest_operands, op.false_dest_operands))
    if len(entries[op.true_dest]) > 2 and any(first is not second for first, second in pairs):
        return False
    with rewrite.at(block, op):
        values = [
            a if a is b else rewrite.value(arith.Select, condition=op.condition, true_value=a, false_value=b)
            for a, b in pairs
        ]
    return _jump(op, (op.true_dest, values), rewrite)


def _use_outcome(block: Block, entries: Entries, rewrite: Rewriter) -> bool:
    """A block that is entered by one edge of a branch knows what that branch found."""
    if len(entries[block]) != 1:
        return False
    ((source, index),) = entries[block]
    if isinstance(source, cf.CondBr) and not source.condition.producer(arith.Constant):
        users = [op for op in block if source.condition in op.operands]
        with rewrite.at(source.block, source):
            return assume(source.condition, index == 0, users, rewrite)
    if not (isinstance(source, cf.Switch) and isinstance(op := block.last, cf.Switch) and op.flag is source.flag):
        return False
    values = [value for value, _ in source.cases]
    if index:
        return _jump(op, _edge_for(op, values[index - 1]), rewrite)
    return _keep_cases(op, [case for case in op.cases if case[0] not in values], rewrite)


@rule(Branch, Unregistered)
def tidy_blocks(op: Operation, rewrite: Rewriter) -> bool:
    """The rewrites that need to know how each block is entered. They start from a region's first terminator."""
    region = op.block.region if op.block else None
    if not op.successors or region is None or op is not region.entry.last:
        return False
    pruned, blocks = erase_unreachable(region), region.blocks
    entries = _entries(region)
    changed = (
        _merge_successive(region, entries, rewrite)
        or any(_select_arguments(block, entries, rewrite) for block in blocks)
        or any(_use_outcome(block, entries, rewrite) for block in blocks)
    )
    return (changed or pruned) and _edited(region.entry.terminator, rewrite)


def _destination(edge: cf.Edge) -> cf.Edge:
    """Where `edge` ends up after the blocks that only branch on. It is `edge` itself if those go in a circle."""
    (block, values), seen = edge, set[Block]()
    while is_empty(block) and isinstance(onward := block.last, cf.Br):
        if block in seen:
            return edge
        if any(argument.users.keys() - {onward} for argument in block.arguments):
            break
        seen.add(block)
        values = [values[value.index] if value.block is block else value for value in onward.operands]
        block = onward.dest
    return block, values


@rule(Branch)
def skip_forwarding_blocks(op: Branch, rewrite: Rewriter) -> bool:
    """br ^a, where ^a holds only br ^b -> br ^b. It is tried after tidy_blocks, to leave blocks in MLIR's order."""
    edges = cf.edges(op)
    shortened = list(map(_destination, edges))
    if (successors := tuple(block for block, _ in shortened)) == op.successors:
        return False
    rewrite.revisit(operand.op for operand in op.operands)
    op.successors = successors
    for index, (_, values) in enumerate(shortened):
        op.set_forwarded(index, values)
    return _edited(op, rewrite)
