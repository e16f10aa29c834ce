"""ONNX models, and PyTorch programs by way of them, as linalg on tensors."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from onnx import ModelProto, ValueInfoProto

from anyshape.dialects import builtin, func, tensor
from anyshape.errors import CompileError
from anyshape.ir import Block, Value
from anyshape.ir.attributes import ArrayAttr, DictionaryAttr, StringAttr
from anyshape.ir.types import FunctionType, TensorType
from anyshape.onnx.arrays.scalars import signless
from anyshape.onnx.arrays.scopes import Scope, create, emit, inside, located, refusal
from anyshape.onnx.arrays.tensors import Tensor, limit_rank
from anyshape.onnx.graphs import Datum, Frame, default_opset, element_type
from anyshape.onnx.ops.random import entropy_declarations
from anyshape.onnx.reader import Model, read_model
from anyshape.onnx.support import OLDEST_OPSET, check_support


def import_model(source: str | os.PathLike[str] | ModelProto | Any) -> builtin.Module:
    """A module whose function `main` computes the model: a path, a `ModelProto` or a `torch.export.ExportedProgram`."""
    if isinstance(source, str | os.PathLike):
        model = read_model(Path(source))
    else:
        model = Model(source if isinstance(source, ModelProto) else _exported(source))
    opset = default_opset(model.proto)
    if not model.proto.graph.output:
        raise CompileError("the model has no outputs: it is truncated, or is not an ONNX model", model.place())
    if opset is None and not model.proto.opset_import:
        raise CompileError("the model names no opset: it is truncated, or was built without one", model.place())
    check_support(model, opset or OLDEST_OPSET)
    main = _function(model, opset or OLDEST_OPSET)
    body = Block()
    for op in (*entropy_declarations(main), main):
        body.insert(op)
    return builtin.Module.create(model.place(), body=body)


def _exported(program: Any) -> ModelProto:
    import torch

    try:
        proto: ModelProto = torch.onnx.export(program, dynamo=True, verbose=False).model_proto
    except ImportError as error:
        raise CompileError(f"PyTorch's ONNX exporter needs {error.name}: pip install onnx onnxscript") from error
    except torch.onnx.OnnxExporterError as error:
        raise CompileError(f"PyTorch cannot export this program to ONNX: {error}") from error
    return proto


def _function(model: Model, opset: int) -> func.Func:
    graph, body, frame = model.proto.graph, Block(), Frame(model, opset)
    with inside(Scope(body)), located(model.place()):
        frame.define_initializers(graph, model.payloads)
        inputs = [value for value in graph.input if value.name not in frame.values]
        for value in inputs:
            with located(model.place(value.name)):
                frame.values[value.name] = _argument(body, value)
        outputs = frame.run(graph.node, [value.name for value in graph.output])
        results = [_result(x, value) for x, value in zip(outputs, graph.output)]
        create(func.Return, values=results)
    return func.Func.create(
        model.place(),
        sym_name="main",
        function_type=FunctionType(tuple(x.type for x in body.arguments), tuple(x.type for x in results)),
        arg_attrs=_names(inputs, body.arguments),
        res_attrs=_names(graph.output, results),
        region=body,
    )


def _argument(body: Block, value: ValueInfoProto) -> Tensor:
    declared = value.type.tensor_type
    if not declared.HasField("shape"):
        raise refusal("the input has no rank: give it a shape, in which any size may be a name")
    limit_rank(len(declared.shape.dim))
    element = element_type(declared.elem_type)
    shape = tuple(
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else None for dim in declared.shape.dim
    )
    argument = body.add_argument(TensorType(element, shape))
    names = [dim.dim_param or f"{value.name}.{axis}" for axis, dim in enumerate(declared.shape.dim)]
    return Tensor.of(_bitcast(argument, TensorType(signless(element), shape)), element, shape, names)


def _result(x: Datum, value: ValueInfoProto) -> Value:
    if not isinstance(x, Tensor):
        raise refusal(f"the output {value.name!r} is not a tensor")
    limit_rank(x.rank)
    return _bitcast(x.value, TensorType(x.element, x.value.ranked.shape))


def _bitcast(value: Value, type: TensorType) -> Value:
    return value if value.type is type else emit(tensor.Bitcast, source=value, result=type)


def _names(declarations: Sequence[ValueInfoProto], values: Sequence[Value]) -> tuple[DictionaryAttr, ...]:
    attributes = []
    for declared, value in zip(declarations, values):
        axes, rank = [str(dim.dim_param) for dim in declared.type.tensor_type.shape.dim], value.ranked.rank
        names = ArrayAttr(tuple(map(StringAttr, axes if len(axes) == rank else [""] * rank)))
        attributes.append(DictionaryAttr.of({"anyshape.name": StringAttr(str(declared.name)), "anyshape.axes": names}))
    return tuple(attributes)
