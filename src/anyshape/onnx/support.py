"""What the importer supports: the check that lists all that a model lacks, and the manual's table of ops."""

from collections.abc import Iterator

from onnx import AttributeProto, GraphProto, NodeProto, ValueInfoProto, defs

from anyshape.errors import CompileError
from anyshape.onnx import ops  # noqa: F401  (fills LOWERINGS)
from anyshape.onnx.graphs import default_opset
from anyshape.onnx.reader import ELEMENTS, Model, graphs_within, node_name, type_name
from anyshape.onnx.registry import LOWERINGS
from anyshape.onnx.schemas import schema_of

OLDEST_OPSET = 7
_NAMES_SHOWN = 8
_TYPE_ATTRIBUTES = {"to", "dtype", "output_dtype", "output_datatype"}


def is_supported(op_type: str, opset: int) -> bool:
    schema = schema_of(op_type, opset)
    # An op of an earlier opset is supported if it had not changed by the oldest one.
    current = schema_of(op_type, max(opset, OLDEST_OPSET))
    return (
        schema is not None
        and current is not None
        and schema.version == current.version
        and (op_type in LOWERINGS or schema.has_body)
    )


def check_support(model: Model, opset: int) -> None:
    """Refuse a model with ops or types that are not supported, naming all of them."""
    users: dict[str, list[str]] = {}
    for feature, user in _unsupported(model, opset):
        users.setdefault(feature, []).append(str(user))
    lines = []
    for feature, names in users.items():
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        lines.append(f"\n  {feature}: {', '.join(names[:_NAMES_SHOWN])}{more}")
    if lines and opset < OLDEST_OPSET:
        lines.append(f"\nupgrade it to opset {OLDEST_OPSET} or later with onnx.version_converter")
    if lines:
        raise CompileError(f"the model uses what is not supported:{''.join(lines)}", model.place())


def _unsupported(model: Model, opset: int) -> Iterator[tuple[str, str]]:
    """Each feature that is lacking, with a node or value that uses it."""
    for value in (*model.proto.graph.input, *model.proto.graph.output):
        yield from ((feature, value.name) for feature in _unsupported_signature(value))
    roots, called = [(model.proto.graph, opset)], set()
    for root, version in roots:
        for graph in graphs_within(root):
            for tensor in graph.initializer if isinstance(graph, GraphProto) else ():
                yield from ((feature, tensor.name) for feature in _unsupported_type(tensor.data_type))
            for node in graph.node:
                key = node.domain, node.op_type, node.overload
                if key not in model.functions:
                    yield from ((feature, node_name(node)) for feature in _unsupported_node(node, version))
                elif key not in called:
                    called.add(key)
                    roots.append((model.functions[key], default_opset(model.functions[key]) or version))


def _unsupported_type(data_type: int) -> Iterator[str]:
    if data_type and data_type not in ELEMENTS:
        yield f"type {type_name(data_type)}"


def _unsupported_signature(value: ValueInfoProto) -> Iterator[str]:
    kind = value.type.WhichOneof("value")
    if kind not in (None, "tensor_type"):
        yield f"{kind.removesuffix('_type').replace('_', ' ')} as an input or output"
    yield from _unsupported_type(value.type.tensor_type.elem_type)


def _unsupported_node(node: NodeProto, opset: int) -> Iterator[str]:
    if node.domain not in ("", "ai.onnx"):
        yield f"op {node.domain}.{node.op_type}"
    elif not is_supported(node.op_type, opset):
        yield f"op {node.op_type}" + (f" in opset {opset}" if node.op_type in LOWERINGS else "")
    for attribute in node.attribute:
        if attribute.type == AttributeProto.TENSOR:
            yield from _unsupported_type(attribute.t.data_type)
        elif attribute.name in _TYPE_ATTRIBUTES:
            yield from _unsupported_type(attribute.i)


def op_table() -> str:
    """The table of ops in docs/models.md."""
    newest = defs.onnx_opset_version()
    others = sorted({schema.name for schema in defs.get_all_schemas() if not schema.domain} - LOWERINGS.keys())
    rows = {"Lowered directly": sorted(name for name, lowering in LOWERINGS.items() if not lowering.limits)}
    for name, lowering in sorted(LOWERINGS.items()):
        if lowering.limits:
            rows.setdefault(lowering.limits, []).append(name)
    rows["Expanded by the onnx package's function body"] = [name for name in others if is_supported(name, newest)]
    rows["Not supported"] = [name for name in others if not is_supported(name, newest)]
    return "| Support | Ops |\n|---|---|\n" + "".join(
        f"| {how} | {', '.join(names)} |\n" for how, names in rows.items()
    )
