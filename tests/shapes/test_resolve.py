"""Signatures, bounds, the wording of errors, and the lazy analysis."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import anyshape
from anyshape.cli import opt
from anyshape.cli.main import main
from anyshape.dialects import parse, scf, tensor
from anyshape.errors import CompileError, InputError
from anyshape.interpret.interpreter import interpret
from anyshape.ir import Builder
from anyshape.ir.verifier import verify
from anyshape.shapes import Shapes, resolve_shapes
from anyshape.symbolic.conditions import less

V = "tensor<?xf32>"
CACHE = f"""
func.func @main(
    %past: {V} {{anyshape.name = "past", anyshape.axes = ["old"]}},
    %step: {V} {{anyshape.name = "step", anyshape.axes = ["new"]}},
    %mask: {V} {{anyshape.name = "{{mask}}"}}) -> ({V} {{anyshape.name = "out"}}) {{
  %all = tensor.concat dim(0) %past, %step : ({V}, {V}) -> {V}
  %out = arith.mulf %all, %mask : {V} loc("Mul_7")
  return %out : {V}
}}"""


def function_of(body, arguments=f"%x: {V}"):
    return f"""func.func @main({arguments}) {{
      %c0 = arith.constant 0 : index
      %c4 = arith.constant 4 : index
      {body}
      return
    }}"""


def refusal(text, *shapes, bounds=None):
    module = parse(text)
    resolve_shapes(module, bounds)
    with pytest.raises(InputError) as caught:
        interpret(module, "main", [np.zeros(shape, np.float32) for shape in shapes])
    return str(caught.value)


def test_signature():
    signature = resolve_shapes(parse(CACHE))["main"]
    assert signature.inputs == (("past", ("old",)), ("step", ("new",)), ("{mask}", ("old + new",)))
    assert signature.outputs == (("out", ("old + new",)),)


def test_a_name_used_twice_makes_nothing_equal():
    text = CACHE.replace('["new"]', '["old"]')
    assert resolve_shapes(parse(text))["main"].outputs == (("out", ("old + step.0",)),)


def test_bounds():
    assert resolve_shapes(parse(CACHE), {"new": 1})["main"].inputs[1:] == (("step", (1,)), ("{mask}", ("old + 1",)))
    message = refusal(CACHE, 9, 1, 10, bounds={"past.0": (None, 8)})
    assert message == "past has shape (9,), but the shapes option needs its axis 0 to be at most 8"


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ({"olde": 1}, "no size named olde: its dynamic sizes are old, new"),
        ({"old": -1}, "old cannot be -1"),
        ({"old": "3"}, "an int or a pair"),
        ({"old": (5, 2)}, "the shapes option needs"),
    ],
)
def test_bad_bounds(bounds, message):
    with pytest.raises(CompileError, match=message):
        resolve_shapes(parse(CACHE), bounds)


def test_message_for_a_sum():
    message = refusal(CACHE, 3, 2, 4)
    assert message == "{mask} has shape (4,), but Mul_7 needs its axis 0 to be old + new, where old is 3 and new is 2"


def test_compiled_code_runs_the_entry_checks():
    program = anyshape.compile(parse(CACHE))
    with pytest.raises(InputError, match="Mul_7 needs its axis 0 to be old"):
        program(*(np.zeros(size, np.float32) for size in (3, 2, 4)))


def test_message_for_a_multiple():
    body = f"""%n = tensor.dim %x, %c0 : {V}
      %rows = arith.divui %n, %c4 : index
      %y = tensor.expand_shape %x [[0, 1]] output_shape [%rows, 4] : {V} into tensor<?x4xf32>"""
    assert "the expand_shape on line 6 needs its axis 0 to be a multiple of 4" in refusal(function_of(body), 6)


def test_the_sizes_of_an_empty_array_are_limited():
    cube = "tensor<?x?x?xf32>"
    body = f"""%c1 = arith.constant 1 : index
      %n = tensor.dim %x, %c1 : {cube}
      %y = tensor.empty(%n, %n) : tensor<?x?xf32>"""
    text = function_of(body, f"%x: {cube}")
    assert "its axis 2 may be at most 1099511627776" in refusal(text, (0, 1, 2**41))
    assert "arg0.1 * arg0.1 may be at most" in refusal(text, (0, 2**32, 1))


def test_a_contradiction_names_both_sources():
    body = f"""%four = tensor.cast %x : {V} to tensor<4xf32>
      %open = tensor.cast %four : tensor<4xf32> to {V}
      %five = tensor.cast %open : {V} to tensor<5xf32>"""
    with pytest.raises(CompileError, match=r"needs arg0.0 == 5") as caught:
        resolve_shapes(parse(function_of(body)))
    ((place, note),) = caught.value.notes
    assert (caught.value.location.line, place.line) == (6, 4) and "needs arg0.0 == 4" in note


def test_a_contradiction_in_a_branch_is_left_to_the_run():
    body = f"""%four = tensor.cast %x : {V} to tensor<4xf32>
      scf.if %c {{ %five = tensor.cast %x : {V} to tensor<5xf32> }}"""
    module = parse(function_of(body, f"%x: {V}, %c: i1"))
    resolve_shapes(module)
    assert interpret(module, "main", [np.zeros(4, np.float32), False]) == []


def test_the_analysis_relearns_the_entry_checks_and_reuses_values():
    module = parse(CACHE)
    resolve_shapes(module)
    (function,) = module.functions
    shapes, (past, step, mask) = Shapes(function), function.body.arguments
    (total,) = shapes.shape(mask)
    assert total == shapes.shape(past)[0] + shapes.shape(step)[0]
    builder, count = Builder.before(function.body.terminator), len(function.body.ops())
    assert shapes.size(shapes.materialize(total, builder)) == total and len(function.body.ops()) == count
    branch = scf.build_if(builder, shapes.materialize(less(total, 5), builder), lambda _: ())
    third = shapes.materialize(total // 3, Builder.before(branch.then_region.terminator))
    assert third.op.block is function.body and shapes.materialize(total // 3, builder) is third
    verify(module)


def test_long_chains_need_no_recursion():
    module = parse(function_of(""))
    (function,) = module.functions
    builder, value = Builder.before(function.body.terminator), function.body.arguments[0]
    for _ in range(3000):
        value = builder.value(tensor.Concat, dim=0, inputs=[value, function.body.arguments[0]])
    assert str(Shapes(function).shape(value)[0]) == "3001 * arg0.0"


def test_report(tmp_path):
    (path := tmp_path / "cache.mlir").write_text(CACHE)
    text = CliRunner().invoke(main, ["shapes", str(path)]).output
    assert "old + new == {mask}.0  Mul_7" in text and "tensor.concat  f32[old + new]" in text
    data = json.loads(CliRunner().invoke(main, ["shapes", str(path), "--json", "--shape", "new=2"]).output)
    assert data["functions"][0]["outputs"] == [{"name": "out", "type": "f32", "shape": ["old + 2"]}]


@pytest.mark.oracle
@pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="mlir-opt-22 is not installed")
@pytest.mark.parametrize(
    "case", sorted(Path(__file__).parents[1].glob("filecheck/shapes/*.mlir")), ids=lambda case: case.name
)
def test_upstream_accepts_the_output(case, capsys):
    assert not opt.main([str(case), "--split-input-file", "--anyshape-resolve-shapes=check-limits"])
    subprocess.run(["mlir-opt-22", "--split-input-file"], input=capsys.readouterr().out, text=True, check=True)
