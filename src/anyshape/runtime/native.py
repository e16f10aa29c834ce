"""Loads the native runtime, once for the process, and has it make the built-in function that calls a program."""

import ctypes
import importlib
import itertools
import os
import sys
import threading
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from anyshape.codegen.artifact import Artifact, Signature, allocate_weights
from anyshape.runtime import cache as disk
from anyshape.runtime import linker
from anyshape.runtime.arguments import Array, dtype_named
from anyshape.runtime.seals import Seal

_EXPORTS = ("anyshape_start", "anyshape_after_fork", "anyshape_new_entry")
_NUMPY_TABLE = {"PyArray_NewFromDescr": 94, "PyArray_SetBaseObject": 282}


class Settings(NamedTuple):
    """`codegen.support.state.SETTINGS`."""

    constants: int
    slots: int
    threads: int
    crews: int
    guarded: bool


def new_entry(
    address: int,
    signature: Signature,
    settings: Settings,
    adapt: Callable[..., tuple[Array, ...]],
    explain: Callable[[int, int, int, tuple[Array, ...]], object],
    seal: Seal,
    owner: object,
) -> Callable[..., Any]:
    """The callable for the public function at `address`. It keeps `owner` alive.

    The words here are `_SPEC` and `_PLAN` of `codegen.support.python_entry`.
    """
    tensors = signature.inputs + signature.outputs
    dtypes = [dtype_named(tensor.dtype) for tensor in tensors]
    sizes = array("q", [size if isinstance(size, int) else -1 for tensor in tensors for size in tensor.shape])
    offsets = itertools.accumulate((len(tensor.shape) for tensor in tensors), initial=0)
    specs = array("q")
    for tensor, dtype, offset in zip(tensors, dtypes, offsets):
        specs.extend([id(dtype), len(tensor.shape), _address(sizes) + offset * sizes.itemsize, offset])
    counts = len(signature.inputs), len(signature.outputs)
    hooks = id(adapt), id(explain), seal.word.ctypes.data, seal.expected
    plan = array("q", [*settings, address, *counts, _address(specs), len(sizes), *hooks, 0, 0])
    make = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object)(
        _support().address("anyshape_new_entry")
    )
    entry: Callable[..., Any] = make(_address(plan), (plan, specs, sizes, dtypes, adapt, explain, seal, owner))
    return entry


def _address(words: "array[int]") -> int:
    return words.buffer_info()[0]


_loaded: dict[str, linker.Library] = {}


def _support() -> linker.Library:
    if not _loaded:
        library = linker.keep_forever(linker.Library(_support_code(), _EXPORTS, _numpy_functions()))
        start = ctypes.PYFUNCTYPE(None, ctypes.py_object, ctypes.c_ulong)(library.address("anyshape_start"))
        start(np.ndarray, threading.main_thread().ident)
        os.register_at_fork(after_in_child=ctypes.PYFUNCTYPE(None)(library.address("anyshape_after_fork")))
        _loaded.setdefault("support", library)  # Threads that race to get here must agree on one pool.
    return _loaded["support"]


@contextmanager
def support_meanwhile() -> Iterator[Callable[[], None]]:
    """Gives a function that starts on the runtime's code in another thread, where LLVM needs no GIL."""
    thread = threading.Thread(target=_support_code)
    try:
        yield thread.start
    finally:
        if thread.is_alive():
            thread.join()


@cache
def _support_code() -> bytes:
    key = disk.key_of("support", sys.version, sys.abiflags, linker.host())
    if cached := disk.fetch(key):
        return cached.code
    from anyshape.codegen.machine import compile_object  # A warm start loads no part of the compiler.
    from anyshape.codegen.support.python_entry import python_module

    code = compile_object(python_module())
    disk.NewEntry().store(key, Artifact(code, allocate_weights(0), (), (), linker.host()))
    return code


def _numpy_functions() -> dict[str, int]:
    capsule = importlib.import_module("numpy._core._multiarray_umath")._ARRAY_API
    unwrap = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p)
    table = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, None)
    return {name: table[index] for name, index in _NUMPY_TABLE.items()}
