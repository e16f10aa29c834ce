"""The nodes that random_graphs.py tries to add to a graph `g`. A proposal need only be valid often."""

import numpy as np
from onnx import helper

PROPOSALS = []


def proposal(weight=1):
    return lambda function: PROPOSALS.extend([function] * weight)


def any_axis(g, x):
    return g.integer(-x.rank, x.rank - 1)


def size_of(g, x, axis):
    return g.add("Gather", g.add("Shape", x), g.constant([axis]))


def filled(g, x):
    """`x`, for the ops with which ONNX Runtime divides by zero on an empty tensor and kills the process."""
    return g.choice([x] * all(array.size for array in x.arrays))


@proposal(2)
def smooth_function(g):
    names = "Tanh Sigmoid Erf Sin Cos Atan Softplus Softsign Elu Selu Gelu HardSigmoid HardSwish LeakyRelu Mish Exp"
    g.add(g.choice(names.split()), g.operand("f"), rounds=True)


@proposal(2)
def exact_function(g):
    g.add(
        g.choice(["Abs", "Neg", "Relu", "Floor", "Ceil", "Round", "Sign", "Not", "BitwiseNot"]), g.operand(exact=True)
    )


@proposal()
def steep_function(g):
    g.add(g.choice(["Sqrt", "Log", "Reciprocal"]), g.add("Abs", g.operand("f", exact=True)), rounds=True)


@proposal(4)
def arithmetic(g):
    x = g.operand("fiu")
    g.add(g.choice(["Add", "Sub", "Mul", "Max", "Min"]), *[x, g.partner(x)][:: g.choice([1, -1])])


@proposal()
def division(g):
    x, op = g.operand("fiu", exact=True), g.choice(["Div", "Mod"])
    divisor = g.partner(x, **g.choice([{"low": 1}, {"low": 1} if x.dtype.kind == "u" else {"high": -2}]))
    g.add(op, x, divisor, **({"fmod": g.integer(0, 1)} if op == "Mod" else {}))


@proposal(2)
def comparison(g):
    x, names = g.operand(exact=True), "Equal Less Greater LessOrEqual GreaterOrEqual And Or Xor BitwiseAnd BitwiseXor"
    g.add(g.choice(names.split()), x, g.partner(x))


@proposal()
def selection(g):
    x = g.operand()
    g.add("Where", g.partner(x, "bool"), x, g.partner(x))


@proposal()
def clip(g):
    x = g.operand("fiu")
    g.add("Clip", x, *(g.choice([None, g.fresh([], x.dtype)]) for _ in range(2)))


@proposal(2)
def cast(g):
    dtype = np.dtype(g.choice(["float32", "float64", "int64", "int32", "bool"]))
    g.add("Cast", g.operand(exact=True), to=helper.np_dtype_to_tensor_dtype(dtype))


@proposal(3)
def reduction(g):
    x, op = g.operand("fi"), g.choice(["Sum", "Mean", "Max", "Min", "L1", "L2", "SumSquare", "LogSumExp", "Prod"])
    axes = g.constant([axis - g.choice([0, x.rank]) for axis in g.some(range(x.rank))])
    g.add(f"Reduce{op}", x, axes, keepdims=g.integer(0, 1), rounds=op in ("Mean", "L2", "LogSumExp"))


@proposal()
def arg_best(g):
    x = g.operand("fiu", exact=True)
    options = {"axis": any_axis(g, x), "keepdims": g.integer(0, 1), "select_last_index": g.integer(0, 1)}
    g.add(g.choice(["ArgMax", "ArgMin"]), x, **options)


@proposal()
def cumulative_sum(g):
    x = g.operand("fi")
    g.add("CumSum", x, g.constant(any_axis(g, x)), exclusive=g.integer(0, 1), reverse=g.integer(0, 1))


@proposal()
def softmax(g):
    x = g.operand("f")
    g.add(g.choice(["Softmax", "LogSoftmax"]), x, axis=any_axis(g, x), rounds=True)


@proposal()
def layer_normalization(g):
    x = g.operand("f")
    axis = any_axis(g, x)
    scale, bias = (g.fresh(x.shape[axis:], x.dtype) for _ in range(2))
    g.add("LayerNormalization", x, scale, g.choice([None, bias]), axis=axis, epsilon=0.1, rounds=True)


