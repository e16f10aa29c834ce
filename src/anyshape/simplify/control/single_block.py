"""Turns a region of blocks joined by cf branches into one block of scf ops.

A variable holds the number of the block to run next, and each block becomes an `scf.if` on that. The values that
pass between blocks are variables too. If any branch goes backwards, an `scf.while` repeats the whole sequence.
"""

from collections.abc import Iterable, Sequence

from anyshape.dialects import arith, cf, scf, tensor, ub
from anyshape.dialects.elementwise import is_float, is_integer
from anyshape.ir import Block, Builder, Region, Value, types
from anyshape.ir.dominance import reachable_blocks
from anyshape.ir.interfaces import Branch
from anyshape.ir.types import IntegerType, TensorType, Type
from anyshape.rewrite.regions import erase_unreachable


def zero(builder: Builder, type: Type) -> Value:
    """A value of `type` for where any will do: zeros, an empty tensor, or poison for a type that has no constants."""
    has_constants = is_integer(type.element) or is_float(type.element)
    if isinstance(type, TensorType) and not (type.count and has_constants):
        sizes = [arith.constant(builder, 0)] * len(type.dynamic_axes)
        return builder.value(tensor.Empty, dynamic_sizes=sizes, result=type)
    if has_constants and (type.element is type or isinstance(type, TensorType)):
        return arith.constant(builder, 0, type)
    if isinstance(type, IntegerType):  # A signed or unsigned one has no constants, but an empty tensor reads as zeros.
        return builder.value(tensor.Extract, tensor=zero(builder, TensorType(type, ())), indices=[])
    return builder.value(ub.Poison, result=type)


def choose(builder: Builder, condition: Value, chosen: Value, other: Value) -> Value:
    if chosen.type.element is chosen.type:
        return builder.value(arith.Select, condition=condition, true_value=chosen, false_value=other)
    return scf.build_if(builder, condition, lambda _: [chosen], lambda _: [other]).results[0]


def _equals(builder: Builder, value: Value, number: int, predicate: str = "eq") -> Value:
    return builder.value(arith.CmpI, predicate=predicate, lhs=value, rhs=arith.constant(builder, number, value.type))


def case_number(builder: Builder, flag: Value, cases: Sequence[int]) -> Value:
    """Which of `cases` is the first to equal `flag`, counting from 1, or 0 if none does."""
    number = arith.constant(builder, 0)
    for position, case in reversed(list(enumerate(cases, 1))):
        number = choose(builder, _equals(builder, flag, case), arith.constant(builder, position), number)
    return number


class _Sequencer:
    def __init__(self, region: Region) -> None:
        assert region.op is not None
        self.blocks = reachable_blocks(region)
        self.numbers = {block: number for number, block in enumerate(self.blocks)}
        self.exits = [block.terminator for block in self.blocks if not isinstance(block.terminator, Branch)]
        if not self.exits:
            raise region.op.error("never finishes: none of its blocks that can run returns")
        if odd := next((exit for exit in self.exits if exit.successors or type(exit) is not type(self.exits[0])), None):
            raise odd.error("cannot be compiled as the end of a block")
        self.following = Value(types.index, 0)
        self.results = [Value(operand.type, 0) for operand in self.exits[0].operands]
        self.current: dict[Value, Value] = {}
        """What each variable, and each value of the block being copied, is at this point."""
        self.builder = Builder(region.entry, region.entry.terminator, region.op.location)

    def escaping(self, block: Block) -> list[Value]:
        results = (result for op in block for result in op.results)
        return [result for result in results if any(not user.ancestor_in(block) for user in result.users)]

    def assignments(self, block: Block) -> list[dict[Value, Value]]:
        """For each way out of `block`, the variables that it sets."""
        exit = block.terminator
        edges = [(None, exit.operands)] if not isinstance(exit, Branch) else cf.edges(exit)
        return [
            {
                self.following: arith.constant(self.builder, self.numbers[target] if target else -1),
                **dict(zip(target.arguments if target else self.results, (self.current.get(v, v) for v in values))),
            }
            for target, values in edges
        ]

    def leave(self, block: Block) -> None:
        exit, ways = block.terminator, self.assignments(block)
        if len(ways) == 1:
            self.current |= ways[0]
            return
        flag = self.current.get(exit.operands[0], exit.operands[0])
        taken = case_number(
            self.builder, flag, [case for case, _ in exit.cases] if isinstance(exit, cf.Switch) else [0]
        )
        for number, way in enumerate(ways):
            is_taken = _equals(self.builder, taken, number)
            for variable, value in way.items():
                self.current[variable] = choose(self.builder, is_taken, value, self.current[variable])

    def run_if_next(self, block: Block) -> None:
        targets = block.terminator.successors
        passed = [argument for target in targets for argument in target.arguments] if targets else self.results
        written = list(dict.fromkeys([self.following, *self.escaping(block), *passed]))
        unchanged = self.read(written)

        def run(builder: Builder) -> list[Value]:
            builder.clone_body(block, self.current)
            self.leave(block)
            return self.read(written)

        is_next = _equals(self.builder, self.current[self.following], self.numbers[block])
        self.current.update(zip(written, scf.build_if(self.builder, is_next, run, lambda _: unchanged).results))

    def read(self, variables: Iterable[Value]) -> list[Value]:
        return [self.current[variable] for variable in variables]

    def build(self) -> None:
        entry, *others = self.blocks
        variables = [self.following, *self.results]
        variables += [variable for block in others for variable in (*block.arguments, *self.escaping(block))]

        def sweep(builder: Builder, values: Sequence[Value]) -> list[Value]:
            self.current.update(zip(variables, values))
            for block in others:
                self.run_if_next(block)
            return self.read(variables)

        self.current = {variable: zero(self.builder, variable.type) for variable in variables}
        self.leave(entry)
        if any(self.numbers[to] <= self.numbers[block] for block in others for to in block.terminator.successors):
            loop = scf.build_while(
                self.builder,
                self.read(variables),
                lambda builder, values: (_equals(builder, values[0], -1, "ne"), values),
                sweep,
            )
            self.current.update(zip(variables, loop.results))
        else:
            sweep(self.builder, self.read(variables))
        self.builder.insert(self.exits[0].clone()).set_operands(self.read(self.results))


def make_single_block(region: Region) -> None:
    if len(region.blocks) == 1:
        return
    _Sequencer(region).build()
    region.entry.terminator.erase()
    erase_unreachable(region)
