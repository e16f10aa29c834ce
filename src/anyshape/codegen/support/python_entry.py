"""The built-in function through which Python calls a program: arrays in, no GIL while it runs, arrays out.

It reads plain arrays itself. For anything else it calls `adapt(*args, **kwargs)`, which returns a tuple of plain
arrays, and for a failure `explain(fault, a, b, arrays)`, which raises or gives the results. `runtime.native` loads it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from anyshape.codegen import abi, llvm
from anyshape.codegen.llvm import I1, I8, I32, I64, PTR, VOID, Function, Record, Struct, Value
from anyshape.codegen.support import blocks, contexts, libc, state
from anyshape.codegen.support import cpython as py
from anyshape.codegen.support.routines import Global, routine
from anyshape.codegen.target import Target

_SPEC = Struct(dtype=PTR, rank=I64, sizes=PTR, shape_offset=I64)
"""An input or an output. A size of -1 is dynamic. `shape_offset` is the sum of the ranks before it."""

_PLAN = Struct(
    **state.SETTINGS.fields,
    function=PTR,
    input_count=I64,
    output_count=I64,
    specs=PTR,
    rank_total=I64,
    adapt=PTR,
    explain=PTR,
    seal=PTR,
    intact_seal=I64,
    lock=I64,
    idle=PTR,
)
"""A public function, as `runtime.native` lays it out. `idle` is a list of the frames that no call is using."""

_FRAME = Struct(context=state.CONTEXT, next=PTR, thread_state=PTR)
"""A context. Behind it are the call's tensors, then its results, then the sizes of both."""

_process = Global("python", Struct(ndarray=PTR, main_thread=I64, method=py.METHOD))


def python_module() -> llvm.Module:
    module = llvm.Module(Target.host())
    _start.export(module, "anyshape_start")
    _after_fork.export(module, "anyshape_after_fork")
    _new_entry.export(module, "anyshape_new_entry")
    return module


@routine(VOID, ndarray=PTR, main_thread=I64)
def _start(f: Function, ndarray: Value, main_thread: Value) -> None:
    process = _process(f)
    process["ndarray"], process["main_thread"] = ndarray, main_thread
    method = py.METHOD.at(process.address("method"))
    method["name"], method["function"] = f.string("call"), _call.address(f)
    method["flags"] = py.METH_FASTCALL_WITH_KEYWORDS


@routine(VOID)
def _after_fork(f: Function) -> None:
    contexts.recover_from_fork(f)
    _process(f)["main_thread"] = py.thread_ident(f)


@routine(PTR, plan=PTR, owner=PTR)
def _new_entry(f: Function, plan: Value, owner: Value) -> None:
    """The callable for a plan. It keeps `owner` alive, which must own the plan and all that it points to."""
    capsule = py.new_capsule(f, plan, 0, _drop_entry.address(f))
    with f.when(capsule.eq(0)):
        f.return_(0)
    py.incref(f, owner)
    py.set_capsule_context(f, capsule, owner)
    entry = py.new_function(f, _process(f).address("method"), capsule, 0)
    py.decref(f, capsule)
    f.return_(entry)


@routine(VOID, capsule=PTR)
def _drop_entry(f: Function, capsule: Value) -> None:
    plan = _PLAN.at(py.capsule_pointer(f, capsule, 0))
    with f.forever():
        frame = _FRAME.at(plan["idle"])
        f.break_(frame.pointer.eq(0))
        plan["idle"] = frame["next"]
        contexts.destroy(f, frame.pointer)
    py.decref(f, py.capsule_context(f, capsule))


@routine(PTR, capsule=PTR, arguments=PTR, count=I64, keywords=PTR)
def _call(f: Function, capsule: Value, arguments: Value, count: Value, keywords: Value) -> None:
    plan = _PLAN.at(py.capsule_pointer(f, capsule, 0))
    is_intact = llvm.load(plan["seal"], I64).eq(plan["intact_seal"])  # If not, `adapt` raises.
    is_usual = count.eq(plan["input_count"]) & keywords.eq(0) & plan["guarded"].eq(0) & is_intact
    with f.when(is_usual), f.when(_are_plain(f, plan.pointer, arguments)):
        f.return_(_call_plain(f, plan.pointer, arguments))
    adapted = py.vectorcall(f, plan["adapt"], arguments, count, keywords)
    with f.when(adapted.eq(0)):
        f.return_(0)
    outcome = _call_plain(f, plan.pointer, adapted + py.TUPLE_ITEMS_OFFSET)
    py.decref(f, adapted)
    f.return_(outcome)


