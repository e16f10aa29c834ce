"""The sequential loops."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

from anyshape.dialects import arith
from anyshape.dialects.elementwise import is_integer
from anyshape.dialects.scf.branches import Yield, types_of, verify_flow, yielding
from anyshape.ir import Block, Builder, Mixed, Op, Trait, Value, types
from anyshape.ir.constraints import I1, UNIT, Constraint
from anyshape.ir.fields import Attr, Body, Operand, Operands, Results
from anyshape.ir.types import Type
from anyshape.syntax import Parser, Printer, Use

_COUNTER = Constraint("a signless integer or index", is_integer)


class For(Op, name="scf.for", traits=Trait.PURE):
    lower_bound = Operand(_COUNTER)
    upper_bound = Operand(_COUNTER)
    step = Operand(_COUNTER)
    init_args = Operands()
    unsigned_cmp = Attr(UNIT, False, key="unsignedCmp")
    results_ = Results()
    body = Body()
    implicit_terminator = Yield

    @property
    def induction_variable(self) -> Value:
        return self.body.arguments[0]

    @property
    def iter_args(self) -> list[Value]:
        return self.body.arguments[1:]

    @property
    def yielded(self) -> tuple[Value, ...]:
        return self.body.terminator.operands

    def implied_types(self) -> Iterable[Type]:
        return types_of(self.init_args)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        unsigned, names, limits = parser.accept("unsigned"), [parser.use()], []
        for word in ("=", "to", "step"):
            parser.expect(word)
            limits.append(parser.use())
        inits: list[Use] = []
        results = []
        if parser.accept("iter_args"):
            carried, inits = parser.assignments()
            names += carried
            results = parser.arrow_types()
        if len(inits) != len(results):
            raise parser.op_error("mismatch in number of loop-carried values and defined values")
        counter = parser.type() if parser.accept(":") else types.index
        bounds = dict(zip(("lower_bound", "upper_bound", "step"), parser.resolve_all(limits, [counter] * 3)))
        init_args = parser.resolve_all(inits, results)
        body = parser.region(zip(names, [counter, *results]))
        return parser.build(cls, parser.attr_dict(), **bounds, init_args=init_args, unsigned_cmp=unsigned, body=body)

    def print(self, printer: Printer) -> str:
        counter, lower, upper, step = map(printer.value, (self.induction_variable, *self.operands[:3]))
        head = f"{' unsigned' * self.unsigned_cmp} {counter} = {lower} to {upper} step {step}"
        if self.results:
            head += f" iter_args{printer.assignments(self.iter_args, self.init_args)}"
            head += f" -> ({printer.types_of(self.results)})"
        if self.step.type is not types.index:
            head += f"  : {printer.type(self.step.type)}"
        return f"{head} {printer.region(self.body, arguments=False)}{printer.attr_dict(self, ['unsignedCmp'])}"

    def verify(self) -> None:
        if not self.lower_bound.type is self.upper_bound.type is self.step.type:
            raise self.error("needs its bounds and step to have the same type")
        if types_of(self.body.arguments[:1]) != [self.step.type]:
            raise self.error("expected induction variable to be same type as bounds and step")
        verify_flow(self, "its initial values", self.init_args, "its results", self.results)
        verify_flow(self, "its initial values", self.init_args, "its iter_args", self.iter_args)

    def verify_regions(self) -> None:
        verify_flow(self, "its body", self.yielded, "its iter_args", self.iter_args)


def build_for(
    builder: Builder,
    lower_bound: Mixed,
    upper_bound: Mixed,
    step: Mixed,
    inits: Sequence[Value],
    body: Callable[[Builder, Value, Sequence[Value]], Iterable[Value]],
) -> For:
    """An `scf.for`. `body` gets the induction variable and the carried values, and returns the next ones."""
    lower, upper, stride = (arith.as_value(builder, bound) for bound in (lower_bound, upper_bound, step))
    block = yielding(builder, types_of([lower, *inits]), lambda arguments: body(builder, arguments[0], arguments[1:]))
    return builder.create(For, lower_bound=lower, upper_bound=upper, step=stride, init_args=inits, body=block)


class Condition(Op, name="scf.condition", traits=Trait.PURE | Trait.TERMINATOR):
    condition = Operand(I1)
    args = Operands()
    format = "`(` $condition `)` attr-dict ($args^ `:` type($args))?"
    parents = ("scf.while",)


class While(Op, name="scf.while", traits=Trait.PURE):
    inits = Operands()
    results_ = Results()
    before = Body()
    after = Body()

    @property
    def condition_op(self) -> Condition:
        assert isinstance(self.before.last, Condition)
        return self.before.last

    @property
    def yielded(self) -> tuple[Value, ...]:
        return self.after.terminator.operands

    def implied_types(self) -> Iterable[Type]:
        return types_of(self.after.arguments)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names, uses = parser.assignments() if parser.token == "(" else ([], [])
        parser.expect(":")
        position, signature = parser.position, parser.function_type()
        if len(signature.inputs) != len(uses):
            raise parser.error(f"expected an input type for each of the {len(uses)} operands", position)
        inits = parser.resolve_all(uses, signature.inputs)
        before = parser.region(zip(names, signature.inputs))
        parser.expect("do")
        after, attributes = parser.region(), parser.attr_dict_with_keyword()
        return parser.build(cls, attributes, inits=inits, results_=signature.results, before=before, after=after)

    def print(self, printer: Printer) -> str:
        inits = f" {printer.assignments(self.before.arguments, self.inits)}" if self.inits else ""
        signature = printer.function_type(types_of(self.inits), types_of(self.results))
        regions = f"{printer.region(self.before, arguments=False)} do {printer.region(self.after)}"
        return f"{inits} : {signature} {regions}{printer.attr_dict(self, keyword=True)}"

    def verify(self) -> None:
        for name, block, kind in (("before", self.before, Condition), ("after", self.after, Yield)):
            if not isinstance(block.last, kind):
                raise self.error(f"expects the '{name}' region to terminate with '{kind.name}'")

    def verify_regions(self) -> None:
        for source, sent in (("its initial values", self.inits), ("the 'after' region", self.yielded)):
            verify_flow(self, source, sent, "the 'before' arguments", self.before.arguments)
        for target, received in (("the 'after' arguments", self.after.arguments), ("its results", self.results)):
            verify_flow(self, "the 'before' region", self.condition_op.args, target, received)


def build_while(
    builder: Builder,
    inits: Sequence[Value],
    before: Callable[[Builder, Sequence[Value]], tuple[Value, Sequence[Value]]],
    after: Callable[[Builder, Sequence[Value]], Iterable[Value]],
) -> While:
    """An `scf.while`. `before` returns whether to go on, and the values for `after` or for the results."""
    head = Block(types_of(inits))
    with builder.at(head):
        condition, passed = before(builder, head.arguments)
        builder.create(Condition, condition=condition, args=passed)
    tail = yielding(builder, types_of(passed), lambda arguments: after(builder, arguments))
    return builder.create(While, inits=inits, before=head, after=tail)
