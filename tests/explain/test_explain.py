"""`anyshape explain`: what it finds out about a compile, and the page that it writes."""

import shlex
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from onnx_text import floats, model_of

import anyshape
from anyshape import pipeline
from anyshape.cli.main import main
from anyshape.explain import picture
from anyshape.explain.dataflow import Run, dataflow, runs_in
from anyshape.explain.memory import memory_plan
from anyshape.explain.page import render
from anyshape.explain.study import Study

TESTS = Path(__file__).parents[1]
LINEAR = TESTS.parent / "examples" / "linear.mlir"

LOOP = """
func.func @main(%x: tensor<?xf32>, %turns: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = math.exp %x : tensor<?xf32>
  %end = scf.for %i = %c0 to %turns step %c1 iter_args(%carried = %start) -> tensor<?xf32> {
    %next = arith.addf %carried, %x : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  %y = arith.negf %end : tensor<?xf32>
  return %y : tensor<?xf32>
}
"""


def layers(count):
    """Each multiplies by all of its own input, so none can fuse with the one before."""
    nodes = "".join(f"[product{k}] p{k} = MatMul(x{k}, x{k}) [relu{k}] x{k + 1} = Relu(p{k})" for k in range(count))
    return model_of(f"(float[96, 96] x0) => (float[96, 96] x{count}) {{ {nodes} }}")


def studied(source, *arguments):
    study = Study(source, None, lambda phase: None, is_timed=bool(arguments))
    if arguments:
        study.time(anyshape.Program(study.compile.artifact(), 2).default, arguments, 0)
    return study


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


