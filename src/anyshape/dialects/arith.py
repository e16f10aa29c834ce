"""The arith dialect: constants, integer and floating-point arithmetic, comparisons and casts."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, Self

from anyshape.dialects.elementwise import (
    BOOL_LIKE,
    FASTMATH,
    FASTMATH_FORMAT,
    FIXED_WIDTH_LIKE,
    FLOAT_LIKE,
    INTEGER_LIKE,
    NO_FLAGS,
    Elementwise,
    FastMath,
    FloatBinary,
    FloatUnary,
    IntegerBinary,
    is_float,
    is_integer,
    is_signless,
    like,
    with_element,
)
from anyshape.ir import Builder, Mixed, Trait, Value, types
from anyshape.ir.attributes import FloatAttr, IntegerAttr
from anyshape.ir.constraints import UNIT, AttrKind, plain_kind
from anyshape.ir.elements import DenseElements
from anyshape.ir.fields import Attr, Operand, OptionalAttr, Result
from anyshape.ir.interfaces import ShapeContext, Shaped
from anyshape.ir.numbers import round_float, wrap_integer
from anyshape.ir.types import FloatType, IntegerType, RankedType, TensorType, Type, VectorType
from anyshape.symbolic.conditions import unequal
from anyshape.symbolic.sizes import Size, select
from anyshape.syntax import Parser, Printer, enum_kind, flags_kind

Literal = IntegerAttr | FloatAttr | DenseElements
_LITERAL: AttrKind[Literal] = plain_kind("an integer, float or elements attribute", lambda x: isinstance(x, Literal))
OVERFLOW = flags_kind("arith.overflow", ["nsw", "nuw"], separator=", ")
INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
)
ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
_CAST_TYPES = "type($operand) `to` type($result)"


class Constant(Shaped, name="arith.constant", traits=Trait.PURE | Trait.CONSTANT):
    value = Attr(_LITERAL)
    result = Result()
    format = "attr-dict $value"

    def result_names(self) -> Sequence[str]:
        value = self.attributes.get("value")
        if not isinstance(value, IntegerAttr):
            return ["cst"]
        if value.type is types.i1:
            return ["true" if value.value else "false"]
        return [f"c{value.value}" if value.type is types.index else f"c{value.value}_{value.type}"]

    def implied_types(self) -> Iterable[Type]:
        return [self.value.type]

    def shape_rule(self, context: ShapeContext) -> Sequence[Sequence[Size]]:
        type = self.result.type
        return [[size or 0 for size in type.shape] if isinstance(type, RankedType) else ()]

    def verify(self) -> None:
        value, type = self.value, self.result.type
        if value.type is not type:
            raise self.error(f"has a value of type {value.type}, but a result of type {type}")
        if isinstance(type, IntegerType) and type.signedness:
            raise self.error("integer return type must be signless")
        if (
            isinstance(type, VectorType)
            and type.scalable_axes
            and isinstance(value, DenseElements)
            and not value.is_splat
        ):
            raise self.error("can fill a scalable vector only with a splat")


class _Overflowing(IntegerBinary):
    overflow_flags = Attr(OVERFLOW, NO_FLAGS, key="overflowFlags")
    format = "$lhs `,` $rhs (`overflow` `` $overflow_flags^)? attr-dict `:` type($result)"


class _Discarding(IntegerBinary):
    """A division or right shift. `is_exact` promises that it discards only zeros."""

    is_exact = Attr(UNIT, False, key="isExact")
    format = "$lhs `,` $rhs (`exact` $is_exact^)? attr-dict `:` type($result)"


class AddI(_Overflowing, name="arith.addi", traits=Trait.COMMUTATIVE): ...


class SubI(_Overflowing, name="arith.subi"): ...


class MulI(_Overflowing, name="arith.muli", traits=Trait.COMMUTATIVE): ...


class ShLI(_Overflowing, name="arith.shli"): ...


class DivSI(_Discarding, name="arith.divsi"): ...


class DivUI(_Discarding, name="arith.divui"): ...


class ShRSI(_Discarding, name="arith.shrsi"): ...


class ShRUI(_Discarding, name="arith.shrui"): ...


class CeilDivSI(IntegerBinary, name="arith.ceildivsi"): ...


class CeilDivUI(IntegerBinary, name="arith.ceildivui"): ...


class FloorDivSI(IntegerBinary, name="arith.floordivsi"): ...


class RemSI(IntegerBinary, name="arith.remsi"): ...


class RemUI(IntegerBinary, name="arith.remui"): ...


class AndI(IntegerBinary, name="arith.andi", traits=Trait.COMMUTATIVE): ...


class OrI(IntegerBinary, name="arith.ori", traits=Trait.COMMUTATIVE): ...


class XOrI(IntegerBinary, name="arith.xori", traits=Trait.COMMUTATIVE): ...


class MaxSI(IntegerBinary, name="arith.maxsi", traits=Trait.COMMUTATIVE): ...


class MaxUI(IntegerBinary, name="arith.maxui", traits=Trait.COMMUTATIVE): ...


class MinSI(IntegerBinary, name="arith.minsi", traits=Trait.COMMUTATIVE): ...


class MinUI(IntegerBinary, name="arith.minui", traits=Trait.COMMUTATIVE): ...


class NegF(FloatUnary, name="arith.negf"): ...


class AddF(FloatBinary, name="arith.addf", traits=Trait.COMMUTATIVE): ...


class SubF(FloatBinary, name="arith.subf"): ...


class MulF(FloatBinary, name="arith.mulf", traits=Trait.COMMUTATIVE): ...


class DivF(FloatBinary, name="arith.divf"): ...


class RemF(FloatBinary, name="arith.remf"): ...


class MaximumF(FloatBinary, name="arith.maximumf", traits=Trait.COMMUTATIVE): ...


class MinimumF(FloatBinary, name="arith.minimumf", traits=Trait.COMMUTATIVE): ...


class MaxNumF(FloatBinary, name="arith.maxnumf", traits=Trait.COMMUTATIVE): ...


class MinNumF(FloatBinary, name="arith.minnumf", traits=Trait.COMMUTATIVE): ...


class AddUIExtended(Elementwise, name="arith.addui_extended", traits=Trait.COMMUTATIVE):
    lhs = Operand(INTEGER_LIKE)
    rhs = Operand(INTEGER_LIKE)
    sum = Result(INTEGER_LIKE)
    overflow = Result(BOOL_LIKE)
    format = "$lhs `,` $rhs attr-dict `:` type($sum) `,` type($overflow)"

    def result_names(self) -> Sequence[str]:
        return ["sum", "overflow"]

    def implied_types(self) -> Iterable[Type]:
        return [self.lhs.type, with_element(self.lhs.type, types.i1)]


class MulExtended(Elementwise, traits=Trait.COMMUTATIVE):
    lhs = Operand(INTEGER_LIKE)
    rhs = Operand(INTEGER_LIKE)
    low = Result(INTEGER_LIKE)
    high = Result(INTEGER_LIKE)
    format = "$lhs `,` $rhs attr-dict `:` type($lhs)"

    def result_names(self) -> Sequence[str]:
        return ["low", "high"]


class MulSIExtended(MulExtended, name="arith.mulsi_extended"): ...


class MulUIExtended(MulExtended, name="arith.mului_extended"): ...


class CmpI(Elementwise, name="arith.cmpi"):
    predicate = Attr(enum_kind("an integer comparison", INTEGER_PREDICATES))
    lhs = Operand(INTEGER_LIKE)
    rhs = Operand(INTEGER_LIKE)
    result = Result(BOOL_LIKE)
    format = "$predicate `,` $lhs `,` $rhs attr-dict `:` type($lhs)"

    def implied_types(self) -> Iterable[Type]:
        return [with_element(self.lhs.type, types.i1)]


class CmpF(FastMath, name="arith.cmpf"):
    predicate = Attr(enum_kind("a floating-point comparison", FLOAT_PREDICATES))
    lhs = Operand(FLOAT_LIKE)
    rhs = Operand(FLOAT_LIKE)
    result = Result(BOOL_LIKE)
    format = f"$predicate `,` $lhs `,` $rhs {FASTMATH_FORMAT} type($lhs)"

    def implied_types(self) -> Iterable[Type]:
        return [with_element(self.lhs.type, types.i1)]


class Select(Elementwise, name="arith.select"):
    """With a scalar condition it picks one of two whole values, which need not have the same shape at run time."""

    condition = Operand(BOOL_LIKE)
    true_value = Operand()
    false_value = Operand()
    result = Result()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        uses, attributes = parser.uses(), parser.attr_dict()
        parser.expect(":")
        first = parser.type()
        deciding, type = (first, parser.type()) if parser.accept(",") else (types.i1, first)
        condition, true_value, false_value = parser.resolve_all(uses, [deciding, type, type])
        return parser.build(cls, attributes, condition=condition, true_value=true_value, false_value=false_value)

    def print(self, printer: Printer) -> str:
        typed = [self.result] if self.condition.type is types.i1 else [self.condition, self.result]
        return f" {printer.values(self.operands)}{printer.attr_dict(self)} : {printer.types_of(typed)}"

    def implied_types(self) -> Iterable[Type]:
        return [self.true_value.type]

    def shape_rule(self, context: ShapeContext) -> Sequence[Sequence[Size]]:
        if self.condition.type is not types.i1 or not isinstance(self.result.type, TensorType):
            return super().shape_rule(context)
        chosen = unequal(context.size(self.condition), 0)
        pairs = zip(context.shape(self.true_value), context.shape(self.false_value))
        return [[select(chosen, first, second) for first, second in pairs]]

    def verify_operands(self) -> None:
        if self.false_value.type is not self.true_value.type:
            raise self.error("requires the same type for both choices")
        if self.condition.type is not types.i1:
            self.verify_same_shape(self.condition.type, self.result.type)


class Cast(Elementwise):
    """`operand` is MLIR's `in`, and `result` its `out`."""

    operand: ClassVar[Operand]
    result: ClassVar[Result]
    format = f"$operand attr-dict `:` {_CAST_TYPES}"
    widening: ClassVar[int | None] = None
    """The sign that the result's width less the operand's must have, if any."""

    def implied_types(self) -> Iterable[Type]:
        raise AssertionError(f"{self.name} needs its result type")

    def verify(self) -> None:
        source, target = self.operand.type, self.result.type
        self.verify_same_shape(source, target)
        if not self.converts(source.element, target.element):
            raise self.error(f"operand type {source} and result type {target} are cast incompatible")

    def converts(self, source: Type, target: Type) -> bool:
        assert isinstance(source, IntegerType | FloatType) and isinstance(target, IntegerType | FloatType)
        return self.widening in (None, (target.width > source.width) - (target.width < source.width))


