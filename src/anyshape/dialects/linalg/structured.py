"""What all structured ops share: a loop nest whose sizes come from the operands, and a body run at each point."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Final, Literal, Self, TypeVar

from anyshape.dialects.linalg.operands import Destination, scalar_type, static_shape, tensor_types
from anyshape.ir import Op, Trait, Value
from anyshape.ir.constraints import AFFINE_MAP, I64, INDEX, RANKED_TENSOR, SHAPED, array_kind
from anyshape.ir.fields import Attr, Body, Operands, Result, Results
from anyshape.ir.graph import Block
from anyshape.ir.interfaces import ShapeContext, Shaped
from anyshape.ir.types import UnrankedMemRefType, UnrankedTensorType
from anyshape.symbolic.affine import AffineBinary, AffineConstant, AffineExpr, AffineMap
from anyshape.symbolic.conditions import all_of, any_of, at_most, equal, less
from anyshape.symbolic.sizes import Size, select

Held = TypeVar("Held")
IteratorType = Literal["parallel", "reduction"]
PARALLEL: Final = "parallel"
REDUCTION: Final = "reduction"
AFFINE_MAPS = array_kind(AFFINE_MAP)


class CachedAttr(Attr[Held]):
    """An attribute that is unwrapped once for each op, so it must not be edited in place."""

    def __get__(self, op: Op, owner: type) -> Held:
        value = vars(op)[self.name] = super().__get__(op, owner)
        return value


class Structured(Destination, Shaped, traits=Trait.PURE):
    """At each point of the loops, the body takes one element of each operand and yields one for each init."""

    inputs = Operands()
    outputs = Operands(SHAPED)
    result_tensors = Results(RANKED_TENSOR)
    body = Body()

    @cached_property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        """For each operand, the element that a point of the loops touches."""
        raise NotImplementedError

    @cached_property
    def iterator_types(self) -> tuple[IteratorType, ...]:
        """Unless the op says otherwise, a parallel loop for each axis of the output."""
        return tuple(PARALLEL for _ in static_shape(self.operands[-1]))

    @property
    def input_count(self) -> int:
        return self.segments[0]

    @property
    def inits(self) -> tuple[Value, ...]:
        return self.operands[self.input_count :]

    @property
    def result(self) -> Value:
        (result,) = self.results
        return result

    @property
    def loop_count(self) -> int:
        return len(self.iterator_types)

    @property
    def is_parallel(self) -> bool:
        return REDUCTION not in self.iterator_types

    @property
    def index_ops(self) -> list[Index]:
        return [op for op in self.body.ops() if isinstance(op, Index)]

    def overwrites(self, position: int) -> bool:
        """Whether nothing of the operand at `position`, an init, is read or left over."""
        indexing = self.indexing_maps[position]
        if self.body.arguments[position].users or not indexing.is_projected_permutation:
            return False
        # Nothing is written if one of the other loops turns out to be empty.
        return indexing.is_permutation or all(
            size for loop, size in enumerate(self.static_loop_sizes()) if loop not in indexing.dims
        )

    def with_operands(self, operands: Sequence[Value]) -> Self:
        """A detached op like this one on other operands. It takes over the body."""
        types = tensor_types(operands[self.input_count :])
        return type(self)(
            operands, types, self.attributes.copy(), [self.regions[0].take()], self.location, self.segments
        )

    def argument_names(self, block: Block) -> list[str]:
        return ["in" if argument.index < self.input_count else "out" for argument in block.arguments]

    def loop_sources(self) -> list[tuple[Value, int]]:
        """For each loop, an operand and the axis of it that the loop spans: a static one, or else the first."""
        sources: dict[int, tuple[Value, int]] = {}
        static: set[int] = set()
        for operand, indexing in zip(self.operands, self.indexing_maps):
            for axis, loop in enumerate(indexing.positions):
                if loop is None or loop in static:
                    continue
                if operand.ranked.shape[axis] is not None:
                    static.add(loop)
                    sources[loop] = operand, axis
                elif loop not in sources:
                    sources[loop] = operand, axis
        return [sources[loop] for loop in range(self.loop_count)]

    def static_loop_sizes(self) -> list[int | None]:
        return [operand.ranked.shape[axis] for operand, axis in self.loop_sources()]

    def loop_sizes(self, context: ShapeContext) -> list[Size]:
        return [context.shape(operand)[axis] for operand, axis in self.loop_sources()]

    def shape_rule(self, context: ShapeContext) -> list[list[Size]]:
        loops = self.loop_sizes(context)
        shapes = []
        for position, (operand, indexing) in enumerate(zip(self.operands, self.indexing_maps)):
            shape = list(context.shape(operand)) if indexing.results else []
            for axis, loop in enumerate(indexing.positions):
                if loop is None:
                    low, high = _extent(indexing.results[axis], loops)
                    inside = all_of(at_most(0, low), less(high, shape[axis]))
                    context.require(
                        any_of(inside, *(equal(size, 0) for size in loops)),
                        f"axis {axis} of operand #{position} to hold every index that the loops reach",
                    )
                elif shape[axis] != loops[loop]:
                    context.require(
                        equal(shape[axis], loops[loop]),
                        f"axis {axis} of operand #{position} to match the other axes that loop d{loop} spans",
                    )
                    shape[axis] = loops[loop]
            shapes.append(shape)
        return shapes[len(shapes) - len(self.results) :]

    def verify(self) -> None:
        if any(isinstance(operand.type, UnrankedTensorType | UnrankedMemRefType) for operand in self.operands):
            raise self.error("needs ranked operands")
        self.verify_form()
        self._verify_maps()
        # As in MLIR, sizes that disagree are left to the run if the first axis that some loop spans is dynamic.
        first: dict[int | None, int | None] = {None: 0}
        for operand, indexing in zip(self.operands, self.indexing_maps):
            for loop, size in zip(indexing.positions, static_shape(operand)):
                first.setdefault(loop, size)
        if None not in first.values():
            self.verify_shapes()

    def verify_form(self) -> None:
        """Check whatever the maps and iterator types derive from."""

    def _verify_maps(self) -> None:
        maps = self.indexing_maps
        if len(maps) != len(self.operands):
            raise self.error(f"has {len(maps)} indexing maps for {len(self.operands)} operands")
        for position, (shape, indexing) in enumerate(zip(map(static_shape, self.operands), maps)):
            if indexing.symbol_count or not all(map(_is_affine, indexing.results)):
                raise self.error(f"needs indexing map #{position} to have no symbols, and positive constant divisors")
            if indexing.dim_count != self.loop_count:
                raise self.error(f"has {self.loop_count} loops, but indexing map #{position} has {indexing.dim_count}")
            if len(indexing.results) != len(shape):
                raise self.error(f"needs indexing map #{position} to have {len(shape)} results, its operand's rank")
        if missing := set(range(self.loop_count)).difference(*(indexing.positions for indexing in maps)):
            raise self.error(f"has no size for loop d{min(missing)}: it must be a result of some indexing map")

    def verify_regions(self) -> None:
        self.verify_destinations()
        if not isinstance(self.body.last, Yield):
            raise self.error("needs its body to end with linalg.yield")
        self.verify_arguments()

    def verify_arguments(self) -> None:
        expected = [scalar_type(operand) for operand in self.operands]
        if [argument.type for argument in self.body.arguments] != expected:
            raise self.error(f"needs its body to take an element of each operand: ({', '.join(map(str, expected))})")


def _is_affine(index: AffineExpr) -> bool:
    if not isinstance(index, AffineBinary):
        return True
    if index.operator == "+":
        return _is_affine(index.lhs) and _is_affine(index.rhs)
    constant = isinstance(index.rhs, AffineConstant) and (index.operator == "*" or index.rhs.value > 0)
    return constant and _is_affine(index.lhs)


def _extent(index: AffineExpr, loops: Sequence[Size]) -> tuple[Size, Size]:
    """Bounds on `index` over a loop nest that is not empty."""
    if not isinstance(index, AffineBinary):
        return index.evaluate([0] * len(loops)), index.evaluate([size - 1 for size in loops])
    (low, high), (right_low, right_high) = _extent(index.lhs, loops), _extent(index.rhs, loops)
    match index.operator:
        case "+":
            return low + right_low, high + right_high
        case "*":
            assert isinstance(right_low, int)
            return (low * right_low, high * right_low) if right_low >= 0 else (high * right_low, low * right_low)
        case "floordiv":
            return low // right_low, high // right_low
        case "ceildiv":
            return -(-low // right_low), -(-high // right_low)
        case "mod":
            wraps = less(low // right_low, high // right_low)
            return select(wraps, 0, low % right_low), select(wraps, right_low - 1, high % right_low)


class Yield(Op, name="linalg.yield", traits=Trait.PURE | Trait.TERMINATOR):
    values = Operands()
    format = "$values attr-dict (`:` type($values)^)?"

    def verify(self) -> None:
        expected = [scalar_type(init) for init in _enclosing(self).inits]
        if [value.type for value in self.values] != expected:
            raise self.error(f"needs to yield an element for each of the outs: ({', '.join(map(str, expected))})")


class Index(Op, name="linalg.index", traits=Trait.PURE | Trait.CONTEXTUAL):
    dim = Attr(I64)
    result = Result(INDEX)
    format = "$dim attr-dict `:` type($result)"

    def verify(self) -> None:
        count = _enclosing(self).loop_count
        if not 0 <= self.dim < count:
            raise self.error(f"names loop {self.dim}, but the op around it has {count} loops")


def _enclosing(op: Op) -> Structured:
    if not isinstance(parent := op.parent, Structured):
        raise op.error("must be directly in the body of a structured linalg op")
    return parent