@contextmanager
def _each_input(plan: Record, arguments: Value) -> Iterator[tuple[Value, Record, Record]]:
    with arguments.f.loop(0, plan["input_count"]) as index:
        yield index, _SPEC.at(plan["specs"], index), py.ARRAY.at(llvm.load(arguments.at(index, PTR), PTR))


@routine(I1, plan=PTR, arguments=PTR)
def _are_plain(f: Function, pointer: Value, arguments: Value) -> None:
    """Whether every argument is just what `codegen.abi` promises."""

    def require(condition: Value) -> None:
        with f.when(~condition, likely=False):
            f.return_(False)

    with _each_input(_PLAN.at(pointer), arguments) as (_, spec, array):
        require(array["type"].eq(_process(f)["ndarray"]))
        dtype, layout = py.DTYPE.at(array["dtype"]), py.C_CONTIGUOUS | py.ALIGNED
        require(dtype["number"].eq(py.DTYPE.at(spec["dtype"])["number"]) & dtype["order"].ne(ord(">")))
        require((array["flags"] & layout).eq(layout) & array["rank"].cast(I64).eq(spec["rank"]))
        with f.loop(0, spec["rank"]) as axis:
            wanted = llvm.load(spec["sizes"].at(axis, I64), I64)
            require((wanted < 0) | wanted.eq(llvm.load(array["shape"].at(axis, I64), I64)))
        with f.when(dtype["kind"].eq(ord("b"))):
            require(_are_zeros_and_ones(f, array["data"], _element_count(f, array["shape"], spec["rank"])))
    f.return_(True)


@routine(I64, shape=PTR, rank=I64)
def _element_count(f: Function, shape: Value, rank: Value) -> None:
    count = f.variable(1)
    with f.loop(0, rank) as axis:
        count.value *= llvm.load(shape.at(axis, I64), I64)
    f.return_(count.value)


@routine(I1, data=PTR, size=I64)
def _are_zeros_and_ones(f: Function, data: Value, size: Value) -> None:
    chunk = I8.vector(f.target.vector_bytes)
    bits = f.variable(0, chunk)
    with f.loop(0, size, chunk.lanes) as start:
        bits.value |= llvm.load(data + start, chunk, count=size - start)
    f.return_(llvm.all_lanes(bits.value.compare("ule", 1)))


@routine(PTR, plan=PTR, arguments=PTR)
def _call_plain(f: Function, pointer: Value, arguments: Value) -> None:
    plan = _PLAN.at(pointer)
    frame = _take_frame(plan)
    with f.when(frame.pointer.eq(0)):
        f.return_(py.no_memory(f))
    tensors = frame.pointer + _FRAME.bytes
    results = abi.TENSOR.at(tensors, plan["input_count"]).pointer
    sizes = abi.RESULT.at(results, plan["output_count"]).pointer
    with _each_input(plan, arguments) as (index, spec, array):
        tensor, shape = abi.TENSOR.at(tensors, index), sizes.at(spec["shape_offset"], I64)
        tensor["data"], tensor["shape"] = array["data"], shape
        llvm.copy_bytes(shape, array["shape"], spec["rank"] * I64.bytes)  # Another thread may reshape the array.
    with f.loop(0, plan["output_count"]) as index:
        abi.RESULT.at(results, index)["shape"] = sizes.at(_output_spec(plan, index)["shape_offset"], I64)

    frame["thread_state"] = py.save_thread(f)
    status = contexts.run(f, frame.pointer, plan["function"], tensors, results)
    py.restore_thread(f, frame["thread_state"])

    outcome = f.variable(0, PTR)
    with f.when(status.eq(abi.OK), likely=True):
        outcome.value = _wrap_results(f, pointer, results)
    with f.otherwise():
        outcome.value = _explain(f, pointer, frame.pointer, arguments)
    contexts.release_results(f, results, plan["output_count"])
    with libc.locked(plan.address("lock")):
        frame["next"], plan["idle"] = plan["idle"], frame.pointer
    f.return_(outcome.value)


def _output_spec(plan: Record, index: Value | int) -> Record:
    return _SPEC.at(plan["specs"], plan["input_count"] + index)


