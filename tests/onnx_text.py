"""Small ONNX models from the onnx package's text syntax."""

import numpy as np
import onnx
from onnx import helper

from anyshape.interpret.interpreter import interpret
from anyshape.ir.verifier import verify
from anyshape.onnx.importer import import_model


def model_of(graph, opset=21, functions=""):
    return onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]> main {graph} {functions}'
    )


def model_for(nodes, arrays, opset=21):
    """A model of `nodes`, in which every size of a float input is dynamic. The last node makes the outputs."""
    model = model_of(f"() => () {{ {nodes} }}", opset)
    for name, array in arrays.items():
        shape = [f"{name}{axis}" for axis in range(array.ndim)] if array.dtype.kind == "f" else array.shape
        model.graph.input.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)
        )
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, filter(None, model.graph.node[-1].output)))
    return model


def interpreted(model, *arrays):
    module = import_model(model)
    verify(module)
    return interpret(module, "main", list(arrays))


def floats(*shape, dtype="float32"):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def ints(*numbers, dtype="int64"):
    return np.array(numbers, dtype)


def assert_close(found, wanted):
    for a, b in zip(found, wanted, strict=True):
        if b.dtype.kind == "f":
            tolerance = 2e-3 if b.dtype == np.float16 else 1e-5
            np.testing.assert_allclose(a, b, rtol=10 * tolerance, atol=tolerance, strict=True)
        else:
            np.testing.assert_array_equal(a, b, strict=True)
