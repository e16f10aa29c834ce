"""Small programs emitted straight against the calling convention, to test the runtime without the compiler."""

import mmap
import os
import subprocess
import sys
import textwrap
from functools import cache
from pathlib import Path

from anyshape.codegen import abi, llvm
from anyshape.codegen.artifact import Artifact, Fault, Machine, Signature, TensorSpec, allocate_weights
from anyshape.codegen.llvm import F32, I64, PTR
from anyshape.codegen.machine import compile_object
from anyshape.codegen.target import Target
from anyshape.errors import Location

FAULTS = (Fault("task {a} of {b} failed on {0}", Location("tasks.mlir", 3, 7)),)
WEIGHTS = b"\x00\x00\x40\x40"  # 3.0
ECHOED = {"float32": 4, "float64": 8, "float16": 2, "bfloat16": 2, "int64": 8, "uint64": 8, "int8": 1, "bool": 1}

PAYLOAD = llvm.Struct(output=PTR, count=I64, failing=I64)


def scalar(name):
    return TensorSpec(name, "int64", ())


def read_scalar(entry, index):
    return llvm.load(entry.argument_data(index), I64)


def reserve(entry, slot, size):
    data = entry.worker.reserve(slot, size)
    with entry.f.when(data.eq(0)):
        entry.f.return_(abi.FAILED)
    return data


def scale(module):
    """x times the weight, computed in a slot that is then swapped into the result."""
    entry = abi.Entry(module, "scale")
    f, count = entry.f, entry.argument_size(0, 0)
    data = reserve(entry, entry.worker.slot(0), count * 4)
    weight = llvm.load(entry.worker.constants(), F32)
    with f.loop(0, count) as i:
        llvm.store(data.at(i, F32), llvm.load(entry.argument_data(0).at(i, F32), F32) * weight)
    abi.swap_slots(entry.worker.slot(0), entry.result_slot(0))
    entry.set_result_shape(0, [count])
    f.return_(abi.OK)
    return Signature("main", "scale", (TensorSpec("x", "float32", ("n",)),), (TensorSpec("y", "float32", ("n",)),), 1)


def echo(module, dtype):
    """Copies of an n x 3 matrix and of a scalar."""
    entry = abi.Entry(module, f"echo_{dtype}")
    rows = entry.argument_size(0, 0)
    for index, (count, shape) in enumerate([(rows * 3, [rows, 3]), (1, [])]):
        size = count * ECHOED[dtype]
        llvm.copy_bytes(reserve(entry, entry.result_slot(index), size), entry.argument_data(index), size)
        entry.set_result_shape(index, shape)
    entry.f.return_(abi.OK)
    tensors = TensorSpec("matrix", dtype, ("rows", 3)), TensorSpec("scalar", dtype, ())
    return Signature(f"echo_{dtype}", f"echo_{dtype}", tensors, tensors, 0)


def tasks(module):
    """Runs `rounds` parallel loops, in which each task adds 1 to its element. Task number `failing` fails."""
    f = abi.task(module, "add_one")
    pointer, payload, index = f.arguments
    payload = PAYLOAD.at(payload)
    with f.when(index.eq(payload["failing"])):
        f.return_(abi.Worker(pointer).fail(0, index, payload["count"]))
    element = payload["output"].at(index, I64)
    llvm.store(element, llvm.load(element, I64) + 1)
    f.return_(abi.OK)

    task, entry = f, abi.Entry(module, "tasks")
    f, payload = entry.f, PAYLOAD.on_stack(entry.f)
    payload["count"] = count = read_scalar(entry, 0)
    payload["failing"] = read_scalar(entry, 2)
    payload["output"] = reserve(entry, entry.result_slot(0), count * 8)
    llvm.fill_bytes(payload["output"], 0, count * 8)
    entry.set_result_shape(0, [count])
    with f.loop(0, read_scalar(entry, 1)):
        status = entry.worker.parallel_for(task, payload.pointer, count)
        with f.when(status.ne(abi.OK) | entry.worker.interrupted()):
            f.return_(abi.FAILED)
    f.return_(abi.OK)
    inputs = tuple(map(scalar, ["count", "rounds", "failing"]))
    return Signature("tasks", "tasks", inputs, (TensorSpec("sums", "int64", ("count",)),), 0)


def meet(module):
    """Returns only once `count` tasks run at the same time."""
    f = abi.task(module, "wait_for_all")
    pointer, missing, _ = f.arguments
    llvm.atomic_update("sub", missing, f.constant(1))
    with f.forever():
        f.break_(llvm.atomic_load(missing, I64).eq(0))
        with f.when(abi.Worker(pointer).interrupted()):
            f.return_(abi.FAILED)
    f.return_(abi.OK)

    entry = abi.Entry(module, "meet")
    missing = entry.f.variable(read_scalar(entry, 0))
    entry.f.return_(entry.worker.parallel_for(f, missing.address, missing.value))
    return Signature("meet", "meet", (scalar("count"),), (), 0)


def poke(module):
    """Reserves `size` bytes of scratch, and writes the one at `offset`."""
    entry = abi.Entry(module, "poke")
    data = reserve(entry, entry.worker.slot(0), read_scalar(entry, 0))
    llvm.store(data + read_scalar(entry, 1), entry.f.constant(1, llvm.I8))
    entry.f.return_(abi.OK)
    return Signature("poke", "poke", (scalar("size"), scalar("offset")), (), 1)


def emit(cpu="host"):
    module = llvm.Module(Target.named(cpu))
    return module, (scale(module), tasks(module), meet(module), poke(module), *(echo(module, name) for name in ECHOED))


@cache
def artifact(cpu="host"):
    module, functions = emit(cpu)
    target = module.target
    weights = allocate_weights(len(WEIGHTS))
    weights[:] = WEIGHTS
    machine = Machine(target.triple, target.cpu, tuple(sorted(target.features)))
    return Artifact(compile_object(module), weights, functions, FAULTS, machine)


def run_python(script, prelude="import numpy as np\nfrom anyshape import Program\nfrom emitted_programs import *\n"):
    """Runs a script in a new interpreter, by default with this module's names."""
    variables = os.environ | {"PYTHONPATH": str(Path(__file__).parent), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", prelude + textwrap.dedent(script)]
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120, check=False)


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
