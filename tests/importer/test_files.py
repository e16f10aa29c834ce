"""Files and models that are damaged, incomplete or unsupported, and external data."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_text import assert_close, floats, interpreted, model_of

import anyshape
from anyshape import CompileError
from anyshape.onnx.importer import import_model
from anyshape.onnx.support import op_table

WEIGHTS = floats(3, 100)
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1200\n"


def linear():
    model = model_of("(float[n, 3] x) => (y) <float[1] b = {1.0}> { t = MatMul(x, w) y = Add(t, b) }")
    model.graph.initializer.append(numpy_helper.from_array(WEIGHTS, "w"))
    return model


@pytest.fixture
def external(tmp_path):
    (tmp_path / "model").mkdir()
    onnx.save(linear(), path := tmp_path / "model" / "linear.onnx", save_as_external_data=True, location="weights.bin")
    return path


def assert_is_linear(source):
    assert_close(interpreted(source, floats(2, 3)), [floats(2, 3) @ WEIGHTS + 1])


def assert_refused(source, message):
    with pytest.raises(CompileError, match=message):
        import_model(source)


def test_weights_in_the_file(tmp_path):
    onnx.save(linear(), tmp_path / "a model.onnx")
    assert_is_linear(str(tmp_path / "a model.onnx"))


def test_an_upper_case_extension(tmp_path):
    onnx.save(model_of("(float[n] x) => (y) { y = Neg(x) }"), path := tmp_path / "A MODEL.ONNX")
    assert anyshape.compile(path)([1]) == -1


def test_external_weights(external):
    assert_is_linear(external)


def test_a_model_and_its_weights_may_both_be_links(external, tmp_path):
    for file in external.parent.iterdir():
        (tmp_path / "snapshot").mkdir(exist_ok=True)
        (tmp_path / "snapshot" / file.name).symlink_to(file)
    assert_is_linear(tmp_path / "snapshot" / external.name)


def test_every_truncation_is_reported(tmp_path):
    data = linear().SerializeToString()
    for length in range(1, data.rindex(b"local") - 4, 7):
        (tmp_path / "cut.onnx").write_bytes(data[:length])
        assert_refused(tmp_path / "cut.onnx", "truncated")


@pytest.mark.parametrize(("text", "message"), [("", "empty"), (LFS_POINTER, "git lfs pull"), ("<html>", "not an ONNX")])
def test_what_is_no_model(tmp_path, text, message):
    (tmp_path / "m.onnx").write_text(text)
    assert_refused(tmp_path / "m.onnx", message)


def test_a_missing_file(tmp_path):
    assert_refused(tmp_path / "absent.onnx", "absent.onnx: cannot read the file")


def test_damaged_external_data(external):
    weights = external.with_name("weights.bin")
    weights.write_bytes(weights.read_bytes()[:-1])
    assert_refused(external, "'weights.bin' is truncated")
    weights.write_text(LFS_POINTER)
    assert_refused(external, "weights.bin: this is a Git LFS pointer")
    weights.unlink()
    assert_refused(external, r"\(w\): the external data file 'weights.bin' is missing")
    assert_refused(onnx.load(external, load_external_data=False), "pass the model's path")


@pytest.mark.parametrize("location", ["../weights.bin", "{}/weights.bin", "link.bin"])
def test_external_data_stays_in_the_folder(external, tmp_path, location):
    external.with_name("link.bin").symlink_to(external.with_name("weights.bin").rename(tmp_path / "weights.bin"))
    model = onnx.load(external, load_external_data=False)
    model.graph.initializer[1].external_data[0].value = location.format(tmp_path)
    external.write_bytes(model.SerializeToString())
    assert_refused(external, "outside the model's folder")


def test_everything_unsupported_is_listed_at_once():
    model = model_of("""(string[n] words, bool c) => (y) {
        [first] a = com.example.Fused(words)  [second] b = com.example.Fused(a)  [narrow] d = Cast<to=17>(b)
        y = If<then_branch = g() => (t) { [inner] t = StringConcat(a, b) },
               else_branch = h() => (e) { e = Identity(d) }>(c) }""")
    with pytest.raises(CompileError) as caught:
        import_model(model)
    assert [line.strip() for line in str(caught.value).splitlines()[1:]] == [
        "type string: words",
        "op com.example.Fused: first, second",
        "type float8e4m3fn: narrow",
        "op StringConcat: inner",
    ]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("y = Add(x, nowhere)", "nothing defines 'nowhere'"),
        ("y = Add(x, y)", "nothing defines 'y'"),
        ("y = Add(x)", "cannot take 1 inputs"),
        ("y = Add(x, i)", "has type int64, but an earlier one has float"),
        ("y = Sqrt(i)", "cannot be of type int64"),
        ("y = Add(x, z)", "needs sizes that are equal or 1, to broadcast, but has 3 and 4"),
        ("y = MatMul(x, z)", "but has 3 and 4"),
        ("y = Softmax<axis=2>(x)", "axis 2 is out of range for rank 2"),
        ("y = Concat(x, x)", "'axis' is missing"),
        ("y = Relu<slope=1>(x)", "no attribute 'slope'"),
        ("y = Softmax<axis=1.0>(x)", "has to be of type INT"),
        ("y = DepthToSpace<blocksize=2>(x)", "do not fit DepthToSpace"),
        ("y = ReduceSum(x, i)", "needs its axes to be constant"),
        ('y = Pad<mode="mirror">(z, i)', "'mirror' is not one of"),
        ("y, extra = Relu(x)", "has 1 results here, not 2"),
    ],
)
def test_a_bad_node_is_named(node, message):
    model = model_of(f"(float[n, 3] x, float[4] z, int64[2] i) => (y) {{ [culprit] {node} }}")
    assert_refused(model, f"^culprit: .*{re.escape(message)}")


def test_an_input_needs_a_rank():
    assert_refused(model_of("(float[] x) => (y) { y = Neg(x) }"), "^x: the input has no rank")


def test_an_old_opset_is_refused_where_it_differs():
    assert_refused(model_of("(float[n] x) => (y) { y = Add(x, x) }", opset=6), "(?s)Add in opset 6.*version_converter")
    assert_close(interpreted(model_of("(float[n] x) => (y) { y = Neg(x) }", opset=6), floats(2)), [-floats(2)])


def test_a_function_that_calls_itself():
    functions = '<domain: "local", opset_import: ["local": 1]> F (x) => (y) { y = local.F(x) }'
    assert_refused(model_of("(float[n] x) => (y) { y = local.F(x) }", functions=functions), "nest more than")


def test_random_damage_gives_nothing_but_compile_errors(tmp_path):
    model = model_of("""(float[n, 2, 5] x) => (y) <float[2, 2, 1] w = {1, 2, 3, 4}, int64[2] s = {0, -1}> {
        c = Conv<strides=[2]>(x, w)  p = MaxPool<kernel_shape=[2]>(c)  r = Reshape(p, s)  y = Softmax<axis=1>(r) }""")
    random, data, refused = np.random.default_rng(0), model.SerializeToString(), 0
    for _ in range(500):
        damaged = bytearray(data)
        damaged[random.integers(len(data))] = random.choice([0, 1, 2, 3, 127, random.integers(256)])
        (tmp_path / "m.onnx").write_bytes(damaged)
        try:
            str(import_model(tmp_path / "m.onnx"))
        except CompileError:
            refused += 1
    assert 0 < refused < 500


def test_the_manual_has_the_current_table_of_ops():
    page = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
    if f"up to opset {onnx.defs.onnx_opset_version()}" not in page:
        pytest.skip("the table is for another release of the onnx package")
    assert op_table() in page, "paste in the result of anyshape.onnx.support.op_table()"
