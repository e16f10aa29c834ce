"""Every size in a function, as an expression of the sizes of its inputs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product
from typing import overload

from anyshape.dialects import arith, cf, linalg, scf, shaped, tensor
from anyshape.dialects.functions import Function
from anyshape.ir import Builder, Mixed, Operation, Value, types
from anyshape.ir.interfaces import Shaped
from anyshape.ir.types import RankedType, Type, UnrankedMemRefType, UnrankedTensorType
from anyshape.shapes.abbreviations import Abbreviations
from anyshape.shapes.elements import Contents, Point, constants, contents_of, may_be_small
from anyshape.shapes.inputs import COUNT_LIMIT, Origin, input_symbols, is_input_check
from anyshape.shapes.integers import Integer, Integers, is_arithmetic, is_light, is_tracked, range_of, wraps
from anyshape.shapes.materialize import Materializer
from anyshape.symbolic.conditions import Condition, Predicate
from anyshape.symbolic.facts import Facts
from anyshape.symbolic.sizes import Expr, Size, Symbol, symbols_of

Shape = tuple[Size, ...]


class Shapes:
    """Evaluates on demand and remembers, so it serves for ops that are added later too.

    It takes each op to be valid, and knows no facts but the checks at entry. What it cannot express gets a new symbol.
    """

    def __init__(self, function: Function, inputs: dict[Symbol, Origin] | None = None) -> None:
        self.function = function
        self.inputs = input_symbols(function) if inputs is None else inputs
        self.facts = Facts(self.inputs)
        self.integers = Integers(self.facts, self.inputs, self._must_fit)
        self.materializer = Materializer(self, function.body)
        self.abbreviations = Abbreviations()
        self._origins = dict(self.inputs)
        self._element_indices: dict[Symbol, Point] = {}
        self._axes = {origin: symbol for symbol, origin in self.inputs.items()}
        self._shapes: dict[Value, Shape] = {}
        self._integers: dict[Value, Integer] = {}
        self._opaque: dict[Value, Symbol] = {}
        self._contents: dict[Value, Contents] = {}
        self._counters: dict[Operation, dict[int, Symbol]] = {}
        self._evaluated: set[Operation] = set()
        self._read_prologue()

    def shape(self, tensor: Value) -> Shape:
        if (shape := self._shapes.get(tensor)) is None:
            if not tensor.ranked.is_static:
                self._demand(tensor)
            if tensor not in self._shapes:
                self.bind_shape(tensor, self._inherited_shape(tensor))
            shape = self._shapes[tensor]
        if tensor.ranked.is_static:
            return shape
        shape, symbols = self.facts.simplify_all(shape), self.abbreviations.symbols
        return tuple(map(symbols.get, shape, shape)) if symbols else shape

    def size(self, scalar: Mixed) -> Size:
        """The value of an integer. It is right modulo 2**64, and so exactly if it is a size or is proved in range."""
        return self.congruent_size(scalar)

    def elements(self, tensor: Value) -> Shape:
        """The values in a small integer tensor of static shape, in row-major order."""
        return tuple(element.size for element in self.element_values(tensor))

    def require(self, condition: Condition, what: str) -> None:
        """Nothing is left to check once shapes are resolved."""

    def holds(self, condition: Condition) -> bool:
        return self.facts.holds(condition)

    def origin(self, symbol: Symbol) -> Origin:
        """For a symbol that `elements` made, this is the tensor and no axis."""
        return self._origins[symbol]

    @overload
    def materialize(self, size: Size, builder: Builder) -> Mixed: ...
    @overload
    def materialize(self, size: Predicate, builder: Builder) -> bool | Value: ...
    def materialize(self, size: Size | Predicate, builder: Builder) -> Mixed:
        """A size as an index, or a condition as an i1, that can be used where `builder` inserts."""
        node = self.facts.simplify(size)
        if isinstance(node, int):
            return node
        return self.materializer.emit(node, types.index if isinstance(node, Expr) else types.i1, builder)

    # What the rest of this package builds on.

    def congruent_size(self, scalar: Mixed) -> Size:
        return scalar if isinstance(scalar, int) else self.integer(scalar).size

    def integer(self, scalar: Value) -> Integer:
        if scalar not in self._integers:
            self._demand(scalar)
            if scalar not in self._integers:
                self._integers[scalar] = Integer(self.opaque(scalar))
        return self.simplified(self._integers[scalar])

    def exact_integer(self, scalar: Value) -> Integer:
        """Where arithmetic may have wrapped around, only a new symbol is sure to be the very value."""
        known = self.integer(scalar)
        if self.integers.make_exact(known.size):
            return known
        return self.simplified(Integer(self.opaque(scalar), known.defined))

    def simplified(self, integer: Integer) -> Integer:
        return Integer(self.facts.simplify(integer.size), self.facts.simplify(integer.defined))

    def contents(self, tensor: Value) -> Contents:
        if not may_be_small(tensor.type):
            return {}
        self._demand(tensor)
        return self._contents.get(tensor, {})

    def element_values(self, tensor: Value) -> list[Integer]:
        """Every element of a small tensor, with a new symbol for each that is not known."""
        known = self._contents[tensor] = dict(self.contents(tensor))
        indices = list(product(*map(range, constants(self.shape(tensor)))))
        for point in indices:
            if point not in known:
                symbol = self._fresh(Origin(tensor), *range_of(tensor.type.element))
                self._element_indices[symbol], known[point] = point, Integer(symbol)
        return [self.simplified(known[point]) for point in indices]

    def counters(self, nest: linalg.Structured) -> dict[Symbol, int]:
        """The symbols that stand for `linalg.index` in the body, with their loops."""
        return {symbol: loop for loop, symbol in self._counters.get(nest, {}).items()}

    def is_local(self, size: Size, op: Operation) -> bool:
        """Whether `size` has a meaning only inside `op`."""
        return any(op.defines(self.origin(symbol).value) for symbol in symbols_of(size))

    def element_index(self, symbol: Symbol) -> Point | None:
        return self._element_indices.get(symbol)

    def opaque(self, scalar: Value) -> Symbol:
        if scalar not in self._opaque:
            self._opaque[scalar] = self._fresh(Origin(scalar), *range_of(scalar.type))
        return self._opaque[scalar]

    def record(self, scalar: Value, integer: Integer) -> None:
        self._integers.setdefault(scalar, integer)

    def bind_shape(self, tensor: Value, sizes: Iterable[Size | None]) -> None:
        """The type's own sizes come first, and None is a size that cannot be expressed."""
        shape: list[Size] = []
        for axis, (stated, size) in enumerate(zip(tensor.ranked.shape, sizes)):
            if stated is None and (size is None or not is_light(size)):
                origin = Origin(tensor, axis)
                size = self._axes.get(origin) or self._fresh(origin, 0, COUNT_LIMIT)
            shape.append(stated if stated is not None else size or 0)
        self._shapes[tensor] = tuple(shape)

    def _fresh(self, origin: Origin, low: int, high: int) -> Symbol:
        symbol = Symbol(f"?{len(self._origins) - len(self.inputs)}", low, high)
        self._origins[symbol] = origin
        return symbol

    def _must_fit(self, size: Size) -> None:
        """The solver has already limited each product of input sizes that the function compares or divides."""

    def _read_prologue(self) -> None:
        is_leading = True
        for op in self.function.body.ops():
            is_leading &= isinstance(op, arith.Constant | tensor.Dim | cf.Assert) or is_arithmetic(op)
            if is_input_check(op):
                condition = self.integers.truth(self.congruent_size(op.operands[0]))
                if self.integers.is_from_inputs(condition):
                    self.facts.assume(condition)
                self.materializer.extend_prologue(op)
            elif is_leading and [result.type for result in op.results] == [types.index]:
                size, defined = self.integer(op.results[0])
                if defined is True and self.integers.is_from_inputs(size):
                    self.materializer.reuse(size, op)
                    self.materializer.extend_prologue(op)

    def _inherited_shape(self, tensor: Value) -> Iterable[Size | None]:
        if tensor.block and isinstance(loop := tensor.block.op, scf.Forall):
            return self.shape(loop.outputs[tensor.index - loop.rank])
        return tensor.ranked.shape

    def _demand(self, value: Value) -> None:
        """Evaluate the op that defines `value`, after those that it needs: chains are too long to recurse along."""
        if value.op is None or value.op in self._evaluated:
            return
        waiting = [(value.op, False)]
        while waiting:
            op, is_ready = waiting.pop()
            if is_ready:
                self._evaluate(op)
            elif op not in self._evaluated:
                self._evaluated.add(op)
                waiting.append((op, True))
                waiting += [(needed.op, False) for needed in _needs(op) if needed.op and _is_followed(needed.type)]

    def _evaluate(self, op: Operation) -> None:
        if len(op.results) and isinstance(op.results[0].type, RankedType):
            self._evaluate_shapes(op)
            if len(op.results) == 1 and may_be_small(op.results[0].type):
                self._contents[op.results[0]] = contents_of(op, self)
        elif is_arithmetic(op):
            read = self.integer if wraps(op) else self.exact_integer
            for result, (size, defined) in zip(op.results, self.integers.evaluate(op, [*map(read, op.operands)])):
                self.record(result, Integer(self.opaque(result) if size is None else size, defined))
        elif len(op.results) == 1 and is_tracked(op.results[0].type) and (known := self._look_up(op)):
            self.record(op.results[0], known)

    def _evaluate_shapes(self, op: Operation) -> None:
        if isinstance(op, scf.Forall) or (isinstance(op, Shaped) and has_ranks(op)):
            shapes = op.shape_rule(self) if isinstance(op, Shaped) else [*map(self.shape, op.outputs)]
            for result, shape in zip(op.results, shapes):
                if isinstance(result.type, RankedType):
                    self._bind_result(result, shape)

    def _bind_result(self, result: Value, shape: Sequence[Size]) -> None:
        short = self.abbreviations.shortened(shape, lambda axis: self._fresh(Origin(result, axis), 0, COUNT_LIMIT))
        self.bind_shape(result, short)

    def _look_up(self, op: Operation) -> Integer | None:
        """The value of an op that computes nothing itself."""
        if isinstance(op, arith.Constant) and (literal := arith.constant_integer(op.result)) is not None:
            return Integer(literal)
        if isinstance(op, shaped.Dim) and has_ranks(op):
            axis, shape = self.integer(op.index), self.shape(op.source)
            if isinstance(axis.size, int) and 0 <= axis.size < len(shape):
                return Integer(shape[axis.size], axis.defined)
        if isinstance(op, shaped.Rank) and has_ranks(op):
            return Integer(op.operands[0].ranked.rank)
        if isinstance(op, linalg.Index) and isinstance(nest := op.parent, linalg.Structured):
            counters = self._counters.setdefault(nest, {})
            if op.dim not in counters:
                last = nest.loop_sizes(self)[op.dim] - 1
                counters[op.dim] = self._fresh(Origin(op.result), 0, COUNT_LIMIT)
                self.facts.confine(counters[op.dim], 0, last)
            return Integer(counters[op.dim])
        if isinstance(op, tensor.Extract) and (known := self.contents(op.tensor)):
            point = tuple(size for size, defined in map(self.integer, op.indices) if defined is True)
            element = next((element for index, element in known.items() if index == point), None)
            return element if element and self._can_stand_for_a_scalar(element) else None
        return None

    def _can_stand_for_a_scalar(self, element: Integer) -> bool:
        """Callers expect the origin of a symbol in a size to be a scalar or an axis."""
        return not any(symbol in self._element_indices for symbol in symbols_of(element.size))


def has_ranks(op: Operation) -> bool:
    return not any(isinstance(value.type, _UNRANKED) for value in (*op.operands, *op.results))


_UNRANKED = (UnrankedTensorType, UnrankedMemRefType)


def _is_followed(type: Type) -> bool:
    return (not type.is_static or may_be_small(type)) if isinstance(type, RankedType) else is_tracked(type)


def _needs(op: Operation) -> Iterable[Value]:
    if isinstance(op, linalg.Structured) and len(op.results) == 1 and may_be_small(op.result.type):
        return op.captures()
    return op.operands