class _IntegerCast(Cast):
    operand = Operand(FIXED_WIDTH_LIKE)
    result = Result(FIXED_WIDTH_LIKE)
    widening = 1


class ExtSI(_IntegerCast, name="arith.extsi"): ...


class ExtUI(_IntegerCast, name="arith.extui"): ...


class TruncI(_IntegerCast, name="arith.trunci"):
    overflow_flags = Attr(OVERFLOW, NO_FLAGS, key="overflowFlags")
    format = f"$operand (`overflow` `` $overflow_flags^)? attr-dict `:` {_CAST_TYPES}"
    widening = -1


class _FloatCast(Cast):
    operand = Operand(FLOAT_LIKE)
    fastmath = OptionalAttr(FASTMATH)
    result = Result(FLOAT_LIKE)


class ExtF(_FloatCast, name="arith.extf"):
    format = f"$operand {FASTMATH_FORMAT} {_CAST_TYPES}"
    widening = 1


class TruncF(_FloatCast, name="arith.truncf"):
    roundingmode = OptionalAttr(enum_kind("a rounding mode", ROUNDING_MODES, types.i32))
    format = f"$operand ($roundingmode^)? {FASTMATH_FORMAT} {_CAST_TYPES}"
    widening = -1


class _IntegerToFloat(Cast):
    operand = Operand(FIXED_WIDTH_LIKE)
    result = Result(FLOAT_LIKE)


