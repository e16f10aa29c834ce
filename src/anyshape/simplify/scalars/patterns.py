"""Turns identities such as `addi(subi(a, b), b) -> a` into rules.

On each side, a call is the arith op of that name. A lower-case name is any value, and a capital letter a constant.
A number, `MIN`, `MAX` (the signed extremes), `INF` or `NAN` is a scalar or splat constant that holds it. The operands
of an op that commutes match in either order. New ops have no overflow flags, since regrouping may overflow elsewhere.
"""

import ast
import math
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from anyshape.dialects import arith
from anyshape.dialects.elementwise import FastMath
from anyshape.ir import Op, Trait, Value
from anyshape.ir.fields import REGISTRY
from anyshape.ir.numbers import width_of
from anyshape.ir.types import Type
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import Rule, RuleSet
from anyshape.simplify.scalars.constants import can_be_constant, splat_of

_NAMED_NUMBERS = ("MIN", "MAX", "INF", "NAN")
Bindings = dict[str, Value]


class _Call(NamedTuple):
    kind: type[Op]
    arguments: tuple["_Pattern", ...]


class _Number(NamedTuple):
    text: str

    def of_type(self, type: Type) -> Any:
        half = 1 << width_of(type) >> 1
        named = {"MIN": -half, "MAX": half - 1}
        return arith.scalar_literal(named[self.text] if self.text in named else float(self.text), type.element).value

    def matches(self, value: Value) -> bool:
        if (held := splat_of(value)) is None:
            return False
        if self.text == "NAN":
            return math.isnan(held)
        wanted = self.of_type(value.type)
        if isinstance(wanted, int):
            return bool(held == wanted)
        # A type with no infinity or no minus zero rounds those to something else.
        return bool(held.hex() == wanted.hex() == float(self.text).hex())


_Pattern = _Call | _Number | str


def _pattern(node: ast.expr) -> _Pattern:
    if isinstance(node, ast.Call):
        return _Call(_op_class(ast.unparse(node.func)), tuple(map(_pattern, node.args)))
    return node.id if isinstance(node, ast.Name) and node.id not in _NAMED_NUMBERS else _Number(ast.unparse(node))


def _op_class(name: str) -> type[Op]:
    return REGISTRY[f"arith.{name}"]


@cache
def _sides(identity: str) -> list[_Pattern]:
    return [_pattern(ast.parse(side, mode="eval").body) for side in identity.split(" -> ")]


def _matches(pattern: _Pattern, value: Value, bound: Bindings) -> Iterator[Bindings]:
    """Each way to extend `bound` so that `pattern` describes `value`."""
    if isinstance(pattern, str):
        if bound.get(pattern, value) is value and (pattern.islower() or splat_of(value) is not None):
            yield bound | {pattern: value}
    elif isinstance(pattern, _Number):
        if isinstance(value.op, arith.Constant) and pattern.matches(value):
            yield bound | {pattern.text: value}
    elif isinstance(op := value.op, pattern.kind):
        yield from _matches_all(pattern.arguments, op.operands, bound)
        if Trait.COMMUTATIVE in op.traits:
            yield from _matches_all(pattern.arguments, op.operands[::-1], bound)


def _matches_all(patterns: tuple[_Pattern, ...], values: tuple[Value, ...], bound: Bindings) -> Iterator[Bindings]:
    if not patterns:
        yield bound
        return
    for extended in _matches(patterns[0], values[0], bound):
        yield from _matches_all(patterns[1:], values[1:], extended)


def _has_number(pattern: _Pattern) -> bool:
    return any(map(_has_number, pattern.arguments)) if isinstance(pattern, _Call) else isinstance(pattern, _Number)


def _build(pattern: _Pattern, bound: Bindings, root: Op, rewrite: Rewriter) -> Value:
    """Numbers and casts take the type of `root`, and float ops its fast-math flags."""
    type = root.results[0].type
    if isinstance(pattern, str):
        return bound[pattern]
    if isinstance(pattern, _Number):
        return bound.get(pattern.text) or arith.constant(rewrite, pattern.of_type(type), type)
    operands = [_build(argument, bound, root, rewrite) for argument in pattern.arguments]
    fields: dict[str, object] = {field.name: operand for field, operand in zip(pattern.kind.operand_fields, operands)}
    if issubclass(pattern.kind, arith.Cast):
        fields["result"] = type
    if issubclass(pattern.kind, FastMath) and isinstance(root, FastMath):
        fields["fastmath"] = root.fastmath
    return rewrite.value(pattern.kind, **fields)


def _rule(identity: str) -> Rule:
    # Most identities are never tried in a run, so each is parsed on first use.
    def apply(op: Op, rewrite: Rewriter) -> bool:
        before, after = _sides(identity)
        bound = next(_matches(before, op.results[0], {}), None)
        if bound is None or (_has_number(after) and not can_be_constant(op.results[0].type)):
            return False
        return rewrite.replace(op, _build(after, bound, op, rewrite))

    apply.__name__ = identity
    return Rule((_op_class(identity.partition("(")[0]),), apply)


def identities(table: str) -> RuleSet:
    """A rule for each line of `table` that is not blank."""
    return RuleSet(_rule(line.strip()) for line in table.splitlines() if line.strip())
