"""How emitted code fails: the table of messages, and values that are an error only if they are used."""

from collections.abc import Sequence
from typing import NamedTuple

from anyshape.codegen import abi, scalar_ops
from anyshape.codegen.artifact import RUNTIME_FAULTS, Fault, literal
from anyshape.codegen.llvm import Function, Value
from anyshape.codegen.support.limits import Failure
from anyshape.dialects import arith
from anyshape.errors import UNKNOWN, Location
from anyshape.ir import Operation


class Scalar(NamedTuple):
    """A value, or a vector of them. Where `bad` is set, it came from the failed division at `location`."""

    value: Value
    bad: Value | None = None
    location: Location = UNKNOWN


def compute(f: Function, op: Operation, operands: Sequence[Scalar]) -> Scalar:
    """A scalar op with one result, which is bad if an operand that it needs is."""
    (value,), bad = scalar_ops.lower(f, op, [operand.value for operand in operands])
    tainted = [operand for operand in operands if operand.bad is not None]
    if not tainted:
        return Scalar(value, bad, op.location)
    flags = [f.value(False) if operand.bad is None else operand.bad for operand in operands]
    if isinstance(op, arith.Select):
        flags[1:] = [operands[0].value.select(*flags[1:])]
    for flag in flags:
        bad = flag if bad is None else bad | flag
    return Scalar(value, bad, tainted[0].location)


class Faults:
    def __init__(self) -> None:
        self._numbers: dict[Fault, int] = {}

    @property
    def table(self) -> tuple[Fault, ...]:
        return tuple(self._numbers)

    def number(self, fault: Fault) -> int:
        return self._numbers.setdefault(fault, len(self._numbers))

    def fail_if(self, worker: abi.Worker, condition: Value, fault: Fault, *details: Value) -> None:
        if condition.constant != 0:
            with worker.f.when(condition, likely=False):
                worker.f.return_(worker.fail(self.number(fault), *details))


def bad_division(scalar: Scalar) -> Fault:
    return Fault(
        literal("the result of an integer division by zero, or of one that overflows, is used"), scalar.location
    )


def out_of_memory(location: Location) -> Fault:
    return RUNTIME_FAULTS[Failure.OUT_OF_MEMORY]._replace(location=location)


def return_if_failed(status: Value) -> None:
    with status.f.when(status.ne(abi.OK), likely=False):
        status.f.return_(status)


def reserve(worker: abi.Worker, slot: Value, size: Value, fault: Value | int) -> Value:
    """The data of `slot`, with room for `size` bytes. The function returns if there is no memory."""
    data = worker.reserve(slot, size, fault)
    with worker.f.when(data.eq(0), likely=False):
        worker.f.return_(abi.FAILED)
    return data
