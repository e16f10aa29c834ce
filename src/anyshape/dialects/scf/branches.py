"""The scf ops that run one of their regions, once."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

from anyshape.ir import Block, Builder, Op, Operation, Region, Trait, Value, types
from anyshape.ir.constraints import I1, I64_ARRAY, INDEX, UNIT
from anyshape.ir.fields import Attr, Body, Operand, Operands, RegionField, Regions, Results
from anyshape.ir.types import Type
from anyshape.syntax import Parser, Printer


class Yield(Op, name="scf.yield", traits=Trait.PURE | Trait.TERMINATOR):
    values = Operands()
    format = "attr-dict ($values^ `:` type($values))?"
    parents = ("scf.execute_region", "scf.for", "scf.if", "scf.index_switch", "scf.while")


def types_of(values: Iterable[Value]) -> list[Type]:
    return [value.type for value in values]


def verify_flow(op: Operation, source: str, sent: Sequence[Value], target: str, received: Sequence[Value]) -> None:
    """Check that the values which control flow carries from one place fit those that it sets in another."""
    if types_of(sent) != types_of(received):
        given, wanted = (", ".join(map(str, types_of(values))) for values in (sent, received))
        raise op.error(f"passes ({given}) from {source} to {target}, which are ({wanted})")


def yielding(
    builder: Builder, argument_types: Iterable[Type], fill: Callable[[Sequence[Value]], Iterable[Value]]
) -> Block:
    """A new block that holds what `fill` builds from its arguments, and yields what `fill` returns."""
    block = Block(argument_types)
    with builder.at(block):
        builder.create(Yield, values=fill(block.arguments))
    return block


class _OptionalBody(RegionField):
    def __get__(self, op: Op, owner: type) -> Block | None:  # type: ignore[override]
        return next(iter(op.regions[self.position].blocks), None)


class If(Op, name="scf.if", traits=Trait.PURE):
    condition = Operand(I1)
    results_ = Results()
    then_region = Body()
    else_region = _OptionalBody()
    implicit_terminator = Yield

    @property
    def branches(self) -> list[Block]:
        return [block for region in self.regions for block in region.blocks]

    def implied_types(self) -> Iterable[Type]:
        return types_of(self.then_region.terminator.operands)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        condition, results, then = parser.value(types.i1), parser.arrow_types(), parser.region()
        otherwise = Region()
        if parser.accept("else") and not (otherwise := parser.region()).blocks:
            otherwise.append(Block())
        regions = {"then_region": then, "else_region": otherwise}
        return parser.build(cls, parser.attr_dict(), condition=condition, results_=results, **regions)

    def print(self, printer: Printer) -> str:
        results = f" -> ({printer.types_of(self.results)})" if self.results else ""
        branches = " else ".join(printer.region(block, arguments=False) for block in self.branches)
        return f" {printer.value(self.condition)}{results} {branches}{printer.attr_dict(self)}"

    def verify(self) -> None:
        if len(self.regions[1].blocks) > 1:
            raise self.error("expects its else region to have 0 or 1 blocks")
        if any(block.arguments for block in self.branches):
            raise self.error("regions should have no arguments")
        if self.results and self.else_region is None:
            raise self.error("must have an else block if defining values")

    def verify_regions(self) -> None:
        for block in self.branches:
            verify_flow(self, "a branch", block.terminator.operands, "its results", self.results)


def build_if(
    builder: Builder,
    condition: Value,
    then: Callable[[Builder], Iterable[Value]],
    otherwise: Callable[[Builder], Iterable[Value]] | None = None,
) -> If:
    """An `scf.if` whose branches the callbacks fill. Each returns the values that its branch yields."""
    then_region = yielding(builder, (), lambda _: then(builder))
    else_region = yielding(builder, (), lambda _: otherwise(builder)) if otherwise else None
    return builder.create(If, condition=condition, then_region=then_region, else_region=else_region)


class ExecuteRegion(Op, name="scf.execute_region", traits=Trait.PURE):
    no_inline = Attr(UNIT, False)
    results_ = Results()
    region = RegionField()

    @property
    def yields(self) -> list[Yield]:
        return [block.last for block in self.region.blocks if isinstance(block.last, Yield)]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        results, no_inline, region = parser.arrow_types(), parser.accept("no_inline"), parser.region()
        return parser.build(cls, parser.attr_dict(), results_=results, no_inline=no_inline, region=region)

    def print(self, printer: Printer) -> str:
        head = printer.arrow_types(types_of(self.results)) + " no_inline" * self.no_inline
        return f"{head} {printer.region(self.region, arguments=False)}{printer.attr_dict(self, ['no_inline'])}"

    def verify(self) -> None:
        if not self.region.blocks:
            raise self.error("region needs to have at least one block")
        if self.region.entry.arguments:
            raise self.error("region cannot have any arguments")
        for exit in self.yields:
            verify_flow(self, "its region", exit.operands, "its results", self.results)


class IndexSwitch(Op, name="scf.index_switch", traits=Trait.PURE):
    arg = Operand(INDEX)
    cases = Attr(I64_ARRAY)
    results_ = Results()
    default_region = Body()
    case_regions = Regions()
    implicit_terminator = Yield

    def block_for(self, value: int) -> Block:
        return self.case_regions[self.cases.index(value)].entry if value in self.cases else self.default_region

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        arg, attributes = parser.value(types.index), parser.attr_dict()
        results = parser.types() if parser.accept("->") else []
        cases, regions = [], []
        while parser.accept("case"):
            cases.append(parser.integer())
            regions.append(parser.region())
        parser.expect("default")
        return parser.build(
            cls,
            attributes,
            arg=arg,
            cases=cases,
            results_=results,
            default_region=parser.region(),
            case_regions=regions,
        )

    def print(self, printer: Printer) -> str:
        results = f" -> {printer.types_of(self.results)}" if self.results else ""
        lines = [f" {printer.value(self.arg)}{printer.attr_dict(self, ['cases'])}{results}"]
        for case, region in zip(self.cases, self.case_regions):
            lines.append(f"case {case} {printer.region(region, arguments=False, terminator=True)}")
        return printer.newline.join([*lines, f"default {printer.region(self.default_region)}"])

    def verify(self) -> None:
        if len(self.cases) != len(self.case_regions):
            raise self.error(f"has {len(self.case_regions)} case regions but {len(self.cases)} case values")
        if len(set(self.cases)) != len(self.cases):
            raise self.error("has a duplicate case value")
        for region in self.regions:
            if len(region.blocks) != 1 or region.entry.arguments:
                raise self.error("expects each region to be one block without arguments")
            if not isinstance(region.entry.last, Yield):
                raise self.error("expects each region to end with 'scf.yield'")
            verify_flow(self, "a case", region.entry.terminator.operands, "its results", self.results)
