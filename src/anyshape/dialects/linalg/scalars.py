"""The scalar functions from which the bodies of named ops are made."""

from typing import NamedTuple

from anyshape.dialects import arith, math
from anyshape.ir import Builder, Operation, Value
from anyshape.ir.fields import unregistered
from anyshape.ir.types import ComplexType, FloatType, IndexType, IntegerType, Type, i1

Kind = type[Operation] | None


class _Choice(NamedTuple):
    """The op that computes a binary function on each sort of operand."""

    floats: Kind
    integers: Kind
    booleans: Kind


_BINARY = {
    "add": _Choice(arith.AddF, arith.AddI, arith.OrI),
    "sub": _Choice(arith.SubF, arith.SubI, None),
    "mul": _Choice(arith.MulF, arith.MulI, arith.AndI),
    "div": _Choice(arith.DivF, arith.DivSI, None),
    "div_unsigned": _Choice(None, arith.DivUI, None),
    "max_signed": _Choice(arith.MaximumF, arith.MaxSI, arith.MaxSI),
    "min_signed": _Choice(arith.MinimumF, arith.MinSI, arith.MinSI),
    "max_unsigned": _Choice(None, arith.MaxUI, None),
    "min_unsigned": _Choice(None, arith.MinUI, None),
    "powf": _Choice(math.PowF, None, None),
}
_UNARY: dict[str, type[Operation]] = {"abs": math.AbsF, "negf": arith.NegF} | {
    kind.name.removeprefix("math."): kind
    for kind in (
        *(math.Ceil, math.Floor, math.Round, math.Sqrt, math.Rsqrt, math.Erf),
        *(math.Exp, math.Log, math.Log2, math.Log10, math.Log1p),
        *(math.Sin, math.Cos, math.Tan, math.Asin, math.Acos, math.Atan, math.Tanh, math.Asinh, math.Acosh, math.Atanh),
    )
}
ARITIES = dict.fromkeys([*_UNARY, "reciprocal", "square"], 1) | dict.fromkeys(_BINARY, 2) | {"select": 3}


class Scalars:
    """Emits scalar functions into the body of `owner`, which is blamed for types that they do not take."""

    def __init__(self, builder: Builder, owner: Operation) -> None:
        self._builder = builder
        self._owner = owner

    def apply(self, function: str, *operands: Value) -> Value:
        first, type = operands[0], operands[-1].type
        if isinstance(type, ComplexType) and first.type is type and function in ("add", "sub", "mul", "div"):
            return self._emit(unregistered(f"complex.{function}"), type, *operands)
        if function == "select":
            return self._emit(arith.Select, type, *operands)
        if function in _BINARY:
            if first.type is type and (kind := self._binary_op(function, type)):
                return self._emit(kind, type, *operands)
        elif isinstance(type, FloatType):
            if function == "square":
                return self.apply("mul", first, first)
            if function == "reciprocal":
                return self.apply("div", arith.constant(self._builder, 1.0, type), first)
            return self._emit(_UNARY[function], type, first)
        raise self._owner.error(f"cannot compute {function} of {' and '.join(str(value.type) for value in operands)}")

    @staticmethod
    def _binary_op(function: str, type: Type) -> Kind:
        choice = _BINARY[function]
        if isinstance(type, IntegerType):
            return choice.booleans if type is i1 else choice.integers
        return choice.floats if isinstance(type, FloatType) else None

    def cast(self, value: Value, target: Type, unsigned: bool = False) -> Value:
        kind: type[Operation]
        match value.type, target:
            case source, _ if source is target:
                return value
            case IndexType(), IntegerType():
                kind = arith.IndexCast
            case FloatType(), IntegerType():
                kind = arith.FPToUI if unsigned else arith.FPToSI
            case IntegerType(), FloatType():
                kind = arith.UIToFP if unsigned else arith.SIToFP
            case IntegerType(width=old), IntegerType(width=new):
                kind = arith.TruncI if new < old else arith.ExtUI if unsigned else arith.ExtSI
            case FloatType(width=old), FloatType(width=new):
                kind = arith.TruncF if new < old else arith.ExtF
            case _:
                raise self._owner.error(f"cannot convert {value.type} to {target}")
        return self._emit(kind, target, value)

    def _emit(self, kind: type[Operation], type: Type, *operands: Value) -> Value:
        return self._builder.insert(kind(operands, [type], location=self._builder.location)).results[0]
