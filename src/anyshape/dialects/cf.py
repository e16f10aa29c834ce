"""The cf dialect: assertions, and branches between the blocks of a region."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, Self

from anyshape.errors import Location
from anyshape.ir import Block, Op, Trait, Value, types
from anyshape.ir.attributes import DenseArrayAttr
from anyshape.ir.constraints import I1, STRING, AttrKind, Constraint
from anyshape.ir.elements import DenseElements
from anyshape.ir.fields import Attr, Operand, Operands, OptionalAttr, Successor, Successors
from anyshape.ir.interfaces import Branch
from anyshape.ir.numbers import wrap_integer
from anyshape.ir.types import IntegerType, VectorType
from anyshape.syntax import Parser, Printer, Spelled

Edge = tuple[Block, Sequence[Value]]
"""A block to go to, and the values for its arguments."""

_I32_ARRAY = Spelled[tuple[int, ...]](
    "an array<i32>",
    lambda attr: isinstance(attr, DenseArrayAttr) and attr.element is types.i32,
    lambda attr: attr.values,
    lambda values: DenseArrayAttr(types.i32, tuple(values)),
    parse=lambda parser: tuple(parser.delimited("[", parser.integer)),
    print=lambda _, values: str(list(values)),
)
_INTEGERS = AttrKind[DenseElements](
    "integer elements",
    lambda attr: isinstance(attr, DenseElements) and isinstance(attr.type.element, IntegerType),
    lambda attr: attr,
    lambda attr: attr,
)


class Assert(Op, name="cf.assert"):
    arg = Operand(I1)
    msg = Attr(STRING)
    format = "$arg `,` $msg attr-dict"


class Br(Branch, name="cf.br", traits=Trait.PURE | Trait.TERMINATOR):
    dest_operands = Operands()
    dest = Successor()
    format = "$dest (`(` $dest_operands^ `:` type($dest_operands) `)`)? attr-dict"

    def forwarded(self, index: int) -> Sequence[Value]:
        return self.operands

    def set_forwarded(self, index: int, values: Sequence[Value]) -> None:
        self.set_operands(values)


class CondBr(Branch, name="cf.cond_br", traits=Trait.PURE | Trait.TERMINATOR):
    condition = Operand(I1)
    true_dest_operands = Operands()
    false_dest_operands = Operands()
    branch_weights = OptionalAttr(_I32_ARRAY)
    true_dest = Successor()
    false_dest = Successor()
    format = """
        $condition (`weights` `(` $branch_weights^ `)`)? `,`
        $true_dest (`(` $true_dest_operands^ `:` type($true_dest_operands) `)`)? `,`
        $false_dest (`(` $false_dest_operands^ `:` type($false_dest_operands) `)`)? attr-dict
    """

    def forwarded(self, index: int) -> Sequence[Value]:
        return self.false_dest_operands if index else self.true_dest_operands

    def set_forwarded(self, index: int, values: Sequence[Value]) -> None:
        taken, other = (self.true_dest_operands, values) if index else (values, self.false_dest_operands)
        self.set_operands([self.condition, *taken, *other], (1, len(taken), len(other)))

    def verify(self) -> None:
        if weights := self.branch_weights:
            if len(weights) != 2:
                raise self.error(f"expects a weight for each of its 2 successors, not {len(weights)}")
            if not any(weights):
                raise self.error("branch weights cannot all be zero")


class Switch(Branch, name="cf.switch", traits=Trait.PURE | Trait.TERMINATOR):
    flag = Operand(Constraint.instance("an integer", IntegerType))
    default_operands = Operands()
    case_operands = Operands()
    case_values = OptionalAttr(_INTEGERS)
    case_operand_segments = Attr(_I32_ARRAY)
    default_destination = Successor()
    case_destinations = Successors()

    @staticmethod
    def _fields(flag: Value, default: Edge, cases: Sequence[tuple[int, Edge]]) -> dict[str, Any]:
        values = [wrap_integer(value, flag.type) for value, _ in cases]
        return {
            "flag": flag,
            "default_destination": default[0],
            "default_operands": default[1],
            "case_values": DenseElements.from_values(VectorType(flag.type, (len(cases),)), values) if cases else None,
            "case_destinations": [block for _, (block, _) in cases],
            "case_operands": [value for _, (_, passed) in cases for value in passed],
            "case_operand_segments": [len(passed) for _, (_, passed) in cases],
        }

    @classmethod
    def of(cls, location: Location, flag: Value, default: Edge, cases: Sequence[tuple[int, Edge]]) -> Self:
        return cls.create(location, **cls._fields(flag, default, cases))

    @property
    def cases(self) -> list[tuple[int, Edge]]:
        values = self.case_values.values() if self.case_values else []
        numbers = [int(value) for value in values] * (len(self.case_destinations) if len(values) == 1 else 1)
        return list(zip(numbers, edges(self)[1:]))

    def _groups(self) -> list[Sequence[Value]]:
        passed, ends = self.case_operands, accumulate(self.case_operand_segments, initial=0)
        return [self.default_operands, *(passed[start:end] for start, end in pairwise(ends))]

    def forwarded(self, index: int) -> Sequence[Value]:
        return self._groups()[index]

    def set_forwarded(self, index: int, values: Sequence[Value]) -> None:
        groups = self._groups()
        groups[index] = values
        default, *counts = map(len, groups)
        self.attributes["case_operand_segments"] = _I32_ARRAY.wrap(tuple(counts))
        self.set_operands([self.flag, *(value for group in groups for value in group)], (1, default, sum(counts)))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def edge() -> Edge:
            parser.expect(":")
            block, passed = parser.successor(), []
            if parser.accept("("):
                passed = parser.typed_values()
                parser.expect(")")
            return block, passed

        use = parser.use()
        parser.expect(":")
        flag = parser.resolve(use, parser.type())
        if not isinstance(flag.type, IntegerType):
            raise parser.op_error(f"switches on an integer, not on {flag.type}")
        parser.expect(",", "[", "default")
        default, cases = edge(), []
        while parser.accept(","):
            if parser.token != "-" and not parser.token[:1].isdigit():
                raise parser.error("expected the integer of a case")
            cases.append((parser.integer(), edge()))
        parser.expect("]")
        return parser.build(cls, parser.attr_dict(), **cls._fields(flag, default, cases))

    def print(self, printer: Printer) -> str:
        def line(label: object, block: Block, passed: Sequence[Value]) -> str:
            values = f"({printer.typed_values(passed)})" if passed else ""
            return f"{printer.newline}  {label}: {printer.successor(block)}{values}"

        lines = [line("default", *edges(self)[0]), *(line(value, *edge) for value, edge in self.cases)]
        attributes = printer.attr_dict(self, ["case_values", "case_operand_segments"])
        return f" {printer.typed_values([self.flag])}, [{','.join(lines)}{printer.newline}]{attributes}"

    def verify(self) -> None:
        values, counts = self.case_values, self.case_operand_segments
        if values and values.type.element is not self.flag.type:
            raise self.error(f"has a flag of type {self.flag.type}, but case values of type {values.type.element}")
        if not (values.type.count if values else 0) == len(counts) == len(self.case_destinations):
            raise self.error("needs a value and a count of operands for each case destination")
        if min(counts, default=0) < 0 or sum(counts) != len(self.case_operands):
            raise self.error("has case_operand_segments that do not add up to its case operands")


def edges(branch: Branch) -> list[Edge]:
    return [(block, branch.forwarded(index)) for index, block in enumerate(branch.successors)]
