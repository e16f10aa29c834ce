"""Compiling and loading among forks, and after the main script has ended."""

import ctypes
import gc
from pathlib import Path

import pytest
from emitted_programs import artifact, run_python

import anyshape

LINEAR = str(Path(__file__).parents[2] / "examples" / "linear.mlir")
PRELUDE = f"""
import gc, multiprocessing, os, signal, threading, time, warnings
import anyshape
warnings.simplefilter("ignore", DeprecationWarning)
def fresh():
    return anyshape.compile({LINEAR!r}, cache=False)
"""


def assert_runs(script, output=""):
    done = run_python(script, PRELUDE)
    assert (done.returncode, done.stdout, done.stderr) == (0, output, "")


def test_a_fork_while_another_thread_compiles():
    assert_runs("""
        program = fresh()
        threading.Thread(target=lambda: all(iter(fresh, None)), daemon=True).start()
        for turn in range(8):
            time.sleep(0.013 * turn)
            if not (child := os.fork()):
                signal.alarm(30)
                del program
                os._exit(int(not gc.isenabled() or fresh()([[1, 2, 3]]).tolist() != [[2, 3]]))
            assert os.waitpid(child, 0)[1] == 0
        os._exit(0)
    """)


def test_a_pool_of_processes_inherits_a_program():
    script = """
        program = fresh()
        def first(x):
            return int(program([x] * 5000)[0, 0])
        first([0, 0, 0])
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(first, [[1, 2, 3]] * 4))
    """
    assert_runs(script, "[2, 2, 2, 2]\n")


def test_a_thread_compiles_after_the_main_script_has_returned():
    script = """
        def serve():
            threading.main_thread().join()
            print(fresh()([[1, 2, 3]]))
        threading.Thread(target=serve).start()
    """
    assert_runs(script, "[[2. 3.]]\n")


class MallocInfo(ctypes.Structure):
    _fields_ = (("before", ctypes.c_size_t * 7), ("in_use", ctypes.c_size_t), ("after", ctypes.c_size_t * 2))


@pytest.mark.skipif(not hasattr(ctypes.CDLL(None), "mallinfo2"), reason="asks glibc's allocator")
@pytest.mark.parametrize(
    ("make", "bytes_each"),
    [
        (lambda: anyshape.Program(artifact()), 500),
        (lambda: anyshape.compile(anyshape.parse("func.func @f() { return }")), 4000),
    ],
    ids=["load", "compile"],
)
def test_500_dropped_programs_leave_next_to_nothing(make, bytes_each):
    def in_use_after(count):
        for _ in range(count):
            make()
        gc.collect()
        return ctypes.CFUNCTYPE(MallocInfo)(("mallinfo2", ctypes.CDLL(None)))().in_use

    before = in_use_after(20)
    assert in_use_after(500) - before < 500 * bytes_each
