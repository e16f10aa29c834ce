"""Random programs for AArch64, run under qemu-user.

The long mode: ANYSHAPE_CASES=1000 pytest -m oracle tests/backend/test_aarch64.py
"""

import io
import math
import shutil
import subprocess
from pathlib import Path

import fuzzing
import numpy as np
import pytest
from differential import assert_agree
from program_steps import STEPS
from random_programs import EXAMPLES, random_case

from anyshape import parse, pipeline
from anyshape.interpret.interpreter import interpret
from anyshape.runtime.arguments import dtype_named
from anyshape.runtime.c_header import CNames, header
from anyshape.runtime.c_object import object_file

COMPILER, EMULATOR = "aarch64-linux-gnu-gcc", "qemu-aarch64"

pytestmark = [
    pytest.mark.oracle,
    pytest.mark.skipif(not all(map(shutil.which, (COMPILER, EMULATOR))), reason=f"needs {COMPILER} and {EMULATOR}"),
]


def call_header(signature):
    specs, inputs = signature.inputs + signature.outputs, len(signature.inputs)
    arguments = [
        (f"data[{k}]" if k < inputs else f"(void *)&data[{k}]") + (f", shapes[{k}]" if spec.shape else "")
        for k, spec in enumerate(specs)
    ]
    forms = ", ".join(f"{{{len(spec.shape)}, {dtype_named(spec.dtype).itemsize}}}" for spec in specs)
    return f"""
    enum {{ INPUTS = {inputs}, TENSORS = {len(specs)} }};
    static const int FORMS[][2] = {{{forms}}};
    #define CALL model_main(context, {", ".join(arguments)})
    """


def build(module, folder):
    """Gives the signature of what ./a.out calls."""
    emitted = pipeline.emit(module, cpu="aarch64")
    names, signature = CNames("model", emitted.functions), next(f for f in emitted.functions if f.name == "main")
    parts = object_file(emitted.module, emitted.weights, emitted.functions, emitted.faults, names)
    (folder / "model.o").write_bytes(b"".join(parts))
    (folder / "model.h").write_text(header(emitted.functions, names, "aarch64"))
    (folder / "call.h").write_text(call_header(signature))
    caller = Path(__file__).with_name("emulated_caller.c")
    subprocess.run([COMPILER, caller, "model.o", "-I.", "-static", "-lm", "-lpthread"], cwd=folder, check=True)
    return signature


def run(folder, signature, arguments):
    given = b"".join(np.array(x.shape, np.int64).tobytes() + x.tobytes() for x in arguments)
    done = subprocess.run([EMULATOR, "a.out"], cwd=folder, input=given, stdout=subprocess.PIPE, check=True, timeout=120)
    results = io.BytesIO(done.stdout)
    for spec in signature.outputs:
        shape, dtype = np.frombuffer(results.read(8 * len(spec.shape)), np.int64), dtype_named(spec.dtype)
        yield np.frombuffer(results.read(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)


@pytest.mark.parametrize("seed", fuzzing.seeds(quick=40))
def test_emulated_code_agrees_with_the_interpreter(seed, tmp_path):
    case = random_case(seed, STEPS)
    signature = build(module := parse(str(case)), tmp_path)
    for arguments in map(case.arguments, range(EXAMPLES)):
        wanted = interpret(module, "main", arguments)
        assert_agree(list(run(tmp_path, signature, arguments)), wanted, [result.error for result in case.results])
