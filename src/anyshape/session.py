"""ONNX Runtime's everyday interface, for code that was written against it."""

import warnings
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import NamedTuple

from anyshape import api
from anyshape.codegen.artifact import TensorSpec
from anyshape.errors import CompileError, InputError
from anyshape.runtime.arguments import Array, bind

_PROVIDER = "CPUExecutionProvider"
_ONNX_TYPE_NAMES = {"float32": "float", "float64": "double"}


class NodeArg(NamedTuple):
    name: str
    type: str
    shape: list[int | str]

    @staticmethod
    def of(spec: TensorSpec) -> "NodeArg":
        return NodeArg(spec.name, f"tensor({_ONNX_TYPE_NAMES.get(spec.dtype, spec.dtype)})", list(spec.shape))


class SessionOptions(SimpleNamespace):
    """Takes any attribute, but only `intra_op_num_threads` has an effect."""

    intra_op_num_threads = 0


class InferenceSession:
    """Compiles a model, from a path or from its bytes. `sess_options` may also be ONNX Runtime's own."""

    def __init__(
        self,
        path_or_bytes: object,
        sess_options: object = None,
        providers: Sequence[str | tuple[str, object]] | None = None,
        provider_options: object = None,
    ) -> None:
        names = [provider if isinstance(provider, str) else provider[0] for provider in providers or ()]
        if others := [name for name in names if name != _PROVIDER]:
            warnings.warn(f"anyshape runs on the CPU, and ignores {', '.join(others)}", stacklevel=2)
        source = _deserialize(path_or_bytes) if isinstance(path_or_bytes, bytes) else path_or_bytes
        self.program = api.compile(source, threads=getattr(sess_options, "intra_op_num_threads", 0) or None)
        self._signature = self.program.default.signature
        self._input_names = [spec.name for spec in self._signature.inputs]
        self._output_places = {spec.name: place for place, spec in enumerate(self._signature.outputs)}

    def get_inputs(self) -> list[NodeArg]:
        return [NodeArg.of(spec) for spec in self._signature.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [NodeArg.of(spec) for spec in self._signature.outputs]

    def get_providers(self) -> list[str]:
        return [_PROVIDER]

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, object], run_options: object = None
    ) -> list[Array]:
        """The outputs that are named, or all of them."""
        arguments = [input_feed[name] for name in self._input_names if name in input_feed]
        if not len(arguments) == len(input_feed) == len(self._input_names):
            bind(self._signature, (), input_feed)  # Says which name is wrong.
        outcome = self.program(*arguments)
        results = list(outcome) if isinstance(outcome, tuple) else [outcome]
        try:
            return [results[self._output_places[name]] for name in output_names] if output_names else results
        except KeyError as error:
            known = ", ".join(self._output_places)
            raise InputError(f"there is no output named {error.args[0]}; the model has {known}") from None


def _deserialize(model: bytes) -> object:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        return onnx.load_model_from_string(model)
    except DecodeError:
        raise CompileError("the bytes are truncated, or are not an ONNX model") from None
