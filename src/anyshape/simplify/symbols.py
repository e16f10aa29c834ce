"""Removes the private functions and globals that nothing refers to, and reads constant globals."""

from collections.abc import Iterator

from anyshape.dialects import arith, tensor, util
from anyshape.dialects.builtin import Module
from anyshape.ir import Builder, Operation
from anyshape.ir.attributes import (
    ArrayAttr,
    Attribute,
    DictionaryAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
)
from anyshape.ir.elements import DenseElements
from anyshape.ir.verifier import symbol_name


def references(root: Operation) -> list[str]:
    """The symbols that `root` and the ops in it name, once for each mention."""

    def within(attribute: Attribute) -> Iterator[str]:
        if isinstance(attribute, SymbolRefAttr):
            yield attribute.name
        elif isinstance(attribute, ArrayAttr | DictionaryAttr):
            for item in attribute.items if isinstance(attribute, ArrayAttr) else dict(attribute.entries).values():
                yield from within(item)

    return [name for op in root.walk() for attribute in op.attributes.values() for name in within(attribute)]


def is_private(op: Operation) -> bool:
    return symbol_name(op) is not None and op.attributes.get("sym_visibility") == StringAttr("private")


def symbol_dce(module: Module) -> None:
    for inner in module.body:
        if isinstance(inner, Module):
            symbol_dce(inner)
    unneeded = {name: op for name, op in module.symbols().items() if is_private(op) and op.is_unused}
    needed = [op for op in module.body if symbol_name(op) not in unneeded]
    while needed and unneeded:
        needed += [unneeded.pop(name) for name in references(needed.pop()) if name in unneeded]
    for op in unneeded.values():
        op.erase()


def fold_constant_globals(module: Module) -> None:
    """Replace each load of a global that can never change by its initial value."""
    globals = {op.sym_name: op for op in module.body if isinstance(op, util.Global)}
    if not globals:
        return
    stored = {store.variable for store in module.find(util.GlobalStore)}
    for load in (load for function in module.functions for load in function.find(util.GlobalLoad)):
        source, value = globals[load.variable], globals[load.variable].initial_value
        may_change = source.is_mutable and (source.is_public or load.variable in stored)
        if isinstance(value, IntegerAttr | FloatAttr | DenseElements) and not may_change:
            builder = Builder.before(load)
            constant = builder.value(arith.Constant, value=value)
            if constant.type is not load.result.type:
                constant = builder.value(tensor.Cast, source=constant, result=load.result.type)
            load.result.replace_uses(constant)
            load.erase()
