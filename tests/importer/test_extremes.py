"""Operands that are extreme or wrong, and known only at run time."""

import numpy as np
import pytest
from onnx import numpy_helper
from onnx_text import assert_close, floats, ints, model_of

import anyshape
from anyshape import CompileError, InputError, RunError

MOST = 2**63 - 1


def compiled(graph):
    return anyshape.Program(anyshape.compile(model_of(graph), cache=False).artifact, guard_pages=True)


@pytest.mark.parametrize("step", [MOST, -MOST, -MOST - 1])
@pytest.mark.parametrize("is_constant", [True, False])
def test_a_slice_with_the_longest_steps(step, is_constant):
    given, constant = ("", f", int64[1] step = {{{step}}}") if is_constant else (", int64[1] step", "")
    program = compiled(f"""(float[n] x, int64[1] a, int64[1] b{given}) => (y) <int64[1] axis = {{0}}{constant}> {{
        part = Slice(x, a, b, axis, step)  y = Concat<axis = 0>(part, x) }}""")
    x = floats(5)
    for a, b in [(0, 3), (0, 1), (-1, 0), (2, 2)]:
        assert_close([program(x, [a], [b], *[[step]] * (not is_constant))], [np.append(x[a:b:step], x)])


def test_a_range_may_be_far_from_zero_but_must_not_overflow():
    program = compiled("(int64 a, int64 b, int64 c) => (y) { y = Range(a, b, c) }")
    assert program(MOST - 5, MOST, 2).tolist() == [*range(MOST - 5, MOST, 2)]
    for bounds in [(0, 0, -MOST - 1), (-(2**62), MOST, 2**62)]:
        with pytest.raises(RunError, match=r"Range.*overflow"):
            program(*bounds)


def test_the_mean_of_integers_does_not_wrap():
    assert compiled("(int32[n] x) => (y) { y = ReduceMean(x) }")([2**31 - 1, 2**31 - 4]).tolist() == [2**31 - 3]


def test_a_resize_keeps_a_nan_in_its_own_image():
    program = compiled('(float[n, w] x, float[2] scales) => (y) { y = Resize<mode = "linear">(x, , scales) }')
    np.testing.assert_array_equal(program([[1, 1], [np.nan, 1]], [1, 2])[0], [1] * 4)


BRANCHES = "then_branch = a() => (p) { p = Neg(x) }, else_branch = b() => (q) { q = Abs(x) }"


@pytest.mark.parametrize(
    ("inputs", "node", "arguments", "message"),
    [
        ("float[k] low", "Clip(x, low)", [[0, 1]], "one element"),
        ("bool[k] c", f"If<{BRANCHES}>(c)", [[True, False]], "one element"),
        ("float a, float b", "Range(a, a, b)", [1, 0], "a step other than 0"),
        ("float a, float b", "Range(a, b, a)", [1, np.nan], "finite bounds"),
        ("float[2] s", "Resize(x, , s)", [[1, -1]], "positive scales"),
        ("float[2] s", "Resize(x, , s)", [[1, np.nan]], "positive scales"),
        ("int64[2] s", "Reshape(x, s)", [[-1, -1]], "at most one -1"),
        ("int64[2] s", "Reshape(x, s)", [[1, -2]], "no size below -1"),
        ("int64[k] lengths", "ReverseSequence(x, lengths)", [[-1]], "out of range"),
    ],
)
def test_a_bad_operand_is_an_error(inputs, node, arguments, message):
    program = compiled(f"(float[m, n] x, {inputs}) => (y) {{ y = {node} }}")
    with pytest.raises((InputError, RunError), match=message):
        program([[1]], *arguments)


def test_a_branch_that_must_fail_is_an_error_only_if_it_is_taken():
    program = compiled("""(bool c, float[2] x) => (y) <int64 far = {5}> {
        y = If<then_branch = a() => (p) { p = Gather(x, far) }, else_branch = b() => (q) { q = Abs(x) }>(c) }""")
    assert program(False, [-1, 2]).tolist() == [1, 2]
    with pytest.raises(RunError, match="needs an index within its axis"):
        program(True, [-1, 2])


