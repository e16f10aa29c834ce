"""Loop nests. As many of their points as can be run at once, as one array for each scalar of the body."""

from collections.abc import Collection, Iterator, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from anyshape.dialects import arith, cf, linalg, scf, tensor, ub
from anyshape.interpret.conversions import Array, at_least_f32
from anyshape.interpret.frame import Frame, Held, Output, any_flaws, choose, executes
from anyshape.interpret.scalars import FORMULAS, compute
from anyshape.ir import Block, Operation, Trait, Value, types
from anyshape.ir.fields import has_trait
from anyshape.ir.types import ShapedType
from anyshape.symbolic.affine import AffineMap

_POINTWISE = (
    *FORMULAS,
    *(arith.Constant, arith.Select, ub.Poison, linalg.Index, tensor.Extract, tensor.Dim, tensor.Rank),
    *(cf.Assert, scf.If, scf.For, scf.While),
)
_ASSOCIATIVE = (
    *(arith.AddF, arith.MulF, arith.MaximumF, arith.MinimumF, arith.MaxNumF, arith.MinNumF),
    *(arith.AddI, arith.MulI, arith.MaxSI, arith.MinSI, arith.MaxUI, arith.MinUI, arith.AndI, arith.OrI, arith.XOrI),
)
_PRODUCT_FOR_SUM: dict[type[Operation], type[Operation]] = {arith.AddF: arith.MulF, arith.AddI: arith.MulI}


def runs_at_once(body: Block) -> bool:
    """Whether `body` computes only scalars, by ops that take an array for each."""
    return all(
        (isinstance(op, _POINTWISE) or has_trait(op, Trait.TERMINATOR))
        and not any(isinstance(result.type, ShapedType) for result in op.results)
        for outer in body
        for op in outer.walk()
    )


def steps(extents: Sequence[int], serial: Collection[int]) -> Iterator[tuple[Array, ...]]:
    """For each point of the `serial` loops in order, the indices of all loops. The others each span their own axis."""
    if 0 in extents:
        return
    grids = np.indices(extents, np.int64, sparse=True)
    choices = [map(np.asarray, grid.flat) if loop in serial else [grid] for loop, grid in enumerate(grids)]
    yield from product(*choices)


def tabulate(frame: Frame, body: Block, initial: Held, wanted: Array) -> Held:
    """`initial`, with each `wanted` element replaced by what `body` makes of its indices."""
    shape = initial.data.shape
    if 0 in shape or not wanted.any():
        return initial
    if runs_at_once(body):
        with frame.only(wanted):
            (made,) = frame.run(body, map(Held, next(steps(shape, ()))))
        return choose(wanted, made, initial).moved(lambda array: np.broadcast_to(array, shape))
    output = Output(initial)
    for point in np.argwhere(np.broadcast_to(wanted, shape)):
        output.write(tuple(point), *frame.run(body, [Held(np.asarray(index)) for index in point]))
    return output.held


@executes(linalg.Index)
def _index(frame: Frame, op: linalg.Index) -> list[Held]:
    return [frame[op.result]]


@executes(linalg.Structured)
def _structured(frame: Frame, op: linalg.Structured) -> list[Held]:
    frame.shapes(op)
    extents = [frame[operand].data.shape[axis] for operand, axis in op.loop_sources()]
    if 0 in extents:
        return frame.read(op.inits)
    maps = op.indexing_maps[op.input_count :]
    if not runs_at_once(op.body):
        return _run_in_order(frame, op, extents, range(op.loop_count))
    if all(indexing.is_permutation for indexing in maps):
        results = frame.run(op.body, _whole_nest(frame, op, extents))
        return [_to_output(result, indexing, extents) for result, indexing in zip(results, maps)]
    combiners = [combiner for position in range(len(maps)) if (combiner := _combiner(op, position))]
    if len(combiners) == len(maps):
        return _reduce(frame, op, extents, combiners)
    # Points that differ along a loop that every output spans cannot meet in one element.
    serial = [loop for loop in range(op.loop_count) if not all(loop in indexing.positions for indexing in maps)]
    return _run_in_order(frame, op, extents, serial)


def _elements(frame: Frame, op: linalg.Structured, operands: Sequence[Held], indices: Sequence[Array]) -> list[Held]:
    """The body's arguments at these points."""
    frame.values.update({index.result: Held(indices[index.dim]) for index in op.index_ops})
    return [_element(operand, indexing, indices) for operand, indexing in zip(operands, op.indexing_maps)]


def _element(operand: Held, indexing: AffineMap, indices: Sequence[Array]) -> Held:
    if not indexing.is_projected_permutation or any(index.ndim == 0 for index in indices):
        return operand.moved(lambda array: array[indexing.evaluate(indices)])

    def view(array: Array) -> Array:
        unrepeated = array[(*(slice(None if stride else 1) for stride in array.strides), ...)]
        absent = [loop for loop in range(len(indices)) if loop not in indexing.dims]
        return np.expand_dims(unrepeated.transpose(np.argsort(np.array(indexing.positions, int))), absent)

    return operand.moved(view)


def _whole_nest(frame: Frame, op: linalg.Structured, extents: Sequence[int]) -> list[Held]:
    return _elements(frame, op, frame.read(op.operands), next(steps(extents, ())))


