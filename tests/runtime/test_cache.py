"""The cache of compiled models."""

import os
import shutil
import threading

import numpy as np
import onnx
import pytest
from emitted_programs import artifact

from anyshape.codegen.artifact import Fault
from anyshape.errors import Location
from anyshape.runtime import cache, files, sources


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ANYSHAPE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def model(tmp_path):
    (path := tmp_path / "model.mlir").write_text("one")
    return path


def compiles(path, options=(), meanwhile=lambda: None):
    """Whether asking for `path` ran the compiler."""
    ran = []

    def build(with_weights):
        ran.append(meanwhile())
        return artifact()

    assert sources.build_file_once(str(path), options, build) == artifact()
    return bool(ran)


def test_content_and_options_decide(model):
    assert [compiles(model), compiles(model), compiles(model, "other"), compiles(model, "other")] == [1, 0, 1, 0]
    before = model.stat()
    model.write_text("two")
    os.utime(model, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert compiles(model)


def test_a_copy_shares_the_entry_but_names_itself_in_errors(model):
    faults = (Fault(f"set at {model}:2:1", Location(str(model), 1, 1)),)
    sources.build_file_once(str(model), (), lambda _: artifact()._replace(faults=faults))
    copy = str(shutil.copy(model, model.with_name("{a}.mlir")))
    (fault,) = sources.build_file_once(copy, (), pytest.fail).faults
    assert fault.message((), 0, 0) == f"{copy}:1:1: set at {copy}:2:1"


@pytest.mark.parametrize("name", ["weights.bin", "w" * 200])
def test_external_data_counts(tmp_path, name):
    weights = onnx.numpy_helper.from_array(np.ones(1000, np.float32), "w")
    proto = onnx.helper.make_model(onnx.helper.make_graph([], "graph", [], [], [weights]))
    onnx.save(proto, path := tmp_path / "model.onnx", save_as_external_data=True, location=name)
    assert [compiles(path), compiles(path)] == [1, 0]
    (tmp_path / name).write_bytes(bytes(4000))
    assert compiles(path)


def test_a_model_that_changes_during_its_compile_is_not_stored(model, folder):
    (newer := model.with_name("newer")).write_text("another")
    compiles(model, meanwhile=lambda: newer.replace(model))
    assert not folder.exists()


@pytest.mark.parametrize("part", ["*.anyshape", "*.weights"])
def test_a_damaged_entry_is_replaced(model, folder, part):
    compiles(model)
    (entry,) = folder.glob(part)
    entry.write_bytes(entry.read_bytes()[:-1])
    assert [compiles(model), compiles(model)] == [1, 0]


def test_equal_weights_are_stored_once(model, folder):
    compiles(model, 0)
    compiles(model, 1)
    assert sorted(path.suffix for path in folder.iterdir()) == [".anyshape", ".anyshape", ".weights"]
    next(folder.glob("*.weights")).unlink()
    assert [compiles(model, 0), compiles(model, 1)] == [1, 0]


def test_an_unusable_folder_is_no_failure(model, folder):
    folder.write_text("not a folder")
    assert [compiles(model), compiles(model)] == [1, 1]


def test_the_least_recently_used_go_first_and_other_files_stay(model, folder, monkeypatch):
    compiles(model, 0)
    program, weights = (next(folder.glob(part)).stat().st_size for part in ("*.anyshape", "*.weights"))
    monkeypatch.setattr(cache, "LIMIT", weights + program * 5 // 2)
    compiles(model, 1)
    foreign, abandoned = folder / "mine.anyshape", folder / f".{'0' * 16}.part"
    for path in (foreign, abandoned):
        path.write_bytes(bytes(cache.LIMIT))
    for path in folder.iterdir():
        os.utime(path, (1, 1))
    compiles(model, 0)
    compiles(model, 2)
    assert (foreign.exists(), abandoned.exists()) == (True, False)
    assert [compiles(model, option) for option in (0, 2, 1)] == [0, 0, 1]


def test_a_first_compile_does_not_wait_for_the_model_to_be_read(model, monkeypatch):
    is_compiling, mapped = threading.Event(), files.mapped

    def slow_disk(path, **options):
        assert path != model or is_compiling.wait(10)
        return mapped(path, **options)

    monkeypatch.setattr(files, "mapped", slow_disk)
    assert [compiles(model, meanwhile=is_compiling.set), compiles(model)] == [1, 0]
