"""The affine dialect's index arithmetic."""

from collections.abc import Iterable, Sequence
from typing import Any, Self, TypeVar

from anyshape.ir import Mixed, Op, Trait, Value, types
from anyshape.ir.attributes import AffineMapAttr, IntegerAttr
from anyshape.ir.constraints import AFFINE_MAP, INDEX, UNIT, AttrKind
from anyshape.ir.fields import Attr, IndexList, Operand, Operands, Result, Results
from anyshape.ir.types import Type
from anyshape.syntax import Parser, Printer

Number = TypeVar("Number")

# MLIR's generic form writes an unset `disjoint` as `false`.
_FALSE = IntegerAttr(0, types.i1)
_UNIT_OR_BOOL = AttrKind[bool](
    UNIT.description, lambda attr: UNIT.accepts(attr) or attr == _FALSE, lambda attr: attr != _FALSE, UNIT.wrap
)


class MapOp(Op, traits=Trait.PURE):
    """An op that evaluates an affine map. Its operands are the map's dimensions and then its symbols."""

    map = Attr(AFFINE_MAP)
    map_operands = Operands(INDEX)
    result = Result(INDEX)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        map = parser.attribute()
        if not isinstance(map, AffineMapAttr):
            raise parser.op_error("expects an affine map")
        dims = parser.delimited("(", lambda: parser.value(types.index))
        symbols = parser.delimited("[", lambda: parser.value(types.index)) if parser.token == "[" else []
        if cls is Apply and len(dims) != map.value.dim_count:
            raise parser.op_error("dimension or symbol index mismatch")
        return parser.build(cls, parser.attr_dict(), map=map.value, map_operands=dims + symbols)

    def print(self, printer: Printer) -> str:
        symbols = f"[{printer.values(self.symbols)}]" if self.symbols else ""
        map = printer.attribute(self.attributes["map"])
        return f" {map}({printer.values(self.dims)}){symbols}{printer.attr_dict(self, ['map'])}"

    @property
    def dims(self) -> tuple[Value, ...]:
        return self.operands[: self.map.dim_count]

    @property
    def symbols(self) -> tuple[Value, ...]:
        return self.operands[self.map.dim_count :]

    def evaluate(self, operands: Sequence[Number]) -> tuple[Number | int, ...]:
        """The map's results, given a number for each operand."""
        map = self.map
        return map.evaluate(operands[: map.dim_count], operands[map.dim_count :])

    def divisors(self, operands: Sequence[Number]) -> list[Number | int]:
        """What the map divides by. Its results have a meaning only if all of these are positive."""
        map = self.map
        return [divisor.evaluate(operands[: map.dim_count], operands[map.dim_count :]) for divisor in map.divisors]

    def verify(self) -> None:
        if len(self.operands) != self.map.dim_count + self.map.symbol_count:
            raise self.error("operand count and affine map dimension and symbol count must match")
        if not self.map.results:
            raise self.error("affine map must have a result")


class Apply(MapOp, name="affine.apply"):
    def verify(self) -> None:
        super().verify()
        if len(self.map.results) != 1:
            raise self.error("mapping must produce one value")


class Min(MapOp, name="affine.min"): ...


class Max(MapOp, name="affine.max"): ...


def _padded(basis: Sequence[Mixed], digits: Sequence[Value]) -> tuple[Mixed | None, ...]:
    return tuple(basis) if len(basis) == len(digits) else (None, *basis)


def _numbers(op: Op, basis: Sequence[Mixed | None], operands: Sequence[Number]) -> list[Any]:
    given = dict(zip(op.operands, operands))
    return [given[bound] if isinstance(bound, Value) else bound for bound in basis]


class DelinearizeIndex(Op, name="affine.delinearize_index", traits=Trait.PURE):
    """The digits of a number in a mixed radix. The basis may leave out the bound of the outermost digit."""

    linear_index = Operand(INDEX)
    basis = IndexList("static_basis")
    multi_index = Results(INDEX)
    format = "$linear_index `into` parenthesized($basis) attr-dict `:` type($multi_index)"

    @property
    def padded_basis(self) -> tuple[Mixed | None, ...]:
        """A bound for each digit, with None for an outermost one that is left out."""
        return _padded(self.basis, self.multi_index)

    def divisors(self, operands: Sequence[Number]) -> list[Number | int]:
        return _numbers(self, self.padded_basis[1:], operands)

    def evaluate(self, operands: Sequence[Any]) -> tuple[Any, ...]:
        """The digits, given a number for each operand."""
        rest, digits = operands[0], []
        for bound in reversed(self.divisors(operands)):
            digits.append(rest % bound)
            rest = rest // bound
        return rest, *reversed(digits)

    def implied_types(self) -> Iterable[Type]:
        return [types.index] * len(self.basis)

    def verify(self) -> None:
        if len(self.results) - len(self.basis) not in (0, 1):
            raise self.error("should return an index for each basis element and up to one extra index")
        if any(isinstance(bound, int) and bound <= 0 for bound in self.basis):
            raise self.error("no basis element may be statically non-positive")


class LinearizeIndex(Op, name="affine.linearize_index", traits=Trait.PURE):
    """The inverse of `DelinearizeIndex`. `disjoint` promises that each digit is within its bound."""

    multi_index = Operands(INDEX)
    basis = IndexList("static_basis")
    disjoint = Attr(_UNIT_OR_BOOL, False)
    result = Result(INDEX)
    format = "(`disjoint` $disjoint^)? ` ` `[` $multi_index `]` `by` parenthesized($basis) attr-dict `:` type($result)"

    @property
    def padded_basis(self) -> tuple[Mixed | None, ...]:
        return _padded(self.basis, self.multi_index)

    def evaluate(self, operands: Sequence[Any]) -> tuple[Any, ...]:
        """The one result, given a number for each operand."""
        total = operands[0] if self.multi_index else 0
        for bound, digit in zip(_numbers(self, self.padded_basis[1:], operands), operands[1:]):
            total = total * bound + digit
        return (total,)

    def verify(self) -> None:
        if len(self.multi_index) - len(self.basis) not in (0, 1):
            raise self.error("should be passed a basis element for each index except possibly the first")
