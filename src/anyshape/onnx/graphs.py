"""Lowering a graph node by node, through subgraphs and function bodies."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, TypeVar

import numpy as np
from onnx import AttributeProto, FunctionProto, GraphProto, NodeProto, SparseTensorProto, TensorProto, helper

from anyshape.ir.types import Type
from anyshape.onnx.arrays.scopes import located, refusal
from anyshape.onnx.arrays.tensors import Tensor, constant, limit_rank
from anyshape.onnx.reader import ELEMENTS, Model, node_name, type_name
from anyshape.onnx.registry import LOWERINGS, Lowering
from anyshape.onnx.schemas import Schema, schema_of

Option = TypeVar("Option")
Datum = Tensor | list[Tensor] | None
"""What a name in a graph stands for: a tensor, a sequence of a fixed length, or an empty optional."""

_DEEPEST = 48
"""How far subgraphs and function calls may nest. Only a function that calls itself gets there."""


@dataclass(frozen=True)
class Node:
    """What a lowering may ask about its node, besides inputs and attributes."""

    op_type: str
    version: int
    """The opset in which the op last changed."""
    outputs: Sequence[str]

    def wants(self, output: int) -> bool:
        return output < len(self.outputs) and bool(self.outputs[output])


@dataclass(frozen=True)
class Frame:
    """The names in scope in a graph or in a call of a function."""

    model: Model
    opset: int
    values: ChainMap[str, Datum] = field(default_factory=ChainMap)
    arguments: Mapping[str, AttributeProto] = field(default_factory=dict)
    """The attributes of the call, which the function's nodes may refer to."""
    caller: str = ""
    depth: int = 0

    def tensor(self, proto: TensorProto, payload: memoryview | None = None) -> Tensor:
        array = self.model.array(proto, payload)
        return constant(array, ELEMENTS[proto.data_type])

    def sparse_tensor(self, proto: SparseTensorProto) -> Tensor:
        values, indices = self.model.array(proto.values), self.model.array(proto.indices)
        dense = np.zeros(tuple(proto.dims), values.dtype)
        dense.flat[indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), dense.shape)] = values
        return constant(dense, ELEMENTS[proto.values.data_type])

    def define_initializers(self, graph: GraphProto, payloads: Sequence[memoryview | None] = ()) -> None:
        for proto, payload in zip(graph.initializer, payloads or [None] * len(graph.initializer)):
            self.values[proto.name] = self.tensor(proto, payload)
        for sparse in graph.sparse_initializer:
            self.values[sparse.values.name] = self.sparse_tensor(sparse)

    def lookup(self, name: str) -> Datum:
        if name and name not in self.values:
            raise refusal(f"nothing defines {name!r}")
        return self.values[name] if name else None

    def run(self, nodes: Iterable[NodeProto], outputs: Iterable[str]) -> list[Datum]:
        if self.depth > _DEEPEST:
            raise refusal(f"subgraphs and function calls nest more than {_DEEPEST} deep")
        for node in self._in_order(nodes):
            name = self.caller or node_name(node)
            with located(self.model.place(name)):
                results = self._lower(node, name)
                if any(node.output[len(results) :]):
                    raise refusal(f"{node.op_type} has {len(results)} results here, not {len(node.output)}")
                limit_rank(max((x.rank for x in results if isinstance(x, Tensor)), default=0))
                self.values.update(zip(node.output, results))
        return [self.lookup(name) for name in outputs]

    def _in_order(self, nodes: Iterable[NodeProto]) -> Iterable[NodeProto]:
        """Each node after those that it uses. ONNX asks for that order, but graph editors do not keep it."""
        waiting: dict[str, list[NodeProto]] = {}
        for first in nodes:
            ready = [first]
            while ready:
                node = ready.pop()
                missing = next((name for name in _uses(node) if name and name not in self.values), None)
                if missing is None:
                    yield node
                    ready += [user for name in node.output for user in waiting.pop(name, ())]
                else:
                    waiting.setdefault(missing, []).append(node)
        for name, (node, *_) in waiting.items():
            with located(self.model.place(self.caller or node_name(node))):
                self.lookup(name)

    def _lower(self, node: NodeProto, name: str) -> Sequence[Datum]:
        inputs = [self.lookup(operand) for operand in node.input]
        attributes = self._attributes(node)
        if function := self.model.functions.get((node.domain, node.op_type, node.overload)):
            defaults = {attribute.name: attribute for attribute in function.attribute_proto}
            return self._call(function, node, inputs, defaults | attributes, name)
        schema = schema_of(node.op_type, self.opset)
        if schema is None or not (node.op_type in LOWERINGS or schema.has_body):
            raise refusal(f"the op {node.op_type} is not supported in opset {self.opset}")
        schema.check_attributes(attributes)
        schema.check_inputs(inputs)
        try:
            if lowering := LOWERINGS.get(node.op_type):
                return self._apply(lowering, schema, node, inputs, attributes)
            bound = NodeProto(op_type=node.op_type, input=node.input, output=node.output, attribute=attributes.values())
            return self._call(schema.body(bound, inputs), node, inputs, schema.defaults | attributes, name)
        except (ValueError, IndexError, ZeroDivisionError, OverflowError) as error:
            # Lowerings unpack shapes and lists as the op's definition lays them out.
            raise refusal(f"the operands or attributes do not fit {node.op_type}: {error}") from error

    def _attributes(self, node: NodeProto) -> dict[str, AttributeProto]:
        attributes = {}
        for attribute in node.attribute:
            if not attribute.ref_attr_name:
                attributes[attribute.name] = attribute
            elif attribute.ref_attr_name in self.arguments:
                attributes[attribute.name] = renamed = AttributeProto()
                renamed.CopyFrom(self.arguments[attribute.ref_attr_name])
                renamed.name = attribute.name
        return attributes

    def _apply(
        self,
        lowering: Lowering,
        schema: Schema,
        node: NodeProto,
        inputs: list[Datum],
        attributes: dict[str, AttributeProto],
    ) -> Sequence[Datum]:
        keywords: dict[str, Any] = {}
        for name, attribute in (schema.defaults | attributes).items():
            if (parameter := parameter_name(name)) in lowering.parameters:
                keywords[parameter] = self._attribute_value(attribute)
            elif name in attributes and name not in lowering.ignores:
                raise refusal(f"the attribute {name!r} of {node.op_type} is not supported")
        if "node" in lowering.parameters:
            keywords["node"] = Node(node.op_type, schema.version, node.output)
        results = lowering.function(*inputs, **keywords)
        return results if isinstance(results, tuple) else (results,)

    def _attribute_value(self, attribute: AttributeProto) -> Any:
        match attribute.type:
            case AttributeProto.STRING:
                return attribute.s.decode()
            case AttributeProto.STRINGS:
                return [text.decode() for text in attribute.strings]
            case AttributeProto.TENSOR:
                return self.tensor(attribute.t)
            case AttributeProto.SPARSE_TENSOR:
                return self.sparse_tensor(attribute.sparse_tensor)
            case AttributeProto.GRAPH:
                return Subgraph(attribute.g, self)
        return helper.get_attribute_value(attribute)

    def _call(
        self,
        function: FunctionProto,
        node: NodeProto,
        inputs: list[Datum],
        arguments: dict[str, AttributeProto],
        name: str,
    ) -> list[Datum]:
        values = ChainMap(dict.fromkeys(function.input) | dict(zip(function.input, inputs)))
        frame = Frame(self.model, default_opset(function) or self.opset, values, arguments, name, self.depth + 1)
        return frame.run(function.node, [formal if used else "" for formal, used in zip(function.output, node.output)])


