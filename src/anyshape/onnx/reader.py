"""Reading .onnx files and their weights. Large weights are mapped from the file, never copied."""

import mmap
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError
from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto, numpy_helper

from anyshape.errors import CompileError, Location
from anyshape.ir import types
from anyshape.ir.elements import dtype_of
from anyshape.ir.types import Type
from anyshape.onnx.arrays.scalars import u8, u16, u32, u64
from anyshape.onnx.arrays.tensors import Array
from anyshape.runtime import wire
from anyshape.syntax.source import LFS_ADVICE, LFS_POINTER

ELEMENTS: dict[int, Type] = {
    TensorProto.BOOL: types.i1,
    TensorProto.INT8: types.i8,
    TensorProto.INT16: types.i16,
    TensorProto.INT32: types.i32,
    TensorProto.INT64: types.i64,
    TensorProto.UINT8: u8,
    TensorProto.UINT16: u16,
    TensorProto.UINT32: u32,
    TensorProto.UINT64: u64,
    TensorProto.FLOAT16: types.f16,
    TensorProto.BFLOAT16: types.bf16,
    TensorProto.FLOAT: types.f32,
    TensorProto.DOUBLE: types.f64,
}
DATA_TYPES = {element: data_type for data_type, element in ELEMENTS.items()}


def type_name(data_type: int) -> str:
    known = data_type in TensorProto.DataType.values()
    return TensorProto.DataType.Name(data_type).lower() if known else f"number {data_type}"


@dataclass
class Model:
    """A model, and where its weights are. `path` is None for a model that was handed over in memory."""

    proto: ModelProto
    path: Path | None = None
    payloads: list[memoryview | None] = field(default_factory=list)
    """The raw data that was left in the file, for each initializer of the main graph."""
    _files: dict[Path, memoryview] = field(default_factory=dict)

    @cached_property
    def functions(self) -> dict[tuple[str, str, str], FunctionProto]:
        return {(function.domain, function.name, function.overload): function for function in self.proto.functions}

    @cached_property
    def declared_ranks(self) -> dict[str, int]:
        """What the file says of its values' ranks. It may be stale, so it only ever breaks a tie."""
        graph = self.proto.graph
        declared = ((value.name, value.type.tensor_type) for value in (*graph.value_info, *graph.output))
        return {name: len(type.shape.dim) for name, type in declared if type.HasField("shape")}

    def place(self, name: str = "") -> Location:
        return Location(str(self.path or ""), name=str(name))  # Protobuf gives bytes for what is not UTF-8.

    def array(self, tensor: TensorProto, payload: memoryview | None = None) -> Array:
        place = self.place(tensor.name)
        if tensor.data_type not in ELEMENTS:
            raise CompileError(f"the type {type_name(tensor.data_type)} is not supported", place)
        dtype = dtype_of(ELEMENTS[tensor.data_type])
        try:
            if tensor.data_location == TensorProto.EXTERNAL:
                payload = self._external_data(tensor, prod(tensor.dims) * dtype.itemsize)
            if payload is None:
                return numpy_helper.to_array(tensor)
            return np.frombuffer(payload, dtype).reshape(tensor.dims)
        except ValueError as error:
            raise CompileError(f"the data does not fit the shape {list(tensor.dims)}: {error}", place) from None

    def _external_file(self, tensor: TensorProto) -> Path:
        name, place = _external_entries(tensor).get("location", ""), self.place(tensor.name)
        if self.path is None:
            raise CompileError(f"the data is in the external file {name!r}: pass the model's path instead", place)
        file = self.path.parent / name
        # A model that is itself a link, as in Hugging Face's cache, may have its data beside what it links to.
        folders = self.path.parent.resolve(), self.path.resolve().parent
        if Path(name).is_absolute() or ".." in Path(name).parts or not any(map(file.resolve().is_relative_to, folders)):
            raise CompileError(f"the external data file {name!r} is outside the model's folder", place)
        if not file.is_file():
            raise CompileError(f"the external data file {name!r} is missing: it belongs beside the model", place)
        return file

    def _external_data(self, tensor: TensorProto, length: int) -> memoryview:
        file, offset = self._external_file(tensor), int(_external_entries(tensor).get("offset", 0))
        if file not in self._files:
            self._files[file] = _map(file)
        data = self._files[file]
        if offset < 0 or offset + length > len(data):
            problem = f"is truncated: it has {len(data)} bytes, and this tensor needs {length} from offset {offset}"
            raise CompileError(f"the external data file {file.name!r} {problem}", self.place(tensor.name))
        return data[offset : offset + length]


def _external_entries(tensor: TensorProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in tensor.external_data}


def _map(path: Path) -> memoryview:
    try:
        with path.open("rb") as file:
            data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if path.stat().st_size else b"")
    except OSError as error:
        raise CompileError(f"cannot read the file: {error.strerror}", Location(str(path))) from None
    if data[: len(LFS_POINTER)] == LFS_POINTER:
        raise CompileError(LFS_ADVICE, Location(str(path)))
    return data


def read_model(path: Path) -> Model:
    data = _map(path)
    if not data:
        raise CompileError("the file is empty", Location(str(path)))
    model = Model(ModelProto(), path)
    try:
        _merge(model.proto, data, wire.PATH_TO_WEIGHTS, model.payloads)
    except (DecodeError, *wire.MALFORMED):
        raise CompileError("the file is truncated, or is not an ONNX model", model.place()) from None
    return model


def _merge(
    message: ModelProto | GraphProto | TensorProto,
    data: memoryview,
    path: tuple[int, ...],
    payloads: list[memoryview | None],
) -> None:
    """Parse `data` into `message`, but for the weights at the end of `path`, which protobuf would copy twice."""
    if isinstance(message, TensorProto):
        payloads.append(None)
    parsed = 0
    for start, payload, end in wire.occurrences(data, path[0]):
        message.MergeFromString(bytes(data[parsed:start]))
        parsed = end
        if isinstance(message, TensorProto):
            payloads[-1] = payload
        else:
            inner = message.graph if isinstance(message, ModelProto) else message.initializer.add()
            _merge(inner, payload, path[1:], payloads)
    message.MergeFromString(bytes(data[parsed:]))


def graphs_within(nodes: GraphProto | FunctionProto) -> Iterator[GraphProto | FunctionProto]:
    """A graph or function, and every graph nested in its nodes."""
    yield nodes
    for node in nodes.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_within(attribute.g)


def node_name(node: NodeProto) -> str:
    return str(node.name) or f"{node.op_type} -> {next(iter(node.output), '')}"
