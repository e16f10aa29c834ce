"""Guesses the common case of ONNX's broadcasts and reshapes, so that it runs as fast as if it were the only one.

Two sizes that must be equal or 1 are nearly always equal, and a size of 0 is rare. The function is compiled once under
those guesses and once without, and chooses between the two at entry.
"""

from collections.abc import Iterator, Sequence

from anyshape.dialects import cf, func, functions, linalg, scf
from anyshape.dialects.functions import Function
from anyshape.ir import Block, Builder, Mixed, Operation, Region, Value, types
from anyshape.ir.attributes import StringAttr
from anyshape.shapes.analysis import Shape, Shapes
from anyshape.shapes.inputs import POSTPONED_WORK, VERSION, Origin
from anyshape.shapes.solver import Solver
from anyshape.symbolic.conditions import (
    AllOf,
    AnyOf,
    Condition,
    NonNegative,
    Predicate,
    Zero,
    all_of,
    conjuncts,
    negate,
)
from anyshape.symbolic.polynomials import atoms_of, split_constant
from anyshape.symbolic.sizes import Expr, Select, Size, Symbol, terms_of

GUESSED = "the common case"
_NO_REAL_SIZE = 1 << 30


class Survey(Solver):
    """Notes the guesses that would make sizes simpler, and makes them too if it `is_bold`."""

    def __init__(self, function: Function, inputs: dict[Symbol, Origin], is_bold: bool = False) -> None:
        super().__init__(function, inputs)
        self.is_bold = is_bold
        self.guesses: list[Predicate] = []

    def has_open_guesses(self) -> bool:
        return any(isinstance(self.facts.simplify(guess), Predicate) for guess in self.guesses)

    def _looks_inside(self, op: Operation) -> bool:
        """A kernel's body tells nothing about the inputs."""
        return not isinstance(op, linalg.Structured)

    def require(self, condition: Condition, what: str) -> None:
        if isinstance(condition, AnyOf) and isinstance(self._op, cf.Assert):
            self._guess(_likely_equality(condition))
        super().require(condition, what)

    def size(self, scalar: Mixed) -> Size:
        return self._likely(super().size(scalar))

    def elements(self, tensor: Value) -> Shape:
        return tuple(map(self._likely, super().elements(tensor)))

    def _likely(self, size: Size) -> Size:
        for guess in _likely_choices(size):
            self._guess(guess)
        return self.facts.simplify(size)

    def _guess(self, guess: Condition) -> None:
        guess = self.facts.simplify(guess)
        if isinstance(guess, Predicate) and self._belongs_at_entry(guess):
            self.guesses.append(guess)
            if self.is_bold:
                super().require(guess, GUESSED)


def _likely_equality(condition: AnyOf) -> Condition:
    """Of `a == b or a == 1 or b == 1`, the first; True for a condition of any other kind."""
    equalities = [part for part in condition.parts if isinstance(part, Zero)]
    likely = [part for part in equalities if _has_two_sides(part) or abs(split_constant(part.size)[1]) > 1]
    return likely[0] if len(likely) == 1 and len(equalities) == len(condition.parts) else True


def _has_two_sides(equality: Zero) -> bool:
    return min(terms_of(split_constant(equality.size)[0]).values()) < 0


def _likely_choices(size: Size) -> Iterator[Condition]:
    """For each select in `size`: that a size is not 0, or that it is small enough for a narrower integer."""
    for atom in atoms_of(size):
        for part in atom.parts:
            if isinstance(part, Expr):
                yield from _likely_choices(part)
        condition = atom.parts[0] if isinstance(atom, Select) else None
        if isinstance(condition, Zero) and min(terms_of(condition.size).values()) > 0:
            yield negate(condition)
        elif isinstance(condition, NonNegative | AllOf):
            yield from filter(_fails_only_for_huge_sizes, (condition, negate(condition)))


def _fails_only_for_huge_sizes(condition: Condition) -> bool:
    return all(
        isinstance(part, NonNegative) and split_constant(part.size)[1] >= _NO_REAL_SIZE for part in conjuncts(condition)
    )


def copy_of(function: Function, inputs: dict[Symbol, Origin], version: str) -> tuple[Function, dict[Symbol, Origin]]:
    """A detached private copy, with the same symbols for its inputs."""
    return _as_version(function.clone(), inputs, version)


def stand_in_for(
    function: Function, inputs: dict[Symbol, Origin], version: str
) -> tuple[Function, dict[Symbol, Origin]]:
    """Like `copy_of`, but all that it does is call `POSTPONED_WORK`, which is declared for it."""
    type, body = function.function_type, Block(function.function_type.inputs)
    Builder.after(function).create(func.Func, sym_name=POSTPONED_WORK, sym_visibility="private", function_type=type)
    builder = Builder(body, None, function.location)
    work = builder.create(func.Call, callee=POSTPONED_WORK, arguments=body.arguments, outputs=type.results)
    builder.create(func.Return, values=work.results)
    return _as_version(
        func.Func((), (), function.attributes.copy(), [Region(body)], function.location), inputs, version
    )


def _as_version(copy: Function, inputs: dict[Symbol, Origin], version: str) -> tuple[Function, dict[Symbol, Origin]]:
    copy.attributes |= {"sym_visibility": StringAttr("private"), VERSION: StringAttr(version)}
    return copy, {symbol: Origin(copy.body.arguments[value.index], axis) for symbol, (value, axis) in inputs.items()}


def choose_at_entry(
    function: Function, inputs: dict[Symbol, Origin], guesses: Sequence[Predicate], fast: Function, general: Function
) -> None:
    """Put both copies after `function`, and make it do nothing but call one of them."""
    assert function.block is not None
    taken = {op.sym_name for op in function.block if isinstance(op, functions.Symbol)}
    for copy, version in ((general, "general"), (fast, "fast")):
        name = f"{function.sym_name}.{version}"
        while name in taken:
            name += "_"
        copy.attributes["sym_name"] = StringAttr(name)
        Builder.after(function).insert(copy)
    *work, exit = function.body.ops()
    exit.set_operands(())
    for op in reversed(work):
        op.erase()
    builder, results = Builder.before(exit), function.function_type.results
    is_common = Shapes(function, inputs).materializer.emit(all_of(*guesses), types.i1, builder)

    def call(builder: Builder, callee: Function) -> Sequence[Value]:
        return builder.create(
            func.Call, callee=callee.sym_name, arguments=function.body.arguments, outputs=results
        ).results

    exit.set_operands(scf.build_if(builder, is_common, lambda b: call(b, fast), lambda b: call(b, general)).results)
