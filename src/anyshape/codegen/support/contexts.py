"""Makes and frees the contexts in which calls run, and runs one."""

from anyshape.codegen import abi, llvm
from anyshape.codegen.llvm import I32, I64, PTR, VOID, Function, Value
from anyshape.codegen.support import blocks, libc, pool, state
from anyshape.codegen.support.routines import routine

_SERVICES = {"grow": state.grow, "parallel_for": pool.parallel_for, "fail": state.fail, "poll": state.poll}


@routine(PTR, settings=PTR, size=I64)
def create(f: Function, pointer: Value, size: Value) -> None:
    """A new context, or null. It is the start of `size` zeroed bytes, the rest of which are the caller's."""
    settings = state.SETTINGS.at(pointer)
    threads, slot_bytes = settings["threads"], settings["slots"] * abi.SLOT.bytes
    context = state.CONTEXT.at(libc.calloc(f, 1, size + threads * (state.MEMBER.bytes + slot_bytes)))
    with f.when(context.pointer.ne(0)):
        llvm.copy_bytes(context.pointer, pointer, state.SETTINGS.bytes)
        context["members"] = context.pointer + size
        slots = state.member(context, threads).pointer
        with f.loop(0, threads) as index:
            member = state.member(context, index)
            member["context"], member["constants"] = context.pointer, settings["constants"]
            member["slots"] = slots + index * slot_bytes
            member["threads"] = index.eq(0).select(threads, 1)
            for name, service in _SERVICES.items():
                member[name] = service.address(f)
    f.return_(context.pointer)


@routine(VOID, context=PTR)
def destroy(f: Function, pointer: Value) -> None:
    context = state.CONTEXT.at(pointer)
    with f.loop(0, context["threads"] * context["slots"]) as index:
        slot = abi.SLOT.at(state.member(context, 0)["slots"], index)
        blocks.discard(f, slot["data"], slot["capacity"])
    libc.free(f, pointer)


@routine(I32, context=PTR, function=PTR, arguments=PTR, results=PTR)
def run(f: Function, pointer: Value, function: Value, arguments: Value, results: Value) -> None:
    """Calls a public function with empty results. Whatever the status, the caller then owns what they hold."""
    context = state.CONTEXT.at(pointer)
    worker = context["members"]
    context["signals_due"] = 0
    with f.when(context["failed"].ne(abi.OK), likely=False):  # Writing it always would take the line from the helpers.
        context["failed"] = abi.OK
    state.note_status(worker, f.call_indirect(function, abi.ENTRY, worker, arguments, results))
    f.return_(state.status(context))


@routine(VOID, results=PTR, count=I64)
def release_results(f: Function, results: Value, count: Value) -> None:
    with f.loop(0, count) as index:
        result = abi.RESULT.at(results, index)
        blocks.recycle(f, result["data"], result["capacity"])
        result["data"] = result["capacity"] = 0


def recover_from_fork(f: Function) -> None:
    blocks.recover_from_fork(f)
    pool.recover_from_fork(f)
