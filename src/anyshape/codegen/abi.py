"""The calling convention between a program's code and the runtime.

Saved programs have these layouts compiled in, so nothing here may move or change its meaning. A later release may
add fields at the end of WORKER.

A public function is `i32 f(Worker*, const Tensor* arguments, Result* results)`. Arguments are dense, row-major,
aligned to their elements and never written; a scalar has rank 0 and a bool is a byte that holds 0 or 1. The caller has
checked their types, ranks and static sizes. A status other than 0 means that the reason is recorded, and that the
function or task which sees it should return it.
"""

from collections.abc import Sequence

from anyshape.codegen import llvm
from anyshape.codegen.llvm import I32, I64, PTR, Function, Record, Signature, Struct, Value
from anyshape.codegen.support.limits import Failure

ALIGNMENT = 64
"""Of the data in every slot."""

OK, FAILED = 0, 1

TENSOR = Struct(data=PTR, shape=PTR)

SLOT = Struct(data=PTR, capacity=I64)
"""A buffer that grows on demand. It starts as zeros, and the contents of any two may be swapped."""

RESULT = Struct(**SLOT.fields, shape=PTR)
"""A slot whose data goes to the caller, and room for the sizes."""

WORKER = Struct(
    slots=PTR,
    constants=PTR,
    threads=I64,
    countdown=I64,
    # The services. They are reached through this table so that a saved object needs no symbols of ours.
    grow=PTR,
    parallel_for=PTR,
    fail=PTR,
    poll=PTR,
)

ENTRY_PARAMETERS = {"worker": PTR, "arguments": PTR, "results": PTR}
TASK_PARAMETERS = {"worker": PTR, "payload": PTR, "index": I64}
SERVICE_PARAMETERS = {
    "grow": {"worker": PTR, "slot": PTR, "size": I64, "fault": I64},
    "parallel_for": {"worker": PTR, "task": PTR, "payload": PTR, "count": I64},
    "fail": {"worker": PTR, "fault": I64, "a": I64, "b": I64},
    "poll": {"worker": PTR},
}

ENTRY = Signature(I32, tuple(ENTRY_PARAMETERS.values()))
TASK = Signature(I32, tuple(TASK_PARAMETERS.values()))
SERVICES = {
    name: Signature(PTR if name == "grow" else I32, tuple(parameters.values()))
    for name, parameters in SERVICE_PARAMETERS.items()
}


class Worker:
    """One thread's way to its slots, the weights and the runtime's services."""

    def __init__(self, pointer: Value) -> None:
        self.f = pointer.f
        self.pointer = pointer
        self._fields = WORKER.at(pointer)

    def constants(self) -> Value:
        """The address of the program's weights."""
        return self._fields["constants"]

    def threads(self) -> Value:
        """How many threads may share work from here: 1 inside a task that runs beside others."""
        return self._fields["threads"]

    def slot(self, index: Value | int) -> Value:
        """The address of one of this thread's slots, which last from call to call.

        The calling thread runs tasks with its own Worker, so a task must leave alone the slots that its launcher holds.
        """
        return SLOT.at(self._fields["slots"], index).pointer

    def reserve(self, slot: Value, size: Value | int, fault: Value | int = Failure.OUT_OF_MEMORY.value) -> Value:
        """At least `size` bytes of unknown content in a slot or a result. Null if that failed: then return FAILED.

        `size` counts as unsigned, so -1 serves for one that overflowed. A failure records `fault`, which can give
        it a location, with the size as its first detail.
        """
        f, fields = self.f, SLOT.at(slot)
        data = f.variable(fields["data"])
        # A size of 0 takes the slow way too, so that success is never null.
        with f.when((f.value(size) - 1).compare("uge", fields["capacity"]), likely=False):
            data.value = self._call("grow", slot, size, fault)
        return data.value

    def parallel_for(self, task: Function, payload: Value, count: Value | int) -> Value:
        """Runs `task(worker, payload, index)` for each index below `count`, and gives the status.

        Thread t starts on the t-th contiguous share of the indices, and then takes from the ends of the others'.
        """
        return self._call("parallel_for", self.f.address(task), payload, count)

    def fail(self, fault: Value | int, a: Value | int = 0, b: Value | int = 0) -> Value:
        """Records a fault and two details for its message, unless another came first. Gives the status to return."""
        return self._call("fail", fault, a, b)

    def interrupted(self) -> Value:
        """Whether to return FAILED because of Ctrl-C. Cheap enough for each turn of a loop that may run long."""
        f = self.f
        status = f.variable(OK, I32)
        self._fields["countdown"] = remaining = self._fields["countdown"] - 1
        with f.when(remaining < 0, likely=False):
            status.value = self._call("poll")
        return status.value.ne(OK)

    def poll_soon(self) -> None:
        """Ahead of slow turns, since the countdown may have been set for fast ones."""
        self._fields["countdown"] = 0

    def _call(self, service: str, *arguments: Value | int) -> Value:
        return self.f.call_indirect(self._fields[service], SERVICES[service], self.pointer, *arguments)


class Entry:
    """A public function that is being written."""

    def __init__(self, module: llvm.Module, symbol: str) -> None:
        self.f = module.function(symbol, I32, ENTRY_PARAMETERS, exported=True)
        pointer, self._arguments, self._results = self.f.arguments
        self.worker = Worker(pointer)

    def argument_data(self, index: int) -> Value:
        return TENSOR.at(self._arguments, index)["data"]

    def argument_size(self, index: int, axis: int) -> Value:
        return llvm.load(TENSOR.at(self._arguments, index)["shape"].at(axis, I64), I64)

    def result_slot(self, index: int) -> Value:
        """Where a result's data must be on return: reserve it there, or swap it in."""
        return RESULT.at(self._results, index).pointer

    def set_result_shape(self, index: int, sizes: Sequence[Value | int]) -> None:
        shape = RESULT.at(self._results, index)["shape"]
        for axis, size in enumerate(sizes):
            llvm.store(shape.at(axis, I64), self.f.value(size))


def task(module: llvm.Module, name: str) -> Function:
    """A new function for `Worker.parallel_for`. Its arguments are a Worker's address, the payload and the index."""
    return module.function(name, I32, TASK_PARAMETERS)


def slot_data(slot: Value) -> Value:
    return SLOT.at(slot)["data"]


def swap_slots(first: Value, second: Value) -> None:
    a, b = Record(SLOT, first), Record(SLOT, second)
    for field in SLOT.fields:
        a[field], b[field] = b[field], a[field]
