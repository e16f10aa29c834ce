"""The thread pool, and the runtime among Python's threads, forks and signals."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from emitted_programs import artifact, run_python

from anyshape import InputError, Program, RunError
from anyshape.runtime.processors import usable_processors

FOREVER = 1 << 60


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_each_task_runs_exactly_once(threads):
    tasks = Program(artifact(), threads)["tasks"]
    for count in (0, 1, 2, 3, 7, 64, 1001):
        np.testing.assert_array_equal(tasks(count, 200, -1), np.full(count, 200))


def test_more_tasks_than_a_share_can_count():
    assert (Program(artifact(), 2)["tasks"]((1 << 24) + 5, 1, -1) == 1).all()


def test_tasks_run_side_by_side_even_after_the_helpers_slept(program):
    for _ in range(3):
        assert program["meet"](3) == ()
        time.sleep(0.01)


@pytest.mark.parametrize("failing", [0, 50, 99])
def test_a_failed_task_raises_and_the_next_call_works(program, failing):
    with pytest.raises(RunError, match=rf"^tasks.mlir:3:7: task {failing} of 100 failed on \(\)$"):
        program["tasks"](100, 1, failing)
    assert program["tasks"](100, 1, -1).sum() == 100


def test_many_python_threads_share_programs(program):
    programs = program, Program(artifact(), 2), Program(artifact(), 5)

    def call(number):
        tasks = programs[number % 3]["tasks"]
        if number % 5:
            return tasks(number, 50, -1).tolist() == [50] * number
        with pytest.raises(RunError, match=f"task 0 of {number + 1} "):
            tasks(number + 1, 50, 0)
        return True

    with ThreadPoolExecutor(8) as executor:
        assert all(executor.map(call, range(600)))


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs affinity masks")
def test_helpers_that_make_way_keep_their_affinity():
    crowd = Program(artifact(), min(len(os.sched_getaffinity(0)) + 2, 16))
    for _ in range(5):
        crowd["meet"](crowd.threads)
    time.sleep(0.2)
    assert all(os.sched_getaffinity(int(thread)) == os.sched_getaffinity(0) for thread in os.listdir("/proc/self/task"))


def test_idle_helpers_use_no_processor(program):
    program["meet"](3)
    time.sleep(0.05)
    before = time.process_time()
    time.sleep(0.2)
    assert time.process_time() - before < 0.02


@pytest.mark.parametrize(
    ("function", "arguments"),
    [("tasks", (0, FOREVER, -1)), ("tasks", (8, FOREVER, -1)), ("meet", (4,))],
    ids=["host loop", "parallel loops", "inside tasks"],
)
def test_ctrl_c_stops_a_call(program, function, arguments):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()  # It can run only if the GIL is free.
    with pytest.raises(KeyboardInterrupt):
        program[function](*arguments)
    signal.signal(signal.SIGINT, previous)
    assert program["tasks"](8, 1, -1).sum() == 8


def test_fork_and_exit_while_a_call_is_running():
    done = run_python("""
        import threading, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        program = Program(artifact(), 2)
        kept = program["tasks"](1000, 1, -1)
        threading.Thread(target=program["tasks"], args=(8, 1 << 60, -1), daemon=True).start()
        for _ in range(10):
            if not (child := os.fork()):
                program["meet"](2)
                os._exit(int(program["tasks"](100, 3, -1).sum() != 300))
            assert os.waitpid(child, 0)[1] == 0
    """)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_thread_count_must_be_positive():
    with pytest.raises(InputError, match="threads must be at least 1"):
        Program(artifact(), 0)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 16),
        ({"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "max 100000"}, 16),
        ({"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "50000 100000"}, 1),
        ({"proc/self/cgroup": "0::/a/b", "sys/fs/cgroup/a/cpu.max": "350000 100000"}, 3),
        (
            {
                "proc/self/cgroup": "2:memory:/\n1:cpu,cpuacct:/docker/1",
                "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "400000\n",
                "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
            },
            4,
        ),
    ],
)
def test_affinity_and_quotas_bound_the_default(files, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)), raising=False)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_processors(tmp_path) == expected
