"""Emits the ops that compute a size or a condition."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from anyshape.dialects import arith, memref, tensor
from anyshape.ir import Block, Builder, Op, Operation, Value, types
from anyshape.ir.graph import AnOp
from anyshape.ir.types import MemRefType, Type
from anyshape.shapes.integers import Integer
from anyshape.symbolic.arithmetic import Arithmetic, Operator
from anyshape.symbolic.conditions import Condition, Predicate
from anyshape.symbolic.polynomials import interval_of
from anyshape.symbolic.sizes import Size, Symbol, select

if TYPE_CHECKING:
    from anyshape.shapes.analysis import Shapes

_OPS: dict[str, type[Op]] = {
    "+": arith.AddI,
    "-": arith.SubI,
    "*": arith.MulI,
    "min": arith.MinSI,
    "max": arith.MaxSI,
    "and": arith.AndI,
    "or": arith.OrI,
}
_PREDICATES = {"==": "eq", "!=": "ne", "<": "slt", "<=": "sle"}


def dominates(op: Operation, builder: Builder) -> bool:
    """Whether `op` is sure to have run where `builder` inserts."""
    block, anchor = builder.block, builder.anchor
    while block is not op.block:
        anchor = block.op
        if anchor is None or anchor.block is None:
            return False
        block = anchor.block
    return anchor is None or op.is_before(anchor)


class Materializer(Arithmetic[Value]):
    """Whatever depends only on input sizes goes at the end of the prologue: the leading ops of the function.

    Nothing emitted can trap, whatever has been checked so far.
    """

    def __init__(self, shapes: Shapes, entry: Block) -> None:
        self._shapes = shapes
        self._entry = entry
        self._made: dict[tuple[Size | Condition, Type], Operation] = {}
        self._prologue: list[Operation] = []
        self._user = self._builder = Builder(entry)

    def extend_prologue(self, op: Operation) -> None:
        """Note that the prologue now ends with `op`."""
        self._prologue.append(op)

    def reuse(self, size: Size, op: Operation) -> None:
        self._made.setdefault((size, types.index), op)

    def append_to_prologue(self, op: AnOp) -> AnOp:
        last = self._end_of_prologue()
        self._entry.insert(op, last.next if last else self._entry.first)
        self.extend_prologue(op)
        return op

    def _end_of_prologue(self) -> Operation | None:
        while self._prologue and self._prologue[-1].block is not self._entry:
            self._prologue.pop()
        return self._prologue[-1] if self._prologue else None

    def emit(self, node: Size | Condition, type: Type, user: Builder) -> Value:
        """`node` as a value of `type` that `user` can use. A condition's type is i1."""
        self._user = user
        return self._value(node, type)

    def evaluate(self, node: Size | Condition) -> Value:
        return self._value(node, types.i1 if isinstance(node, bool | Predicate) else types.index)

    def _value(self, node: Size | Condition, type: Type) -> Value:
        made = self._made.get((node, type))
        if made is not None and made.block is not None and self._is_visible(made):
            return made.results[0]
        outer, is_hoisted = self._builder, self._shapes.integers.is_from_inputs(node) and self._is_after_prologue()
        self._builder = self._user
        if is_hoisted:
            self._builder = _PrologueBuilder(self, self._user)
        if not isinstance(node, int | Predicate) and type is not types.index:
            value = self._builder.value(arith.IndexCast, operand=self.evaluate(node), result=type)
        else:
            value = arith.constant(self._builder, node, type) if isinstance(node, int) else super().evaluate(node)
        self._builder = outer
        if value.op and len(value.op.results) == 1:
            self._made[node, type] = value.op
        size = select(node, 1, 0) if isinstance(node, bool | Predicate) else node
        self._shapes.record(value, Integer(size))
        return value

    def _is_visible(self, op: Operation) -> bool:
        return dominates(op, self._user) or (op.block is self._entry and self._is_under_construction())

    def _is_under_construction(self) -> bool:
        """Whether the user inserts into a block that is not in the function yet, and so will follow what is."""
        block: Block | None = self._user.block
        while block is not None and block is not self._entry:
            block = block.op.block if block.op else None
        return block is None

    def _is_after_prologue(self) -> bool:
        last = self._end_of_prologue()
        return last is None or self._is_visible(last)

    def constant(self, value: int) -> Value:
        return self.evaluate(value)

    def symbol(self, symbol: Symbol) -> Value:
        if symbol in (abbreviations := self._shapes.abbreviations).meanings:
            return [self.evaluate(abbreviations.meanings[each]) for each in abbreviations.needed_for(symbol)][-1]
        value, axis = self._shapes.origin(symbol)
        if axis is not None:
            dim = memref.Dim if isinstance(value.type, MemRefType) else tensor.Dim
            return self._builder.value(dim, source=value, index=self.evaluate(axis))
        if (point := self._shapes.element_index(symbol)) is not None:
            value = self._builder.value(tensor.Extract, tensor=value, indices=[*map(self.evaluate, point)])
        if value.type is types.index:
            return value
        widen = arith.IndexCastUI if value.type is types.i1 else arith.IndexCast
        return self._builder.value(widen, operand=value, result=types.index)

    def binary(self, operator: Operator, a: Value, b: Value) -> Value:
        if operator in _PREDICATES:
            return self._builder.value(arith.CmpI, predicate=_PREDICATES[operator], lhs=a, rhs=b)
        return self._builder.value(_OPS[operator], lhs=a, rhs=b)

    def divide(self, operator: Literal["//", "%"], dividend: Size, divisor: Size) -> Value:
        a, b = self.evaluate(dividend), self.evaluate(divisor)
        if min(interval_of(dividend)[0], interval_of(divisor)[0]) >= 0:
            return self._builder.value(arith.DivUI if operator == "//" else arith.RemUI, lhs=a, rhs=b)
        quotient = self._builder.value(arith.FloorDivSI, lhs=a, rhs=b)
        return quotient if operator == "//" else self.binary("-", a, self.binary("*", quotient, b))

    def select(self, condition: Value, a: Value, b: Value) -> Value:
        return self._builder.value(arith.Select, condition=condition, true_value=a, false_value=b)


class _PrologueBuilder(Builder):
    """Inserts at the end of the prologue, wherever that is by then."""

    def __init__(self, materializer: Materializer, user: Builder) -> None:
        super().__init__(user.block, location=user.location)
        self._materializer = materializer

    def insert(self, op: AnOp) -> AnOp:
        return self._materializer.append_to_prologue(op)
