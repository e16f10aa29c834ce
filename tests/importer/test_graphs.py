"""Whole graphs: signatures, shapes, broadcasting, control flow, functions and random numbers."""

import numpy as np
import onnx
import pytest
from onnx_text import assert_close, floats, interpreted, ints, model_of

import anyshape
from anyshape.dialects import cf, linalg, scf, tensor
from anyshape.onnx.importer import import_model

ADD = model_of("(float[n, 3] a, float[n, m] b) => (float[n, 3] sum) { sum = Add(a, b) }")


def test_signature_keeps_names_and_signedness():
    program = anyshape.compile(model_of("(uint8[batch, 2] x) => (uint8[batch, 2] y) { y = Max(x, x) }"))
    assert [(x.name, str(x.dtype), x.shape) for x in (*program.inputs, *program.outputs)] == [
        ("x", "uint8", ("batch", 2)),
        ("y", "uint8", ("batch", 2)),
    ]
    assert_close([program(x=ints([200, 3], dtype="uint8"))], [ints([200, 3], dtype="uint8")])


def test_either_dynamic_size_may_be_one():
    program = anyshape.compile(ADD)
    for rows, other_rows, columns in [(4, 4, 3), (1, 4, 3), (4, 1, 1), (0, 1, 3), (1, 1, 1)]:
        a, b = floats(rows, 3), floats(other_rows, columns)
        assert_close([program(a, b)], [a + b])
    with pytest.raises(anyshape.InputError):
        program(floats(2, 3), floats(3, 3))


def test_a_size_that_may_be_broadcast_to_a_static_one_stays_dynamic():
    model = model_of("(float[3] a, float[m] b) => (sum, negated) { sum = Add(a, b)  negated = Neg(b) }")
    program = anyshape.compile(model, shapes={"m": (0, 8)})
    assert [x.shape for x in program.outputs] == [(3,), ("m",)]
    assert [y.tolist() for y in program([1, 2, 3], [1])] == [[2, 3, 4], [-1]]


def test_a_broadcast_is_checked_once():
    module = import_model(model_of("(float[n] a, float[m] b) => (y) { s = Add(a, b) t = Mul(s, b) y = Sub(a, t) }"))
    assert len(module.find(cf.Assert)) == 1


def test_shape_subgraphs_dissolve():
    model = model_of("""(float[b, s, 12] x) => (y) <int64[1] rest = {-1}, int64[1] two = {2}> {
        lead = Shape<end=2>(x)  width = Shape<start=2>(x)  half = Div(width, two)
        shape = Concat<axis=0>(lead, rest, half)  y = Reshape(x, shape) }""")
    module = import_model(model)
    assert not module.find(linalg.Generic) and not module.find(cf.Assert)
    assert [op.result.ranked.shape for op in module.find(tensor.ExpandShape)] == [(None, None, 2, 6)]
    assert interpreted(model, floats(0, 5, 12))[0].shape == (0, 5, 2, 6)


def test_a_product_of_many_sizes_from_data():
    model = model_of("(float[a, b, c, d] x, int64[8] p, int64[2] s) => (y) { t = Pad(x, p) y = Reshape(t, s) }")
    x = floats(2, 3, 1, 2)
    found = anyshape.compile(model)(x, ints(1, 0, 2, 0, 0, 1, 0, 1), ints(-1, 3))
    assert_close([found], [np.pad(x, [(1, 0), (0, 1), (2, 0), (0, 1)]).reshape(-1, 3)])


def test_constant_subgraphs_give_static_parameters():
    model = model_of(
        "(float[n, 3] x) => (y) <float[1] f = {1.7}> { g = Floor(f) k = Cast<to=7>(g) y = ReduceMax(x, k) }"
    )
    assert_close(interpreted(model, floats(2, 3)), [floats(2, 3).max(1, keepdims=True)])


def test_stale_declarations_and_node_order_do_not_matter():
    model = model_of("(float[n] x) => (int64[7, 7] y) <float[2, 2] t> { y = Neg(t) t = Abs(x) }")
    assert_close(interpreted(model, floats(3)), [-abs(floats(3))])


def test_an_input_with_an_initializer_is_a_constant():
    model = model_of("(float[n] x, float[1] w = {2.0}) => (y) { y = Mul(x, w) }")
    assert_close(interpreted(model, floats(3)), [2 * floats(3)])


def test_local_functions_take_attributes_and_defaults():
    functions = """<domain: "local", opset_import: ["": 21]>
        Leak <slope: float = 0.5> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }"""
    model = model_of("(float[n] x) => (y) { t = local.Leak(x) y = local.Leak<slope=0.25>(t) }", functions=functions)
    assert_close(interpreted(model, ints(-8, 8, dtype="float32")), [ints(-1, 8, dtype="float32")])


