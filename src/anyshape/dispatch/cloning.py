"""Copies cheap producers into the dispatches that use them, so that their results need never be stored."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from heapq import heappop, heappush

from anyshape.dialects import affine, arith, flow, linalg, tensor
from anyshape.ir import Block, Builder, Operation, Value, types
from anyshape.ir.elements import DenseElements
from anyshape.ir.interfaces import ShapeCarrying, is_dead, is_pure
from anyshape.ir.types import FloatType, IntegerType, ShapedType, TensorType, Type

_CHEAP = (affine.Apply, arith.IndexCast, linalg.Fill, tensor.Cast, tensor.Empty, tensor.Extract, tensor.ExtractSlice)
_LARGEST_CONSTANT = 256
"""In bytes."""
_RECOMPUTED_OPERANDS = {"iree_linalg_ext.attention": 4, "iree_linalg_ext.scatter": 1}
"""An attention's mask and a scatter's indices are large, and usually take little work."""


def is_cheap(op: Operation, aggressive: bool = False) -> bool:
    """Whether it costs less to repeat `op` in each dispatch than to pass its result in."""
    if isinstance(op, arith.Constant):
        if not isinstance(op.value, DenseElements) or op.value.is_splat:
            return True
        return (op.value.type.count or 0) * (_width(op.value.type) or 64) <= 8 * _LARGEST_CONSTANT
    if isinstance(op, linalg.Structured) and aggressive and _feeds_recomputed_operand(op):
        return True
    if isinstance(op, linalg.Generic):
        return _widens(op)
    is_scalar = all(isinstance(value.type, IntegerType | FloatType) for value in (*op.operands, *op.results))
    return isinstance(op, _CHEAP) or (is_scalar and not op.regions)


def _width(type: Type) -> int:
    return type.element.width if isinstance(type.element, IntegerType | FloatType) else 0


def _widens(op: linalg.Generic) -> bool:
    """Whether `op` is like a dequantization: its largest inputs have narrower elements than its result."""
    tensors = [value.type for value in op.inputs if isinstance(value.type, TensorType)]
    rank = max((type.rank for type in tensors), default=0)
    if len(op.results) != 1 or not op.is_parallel or not rank:
        return False
    narrower = all(0 < _width(type) < _width(op.result.type) for type in tensors if type.rank == rank)
    return narrower and not any(inner.name.startswith("math.") for inner in op.body)


def _feeds_recomputed_operand(op: linalg.Structured) -> bool:
    return any(
        result in user.operands[position : position + 1]
        for result in op.results
        for user in result.users
        if (position := _RECOMPUTED_OPERANDS.get(user.name))
    )


def clone_producers(dispatch: flow.DispatchRegion, is_clonable: Callable[[Operation], bool] = is_cheap) -> None:
    """Copy the clonable ops that `dispatch` depends on to the start of its body, and erase those left unused."""
    body = dispatch.body
    inner = list(_innermost_first(body))
    blocks = {block for op in inner for region in op.regions for block in region.blocks} | {body}
    captured = [value for op in inner for value in op.operands if value.defining_block not in blocks]
    # The host computes the dispatch's sizes anyway, and a tensor that is updated in place has to exist.
    staying = {*_host_indices(dispatch), *(op.dest for op in inner if isinstance(op, tensor.InsertSlice))}

    producers: dict[Operation, list[Value]] = {}
    pending = list(dict.fromkeys(captured))
    while pending:
        value = pending.pop()
        if (op := value.op) and op not in producers and value not in staying and is_clonable(op) and is_pure(op):
            producers[op] = op.captures()
            pending += producers[op]

    ordered = _in_dependency_order(producers)
    copies: dict[Value, Value] = {}
    builder = Builder(body, body.first)
    for op in ordered:
        builder.insert(op.clone(copies))
    for op in inner:
        if any(operand in copies for operand in op.operands):
            op.set_operands([copies.get(operand, operand) for operand in op.operands])
    for op in reversed(ordered):
        if is_dead(op):
            op.erase()


def _innermost_first(block: Block) -> Iterator[Operation]:
    for op in block.ops():
        for nested in (nested for region in op.regions for nested in region.blocks):
            yield from _innermost_first(nested)
        yield op


def _host_indices(dispatch: flow.DispatchRegion) -> Iterator[Value]:
    """The operands of `dispatch`, and the index values other than constants from which they are computed."""
    yield from dispatch.operands
    pending, seen = list(dispatch.operands), set(dispatch.operands)
    while pending:
        op = pending.pop().op
        for value in op.operands if op else ():
            if value not in seen and not isinstance(value.type, ShapedType) and not value.producer(arith.Constant):
                seen.add(value)
                pending.append(value)
                if value.type is types.index:
                    yield value


def _in_dependency_order(uses: dict[Operation, list[Value]]) -> list[Operation]:
    """The order that iree-opt gives: sweeps along the list swap each op that is ready with the first unplaced one.

    A heap of (sweep, position) skips the ops that are not ready, which would make long chains quadratic.
    """
    ops = list(uses)
    position = {op: i for i, op in enumerate(ops)}
    awaited = {op: {value.op for value in values if value.op in uses} for op, values in uses.items()}
    users: dict[Operation | None, list[Operation]] = {op: [] for op in ops}
    for op in ops:
        for producer in awaited[op]:
            users[producer].append(op)
    ready = [(0, position[op]) for op in ops if not awaited[op]]
    placed = 0
    while ready:
        sweep, at = heappop(ready)
        if at < placed:  # The op that was here has been swapped to a later place, and queued there.
            continue
        op, displaced = ops[at], ops[placed]
        ops[placed], ops[at], position[displaced] = op, displaced, at
        placed += 1
        if displaced is not op and not awaited[displaced]:
            heappush(ready, (sweep + 1, at))
        for user in users[op]:
            awaited[user].remove(op)
            if not awaited[user]:
                heappush(ready, (sweep + (position[user] <= at), position[user]))
    return ops


def clone_into_dispatches(root: Operation, aggressive: bool = False) -> None:
    """Clone cheap producers into every dispatch. A generic that is still needed outside gets a dispatch of its own."""
    is_clonable = partial(is_cheap, aggressive=aggressive)
    for dispatch in root.find(flow.DispatchRegion):
        clone_producers(dispatch, is_clonable)
    loose = [op for op in root.find(linalg.Generic) if not op.is_unused and _is_on_host(op)]
    for dispatch in [_wrapped(op) for op in loose]:
        clone_producers(dispatch, is_clonable)


def _is_on_host(op: Operation) -> bool:
    return not any(
        isinstance(outer, flow.DispatchRegion | linalg.Structured) for outer in op.ancestors() if outer is not op
    )


def _wrapped(op: linalg.Generic) -> flow.DispatchRegion:
    builder, body = Builder.after(op), Block()
    dims = [size for init in op.inits for size in _dynamic_sizes(builder, init)]
    dispatch = builder.create(flow.DispatchRegion, result_dims=dims, result=op.implied_types(), body=body)
    for old, new in zip(op.results, dispatch.results):
        old.replace_uses(new)
    body.insert(op)
    Builder(body, None, op.location).create(flow.Return, values=op.results)
    return dispatch


def _dynamic_sizes(builder: Builder, value: Value) -> Sequence[Value]:
    if carrier := value.producer(ShapeCarrying):
        return carrier.carried_sizes(value)
    return [arith.as_value(builder, tensor.dim(builder, value, axis)) for axis in value.ranked.dynamic_axes]
