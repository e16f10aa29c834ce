"""Decides which tensors are stored, and computes the rest inside the stages that read them.

It works from the last op to the first, so that by the time it reaches a tensor it knows every read of it.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from anyshape.dialects import arith, cf, linalg, tensor
from anyshape.dispatch.factors import Factors, Split
from anyshape.dispatch.layout import channel_axis
from anyshape.formulas.indices import Loop, coefficient, extremes, is_linear, is_within, loops_in, points
from anyshape.formulas.lifting import RESHAPES, VIEWS, Lifter, is_pointwise, written_with
from anyshape.formulas.nodes import Apply, Choose, Index, Literal, Load, Node, Outer, at, loads_in, postorder, transform
from anyshape.formulas.stages import Stage
from anyshape.ir import Operation, Value
from anyshape.shapes.integers import is_light
from anyshape.symbolic.conditions import at_most
from anyshape.symbolic.polynomials import Division, atoms_of
from anyshape.symbolic.sizes import Size, substitute

_MOST_INLINED = 200
"""How many tensors one stage may take in. Beyond that it would run out of registers, and compile slowly."""
_DEEPEST_CHOICE = 8
_ONE_INSTRUCTION = (arith.AddF, arith.SubF, arith.MulF, arith.NegF, arith.AddI, arith.SubI, arith.Cast)


@dataclass(eq=False)
class Draft:
    """The stage for some stored results. Its loads still name the tensors of the original program."""

    results: Sequence[Value]
    splits: Sequence[Split]
    """For each axis of the results, the extents of the loops that span it."""
    stage: Stage
    last_axis: int | None
    """The axis that the readers would like to be contiguous."""
    inlined: dict[Load, Node] = field(default_factory=dict)
    loads: set[Load] = field(default_factory=set)
    shifted: dict[Loop, Size] = field(default_factory=dict)
    """The index that each loop from `in_range` stands for."""

    def in_range(self, index: Size, extent: Size) -> Size:
        """A pad reads at `i - 1` only where that is in range. As a loop of its own, the index shows as much to the
        reshapes that it goes through, which then need not divide."""
        loops = loops_in(index)
        if len(loops) != 1 or coefficient(index, *loops) != 1 or extent in (0, 1) or is_within(index, extent):
            return index
        meaning = substitute(index, self.shifted)
        known = (loop for loop, other in self.shifted.items() if (other, loop.extent) == (meaning, extent))
        self.shifted[loop := next(known, None) or Loop(extent)] = meaning
        return loop

    def finished(self, redirect: Callable[[Node], Node] = lambda node: node) -> Stage:
        """`redirect` says where each load finds its element now."""
        expanded: dict[Node, Node] = {}

        def expand(node: Node) -> Node:
            return expanded.get(node, node)

        for load, formula in reversed(self.inlined.items()):
            (expanded[load],) = transform([formula], expand)
        formulas = transform(transform(self.stage.formulas, expand), redirect)
        return self.stage.with_formulas(at(formulas, self.shifted) if self.shifted else formulas)


class _Read(NamedTuple):
    draft: Draft
    load: Load
    is_repeated: bool
    """Whether the stage may read one element several times, so that inlining would repeat work."""
    depth: int
    """How many of the formulas that it was inlined through make a choice."""


class Inlining:
    """`drafts` has the stages in the order in which they run. `needed` has the tensors that other ops use whole, and
    `gathered` those that are read at indices from data, but whose axes may be stored in any order."""

    def __init__(self, ops: Sequence[Operation], lifter: Lifter) -> None:
        self._lifter = lifter
        self._factors = Factors(ops, lifter.shapes)
        self._reads: dict[Value, list[_Read]] = defaultdict(list)
        self._fusible = set(ops)
        self.needed: set[Value] = set()
        self.gathered: set[Value] = set()
        self.drafts: list[Draft] = []
        for op in reversed(ops):
            self._decide(op)
        self.drafts.reverse()

    def _decide(self, op: Operation) -> None:
        self.needed.update(result for result in op.results if not all(map(self._is_fusible, result.users)))
        # An assert must see every element, so an op that has one is stored even if it is not read.
        has_assert = bool(op.regions) and bool(op.find(cf.Assert))
        stored = [result for result in op.results if not self._inline(result, must_store=has_assert)]
        if isinstance(op, VIEWS):
            if op.results[0] in self.needed:
                self.needed.add(op.operands[0])
            return
        while stored:
            results = [result for result in written_with(stored[0]) if result in stored or not is_pointwise(result)]
            stored = [result for result in stored if result not in results]
            splits = self._factors.of(results[0])
            stage = self._lifter.stage(results, splits, self._factors.reduced_into(results[0]))
            self.drafts.append(draft := Draft(results, splits, stage, self._wanted_last(results[0])))
            self._note_reads(draft, stage.inits, is_repeated=True)
            self._note_reads(draft, stage.values)

    def _wanted_last(self, result: Value) -> int | None:
        axes = (channel_axis(read.draft.stage, read.load) for read in self._reads[result])
        return next((axis for axis in axes if axis is not None), None)

    def _is_fusible(self, user: Operation) -> bool:
        """Whether `user` becomes part of a formula, as a fusible op or inside the body of one."""
        return any(op in self._fusible for op in user.ancestors())

    def _inline(self, result: Value, must_store: bool) -> bool:
        """Inline `result` into its readers if that pays. Returns whether nothing is left that needs it stored."""
        reads = self._reads[result]
        if not all(map(_has_simple_indices, reads)):
            if all(self._suits_any_layout(read.load) for read in reads):
                self.gathered.add(result)
                return False
            self.needed.add(result)
            reads = [*filter(_has_simple_indices, reads)]
        if must_store or (reads and not is_pointwise(result)):
            return False
        shape = self._lifter.shapes.shape(result)
        places = [[*map(read.draft.in_range, read.load.sizes, shape)] for read in reads]
        formulas = [self._lifter.element(result, place) for place in places]
        if isinstance(result.op, RESHAPES) and any(map(_divides_along_a_row, places, formulas)):
            self.needed.add(result)
            return False
        if not all(map(_is_free, formulas)) and not self._pays(result, reads, formulas[0]):
            return False
        for read, formula in zip(reads, formulas):
            read.draft.inlined[read.load] = formula
            has_choice = any(isinstance(node, Choose) for node in postorder([formula]))
            self._note_reads(read.draft, [formula], read.is_repeated, read.depth + has_choice)
        return result not in self.needed

    def _suits_any_layout(self, load: Load) -> bool:
        """Whether it reads something computed, and each index from data is for an axis that has one loop."""
        op, axes = load.tensor.op, zip(load.indices, self._factors.of(load.tensor))
        computes = isinstance(op, linalg.Structured) and len(op.body.ops()) > 1
        return computes and all(len(split) == 1 if isinstance(i, Node) else is_light(i) for i, split in axes)

    def _pays(self, result: Value, reads: Sequence[_Read], formula: Node) -> bool:
        if result in self.needed or any(len(read.draft.inlined) > _MOST_INLINED for read in reads):
            return False
        if any(read.depth >= _DEEPEST_CHOICE for read in reads):
            return False
        if isinstance(result.op, tensor.Pad | tensor.Concat) and len(reads) == 1:
            return reads[0].draft.stage.contraction is None
        if any(read.is_repeated for read in reads):
            return False
        return len(reads) == 1 or self._is_cheaper_than_a_store(result, formula)

    def _is_cheaper_than_a_store(self, result: Value, formula: Node) -> bool:
        """One instruction on one full-size tensor that others use too, such as `x - mean`."""
        op = result.op
        if not (isinstance(op, linalg.Structured) and isinstance(formula, Apply)):
            return False
        full = [value for value, indexing in zip(op.inputs, op.indexing_maps) if len(indexing.dims) == op.loop_count]
        is_cheap = issubclass(formula.kind, _ONE_INSTRUCTION) and all(map(_is_free, formula.operands))
        return is_cheap and len(full) == 1 and len(full[0].users) > 1 and len(result.users) == 2

    def _note_reads(self, draft: Draft, formulas: Sequence[Node], is_repeated: bool = False, depth: int = 0) -> None:
        for load in loads_in(formulas):
            if load not in draft.loads:
                draft.loads.add(load)
                read = _Read(draft, load, is_repeated or _repeats(load, draft.stage.loops), depth)
                self._reads[load.tensor].append(read)


def _has_simple_indices(read: _Read) -> bool:
    """Whether they need no data, and are short: each reshape that does not divide evenly can double their length."""
    return not read.load.children and all(map(is_light, read.load.sizes))


def _divides_along_a_row(place: Sequence[Size], source: Node) -> bool:
    """Whether neighbours in a reshape's result each take a division by a dynamic size. A copy costs far less."""
    along = loops_in(sum(place[-1:]))
    divisions = (atom.parts for index in source.sizes for atom in atoms_of(index) if isinstance(atom, Division))
    return any(along & loops_in(dividend) for dividend, divisor in divisions if not isinstance(divisor, int))


def _is_free(formula: Node) -> bool:
    """Whether it costs no more than a load: it only moves data, or counts."""
    if isinstance(formula, Apply):
        return formula.kind is arith.IndexCast and isinstance(formula.operands[0], Index)
    return isinstance(formula, Load | Literal | Outer | Index) and len(postorder([formula])) == 1


def _repeats(load: Load, loops: Sequence[Loop]) -> bool:
    if load.children or not all(map(is_linear, load.sizes)):
        return True
    per_axis = [*map(loops_in, load.sizes)]
    if len(set().union(*per_axis)) < len(loops):
        return True
    return any(len(used) > 1 and _overlaps(index, used) for index, used in zip(load.sizes, per_axis))


def _overlaps(index: Size, loops: set[Loop]) -> bool:
    """Whether `index` may have fewer values than its loops have points, as a sliding window does."""
    span = extremes(index)
    return span is None or at_most(points(loops), span[1] - span[0] + 1) is not True
