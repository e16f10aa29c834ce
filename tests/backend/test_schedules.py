"""Which stages share a step or take Winograd's method, and that they are still right."""

import numpy as np
import pytest
from differential import check_native, tiny_caches
from onnx import numpy_helper
from onnx_text import floats, interpreted, model_of

import anyshape
from anyshape import pipeline
from anyshape.explain.study import Study
from anyshape.formulas.indices import Loop
from anyshape.formulas.nodes import Buffer, Load
from anyshape.ir.types import f32
from anyshape.schedule.prefetching import with_prefetches
from anyshape.schedule.steps import Nest


def steps_of(model):
    kinds = [kind for body in Study(model, None, lambda phase: None, is_timed=False).bodies() for kind in body.kinds]
    return [step for kind in kinds for step in kind.description.steps]


@pytest.mark.parametrize(("axis", "steps"), [(1, 1), (0, 2)])
def test_a_reduction_rides_on_its_terms_only_along_their_last_axis(axis, steps):
    model = model_of(f"""(float[m, n] x) => (float[m, n] y, float[?] z) <int64[1] axes = {{{axis}}}> {{
        y = Exp(x)
        z = ReduceSum<keepdims = 0>(y, axes)
    }}""")
    assert len(steps_of(model)) == steps
    inputs = [floats(*shape) for shape in [(0, 5), (3, 0), (1, 1), (37, 101), (70, 1100)]]
    check_native(model, [([x], interpreted(model, x)) for x in inputs], [1e-5, 1e-5])


@pytest.mark.parametrize(("channels", "is_transformed"), [(16, True), (4, False)])
def test_grouped_convolutions_take_winograd_only_if_the_groups_are_wide(channels, is_transformed):
    model = model_of(f"""(float[n, {3 * channels}, h, w] x) => (float[n, ?, h, w] y) {{
        y = Conv<group = 3, pads = [1, 1, 1, 1]>(x, filters)
    }}""")
    model.graph.initializer.append(numpy_helper.from_array(floats(3 * channels, channels, 3, 3), "filters"))
    assert (f"tensor<6x6x3x{channels}x{channels}xf32>" in pipeline.lower(model, "dispatch")) == is_transformed
    inputs = [floats(n, 3 * channels, h, w) for n, h, w in [(1, 1, 1), (2, 9, 14)]]
    check_native(model, [([x], interpreted(model, x)) for x in inputs], [1e-5])
    inputs[1][0, 0, 4, 4] = np.nan
    (wanted,) = interpreted(model, inputs[1])
    np.testing.assert_array_equal(np.isnan(anyshape.compile(model, cache=False)(inputs[1])), np.isnan(wanted))


@pytest.mark.parametrize("is_across_rows", [False, True])
def test_a_step_fetches_for_the_first_only_if_its_vectors_lie_along_rows(is_across_rows):
    row, column = Loop(32), Loop(32)
    buffers = [Buffer(k, f32, role) for k, role in enumerate(["input", "scratch", "result"])]
    given, held, result = (Load(f32, buffer, (row * 32 + column,)) for buffer in buffers)
    first = Nest((row,), (column,), (), (held,), (given,), (), column)
    second = Nest((row,), (column,), (), (result,), (held,), (), row if is_across_rows else column)
    assert with_prefetches([first, second])[1].fetched == (() if is_across_rows else (given,))


@pytest.mark.parametrize("channels", [16, 21])
@pytest.mark.parametrize(("taps", "stride"), [(3, 1), (5, 2)])
def test_channels_last_depthwise_convolution(channels, taps, stride):
    model = model_of(f"""(float[n, h, w, {channels}] x) => (float[n, ?, ?, {channels}] y) {{
        planes = Transpose<perm = [0, 3, 1, 2]>(x)
        mixed = Conv<group = {channels}, pads = {[taps // 2] * 4}, strides = {[stride] * 2}>(planes, filters)
        y = Transpose<perm = [0, 2, 3, 1]>(mixed)
    }}""")
    model.graph.initializer.append(numpy_helper.from_array(floats(channels, 1, taps, taps), "filters"))
    assert [step.columns for step in steps_of(model)] == [str(channels)]
    inputs = [floats(n, h, w, channels) for n, h, w in [(1, 1, 1), (0, 3, 3), (2, 9, 14), (1, 40, 67)]]
    check_native(model, [([x], interpreted(model, x)) for x in inputs], [1e-5])


