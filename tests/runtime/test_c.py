"""Objects and headers for C."""

import shutil
import subprocess
from pathlib import Path

import emitted_programs
import pytest
from click.testing import CliRunner

from anyshape import TensorSpec
from anyshape.cli.main import main
from anyshape.runtime.c_header import CNames, header
from anyshape.runtime.c_object import object_file

EXAMPLES = Path(__file__).parents[2] / "examples"

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")

CALLER = r"""
#include <assert.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include "first.h"
#include "model_2nd.h"

int main(void) {
    first_context *context = first_create(3);
    const float x[] = {1, 2};
    float *y = (float *)x;
    int64_t shape[2] = {2, 4}, count = 100, one = 1, failing = 42, *sums, huge = -1, three = 3;
    for (int turn = 0; turn < 4; turn++) assert(!first_main(context, y, shape, &y, shape));
    printf("%g %g\n", y[0], y[1]);

    assert(first_tasks(context, &count, &one, &failing, &sums, shape));
    puts(first_error(context));
    assert(first_poke(context, &huge, &one));
    puts(first_error(context));
    assert(first_echo_float32(context, x, shape, x, &y, shape, &y));
    puts(first_error(context));

    assert(!first_meet(context, &three));
    fflush(stdout);
    if (!fork()) _exit(first_meet(context, &three));
    int status;
    wait(&status);
    first_destroy(context);

    model_2nd_context *other = model_2nd_create(1);
    assert(!model_2nd_destroy_(other, &one));
    model_2nd_destroy(other);
    return status != 0;
}
"""


def build_and_run(folder, *sources):
    flags = ["-Wall", "-Wextra", "-Werror", "-I.", "-lm", "-lpthread"]
    subprocess.run(["cc", *sources, *flags], cwd=folder, check=True)
    return subprocess.run(["./a.out"], cwd=folder, check=True, capture_output=True, text=True, timeout=60).stdout


def write_object(folder, stem, module, functions):
    names = CNames(stem, functions)
    weights = memoryview(emitted_programs.WEIGHTS)
    parts = object_file(module, weights, functions, emitted_programs.FAULTS, names)
    (folder / f"{names.prefix}.o").write_bytes(b"".join(parts))
    (folder / f"{names.prefix}.h").write_text(header(functions, names, "host"))


def test_two_objects_with_feedback_errors_threads_and_awkward_names(tmp_path):
    write_object(tmp_path, "first", *emitted_programs.emit())
    module, functions = emitted_programs.emit()
    for signature in functions:
        module.functions[signature.symbol].declaration.linkage = "internal"
    awkward = functions[2]._replace(name="destroy", inputs=(TensorSpec("*/ #error \\\n%s é /*", "int64", ()),))
    write_object(tmp_path, "2nd", module, [awkward])
    (tmp_path / "caller.c").write_text(CALLER)
    assert build_and_run(tmp_path, "caller.c", "first.o", "model_2nd.o").splitlines() == [
        "81 162",
        "tasks.mlir:3:7: task 42 of 100 failed on ()",
        f"cannot allocate {2**63 - 1} bytes",
        "matrix has shape (100, 4), but its axis 1 must be 3",
    ]


def test_the_example(tmp_path):
    command = ["compile", str(EXAMPLES / "linear.mlir"), "--emit=object", "-o", str(tmp_path / "linear.o")]
    assert CliRunner().invoke(main, command, catch_exceptions=False).exit_code == 0
    assert build_and_run(tmp_path, EXAMPLES / "c" / "main.c", "linear.o") == "2 3\n3 0\n"