@proposal()
def channel_normalization(g):
    x, (op, count) = g.operand("f", [3, 4]), g.choice([("InstanceNormalization", 2), ("BatchNormalization", 4)])
    g.add(op, x, *(g.fresh([x.shape[1]], x.dtype, low=1) for _ in range(count)), epsilon=0.1, rounds=True)


@proposal(3)
def matrix_product(g):
    x = g.operand("fi", range(1, 5))
    batch = [g.choice([size, size, 1]) for size in x.shape[g.integer(0, 2) : -2]]
    g.add("MatMul", x, g.fresh(g.choice([[x.shape[-1]], *[[*batch, x.shape[-1], g.size()]] * 4]), x.dtype))


@proposal()
def gemm(g):
    x, columns, flip_a, flip_b = g.operand("f", [2]), g.size(), g.integer(0, 1), g.integer(0, 1)
    w = g.fresh([x.shape[1 - flip_a], columns][:: 1 - 2 * flip_b], x.dtype)
    bias = g.choice([None, g.fresh([columns], x.dtype), g.fresh([x.shape[flip_a], 1], x.dtype)])
    g.add("Gemm", x, w, bias, transA=flip_a, transB=flip_b, alpha=g.choice([1.0, 0.5]), beta=g.choice([1.0, 2.0]))


@proposal()
def einsum(g):
    x = g.operand("f", range(1, 4))
    sizes = dict(zip("abc", x.shape))
    left, right = "".join(sizes), "".join(g.random.permutation([*g.some(sizes), "z"]))
    result = "".join(g.random.permutation(g.some([*left, "z"])))
    sizes["z"] = g.size()
    g.add(
        "Einsum",
        filled(g, x),
        filled(g, g.fresh([sizes[label] for label in right], x.dtype)),
        equation=f"{left},{right}->{result}",
    )


@proposal()
def integer_product(g):
    x = g.operand("f", [2, 3], exact=True)
    a = g.add("QuantizeLinear", x, g.constant(0.5, x.dtype), g.constant(3, "uint8"))
    b = g.fresh([a.shape[-1], g.size()], g.choice(["int8", "uint8"]))
    product = g.add("MatMulInteger", a, b, g.fresh([], "uint8"), g.fresh(g.some(b.shape[1:]), b.dtype))
    g.add("DequantizeLinear", product, g.constant(0.25, "float32"))


def window(g, rank):
    kernel = g.integers(rank, 1, 3)
    options = {"kernel_shape": kernel, "strides": g.integers(rank, 1, 3)}
    if not g.integer(0, 3):
        return options | {"auto_pad": g.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])}
    return options | {"pads": [g.integer(0, taps - 1) for taps in kernel * 2], "dilations": g.integers(rank, 1, 2)}


def image(g, dtype="float32"):
    """Images with a fixed number of channels, and room for a window."""
    fitting = [x for x in g.values if x.rank in (3, 4) and x.dtype == dtype and len(set(x.shape[1])) == 1]
    sides = [tuple(n + 2 for n in g.size()) for _ in range(g.integer(1, 2))]
    x = g.choice(
        [*fitting[-2:], g.fresh([tuple(n % 3 + 1 for n in g.size()), g.choice([1, 2, 3, 4, 8]), *sides], dtype)]
    )
    return filled(g, x)