@dataclass(frozen=True)
class Subgraph:
    """A branch or a loop's body. Each call lowers it anew, into the current scope."""

    proto: GraphProto
    outer: Frame

    def __call__(self, *inputs: Datum) -> list[Datum]:
        if len(inputs) != len(self.proto.input):
            raise refusal(f"the subgraph takes {len(self.proto.input)} inputs, but is given {len(inputs)}")
        frame = replace(self.outer, values=self.outer.values.new_child(), depth=self.outer.depth + 1)
        frame.define_initializers(self.proto)
        frame.values.update((formal.name, x) for formal, x in zip(self.proto.input, inputs))
        return frame.run(self.proto.node, [output.name for output in self.proto.output])


def _uses(node: NodeProto) -> Iterable[str]:
    """The inputs of `node`, and the names that its subgraphs take from outside."""
    yield from node.input
    for attribute in node.attribute:
        if attribute.type == AttributeProto.GRAPH:
            graph = attribute.g
            own = {x.name for x in (*graph.input, *graph.initializer, *(s.values for s in graph.sparse_initializer))}
            own.update(name for inner in graph.node for name in inner.output)
            yield from (name for inner in graph.node for name in _uses(inner) if name not in own)


@cache
def parameter_name(attribute: str) -> str:
    """`transA` is `trans_a`."""
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", attribute)


def default_opset(holder: Any) -> int | None:
    """The version of the default domain that a model or function imports."""
    return next((entry.version for entry in holder.opset_import if entry.domain in ("", "ai.onnx")), None)


def element_type(data_type: int) -> Type:
    if data_type not in ELEMENTS:
        raise refusal(f"the type {type_name(data_type)} is not supported")
    return ELEMENTS[data_type]


def choice(options: Mapping[str, Option], name: str, attribute: str) -> Option:
    """What the value `name` of an attribute selects."""
    if name not in options:
        raise refusal(f"the {attribute} {name!r} is not one of {', '.join(options)}")
    return options[name]
