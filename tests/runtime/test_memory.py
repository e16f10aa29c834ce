"""The blocks behind slots and results."""

import os
import resource
import signal

import numpy as np
import pytest
from emitted_programs import artifact, resident_bytes, run_python

from anyshape import Program, RunError
from anyshape.codegen.support.blocks import CACHED_BYTES

MB = 1 << 20

pytestmark = pytest.mark.skipif(not os.path.exists("/proc/self/statm"), reason="measures memory through /proc")


def test_results_are_writable_and_share_nothing(program):
    x = np.ones(1000, np.float32)
    results = [program(x * number) for number in range(20)]
    results[0][:] = -1
    del results[5:10]
    results += [program(x * 100) for _ in range(10)]
    assert [float(result.mean()) for result in results] == [-1, 3, 6, 9, 12, *range(30, 60, 3), *[300] * 10]
    assert all(type(result) is np.ndarray for result in results)


def test_a_result_outlives_its_program():
    result = Program(artifact())(np.ones(MB, np.float32))
    Program(artifact())(np.zeros(MB, np.float32))
    assert (result == 3).all()


def test_steady_calls_take_no_page_faults(program):
    arguments = [np.ones(size, np.float32) for size in (50_000, 300_000, 3 * MB)]
    for x in arguments * 3:
        program(x)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for x in arguments * 30:
        program(x)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 20


def test_memory_stays_near_that_of_the_largest_shape(program):
    x, before = np.ones(4 * MB, np.float32), resident_bytes()
    for size in [*range(0, len(x), len(x) // 64), *np.random.default_rng(0).integers(len(x), size=200)]:
        program(x[:size])
    assert resident_bytes() - before < 4 * x.nbytes


def test_dropped_results_go_back_to_the_system(program):
    x, before = np.ones(8 * MB, np.float32), resident_bytes()
    results = [program(x) for _ in range(12)]
    del results
    assert resident_bytes() - before < CACHED_BYTES + x.nbytes * 3


@pytest.mark.parametrize("size", [1 << 45, 1 << 62, -1])
def test_an_impossible_allocation_is_an_error(program, size):
    with pytest.raises(RunError, match=f"cannot allocate {size % (1 << 63)} bytes"):
        program["poke"](size, 0)
    assert program["poke"](100, 99) == ()


def test_dropped_programs_leave_neither_memory_nor_threads():
    def use_one():
        program = Program(artifact(), 2)
        program["poke"](4 * MB, 0)
        program["tasks"](8, 1, -1)

    for _ in range(20):
        use_one()
    memory, threads = resident_bytes(), len(os.listdir("/proc/self/task"))
    for _ in range(500):
        use_one()
    assert resident_bytes() - memory < 4 * MB
    assert len(os.listdir("/proc/self/task")) <= threads


def test_guard_pages_change_no_result():
    program = Program(artifact(), guard_pages=True)
    for size in (0, 1, 17, 5000):
        np.testing.assert_array_equal(program(np.arange(size, dtype=np.float32)), np.arange(size) * 3)


def test_guard_pages_catch_a_step_beyond_a_slot_that_was_once_larger():
    done = run_python("""
        poke = Program(artifact(), guard_pages=True)["poke"]
        poke(10000, 9999)
        print("inside", flush=True)
        poke(128, 128)
    """)
    assert done.stdout == "inside\n"
    assert -done.returncode in (signal.SIGSEGV, signal.SIGBUS)