def test_a_loop_may_read_its_state_once_that_has_grown():
    program = compiled("""(int64 turns) => (y) <float[0] none = {}, int64[1] last = {-1}, int64 zero = {0}> {
        y = Loop<body = turn(int64 i, bool go, float[k] seen) => (go, more) {
            is_later = Greater(i, zero)
            next = If<then_branch = a() => (p) { top = Gather(seen, last)  p = Add(top, top) },
                      else_branch = b() => (q) { q = Constant<value = float[1] {1}>() }>(is_later)
            more = Concat<axis = 0>(seen, next)
        }>(turns, , none) }""")
    assert_close([program(4)], [ints(1, 2, 4, 8, dtype="float32")])


@pytest.mark.parametrize("turns", [2, 3])
def test_a_scan_output_must_keep_its_shape(turns):
    program = compiled("""(float[n] x, int64 turns) => (last, all) {
        last, all = Loop<body = turn(int64 i, bool go, float[k] seen) => (go, more, seen) {
            more = Concat<axis = 0>(seen, x)
        }>(turns, , x) }""")
    with pytest.raises(RunError, match="keep its shape"):
        program([1, 2], turns)


@pytest.mark.parametrize(
    "graph",
    [
        f"(float[{', '.join(f'n{k}' for k in range(400))}] x) => (y) {{ y = Relu(x) }}",
        "(float[n] x, int64[400] s) => (y) { y = Reshape(x, s) }",
        f"(float[n] x) => (y) <int64[32] axes = {{{', '.join(map(str, range(32)))}}}> {{ y = Unsqueeze(x, axes) }}",
    ],
    ids=["input", "reshape", "result"],
)
def test_ranks_have_a_limit(graph):
    with pytest.raises(CompileError, match="over the limit of 32"):
        compiled(graph)


def test_a_nearest_resize_by_a_fifth_takes_every_fifth_pixel():
    program = compiled("""(float[n] x) => (y) <float[1] scale = {0.2}> {
        y = Resize<mode = "nearest", coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">(x, , scale)
    }""")
    assert program(range(20)).tolist() == [0, 5, 10, 15]


def test_arithmetic_on_a_few_known_integers_wraps_like_any_other():
    factor, x = 6364136223846793005, ints(12345, 2**32 + 5)
    program = compiled(f"""(int64[2] x, float[n] z) => (hashed, narrow, is_above)
        <int64[1] first = {{101}}, int64 factor = {{{factor}}}, int64 base = {{1000}}, int64 most = {{{MOST}}}> {{
        all = Concat<axis = 0>(first, x)  mixed = Mul(all, factor)  hashed = Mod(mixed, base)
        narrow = Cast<to = 6>(all)  size = Shape(z)  is_above = Greater(size, most) }}""")
    whole = np.append(101, x)
    assert_close(program(x, [1, 2]), [whole * factor % 1000, whole.astype(np.int32), np.array([False])])


def test_a_hash_of_a_size_wraps():
    program = compiled("""(float[n] x) => (y) <int64 factor = {16777213}, int64 base = {1000}> {
        n = Shape(x)  square = Mul(n, n)  fourth = Mul(square, square)  mixed = Mul(fourth, factor)
        y = Mod(mixed, base) }""")
    assert_close([program(floats(3000))], [ints(3000) ** 4 * 16777213 % 1000])


def test_an_empty_batch_stays_empty_beside_a_size_from_data():
    program = compiled("""(float[w, b] x, int64[1] half) => (y) <int64[2] times = {1, 2}> {
        batch = Shape<start = 1>(x)  both = Concat<axis = 0>(batch, half)
        shape = Mul(both, times)  y = Reshape(x, shape) }""")
    assert program(floats(4, 0), [2]).shape == (0, 4)


