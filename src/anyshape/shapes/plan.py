"""The first pass over a function, which finds what its inputs must satisfy for the second to use throughout."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from anyshape.dialects.builtin import Module
from anyshape.dialects.functions import Function
from anyshape.errors import CompileError
from anyshape.ir.types import RankedType
from anyshape.shapes.contradictions import explain
from anyshape.shapes.inputs import Origin, argument_name, declared_axis, input_symbols
from anyshape.shapes.solver import Contradiction, Requirement
from anyshape.shapes.speculation import Survey
from anyshape.symbolic.conditions import Comparison, Predicate, Zero, all_of, at_most, equal
from anyshape.symbolic.polynomials import atoms_of
from anyshape.symbolic.sizes import Symbol, symbols_of

Bounds = Mapping[str, int | tuple[int | None, int | None]]
"""For the name of a size, its value or its least and greatest values. None leaves an end open."""


class Plan(NamedTuple):
    function: Function
    inputs: dict[Symbol, Origin]
    given: list[Requirement]
    """What the user's bounds ask for."""
    checks: list[Requirement]
    """Those, and all that the function needs of its inputs."""
    guesses: Sequence[Predicate] = ()
    fast_checks: Sequence[Requirement] = ()
    """The checks where the guesses hold, with the guesses among them."""

    @property
    def bounded(self) -> set[Symbol]:
        return {symbol for requirement in self.given for symbol in symbols_of(requirement.condition)}


def plans(module: Module, bounds: Bounds | None) -> Iterator[Plan]:
    """One for each function that is made of structured control flow."""
    functions = [function for function in module.functions if is_structured(function)]
    inputs = [input_symbols(function) for function in functions]
    known = {name for pair in zip(functions, inputs) for name, _ in _named_sizes(*pair)}
    if unknown := [name for name in bounds or {} if name not in known]:
        dynamic = [
            symbol.name for function, symbols in zip(functions, inputs) if function.is_public for symbol in symbols
        ]
        choices = f"its dynamic sizes are {', '.join(dynamic)}" if dynamic else "it has no dynamic sizes"
        raise CompileError(f"the model has no size named {unknown[0]}: {choices}")
    for function, symbols in zip(functions, inputs):
        yield plan_for(function, symbols, [*_bounded(function, symbols, bounds or {})])


def is_structured(function: Function) -> bool:
    regions = (region for op in function.walk() for region in op.regions)
    return not function.is_declaration and all(len(region.blocks) <= 1 for region in regions)


def _named_sizes(function: Function, inputs: dict[Symbol, Origin]) -> Iterator[tuple[str, Symbol | int]]:
    """An axis goes by the model's name for it, and by its argument and number."""
    symbols = {origin: symbol for symbol, origin in inputs.items()}
    for argument in function.body.arguments if function.is_public else ():
        for axis, static in enumerate(argument.type.shape if isinstance(argument.type, RankedType) else ()):
            size = symbols[Origin(argument, axis)] if static is None else static
            yield f"{argument_name(function, argument.index)}.{axis}", size
            if name := declared_axis(function.argument_attributes(argument.index), axis):
                yield name, size


def _bounded(function: Function, inputs: dict[Symbol, Origin], bounds: Bounds) -> Iterator[Requirement]:
    for name, size in _named_sizes(function, inputs) if bounds else ():
        match bounds.get(name, (None, None)):
            case int(value):
                condition = equal(size, value)
            case (int() | None as low, int() | None as high):
                condition = all_of(at_most(low or 0, size), high is None or at_most(size, high))
            case other:
                raise CompileError(f"the size {name} can be given an int or a pair (least, greatest), not {other!r}")
        if condition is False:
            raise CompileError(f"the size {name} cannot be {bounds[name]}")
        if condition is not True:
            yield Requirement(condition, function, "")


def plan_for(function: Function, inputs: dict[Symbol, Origin], given: list[Requirement]) -> Plan:
    survey = Survey(function, inputs)
    with explained(function, inputs, given):
        survey.solve(given)
    plan = Plan(function, inputs, given, _equalities_first(survey.input_checks))
    if survey.has_open_guesses():
        with suppress(Contradiction):
            bold = Survey(function, inputs, is_bold=True)
            bold.solve(check for check in plan.checks if _is_plain(check))
            return plan._replace(guesses=bold.guesses, fast_checks=_equalities_first(bold.input_checks))
    return plan


def _is_plain(check: Requirement) -> bool:
    condition = check.condition
    return isinstance(condition, Comparison) and all(isinstance(atom, Symbol) for atom in atoms_of(condition.size))


def _equalities_first(checks: list[Requirement]) -> list[Requirement]:
    """Once sizes are known to be equal, many of the other checks turn out to be the same."""
    return sorted(checks, key=lambda check: not (isinstance(check.condition, Zero) and _is_plain(check)))


@contextmanager
def explained(function: Function, inputs: dict[Symbol, Origin], given: Sequence[Requirement]) -> Iterator[None]:
    try:
        yield
    except Contradiction as contradiction:
        raise explain(function, inputs, given, contradiction.requirement) from None
