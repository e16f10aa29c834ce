"""Replaces calls by the bodies of their functions."""

from typing import Any

from anyshape.dialects import cf, scf
from anyshape.dialects.builtin import Module
from anyshape.dialects.functions import Function, FunctionCall, FunctionReturn
from anyshape.ir import Block, Builder, Operation
from anyshape.ir.verifier import symbol_name
from anyshape.simplify.canonical import canonicalize
from anyshape.simplify.symbols import is_private, references

_MOST_OPS = 5_000_000
"""In one function, once its calls are inlined. A few lines of calls can stand for exponentially many."""


def inline(module: Module, *, obey_hints: bool = False) -> None:
    """Inline every call that can be, and erase the private functions that are then not needed.

    Calls of declarations stay, as do those that lead to recursion. With `obey_hints`, so do those marked `no_inline`.
    """
    functions = {function.sym_name: function for function in module.functions}
    sizes = _inlined_sizes(functions)
    unneeded = {name: op for name, op in functions.items() if is_private(op) and not op.is_declaration}
    needed = [op for op in module.body if symbol_name(op) not in unneeded]
    while needed:
        user = needed.pop()
        calls = [] if isinstance(user, Module) else user.find(FunctionCall)
        if sum(sizes.get(call.callee, 0) for call in calls) > _MOST_OPS:
            raise user.error(f"would have more than the limit of {_MOST_OPS} ops with its calls inlined")
        while calls:
            call = calls.pop()
            callee = functions[call.callee]
            if call.callee in sizes and _fits(callee, call) and not (obey_hints and _is_kept(callee, call)):
                calls += [inner for op in _inline_call(call, callee) for inner in op.find(FunctionCall)]
        if unneeded:
            needed += [unneeded.pop(name) for name in references(user) if name in unneeded]
    for function in unneeded.values():
        function.erase()


def inline_and_simplify(module: Module) -> None:
    """What MLIR's inliner does: it canonicalizes too, which can show what an indirect call calls."""
    for table in module.find(Module):
        canonicalize(table)
        inline(table, obey_hints=True)
        canonicalize(table)


def _inlined_sizes(functions: dict[str, Function]) -> dict[str, int]:
    """How many ops each function would have, for those with a body that never lead to recursion."""
    calls = {name: [call.callee for call in function.find(FunctionCall)] for name, function in functions.items()}
    callers: dict[str, list[str]] = {name: [] for name in functions}
    for name, callees in calls.items():
        for callee in callees:
            callers[callee].append(name)
    unsized = {name: len(callees) for name, callees in calls.items()}
    ready = [name for name, count in unsized.items() if not count]
    sizes: dict[str, int] = {}
    while ready:
        name = ready.pop()
        if callers[name] and not functions[name].is_declaration:
            sizes[name] = len(functions[name].descendants()) + sum(sizes.get(callee, 0) for callee in calls[name])
        for caller in callers[name]:
            unsized[caller] -= 1
            if not unsized[caller]:
                ready.append(caller)
    return sizes


def _is_straight(function: Function) -> bool:
    return len(function.region.blocks) == 1 and isinstance(function.body.last, FunctionReturn)


def _fits(callee: Function, call: FunctionCall) -> bool:
    return _is_straight(callee) or isinstance(call.parent, Function | scf.ExecuteRegion)


def _is_kept(callee: Function, call: FunctionCall) -> bool:
    never = str(callee.attributes.get("inlining_policy")) == "#util.inline.never"
    return never or "no_inline" in callee.attributes or "no_inline" in call.attributes


def _inline_call(call: FunctionCall, callee: Function) -> list[Operation]:
    """Returns the ops that took its place."""
    if not _is_straight(callee):
        return _inline_blocks(call, callee)
    mapping: dict[Any, Any] = dict(zip(callee.body.arguments, call.arguments))
    builder = Builder.before(call)
    copies = [builder.insert(op.clone(mapping)) for op in callee.body.ops()[:-1]]
    for result, value in zip(call.results, callee.body.terminator.operands):
        result.replace_uses(mapping[value])
    call.erase()
    return copies


def _inline_blocks(call: FunctionCall, callee: Function) -> list[Operation]:
    """Split the block at the call: the first half branches to a copy of the callee, which branches to the second."""
    block, rest = call.block, Block(result.type for result in call.results)
    assert block is not None and block.region is not None
    while call.next:
        rest.insert(call.next)
    copies = callee.region.clone({}).blocks
    position = block.region.blocks.index(block) + 1
    block.region.blocks[position:position] = [*copies, rest]
    for added in (*copies, rest):
        added.region = block.region
    for result, argument in zip(call.results, rest.arguments):
        result.replace_uses(argument)
    exits = [(last, rest) for copy in copies if isinstance(last := copy.last, FunctionReturn)]
    for op, target in ((call, copies[0]), *exits):
        Builder.before(op).create(cf.Br, dest=target, dest_operands=op.operands)
        op.erase()
    return [op for copy in copies for op in copy.ops()]
