"""The wording of failed checks. One at entry is a template that the caller fills with the arguments' shapes."""

from anyshape.dialects import cf
from anyshape.dialects.functions import Function
from anyshape.ir import Operation
from anyshape.shapes.analysis import Shapes
from anyshape.shapes.inputs import argument_name, is_input_check
from anyshape.shapes.solver import Requirement
from anyshape.symbolic.conditions import AnyOf, Comparison, Condition, NonNegative, Zero, any_of
from anyshape.symbolic.polynomials import Remainder, linear_atoms
from anyshape.symbolic.sizes import Size, Symbol, symbols_of


def _literal(text: object) -> str:
    return str(text).replace("{", "{{").replace("}", "}}")


def op_title(op: Operation) -> str:
    if isinstance(op, Function):
        return "the shapes option"
    return op.location.name or ("an assert" if isinstance(op, cf.Assert) else op.name)


def _placed_title(op: Operation) -> str:
    """An InputError has no location of its own, so an op without a name goes by its line."""
    if isinstance(op, Function) or op.location.name or not op.location.line:
        return op_title(op)
    return f"the {op.name.partition('.')[2]} on line {op.location.line}"


def in_place_message(requirement: Requirement) -> str:
    return f"{op_title(requirement.op)} needs {requirement.what}"


def input_message(shapes: Shapes, requirement: Requirement) -> str:
    """For example: `mask has shape {1}, but Add_52 needs its axis 1 to match axis 1 of ids, which is {0[1]}`."""
    condition, op, what = requirement
    if is_input_check(op):
        return what
    subject, need = _need(shapes, condition)
    is_plain = isinstance(condition, Zero) and not isinstance(op, cf.Assert)
    reason = "" if is_plain or not what else f" ({_literal(what)})"
    return f"{_subject(shapes, subject)}, but {_literal(_placed_title(op))} needs {need}{reason}"


def limit_message(shapes: Shapes, product: Size, limit: int) -> str:
    subject = symbols_of(product)[-1]
    if product is subject:
        return f"{_subject(shapes, subject)}, but its axis {shapes.origin(subject).axis} may be at most {limit}"
    return f"{_subject(shapes, subject)}, but {_literal(product)} may be at most {limit}{_legend(shapes, product)}"


def _subject(shapes: Shapes, symbol: Symbol) -> str:
    index = shapes.origin(symbol).value.index
    return f"{_literal(argument_name(shapes.function, index))} has shape {{{index}}}"


def _placeholder(shapes: Shapes, symbol: Symbol) -> str:
    argument, axis = shapes.origin(symbol)
    return f"{{{argument.index}[{axis}]}}"


def _legend(shapes: Shapes, node: Size | Condition) -> str:
    values = [f"{_literal(symbol)} is {_placeholder(shapes, symbol)}" for symbol in symbols_of(node)]
    return f", where {' and '.join(values)}" if values else ""


def _need(shapes: Shapes, condition: Condition) -> tuple[Symbol, str]:
    """The size to blame, and what is needed."""
    if isinstance(condition, AnyOf):
        first = max(condition.parts, key=lambda part: (_solved(part) is not None, len(part.symbols), -part.weight))
        subject, need = _need(shapes, first)
        others = any_of(*(part for part in condition.parts if part is not first))
        return subject, f"{need}, unless {_literal(others)}"
    if not (solved := _solved(condition)):
        return symbols_of(condition)[-1], f"{_literal(condition)}{_legend(shapes, condition)}"
    subject, relation, other = solved
    axis = f"its axis {shapes.origin(subject).axis}"
    if not isinstance(other, Symbol):
        return subject, f"{axis} {relation} {_literal(other)}{_legend(shapes, other)}"
    argument, other_axis = shapes.origin(other)
    source = f"axis {other_axis} of {_literal(argument_name(shapes.function, argument.index))}"
    return (
        subject,
        f"{axis} {'to match' if relation == 'to be' else relation} {source}, which is {_placeholder(shapes, other)}",
    )


def _solved(condition: Condition) -> tuple[Symbol, str, Size] | None:
    """The condition as a statement about one symbol, if it can be read so."""
    if not isinstance(condition, Comparison):
        return None
    size = condition.size
    if isinstance(condition, Zero) and isinstance(size, Remainder) and isinstance(size.parts[0], Symbol):
        return size.parts[0], "to be a multiple of", size.parts[1]
    options = [
        (atom, scale, atom - scale * size)
        for atom, scale in linear_atoms(size).items()
        if isinstance(atom, Symbol) and abs(scale) == 1 and atom not in symbols_of(size - scale * atom)
    ]
    if not options:
        return None
    subject, scale, other = min(reversed(options), key=lambda option: str(option[2]).count("-"))
    if isinstance(condition, NonNegative):
        return subject, "to be at least" if scale > 0 else "to be at most", other
    return subject, "to be" if isinstance(condition, Zero) else "not to be", other
