"""Sequences whose length is known when compiling, and optionals. Neither outlives the import."""

from anyshape.ir import types
from anyshape.onnx.arrays.folding import fixed, size_of, sizes_of
from anyshape.onnx.arrays.scopes import refusal
from anyshape.onnx.arrays.tensors import Tensor, full, normalized_axis, replaced, sizes_tensor
from anyshape.onnx.arrays.views import concat, pick, split, stack
from anyshape.onnx.graphs import Datum, Node, Subgraph
from anyshape.onnx.registry import lowers
from anyshape.symbolic.sizes import minimum

_STATIC = "Lengths of sequences and positions in them are fixed when compiling"


def _position(position: Tensor | None, length: int, last: int) -> int:
    """A position from `-length` to `last`, which is the default, counted from the start."""
    (index,) = fixed(sizes_of(position or [last]), "position")
    if not -length <= index <= last:
        raise refusal(f"position {index} is outside a sequence of length {length}")
    return index + length if index < 0 else index


@lowers("SequenceConstruct", "SequenceEmpty", ignores=["dtype"], limits=_STATIC)
def sequence_construct(*items: Tensor) -> list[Tensor]:
    return list(items)


@lowers("SequenceLength", limits=_STATIC)
def sequence_length(items: list[Tensor]) -> Tensor:
    return sizes_tensor(len(items))


@lowers("SequenceAt", limits=_STATIC)
def sequence_at(items: list[Tensor], position: Tensor) -> Tensor:
    return items[_position(position, len(items), len(items) - 1)]


@lowers("SequenceInsert", limits=_STATIC)
def sequence_insert(items: list[Tensor], x: Tensor, position: Tensor | None = None) -> list[Tensor]:
    index = _position(position, len(items), len(items))
    return [*items[:index], x, *items[index:]]


@lowers("SequenceErase", limits=_STATIC)
def sequence_erase(items: list[Tensor], position: Tensor | None = None) -> list[Tensor]:
    return replaced(items, _position(position, len(items), len(items) - 1))


@lowers("SequenceMap", limits=_STATIC)
def sequence_map(*operands: Datum, body: Subgraph, node: Node) -> tuple[list[Datum], ...]:
    length = len(next(x for x in operands if isinstance(x, list)))
    rows = [body(*(x[k] if isinstance(x, list) else x for x in operands)) for k in range(length)]
    return tuple([row[k] for row in rows] for k in range(len(node.outputs)))


@lowers("SplitToSequence", limits=_STATIC)
def split_to_sequence(x: Tensor, sizes: Tensor | None = None, *, axis: int, keepdims: int) -> list[Tensor]:
    axis = x.axis(axis)
    if sizes and sizes.rank:
        return split(x, sizes_of(sizes), axis)
    length, part = fixed([x.shape[axis], size_of(sizes or 1)], "number of parts")
    if sizes is None and not keepdims:
        return [pick(x, k, axis) for k in range(length)]
    return split(x, [minimum(part, length - start) for start in range(0, length, part)], axis)


@lowers("ConcatFromSequence", limits=_STATIC)
def concat_from_sequence(items: list[Tensor], *, axis: int, new_axis: int) -> Tensor:
    return (stack if new_axis else concat)(items, normalized_axis(axis, items[0].rank + new_axis))


@lowers("Optional", ignores=["type"])
def optional(x: Datum = None) -> Datum:
    return x


@lowers("OptionalHasElement")
def optional_has_element(x: Datum = None) -> Tensor:
    return full([], x is not None, types.i1)


@lowers("OptionalGetElement")
def optional_get_element(x: Datum) -> Datum:
    if x is None:
        raise refusal("the optional is empty")
    return x
