"""Random ONNX graphs with dynamic axes, compared with ONNX Runtime.

A graph grows a node at a time. Each proposal runs at once on several examples whose sizes differ, and stays only if
ONNX Runtime accepts it and the onnx package's reference does not contradict that. So proposals need no shape rules.
"""

import warnings
from dataclasses import dataclass, field

import numpy as np
import onnx
from node_proposals import PROPOSALS
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx_text import interpreted

import anyshape

OPSET = 21
EXAMPLES = 3
MOST_SORTED = 100
SIZES = [0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 16, 17]
DTYPES = ["float32"] * 6 + ["float64", "int64", "int32", "uint8", "int8", "bool"]


@dataclass(eq=False)
class Value:
    """A tensor in each example. One that is `exact` has met no rounding, so it may be compared or floored."""

    name: str
    arrays: list
    exact: bool = True
    is_constant: bool = False

    @property
    def dtype(self):
        return self.arrays[0].dtype

    @property
    def rank(self):
        return self.arrays[0].ndim

    @property
    def shape(self):
        """For each axis, its size in every example."""
        return list(zip(*(array.shape for array in self.arrays)))

    def declaration(self):
        sizes = [size[0] if len(set(size)) == 1 else f"{self.name}_{k}" for k, size in enumerate(self.shape)]
        return helper.make_tensor_value_info(self.name, helper.np_dtype_to_tensor_dtype(self.dtype), sizes)


@dataclass(eq=False)
class Step:
    node: onnx.NodeProto
    inputs: list
    outputs: list = field(default_factory=list)


class Rejected(Exception):
    """A proposal does not fit the values that it was made for."""


def model_of(steps):
    """A model of `steps`, with its inputs and outputs. What they use and do not make is an input."""
    made = [value for step in steps for value in step.outputs]
    used = dict.fromkeys(value for step in steps for value in step.inputs)
    inputs = [value for value in used if value not in made and not value.is_constant]
    outputs = [value for value in made if value not in used]
    graph = helper.make_graph(
        [step.node for step in steps],
        "random",
        [value.declaration() for value in inputs],
        [helper.make_empty_tensor_value_info(value.name) for value in outputs],
        [numpy_helper.from_array(value.arrays[0], value.name) for value in used if value.is_constant],
    )
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", OPSET)]), inputs, outputs


def feeds_of(inputs):
    return [{value.name: value.arrays[k] for value in inputs} for k in range(EXAMPLES)]


def agree(found, wanted):
    if found.shape != wanted.shape or found.dtype != wanted.dtype:
        return False
    if wanted.dtype.kind != "f":
        return np.array_equal(found, wanted)
    scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
    return np.allclose(found, wanted, rtol=1e-4, atol=1e-4 * scale, equal_nan=True)


def expected_results(step):
    """For each example, the results of one node."""
    import onnxruntime

    model, inputs, _ = model_of([step])
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        results = [session.run(None, feeds) for feeds in feeds_of(inputs)]
        with warnings.catch_warnings(action="ignore"):
            reference = ReferenceEvaluator(model)
            checks = [reference.run(None, feeds) for feeds in feeds_of(inputs)]
    except Exception as error:  # Each of the two has exceptions of its own.
        raise Rejected from error
    for found, checked in zip(results, checks):
        tame = all(a.size < 20_000 and a.ndim < 6 and (np.abs(a.astype(float)) < 300).all() for a in found)
        if not tame or not all(agree(np.asarray(a), b) for a, b in zip(checked, found)):
            raise Rejected
    return results