def test_branches_may_differ_in_size():
    program = anyshape.compile(
        model_of("""(bool c, float[n] x) => (y) {
        y = If<then_branch = g() => (t) { t = Concat<axis=0>(x, x) }, else_branch = h() => (e) { e = Neg(x) }>(c) }""")
    )
    x = floats(3)
    assert_close([program(True, x), program(False, x)], [np.tile(x, 2), -x])


SQUEEZE_IF_ONE = """(float[n, m] x) => ({}) <int64[1] one = {{1}}> {{ m = Shape<start=1>(x) c = Equal(m, one)
    y = If<then_branch = g() => (t) {{ t = Squeeze(x, one) }}, else_branch = h() => (e) {{ e = Identity(x) }}>(c) }}"""


@pytest.mark.parametrize(("declared", "fits", "misfits"), [("float[n] y", 1, 2), ("float[n, m] y", 2, 1)])
def test_the_declared_rank_picks_between_branches_of_different_ranks(declared, fits, misfits):
    model = model_of(SQUEEZE_IF_ONE.format(declared))
    assert interpreted(model, floats(3, fits))[0].ndim == fits
    with pytest.raises(anyshape.Error, match="branches differ in rank"):
        interpreted(model, floats(3, misfits))


def test_a_known_condition_leaves_no_branch():
    assert not import_model(model_of(SQUEEZE_IF_ONE.format("y").replace("[n, m] x", "[n, 1] x"))).find(scf.If)


def test_a_loop_may_grow_its_state_and_stop_early():
    program = anyshape.compile(
        model_of("""(int64 most, float[n] x) => (y, sums) <bool yes = {1}, int64 cap = {20}> {
        y, sums = Loop<body = g(int64 i, bool c, s) => (more, t, sum) {
            t = Concat<axis=0>(s, x)  n = Size(t)  more = Less(n, cap)  sum = ReduceSum<keepdims=0>(t)
        }>(most, yes, x) }""")
    )
    x = np.ones(3, "float32")
    for most, steps in [(0, 0), (2, 2), (2**63 - 1, 6)]:
        assert_close(program(most, x), [np.tile(x, steps + 1), np.arange(6, 3 * steps + 6, 3, "float32")])


def test_scan_runs_along_any_axis_in_either_direction():
    model = model_of("""(float[n] s, float[n, t] x) => (last, all) {
        last, all = Scan<num_scan_inputs=1, scan_input_axes=[1], scan_input_directions=[1], scan_output_axes=[-1],
            body = g(a, b) => (c, d) { c = Add(a, b) d = Identity(c) }>(s, x) }""")
    x = floats(2, 5)
    assert_close(interpreted(model, np.zeros(2, "float32"), x), [x.sum(1), x[:, ::-1].cumsum(1)])


def test_random_numbers_are_fresh_in_each_call_and_node():
    nodes = "a = RandomNormalLike<mean=3.0, scale=2.0>(x) b = RandomUniformLike(x) c = RandomUniformLike(x)"
    program = anyshape.compile(model_of(f"(float[n] x) => (a, b, c) {{ {nodes} }}"))
    (a, b, c), again = (program(floats(20_000)) for _ in range(2))
    np.testing.assert_allclose([a.mean(), a.std(), b.mean(), b.var()], [3, 2, 1 / 2, 1 / 12], rtol=0.04)
    assert b.min() >= 0 and b.max() < 1
    assert abs(np.corrcoef([a, b, c, *again]) - np.eye(6)).max() < 0.05


def test_a_seed_fixes_the_numbers_but_not_across_iterations():
    model = model_of("""(int64 n) => (y) <bool yes = {1}> { y = Loop<body = g(int64 i, bool c) => (d, r) {
        d = Identity(c)  r = RandomUniform<shape=[4], seed=1.0>() }>(n, yes) }""")
    (first,), (second,) = (interpreted(model, np.array(3)) for _ in range(2))
    assert np.array_equal(first, second) and len(np.unique(first)) == 12


def test_multinomial_and_dropout_follow_their_probabilities():
    model = model_of("""(float[1, 3] p, float[n] x) => (k, y) <float r = {0.25}, bool yes = {1}> {
        l = Log(p)  k = Multinomial<sample_size=9000, seed=2.0>(l)  y = Dropout<seed=3>(x, r, yes) }""")
    k, y = interpreted(model, ints([0.2, 0, 0.8], dtype="float32"), np.full(9000, 3, "float32"))
    np.testing.assert_allclose(np.bincount(k[0]) / 9000, [0.2, 0, 0.8], rtol=0.07)
    assert set(y) == {0, 4} and abs((y == 0).mean() - 0.25) < 0.02


def test_an_index_out_of_range_names_the_node():
    model = model_of("(float[n, 2] table, int64[k] i) => (y) { [lookup] y = Gather(table, i) }")
    with pytest.raises(anyshape.RunError, match="lookup"):
        anyshape.compile(model)(floats(3, 2), ints(0, 3))


def test_the_model_is_left_unchanged():
    copy = onnx.ModelProto.FromString(ADD.SerializeToString())
    import_model(ADD)
    assert copy == ADD
