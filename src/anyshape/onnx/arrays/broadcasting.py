"""NumPy's broadcasting, for sizes that may be known only at run time."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from anyshape.ir import types
from anyshape.ir.types import Type
from anyshape.onnx.arrays.loops import Formula, compute, dims, same, tabulate
from anyshape.onnx.arrays.scalars import Scalar, scalar, where
from anyshape.onnx.arrays.scopes import current, refusal
from anyshape.onnx.arrays.sizes import computed, is_same, literals, named, require
from anyshape.onnx.arrays.tensors import MOST_KNOWN, Access, Shape, Tensor, constant, count_of
from anyshape.onnx.arrays.views import reshape
from anyshape.symbolic.affine import AffineExpr
from anyshape.symbolic.conditions import any_of, equal
from anyshape.symbolic.sizes import Size, select


def _broadcast_size(a: Size, b: Size) -> Size:
    if a == 1 or b == 1:
        return b if a == 1 else a
    if is_same(a, b):
        return b if isinstance(b, int) else a
    # Broadcasting is associative and idempotent, so a result is known by the set of sizes that went into it.
    memory = current().memory
    of_a, of_b = (memory.get(("broadcast of", size), frozenset([size])) for size in (a, b))
    if of_a >= of_b or of_b >= of_a:
        return a if of_a >= of_b else b
    if (size := memory.get(of_a | of_b)) is None:
        require(any_of(equal(a, b), equal(a, 1), equal(b, 1)), "sizes that are equal or 1, to broadcast", a, b)
        size = memory[of_a | of_b] = b if equal(b, 1) is False else select(equal(a, 1), b, a)
        if size not in (a, b):
            size = memory[of_a | of_b] = named(size)
            memory["broadcast of", size] = of_a | of_b
    return size


def broadcast_shapes(*shapes: Sequence[Size]) -> Shape:
    rank = max(map(len, shapes))
    aligned = ([*[1] * (rank - len(shape)), *shape] for shape in shapes)
    return tuple(reduce(_broadcast_size, sizes) for sizes in zip(*aligned))


def _stretched(x: Tensor, shape: Sequence[Size]) -> Tensor:
    """`x` with each axis that only the run can tell to be 1 brought to its size in `shape`."""
    open_axes = {
        axis: computed(equal(size, 1), types.i1)
        for axis, (size, wanted) in enumerate(zip(x.shape, shape))
        if not isinstance(equal(size, 1), bool) and not is_same(size, wanted)
    }
    if not open_axes:
        return x

    def element(*at: Scalar) -> Scalar:
        return x.at(*(where(open_axes[axis], 0, i) if axis in open_axes else i for axis, i in enumerate(at)))

    return tabulate([shape[axis] if axis in open_axes else size for axis, size in enumerate(x.shape)], element)


def _without_units(shape: Sequence[Size]) -> Shape:
    return tuple([size for size in shape if size != 1])


def spread(x: Tensor, shape: Sequence[Size], counters: Sequence[AffineExpr]) -> Access:
    """Reads `x` as if it were broadcast to `shape`, whose axes `counters` run over."""
    shape, counters = shape[len(shape) - x.rank :], counters[len(counters) - x.rank :]
    if x.shape == tuple(shape) and not (x.base and x.base.shape == _without_units(shape)):
        return x[counters]
    kept = [axis for axis, size in enumerate(x.shape) if size != 1 and shape[axis] != 1]
    lean = _stretched(reshape(x, [x.shape[axis] for axis in kept]), [shape[axis] for axis in kept])
    return lean[[counters[axis] for axis in kept]]


def _over(shape: Shape, formula: Formula, operands: Sequence[Tensor]) -> Tensor:
    def element(*read: Scalar) -> Scalar:
        values = iter(read)
        return formula(*(next(values) if x.number is None else scalar(x.number, x.element) for x in operands))

    counters = dims(len(shape))
    inputs = [spread(x, shape, counters) for x in operands if x.number is None]
    if 1 not in shape or any(1 in access.tensor.shape for access in inputs):
        return compute(shape, element, *inputs)
    # No operand has the unit axes, so leave them to a view, which the next op can see through.
    used = [counter for counter, size in zip(counters, shape) if size != 1]
    renamed: dict[object, AffineExpr] = dict(zip(used, counters))
    inputs = [x[[renamed[subscript] for subscript in subscripts]] for x, subscripts in inputs]
    return reshape(compute(_without_units(shape), element, *inputs), shape)


def elementwise(formula: Formula, *operands: Tensor) -> Tensor:
    """`formula` of each group of elements that broadcasting brings together."""
    return _over(broadcast_shapes(*(x.shape for x in operands)), formula, operands)


def astype(x: Tensor, element: Type) -> Tensor:
    return x if x.element is element else elementwise(lambda a: a.to(element), x)


def elementwise_onto(formula: Formula, x: Tensor, *others: Tensor) -> Tensor:
    """As `elementwise`, where `others` broadcast to the shape of `x` and never the reverse."""
    for other in others:
        if other.rank > x.rank:
            raise refusal(f"a tensor of shape {list(other.shape)} cannot be broadcast to {list(x.shape)}")
        for size, wanted in zip(reversed(other.shape), reversed(x.shape)):
            require(any_of(equal(size, wanted), equal(size, 1)), "sizes that can be broadcast", size, wanted)
    return _over(x.shape, formula, [x, *others])


def expanded(x: Tensor, shape: Shape) -> Tensor:
    """`x` broadcast to a shape that it is known to fit."""
    if x.shape == shape[len(shape) - x.rank :] and _without_units(shape) == _without_units(x.shape):
        return reshape(x, shape)
    static = literals([count_of(shape), *shape])
    if x.known is not None and static is not None and static[0] <= MOST_KNOWN:
        return constant(np.broadcast_to(x.known, static[1:]), x.element)
    return _over(shape, same, [x])
