import gc
import os
import pickle

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import anyshape
from anyshape.codegen.artifact import POSTPONED
from anyshape.ir import Operation

LAYERS = 300
X, ROW = np.arange(12, dtype=np.float32).reshape(3, 4), np.ones((1, 4), np.float32)


def save_model(path, layers=LAYERS):
    nodes = [helper.make_node("Add", [f"x{k}", "y"], [f"x{k + 1}"]) for k in range(layers)]
    x, y, out = (
        helper.make_tensor_value_info(n, TensorProto.FLOAT, [f"{n}_rows", 4]) for n in ("x0", "y", f"x{layers}")
    )
    onnx.save(helper.make_model(helper.make_graph(nodes, "sums", [x, y], [out])), path)
    return path


@pytest.fixture
def path(tmp_path):
    return save_model(tmp_path / "sums.onnx")


def test_a_rare_broadcast_is_right_after_the_file_is_gone(path):
    program = anyshape.compile(path)
    assert POSTPONED in program.artifact.faults
    path.unlink()
    np.testing.assert_array_equal(program(X, X), X * (LAYERS + 1))
    np.testing.assert_array_equal(program(X, ROW), X + LAYERS)


def test_a_small_model_is_compiled_whole(tmp_path):
    assert POSTPONED not in anyshape.compile(save_model(tmp_path / "small.onnx", 3)).artifact.faults


def test_what_is_saved_or_pickled_is_whole(path, tmp_path):
    program = anyshape.compile(path)
    program.save(tmp_path / "sums.anyshape")
    for copy in (anyshape.load(tmp_path / "sums.anyshape"), pickle.loads(pickle.dumps(program))):
        np.testing.assert_array_equal(copy(ROW, X), ROW + X * LAYERS)


def test_an_overwritten_file_is_not_compiled_and_wrong_sizes_need_no_compile(path):
    program = anyshape.compile(path)
    path.write_bytes(path.read_bytes())
    os.utime(path, ns=(1, 1))
    with pytest.raises(anyshape.InputError, match=r"y has shape \(2, 4\)"):
        program(X, X[:2])
    with pytest.raises(anyshape.RunError, match="has been overwritten"):
        program(X, ROW)
    np.testing.assert_array_equal(program(X, X), X * (LAYERS + 1))


def test_a_compile_leaves_none_of_its_ir_behind(path):
    def count():
        gc.collect()
        return sum(isinstance(thing, Operation) for thing in gc.get_objects())

    before = count()
    anyshape.compile(path, cache=False)
    assert count() <= before
