"""What an op's fields may hold: constraints on types, and kinds of attribute with their Python values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from anyshape.ir import types
from anyshape.ir.attributes import (
    AffineMapAttr,
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
    UnitAttr,
)
from anyshape.ir.elements import DenseElements
from anyshape.ir.numbers import round_float
from anyshape.ir.types import Type
from anyshape.symbolic.affine import AffineMap

Held = TypeVar("Held")


@dataclass(frozen=True)
class Constraint:
    """The types that an operand or result may have. `only` is set where there is one, which the syntax then omits."""

    description: str
    accepts: Callable[[Type], bool]
    only: Type | None = None

    @staticmethod
    def exactly(description: str, only: Type) -> "Constraint":
        return Constraint(description, lambda type: type is only, only)

    @staticmethod
    def instance(description: str, *classes: type[Type]) -> "Constraint":
        return Constraint(description, lambda type: isinstance(type, classes))


ANY_TYPE = Constraint.instance("any type", Type)
INDEX = Constraint.exactly("index", types.index)
I1 = Constraint.exactly("i1", types.i1)
SHAPED = Constraint.instance("a shaped type", types.ShapedType)
RANKED_TENSOR = Constraint.instance("a ranked tensor", types.TensorType)
TENSOR = Constraint.instance("a tensor", types.TensorType, types.UnrankedTensorType)
RANKED_MEMREF = Constraint.instance("a ranked memref", types.MemRefType)
MEMREF = Constraint.instance("a memref", types.MemRefType, types.UnrankedMemRefType)


@dataclass(frozen=True)
class AttrKind(Generic[Held]):
    """The attributes that a field may hold, and how they convert to and from the Python value that code sees."""

    description: str
    accepts: Callable[[Any], bool]
    unwrap: Callable[[Any], Held]
    wrap: Callable[[Held], Attribute]


@dataclass(frozen=True)
class NumberKind(AttrKind[Held]):
    """Numbers of one type, which the custom syntax omits."""

    type: Type


@dataclass(frozen=True)
class DenseArrayKind(AttrKind[tuple[int, ...]]):
    """`array<i64: 1, 2>`, which the custom syntax writes as `[1, 2]`."""

    element: Type


def integer_kind(description: str, type: Type) -> AttrKind[int]:
    return NumberKind(
        description,
        lambda attr: isinstance(attr, IntegerAttr) and attr.type is type,
        lambda attr: attr.value,
        lambda value: IntegerAttr(value, type),
        type,
    )


def float_kind(type: types.FloatType) -> AttrKind[float]:
    return NumberKind(
        f"an {type} attribute",
        lambda attr: isinstance(attr, FloatAttr) and attr.type is type,
        lambda attr: attr.value,
        lambda value: FloatAttr(round_float(value, type), type),
        type,
    )


def dense_array_kind(element: Type) -> AttrKind[tuple[int, ...]]:
    return DenseArrayKind(
        f"an array<{element}>",
        lambda attr: isinstance(attr, DenseArrayAttr) and attr.element is element,
        lambda attr: attr.values,
        lambda values: DenseArrayAttr(element, tuple(values)),
        element,
    )


def plain_kind(description: str, accepts: Callable[[Attribute], bool]) -> AttrKind[Any]:
    """Attributes that an op's field gives as they are."""
    return AttrKind(description, accepts, lambda attr: attr, lambda attr: attr)


def type_of(attribute: Attribute | None) -> Type | None:
    return getattr(attribute, "type", None)


def boxed_kind(description: str, box: Any) -> AttrKind[Any]:
    return AttrKind(description, lambda attr: isinstance(attr, box), lambda attr: attr.value, box)


def array_kind(item: AttrKind[Held]) -> AttrKind[tuple[Held, ...]]:
    return AttrKind(
        f"an array, each item {item.description}",
        lambda attr: isinstance(attr, ArrayAttr) and all(map(item.accepts, attr.items)),
        lambda attr: tuple(map(item.unwrap, attr.items)),
        lambda values: ArrayAttr(tuple(map(item.wrap, values))),
    )


ANY_ATTRIBUTE: AttrKind[Attribute] = plain_kind("any attribute", lambda _: True)
TYPED: AttrKind[Attribute] = plain_kind("a constant", lambda attr: type_of(attr) is not None)
ELEMENTS: AttrKind[DenseElements] = plain_kind("a tensor constant", lambda attr: isinstance(attr, DenseElements))
UNIT = AttrKind[bool]("a unit attribute", lambda attr: isinstance(attr, UnitAttr), lambda _: True, lambda _: UnitAttr())
I64 = integer_kind("an i64 attribute", types.i64)
STRING: AttrKind[str] = boxed_kind("a string", StringAttr)
TYPE: AttrKind[Type] = boxed_kind("a type", TypeAttr)
AFFINE_MAP: AttrKind[AffineMap] = boxed_kind("an affine map", AffineMapAttr)
SYMBOL = AttrKind[str](
    "a symbol", lambda attr: isinstance(attr, SymbolRefAttr) and not attr.nested, lambda attr: attr.name, SymbolRefAttr
)
I64_ARRAY = dense_array_kind(types.i64)
I32_ARRAY = dense_array_kind(types.i32)
