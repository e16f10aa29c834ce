"""Elementwise fusion: rewrites each block so that it has one linalg.generic for each tensor worth storing.

Reshapes, slices, transposes, broadcasts, pads and concats become indexing, and axes of size 1 disappear.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from math import prod

from anyshape.dialects import arith, tensor
from anyshape.dialects.functions import Function
from anyshape.dispatch.folding import fold_constant
from anyshape.dispatch.inlining import Draft, Inlining
from anyshape.dispatch.layout import preferred_order
from anyshape.dispatch.reductions import accumulating_in_f32, partial_reduction, without_reduction, without_terms
from anyshape.dispatch.remarks import Remarks
from anyshape.dispatch.tables import tables_for
from anyshape.dispatch.winograd import as_convolution, write_convolution
from anyshape.errors import Location
from anyshape.formulas.indices import Loop, delinearize, is_linear, is_within, linearize, loops_in
from anyshape.formulas.lifting import VIEWS, Lifter, is_liftable
from anyshape.formulas.nodes import (
    FALLIBLE,
    Accumulator,
    Apply,
    Check,
    Load,
    Node,
    always_computed,
    at,
    choose,
    compute,
    literal,
    loads_in,
    loops_of,
    postorder,
    transform,
    within,
)
from anyshape.formulas.raising import raise_stage
from anyshape.formulas.stages import Stage
from anyshape.ir import Block, Builder, Operation, Value
from anyshape.rewrite.dead import erase_dead_ops
from anyshape.shapes import Shapes
from anyshape.shapes.reshapes import reshape
from anyshape.symbolic.sizes import Size, minimum

_Reader = Callable[[Sequence[Size | Node]], Node]


def fuse_elementwise(shapes: Shapes, remarks: Remarks | None = None) -> None:
    """Rewrite the function that `shapes` describes. It goes on describing it."""
    function, lifter = shapes.function, Lifter(shapes, trusts_indices=False)
    _bypass_dims(function, shapes)
    pending = list(function.regions[0].blocks)
    while pending:
        block = pending.pop()
        fusible = {op: None for op in block if is_liftable(op)}
        pending += [inner for op in block if op not in fusible for region in op.regions for inner in region.blocks]
        _Fusion(lifter, block).run(list(fusible), remarks)
    erase_dead_ops(function)


def _bypass_dims(function: Function, shapes: Shapes) -> None:
    """A tensor need not be stored for the sake of its size."""
    for dim in function.find(tensor.Dim):
        if dim.source.op and is_liftable(dim.source.op) and arith.constant_value(dim.index) is not None:
            builder = Builder.before(dim)
            size = arith.as_value(builder, shapes.materialize(shapes.size(dim.result), builder))
            if size is not dim.result:
                dim.result.replace_uses(size)
                dim.erase()


class _Fusion:
    def __init__(self, lifter: Lifter, block: Block) -> None:
        self.lifter = lifter
        self.shapes = lifter.shapes
        self.builder = Builder(block)
        self.readers: dict[Value, _Reader] = {}
        """For each stored tensor of the original program, where its elements are now."""
        self.wholes: dict[Value, Value] = {}
        """The same for those that are needed in their original shape."""

    def run(self, ops: Sequence[Operation], remarks: Remarks | None) -> None:
        inlining = Inlining(ops, self.lifter)
        for draft in inlining.drafts:
            with remarks.writing(draft) if remarks else nullcontext():
                self._write(draft, inlining.needed, inlining.gathered)
        for old, new in self.wholes.items():
            old.replace_uses(new)
        for op in reversed(ops):
            if not (isinstance(op, VIEWS) and op.results[0] in inlining.needed):
                op.erase()

    def _write(self, draft: Draft, needed: set[Value], gathered: set[Value]) -> None:
        op = draft.results[0].op
        assert op is not None
        self.builder = Builder.before(op)
        stage = draft.finished(self._redirected)
        order = None if needed.isdisjoint(draft.results) else stage.parallel
        if order is None and draft.last_axis is not None and not stage.reduced:
            start = sum(map(len, draft.splits[: draft.last_axis]))
            last = stage.parallel[start : start + len(draft.splits[draft.last_axis])]
            order = (*(loop for loop in preferred_order(stage) if loop not in last), *last)
        elements = self._store(stage, order)
        for result, element in zip(draft.results, elements):
            if result in gathered and not (isinstance(element, Load) and set(element.indices) == set(stage.parallel)):
                element = self._computed_ahead(element, stage.parallel, stage.location)
            self.readers[result] = _reader(element, stage.parallel, draft.splits)
            if result in needed:
                self.wholes[result] = self._whole(result, replace(stage, values=(element,), reduced=(), inits=()))

    def _redirected(self, node: Node) -> Node:
        if not (isinstance(node, Load) and node.source in self.readers):
            return node
        if node.children and node.source in self.wholes:
            return self.lifter.load(self.wholes[node.source], node.indices)
        return self.readers[node.source](node.indices)

    def _whole(self, original: Value, copy: Stage) -> Value:
        """The tensor that `copy` makes, in the type of `original`."""
        stored = self._copied_tensor(copy) or self._raise(copy)[0]
        return reshape(self.builder, self.shapes, stored, self.shapes.shape(original), original.type)

    def _copied_tensor(self, stage: Stage) -> Value | None:
        """The tensor of which `stage` makes an exact copy, if any."""
        load = stage.values[0]
        if len(stage.values) > 1 or stage.inits or not isinstance(load, Load) or load.children:
            return None
        shape, extents = self.shapes.shape(load.tensor), [loop.extent for loop in stage.parallel]
        is_copy = prod(shape) == prod(extents) and linearize(load.sizes, shape) == linearize(stage.parallel, extents)
        return load.tensor if is_copy else None

    def _store(self, stage: Stage, order: tuple[Loop, ...] | None = None) -> Sequence[Node]:
        """Write ops that compute `stage`, and return how to read each result at the stage's own loops.

        The results' axes come in `order`, unless that would slow a reduction down.
        """
        if any(loop.extent == 0 for loop in stage.loops):
            stage = without_terms(stage)
        if stage.inits and not stage.reduced:
            stage = without_reduction(stage)
        if wide := accumulating_in_f32(stage):
            totals = zip(self._store(wide), stage.values)
            return [new if new.type is old.type else compute(arith.TruncF, new, type=old.type) for new, old in totals]
        if stage.folds and (parts := partial_reduction(stage)):
            part = Load(parts.values[0].type, self._raise(parts)[0], parts.parallel)
            total = compute(stage.folds[0].kind, Accumulator(part.type, 0), part)
            stage = replace(stage, reduced=parts.parallel[len(stage.parallel) :], values=(total,))
        if self._copied_tensor(replace(stage, parallel=order or stage.parallel)):
            return stage.values
        stage = self._with_plain_factors(stage)
        preferred = preferred_order(stage)
        is_free_to_choose = order is None or (bool(stage.reduced) and order[-1:] != preferred[-1:])
        stage = replace(stage, parallel=preferred if is_free_to_choose or order is None else order)
        if convolution := as_convolution(stage):
            return [write_convolution(convolution, self.builder, self.shapes)]
        return [self.lifter.load(result, stage.parallel) for result in self._raise(self._with_tables(stage))]

    def _with_tables(self, stage: Stage) -> Stage:
        copies: dict[Node, Node] = {
            load: self.lifter.load(self._raise(Stage(loops, (), (load,), (), stage.location))[0], loops)
            for load, loops in tables_for(stage, self.shapes).items()
        }
        return stage.with_formulas(transform(stage.formulas, lambda node: copies.get(node, node))) if copies else stage

    def _raise(self, stage: Stage) -> Sequence[Value]:
        return fold_constant(raise_stage(stage, self.builder, self.shapes), self.builder)

    def _with_plain_factors(self, stage: Stage) -> Stage:
        """A contraction reads each factor many times, so whatever is more than a strided load is computed ahead."""
        if stage.contraction is None or stage.factors is None or stage.contraction.loads:
            return stage
        plain = {factor: self._plain(factor, stage) for factor in stage.factors}
        (total,), (fold,) = stage.values, stage.folds or ()
        assert isinstance(total, Apply) and isinstance(fold.term, Apply)
        product = compute(fold.term.kind, *(plain[factor] for factor in stage.factors))
        return replace(stage, values=(compute(total.kind, Accumulator(total.type, 0), product),))

    def _plain(self, factor: Node, stage: Stage) -> Node:
        if isinstance(factor, Load) and not factor.children and all(map(is_linear, factor.sizes)):
            return factor
        if window := _cast_window(factor):
            loops = tuple(map(Loop, self.shapes.shape(window.tensor)))
            whole = Load(window.type, window.source, loops)
            cast = transform([factor], lambda node: whole if node is window else node)
            stored = self._store(Stage(loops, (), cast, (), stage.location))
            return at(stored, dict(zip(loops, window.sizes)))[0]
        loops = tuple([loop for loop in stage.loops if loop in loops_of(factor)])
        if _may_fail(factor) or not all(map(self._is_in_range, postorder([factor], always_computed))):
            # A nest without points may have bad indices or divisors, so the factor needs the other loops to run too.
            shortest = minimum(1, *(loop.extent for loop in stage.loops if loop not in loops))
            factor = factor if shortest == 1 else choose(within(0, shortest), factor, literal(0, factor.type))
        return self._computed_ahead(factor, loops, stage.location)

    def _is_in_range(self, node: Node) -> bool:
        places = zip(node.indices, self.shapes.shape(node.tensor)) if isinstance(node, Load) else ()
        return all(isinstance(index, Node) or is_within(index, extent) for index, extent in places)

    def _computed_ahead(self, formula: Node, loops: tuple[Loop, ...], location: Location) -> Load:
        """Store `formula` in the order of its own input, and return the plain load that reads it back."""
        stage = Stage(loops, (), (formula,), (), location)
        stage = replace(stage, parallel=preferred_order(stage))
        return Load(formula.type, self._raise(stage)[0], stage.parallel)


def _reader(element: Node, loops: Sequence[Loop], splits: Sequence[Sequence[Size]]) -> _Reader:
    """Indices may come from data only if `element` is a load with a loop for each axis."""

    def read(indices: Sequence[Size | Node]) -> Node:
        digits: list[Size | Node] = []
        for index, split in zip(indices, splits):
            digits += [index] if isinstance(index, Node) else delinearize(index, split)
        sizes = {loop: digit for loop, digit in zip(loops, digits, strict=True) if not isinstance(digit, Node)}
        if len(sizes) == len(loops):
            return at([element], sizes)[0]
        assert isinstance(element, Load)
        return Load(element.type, element.source, tuple([digits[loops.index(loop)] for loop in element.indices]))

    return read


def _may_fail(formula: Node) -> bool:
    nodes = postorder([formula])
    return any(isinstance(node, Check) or (isinstance(node, Apply) and node.kind in FALLIBLE) for node in nodes)


def _cast_window(factor: Node) -> Load | None:
    """The sliding window that `factor` converts element by element. That is best done before the windows overlap."""
    loads = loads_in([factor])
    if len(loads) != 1 or not all(isinstance(node, Apply) or not node.children for node in postorder([factor])):
        return None
    if _may_fail(factor):
        return None  # It might fail on an element between the windows.
    (load,) = loads
    is_only_use_of_loops = all(node is load or not node.sizes for node in postorder([factor]))
    slides = all(map(is_linear, load.sizes)) and any(len(loops_in(index)) > 1 for index in load.sizes)
    return load if is_only_use_of_loops and slides else None
