"""The public names, and what they do with a real model."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from emitted_programs import artifact, run_python

import anyshape
from anyshape import CompileError, InputError, Program

LINEAR = Path(__file__).parents[1] / "examples" / "linear.mlir"
MODEL = onnx.parser.parse_model("""
    <ir_version: 9, opset_import: ["" : 17]>
    sum_and_product (float[n, 2] a, float[n, 2] b) => (float[n, 2] sum, float[n, 2] product) {
        sum = Add(a, b)
        product = Mul(a, b)
    }
""")


def test_the_public_names():
    errors = ["CompileError", "Error", "InputError", "RunError"]
    classes = ["Function", "InferenceSession", "Module", "Program", "SessionOptions", "TensorSpec"]
    assert dir(anyshape) == sorted([*errors, *classes, "__version__", "compile", "load", "parse"])
    assert all(getattr(anyshape, name) for name in dir(anyshape))


def test_a_warm_start_imports_no_part_of_the_compiler(tmp_path):
    onnx.save(MODEL, path := tmp_path / "model.onnx")
    anyshape.compile(path)
    script = f"""
        import sys, anyshape
        assert "numpy" not in sys.modules
        print(anyshape.compile({str(path)!r})([[1, 2]], [[3, 4]])[1])
        print([name for name in ("anyshape.ir", "anyshape.codegen.llvm", "onnx", "ml_dtypes") if name in sys.modules])
    """
    assert run_python(script, prelude="").stdout == "[[3. 8.]]\n[]\n"


def test_a_compiled_program_describes_itself_and_travels(tmp_path):
    program = anyshape.compile(shutil.copy(LINEAR, tmp_path / "a módel.MLIR"), threads=2, shapes={"rows": (1, 4)})
    assert repr(program).startswith("<anyshape.Program main(x: float32[rows, 3]) -> (y: float32[rows, 2]), for ")
    program.save(tmp_path / "saved")
    for copy in (anyshape.load(tmp_path / "saved"), pickle.loads(pickle.dumps(program))):
        assert copy([[1, 2, 3]]).tolist() == [[2, 3]]
        with pytest.raises(InputError):
            copy(np.ones((5, 3), np.float32))
    with pytest.raises(CompileError, match=r"compiled already; open it with anyshape\.load"):
        anyshape.compile(tmp_path / "saved")


def test_compile_leaves_a_module_as_it_was():
    module = anyshape.parse(LINEAR.read_text())
    before = str(module)
    anyshape.compile(module)
    assert str(module) == before


def test_a_module_that_was_edited_badly_is_refused():
    module = anyshape.parse(LINEAR.read_text())
    terminator = module.functions[0].body.terminator
    terminator.set_operands(terminator.operands * 2)
    with pytest.raises(CompileError, match="but @main returns"):
        anyshape.compile(module)


@pytest.mark.parametrize(
    ("source", "message"),
    [(LINEAR.read_text(), r"anyshape\.parse"), ("nothing.mlir", "cannot read the file"), (7, "of type int")],
    ids=["text", "missing", "number"],
)
def test_what_is_no_model(source, message):
    with pytest.raises(CompileError, match=message):
        anyshape.compile(source)


def test_choosing_a_function():
    program = Program(artifact()._replace(functions=artifact().functions[1:3]))
    with pytest.raises(InputError, match="no main; choose one of its functions: tasks, meet"):
        program(1)
    with pytest.raises(InputError, match="no public function named other; the program has tasks, meet"):
        program["other"]
    assert Program(artifact()._replace(functions=artifact().functions[1:2]))(2, 5, -1).tolist() == [5, 5]


def test_inference_session():
    options = anyshape.SessionOptions(intra_op_num_threads=3, graph_optimization_level=99)
    with pytest.warns(UserWarning, match="ignores CUDAExecutionProvider"):
        session = anyshape.InferenceSession(
            MODEL.SerializeToString(), options, providers=[("CUDAExecutionProvider", {}), "CPUExecutionProvider"]
        )
    assert session.program.threads == 3
    assert session.get_inputs()[0] == ("a", "tensor(float)", ["n", 2])
    assert [output.name for output in session.get_outputs()] == ["sum", "product"]
    feeds = {"b": np.float32([[3, 4]]), "a": np.float32([[1, 2]])}
    assert np.array(session.run(None, feeds)).tolist() == [[[4, 6]], [[3, 8]]]
    assert np.array(session.run(["product"], feeds)).tolist() == [[[3, 8]]]
    with pytest.raises(InputError, match="no output named ratio; the model has sum, product"):
        session.run(["ratio"], feeds)
    with pytest.raises(InputError, match="no input named c"):
        session.run(None, {"a": feeds["a"], "c": feeds["b"]})
    with pytest.raises(CompileError, match="not an ONNX model"):
        anyshape.InferenceSession(b"\xff\xff")
