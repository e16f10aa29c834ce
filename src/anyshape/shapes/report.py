"""What `anyshape shapes` prints: a function's signature, the constraints on its inputs, and each tensor's shape."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from anyshape.dialects.builtin import Module
from anyshape.errors import Location
from anyshape.ir import Operation, Value
from anyshape.ir.types import RankedType
from anyshape.shapes.inputs import argument_name
from anyshape.shapes.messages import op_title
from anyshape.shapes.plan import Bounds, Plan, explained, plans
from anyshape.shapes.resolver import Resolver
from anyshape.shapes.signature import Port, signature_of
from anyshape.shapes.solver import Requirement, is_in_kernel
from anyshape.shapes.speculation import GUESSED
from anyshape.symbolic.sizes import Symbol, symbols_of


@dataclass
class Tensor:
    name: str
    type: str
    shape: Sequence[int | str]

    def __str__(self) -> str:
        return f"{self.type}[{', '.join(map(str, self.shape))}]"


@dataclass
class Result(Tensor):
    """`name` is the model's name for the op, if it has one."""

    op: str
    location: str


@dataclass
class Constraint:
    condition: str
    source: str
    location: str


@dataclass
class RunTimeSize:
    """A size that only running the program can tell."""

    symbol: str
    source: str
    location: str


@dataclass
class Report:
    name: str
    inputs: list[Tensor]
    outputs: list[Tensor]
    constraints: list[Constraint]
    assumptions: list[Constraint]
    """The rest is stated for the inputs that meet these. Others take a more general path."""
    run_time_sizes: list[RunTimeSize]
    values: list[Result]

    def __str__(self) -> str:
        sections: dict[str, list[Iterable[object]]] = {
            "inputs": [(port.name, port) for port in self.inputs],
            "outputs": [(port.name, port) for port in self.outputs],
            "constraints": [vars(constraint).values() for constraint in self.constraints],
            "assumed on the fast path": [vars(assumption).values() for assumption in self.assumptions],
            "sizes known at run time": [vars(size).values() for size in self.run_time_sizes],
            "values": [(value.name or value.location, value.op, value) for value in self.values],
        }
        lines = [f"@{self.name}"]
        for title, rows in sections.items():
            lines += ["", f"{title}:", *_aligned([[*map(str, row)] for row in rows])] if rows else []
        return "\n".join(lines)


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def report(module: Module, shapes: Bounds | None = None) -> list[Report]:
    """One for each public function. The module must be inlined, and is of no further use."""
    return [_report(plan) for plan in plans(module, shapes) if plan.function.is_public]


def _report(plan: Plan) -> Report:
    function, solver = plan.function, Resolver(plan.function, plan.inputs)
    tensors = _tensors(function)
    with explained(function, plan.inputs, plan.given):
        solver.solve(plan.fast_checks or plan.checks)
    mentioned = (symbol for tensor in tensors for size in solver.shape(tensor) for symbol in symbols_of(size))
    unknowns = [symbol for symbol in dict.fromkeys(mentioned) if symbol not in plan.inputs]
    run_time_sizes = [_run_time_size(solver, symbol, number) for number, symbol in enumerate(unknowns)]
    signature = signature_of(solver, plan.bounded)
    return Report(
        function.sym_name,
        [*map(_port, signature.inputs, function.body.arguments)],
        [*map(_port, signature.outputs, function.body.terminator.operands)],
        [_constraint(check) for check in solver.input_checks if check.what != GUESSED],
        [_constraint(check) for check in solver.input_checks if check.what == GUESSED],
        run_time_sizes,
        [_result(solver, tensor) for tensor in tensors],
    )


def _tensors(function: Operation) -> list[Value]:
    """Of the ops that one node of a model became, only the last is of interest."""
    ops: dict[Operation | Location, Operation] = {}
    for op in function.walk():
        if any(isinstance(result.type, RankedType) for result in op.results) and not is_in_kernel(op):
            ops[op.location if op.location.name and not op.location.line else op] = op
    return [result for op in ops.values() for result in op.results if isinstance(result.type, RankedType)]


def _run_time_size(solver: Resolver, symbol: Symbol, number: int) -> RunTimeSize:
    value, axis = solver.origin(symbol)
    owner = value.op or (value.block and value.block.op) or solver.function
    source = argument_name(solver.function, value.index) if owner is solver.function else op_title(owner)
    if axis is not None:
        source = f"axis {axis} of {source}"
    elif (point := solver.element_index(symbol)) is not None:
        source += str(list(point))
    symbol.name = source if owner is solver.function else f"n{number}"
    return RunTimeSize(symbol.name, source, _place(owner))


def _port(port: Port, value: Value) -> Tensor:
    return Tensor(port.name, str(value.type.element), port.shape)


def _constraint(check: Requirement) -> Constraint:
    return Constraint(str(check.condition), op_title(check.op), _place(check.op))


def _result(solver: Resolver, tensor: Value) -> Result:
    assert tensor.op is not None
    shape = [size if isinstance(size, int) else str(size) for size in solver.shape(tensor)]
    return Result(tensor.op.location.name, str(tensor.type.element), shape, tensor.op.name, _place(tensor.op))


def _place(op: Operation) -> str:
    return str(op.location._replace(name="")) if op.location.line else ""