def _to_output(result: Held, indexing: AffineMap, extents: Sequence[int]) -> Held:
    """An array with an axis for each loop, as the output that `indexing` spans. Other loops have been reduced."""
    kept = [loop for loop in indexing.positions if loop is not None]
    order = kept + [loop for loop in range(len(extents)) if loop not in kept]
    shape = [size if loop in kept else 1 for loop, size in enumerate(extents)]
    return result.moved(
        lambda array: np.broadcast_to(array, shape).transpose(order).reshape(indexing.evaluate(extents))
    )


def _run_in_order(frame: Frame, op: linalg.Structured, extents: Sequence[int], serial: Collection[int]) -> list[Held]:
    inputs, outputs = frame.read(op.inputs), [Output(init) for init in frame.read(op.inits)]
    for indices in steps(extents, serial):
        results = frame.run(op.body, _elements(frame, op, inputs + [output.held for output in outputs], indices))
        for output, indexing, result in zip(outputs, op.indexing_maps[op.input_count :], results):
            output.write(indexing.evaluate(indices), result)
    return [output.held for output in outputs]


def _combiner(op: linalg.Structured, position: int) -> Operation | None:
    """The op that folds a term into this output, if the order of the terms does not matter."""
    running, result = op.body.arguments[op.input_count + position], op.body.terminator.operands[position]
    is_reduction = (
        isinstance(result.op, _ASSOCIATIVE)
        and running in result.op.operands
        and running.has_one_use
        and result.has_one_use
        and op.indexing_maps[running.index].is_projected_permutation
    )
    return result.op if is_reduction else None


def _reduce(frame: Frame, op: linalg.Structured, extents: Sequence[int], combiners: list[Operation]) -> list[Held]:
    frame.values.update(zip(op.body.arguments, _whole_nest(frame, op, extents)))
    outputs = op.body.arguments[op.input_count :]
    terms = [_factors(combiner, running) for combiner, running in zip(combiners, outputs)]
    products = [
        term.op for combiner, factors in zip(combiners, terms) if len(factors) > 1 for term in combiner.operands
    ]
    frame.execute(inner for inner in op.body.ops()[:-1] if inner not in combiners and inner not in products)
    results = []
    for combiner, running, factors in zip(combiners, outputs, terms):
        indexing, init, held = op.indexing_maps[running.index], frame[running], frame.read(factors)
        axes = tuple(loop for loop in range(op.loop_count) if loop not in indexing.dims)
        arrays = [_widened(factor.data) for factor in held]
        total = _contract(arrays, extents, axes) if len(arrays) > 1 else _fold(combiner, arrays[0], extents, axes)
        if len(arrays) > 1 and total.dtype.kind == "f" and np.signbit(_widened(init.data)).any():
            total = _with_negative_zeros(total, arrays, extents, axes)
        total = compute(combiner, [_widened(init.data), total])[0]
        flaws = [
            np.broadcast_to(factor.flaws, extents).max(axes, keepdims=True)
            for factor in held
            if factor.flaws is not None
        ]
        result = Held(total.astype(init.data.dtype, copy=False), any_flaws([init.flaws, *flaws]))
        results.append(_to_output(result, indexing, extents))
    return results


def _factors(combiner: Operation, running: Value) -> tuple[Value, ...]:
    """What `combiner` folds in: two factors if it sums products, and otherwise one term."""
    (term,) = (operand for operand in combiner.operands if operand is not running)
    if term.op is None or term.op.block is not combiner.block or not term.has_one_use or term.type is types.i1:
        return (term,)
    return term.op.operands if type(term.op) is _PRODUCT_FOR_SUM.get(type(combiner)) else (term,)


def _widened(array: Array) -> Array:
    """Sums of f16 and bf16 are kept in f32."""
    return array if array.dtype.kind in "biu" else at_least_f32(array)


def _fold(combiner: Operation, terms: Array, extents: Sequence[int], axes: Sequence[int]) -> Array:
    """Combine along `axes`, half against half."""
    terms = np.broadcast_to(terms, extents)
    for axis in axes:
        while (count := terms.shape[axis]) > 1:
            first, second, odd = np.split(terms, [count // 2, count // 2 * 2], axis)
            terms = np.concatenate([*compute(combiner, [first, second]), odd], axis)
    return terms


def _with_negative_zeros(total: Array, factors: Sequence[Array], extents: Sequence[int], axes: Sequence[int]) -> Array:
    """NumPy starts a sum of products from 0, which loses the sign of one whose terms are all -0."""
    signs = _contract([np.where(np.signbit(factor), -1.0, 1.0) for factor in factors], extents, axes)
    return np.where(signs == -prod(extents[axis] for axis in axes), -np.abs(total), total)


def _contract(factors: Sequence[Array], extents: Sequence[int], axes: Sequence[int]) -> Array:
    summed = [size if loop in axes else 1 for loop, size in enumerate(extents)]
    shape = np.broadcast_shapes(summed, *(factor.shape for factor in factors))
    operands: list[Any] = []
    for factor in factors:
        whole = np.broadcast_to(factor, np.broadcast_shapes(factor.shape, summed))
        operands += [whole.squeeze(), [loop for loop, size in enumerate(whole.shape) if size > 1]]
    kept = [loop for loop, size in enumerate(shape) if size > 1 and loop not in axes]
    total = np.asarray(np.einsum(*operands, kept, optimize=True), factors[0].dtype)
    return total.reshape([size if loop in kept else 1 for loop, size in enumerate(shape)])
