"""One object file for C: a program's code, its weights, the native runtime, and what `c_header` declares."""

import itertools
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from anyshape.codegen import abi, llvm
from anyshape.codegen.artifact import RUNTIME_FAULTS, Fault, Signature, TensorSpec, literal
from anyshape.codegen.llvm import I8, I32, I64, PTR, VOID, Array, Function, Record, Struct, Value
from anyshape.codegen.machine import compile_object
from anyshape.codegen.support import contexts, libc, state
from anyshape.codegen.support.limits import MOST_CREWS, MOST_THREADS, Failure
from anyshape.codegen.support.routines import Global, routine
from anyshape.errors import CompileError
from anyshape.runtime.c_header import CNames
from anyshape.runtime.files import Bytes, digest

_MOST_WEIGHTS = (2 << 30) - (256 << 20)
"""Code reaches its data by 32-bit offsets, and the rest of the executable needs some of that range."""

_MESSAGE_BYTES = 1024
_HANDLE = Struct(context=state.CONTEXT, message=Array(I8, _MESSAGE_BYTES), result_count=I64)
"""What the header calls a context. The latest call's results are behind it."""

_PIECE = Struct(text=I32, number=I32)
"""A part of a message: the offset of a text, and the index of the number that follows it, or -1 for the last."""

_fork_handler = Global("fork_handler", Struct(is_registered=I64))


def object_file(
    module: llvm.Module, weights: memoryview, functions: Sequence[Signature], faults: Sequence[Fault], names: CNames
) -> list[Bytes]:
    """Adds the C interface to `module`, which holds `functions`, and gives the contents of the file."""
    if len(weights) > _MOST_WEIGHTS:
        raise CompileError(f"an object file cannot hold {len(weights):,} bytes of weights; save a program instead")
    # The weights do not pass through LLVM, which would take them as text. They replace a placeholder afterwards.
    marker = digest([weights])
    size = max(len(weights), len(marker))
    for signature in functions:
        _define_call(module, signature, faults, names.functions[signature.name])
    _define_create(module, functions, marker, size, names.create)
    _destroy.export(module, names.destroy)
    _error.export(module, names.error)
    code = compile_object(module)
    start = code.index(marker)
    return [memoryview(code)[:start], weights, memoryview(code)[start + len(weights) :]]


@routine(VOID)
def _after_fork(f: Function) -> None:
    contexts.recover_from_fork(f)


def _define_create(module: llvm.Module, functions: Sequence[Signature], marker: bytes, size: int, name: str) -> None:
    f = module.function(name, PTR, {"threads": I32}, exported=True)
    with f.when(llvm.compare_exchange(_fork_handler(f).address("is_registered"), f.constant(0), 1)):
        libc.pthread_atfork(f, 0, 0, _after_fork.address(f))
    settings = state.SETTINGS.on_stack(f)
    settings["constants"] = f.address(module.placeholder(marker, size))
    settings["crews"], settings["guarded"] = MOST_CREWS, 0
    settings["slots"] = max((signature.slots for signature in functions), default=0)
    settings["threads"] = llvm.minimum(llvm.maximum(f.arguments[0].cast(I64), 1), MOST_THREADS)
    most_results = max((len(signature.outputs) for signature in functions), default=0)
    f.return_(contexts.create(f, settings.pointer, _HANDLE.bytes + most_results * abi.RESULT.bytes))


@routine(VOID, handle=PTR)
def _destroy(f: Function, handle: Value) -> None:
    with f.when(handle.ne(0)):
        contexts.release_results(f, handle + _HANDLE.bytes, _HANDLE.at(handle)["result_count"])
        contexts.destroy(f, handle)


@routine(PTR, handle=PTR)
def _error(f: Function, handle: Value) -> None:
    f.return_(_HANDLE.at(handle).address("message"))


def _define_call(module: llvm.Module, signature: Signature, faults: Sequence[Fault], name: str) -> None:
    callee = module.functions[signature.symbol]
    callee.declaration.linkage = "internal"
    count = 1 + sum(2 if spec.shape else 1 for spec in signature.inputs + signature.outputs)
    f = module.function(name, I32, {f"pointer{index}": PTR for index in range(count)}, exported=True)
    handle, parameters = _HANDLE.at(f.arguments[0]), iter(f.arguments[1:])
    inputs, outputs = _pair_up(f, signature.inputs, parameters), _pair_up(f, signature.outputs, parameters)
    messages = _Messages(f, signature.inputs)

    # The shapes are copied, since a caller that feeds a result back may pass the same array for both.
    tensors = f.stack(len(inputs) * abi.TENSOR.bytes)
    for place, (spec, (data, shape)) in enumerate(zip(signature.inputs, inputs)):
        tensor = abi.TENSOR.at(tensors, place)
        tensor["data"], tensor["shape"] = data, messages.shape(place)
        llvm.copy_bytes(messages.shape(place), shape, len(spec.shape) * I64.bytes)
    for fault in [*(RUNTIME_FAULTS[failure] for failure in sorted(Failure)), *faults]:
        messages.add(fault)
    problem = _check_sizes(f, signature.inputs, messages)

    results = f.stack(len(outputs) * abi.RESULT.bytes)
    for place, (_, shape) in enumerate(outputs):
        result = abi.RESULT.at(results, place)
        result["data"], result["capacity"], result["shape"] = 0, 0, shape
    with f.when(problem.value < 0):
        status = contexts.run(f, handle.pointer, f.address(callee), tensors, results)
        _keep_results(handle, results, len(outputs))
        with f.when(status.eq(abi.OK)):
            for place, (data, _) in enumerate(outputs):
                llvm.store(data, abi.RESULT.at(results, place)["data"])
            f.return_(abi.OK)
        context = state.CONTEXT.at(handle.pointer)
        messages.set_details(context["a"], context["b"])
        problem.value = context["fault"] - min(Failure).value
    messages.write(problem.value, handle.address("message"))
    f.return_(abi.FAILED)