@pytest.mark.parametrize("channels", [32, 48])
def test_a_group_norm_between_convolutions(channels):
    model = model_of(f"""(float[n, {channels}, h, w] x) => (float[n, {channels}, h, w] y)
        <int64[3] grouped = {{0, 8, -1}}, float[8] scale = {{1, 2, 3, 4, 5, 6, 7, 8}}> {{
        mixed = Conv<pads = [1, 1, 1, 1]>(x, filters)
        shape = Shape(mixed)
        groups = Reshape(mixed, grouped)
        normal = InstanceNormalization(groups, scale, scale)
        image = Reshape(normal, shape)
        y = Conv<pads = [1, 1, 1, 1]>(image, filters)
    }}""")
    model.graph.initializer.append(numpy_helper.from_array(floats(channels, channels, 3, 3), "filters"))
    assert f"tensor<6x6x8x{channels // 8}x{channels}xf32>" in pipeline.lower(model, "dispatch")
    inputs = [floats(n, channels, h, w) for n, h, w in [(1, 1, 1), (2, 9, 14)]]
    check_native(model, [([x], interpreted(model, x)) for x in inputs], [1e-5])


@pytest.mark.parametrize(
    ("channels", "features", "is_product"), [(16, 1, False), (16, 3, False), (16, 5, True), (17, 3, True)]
)
def test_few_features_are_summed_along_the_channels(channels, features, is_product):
    model = model_of(f"""(float[n, {channels}, h, w] x) => (float[n, {features}, ?, ?] y) {{
        y = Conv<pads = [1, 1, 1, 1]>(x, filters)
    }}""")
    model.graph.initializer.append(numpy_helper.from_array(floats(features, channels, 4, 2), "filters"))
    assert any(step.kind == "product" for step in steps_of(model)) == is_product
    inputs = [floats(n, channels, h, w) for n, h, w in [(1, 4, 2), (0, 5, 5), (2, 19, 40)]]
    check_native(model, [([x], interpreted(model, x)) for x in inputs], [1e-5])


def test_attention_over_the_pixels_of_an_image_is_one_chain():
    model = model_of("""(float[n, h, w, 32] x) => (float[n, ?, 32] y) <int64[3] flat = {0, -1, 32}> {
        active = Relu(x)
        tokens = Reshape(active, flat)
        keys = Transpose<perm = [0, 2, 1]>(tokens)
        scores = MatMul(tokens, keys)
        chances = Softmax(scores)
        y = MatMul(chances, tokens)
    }""")
    (body, *_) = Study(model, None, lambda phase: None, is_timed=False).bodies()
    assert any([step.kind for step in kind.description.steps].count("product") == 2 for kind in body.kinds)
    inputs = [floats(n, h, w, 32) for n, h, w in [(1, 1, 1), (2, 9, 14)]]
    check_native(model, [([x], interpreted(model, x)) for x in inputs], [1e-5])


@pytest.mark.parametrize(("element", "dtype"), [("float", "float32"), ("double", "float64"), ("int8", "int8")])
def test_a_large_result_is_stored_around_the_caches(element, dtype):
    model = model_of(f"({element}[m, n] x, {element}[m, 1] z) => ({element}[m, n] y) {{ y = Sub(x, z) }}")
    calls = [[(floats(m, size) * 9).astype(dtype) for size in (n, 1)] for m, n in [(1, 1), (5, 64), (3, 70001)]]
    with tiny_caches():
        text = pipeline.lower(model, "llvm", cpu="x86-64-v3")
        assert "nontemporal" in text
        assert "fence" in text
        check_native(model, [([x, z], [x - z]) for x, z in calls], [0])


@pytest.mark.parametrize(("shape", "cpu"), [("9, 640", "x86-64-v3"), ("m, n", "aarch64")])
def test_a_result_that_stays_in_the_caches_needs_no_fence(shape, cpu):
    text = pipeline.lower(model_of(f"(float[{shape}] x) => (float[{shape}] y) {{ y = Neg(x) }}"), "llvm", cpu=cpu)
    assert "nontemporal" not in text
    assert "fence" not in text


def test_rows_that_merge_are_not_cut_at_a_short_loop():
    (step,) = steps_of(model_of("(float[n, 16] x) => (float[n, 16] y) { y = Exp(x) }"))
    assert not step.columns


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize("activation", ["Relu", "Identity"])
def test_a_resize_between_convolutions_stays_channels_last(mode, activation):
    model = model_of(f"""(float[n, 16, h, w] x) => (float[n, 16, ?, ?] y) <float[4] scales = {{1, 1, 2, 1.5}}> {{
        mixed = Conv<pads = [1, 1, 1, 1]>(x, filters)
        active = {activation}(mixed)
        grown = Resize<mode = "{mode}">(active, , scales)
        y = Conv<pads = [1, 1, 1, 1]>(grown, filters)
    }}""")
    model.graph.initializer.append(numpy_helper.from_array(floats(16, 16, 3, 3), "filters"))
    assert sum(step.kind == "transposition" for step in steps_of(model)) == 2
    inputs = [floats(n, 16, h, w) for n, h, w in [(1, 1, 1), (2, 5, 6)]]
    check_native(model, [([x], interpreted(model, x)) for x in inputs], [1e-5])


