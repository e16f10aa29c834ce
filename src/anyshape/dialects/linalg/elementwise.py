"""Named ops that compute each element of the output from one element of each input."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, Self

from anyshape.dialects.linalg.named import CAST, Named, Remappable, define
from anyshape.dialects.linalg.operands import is_container, static_shape
from anyshape.dialects.linalg.scalars import ARITIES, Scalars
from anyshape.ir import Builder, Value
from anyshape.ir.fields import Attr, OptionalAttr
from anyshape.symbolic.affine import AffineMap
from anyshape.syntax import Parser, Printer, dialect_enum_kind

_KIND = dialect_enum_kind("linalg.elementwise_kind", list(ARITIES))


class Pointwise(Named):
    """Every operand has the output's shape, or rank 0."""

    function: ClassVar[str]

    @cached_property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        whole, scalar = AffineMap.identity(self.loop_count), AffineMap.of(self.loop_count, ())
        return tuple(whole if static_shape(operand) else scalar for operand in self.operands)

    def compute(self, scalars: Scalars, inputs: Sequence[Value], current: Value) -> Value:
        return scalars.apply(self.function, *inputs)


for _mnemonic in (
    *("abs", "ceil", "erf", "exp", "floor", "log", "negf", "reciprocal", "round", "rsqrt", "sqrt", "square", "tanh"),
    *("add", "sub", "mul", "div", "div_unsigned", "max", "min", "powf", "select"),
):
    _function = _mnemonic if _mnemonic in ARITIES else f"{_mnemonic}_signed"
    define(Pointwise, _mnemonic, function=_function, arity=ARITIES[_function])


class Copy(Pointwise, name="linalg.copy"):
    cast = OptionalAttr(CAST)
    arity = 1

    def compute(self, scalars: Scalars, inputs: Sequence[Value], current: Value) -> Value:
        return scalars.cast(inputs[0], current.type, self.cast == "cast_unsigned")


class Fill(Pointwise, name="linalg.fill"):
    arity = 1

    @property
    def value(self) -> Value:
        return self.operands[0]

    def compute(self, scalars: Scalars, inputs: Sequence[Value], current: Value) -> Value:
        return inputs[0]

    def verify_form(self) -> None:
        super().verify_form()
        if is_container(self.value) or self.value.type is not self.inits[0].type.element:
            raise self.error(f"needs a scalar of type {self.inits[0].type.element}, but has {self.value.type}")


def fill(builder: Builder, scalar: Value, init: Value) -> Value:
    """A tensor like `init` with `scalar` in every element."""
    return builder.value(Fill, inputs=[scalar], outputs=[init])


class Elementwise(Remappable, name="linalg.elementwise"):
    kind = Attr(_KIND)

    def usual_maps(self) -> tuple[AffineMap, ...]:
        return (AffineMap.identity(self.loop_count),) * len(self.operands)

    def expected_inputs(self) -> int:
        return ARITIES[self.kind]

    def compute(self, scalars: Scalars, inputs: Sequence[Value], current: Value) -> Value:
        return scalars.apply(self.kind, *inputs)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if parser.accept("<"):  # IREE's spelling.
            kind = _KIND.wrap(parser.keyword())
            parser.expect(">")
        else:
            parser.expect("kind", "=")
            kind = parser.attribute()
        if not _KIND.accepts(kind):
            raise parser.op_error(f"expected the kind to be one of: {', '.join(ARITIES)}")
        return cls.parse_rest(parser, {"kind": kind} | cls.parse_maps(parser), ARITIES[_KIND.unwrap(kind)])

    def print(self, printer: Printer) -> str:
        return f" kind={printer.attribute(self.attributes['kind'])}{super().print(printer)}"
