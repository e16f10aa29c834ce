"""Arithmetic that has no Python operator. Each function needs at least one emitted value among its operands."""

from typing import Literal

from anyshape.codegen.llvm.types import I1
from anyshape.codegen.llvm.values import Operand, Value


def unify(*operands: Operand) -> list[Value]:
    return next(operand for operand in operands if isinstance(operand, Value)).f.unify(*operands)


def lanewise(intrinsic: str, *operands: Operand) -> Value:
    """An intrinsic whose operands and result have one type, such as `sqrt`, `umin` or `copysign`."""
    values = unify(*operands)
    return values[0].f.intrinsic(intrinsic, values[0].type, *values)


def minimum(a: Operand, b: Operand) -> Value:
    """`a if a < b else b`, so a NaN on either side gives `b`."""
    a, b = unify(a, b)
    return (a < b).select(a, b)


def maximum(a: Operand, b: Operand) -> Value:
    """`a if a > b else b`, so a NaN on either side gives `b`."""
    a, b = unify(a, b)
    return (a > b).select(a, b)


def fma(a: Operand, b: Operand, c: Operand) -> Value:
    """`a * b + c`, with one rounding on the targets that can."""
    a, b, c = unify(a, b, c)
    return lanewise("fmuladd", a, b, c) if a.type.is_float else a * b + c


def checked(
    operation: Literal["add", "sub", "mul"], a: Operand, b: Operand, signed: bool = True
) -> tuple[Value, Value]:
    """The wrapped result, and whether it overflowed."""
    a, b = unify(a, b)
    f, flag = a.f, I1.vector(a.type.lanes)
    pair = f"{{{a.type}, {flag}}}"
    both = f.emit(a.type, f"call {pair} @llvm.{'s' if signed else 'u'}{operation}.with.overflow({a}, {b})").name
    return f.emit(a.type, f"extractvalue {pair} {both}, 0"), f.emit(flag, f"extractvalue {pair} {both}, 1")
