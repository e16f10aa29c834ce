"""The loops whose iterations may run in any order."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self, TypeVar

from anyshape.dialects import arith
from anyshape.dialects.scf.branches import types_of, verify_flow
from anyshape.ir import Block, Op, Operation, Trait, Value, types
from anyshape.ir.attributes import OpaqueAttr
from anyshape.ir.constraints import ANY_ATTRIBUTE, INDEX, RANKED_TENSOR, array_kind
from anyshape.ir.fields import Body, IndexList, Operand, Operands, OptionalAttr, Regions, Results
from anyshape.ir.types import Type
from anyshape.syntax import Parser, Printer

Bound = TypeVar("Bound")
_BOUNDS = {"=": "lower_bound", "to": "upper_bound", "step": "step"}


def _parse_bounds(
    parser: Parser, rank: int, words: Iterable[str], read: Callable[[], list[Bound]]
) -> list[list[Bound]]:
    """A list of `rank` bounds after each of `words`."""
    lists = []
    for word in words:
        parser.expect(word)
        position = parser.position
        lists.append(read())
        if len(lists[-1]) != rank:
            raise parser.error(f"expected {rank} bounds, one for each induction variable", position)
    return lists


def _verify_space(op: "Forall | Parallel", carried: Sequence[Value]) -> None:
    if not len(op.lower_bound) == len(op.upper_bound) == len(op.step):
        raise op.error("needs as many lower bounds as upper bounds and steps")
    if types_of(op.body.arguments) != [types.index] * len(op.step) + types_of(carried):
        outputs = ", and then one for each shared output" if carried else ""
        raise op.error(f"expects its body to have an index argument for each of its {len(op.step)} loops{outputs}")


class InParallel(Op, name="scf.forall.in_parallel", traits=Trait.PURE | Trait.TERMINATOR | Trait.NO_TERMINATOR):
    """Holds the ops that write an iteration's part of the shared outputs. Each one's operand 1 is its destination."""

    body = Body()
    parents = ("scf.forall",)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        body = parser.region()
        return parser.build(cls, parser.attr_dict(), body=body if body.blocks else Block())

    def print(self, printer: Printer) -> str:
        return f" {printer.region(self.body, arguments=False)}{printer.attr_dict(self)}"

    def complete(self) -> None:
        if not self.regions[0].blocks:
            self.regions[0].append(Block())

    def verify(self) -> None:
        assert isinstance(self.parent, Forall)
        for write in self.body:
            if write.name != "tensor.parallel_insert_slice":
                raise self.error(f"may hold only tensor.parallel_insert_slice ops, not '{write.name}'")
            if len(write.operands) > 1 and write.operands[1] not in self.parent.iter_args:
                raise write.error("may only insert into an output block argument")


class Forall(Op, name="scf.forall", traits=Trait.PURE):
    lower_bound = IndexList("staticLowerBound")
    upper_bound = IndexList("staticUpperBound")
    step = IndexList("staticStep")
    outputs = Operands(RANKED_TENSOR)
    mapping = OptionalAttr(array_kind(ANY_ATTRIBUTE))
    results_ = Results()
    body = Body()
    implicit_terminator = InParallel

    @property
    def rank(self) -> int:
        return len(self.step)

    @property
    def induction_variables(self) -> list[Value]:
        return self.body.arguments[: self.rank]

    @property
    def iter_args(self) -> list[Value]:
        """The shared outputs, as the body sees them."""
        return self.body.arguments[self.rank :]

    @property
    def in_parallel(self) -> InParallel:
        assert isinstance(self.body.last, InParallel)
        return self.body.last

    def writes(self, shared: Value) -> list[Operation]:
        """The `tensor.parallel_insert_slice` ops into one of `iter_args`."""
        return [write for write in self.in_parallel.body if write.operands[1] is shared]

    def implied_types(self) -> Iterable[Type]:
        return types_of(self.outputs)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names = parser.delimited("(", parser.use)
        rank, normalized = len(names), parser.token == "in"
        bounds = _parse_bounds(parser, rank, ["in"] if normalized else _BOUNDS, lambda: parser.index_list("("))
        space = dict(zip(_BOUNDS.values(), [[0] * rank, *bounds, [1] * rank] if normalized else bounds))
        outputs = []
        if parser.accept("shared_outs"):
            shared, uses = parser.assignments()
            names += shared
            outputs = parser.resolve_all(uses, parser.arrow_types())
        body = parser.region(zip(names, [types.index] * rank + types_of(outputs)))
        return parser.build(cls, parser.attr_dict(), **space, outputs=outputs, body=body)

    def print(self, printer: Printer) -> str:
        lower, upper, step = (
            printer.index_list(bounds, "(") for bounds in (self.lower_bound, self.upper_bound, self.step)
        )
        normalized = set(self.lower_bound) <= {0} and set(self.step) <= {1}
        head = f" ({printer.values(self.induction_variables)}) "
        head += f"in {upper}" if normalized else f"= {lower} to {upper} step {step}"
        if self.outputs:
            head += f" shared_outs{printer.assignments(self.iter_args, self.outputs)}"
            head += f" -> ({printer.types_of(self.results)})"
        explicit = bool(self.results or self.in_parallel.attributes)
        return f"{head} {printer.region(self.body, arguments=False, terminator=explicit)}{printer.attr_dict(self)}"

    def verify(self) -> None:
        verify_flow(self, "its shared outputs", self.outputs, "its results", self.results)
        _verify_space(self, self.outputs)
        if not self.mapping:
            return
        if not all(isinstance(entry, OpaqueAttr) for entry in self.mapping):
            raise self.error("mapping is not an array of device mapping attributes")
        names = [str(entry) for entry in self.mapping]
        processors = [name for name in names if not name.startswith("#gpu.mask")]
        if len(names) - len(processors) > 1:
            raise self.error("supports at most one device masking attribute")
        if len(processors) != self.rank:
            raise self.error("mapping attribute size must match op rank")
        if names != processors and not all("linear_dim" in name for name in processors):
            raise self.error("supports a device masking attribute only with a linear mapping")


class ReduceReturn(Op, name="scf.reduce.return", traits=Trait.PURE | Trait.TERMINATOR):
    value = Operand()
    format = "$value attr-dict `:` type($value)"
    parents = ("scf.reduce",)

    def verify(self) -> None:
        assert self.block is not None
        if types_of(self.block.arguments[:1]) not in ([], [self.value.type]):
            raise self.error(f"must have type {self.block.arguments[0].type}, the type of the reduction's inputs")


class Reduce(Op, name="scf.reduce", traits=Trait.PURE | Trait.TERMINATOR):
    values = Operands()
    reductions = Regions()
    format = "(`(` $values^ `:` type($values) `)`)? $reductions attr-dict"
    parents = ("scf.parallel",)

    def verify_regions(self) -> None:
        if len(self.values) != len(self.reductions):
            raise self.error(f"has {len(self.values)} operands but {len(self.reductions)} reduction regions")
        for value, region in zip(self.values, self.reductions):
            if len(region.blocks) != 1 or types_of(region.entry.arguments) != [value.type] * 2:
                raise self.error(f"expected a reduction of one block with two arguments of type {value.type}")
            if not isinstance(region.entry.last, ReduceReturn):
                raise self.error("reduction bodies must be terminated with an 'scf.reduce.return' op")


class Parallel(Op, name="scf.parallel", traits=Trait.PURE):
    lower_bound = Operands(INDEX)
    upper_bound = Operands(INDEX)
    step = Operands(INDEX)
    init_vals = Operands()
    results_ = Results()
    body = Body()
    implicit_terminator = Reduce

    @property
    def induction_variables(self) -> list[Value]:
        return self.body.arguments[:]

    @property
    def reduce(self) -> Reduce:
        assert isinstance(self.body.last, Reduce)
        return self.body.last

    def implied_types(self) -> Iterable[Type]:
        return types_of(self.init_vals)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names = parser.delimited("(", parser.use)
        bounds = _parse_bounds(
            parser, len(names), _BOUNDS, lambda: parser.delimited("(", lambda: parser.value(types.index))
        )
        uses = parser.delimited("(", parser.use) if parser.accept("init") else []
        inits = parser.resolve_all(uses, parser.arrow_types())
        body = parser.region((name, types.index) for name in names)
        return parser.build(cls, parser.attr_dict(), **dict(zip(_BOUNDS.values(), bounds)), init_vals=inits, body=body)

    def print(self, printer: Printer) -> str:
        head = f" ({printer.values(self.induction_variables)})"
        head += "".join(f" {word} ({printer.values(getattr(self, field))})" for word, field in _BOUNDS.items())
        if self.init_vals:
            head += f" init ({printer.values(self.init_vals)}){printer.arrow_types(types_of(self.results))}"
        return f"{head} {printer.region(self.body, arguments=False, terminator=True)}{printer.attr_dict(self)}"

    def verify(self) -> None:
        if not self.step:
            raise self.error("needs at least one loop")
        if any(step is not None and step <= 0 for step in map(arith.constant_integer, self.step)):
            raise self.error("constant step operand must be positive")
        _verify_space(self, ())
        verify_flow(self, "its initial values", self.init_vals, "its results", self.results)
        if not isinstance(self.body.last, Reduce):
            raise self.error("expects its body to end with 'scf.reduce'")
        if len(self.results) != len(self.reduce.reductions):
            raise self.error(f"has {len(self.results)} results but {len(self.reduce.reductions)} reductions")
        verify_flow(self.reduce, "its operands", self.reduce.values, "the loop's results", self.results)
