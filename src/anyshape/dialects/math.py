"""The math dialect: elementary functions, rounding, classification and bit counts."""

from collections.abc import Iterable, Sequence

from anyshape.dialects.elementwise import (
    BOOL_LIKE,
    FASTMATH_FORMAT,
    FLOAT_LIKE,
    INTEGER_LIKE,
    FastMath,
    FloatBinary,
    FloatUnary,
    IntegerBinary,
    IntegerUnary,
    with_element,
)
from anyshape.ir import types
from anyshape.ir.fields import Operand, Result
from anyshape.ir.types import Type


class AbsF(FloatUnary, name="math.absf"): ...


class Acos(FloatUnary, name="math.acos"): ...


class Acosh(FloatUnary, name="math.acosh"): ...


class Asin(FloatUnary, name="math.asin"): ...


class Asinh(FloatUnary, name="math.asinh"): ...


class Atan(FloatUnary, name="math.atan"): ...


class Atanh(FloatUnary, name="math.atanh"): ...


class Cbrt(FloatUnary, name="math.cbrt"): ...


class Ceil(FloatUnary, name="math.ceil"): ...


class Cos(FloatUnary, name="math.cos"): ...


class Cosh(FloatUnary, name="math.cosh"): ...


class Erf(FloatUnary, name="math.erf"): ...


class Erfc(FloatUnary, name="math.erfc"): ...


class Exp(FloatUnary, name="math.exp"): ...


class Exp2(FloatUnary, name="math.exp2"): ...


class ExpM1(FloatUnary, name="math.expm1"): ...


class Floor(FloatUnary, name="math.floor"): ...


class Log(FloatUnary, name="math.log"): ...


class Log10(FloatUnary, name="math.log10"): ...


class Log1p(FloatUnary, name="math.log1p"): ...


class Log2(FloatUnary, name="math.log2"): ...


class Round(FloatUnary, name="math.round"): ...


class RoundEven(FloatUnary, name="math.roundeven"): ...


class Rsqrt(FloatUnary, name="math.rsqrt"): ...


class Sin(FloatUnary, name="math.sin"): ...


class Sinh(FloatUnary, name="math.sinh"): ...


class Sqrt(FloatUnary, name="math.sqrt"): ...


class Tan(FloatUnary, name="math.tan"): ...


class Tanh(FloatUnary, name="math.tanh"): ...


class Trunc(FloatUnary, name="math.trunc"): ...


class Atan2(FloatBinary, name="math.atan2"): ...


class CopySign(FloatBinary, name="math.copysign"): ...


class PowF(FloatBinary, name="math.powf"): ...


class AbsI(IntegerUnary, name="math.absi"): ...


class Ctlz(IntegerUnary, name="math.ctlz"): ...


class Cttz(IntegerUnary, name="math.cttz"): ...


class CtPop(IntegerUnary, name="math.ctpop"): ...


class IPowI(IntegerBinary, name="math.ipowi"): ...


class _Classification(FastMath):
    operand = Operand(FLOAT_LIKE)
    result = Result(BOOL_LIKE)
    format = "$operand attr-dict `:` type($operand)"

    def implied_types(self) -> Iterable[Type]:
        return [with_element(self.operand.type, types.i1)]


class IsFinite(_Classification, name="math.isfinite"): ...


class IsInf(_Classification, name="math.isinf"): ...


class IsNaN(_Classification, name="math.isnan"): ...


class IsNormal(_Classification, name="math.isnormal"): ...


class Fma(FastMath, name="math.fma"):
    a = Operand(FLOAT_LIKE)
    b = Operand(FLOAT_LIKE)
    c = Operand(FLOAT_LIKE)
    result = Result(FLOAT_LIKE)
    format = f"$a `,` $b `,` $c {FASTMATH_FORMAT} type($result)"


class ClampF(FastMath, name="math.clampf"):
    value = Operand(FLOAT_LIKE)
    min = Operand(FLOAT_LIKE)
    max = Operand(FLOAT_LIKE)
    result = Result(FLOAT_LIKE)
    format = f"$value `to` ` ` `[` $min `,` $max `]` {FASTMATH_FORMAT} type($result)"


class Sincos(FastMath, name="math.sincos"):
    operand = Operand(FLOAT_LIKE)
    sin = Result(FLOAT_LIKE)
    cos = Result(FLOAT_LIKE)
    format = f"$operand {FASTMATH_FORMAT} type($operand)"

    def result_names(self) -> Sequence[str]:
        return ["sin", "cos"]


class FPowI(FastMath, name="math.fpowi"):
    lhs = Operand(FLOAT_LIKE)
    rhs = Operand(INTEGER_LIKE)
    result = Result(FLOAT_LIKE)
    format = f"$lhs `,` $rhs {FASTMATH_FORMAT} type($lhs) `,` type($rhs)"

    def verify_operands(self) -> None:
        self.verify_same_shape(self.lhs.type, self.rhs.type)