class SIToFP(_IntegerToFloat, name="arith.sitofp"): ...


class UIToFP(_IntegerToFloat, name="arith.uitofp"): ...


class _FloatToInteger(Cast):
    operand = Operand(FLOAT_LIKE)
    result = Result(FIXED_WIDTH_LIKE)


class FPToSI(_FloatToInteger, name="arith.fptosi"): ...


class FPToUI(_FloatToInteger, name="arith.fptoui"): ...


_INDEX_CASTABLE = like("signless-integer-like or a memref of signless integers", is_integer, memrefs=True)
_BITS = like("signless integers or floats", lambda type: is_signless(type) or is_float(type), memrefs=True)


class _IndexCast(Cast):
    operand = Operand(_INDEX_CASTABLE)
    result = Result(_INDEX_CASTABLE)

    def converts(self, source: Type, target: Type) -> bool:
        return (source is types.index) != (target is types.index)


class IndexCast(_IndexCast, name="arith.index_cast"): ...


class IndexCastUI(_IndexCast, name="arith.index_castui"): ...


class Bitcast(Cast, name="arith.bitcast"):
    operand = Operand(_BITS)
    result = Result(_BITS)
    widening = 0


def scalar_literal(value: float, type: Type) -> IntegerAttr | FloatAttr:
    """`value`, wrapped or rounded to `type`."""
    if isinstance(type, FloatType):
        return FloatAttr(round_float(value, type), type)
    return IntegerAttr(wrap_integer(int(value), type), type)


def literal(value: float, type: Type) -> Literal:
    """A scalar literal, or a splat for a tensor or vector type, which must be static."""
    scalar = scalar_literal(value, type.element)
    return DenseElements.from_values(type, [scalar.value]) if isinstance(type, RankedType) else scalar


def constant(builder: Builder, value: float, type: Type = types.index) -> Value:
    return builder.value(Constant, value=literal(value, type))


def constant_value(mixed: Mixed) -> int | float | None:
    """The value of a literal or of a scalar constant."""
    if isinstance(mixed, int):
        return mixed
    attribute = mixed.op.attributes["value"] if isinstance(mixed.op, Constant) else None
    return attribute.value if isinstance(attribute, IntegerAttr | FloatAttr) else None


def constant_integer(mixed: Mixed) -> int | None:
    value = constant_value(mixed)
    return value if isinstance(value, int) else None


def folded(mixed: Mixed) -> Mixed:
    """The literal that `mixed` is known to be, or else `mixed`."""
    value = constant_integer(mixed)
    return mixed if value is None else value


def same_scalar(first: Value, second: Value | None) -> bool:
    """Whether two values are one, or constants with the same bits."""
    if first is second:
        return True
    constant, other = first.producer(Constant), second and second.producer(Constant)
    return bool(constant and other and constant.value == other.value)


def as_value(builder: Builder, mixed: Mixed) -> Value:
    return constant(builder, mixed) if isinstance(mixed, int) else mixed


def negated(builder: Builder, condition: Value) -> Value:
    return builder.value(XOrI, lhs=condition, rhs=constant(builder, True, condition.type))