def test_a_cast_of_a_constant_saturates_as_at_run_time():
    program = compiled("""(float[3] x) => (y, z) <float[3] fixed = {3e9, -1, 2.5}> {
        y = Cast<to = 2>(x)  z = Cast<to = 2>(fixed) }""")
    assert [y.tolist() for y in program([3e9, -1, 2.5])] == [[255, 0, 2]] * 2


def test_a_long_exponent_keeps_its_parity():
    assert compiled("(float[n] x, int64[n] k) => (y) { y = Pow(x, k) }")([-1], [2**24 + 1]) == -1


@pytest.mark.parametrize(("aligned", "grid"), [(0, [[-0.5, 0], [0.5, 0]]), (1, [[-1, 0], [1, 0]])])
def test_an_affine_grid_for_one_image_of_one_row(aligned, grid):
    program = compiled(f"(float[n, 2, 3] t, int64[4] s) => (y) {{ y = AffineGrid<align_corners = {aligned}>(t, s) }}")
    assert program([[[1, 0, 0], [0, 1, 0]]], [1, 1, 1, 2]).tolist() == [[grid]]


def test_a_count_whose_own_length_is_dynamic():
    values, _ = compiled("(float[n] x, int64[m] k) => (y, at) { y, at = TopK(x, k) }")([1, 3, 2], [2])
    assert values.tolist() == [3, 2]


def test_a_convolution_with_subnormal_weights():
    model = model_of("(float[n, 32, h, w] x) => (y) { active = Relu(x)  y = Conv(active, filters) }")
    model.graph.initializer.append(numpy_helper.from_array(np.full((32, 32, 3, 3), 2.0**-149, np.float32), "filters"))
    y = anyshape.compile(model)(np.full((1, 32, 66, 66), 2.0**110, np.float32))
    assert (y == 32 * 9 * 2.0**-39).all()


@pytest.mark.parametrize(("taps", "stride", "dilation"), [(3, 2, 1), (2, 3, 1), (3, 4, 2), (4, 2, 3)])
def test_an_infinity_reaches_only_its_own_outputs_of_a_transposed_convolution(taps, stride, dilation):
    x, w = np.float32([1, np.inf, 2, 3]), np.arange(1, taps + 1)
    program = compiled(f"""(float[1, 1, n] x) => (y) <float[1, 1, {taps}] w = {{{", ".join(map(str, w))}}}> {{
        y = ConvTranspose<strides = [{stride}], dilations = [{dilation}]>(x, w) }}""")
    wanted = np.zeros(3 * stride + (taps - 1) * dilation + 1)
    np.add.at(wanted, np.add.outer(np.arange(4) * stride, np.arange(taps) * dilation), np.outer(x, w))
    np.testing.assert_array_equal(program([[x]])[0, 0], wanted)


def test_hardmax_of_an_empty_axis():
    assert compiled("(float[m, n] x) => (y) { y = Hardmax(x) }")(floats(2, 0)).shape == (2, 0)


def test_a_minus_one_that_is_chosen_by_a_size():
    program = compiled("""(float[m, n] x) => (y) <int64[1] rest = {-1}, int64[1] one = {1}> {
        rows = Shape<end = 1>(x)  width = Shape<start = 1>(x)  is_tall = Greater(rows, one)
        length = Where(is_tall, rest, width)  y = Reshape(x, length) }""")
    assert [program(floats(rows, 4)).shape for rows in (1, 3)] == [(4,), (12,)]


def test_one_scale_of_dynamic_length_for_a_vector():
    assert compiled("(int8[n] x, float[k] s) => (y) { y = DequantizeLinear(x, s) }")([2, 4], [0.5]).tolist() == [1, 2]
    program = compiled("""(int8[n] a, float[k] s, int8[n, m] b) => (y) <int8 zero = {0}, float one = {1}> {
        y = QLinearMatMul(a, s, zero, b, one, zero, one, zero) }""")
    assert program([2, 4], [0.5], [[1, 0], [1, 1]]).tolist() == [3, 2]
