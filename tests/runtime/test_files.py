"""Saved and pickled programs."""

import pickle
import platform
import sys
from pathlib import Path

import numpy as np
import pytest
from emitted_programs import artifact

import anyshape
from anyshape import CompileError, Program, RunError
from anyshape.codegen import abi
from anyshape.runtime import files


@pytest.fixture
def saved(program, tmp_path):
    program.save(path := tmp_path / "a program.anyshape")
    return path


def assert_works(program):
    np.testing.assert_array_equal(program([1, 2]), [3, 6])
    np.testing.assert_array_equal(program["tasks"](5, 300, -1), [300] * 5)
    assert program["echo_int8"]([[1, 2, 3]], 4)[0].tolist() == [[1, 2, 3]]
    with pytest.raises(RunError, match=r"tasks.mlir:3:7: task 2 of 5"):
        program["tasks"](5, 1, 2)


def test_save_and_load(program, saved):
    loaded = anyshape.load(saved, threads=2)
    assert_works(loaded)
    assert (loaded.artifact, loaded.threads) == (program.artifact, 2)
    assert list(saved.parent.iterdir()) == [saved]


def test_pickle(program):
    copy = pickle.loads(pickle.dumps(program))
    assert_works(copy)
    assert copy.threads == program.threads


def test_saving_over_a_loaded_file_leaves_its_users_alone(saved):
    loaded = anyshape.load(saved)
    Program(artifact()._replace(weights=memoryview(bytes(4)))).save(saved)
    assert_works(loaded)
    assert anyshape.load(saved)([1]) == 0


def test_a_small_program_needs_its_file_no_longer(saved):
    loaded = anyshape.load(saved)
    saved.write_bytes(b"")
    assert_works(loaded)


def test_a_large_program_that_is_overwritten_in_place_is_not_run_or_saved(saved, tmp_path):
    Program(artifact()._replace(weights=memoryview(bytes(artifact().weights) + bytes(2 << 20)))).save(saved)
    loaded, original = anyshape.load(saved), saved.read_bytes()
    saved.write_bytes(b"".join(files.encode(artifact()._replace(weights=memoryview(b"")))))
    for use in (lambda: loaded(np.ones(2, loaded.inputs[0].dtype)), lambda: loaded.save(tmp_path / "copy")):
        with pytest.raises(RunError, match=r"a program.anyshape: the file has been overwritten"):
            use()
    saved.write_bytes(original)
    assert_works(loaded)


@pytest.mark.skipif(sys.platform != "linux", reason="the files were saved on Linux")
def test_a_file_of_the_first_release_still_loads():
    """Never write these files again: they stand for those that users have."""
    assert_works(anyshape.load(Path(__file__).parent / "saved" / f"format1-{platform.machine()}.anyshape"))


def test_the_layouts_that_saved_programs_rely_on():
    worker = ["slots", "constants", "threads", "countdown", "grow", "parallel_for", "fail", "poll"]
    assert list(abi.WORKER.offsets.items())[:8] == [(name, 8 * place) for place, name in enumerate(worker)]
    assert abi.TENSOR.offsets == {"data": 0, "shape": 8}
    assert abi.RESULT.offsets == abi.SLOT.offsets | {"shape": 16} == {"data": 0, "capacity": 8, "shape": 16}


def test_any_damage_is_noticed(saved):
    whole = saved.read_bytes()
    places = [*range(64), *np.random.default_rng(0).integers(len(whole), size=50), len(whole) - 1]
    flipped = [whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :] for place in places]
    for contents in [*flipped, *(whole[:place] for place in places), whole + b"\0"]:
        saved.write_bytes(contents)
        with pytest.raises(
            CompileError, match=r"a program.anyshape: .*(damaged|not a saved program|cannot read format)"
        ):
            anyshape.load(saved)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"features": ("warp-drive",)}, "lacks warp-drive"), ({"triple": "riscv64-unknown-linux-gnu"}, "for riscv64")],
)
def test_code_for_another_machine_is_refused(change, message, tmp_path):
    foreign = artifact()._replace(machine=artifact().machine._replace(**change))
    files.write_atomically(tmp_path / "foreign", files.encode(foreign))
    with pytest.raises(CompileError, match=message):
        anyshape.load(tmp_path / "foreign")


def test_a_missing_file(tmp_path):
    with pytest.raises(CompileError, match="nothing: cannot read the file: No such file"):
        anyshape.load(tmp_path / "nothing")
