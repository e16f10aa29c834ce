"""Loop nests over whole tensors, each of which becomes one `linalg.generic`."""

import operator
from collections.abc import Callable, Collection, Mapping, Sequence

from anyshape.dialects import linalg
from anyshape.ir import Block, types
from anyshape.ir.types import Type
from anyshape.onnx.arrays.scalars import Operand, Scalar, larger, limits, scalar, signless, smaller, where
from anyshape.onnx.arrays.scopes import Scope, create, current, emit, inside
from anyshape.onnx.arrays.sizes import computed
from anyshape.onnx.arrays.tensors import Access, Tensor, constant, empty, filled, replaced
from anyshape.onnx.arrays.views import reshape
from anyshape.symbolic.affine import AffineDim, AffineExpr, AffineMap
from anyshape.symbolic.sizes import Size

Formula = Callable[..., Scalar]
Combiner = Callable[[Scalar, Scalar], Scalar]


def dims(count: int) -> list[AffineExpr]:
    """The counters of a loop nest, for use as subscripts."""
    return [AffineDim(position) for position in range(count)]


def positions(count: int) -> list[Scalar]:
    """Within a formula, the values of the first `count` counters."""
    return [Scalar(emit(linalg.Index, dim=position)) for position in range(count)]


def identity(combine: Combiner, element: Type) -> Operand:
    least, greatest = limits(element)
    return {operator.add: 0, operator.mul: 1, larger: least, smaller: greatest}[combine]


def compute(
    extents: Sequence[Size],
    formula: Formula,
    *inputs: Access,
    over: Collection[int] = (),
    combine: Combiner | None = None,
) -> Tensor:
    """`formula` of the elements of `inputs` at each point of a loop nest.

    With `combine`, the loops at the positions `over` are reduced, and the others are the axes of the result.
    """
    rank = len(extents)
    plain = {subscript for access in inputs for subscript in access.subscripts}
    hidden = [position for position in over if AffineDim(position) not in plain]
    accesses = list(inputs)
    if hidden:  # Only an operand can tell linalg how long a loop is.
        accesses.append(empty([extents[k] for k in hidden], types.f32)[[AffineDim(k) for k in hidden]])
    body = Block(signless(access.tensor.element) for access in accesses)
    with inside(Scope(body, current())):
        result = formula(*(Scalar(value, access.tensor.element) for value, access in zip(body.arguments, inputs)))
        element = result.element
        total = Scalar(body.add_argument(signless(element)), element)
        create(linalg.Yield, values=[(combine(total, result) if combine else result).value])
    kept = [position for position in range(rank) if position not in over]
    shape = [extents[position] for position in kept]
    init = filled(shape, identity(combine, element), element) if combine else empty(shape, element)
    maps = [AffineMap.of(rank, access.subscripts) for access in accesses]
    value = emit(
        linalg.Generic,
        inputs=[access.tensor.value for access in accesses],
        outputs=[init.value],
        indexing_maps=(*maps, AffineMap.projection(rank, kept)),
        iterator_types=tuple("reduction" if position in over else "parallel" for position in range(rank)),
        body=body,
    )
    return init.like(value)


def accumulate(
    shape: Sequence[Size], inner: Sequence[Size], term: Formula, *inputs: Access, combine: Combiner = operator.add
) -> Tensor:
    """A tensor of `shape`, each element of which combines `term` over further loops of the extents `inner`."""
    extents = [*shape, *inner]
    return compute(extents, term, *inputs, over=range(len(shape), len(extents)), combine=combine)


def tabulate(shape: Sequence[Size], formula: Formula) -> Tensor:
    """The tensor whose element at each position is `formula(*position)`."""
    return compute(shape, lambda: formula(*positions(len(shape))))


def same(x: Scalar) -> Scalar:
    return x


def reduce(x: Tensor, axes: Collection[int], combine: Combiner, term: Formula = same, keep: bool = True) -> Tensor:
    """`term` of the elements of `x`, combined along `axes`. With `keep` those stay, with size 1."""
    reduced = compute(x.shape, term, x[dims(x.rank)], over=axes, combine=combine)
    return reshape(reduced, [1 if axis in axes else size for axis, size in enumerate(x.shape)]) if keep else reduced


def transpose(x: Tensor, order: Sequence[int]) -> Tensor:
    shape = [x.shape[axis] for axis in order]
    moved = [axis for axis in order if x.shape[axis] != 1]
    if moved == sorted(moved):
        return reshape(x, shape)
    if x.known is not None:
        return constant(x.known.transpose(order), x.element)
    return compute(shape, same, x[[AffineDim(order.index(axis)) for axis in range(x.rank)]])


def move_axis(x: Tensor, source: int, target: int) -> Tensor:
    order = replaced(range(x.rank), source)
    order.insert(target, source)
    return transpose(x, order)


def remap(x: Tensor, axis: int, size: Size, source: Callable[[Scalar], Scalar]) -> Tensor:
    """The tensor whose index i of `axis`, for i below `size`, holds index `source(i)` of `x`."""
    return tabulate(replaced(x.shape, axis, size), lambda *at: x.at(*replaced(at, axis, source(at[axis]))))


def remap_by_tables(x: Tensor, tables: Mapping[int, Tensor]) -> Tensor:
    """The tensor whose index i of each of these axes holds index `table[i]` of `x`."""

    def element(*indices: Scalar) -> Scalar:
        chosen = dict(zip(tables, indices))
        return x.at(*(chosen.get(axis, i) for axis, i in enumerate(positions(x.rank))))

    shape = [tables[axis].count if axis in tables else size for axis, size in enumerate(x.shape)]
    return compute(shape, element, *(table[dims(x.rank)[axis]] for axis, table in tables.items()))


def flip(x: Tensor, axis: int) -> Tensor:
    return remap(x, axis, x.shape[axis], lambda i: computed(x.shape[axis] - 1) - i)


def from_end(index: Scalar, size: Size) -> Scalar:
    """`index`, counted from the end of an axis of `size` if it is negative."""
    index = index.to(types.index)
    return where(index < 0, index + computed(size), index)


def raveled(position: Sequence[Scalar], shape: Sequence[Size]) -> Scalar:
    """The row-major index of a position."""
    index = position[0] if position else scalar(0)
    for i, size in zip(position[1:], shape[1:]):
        index = index * computed(size) + i
    return index


def take(x: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    """As `numpy.take`."""
    shape = replaced(x.shape, axis, *indices.shape)
    end = axis + indices.rank

    def element(index: Scalar) -> Scalar:
        at = positions(len(shape))
        return x.at(*at[:axis], from_end(index, x.shape[axis]), *at[end:])

    return compute(shape, element, indices[dims(end)[axis:]])


def element_or_zero(x: Tensor, leading: Sequence[Scalar], trailing: Sequence[Scalar]) -> Scalar:
    """The element of `x` at a position whose `trailing` indices may lie outside, where everything is 0."""
    found = scalar(1, types.i1)
    for index, size in zip(trailing, x.shape[len(leading) :]):
        found &= (index >= 0) & (index < computed(size))
    return where(found, x.at(*leading, *(where(found, index, 0) for index in trailing)), 0)
