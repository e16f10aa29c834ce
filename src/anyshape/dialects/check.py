"""IREE's assertions on tensors, which `anyshape check` runs."""

from anyshape.ir import Op
from anyshape.ir.constraints import ELEMENTS, TENSOR, Constraint, float_kind
from anyshape.ir.fields import Attr, Operand
from anyshape.ir.literals import number_text
from anyshape.ir.numbers import round_float
from anyshape.ir.types import IntegerType, f32
from anyshape.syntax import Parser, Printer


class Expectation(Op):
    """Fails the test if `lhs` is not as expected."""

    lhs = Operand(TENSOR)


class ExpectTrue(Op, name="check.expect_true"):
    condition = Operand(Constraint.instance("an integer", IntegerType))
    format = "`(` $condition `)` attr-dict `:` type($condition)"


class ExpectFalse(ExpectTrue, name="check.expect_false"):
    pass


class ExpectAllTrue(Expectation, name="check.expect_all_true"):
    format = "`(` $lhs `)` attr-dict `:` type($lhs)"


class Tolerant(Op):
    """Elements match if `|lhs - expected| <= atol + rtol * |expected|`."""

    atol = Attr(float_kind(f32), round_float(1e-4, f32))
    rtol = Attr(float_kind(f32), 0.0)

    @staticmethod
    def parse_tolerances(parser: Parser) -> list[float | None]:
        stated: dict[str, float] = {}
        while parser.token == "," and parser.peek() in ("atol", "rtol"):
            parser.advance()
            name = parser.advance()
            stated[name] = parser.number(f32)
        return [stated.get("atol"), stated.get("rtol")]

    def print_tolerances(self, printer: Printer) -> str:
        relative = f", rtol {number_text(self.rtol, f32)}" if self.rtol else ""
        return f", atol {number_text(self.atol, f32)}{relative}" if relative or "atol" in self.attributes else ""


class AgainstValue(Expectation):
    rhs = Operand(TENSOR)

    def verify(self) -> None:
        if self.lhs.type is not self.rhs.type:
            raise self.error(f"compares {self.lhs.type} with {self.rhs.type}")


class AgainstConstant(Expectation):
    value = Attr(ELEMENTS)

    def verify(self) -> None:
        if self.lhs.type is not self.value.type:
            raise self.error(f"compares {self.lhs.type} with {self.value.type}")


class ExpectEq(AgainstValue, name="check.expect_eq"):
    format = "`(` $lhs `,` $rhs `)` attr-dict `:` type($lhs)"


class ExpectEqConst(AgainstConstant, name="check.expect_eq_const"):
    format = "`(` $lhs `,` $value `)` attr-dict `:` type($lhs)"


class ExpectAlmostEq(AgainstValue, Tolerant, name="check.expect_almost_eq"):
    format = "`(` $lhs `,` $rhs `` custom<Tolerances>($atol, $rtol) `)` attr-dict `:` type($lhs)"


class ExpectAlmostEqConst(AgainstConstant, Tolerant, name="check.expect_almost_eq_const"):
    format = "`(` $lhs `,` $value `` custom<Tolerances>($atol, $rtol) `)` attr-dict `:` type($lhs)"
