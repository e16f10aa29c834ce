"""What passes may ask of an op without knowing which op it is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from anyshape.ir.fields import Mixed, Op, Trait
from anyshape.ir.graph import Operation, Value
from anyshape.ir.types import RankedType
from anyshape.symbolic.sizes import Symbol

if TYPE_CHECKING:
    from anyshape.symbolic.conditions import Condition
    from anyshape.symbolic.sizes import Size


class ShapeContext(Protocol):
    """What a shape rule may ask and state. Dim folding, the solver and the verifier each supply their own."""

    def shape(self, tensor: Value) -> tuple[Size, ...]: ...

    def size(self, scalar: Mixed) -> Size:
        """The value of an integer scalar."""

    def elements(self, tensor: Value) -> tuple[Size, ...]:
        """The values in a small integer tensor of static shape, in row-major order."""

    def require(self, condition: Condition, what: str) -> None:
        """The op is valid only if `condition` holds. `what` completes the sentence "the op needs ..."."""


class Shaped(Op):
    """An op that states, once, the shapes of its results and what it needs of its operands."""

    def shape_rule(self, context: ShapeContext) -> Sequence[Sequence[Size]]:
        """A shape for each result; a scalar's is empty. A size that the result type fixes is required separately."""
        raise NotImplementedError

    def verify_shapes(self) -> None:
        """Reject this op if its types and literals alone break its shape rule."""
        context = _StaticShapes(self)
        for result, shape in zip(self.results, self.shape_rule(context)):
            if not isinstance(result.type, RankedType):
                continue
            if len(shape) != result.type.rank:
                raise self.error(f"gives a result of rank {len(shape)}, but its type is {result.type}")
            for axis, (size, stated) in enumerate(zip(shape, result.type.shape)):
                if isinstance(size, int) and stated not in (None, size):
                    raise self.error(f"gives axis {axis} of its result the size {size}, but its type is {result.type}")


class _StaticShapes:
    """Knows only what types and literals say."""

    def __init__(self, op: Operation) -> None:
        self.op = op

    def shape(self, tensor: Value) -> tuple[Size, ...]:
        return tuple(Symbol("?") if size is None else size for size in tensor.ranked.shape)

    def size(self, scalar: Mixed) -> Size:
        return scalar if isinstance(scalar, int) else Symbol("?", low=None)

    def elements(self, tensor: Value) -> tuple[Size, ...]:
        return tuple(Symbol("?", low=None) for _ in range(tensor.ranked.count or 0))

    def require(self, condition: Condition, what: str) -> None:
        if condition is False:
            raise self.op.error(f"needs {what}")


class ShapeCarrying(Shaped):
    """An op whose operands include the dynamic sizes of its results."""

    def carried_sizes(self, result: Value) -> Sequence[Value]:
        """A value for each `?` in the type of `result`."""
        raise NotImplementedError

    def carried_shape(self, result: Value) -> list[Mixed]:
        sizes = iter(self.carried_sizes(result))
        return [next(sizes) if size is None else size for size in result.ranked.shape]


class DestinationStyle(Op):
    """An op each of whose results is an updated copy of one operand."""

    @property
    def inits(self) -> tuple[Value, ...]:
        raise NotImplementedError


class Branch(Op):
    """A terminator that passes values to the arguments of its successors."""

    def forwarded(self, index: int) -> Sequence[Value]:
        raise NotImplementedError

    def set_forwarded(self, index: int, values: Sequence[Value]) -> None:
        raise NotImplementedError


class SymbolUser(Op):
    """An op that refers to a symbol of the module around it."""

    def verify_symbols(self, symbols: Mapping[str, Operation]) -> None:
        raise NotImplementedError


def own_effects(op: Operation) -> Trait:
    """PURE, READS or ALLOCATES if that is all that `op` itself does, and otherwise NONE."""
    return op.effects() if isinstance(op, Op) else Trait.NONE


def is_pure(op: Operation) -> bool:
    """Whether `op`, with all that it contains, does nothing but compute its results."""
    return all(own_effects(inner) is Trait.PURE for inner in op.walk())


def is_removable(op: Operation) -> bool:
    """Whether `op`, with all that it contains, matters only through its results."""
    return all(own_effects(inner) is not Trait.NONE for inner in op.walk())


def is_dead(op: Operation) -> bool:
    """Whether nothing would change if `op` were erased."""
    for result in op.results:
        if result.users:
            return False
    if not op.results and isinstance(op.parent, Op) and Trait.TERMINATOR in op.parent.traits:
        return False  # It is part of what that terminator yields, as the writes of an scf.forall are.
    return isinstance(op, Op) and Trait.TERMINATOR not in op.traits and is_removable(op)


def may_be_isolated(op: Operation) -> bool:
    """Whether the regions of `op` may be barred from using values from outside it."""
    return not isinstance(op, Op) or Trait.ISOLATED in op.traits