@proposal(4)
def convolution(g):
    op = g.choice(["Conv", "Conv", "ConvTranspose", "ConvInteger"])
    x = image(g, "uint8" if op == "ConvInteger" else "float32")
    channels, options = x.shape[1][0], window(g, x.rank - 2)
    group = g.choice(n for n in (1, 1, 2, channels) if channels % n == 0)
    features = group * g.integer(1, 5)
    lead = [channels, features // group] if op == "ConvTranspose" else [features, channels // group]
    w = g.fresh([*lead, *options["kernel_shape"]], x.dtype)
    extra = [g.fresh([], "uint8") for _ in range(2)] if op == "ConvInteger" else g.some([g.fresh([features])])
    g.add(op, x, w, *extra, group=group, rounds=True, **options)


@proposal(3)
def pool(g):
    x, op = image(g), g.choice(["MaxPool", "AveragePool", "LpPool"])
    options = window(g, x.rank - 2) | {"ceil_mode": g.integer(0, 1)}
    if options.get("auto_pad", "").startswith("SAME"):  # See docs/models.md on padding that would be negative.
        options["strides"] = [
            min(stride, taps + 1) for stride, taps in zip(options["strides"], options["kernel_shape"])
        ]
    if op == "AveragePool" and not options["ceil_mode"]:
        options["count_include_pad"] = g.integer(0, 1)
    g.add(op, x, outputs=1 + (op == "MaxPool" and x.exact and g.integer(0, 1)), rounds=op != "MaxPool", **options)


@proposal(2)
def resize(g):
    x, mode = image(g), g.choice(["nearest", "linear", "cubic"])
    coordinates = g.choice(["half_pixel", "asymmetric", "pytorch_half_pixel", "align_corners"])
    scales = g.constant([1, 1, *(g.choice([0.5, 1, 1.5, 2]) for _ in x.shape[2:])], "float32")
    sizes = g.add("Concat", g.add("Shape", x, end=2), g.fresh([x.rank - 2], "int64", low=1), axis=0)
    target = g.choice([[scales], [None, sizes]])
    g.add("Resize", x, None, *target, mode=mode, coordinate_transformation_mode=coordinates, rounds=True)


@proposal()
def recurrent(g):
    x, hidden = filled(g, g.operand("f", [3])), g.integer(1, 5)
    (op, gates), direction = g.choice([("RNN", 1), ("GRU", 3), ("LSTM", 4)]), g.choice(["forward", "bidirectional"])
    senses = 1 + (direction != "forward")
    shapes = [senses, gates * hidden, x.shape[2]], [senses, gates * hidden, hidden], [senses, 2 * gates * hidden]
    weights = [g.fresh(shape, x.dtype, -2, 2) for shape in shapes]
    g.add(op, x, *weights, hidden_size=hidden, direction=direction, outputs=2, rounds=True)


@proposal(3)
def transpose(g):
    x = g.operand(ranks=range(2, 6))
    g.add("Transpose", x, perm=g.random.permutation(x.rank).tolist())


@proposal(3)
def reshape(g):
    x = g.operand(ranks=range(1, 5))
    kept = g.integer(0, x.rank - 1)
    lead = g.choice([g.constant([0] * kept), g.add("Shape", x, end=kept)])
    options = [[g.constant([-1])], [g.constant([-1, 2])]]
    if all(x.shape[-1]):  # A computed 0 means 0 to anyshape, and "as in the input" to ONNX.
        options.append([size_of(g, x, -1), g.constant([1, -1])])
    rest = g.choice(options)
    g.add("Reshape", x, g.add("Concat", lead, *rest, axis=0))


@proposal(2)
def unit_axes(g):
    x = g.operand()
    units = [axis for axis, size in enumerate(x.shape) if set(size) == {1}]
    if units and g.integer(0, 1):
        g.add("Squeeze", x, g.constant([g.choice(units)]))
    else:
        g.add("Unsqueeze", x, g.constant([g.integer(-x.rank - 1, x.rank)]))


@proposal()
def flatten(g):
    x = g.operand()
    g.add("Flatten", x, axis=g.integer(-x.rank, x.rank))


@proposal(4)
def slice_(g):
    x, other = g.operand(ranks=range(1, 5)), g.operand(ranks=range(1, 5))

    def bound():
        kind = g.integer(0, 3)
        if kind == 0:
            return g.add(g.choice(["Sub", "Div"]), size_of(g, other, any_axis(g, other)), g.constant([2]))
        return g.fresh([1], "int64") if kind == 1 else g.constant([g.choice([0, 1, 2, -1, -3, 2**63 - 1, -(2**63)])])

    g.add("Slice", x, bound(), bound(), g.constant([any_axis(g, x)]), g.constant([g.choice([1, 1, 1, 2, 3, -1, -2])]))


@proposal(2)
def concat(g):
    x = g.operand(ranks=range(1, 5))
    axis = g.integer(0, x.rank - 1)
    other = g.fresh([*x.shape[:axis], g.size(), *x.shape[axis + 1 :]], x.dtype)
    g.add("Concat", *(g.choice([x, other]) for _ in range(g.integer(1, 3))), axis=axis)


@proposal()
def split(g):
    x, count = g.operand(ranks=range(1, 5)), g.integer(2, 3)
    g.add("Split", x, axis=any_axis(g, x), num_outputs=count, outputs=count)


@proposal(2)
def pad(g):
    x, mode = g.operand("fi", range(1, 5)), g.choice(["constant", "constant", "edge", "reflect", "wrap"])
    value = g.fresh([], x.dtype) if mode == "constant" else None
    g.add("Pad", x, g.fresh([2 * x.rank], "int64", 0, 2), value, mode=mode)


@proposal()
def expand(g):
    x = g.operand()
    g.add("Expand", g.partner(x), g.add("Shape", g.partner(x)))


@proposal()
def tile(g):
    x = g.operand(ranks=range(1, 4))
    g.add("Tile", x, g.fresh([x.rank], "int64", 1, 2))


@proposal(2)
def gather(g):
    x = g.operand(ranks=range(1, 5))
    axis, op = any_axis(g, x), g.choice(["Gather", "Gather", "GatherElements"])
    least = g.choice([n for n in [min(x.shape[axis])] if n])
    shape = [g.size() for _ in range(g.integer(0, 2))] if op == "Gather" else x.shape
    g.add(op, x, g.fresh(shape, g.choice(["int64", "int32"]), -least, least - 1), axis=axis)


@proposal()
def scatter(g):
    x = g.operand("fi", range(1, 4))
    least, reduction, count = g.choice([n for n in [min(x.shape[0])] if n]), g.choice(["add", "max", "min"]), g.size()
    updates = g.fresh([count, *x.shape[1:]], x.dtype)
    op, shape = g.choice([("ScatterND", [count, 1]), ("ScatterElements", updates.shape)])
    g.add(op, x, g.fresh(shape, "int64", -least, least - 1), updates, reduction=reduction)


@proposal()
def positions(g):
    x = g.operand(ranks=range(1, 5))
    length = g.add("Gather", g.add("Shape", x), g.constant(any_axis(g, x)))
    g.add("Range", *g.choice([(g.fresh([], "int64"), length, g.constant(2)), (length, g.constant(0), g.constant(-1))]))


@proposal()
def triangle(g):
    g.add("Trilu", g.operand("fi", range(2, 5)), g.fresh([], "int64", -2, 2), upper=g.integer(0, 1))


@proposal()
def top_k(g):
    x = g.operand("fi", range(1, 4), exact=True)
    axis = any_axis(g, x)
    wanted = g.fresh([1], "int64", 0, min(x.shape[axis]))
    g.add("TopK", x, wanted, axis=axis, largest=g.integer(0, 1), outputs=2)


@proposal(2)
def data_dependent_size(g):
    x, op = g.operand(ranks=range(1, 4), exact=True), g.choice(["NonZero", "Compress", "Unique"])
    if op == "Compress":
        axis = any_axis(g, x)
        g.add(op, x, g.fresh([x.shape[axis]], "bool"), axis=axis)
    else:
        g.add(op, x, **({"sorted": g.integer(0, 1), "outputs": 4} if op == "Unique" else {}))


def subgraph(inputs, *nodes, outputs):
    declared = [helper.make_empty_tensor_value_info(name) for name in outputs]
    return helper.make_graph(
        [helper.make_node(*node[:3], **dict(node[3:])) for node in nodes], "body", inputs, declared
    )


@proposal()
def loop(g):
    x = g.operand("f", range(1, 3))
    element = helper.np_dtype_to_tensor_dtype(x.dtype)
    declared = [("i", helper.TensorProto.INT64, []), ("go", helper.TensorProto.BOOL, []), ("s", element, None)]
    step = g.choice([("Add", ["s", "s"], ["t"]), ("Concat", ["s", "s"], ["t"], ("axis", 0))])
    nodes = step, ("Identity", ["go"], ["on"]), ("ReduceSum", ["t"], ["sum"])
    body = subgraph([helper.make_tensor_value_info(*row) for row in declared], *nodes, outputs=["on", "t", "sum"])
    g.add("Loop", g.fresh([], "int64", 1, 3), g.constant(True, "bool"), x, body=body, outputs=2)