class Graph:
    """What proposals build with."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.steps, self.values, self.names = [], [], 0
        self.dynamic_sizes = [tuple(self.choice(SIZES) for _ in range(EXAMPLES)) for _ in range(3)]

    def choice(self, options):
        options = list(options)
        if not options:
            raise Rejected
        return options[self.random.integers(len(options))]

    def integer(self, low, high):
        return self.choice(range(low, high + 1))

    def integers(self, count, low, high):
        return [self.integer(low, high) for _ in range(count)]

    def some(self, options):
        return [option for option in options if self.integer(0, 1)]

    def size(self):
        return self.choice([*self.dynamic_sizes, *[(self.choice(SIZES[1:]),) * EXAMPLES] * 2])

    def _value(self, arrays, **options):
        self.names += 1
        return Value(f"v{self.names}", arrays, **options)

    def constant(self, numbers, dtype="int64"):
        return self._value([np.array(numbers, dtype)] * EXAMPLES, is_constant=True)

    def fresh(self, shape, dtype="float32", low=-8, high=8):
        """A new input or, if its shape is static, perhaps a weight. Floats are small multiples of a quarter."""
        sizes = [size if isinstance(size, tuple) else (size,) * EXAMPLES for size in shape]
        kind, arrays = np.dtype(dtype).kind, []
        for k in range(EXAMPLES):
            numbers = self.random.integers(max(low, 0) if kind == "u" else low, high + 1, [size[k] for size in sizes])
            arrays.append(np.asarray(numbers / 4 if kind == "f" else numbers > 0 if kind == "b" else numbers, dtype))
        if all(len(set(size)) == 1 for size in sizes) and self.integer(0, 1):
            return self.constant(arrays[0], dtype)
        return self._value(arrays)

    def operand(self, kinds="fiub", ranks=range(5), exact=False):
        """Usually a recent result, and otherwise a new input."""
        fitting = [v for v in self.values if v.dtype.kind in kinds and v.rank in ranks and (v.exact or not exact)]
        if fitting and self.integer(0, 7):
            return self.choice(fitting[-3:])
        dtype = self.choice(name for name in DTYPES if np.dtype(name).kind in kinds)
        return self.fresh([self.size() for _ in range(self.choice(ranks))], dtype)

    def partner(self, x, dtype=None, **bounds):
        """A tensor that broadcasts with `x`, along some axes only in some of the examples."""
        twins = [v for v in self.values if v.shape == x.shape and v.dtype == (dtype or x.dtype) and v.exact >= x.exact]
        if twins and not bounds and self.integer(0, 1):
            return self.choice(twins)
        shape = [self.choice([size, size, size, 1, tuple(self.choice([n, 1]) for n in size)]) for size in x.shape]
        return self.fresh(shape[self.integer(0, x.rank) :], dtype or x.dtype, **bounds)

    def add(self, op_type, *inputs, outputs=1, rounds=False, **attributes):
        given, results = [x for x in inputs if x], [self._value([]) for _ in range(outputs)]
        node = helper.make_node(op_type, [x.name if x else "" for x in inputs], [y.name for y in results], **attributes)
        step = Step(node, given, results)
        for y, arrays in zip(results, zip(*expected_results(step))):
            y.arrays = list(arrays)
            if len({array.ndim for array in arrays}) > 1:
                raise Rejected
            is_dyadic = all((array.astype(float) * 64 % 1 == 0).all() for array in arrays)
            y.exact = y.dtype.kind != "f" or (is_dyadic and not rounds and all(x.exact for x in given))
        self.steps.append(step)
        self.values += results
        return results[0]


def random_steps(seed):
    graph = Graph(seed)
    wanted = graph.integer(2, 10)
    while len(graph.steps) < wanted:
        try:
            graph.choice(PROPOSALS)(graph)
        except Rejected:
            continue
    return graph.steps


def native(model):
    program = anyshape.compile(model, cache=False)
    return lambda feeds: results if isinstance(results := program(**feeds), tuple) else (results,)


def with_specials(feeds):
    """The same with a NaN and some negative zeros in about half of the floats."""
    random = np.random.default_rng([array.size for array in feeds.values()])
    feeds = {name: array.copy() for name, array in feeds.items()}
    for array in feeds.values():
        if array.dtype.kind == "f" and array.size and random.integers(2):
            array[array == 0] = -0.0
            array.flat[random.integers(array.size)] = np.nan
    return feeds


def is_slow_to_interpret(step):
    """A sort is interpreted one comparison at a time."""
    return step.node.op_type in ("Unique", "TopK") and step.inputs[0].arrays[-1].size > MOST_SORTED


def fault_with_specials(model, run, feeds):
    """ONNX leaves open what many ops make of a NaN, so here the interpreter is the judge."""
    feeds = with_specials(feeds)
    if not any(np.isnan(array).any() for array in feeds.values()):
        return None
    try:
        results = interpreted(model, *feeds.values())
    except (anyshape.InputError, anyshape.RunError):  # A NaN has changed a size that comes from data.
        return None
    for found, wanted in zip(run(feeds), results, strict=True):
        if not agree(found, wanted):
            return f"with a NaN, a result is\n{found!r}\ninstead of\n{wanted!r}"
    return None


def fault_of(steps, engine=native):
    """What goes wrong when the model of `steps` is compiled once and run on every example, or None."""
    model, inputs, outputs = model_of(steps)
    try:
        run = engine(model)
        for k, feeds in enumerate(feeds_of(inputs)):
            for found, value in zip(run(feeds), outputs, strict=True):
                if not agree(found, value.arrays[k]):
                    return f"{value.name} in example {k} is\n{found!r}\ninstead of\n{value.arrays[k]!r}"
        return None if any(map(is_slow_to_interpret, steps)) else fault_with_specials(model, run, feeds)
    except Exception as error:  # Even a refusal is a fault, since ONNX Runtime ran every node.
        return f"{type(error).__name__}: {error}"


def shrunk(steps, fails):
    """A subset of `steps` that `fails`, from which no one step can be dropped."""
    for step in reversed(steps):
        if (fewer := [other for other in steps if other is not step]) and fails(fewer):
            return shrunk(fewer, fails)
    return steps


def report(seed, engine=native):
    """The smallest failing part of the graph of `seed`, or None if it is right."""
    steps = random_steps(seed)
    if fault_of(steps, engine) is None:
        return None
    steps = shrunk(steps, lambda fewer: fault_of(fewer, engine))
    model, inputs, _ = model_of(steps)
    shapes = {value.name: [array.shape for array in value.arrays] for value in inputs}
    return f"seed {seed}: {fault_of(steps, engine)}\n{onnx.printer.to_text(model.graph)}\ninputs: {shapes}"
