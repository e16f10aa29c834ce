"""What passes may ask of an op without knowing which op it is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from anyshape.ir.fields import Mixed, Op, Trait
from anyshape.ir.graph import Operation, Value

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


def own_effects(op: Operation) -> Trait:
    """PURE, READS or ALLOCATES if that is all that `op` itself does, and otherwise NONE."""
    return op.effects() if isinstance(op, Op) else Trait.NONE


def is_pure(op: Operation) -> bool:
    """Whether `op`, with all that it contains, does nothing but compute its results."""
    return all(own_effects(inner) is Trait.PURE for inner in op.walk())


def is_dead(op: Operation) -> bool:
    """Whether nothing would change if `op` were erased."""
    return (
        isinstance(op, Op)
        and op.is_unused
        and Trait.TERMINATOR not in op.traits
        and all(own_effects(inner) is not Trait.NONE for inner in op.walk())
    )
