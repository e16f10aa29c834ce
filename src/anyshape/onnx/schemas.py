"""What the onnx package's schemas say of an op: its operands, its defaults and its body."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

from onnx import AttributeProto, FunctionProto, NodeProto, TypeProto, defs, helper, shape_inference

from anyshape.ir.types import Type
from anyshape.onnx.arrays.scopes import refusal
from anyshape.onnx.arrays.tensors import Tensor, type_of
from anyshape.onnx.reader import DATA_TYPES, type_name


class Schema:
    """An op of the default domain in one opset. This keeps what the onnx package would convert on every access."""

    def __init__(self, schema: Any, opset: int) -> None:
        self._schema = schema  # An OpSchema, much of which the onnx package's type stubs lack.
        self.opset = opset
        self.version: int = schema.since_version
        self.has_body: bool = self._schema.has_function or self._schema.has_context_dependent_function

    @cached_property
    def _attributes(self) -> dict[str, Any]:
        return dict(self._schema.attributes)

    @cached_property
    def defaults(self) -> dict[str, AttributeProto]:
        return {name: value for name, formal in self._attributes.items() if (value := formal.default_value).name}

    @cached_property
    def _inputs(self) -> list[tuple[str, str, str, set[str]]]:
        """The name, option, type variable and types of each input. Inputs that may differ have no variable."""
        return [(x.name, x.option.name, x.type_str * x.is_homogeneous, set(x.types)) for x in self._schema.inputs]

    def check_attributes(self, attributes: dict[str, AttributeProto]) -> None:
        for name, attribute in attributes.items():
            if name not in self._attributes:
                raise refusal(f"{self._schema.name} has no attribute {name!r} in opset {self.opset}")
            if attribute.type != int(wanted := self._attributes[name].type):
                raise refusal(f"the attribute {name!r} has to be of type {wanted.name}")
        for name, formal in self._attributes.items():
            if formal.required and name not in attributes:
                raise refusal(f"the attribute {name!r} is missing")

    def check_inputs(self, inputs: Sequence[object]) -> None:
        if not self._schema.min_input <= len(inputs) <= self._schema.max_input:
            raise refusal(f"{self._schema.name} cannot take {len(inputs)} inputs")
        bound: dict[str, Type] = {}
        for position, x in enumerate(inputs):
            name, option, variable, allowed = self._inputs[min(position, len(self._inputs) - 1)]
            if x is None and option == "Single" and not any(type.startswith("optional") for type in allowed):
                raise refusal(f"the input {name!r} is missing")
            if isinstance(x, list) and not any("seq(" in type for type in allowed):
                raise refusal(f"the input {name!r} cannot be a sequence")
            if isinstance(x, Tensor):
                found = element_name(x.element)
                if allowed.isdisjoint([f"tensor({found})", f"optional(tensor({found}))"]):
                    raise refusal(f"the input {name!r} cannot be of type {found} in opset {self.opset}")
                if variable and (first := bound.setdefault(variable, x.element)) is not x.element:
                    raise refusal(f"the input {name!r} has type {found}, but an earlier one has {element_name(first)}")

    def body(self, node: NodeProto, inputs: Sequence[object]) -> FunctionProto:
        """The function that defines the op, for a node with these inputs."""
        schema = self._schema
        if schema.has_function:
            version = self._nearest(schema.function_opset_versions)
            data = schema.get_function_with_opset_version(version)
        else:
            version = self._nearest(schema.context_dependent_function_opset_versions)
            types = [_type_proto(x).SerializeToString() for x in inputs]
            build = schema.get_context_dependent_function_with_opset_version
            try:
                data = build(version, node.SerializeToString(), types)
            except (shape_inference.InferenceError, RuntimeError) as error:
                raise refusal(str(error)) from None
        if not data:
            raise refusal(f"the onnx package cannot expand {schema.name} with these inputs and attributes")
        function: FunctionProto = FunctionProto.FromString(data)
        return function

    def _nearest(self, versions: Sequence[int]) -> int:
        return max((version for version in versions if version <= self.opset), default=min(versions))


@cache
def element_name(element: Type) -> str:
    return type_name(DATA_TYPES[element])


def _type_proto(x: object) -> TypeProto:
    if not isinstance(x, Tensor):
        return TypeProto()
    return helper.make_tensor_type_proto(DATA_TYPES[x.element], type_of(x.shape, x.element).shape)


@cache
def schema_of(op_type: str, opset: int) -> Schema | None:
    try:
        return Schema(defs.get_schema(str(op_type), min(max(opset, 0), defs.onnx_opset_version())), opset)
    except defs.SchemaError:
        return None