@pytest.mark.parametrize(("features", "is_turned"), [(20, True), (3, False)])
def test_a_product_turns_its_tiles_over_only_if_they_are_wide(features, is_turned):
    model = model_of(f"(float[n, 5, h, w] x) => (float[n, {features}, ?, ?] y) {{ z = Conv(x, filters) y = Relu(z) }}")
    model.graph.initializer.append(numpy_helper.from_array(floats(features, 5, 1, 2), "filters"))
    assert pipeline.lower(model, "dispatch").count("flow.dispatch.region") == 1
    assert (steps_of(model)[-1].kind == "transposition") == is_turned
    inputs = [floats(n, 5, h, w) for n, h, w in [(1, 1, 2), (3, 4, 9), (2, 19, 70)]]
    check_native(model, [([x], interpreted(model, x)) for x in inputs], [1e-5])


def test_a_product_of_any_proportions():
    model = model_of("""(float[m, k] a, float[n, k] b) => (float[m, n] y, float[m, ?] z) {
        t = Transpose(b)
        y = MatMul(a, t)
        z = MatMul(y, b)
    }""")
    sizes = [
        (m, k, n)
        for m in (1, 31)
        for k, n in [(128, 1), (2048, 4), (4100, 1), (1100, 4), (133, 5), (1, 128), (3, 600), (0, 2)]
    ]
    calls = [[floats(m, k), floats(n, k)] for m, k, n in [*sizes, (200, 70, 127)]]
    check_native(model, [(call, interpreted(model, *call)) for call in calls], [1e-5, 1e-5])


@pytest.mark.parametrize(("count", "columns"), [(2, ""), (3, ""), (4, ""), (16, "16")])
def test_only_a_short_last_axis_is_woven_from_vectors(count, columns):
    model = model_of(f"(float[n, 1] x, float[{count}] scales) => (float[n, {count}] y) {{ y = Mul(x, scales) }}")
    assert [step.columns for step in steps_of(model)] == [columns]
    calls = [[floats(n, 1), floats(count)] for n in (0, 1, 37, 10000)]
    check_native(model, [([x, scales], [x * scales]) for x, scales in calls], [0])


def test_windows_inside_an_image_and_at_its_edges():
    model = model_of("""(float[n, 2, h, w] x, float[2, 1, 7, 7] filters) => (float[n, 2, ?, ?] y, float[n, 2, ?, ?] z) {
        y = Conv<group = 2, pads = [3, 3, 3, 3]>(x, filters)
        z = MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(x)
    }""")
    calls = [[floats(1, 2, h, w), floats(2, 1, 7, 7)] for h, w in [(1, 1), (8, 35), (9, 131)]]
    check_native(model, [(call, interpreted(model, *call)) for call in calls], [1e-5, 0])


def test_a_table_is_not_chained_to_a_reader_that_it_would_reorder():
    for axis, dispatches in [(0, 1), (1, 2)]:
        model = model_of(f"""(float[m, n] x) => (float[?, ?] y) <int64[2] pads = {{2, 3}}> {{
            axes = Constant<value_ints = [{axis}]>()
            y = Pad<mode = "reflect">(x, pads, , axes)
        }}""")
        assert pipeline.lower(model, "dispatch").count("flow.dispatch.region") == dispatches
        x = floats(70, 90)
        check_native(model, [([x], [np.pad(x, [(2, 3) if k == axis else (0, 0) for k in range(2)], "reflect")])], [0])


@pytest.mark.parametrize(("scale", "bytes_each"), [(1, 2), (17, 2), (0.1, 4)])
def test_an_embedding_is_stored_narrow_only_if_that_is_exact(scale, bytes_each):
    table = (np.arange(500 * 70).reshape(500, 70) % 101 * scale).astype(np.float32)
    model = model_of("(int64[n] ids) => (float[n, 70] y) { y = Gather(table, ids) }")
    model.graph.initializer.append(numpy_helper.from_array(table, "table"))
    assert len(pipeline.build(model, cpu="x86-64-v3").weights) // table.size == bytes_each
    ids = np.array([499, 0, -3, 77])
    check_native(model, [([ids], [table[ids]])], [0])
