"""`anyshape run`, `compile`, `bench` and `check`."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from emitted_programs import artifact

import anyshape
from anyshape.cli.main import main

ECHO = "run emitted.anyshape --function echo_float32"
MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(autouse=True)
def _in_a_folder_of_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).parents[2] / "examples" / "linear.mlir", tmp_path)
    anyshape.Program(artifact()).save("emitted.anyshape")
    np.save("a=matrix.npy", MATRIX)
    np.savez("named.npz", scalar=np.float32(7), matrix=MATRIX, expected=MATRIX, notes={"by": None})
    np.savez("placed.npz", MATRIX, np.float32(7))
    np.savez("others.npz", image=MATRIX)
    Path("damaged.npz").write_bytes(Path("named.npz").read_bytes()[:200])


def call(command, status=0):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.mark.parametrize(
    "inputs",
    [
        "-i 2x3xf32=0,1,2,3,4,5 -i f32=7",
        "-i '2x3xf32=[0 1 2][3, 4., 5e0]' -i 7",
        "-i scalar=i8=7 -i a=matrix.npy",
        "-i matrix=a=matrix.npy -i scalar=7",
        "-i named.npz",
        "-i placed.npz",
    ],
)
def test_ways_to_give_inputs(inputs):
    assert call(f"{ECHO} {inputs}") == f"matrix: 2x3xf32\n{MATRIX}\nscalar: f32\n7.0\n"


def test_splat_and_empty_literals():
    assert call("run emitted.anyshape --function echo_bool -i 1x3xi1=true -i 0").count("True") == 3
    assert call("run emitted.anyshape -i 0xf32=") == "y: 0xf32\n[]\n"


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        (f"{ECHO} -i 2x3xf32=1,2 -i 1", 1, "2x3xf32 needs 6 elements, or one for all, but has 2"),
        (f"{ECHO} -i 1x3xf32=a,b,c -i 1", 1, "'a' is not a number"),
        (f"{ECHO} -i 1x3xi8=300 -i 1", 1, "cannot hold 300"),
        (f"{ECHO} -i 2x3xq8=1", 1, "is not a .npy or .npz file, a number, or a literal"),
        (f"{ECHO} -i {1 << 70}x3xf32=1", 1, "cannot be made"),
        (f"{ECHO} -i 1x3xf32=1", 1, "missing scalar"),
        (f"{ECHO} -i named.npz -i 1", 1, "too many inputs"),
        (f"{ECHO} -i named.npz -i scalar=1", 1, "scalar is given twice"),
        (f"{ECHO} -i others.npz", 1, "others.npz holds (image), but the inputs are (matrix, scalar)"),
        (f"{ECHO} -i damaged.npz", 1, "damaged.npz: the file is damaged"),
        (f"{ECHO} -i nothing.npy", 1, "nothing.npy: cannot read the file"),
        (f"{ECHO} -i named.npz -o nowhere/out.npz", 1, "nowhere/out.npz: No such file"),
        (f"{ECHO} -i named.npz -o out.npy", 2, "use .npz"),
        (f"{ECHO} --shape rows=1", 2, "compiled already"),
        ("run nothing.mlir", 1, "CompileError: nothing.mlir: cannot read the file"),
        ("run linear.mlir --shape rows=-1", 2, "'-1' is not a size"),
        ("run linear.mlir --shape rows=2 -i 1x3xf32=1", 1, "InputError"),
        ("compile linear.mlir --cpu pentium", 1, "unknown CPU"),
        ("bench emitted.anyshape", 1, "say which sizes to time: --shape n=A,B"),
        ("bench emitted.anyshape --shape m=1", 1, "no size named m; they have (n)"),
        ("check linear.mlir", 1, "there are no tests"),
    ],
)
def test_bad_input_gets_a_message(command, status, message):
    assert message in call(command, status)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_saved_results_can_be_inputs(dtype):
    echo = f"run emitted.anyshape --function echo_{dtype}"
    assert call(f"{echo} -i 1x3xi8=1,2,3 -i 4 -o out.npz") == ""
    assert call(f"{echo} -i out.npz") == call(f"{echo} -i 1x3xi8=1,2,3 -i 4")


def test_compile_then_run():
    assert call("compile linear.mlir --shape rows=..8") == ""
    call("run linear.anyshape -i 1x3xf32=1,2,3 -o y.npy")
    assert np.load("y.npy").tolist() == [[2, 3]]


@pytest.mark.parametrize(
    ("phase", "sign"),
    [("input", "linalg."), ("shapes", "linalg."), ("dispatch", "flow.dispatch.region"), ("llvm", "define i32")],
)
def test_compile_to_a_phase(phase, sign):
    assert sign in call(f"compile linear.mlir --compile-to={phase} -o -")


def test_bench_has_a_row_for_each_size():
    rows = [line.split() for line in call("bench emitted.anyshape --shape n=1,100 --seconds 0").splitlines()]
    assert [row[0] for row in rows] == ["n", "1", "100"]
    assert float(rows[1][1]) > 0


@pytest.mark.oracle
def test_bench_against_onnxruntime():
    pytest.importorskip("onnxruntime")
    text = '<ir_version: 9, opset_import: ["" : 17]> g (float[n] x) => (float[n] y) { y = Relu(x) }'
    onnx.save(onnx.parser.parse_model(text), "relu.onnx")
    head, row = call("bench relu.onnx --shape n=9 --seconds 0 --against onnxruntime").splitlines()
    assert head.endswith("largest difference")
    assert row.split()[-1] == "0"


@pytest.mark.parametrize(
    ("expectation", "passes"),
    [
        ("expect_almost_eq_const(%x, dense<[1.25, 0x7FC00000]> : tensor<2xf32>, atol 0.5) : tensor<2xf32>", True),
        ("expect_almost_eq_const(%x, dense<[1.25, 0x7FC00000]> : tensor<2xf32>) : tensor<2xf32>", False),
        (
            "expect_almost_eq_const(%x, dense<[0x7F800000, 0x7FC00000]> : tensor<2xf32>, rtol 0.5) : tensor<2xf32>",
            False,
        ),
        ("expect_eq(%x, %x) : tensor<2xf32>", True),
        ("expect_eq_const(%u, dense<[200, 0]> : tensor<2xui8>) : tensor<2xui8>", True),
        ("expect_all_true(%u) : tensor<2xui8>", False),
        ("expect_false(%i) : i32", False),
    ],
)
def test_check_in_a_loop(expectation, passes):
    Path("tests.mlir").write_text(f"""
        func.func @repeated() {{
          %x = util.unfoldable_constant dense<[1.0, 0x7FC00000]> : tensor<2xf32>
          %u = util.unfoldable_constant dense<[200, 0]> : tensor<2xui8>
          %zero = arith.constant 0 : i32
          %one = arith.constant 1 : i32
          %two = arith.constant 2 : i32
          scf.for %i = %zero to %two step %one : i32 {{
            check.{expectation}
          }}
          return
        }}
    """)
    printed = call("check tests.mlir", 0 if passes else 1)
    assert "ok   repeated" in printed if passes else "tests.mlir:9:13" in printed


def test_check():
    Path("tests.mlir").write_text("""
        func.func private @expect_twice(%x: tensor<2xf32>, %expected: tensor<2xf32>) {
          %y = arith.addf %x, %x : tensor<2xf32>
          check.expect_almost_eq(%y, %expected, atol 0.5) : tensor<2xf32>
          return
        }
        func.func @close() {
          %x = util.unfoldable_constant dense<[1.0, 2.0]> : tensor<2xf32>
          %expected = arith.constant dense<[2.0, 4.25]> : tensor<2xf32>
          call @expect_twice(%x, %expected) : (tensor<2xf32>, tensor<2xf32>) -> ()
          %one = arith.constant 1 : i32
          check.expect_true(%one) : i32
          return
        }
        func.func @wrong() {
          %constant = arith.constant dense<[1, 2]> : tensor<2xi32>
          %x = util.optimization_barrier %constant : tensor<2xi32>
          check.expect_all_true(%x) : tensor<2xi32>
          check.expect_eq_const(%x, dense<[1, 3]> : tensor<2xi32>) : tensor<2xi32>
          return
        }
    """)
    assert call("check tests.mlir", 1).splitlines() == [
        "ok   close",
        "FAIL wrong",
        "  tests.mlir:19:11: check.expect_eq_const: 1 of 2 elements differ; at [1] it is 2, expected 3",
        "1 passed, 1 failed",
    ]


def test_help_and_version():
    assert call("--version") == f"anyshape {anyshape.__version__}\n"
    for command in main.list_commands(None):
        assert command in call("--help")
        assert f"anyshape {command} " in call(f"{command} --help").partition("Example")[2]
