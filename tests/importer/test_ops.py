"""Each family of lowerings against the onnx package's reference, with dynamic sizes."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from onnx_text import assert_close, floats, interpreted, ints, model_for

import anyshape


def case(nodes, opset=21, **arrays):
    name = nodes.splitlines()[-1].split("= ", 1)[1].replace("<", "(").split("(")[0].strip()
    return pytest.param(nodes, {key: np.asarray(array) for key, array in arrays.items()}, opset, id=name)


def codes(*shape, dtype="uint8"):
    return np.random.default_rng(shape).integers(0, 256, shape).astype(dtype)


def f32(*numbers):
    return ints(*numbers, dtype="float32")


IMAGE = floats(2, 4, 7, 6)
AXIS_1 = "k = Constant<value_ints=[1]>()\n"
SPECIAL = f32(-np.inf, -2.5, -0.0, 0.5, 1.5, np.inf, np.nan)
HALF, U8 = np.float32(0.5), np.uint8(130)
BOXES = np.abs(floats(2, 12, 4)).cumsum(-1)

CASES = [
    *(
        case(f"y = {op}(x)", x=SPECIAL)
        for op in ("Round", "Sign", "IsNaN", "Relu", "Sigmoid", "IsInf<detect_negative=0>")
    ),
    *(
        case(f"y = {op}(x)", x=floats(9))
        for op in ("Selu", "Celu<alpha=2.0>", "Mish", "Shrink<bias=0.25>", "HardSwish")
    ),
    case('y = Gelu<approximate="tanh">(x)', x=floats(9, dtype="float16")),
    case("y = Div(a, b)", a=ints(-7, 7, -7), b=ints(2, -2, -2)),
    case("y = Div(a, b)", a=codes(5), b=U8),
    case("y = Mod(a, b)", a=ints(-7, 7, -7, 6), b=ints(2, -2, -2, -3)),
    case("y = Mod<fmod=1>(a, b)", a=floats(6), b=HALF),
    case("y = Pow(a, b)", a=ints(2, -3, 5), b=ints(10, 3, 0)),
    case("y = Max(a, b, c)", a=floats(3, 1), b=floats(1, 4), c=floats(4)),
    case("y = Less(a, b)", a=codes(8), b=U8),
    case('y = BitShift<direction="RIGHT">(a, b)', a=codes(3), b=ints(0, 3, 7, dtype="uint8")),
    case("y = Cast<to=1>(a)", a=ints(2**63, 1, dtype="uint64")),
    case("y = Clip<min=-0.5, max=0.25>(x)", 7, x=floats(9)),
    case("y = PRelu(x, s)", x=IMAGE, s=floats(4, 1, 1)),
    case("y = Range(a, b, c)", a=np.int64(9), b=np.int64(-2), c=np.int64(-3)),
    case("y = Range(a, b, c)", a=HALF, b=np.float32(3), c=HALF),
    case("y = EyeLike<k=1>(x)", x=floats(3, 5)),
    case("y = Trilu<upper=0>(x, k)", x=floats(2, 3, 5), k=np.int64(1)),
    case("y = OneHot<axis=0>(i, n, v)", i=ints(0, -1, 2), n=np.int64(4), v=ints(3, 7)),
    case("y = Reshape(x, s)", x=IMAGE, s=ints(0, -1, 3)),
    case("y = Slice<starts=[1, -4], ends=[100, -1], axes=[1, 3]>(x)", 9, x=IMAGE),
    case(AXIS_1 + "y = Slice(x, a, b, k, s)", x=IMAGE, a=ints(-1), b=ints(-9), s=ints(-2)),
    case("a, b, c = Split<axis=2, num_outputs=3>(x)", x=IMAGE),
    case("y = Tile(x, n)", x=floats(2, 3), n=ints(2, 3)),
    *(
        case(f'y = Pad<mode="{mode}">(x, p)', x=floats(3, 4), p=ints(1, 3, 2, 0))
        for mode in ("edge", "reflect", "wrap")
    ),
    case('y = DepthToSpace<blocksize=2, mode="CRD">(x)', x=IMAGE),
    case("y = SpaceToDepth<blocksize=2>(x)", x=floats(1, 2, 4, 6)),
    *(case(f"{AXIS_1}y = Reduce{op}(x, k)", x=IMAGE) for op in ("Mean", "L2", "Prod", "LogSumExp<keepdims=0>")),
    case(AXIS_1 + "y = ReduceMax(x, k)", x=floats(3, 0)),
    case("y = ArgMin<axis=1, select_last_index=1>(x)", x=ints([3, 1, 1], [0, 2, 0])),
    case("k = Constant<value_int=1>()\ny = CumSum<exclusive=1, reverse=1>(x, k)", x=IMAGE),
    *(case(f"y = {op}<axis=1>(x)", x=IMAGE) for op in ("Softmax", "LogSoftmax", "Hardmax")),
    case("y, m, r = LayerNormalization<axis=2>(x, s, b)", x=IMAGE, s=floats(7, 6), b=floats(6)),
    case("y = RMSNormalization(x, s)", 23, x=IMAGE, s=floats(6)),
    case("y = GroupNormalization<num_groups=2>(x, s, s)", x=IMAGE, s=floats(4)),
    case("y = BatchNormalization(x, s, s, s, v)", x=IMAGE, s=floats(4), v=f32(1, 2, 3, 4)),
    case("y = MatMul(a, b)", a=floats(2, 1, 3, 4), b=floats(5, 4, 2)),
    case("y = MatMul(a, b)", a=floats(4), b=floats(5, 4, 2)),
    case("y = Gemm<transA=1, transB=1, alpha=0.5>(a, b, c)", a=floats(4, 3), b=floats(5, 4), c=floats(3, 1)),
    case('y = Einsum<equation="...ij,jk,k->i...">(a, b, c)', a=floats(2, 3, 4), b=floats(4, 5), c=floats(5)),
    case('y = Einsum<equation="ii">(a)', a=floats(4, 4)),
    case("y = Det(x)", x=floats(2, 4, 4)),
    case("y = Conv<group=2, strides=[2, 1], pads=[1, 0, 2, 1], dilations=[1, 2]>(x, w)", x=IMAGE, w=floats(6, 2, 3, 2)),
    case('y = Conv<auto_pad="SAME_LOWER", strides=[2]>(x, w, b)', x=floats(1, 2, 9), w=floats(3, 2, 4), b=floats(3)),
    case("y = ConvTranspose<strides=[3, 2], pads=[1, 0, 0, 1], dilations=[2, 1]>(x, w)", x=IMAGE, w=floats(4, 2, 3, 4)),
    case("y = Col2Im<strides=[2, 1]>(x, s, b)", x=floats(1, 8, 6), s=ints(4, 4), b=ints(2, 2)),
    case("y, i = MaxPool<kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1>(x)", x=IMAGE),
    case("y = AveragePool<kernel_shape=[3, 3], pads=[1, 1, 1, 1]>(x)", x=IMAGE),
    case("y = GatherND<batch_dims=1>(x, i)", x=IMAGE, i=ints([[3, -1]], [[0, 2]])),
    case("y = GatherElements<axis=1>(x, i)", x=floats(2, 3), i=ints([2, -3], [1, 1])),
    case("y = ReverseSequence(x, n)", x=floats(4, 3), n=ints(4, 1, 2)),
    case('y = ScatterND<reduction="add">(x, i, u)', x=floats(4, 3), i=ints([1], [-1], [1]), u=floats(3, 3)),
    case("y = ScatterElements<axis=1>(x, i, u)", x=floats(2, 4), i=ints([3], [-4]), u=floats(2, 1)),
    case("y = NonZero(x)", x=IMAGE > 1),
    case("y = Compress<axis=1>(x, c)", x=IMAGE, c=[True, False, True]),
    case("y, i = TopK<axis=0>(x, k)", x=codes(33, 2) // 32, k=ints(20)),
    *(case("y, i = TopK<largest=0>(x, k)", x=np.round(floats(3, 40)), k=ints(k)) for k in (1, 7, 40)),
    *(case("y, i = TopK(x, k)", x=codes(2, n, dtype="int32"), k=ints(k)) for n in (15, 160, 203) for k in (1, 3)),
    case("y, i = TopK(x, k)", x=np.stack([np.arange(64), np.zeros(64), -np.arange(64)]), k=ints(17)),
    case("k = Constant<value_int=3>()\ny = CumSum(x, k)", x=IMAGE),
    case("y, i, j, n = Unique<axis=0, sorted=0>(x)", x=codes(12, 2) // 128),
    case("y = NonMaxSuppression(b, s, n, t)", b=BOXES, s=floats(2, 2, 12), n=ints(4), t=f32(0.2)),
    case("y = QuantizeLinear<axis=0>(x, s, z)", x=floats(2, 9), s=f32(0.01, 0.5), z=codes(2, dtype="int8")),
    case("y = DequantizeLinear<block_size=2>(x, s)", x=codes(2, 4), s=floats(2, 2)),
    case("y, s, z = DynamicQuantizeLinear(x)", x=IMAGE),
    case(
        "y = MatMulInteger(a, b, p, q)", a=codes(2, 3, 70), b=codes(70, 4, dtype="int8"), p=U8, q=codes(4, dtype="int8")
    ),
    case("y = ConvInteger<group=2, pads=[1, 1]>(x, w, p, p)", x=codes(1, 4, 6), w=codes(6, 2, 3), p=U8),
    case("y = QLinearMatMul(a, s, z, b, s, z, t, z)", a=codes(3, 5), b=codes(5, 2), s=HALF, z=U8, t=np.float32(77)),
    case(
        "y, h = LSTM<hidden_size=2>(x, w, r, b)",
        x=floats(5, 2, 3),
        w=floats(1, 8, 3),
        r=floats(1, 8, 2),
        b=floats(1, 16),
    ),
    case(
        "y, h = GRU<hidden_size=2, linear_before_reset=1>(x, w, r, b)",
        x=floats(5, 2, 3),
        w=floats(1, 6, 3),
        r=floats(1, 6, 2),
        b=floats(1, 12),
    ),
    *(
        case(f'y = Resize<mode="{mode}", axes=[2, 3]>(x, , , n)', x=IMAGE, n=ints(10, 5))
        for mode in ("nearest", "linear", "cubic")
    ),
    *(
        case(
            f"s = Constant<value_floats=[1.0, 1.0, 3.0, 2.0]>()\n"
            f'y = Resize<coordinate_transformation_mode="{coordinates}", nearest_mode="{rounding}">(x, , s)',
            x=IMAGE,
        )
        for coordinates in ("asymmetric", "half_pixel", "pytorch_half_pixel")
        for rounding in ("floor", "round_prefer_floor", "round_prefer_ceil")
    ),
    case('y = Resize<mode="linear", antialias=1, axes=[2]>(x, , s)', x=IMAGE, s=f32(0.4)),
    case('y = GridSample<padding_mode="reflection">(x, g)', x=IMAGE, g=floats(2, 3, 2, 2)),
    case("y = RoiAlign<output_height=2, output_width=2>(x, r, i)", x=IMAGE, r=BOXES[0, :2], i=ints(1, 0)),
    case("y = DeformConv(x, w, o)", x=floats(1, 2, 4, 4), w=floats(3, 2, 2, 2), o=floats(1, 8, 3, 3)),
    case("y = DFT<onesided=1>(x, n)", x=floats(2, 6, 1), n=np.int64(8)),
    case("y = STFT(x, n, w)", x=floats(1, 20, 1), n=np.int64(3), w=floats(8)),
    case(
        "s = SequenceConstruct(a, b)\nt = SequenceInsert(s, a)\ny = ConcatFromSequence<axis=0>(t)",
        a=floats(2),
        b=floats(3),
    ),
    case("y = MeanVarianceNormalization(x)", x=IMAGE),
]


@pytest.mark.parametrize(("nodes", "arrays", "opset"), CASES)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_matches_the_reference(nodes, arrays, opset):
    model = model_for(nodes, arrays, opset)
    assert_close(interpreted(model, *arrays.values()), ReferenceEvaluator(model).run(None, arrays))


@pytest.mark.oracle
@pytest.mark.parametrize(("nodes", "arrays", "opset"), CASES)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_native_code_matches_the_reference(nodes, arrays, opset):
    model = model_for(nodes, arrays, opset)
    found = anyshape.compile(model)(**arrays)
    assert_close(found if isinstance(found, tuple) else [found], ReferenceEvaluator(model).run(None, arrays))


def test_old_softmax_covers_all_later_axes():
    powers = np.exp(IMAGE)
    found = interpreted(model_for("y = Softmax<axis=2>(x)", {"x": IMAGE}, 11), IMAGE)
    assert_close(found, [powers / powers.sum((2, 3), keepdims=True)])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("k", [0, 2, 7])
def test_top_k_puts_nan_first_and_takes_both_zeros_as_equal(dtype, k):
    arrays = {"x": np.array([-0.0, np.inf, 0, -np.nan, -1, np.nan, -np.inf], dtype), "k": ints(k)}
    _, found = interpreted(model_for("y, i = TopK(x, k)", arrays), *arrays.values())
    assert found.tolist() == [3, 5, 1, 0, 2, 4, 6][:k]


def test_negative_pads_cut():
    arrays = {"x": f32(1, 2, 3, 4), "p": ints(-1, 2)}
    assert_close(interpreted(model_for("y = Pad(x, p)", arrays), *arrays.values()), [f32(2, 3, 4, 0, 0)])


def test_average_pool_does_not_count_the_overhang():
    arrays = {"x": np.ones((1, 1, 6), "float32")}
    model = model_for("y = AveragePool<kernel_shape=[3], strides=[2], ceil_mode=1, count_include_pad=1>(x)", arrays)
    assert_close(interpreted(model, *arrays.values()), [np.ones((1, 1, 3), "float32")])


def test_a_short_sequence_runs_as_if_alone():
    arrays = {"x": floats(5, 2, 3), "w": floats(2, 8, 3), "r": floats(2, 8, 2), "n": ints(5, 3, dtype="int32")}
    model = model_for('y, h, c = LSTM<hidden_size=2, direction="bidirectional">(x, w, r, , n)', arrays)
    y, h, c = interpreted(model, *arrays.values())
    alone = interpreted(model, arrays["x"][:3], arrays["w"], arrays["r"], ints(3, 3, dtype="int32"))
    assert_close([y[:3, :, 1], h[:, 1], c[:, 1]], [part[..., 1, :] for part in alone])
    assert not y[3:, :, 1].any()


def test_the_outer_bins_of_a_real_signal_are_exactly_real():
    arrays = {"x": floats(3, 20, 1)}
    (spectrum,) = interpreted(model_for("y = DFT<onesided=1>(x)", arrays), *arrays.values())
    assert not spectrum[:, [0, -1], 1].any()
