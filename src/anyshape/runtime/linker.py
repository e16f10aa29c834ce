"""Puts object code into this process, through LLVM's ORC."""

import ctypes
import os
import weakref
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TypeVar

from llvmlite import binding

from anyshape.codegen.artifact import Machine
from anyshape.errors import CompileError

T = TypeVar("T")

# A fork waits for any call into LLVM, or its child would find llvmlite's lock held for ever.
_llvm_lock = binding.ffi.lib._lock._lock
os.register_at_fork(before=_llvm_lock.acquire, after_in_parent=_llvm_lock.release, after_in_child=_llvm_lock.release)


@cache
def host() -> Machine:
    features = sorted(name for name, present in binding.get_host_cpu_features().items() if present)
    return Machine(binding.get_process_triple(), binding.get_host_cpu_name(), tuple(features))


def require_runnable(machine: Machine) -> None:
    """Refuses code that could meet an illegal instruction here."""
    here = host()
    if _platform(machine.triple) != _platform(here.triple):
        raise CompileError(f"the program was compiled for {machine.triple}, but this machine is {here.triple}")
    if missing := sorted(set(machine.features) - set(here.features)):
        raise CompileError(
            f"the program was compiled for {machine.cpu}, and this CPU ({here.cpu}) lacks {', '.join(missing)}; "
            "compile it here, or with a --cpu that every machine has, such as x86-64-v3"
        )


def _platform(triple: str) -> tuple[str, str]:
    """The architecture and the system, without the vendor or the system's version."""
    architecture, _, system, *_ = triple.split("-")
    return architecture, system.rstrip("0123456789.")


def keep_forever(thing: T) -> T:
    """Helper threads and results outlast the interpreter's own teardown, so their code must too."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))
    return thing


class Library:
    """Code that stays loaded as long as this object lives."""

    def __init__(self, code: bytes, exports: Iterable[str], imports: Mapping[str, int]) -> None:
        builder = binding.JITLibraryBuilder().add_object_img(code).add_current_process()
        for symbol in exports:
            builder.export_symbol(symbol)
        for symbol, address in imports.items():
            builder.import_symbol(symbol, address)
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        # A JIT of its own, because a JIT keeps some kilobytes of every library that it has held.
        jit = binding.create_lljit_compiler(suppress_errors=True)
        try:
            self._tracker = builder.link(jit, "anyshape")
        except RuntimeError as error:
            raise CompileError(f"the program's code cannot be loaded: {error}") from None
        weakref.finalize(self, _unload, self._tracker, jit).atexit = False

    def address(self, symbol: str) -> int:
        return int(self._tracker[symbol])


def _unload(tracker: binding.ResourceTracker, jit: binding.LLJIT) -> None:
    tracker.close()
    jit.close()