def _pair_up(f: Function, specs: Sequence[TensorSpec], parameters: Iterator[Value]) -> list[tuple[Value, Value]]:
    """The data and shape parameters of each tensor. A scalar has no shape."""
    return [(next(parameters), next(parameters) if spec.shape else f.constant(0, PTR)) for spec in specs]


def _check_sizes(f: Function, inputs: Sequence[TensorSpec], messages: "_Messages") -> llvm.Variable:
    """The number of the message about a size that is negative or not the static one, or -1."""
    problem = f.variable(-1)
    for place, spec in enumerate(inputs):
        for axis, wanted in enumerate(spec.shape):
            size = llvm.load(messages.shape(place).at(axis, I64), I64)
            is_wrong, rule = (
                (size.ne(wanted), f"be {wanted}") if isinstance(wanted, int) else (size < 0, "be at least 0")
            )
            fault = Fault(f"{literal(spec.name)} has shape {{{place}}}, but its axis {axis} must {rule}")
            problem.value = is_wrong.select(messages.add(fault), problem.value)
    return problem


def _keep_results(handle: Record, results: Value, count: int) -> None:
    kept = handle.pointer + _HANDLE.bytes
    contexts.release_results(results.f, kept, handle["result_count"])
    llvm.copy_bytes(kept, results, count * abi.RESULT.bytes)
    handle["result_count"] = count


@dataclass(frozen=True, repr=False)
class _Number:
    """Stands in a message for the number at an index."""

    index: int

    def __repr__(self) -> str:
        return f"\0{self.index}\0"


class _Messages:
    """A function's messages as tables, and the numbers that they quote: a fault's two details, then the sizes."""

    def __init__(self, f: Function, inputs: Sequence[TensorSpec]) -> None:
        self._f = f
        self._offsets = list(itertools.accumulate((len(spec.shape) for spec in inputs), initial=2))
        self._shapes = [tuple(map(_Number, range(*span))) for span in itertools.pairwise(self._offsets)]
        self._numbers = f.stack(self._offsets[-1] * I64.bytes)
        self._texts, self._pieces = bytearray(), bytearray()
        self._first_pieces: list[int] = []

    def shape(self, place: int) -> Value:
        return self._numbers.at(self._offsets[place], I64)

    def set_details(self, a: Value, b: Value) -> None:
        llvm.store(self._numbers, a)
        llvm.store(self._numbers.at(1, I64), b)

    def add(self, fault: Fault) -> int:
        """Gives the message's number."""
        text = f"{fault.location}: " * any(fault.location)
        fault = Fault((literal(text) + fault.template).replace("\0", ""))
        parts = [*fault.message(self._shapes, _Number(0), _Number(1)).split("\0"), "-1"]
        self._first_pieces.append(len(self._pieces))
        for text, number in zip(parts[::2], parts[1::2]):
            self._pieces += struct.pack("<ii", len(self._texts), int(number))
            self._texts += text.encode(errors="replace") + b"\0"
        return len(self._first_pieces) - 1

    def write(self, number: Value, buffer: Value) -> None:
        f = self._f
        firsts = struct.pack(f"<{len(self._first_pieces)}q", *self._first_pieces)
        texts, pieces, firsts_at = (f.address(f.module.data(bytes(t))) for t in (self._texts, self._pieces, firsts))
        _write_message(f, buffer, texts, pieces + llvm.load(firsts_at.at(number, I64), I64), self._numbers)


@routine(VOID, buffer=PTR, texts=PTR, pieces=PTR, numbers=PTR)
def _write_message(f: Function, buffer: Value, texts: Value, pieces: Value, numbers: Value) -> None:
    used, index = f.variable(0), f.variable(0)
    with f.forever():
        piece = _PIECE.at(pieces, index.value)
        is_last = piece["number"] < 0
        number = llvm.load(numbers.at(llvm.maximum(piece["number"], 0), I64), I64)
        pattern = is_last.select(f.string("%s"), f.string("%s%lld"))
        room = _MESSAGE_BYTES - used.value
        used.value += libc.snprintf(f, buffer + used.value, room, pattern, texts + piece["text"], number).cast(I64)
        f.break_(is_last | (used.value >= _MESSAGE_BYTES))
        index.value += 1
