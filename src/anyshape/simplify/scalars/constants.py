"""Computes the arith and math ops whose operands are scalar, splat or small constants."""

from collections.abc import Sequence
from typing import Any

from anyshape.dialects import arith, ub
from anyshape.dialects.elementwise import Elementwise
from anyshape.ir import Trait, Value
from anyshape.ir.elements import DenseElements
from anyshape.ir.fields import has_trait
from anyshape.ir.types import FloatType, IndexType, IntegerType, RankedType, Type
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.scalars.meanings import MEANINGS
from anyshape.syntax import limits

_MOST_ELEMENTS = 1024


def _is_python_number(type: Type) -> bool:
    element = type.element
    if isinstance(element, IntegerType | IndexType):
        return element.width <= limits.CONSTANT_WIDTH
    return isinstance(element, FloatType) and element.width <= 64


def numbers_of(value: Value) -> Sequence[Any] | None:
    """The elements of a constant that is small enough to fold. A scalar or a splat has one."""
    if not isinstance(value.op, arith.Constant) or not _is_python_number(value.type):
        return None
    held = value.op.value
    if not isinstance(held, DenseElements):
        return [held.value]
    small = held.is_splat or (not held.resource and 0 < (held.type.count or 0) <= _MOST_ELEMENTS)
    return held.values() if small else None


def splat_of(value: Value) -> Any:
    """The number that a constant holds throughout, or None."""
    numbers = numbers_of(value)
    return numbers[0] if numbers and len(numbers) == 1 else None


def can_be_constant(type: Type) -> bool:
    if isinstance(type.element, IntegerType) and not _is_python_number(type):
        return False
    return type.element is type or (isinstance(type, RankedType) and type.is_static)


def _literal(numbers: Sequence[Any], type: Type) -> arith.Literal:
    if not isinstance(type, RankedType):
        return arith.literal(numbers[0], type)
    scalars = [arith.scalar_literal(number, type.element) for number in numbers]
    return DenseElements.from_values(type, [each.value for each in (scalars if len(set(scalars)) > 1 else scalars[:1])])


@rule(Elementwise)
def fold_constants(op: Elementwise, rewrite: Rewriter) -> bool:
    """addi(2, 3) -> 5, and so on for every op, unless its result is undefined."""
    if not all(isinstance(operand.op, arith.Constant) for operand in op.operands):
        return False
    columns = [numbers for numbers in map(numbers_of, op.operands) if numbers]
    results = [result.type for result in op.results]
    if len(columns) < len(op.operands) or not all(
        _is_python_number(type) and can_be_constant(type) for type in results
    ):
        return False
    meaning, count = MEANINGS[type(op)], max(map(len, columns))
    try:
        rows = [meaning(op, *(column[i % len(column)] for column in columns)) for i in range(count)]
    except (ArithmeticError, ValueError):
        return False
    literals = map(_literal, zip(*rows) if len(results) > 1 else [rows], results)
    return rewrite.replace(op, [rewrite.value(arith.Constant, value=literal) for literal in literals])


@rule(Elementwise)
def fold_poison(op: Elementwise, rewrite: Rewriter) -> bool:
    """addi(x, poison) -> poison. A select does not pass on the poison that it leaves."""
    if not any(isinstance(operand.op, ub.Poison) for operand in op.operands):
        return False
    if isinstance(op, arith.Select):
        return rewrite.replace(op, op.false_value if isinstance(op.true_value.op, ub.Poison) else op.true_value)
    if not all(can_be_constant(result.type) for result in op.results):
        return False
    return rewrite.replace(op, [rewrite.value(ub.Poison, result=result.type) for result in op.results])


def is_constant(value: Value) -> bool:
    return value.op is not None and has_trait(value.op, Trait.CONSTANT)
