"""The elements of a tensor, for the parameters that decide a shape."""

import numpy as np

from anyshape.errors import RunError
from anyshape.interpret.interpreter import can_evaluate, evaluate
from anyshape.ir import Operation, Value
from anyshape.ir.elements import dtype_of
from anyshape.onnx.arrays.scalars import is_unsigned
from anyshape.onnx.arrays.scopes import inside, refusal
from anyshape.onnx.arrays.sizes import literals, new_size
from anyshape.onnx.arrays.tensors import Array, Tensor
from anyshape.symbolic.sizes import Size


def _evaluated(value: Value) -> Array | None:
    """The elements of `value`, if nothing that it depends on is an argument."""
    arrays: dict[Value, Array] = {}
    order: list[Operation] = []
    seen: set[Operation] = set()
    pending: list[Value | Operation] = [value]
    while pending:
        top = pending.pop()
        if isinstance(top, Operation):
            order.append(top)
        elif top.op not in seen:
            if top.op is None or not can_evaluate(top.op):
                return None
            seen.add(top.op)
            pending += [top.op, *top.op.captures()]
    try:
        for op in order:
            arrays.update(zip(op.results, evaluate(op, {operand: arrays[operand] for operand in op.captures()})))
    except RunError:
        return None
    return arrays[value]


def constant_of(x: Tensor) -> Array | None:
    """The elements of `x`, if they are the same in every run."""
    if x.known is not None:
        return None if x.known.dtype == object else x.known
    array = _evaluated(x.value)
    return None if array is None else np.asarray(array).view(dtype_of(x.element))


def sizes_of(x: Tensor | list[int]) -> list[Size]:
    """The elements of an integer tensor, with a symbol for each that depends on data."""
    if isinstance(x, list):
        return list(x)
    x = x if x.known is not None else x.base or x
    if x.known is not None:
        return list(x.known.ravel().tolist())
    shape = literals(x.shape)
    if shape is None:
        raise refusal(f"needs to know how many sizes an operand holds, but its shape is {list(x.shape)}")
    with inside(x.scope) as scope:
        if x not in scope.memory:
            array, low = constant_of(x), 0 if is_unsigned(x.element) else None
            unknown = (new_size(x.at(*position), low) for position in np.ndindex(*shape))
            scope.memory[x] = list(unknown) if array is None else array.ravel().tolist()
        return list(scope.memory[x])


def size_of(x: Tensor | int) -> Size:
    if isinstance(x, Tensor) and literals((x.base or x).shape) is None:
        return new_size(x.item(), 0 if is_unsigned(x.element) else None)
    sizes = [x] if isinstance(x, int) else sizes_of(x)
    if len(sizes) != 1:
        raise refusal(f"needs an operand to hold one number, but it holds {len(sizes)}")
    return sizes[0]


def fixed(sizes: list[Size], what: str) -> list[int]:
    """`sizes`, which a rank or a loop nest depends on."""
    constants = literals(sizes)
    if constants is None:
        raise refusal(f"needs its {what} to be constant, not computed from the model's inputs")
    return constants


def axes_of(axes: Tensor | list[int]) -> list[int]:
    return fixed(sizes_of(axes), "axes")
