"""Writes a stage as a linalg.generic."""

from collections import ChainMap
from collections.abc import MutableMapping, Sequence
from functools import partial
from typing import Literal as Spelling

from anyshape.dialects import affine, arith, cf, linalg, scf, tensor
from anyshape.formulas.indices import Loop, coefficient, loops_in
from anyshape.formulas.nodes import (
    Accumulator,
    After,
    Apply,
    Check,
    Choose,
    Index,
    Literal,
    Load,
    Node,
    Outer,
    always_computed,
    postorder,
)
from anyshape.formulas.stages import Stage
from anyshape.ir import Builder, Value
from anyshape.ir.types import Type
from anyshape.shapes import Shapes
from anyshape.symbolic.affine import AffineDim, AffineExpr, AffineMap, AffineSymbol, combine
from anyshape.symbolic.arithmetic import Arithmetic, Operator
from anyshape.symbolic.conditions import Condition, Predicate
from anyshape.symbolic.sizes import Size, Symbol


def raise_stage(stage: Stage, builder: Builder, shapes: Shapes) -> linalg.Generic:
    """The loops of the op are the stage's, and each of its results has an axis for each parallel one."""
    loops = stage.loops
    inputs: dict[Load, AffineMap] = {}
    for node in postorder(stage.values, always_computed):
        if isinstance(node, Load) and (indexing := _indexing_map(node, loops, shapes)):
            inputs[node] = indexing
    operands, maps = [load.tensor for load in inputs], list(inputs.values())
    spanned = {loop for indexing in maps for loop in indexing.positions}
    if unsized := [k for k in range(len(stage.parallel), len(loops)) if k not in spanned]:
        # As in a pooling op, an operand that is never read gives these loops their sizes.
        operands.append(_empty([loops[k] for k in unsized], stage.values[0].type, builder, shapes))
        maps.append(AffineMap.projection(len(loops), unsized))
    inits = [_filled(stage, init, builder, shapes) for init in stage.inits]
    inits = inits or [_empty(stage.parallel, value.type, builder, shapes) for value in stage.values]
    maps += [AffineMap.projection(len(loops), range(len(stage.parallel)))] * len(inits)

    def body(inner: Builder, arguments: Sequence[Value]) -> list[Value]:
        known: dict[Node, Value] = dict(zip(inputs, arguments))
        known |= {Accumulator(out.type, k): out for k, out in enumerate(arguments[len(operands) :])}
        return _BodyWriter(inner, builder, shapes, loops).write(stage.values, known)

    iterators = [linalg.PARALLEL] * len(stage.parallel) + [linalg.REDUCTION] * len(stage.reduced)
    return linalg.generic(builder, operands, inits, maps, iterators, body)


def _empty(loops: Sequence[Loop], element: Type, builder: Builder, shapes: Shapes) -> Value:
    return tensor.empty(builder, [shapes.materialize(loop.extent, builder) for loop in loops], element)


def _filled(stage: Stage, init: Node, builder: Builder, shapes: Shapes) -> Value:
    if isinstance(init, Literal):
        scalar = builder.value(arith.Constant, value=init.attribute)
        return linalg.fill(builder, scalar, _empty(stage.parallel, init.type, builder, shapes))
    return raise_stage(Stage(stage.parallel, (), (init,), (), stage.location), builder, shapes).result


def _indexing_map(load: Load, loops: Sequence[Loop], shapes: Shapes) -> AffineMap | None:
    """The map that makes `load` an operand, if linalg allows one."""
    if load.children:
        return None
    results: list[AffineExpr | int] = []
    for index, size in zip(load.sizes, shapes.shape(load.tensor)):
        if isinstance(index, Loop):
            if index.extent != size:
                return None
            results.append(AffineDim(loops.index(index)))
            continue
        total: AffineExpr | int = 0
        for loop in sorted(loops_in(index), key=loops.index):
            if not isinstance(step := coefficient(index, loop), int):
                return None
            total, index = total + AffineDim(loops.index(loop)) * step, index - loop * step
        if not isinstance(index, int):
            return None
        results.append(total + index)
    return AffineMap.of(len(loops), results)


class _BodyWriter(Arithmetic[Value]):
    """Writes formulas with `inner`. Arithmetic on sizes alone goes ahead of the op, with `outer`."""

    def __init__(self, inner: Builder, outer: Builder, shapes: Shapes, loops: Sequence[Loop]) -> None:
        self.inner = inner
        self.outer = outer
        self.shapes = shapes
        self.loops = loops
        self.indices: dict[Symbol, Value] = {}
        self.body = inner.block

    def write(self, roots: Sequence[Node], known: MutableMapping[Node, Value]) -> list[Value]:
        for node in postorder(roots, lambda node: () if node in known else always_computed(node)):
            if node not in known:
                known[node] = self._node(node, known)
        return [known[root] for root in roots]

    def _node(self, node: Node, known: MutableMapping[Node, Value]) -> Value:
        match node:
            case Apply():
                operands = [known[operand] for operand in node.operands]
                return self.inner.insert(node.as_op(operands, self.inner.location)).results[0]
            case Literal():
                return self.inner.value(arith.Constant, value=node.attribute)
            case Index():
                return self.evaluate(node.size)
            case Load():
                indices = [known[index] if isinstance(index, Node) else self.evaluate(index) for index in node.indices]
                return self.inner.value(tensor.Extract, tensor=node.source, indices=indices)
            case Choose():
                return self._branches(node, known)
            case Check():
                self.inner.insert(cf.Assert.create(node.location, arg=known[node.condition], msg=node.message))
                return known[node.condition]
            case After():
                return known[node.value]
        assert isinstance(node, Outer) and isinstance(node.source, Value)
        return node.source

    def _branches(self, choice: Choose, known: MutableMapping[Node, Value]) -> Value:
        def side(root: Node, builder: Builder) -> list[Value]:
            with self.inner.at(builder.block, builder.anchor):
                return self.write([root], ChainMap({}, known))

        condition = known[choice.condition]
        then, otherwise = (partial(side, root) for root in (choice.then, choice.otherwise))
        return scf.build_if(self.inner, condition, then, otherwise).results[0]

    def evaluate(self, node: Size | Condition) -> Value:
        assert not isinstance(node, Predicate)
        if loops_in(node):
            return super().evaluate(node)
        return arith.as_value(self.inner, self.shapes.materialize(node, self.outer))

    def constant(self, value: int) -> Value:
        return self.evaluate(value)

    def symbol(self, symbol: Symbol) -> Value:
        if symbol not in self.indices:
            with self.inner.at(self.body, self.body.first):
                self.indices[symbol] = self.inner.value(linalg.Index, dim=self.loops.index(symbol))
        return self.indices[symbol]

    def binary(self, operator: Operator, a: Value, b: Value) -> Value:
        return self.inner.value({"+": arith.AddI, "-": arith.SubI, "*": arith.MulI}[operator], lhs=a, rhs=b)

    def nonzero(self, divisor: Size) -> Size:
        return divisor

    def divide(self, operator: Spelling["//", "%"], dividend: Size, divisor: Size) -> Value:
        division = combine("floordiv" if operator == "//" else "mod", AffineDim(0), AffineSymbol(0))
        operands = [self.evaluate(dividend), self.evaluate(divisor)]
        return self.inner.value(affine.Apply, map=AffineMap(1, 1, (division,)), map_operands=operands)

    def select(self, condition: Value, a: Value, b: Value) -> Value:
        return self.inner.value(arith.Select, condition=condition, true_value=a, false_value=b)
