"""What the arith and math ops share: each computes on scalars, and on every element of tensors or vectors."""

from collections.abc import Callable, Iterable, Sequence

from anyshape.ir import Trait, types
from anyshape.ir.constraints import Constraint
from anyshape.ir.fields import Attr, Operand, Result
from anyshape.ir.interfaces import ShapeContext, Shaped
from anyshape.ir.types import (
    FloatType,
    IntegerType,
    MemRefType,
    ShapedType,
    TensorType,
    Type,
    UnrankedMemRefType,
)
from anyshape.symbolic.conditions import equal
from anyshape.symbolic.sizes import Size
from anyshape.syntax import flags_kind


def is_signless(type: Type) -> bool:
    return isinstance(type, IntegerType) and not type.signedness


def is_integer(type: Type) -> bool:
    """Whether `type` is a signless integer or index."""
    return type is types.index or is_signless(type)


def is_float(type: Type) -> bool:
    return isinstance(type, FloatType)


def like(description: str, accepts: Callable[[Type], bool], memrefs: bool = False) -> Constraint:
    """A scalar that `accepts` allows, or a tensor or vector of them."""
    refused = (UnrankedMemRefType,) if memrefs else (UnrankedMemRefType, MemRefType)
    return Constraint(description, lambda type: accepts(type.element) and not isinstance(type, refused))


INTEGER_LIKE = like("signless-integer-like", is_integer)
FIXED_WIDTH_LIKE = like("signless-fixed-width-integer-like", is_signless)
FLOAT_LIKE = like("floating-point-like", is_float)
BOOL_LIKE = like("bool-like", lambda type: type is types.i1)


def with_element(type: Type, element: Type) -> Type:
    """The type of the same shape as `type`, which may be a scalar, that holds `element`."""
    return type.with_element(element) if isinstance(type, ShapedType) else element


FASTMATH = flags_kind(
    "arith.fastmath", ["reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"], all="fast", separator=","
)
NO_FLAGS = frozenset[str]()
FASTMATH_FORMAT = "(`fastmath` `` $fastmath^)? attr-dict `:`"


class Elementwise(Shaped, traits=Trait.PURE | Trait.ELEMENTWISE):
    def implied_types(self) -> Iterable[Type]:
        return [self.operands[0].type] * len(self.result_fields)

    def shape_rule(self, context: ShapeContext) -> Sequence[Sequence[Size]]:
        shapes = [context.shape(value) for value in dict.fromkeys(self.operands) if isinstance(value.type, TensorType)]
        first, *others = shapes or [()]
        for other in others:
            for axis, (size, twin) in enumerate(zip(first, other)):
                context.require(equal(size, twin), f"its operands to have the same size on axis {axis}")
        return [first] * len(self.results)

    def verify(self) -> None:
        for result, implied in zip(self.results, self.implied_types()):
            if result.type is not implied:
                raise self.error(f"has a result of type {result.type}, but its operands imply {implied}")
        self.verify_operands()

    def verify_operands(self) -> None:
        if any(operand.type is not self.operands[0].type for operand in self.operands):
            raise self.error("requires the same type for all operands")

    def verify_same_shape(self, first: Type, second: Type) -> None:
        if with_element(first, second.element) is not second:
            raise self.error(f"requires {first} and {second} to differ only in their elements")


class IntegerUnary(Elementwise):
    operand = Operand(INTEGER_LIKE)
    result = Result(INTEGER_LIKE)
    format = "$operand attr-dict `:` type($result)"


class IntegerBinary(Elementwise):
    lhs = Operand(INTEGER_LIKE)
    rhs = Operand(INTEGER_LIKE)
    result = Result(INTEGER_LIKE)
    format = "$lhs `,` $rhs attr-dict `:` type($result)"


class FastMath(Elementwise):
    fastmath = Attr(FASTMATH, NO_FLAGS)


class FloatUnary(FastMath):
    operand = Operand(FLOAT_LIKE)
    result = Result(FLOAT_LIKE)
    format = f"$operand {FASTMATH_FORMAT} type($result)"


class FloatBinary(FastMath):
    lhs = Operand(FLOAT_LIKE)
    rhs = Operand(FLOAT_LIKE)
    result = Result(FLOAT_LIKE)
    format = f"$lhs `,` $rhs {FASTMATH_FORMAT} type($result)"