def _take_frame(plan: Record) -> Record:
    f = plan.pointer.f
    frame = f.variable(0, PTR)
    with libc.locked(plan.address("lock")):
        frame.value = plan["idle"]
        with f.when(frame.value.ne(0)):
            plan["idle"] = _FRAME.at(frame.value)["next"]
    with f.when(frame.value.eq(0), likely=False):
        tables = plan["input_count"] * abi.TENSOR.bytes + plan["output_count"] * abi.RESULT.bytes
        frame.value = contexts.create(f, plan.pointer, _FRAME.bytes + tables + plan["rank_total"] * I64.bytes)
        with f.when(frame.value.ne(0)):
            state.CONTEXT.at(frame.value)["check_signals"] = _check_signals.address(f)
    return _FRAME.at(frame.value)


@routine(I32, frame=PTR)
def _check_signals(f: Function, pointer: Value) -> None:
    """Runs Python's signal handlers, which only the main thread may. One that raises leaves its exception set."""
    with f.when(py.thread_ident(f).ne(_process(f)["main_thread"])):
        f.return_(0)
    py.restore_thread(f, _FRAME.at(pointer)["thread_state"])
    raised = py.check_signals(f)
    py.save_thread(f)
    f.return_(raised)


@routine(PTR, plan=PTR, context=PTR, arguments=PTR)
def _explain(f: Function, pointer: Value, context_pointer: Value, arguments: Value) -> None:
    plan, context = _PLAN.at(pointer), state.CONTEXT.at(context_pointer)
    with f.when(py.error_occurred(f).ne(0)):
        f.return_(0)
    arrays = py.new_tuple(f, plan["input_count"])
    with f.when(arrays.ne(0)):
        with _each_input(plan, arguments) as (index, _, array):
            py.incref(f, array.pointer)
            py.set_item(f, arrays, index, array.pointer)
        details = context["fault"], context["a"], context["b"]
        f.return_(py.call_function(f, plan["explain"], f.string("LLLN"), *details, arrays))
    f.return_(0)


@routine(PTR, plan=PTR, results=PTR)
def _wrap_results(f: Function, pointer: Value, results: Value) -> None:
    """The one array, or a tuple of any other number."""
    plan = _PLAN.at(pointer)
    with f.when(plan["output_count"].eq(1)):
        f.return_(_wrap(f, _output_spec(plan, 0).pointer, results))
    arrays = py.new_tuple(f, plan["output_count"])
    with f.when(arrays.ne(0)), f.loop(0, plan["output_count"]) as index:
        array = _wrap(f, _output_spec(plan, index).pointer, abi.RESULT.at(results, index).pointer)
        with f.when(array.eq(0)):
            py.decref(f, arrays)
            f.return_(0)
        py.set_item(f, arrays, index, array)
    f.return_(arrays)


@routine(PTR, spec=PTR, result=PTR)
def _wrap(f: Function, spec_pointer: Value, result_pointer: Value) -> None:
    """An array that takes over the result's block, unless it would pin one of more than twice its size."""
    spec, result = _SPEC.at(spec_pointer), abi.RESULT.at(result_pointer)
    dtype, data, capacity = spec["dtype"], result["data"], result["capacity"]
    size = _element_count(f, result["shape"], spec["rank"]) * py.DTYPE.at(dtype)["item_size"]

    def new_array(data: Value | int, flags: int) -> Value:
        py.incref(f, dtype)
        array = py.new_array(
            f, _process(f)["ndarray"], dtype, spec["rank"].cast(I32), result["shape"], 0, data, flags, 0
        )
        with f.when(array.eq(0)):
            f.return_(0)
        return array

    with f.when(size.eq(0) | (2 * size < capacity)):
        copy = new_array(0, 0)
        llvm.copy_bytes(py.ARRAY.at(copy)["data"], data, size)
        f.return_(copy)
    array = new_array(data, py.WRITEABLE)
    owner = py.new_capsule(f, data, 0, _drop_block.address(f))
    with f.when(owner.eq(0)):
        py.decref(f, array)
        f.return_(0)
    py.set_capsule_context(f, owner, capacity.cast(PTR))
    result["data"] = result["capacity"] = 0
    py.set_base(f, array, owner)
    f.return_(array)


@routine(VOID, capsule=PTR)
def _drop_block(f: Function, capsule: Value) -> None:
    blocks.recycle(f, py.capsule_pointer(f, capsule, 0), py.capsule_context(f, capsule).cast(I64))
