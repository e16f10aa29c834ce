"""What a running call keeps, and the services that need nothing else: memory, faults and interrupts."""

import sys

from anyshape.codegen import abi, llvm
from anyshape.codegen.llvm import I32, I64, PTR, Array, Function, Record, Signature, Struct, Value
from anyshape.codegen.support import blocks, libc
from anyshape.codegen.support.limits import Failure
from anyshape.codegen.support.routines import routine

SETTINGS = Struct(constants=PTR, slots=I64, threads=I64, crews=I64, guarded=I64)
"""`crews` is how many calls may each have `threads` threads at once. `guarded` asks for guard pages."""

CONTEXT = Struct(
    **SETTINGS.fields,
    members=PTR,
    failed=I64,
    fault=I64,
    a=I64,
    b=I64,
    # The rest changes with each call, and is kept off the cache line that helpers read.
    gap=Array(I64, 8),
    last_crew=I64,
    check_signals=PTR,
    signals_due=I64,
)
"""Serves one call at a time, and keeps its threads' slots from one to the next."""

MEMBER = Struct(**abi.WORKER.fields, context=PTR, polled_at=I64, stride=I64, gap=Array(I64, 13))
"""A Worker, followed by what the runtime keeps for itself. The calling thread's is the first of a context."""

CHECK_SIGNALS = Signature(I32, (PTR,))
"""Given the context, says whether the user wants the call to stop."""

_LONGEST_STRIDE = 256
_SLOW_STRIDE_NS = 1_000_000
_SIGNAL_PERIOD_NS = 50_000_000


def context_of(worker: Value) -> Record:
    return CONTEXT.at(MEMBER.at(worker)["context"])


def member(context: Record, index: Value | int) -> Record:
    return MEMBER.at(context["members"], index)


def status(context: Record) -> Value:
    return llvm.atomic_load(context.address("failed"), I64, "monotonic").cast(I32)


@routine(I32, **abi.SERVICE_PARAMETERS["fail"])
def fail(f: Function, worker: Value, fault: Value, a: Value, b: Value) -> None:
    context = context_of(worker)
    with f.when(llvm.compare_exchange(context.address("failed"), abi.OK, abi.FAILED)):
        context["fault"], context["a"], context["b"] = fault, a, b
    f.return_(abi.FAILED)


def note_status(worker: Value, returned: Value) -> None:
    """Makes sure that a failure which nothing recorded does not pass for success."""
    with worker.f.when(returned.ne(abi.OK), likely=False):
        fail(worker.f, worker, Failure.UNEXPLAINED.value, 0, 0)


@routine(PTR, **abi.SERVICE_PARAMETERS["grow"])
def grow(f: Function, worker: Value, slot: Value, size: Value, fault: Value) -> None:
    block = abi.SLOT.at(slot)
    with f.when(size.eq(0) & block["capacity"].ne(0)):
        f.return_(block["data"])
    blocks.discard(f, block["data"], block["capacity"])
    block["data"] = block["capacity"] = 0
    with f.when(size.compare("ule", blocks.LARGEST)):
        with f.when(context_of(worker)["guarded"].ne(0)):
            blocks.allocate_guarded(f, slot, size)
        with f.otherwise():
            blocks.allocate(f, slot, size)
    with f.when(block["data"].eq(0)):
        fail(f, worker, fault, (size < 0).select(sys.maxsize, size), 0)
    f.return_(block["data"])


@routine(I32, **abi.SERVICE_PARAMETERS["poll"])
def poll(f: Function, worker: Value) -> None:
    """Runs when a Worker's countdown ends. The countdown is long while loops turn fast, to spare them the clock."""
    me, context, now = MEMBER.at(worker), context_of(worker), libc.nanoseconds(f)
    is_fast = now - me["polled_at"] < _SLOW_STRIDE_NS
    me["countdown"] = me["stride"] = is_fast.select(llvm.minimum(2 * me["stride"] + 1, _LONGEST_STRIDE), 0)
    me["polled_at"] = now
    with f.when(worker.eq(context["members"])):
        due, check = context["signals_due"], context["check_signals"]
        with f.when((now >= due) & check.ne(0)):
            context["signals_due"] = now + _SIGNAL_PERIOD_NS
            with f.when(due.ne(0) & status(context).eq(abi.OK)):  # A call's first poll only starts the clock.
                stop = f.call_indirect(check, CHECK_SIGNALS, context.pointer)
                with f.when(stop.ne(0)):
                    fail(f, worker, Failure.INTERRUPTED.value, 0, 0)
    f.return_(status(context))
