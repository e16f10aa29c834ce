"""Computes at compile time the stages that read only constants, such as a batch norm's scales."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from anyshape.dialects import arith, linalg, tensor
from anyshape.errors import RunError
from anyshape.formulas.lifting import is_starting_value
from anyshape.interpret.interpreter import evaluate
from anyshape.ir import Builder, Operation, Value
from anyshape.ir.elements import DenseElements
from anyshape.ir.types import TensorType

if TYPE_CHECKING:
    from anyshape.ir.elements import Array

_SMALL = 1 << 12
"""A result of so many elements is folded even if it is larger than what it is made from."""
_MOST_POINTS = 1 << 30


def fold_constant(op: linalg.Generic, builder: Builder) -> Sequence[Value]:
    """The results of `op`, or constants that replace them and it."""
    loops = op.static_loop_sizes()
    if None in loops or not _is_known(op):
        return op.results
    given = sum(value.ranked.count or 0 for value in op.captures() if _is_tensor_constant(value))
    points = TensorType(op.results[0].type.element, tuple(loops)).count or 0
    if (op.results[0].ranked.count or 0) > max(given, _SMALL) or points > _MOST_POINTS:
        return op.results
    try:
        arrays = _evaluate(op)
    except RunError:  # It is an error only if it runs.
        return op.results
    values = [DenseElements.of(array, result.type.element) for array, result in zip(arrays, op.results)]
    op.erase()
    return [builder.value(arith.Constant, value=value) for value in values]


def _is_tensor_constant(value: Value) -> bool:
    return isinstance(value.op, arith.Constant) and isinstance(value.type, TensorType)


def _is_known(op: Operation) -> bool:
    sources = (value.op for value in op.captures())
    return all(
        source
        and (isinstance(source, arith.Constant | tensor.Empty) or is_starting_value(source))
        and _is_known(source)
        for source in sources
    )


def _evaluate(op: Operation) -> list[Array]:
    return evaluate(op, {value: _evaluate(value.op)[value.index] for value in op.captures() if value.op})
