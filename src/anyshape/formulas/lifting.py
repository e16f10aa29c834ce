"""Reads tensor ops as formulas."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate

from anyshape.dialects import affine, arith, cf, linalg, scf, tensor
from anyshape.dialects.elementwise import Elementwise
from anyshape.formulas.indices import Loop, delinearize, is_within, linearize
from anyshape.formulas.nodes import (
    MAY_FAIL,
    TRUE,
    Accumulator,
    Check,
    Index,
    Load,
    Node,
    Outer,
    after,
    apply,
    as_node,
    choose,
    compute,
    is_modest,
    literal,
    within,
)
from anyshape.formulas.stages import Stage
from anyshape.ir import Block, Op, Operation, Value, types
from anyshape.ir.elements import DenseElements
from anyshape.ir.types import ShapedType, TensorType
from anyshape.shapes import Shapes
from anyshape.shapes.integers import is_tracked
from anyshape.symbolic.affine import AffineMap
from anyshape.symbolic.conditions import less
from anyshape.symbolic.sizes import Size

RESHAPES = (tensor.ExpandShape, tensor.CollapseShape, tensor.Reshape)
VIEWS = (*RESHAPES, tensor.Cast, tensor.ExtractSlice)
"""The ops whose result can share its operand's memory."""
_IN_BODIES = (Elementwise, affine.MapOp, arith.Constant, linalg.Index, tensor.Extract, tensor.Dim, scf.If, cf.Assert)
_MOST_OPS_REDONE = 8


def is_liftable(op: Operation) -> bool:
    """Whether each element of the op's results has a formula."""
    if not op.results or not all(isinstance(value.type, TensorType) for value in op.results):
        return False
    if isinstance(op, linalg.Structured):
        return _has_scalar_body(op) and all(map(_covers, op.inits, _output_maps(op))) and _has_separate_results(op)
    if isinstance(op, tensor.Pad):
        return _has_scalar_body(op)
    return isinstance(op, (*VIEWS, tensor.Concat)) and isinstance(op.operands[0].type, TensorType)


def _has_scalar_body(op: Operation) -> bool:
    return all(
        isinstance(inner, (*_IN_BODIES, scf.Yield))
        and len(inner.results) < 2 + len(inner.regions) * len(inner.results)
        and not any(isinstance(result.type, ShapedType) for result in inner.results)
        and not (isinstance(inner, tensor.Dim) and arith.constant_value(inner.index) is None)
        for outer in op.regions[0].entry.ops()[:-1]
        for inner in outer.walk()
    )


def _output_maps(op: linalg.Structured) -> tuple[AffineMap, ...]:
    return op.indexing_maps[op.input_count :]


def _covers(init: Value, indexing: AffineMap) -> bool:
    """Whether the loops reach each element of `init`, and by one route."""
    loops = [loop for loop in indexing.positions if loop is not None]
    others = (size for size, loop in zip(init.ranked.shape, indexing.positions) if loop is None)
    return sorted(loops) == sorted(indexing.dims) and all(size == 1 for size in others)


def _has_separate_results(op: linalg.Structured) -> bool:
    """Whether each accumulator feeds no assert, and only results that are indexed as it is."""
    maps = _output_maps(op)
    if len(set(maps)) == 1:
        return True
    for argument, own in zip(op.body.arguments[op.input_count :], maps):
        reached = {argument}
        for inner in op.body.ops()[:-1]:
            if not reached.isdisjoint(inner.captures()):
                if isinstance(inner, cf.Assert) or inner.find(cf.Assert):
                    return False
                reached.update(inner.results)
        if any(value in reached and other is not own for value, other in zip(op.body.terminator.operands, maps)):
            return False
    return True


def is_pointwise(result: Value) -> bool:
    """Whether each element of a liftable op's result is computed once, rather than gathered by a reduction."""
    op = result.op
    return not isinstance(op, linalg.Structured) or len(_output_maps(op)[result.index].dims) == op.loop_count


def is_starting_value(op: Operation) -> bool:
    """Whether `op` does nothing but give one reduction its first accumulators."""
    if not (isinstance(op, linalg.Structured) and len(op.results) == 1 and op.result.has_one_use):
        return False
    (user,) = op.result.users
    return isinstance(user, linalg.Structured) and op.result in user.inits and is_pointwise(op.result)


def written_with(result: Value) -> list[Value]:
    """The results of a structured op that make one stage with `result`."""
    op = result.op
    if not isinstance(op, linalg.Structured):
        return [result]
    maps = _output_maps(op)
    return [other for other in op.results if maps[other.index] is maps[result.index]]


