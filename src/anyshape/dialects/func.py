"""Functions and calls."""

from collections.abc import Mapping

from anyshape.dialects.functions import DICTIONARIES, Function, FunctionCall, FunctionReturn, verify_reference
from anyshape.ir import Op, Operation, Trait
from anyshape.ir.constraints import SYMBOL, UNIT, Constraint
from anyshape.ir.fields import Attr, Operand, Operands, OptionalAttr, Result, Results
from anyshape.ir.interfaces import SymbolUser
from anyshape.ir.types import FunctionType, Type


class Func(Function, name="func.func"):
    no_inline = Attr(UNIT, False)
    default_dialect = "func"

    def verify(self) -> None:
        super().verify()
        if self.is_declaration and self.is_public:
            raise self.error("has no body, so it must be private")


class Return(FunctionReturn, name="func.return"):
    parents = ("func.func",)


class Call(FunctionCall, name="func.call"):
    arg_attrs = OptionalAttr(DICTIONARIES)
    res_attrs = OptionalAttr(DICTIONARIES)
    no_inline = Attr(UNIT, False)


class Constant(SymbolUser, name="func.constant", traits=Trait.PURE | Trait.CONSTANT):
    value = Attr(SYMBOL)
    result = Result()
    result_name = "f"
    format = "attr-dict $value `:` type($result)"

    def verify_symbols(self, symbols: Mapping[str, Operation]) -> None:
        verify_reference(self, symbols, self.value, self.result.type)


class CallIndirect(Op, name="func.call_indirect"):
    callee = Operand(Constraint.instance("a function", FunctionType))
    arguments = Operands()
    outputs = Results()
    format = "$callee `(` $arguments `)` attr-dict `:` type($callee)"

    def implied_types(self) -> tuple[Type, ...]:
        assert isinstance(self.callee.type, FunctionType)
        return self.callee.type.results

    def verify(self) -> None:
        called = FunctionType(*(tuple(value.type for value in side) for side in (self.arguments, self.outputs)))
        if called is not self.callee.type:
            raise self.error(f"uses its callee as {called}, but it is {self.callee.type}")