def command(line, status=0):
    result = CliRunner().invoke(main, ["explain", *shlex.split(line)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_a_dispatch_names_its_ops_loops_and_steps():
    ((kind,),) = (body.kinds for body in studied(LINEAR).bodies())
    assert kind.origins == [[("line 9", "linalg.generic"), ("line 11", "linalg.generic")]]
    assert (kind.description.rows, *map(str, kind.description.steps)) == ("rows", "product[2 / 3]")
    assert kind.description.reads == ("f32[rows, 3]", "constant f32[3, 2]")
    assert kind.description.ending == "The function returns its result."


def test_equal_layers_are_folded_and_say_why_they_are_apart():
    (body,) = studied(layers(6)).bodies()
    repeated, last = dataflow(body)
    assert (repeated.run, last.run) == (Run(0, 1, 5), Run(5, 1, 1))
    assert [[fused.place for fused in site] for site in repeated.kind.origins] == [
        [f"product{k}", f"relu{k}"] for k in range(5)
    ]
    assert "could not join: a matrix product" in repeated.kind.description.ending
    assert [(tensor.name, tensor.readers) for tensor in repeated.arguments] == [("x0", [repeated])]
    assert [(tensor.readers, tensor.is_returned) for tensor in repeated.results] == [([last], False)]


@pytest.mark.parametrize(
    ("items", "runs"),
    [
        ("", []),
        ("ab", [(0, 1, 1), (1, 1, 1)]),
        ("xababa", [(0, 1, 1), (1, 2, 2), (5, 1, 1)]),
        ("aabaabaab", [(0, 3, 3)]),
    ],
)
def test_runs(items, runs):
    assert list(runs_in(items)) == runs


def test_edges_lead_into_and_out_of_a_loop():
    (body,) = studied(anyshape.parse(LOOP)).bodies()
    before, inside, after = dataflow(body)
    assert before.arguments[0].readers == [before, inside]
    assert (before.results[0].readers, inside.results[0].readers) == ([inside], [after])
    assert before.kind.description.ending.startswith("scf.for runs outside any kernel")
    assert [box.enclosing for box in picture.lay_out([before, inside, after], None).boxes] == ["", "scf.for", ""]


@pytest.mark.parametrize("turns", [0, 7])
def test_timers_count_launches_and_operations_as_they_happen(turns):
    study = studied(anyshape.parse(LOOP), floats(50), np.int64(turns))
    costs = list(study.timing.costs.values())
    assert [(cost.launches, cost.operations) for cost in costs] == [(1, 50), (turns, 50 * turns), (1, 50)]
    assert (costs[1].seconds > 0) == bool(turns)


def test_only_timed_code_differs_from_a_normal_compile():
    normal = pipeline.lower(LINEAR, "llvm")
    assert "clock_gettime" not in normal
    assert studied(LINEAR).phases["llvm"] == normal


def test_the_memory_plan_has_sizes_for_the_given_inputs():
    model = model_of("(float[m, 32] x) => (float[m, 32] y) { y = Softmax(x) }")
    study = studied(model, floats(5, 32))
    plan = memory_plan(*study.bodies(), study.arguments)
    assert [(group.numbers, [*map(str, group.sizes)], group.largest) for group in plan.slots] == [
        ([0], ["128 * m"], 640)
    ]
    assert plan.tenancies == [(0, 0, 0, "f32[m, 32]", True)]
    assert plan.scratch[0].per_row >= 128


def test_slots_are_reused_but_never_hold_two_tensors():
    (body,) = studied(layers(6)).bodies()
    tenancies = memory_plan(body, ()).tenancies
    held = [(stay.slot, launch) for stay in tenancies for launch in range(stay.first, stay.last + 1)]
    assert len(held) == len(set(held))
    assert len({stay.slot for stay in tenancies}) < len(tenancies) == 6


def test_the_fallback_is_shown_only_if_it_runs():
    model = model_of("(float[m] a, float[n] b) => (float[k] c) { c = Add(a, b) }")
    assert [body.is_idle_fallback for body in studied(model, floats(4), floats(4)).bodies()] == [False, True]
    assert "@main.general" in Page(render(study := studied(model, floats(4), floats(1)), "add", 2)).text
    assert [(body.has_run, body.is_idle_fallback) for body in study.bodies()] == [(False, False), (True, False)]


def test_names_stay_text(tmp_path):
    def hostile(role):
        return f"{role}</title></svg></pre><script>a()</script><img src=x onerror='a()'>\"&amp;{{{{7*7}}}}%d<!--"

    model = model_of("(float[n] x) => (float[n] y) { t = Exp(x) y = Softmax(t) }")
    (given,), (returned,), (first, second) = model.graph.input, model.graph.output, model.graph.node
    given.name = first.input[0] = hostile("input")
    returned.name = second.output[0] = hostile("output")
    given.type.tensor_type.shape.dim[0].dim_param = hostile("axis")
    first.name = hostile("node")
    onnx.save(model, path := tmp_path / "<b>&.onnx")
    command(f"'{path}' -i 3xf32=1 --seconds 0 -o {tmp_path}/report.html")
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    assert not {"script", "img", "b"} & set(page.tags)
    assert not [name for name, _ in page.attributes if name.startswith("on") or name == "src"]
    assert all(text in page.text for text in [path.name, *map(hostile, ["input", "output", "axis", "node"])])


def test_the_page_links_only_to_itself():
    html = render(studied(layers(3), floats(96, 96)), "layers", 2)
    page = Page(html)
    targets = {f"#{value}" for name, value in page.attributes if name == "id"}
    assert {value for name, value in page.attributes if name in ("href", "src")} <= targets
    assert "://" not in html
    assert all(part in page.text for part in ["GFLOP/s", "2 times in a row", "flow.dispatch.region", "define "])


def test_a_long_model_gives_a_bounded_page_without_its_weights(monkeypatch):
    monkeypatch.setattr(picture, "MOST_BOXES", 1)
    model = layers(200)
    model.graph.initializer.append(onnx.numpy_helper.from_array(floats(96, 96), "w"))
    model.graph.node[0].input[1] = "w"
    study = studied(model)
    page = Page(render(study, "layers", None))
    assert max(map(len, study.phases["input"].splitlines())) < 1000
    assert "The picture leaves out 2 more" in page.text
    assert "more lines: see anyshape compile --compile-to=input" in page.text
    assert page.tags.count("article") == 3


@pytest.mark.parametrize("name", ["for_grows_tensor", "forall_shared_out_dims", "if_branches_differ_in_shape"])
def test_timers_leave_results_alone(name):
    study = Study(TESTS / "programs" / f"{name}.mlir", None, lambda phase: None, is_timed=True)
    function = anyshape.Program(study.compile.artifact(), 2).default
    with np.load(TESTS / "programs" / f"{name}.1.npz") as data:
        study.time(function, arguments := [data[f"arg{k}"] for k in range(len(function.inputs))], 0)
        results = function(*arguments)
        np.testing.assert_allclose(results[0] if isinstance(results, tuple) else results, data["out0"], 1e-5, 1e-6)
    assert "Dataflow" in render(study, name, 2)


def test_a_written_slice_depends_on_the_tensor_around_it():
    (body,) = studied(TESTS / "programs" / "overlapping_slice_updates.mlir").bodies()
    nodes = dataflow(body)
    assert sum(node.sites[0].is_copy for node in nodes) > 1
    assert all(tensor.readers or tensor.is_returned for node in nodes for tensor in node.results)


def test_the_size_of_the_weights_is_known_after_timing():
    study = studied(LINEAR, floats(2, 3))
    assert study.weight_bytes == len(anyshape.compile(LINEAR).artifact.weights) > 0


def test_a_program_without_kernels():
    module = anyshape.parse("func.func @main(%x: i32) -> i32 { return %x : i32 }")
    assert "launches no kernel" in render(studied(module, np.int32(1)), "scalar", 2)


def test_the_table():
    assert command(f"{LINEAR}") == "#  count  [shared loops] steps\n0      1  [rows] product[2 / 3]\n"
    heading, row, totals = command(f"{LINEAR} --shape rows=4 -i 4x3xf32=1 --seconds 0").splitlines()
    assert "GFLOP/s" in heading
    assert "100.0%" in row
    assert "medians of 3 calls" in totals


def test_bad_use(tmp_path):
    assert "InputError" in command(f"{LINEAR} -i 4x2xf32=1", status=1)
    assert "CompileError" in command(f"{tmp_path}/missing.onnx", status=1)
    assert "No such file" in command(f"{LINEAR} -o {tmp_path}/missing/report.html", status=1)
    anyshape.compile(LINEAR).save(tmp_path / "saved.anyshape")
    assert "give the model" in command(f"{tmp_path}/saved.anyshape", status=2)
