"""Finds the requirements that a contradicted one conflicts with, for the error to name."""

from collections.abc import Sequence

from anyshape.dialects import cf
from anyshape.dialects.functions import Function
from anyshape.errors import CompileError, Location
from anyshape.ir import Operation, Value
from anyshape.ir.interfaces import Shaped
from anyshape.ir.types import RankedType
from anyshape.shapes.analysis import Shapes, has_ranks
from anyshape.shapes.inputs import Origin, argument_name
from anyshape.shapes.messages import op_title
from anyshape.shapes.solver import Requirement, stated_size
from anyshape.symbolic.conditions import Condition, equal
from anyshape.symbolic.facts import Facts
from anyshape.symbolic.sizes import Size, Symbol

_MOST_NOTES = 4


class _Witness(Shapes):
    """Learns nothing, not even from types, so that each requirement is still in terms of where its sizes came from."""

    def __init__(self, function: Function, inputs: dict[Symbol, Origin]) -> None:
        super().__init__(function, inputs)
        self._heard: list[tuple[Condition, str]] = []

    def requirements(self, op: Operation) -> list[Requirement]:
        self._heard = []
        if isinstance(op, cf.Assert):
            self.require(self.integers.truth(self.size(op.arg)), op.msg)
        elif isinstance(op, Shaped) and has_ranks(op):
            self._evaluate_shapes(op)
        return [Requirement(condition, op, what) for condition, what in self._heard if condition is not True]

    def require(self, condition: Condition, what: str) -> None:
        self._heard.append((condition, what))

    def _bind_result(self, result: Value, shape: Sequence[Size]) -> None:
        for axis, (size, stated) in enumerate(zip(shape, result.ranked.shape)):
            self.require(stated is None or equal(size, stated), stated_size(axis))
        self._shapes[result] = tuple(shape)

    def _read_prologue(self) -> None:
        pass


def explain(
    function: Function, inputs: dict[Symbol, Origin], given: Sequence[Requirement], failed: Requirement
) -> CompileError:
    witness, earlier, own = _Witness(function, inputs), [*given], [failed]
    for op in function.body.ops() if failed.op is not function else ():
        if op is failed.op:
            own = [heard for heard in witness.requirements(op) if heard.what == failed.what] or own
            break
        earlier += witness.requirements(op)
    culprits = _culprits(inputs, own, earlier)
    notes = [(culprit.op.location, _statement(culprit)) for culprit in culprits] or _operand_notes(witness, failed.op)
    verdict = "which contradicts what is needed elsewhere" if culprits else "which can never hold"
    return CompileError(f"{_statement(own[0])}, {verdict}", failed.op.location, notes)


def _statement(requirement: Requirement) -> str:
    condition, op, what = requirement
    if isinstance(condition, bool):
        return f'{op_title(op)} checks for "{what}"' if isinstance(op, cf.Assert) else f"{op_title(op)} needs {what}"
    return f"{op_title(op)} needs {condition}" + (f" ({what})" if what else "")


def _culprits(inputs: dict[Symbol, Origin], own: list[Requirement], earlier: list[Requirement]) -> list[Requirement]:
    """A few of `earlier` that cannot hold with `own`. Each round finds one that is sure to take part."""
    found: list[Requirement] = []
    while len(found) < _MOST_NOTES:
        facts = Facts(inputs)
        if not all(facts.assume(known.condition) for known in (*own, *found)):
            break
        culprit = next((known for known in earlier if not facts.assume(known.condition)), None)
        if culprit is None:
            break
        found.append(culprit)
    return found[::-1]


def _operand_notes(witness: _Witness, op: Operation) -> list[tuple[Location, str]]:
    """Where the sizes come from: the tensors that `op` uses, or those whose sizes go into its condition."""
    tensors: list[Value] = []
    waiting, seen = list(op.operands[::-1]), set()
    while waiting and len(tensors) < _MOST_NOTES:
        if (value := waiting.pop()) not in seen:
            seen.add(value)
            if isinstance(value.type, RankedType):
                tensors.append(value)
            elif value.op:
                waiting += value.op.operands[::-1]
    return [
        (
            (value.op or witness.function).location,
            f"{op_title(value.op) if value.op else argument_name(witness.function, value.index)} gives the shape "
            f"({', '.join(map(str, witness.shape(value)))})",
        )
        for value in tensors
    ]