class Lifter:
    """Lifts ops whose sizes have been checked. Unless it `trusts_indices`, it checks each `tensor.extract`."""

    def __init__(self, shapes: Shapes, trusts_indices: bool) -> None:
        self.shapes = shapes
        self.trusts_indices = trusts_indices

    def load(self, source: Value, indices: Sequence[Size | Node]) -> Node:
        """An element of `source`, whatever computes it."""
        element = source.type.element
        if not isinstance(source.type, TensorType):
            return self._outer(source)
        if isinstance(source.op, tensor.Empty):
            return literal(0, element)
        if isinstance(source.op, arith.Constant) and isinstance(held := source.op.value, DenseElements):
            if held.is_splat and held.array.size:
                return literal(held.array.flat[0].item(), element)
            place = [k for k, size in zip(indices, held.array.shape) if isinstance(k, int) and 0 <= k < size]
            if len(place) == len(indices):
                return literal(held.array[tuple(place)].item(), element)
        return Load(element, source, tuple(indices))

    def element(self, result: Value, indices: Sequence[Size]) -> Node:
        """An element of a pointwise result, in terms of its op's operands."""
        op = result.op
        assert op is not None
        if isinstance(op, linalg.Structured):
            loops = dict(zip(_output_maps(op)[result.index].positions, indices))
            return self._body_at(op, [loops[loop] for loop in range(op.loop_count)], [])[result.index]
        if isinstance(op, tensor.Pad):
            return self._padded(op, indices)
        if isinstance(op, tensor.Concat):
            ends = accumulate((self.shapes.shape(piece)[op.dim] for piece in op.operands), initial=0)
            return self._concatenated(list(zip(op.operands, ends)), op.dim, indices)
        return self.load(op.operands[0], self._viewed(op, indices))

    def stage(
        self, results: Sequence[Value], axes: Sequence[Sequence[Size]], reduced: Sequence[Sequence[Size]]
    ) -> Stage:
        """The stage for results of one op, with a loop for each given factor of their axes and of the reduced loops."""
        op = results[0].op
        assert op is not None
        parallel, indices = _loops_over(axes)
        if is_pointwise(results[0]):
            return Stage(parallel, (), tuple([self.element(result, indices) for result in results]), (), op.location)
        assert isinstance(op, linalg.Structured)
        inner, inner_indices = _loops_over(reduced)
        outer, rest = dict(zip(_output_maps(op)[results[0].index].positions, indices)), iter(inner_indices)
        values = self._body_at(op, [outer[k] if k in outer else next(rest) for k in range(op.loop_count)], results)
        inits = tuple([self._first_accumulator(op.inits[result.index], indices) for result in results])
        return Stage(parallel, inner, tuple([values[result.index] for result in results]), inits, op.location)

    def whole_stage(self, op: linalg.Structured) -> Stage:
        """The stage for an op whose results are all indexed alike, with the op's own loops."""
        sizes, kept = op.loop_sizes(self.shapes), _output_maps(op)[0]
        axes = [[size] for size in self.shapes.shape(op.results[0])]
        return self.stage(op.results, axes, [[size] for loop, size in enumerate(sizes) if loop not in kept.dims])

    def _first_accumulator(self, init: Value, indices: Sequence[Size]) -> Node:
        is_part_of_stage = self.trusts_indices and init.op is not None and is_starting_value(init.op)
        return self.element(init, indices) if is_part_of_stage else self.load(init, indices)

    def _outer(self, scalar: Value, depth: int = 0) -> Node:
        if is_tracked(scalar.type) and self.shapes.integer(scalar).defined is not True:
            # Only the formula knows whether a division that may be bad is used, so it does that division itself.
            if (
                depth < _MOST_OPS_REDONE
                and isinstance(scalar.op, Elementwise | affine.MapOp)
                and not scalar.op.results[1:]
            ):
                return self._scalar(scalar.op, lambda operand: self._outer(operand, depth + 1))
            return Outer(scalar.type, scalar)
        if scalar.type is types.index:
            return Index(types.index, self.shapes.size(scalar))
        number = arith.constant_value(scalar)
        return Outer(scalar.type, scalar) if number is None else literal(number, scalar.type)

    def _viewed(self, op: Operation, indices: Sequence[Size]) -> Sequence[Size]:
        """Where an element of a view lies in its source."""
        source, result = self.shapes.shape(op.operands[0]), self.shapes.shape(op.results[0])
        if isinstance(op, tensor.ExpandShape):
            return [linearize([indices[k] for k in group], [result[k] for k in group]) for group in op.reassociation]
        if isinstance(op, tensor.CollapseShape) and indices:
            groups = zip(indices, op.reassociation)
            return [digit for index, group in groups for digit in delinearize(index, [source[k] for k in group])]
        if isinstance(op, tensor.ExtractSlice):
            kept, dropped, size = iter(indices), op.dropped_axes, self.shapes.size
            places = enumerate(zip(op.offsets, op.strides))
            return [size(start) + (0 if k in dropped else next(kept)) * size(step) for k, (start, step) in places]
        return indices if isinstance(op, tensor.Cast) else delinearize(linearize(indices, result), source)

    def _padded(self, op: tensor.Pad, indices: Sequence[Size]) -> Node:
        moved = [index - self.shapes.size(low) for index, low in zip(indices, op.low)]
        axes = zip(moved, self.shapes.shape(op.source), self.shapes.shape(op.result))
        tests = [within(index, size) for index, size, padded in axes if size != padded or index not in indices]
        (padding,) = self._run(op.body, dict(zip(op.body.arguments, map(as_node, indices))), ())
        inside = reduce(lambda a, b: compute(arith.AndI, a, b), tests, TRUE)
        return choose(inside, self._load_if_any(op.source, moved), padding)

    def _concatenated(self, pieces: Sequence[tuple[Value, Size]], axis: int, indices: Sequence[Size]) -> Node:
        """A binary search among the pieces, each given with its start."""
        if len(pieces) == 1:
            ((piece, start),) = pieces
            return self._load_if_any(piece, [*indices[:axis], indices[axis] - start, *indices[axis + 1 :]])
        half = len(pieces) // 2
        sides = (self._concatenated(side, axis, indices) for side in (pieces[:half], pieces[half:]))
        return choose(within(indices[axis], pieces[half][1]), *sides)

    def _load_if_any(self, source: Value, indices: Sequence[Size]) -> Node:
        """A load on a side of a choice, which is never picked if the indices cannot be in range."""
        is_unreachable = False in map(is_within, indices, self.shapes.shape(source))
        return literal(0, source.type.element) if is_unreachable else self.load(source, indices)

    def _body_at(self, op: linalg.Structured, loops: Sequence[Size], accumulated: Sequence[Value]) -> list[Node]:
        known: dict[Value, Node] = {}
        for argument, operand, indexing in zip(op.body.arguments, op.operands, op.indexing_maps):
            if argument.users:
                known[argument] = self.load(operand, indexing.evaluate(loops))
        for position, result in enumerate(accumulated):
            argument = op.body.arguments[op.input_count + result.index]
            known[argument] = Accumulator(argument.type, position)
        return self._run(op.body, known, loops)

    def _run(self, block: Block, known: dict[Value, Node], loops: Sequence[Size]) -> list[Node]:
        """What `block` yields, after its checks. If it yields nothing, a node for the checks alone."""
        checks: list[Node] = []

        def node(value: Value) -> Node:
            return known.get(value) or self._outer(value)

        for op in block.ops()[:-1]:
            if isinstance(op, cf.Assert):
                checks.append(Check(types.i1, node(op.arg), op.msg, op.location))
            elif isinstance(op, scf.If):
                then, *rest = (self._run(branch, known, loops) for branch in op.branches)
                chosen = [choose(node(op.condition), a, b) for a, b in zip(then, rest[0] if rest else [TRUE])]
                known.update(zip(op.results, chosen))
                checks += chosen[:1] if not op.results or op.find(cf.Assert) else []
            elif isinstance(op, linalg.Index):
                known[op.result] = Index(types.index, loops[op.dim])
            else:
                assert isinstance(op, Op)
                known[op.results[0]] = self._scalar(op, node)
        yielded = [*map(node, block.terminator.operands)] or [TRUE]
        return [reduce(lambda value, check: after(check, value), reversed(checks), value) for value in yielded]

    def _scalar(self, op: Op, node: Callable[[Value], Node]) -> Node:
        if isinstance(op, arith.Constant | tensor.Dim):
            return self._outer(op.results[0])
        if isinstance(op, tensor.Extract):
            return self._extracted(op, [*map(node, op.indices)])
        operands = tuple(map(node, op.operands))
        attributes = tuple(
            [(attr.key, op.attributes[attr.key]) for attr in op.attr_fields if attr.key in op.attributes]
        )
        if isinstance(op, affine.Apply):
            sizes = [operand.size for operand in operands if isinstance(operand, Index)]
            if len(sizes) == len(operands) and self._cannot_fail(op, sizes) and is_modest(op.evaluate(sizes)[0]):
                return Index(types.index, op.evaluate(sizes)[0])
            attributes += (MAY_FAIL,)
        return apply(op.results[0].type, type(op), attributes, operands, op.location)

    def _cannot_fail(self, op: affine.Apply, sizes: Sequence[Size]) -> bool:
        if self.trusts_indices:
            return MAY_FAIL[0] not in op.attributes
        return all(less(0, divisor) is True for divisor in op.divisors(sizes))

    def _extracted(self, op: tensor.Extract, nodes: Sequence[Node]) -> Node:
        indices: list[Size | Node] = []
        checks = []
        for axis, (index, size) in enumerate(zip(nodes, self.shapes.shape(op.tensor))):
            if not self.trusts_indices and (inside := within(index, size)) is not TRUE:
                checks.append(Check(types.i1, inside, f"an index is out of range on axis {axis}", op.location))
                indices.append(index)
            else:
                indices.append(index.size if isinstance(index, Index) else index)
        return reduce(lambda value, check: after(check, value), reversed(checks), self.load(op.tensor, indices))


def _loops_over(axes: Sequence[Sequence[Size]]) -> tuple[tuple[Loop, ...], list[Size]]:
    """A loop for each factor of each axis, and the index that they make on each axis."""
    loops = [[Loop(factor) for factor in factors] for factors in axes]
    return tuple([loop for group in loops for loop in group]), [*map(linearize, loops, axes)]
