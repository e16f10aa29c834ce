import subprocess
import sys
from pkgutil import resolve_name

import pytest

from anyshape.cli.opt import main
from anyshape.cli.passes import PASSES

TWICE = """func.func @f(%x: i32) -> (i32, tensor<3xi8>) {
  %zero = arith.constant 0 : i32
  %table = arith.constant dense<[1, 2, 3]> : tensor<3xi8>
  %0 = arith.addi %x, %zero : i32
  return %0, %table : i32, tensor<3xi8>
}
"""
BROKEN = "func.func @g() {\n\t%0 = arith.addi %a, %a : i32\n  return\n}\n"


@pytest.fixture
def opt(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*flags, text=TWICE):
        (tmp_path / "in.mlir").write_text(text)
        return main([*flags, "in.mlir"]), *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("flag", "folds"),
    [
        ("--canonicalize", True),
        ("-canonicalize", True),
        ("-canonicalize=test-convergence top-down=true", True),
        ("--pass-pipeline=builtin.module(func.func(cse, canonicalize{test-convergence}), symbol-dce)", True),
        ("-pass-pipeline=builtin.module(any(canonicalize))", True),
        ("--pass-pipeline=builtin.module(util.func(canonicalize))", False),
        ("--pass-pipeline=builtin.module()", False),
    ],
)
def test_ways_to_name_a_pass(opt, flag, folds):
    status, output, errors = opt(flag)
    assert (status, errors, "arith.addi" not in output) == (0, "", folds)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--cse=fast"], "no option 'fast'"),
        (["--pass-pipeline=builtin.module(nothing)"], "'nothing' is not a pass"),
        (["--pass-pipeline=builtin.module(cse"], "lacks a ')'"),
        (["--pass-pipeline=cse"], "builtin.module(...)"),
        (["--pass-pipeline=" + "any(" * 2000], "the limit of"),
        (["--pass-pipeline=builtin.module(func.func(inline))"], "runs on a builtin.module"),
        (["--pass-pipeline=builtin.module()", "--cse"], "cannot be used together"),
        (["-o", "no/such/folder"], "cannot write"),
    ],
)
def test_bad_flags(opt, flags, cause):
    status, _, errors = opt(*flags)
    assert status == 1 and cause in errors


def test_an_error_shows_its_line_and_leaves_no_output(opt, tmp_path):
    status, _, errors = opt("-o", "out.mlir", text=BROKEN)
    assert (
        errors
        == "in.mlir:2:18: error: use of undeclared value '%a'\n\t%0 = arith.addi %a, %a : i32\n\t                ^\n"
    )
    assert status == 1 and not (tmp_path / "out.mlir").exists()


def test_output_file(opt, tmp_path):
    assert opt("-o", "out.mlir") == (0, "", "")
    assert (tmp_path / "out.mlir").read_text() == opt()[1]


def test_split_parts_stand_alone_and_keep_their_line_numbers(opt):
    status, output, errors = opt("--split-input-file", text="// -----\n".join([TWICE, BROKEN, TWICE]))
    assert (status, output.count("func.func @f"), output.count("// -----")) == (1, 2, 2)
    assert errors.startswith("in.mlir:9:18: error:")


@pytest.mark.parametrize(
    ("comment", "complaint"),
    [
        ("expected-error @+2 {{undeclared value}}", ""),
        ("expected-error-re @+2 {{value '{{%[a-z]}}'}}", ""),
        ("expected-error @below {{undeclared value}}", "was not produced"),
        ("expected-error @+2 {{something else}}", "was not produced"),
        ("nothing", "unexpected error"),
    ],
)
def test_verify_diagnostics(opt, comment, complaint):
    status, _, errors = opt("--verify-diagnostics", text=f"// {comment}\n{BROKEN}")
    assert status == bool(errors) == bool(complaint) and complaint in errors


def test_printing_flags(opt):
    assert '"arith.addi"(' in opt("--mlir-print-op-generic")[1]
    assert "dense_resource<__elided__>" in opt("--mlir-elide-elementsattrs-if-larger=2")[1]
    assert "dense<[1, 2, 3]>" in opt("--mlir-elide-elementsattrs-if-larger", "3")[1]


def test_reports_go_to_standard_error(opt):
    assert opt("--cse", "--canonicalize", "--mlir-print-ir-after-all")[2].count("IR Dump After") == 2
    assert "canonicalize" in opt("--canonicalize", "--mlir-timing")[2]
    assert opt("--canonicalize", "--trace-rewrites")[2].startswith("in.mlir:4:8: remark: ")


def test_help_lists_every_pass_and_each_exists(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    shown = capsys.readouterr().out
    assert all(f"--{name}" in shown and resolve_name(known.target) for name, known in PASSES.items())


def test_standard_input_and_no_heavy_imports():
    script = (
        "import sys; from anyshape.cli.opt import main; main(); assert not {'numpy', 'llvmlite'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, "--canonicalize"], input=TWICE, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "return %arg0" in done.stdout
