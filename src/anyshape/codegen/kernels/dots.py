"""Products that are better done as one dot product for each result, with the lanes along the reduced loop.

The choice depends on all the rows of a batch, and not on a tile's, so that no result depends on the threads.
"""

from anyshape.codegen import llvm
from anyshape.codegen.kernels.panels import step_of
from anyshape.codegen.kernels.points import Point
from anyshape.codegen.kernels.routines import empty_sum
from anyshape.codegen.llvm import Type, Value
from anyshape.formulas.indices import points
from anyshape.ir.elements import element_bytes
from anyshape.schedule.steps import CACHE_LINE, Product

_MOST_ROWS = 4
_MOST_UNROLLED = 8
_SHORTEST_FOR_FEW_COLUMNS = 128


def has_few_rows(point: Point, step: Product) -> Value:
    """As in a step of decoding with attention, where turning the right factor over would cost more than multiplying."""
    if step.is_packed or {step_of(factor, step.reduced[-1]) for factor in (step.left, step.right)} != {1}:
        return point.f.value(False)
    return point.size(points([loop for loop in step.rows if step_of(step.right, loop) == 0])) <= _MOST_ROWS


def has_few_columns(point: Point, step: Product) -> Value:
    """As in a matrix times a vector, where most lanes of the register tile would be idle."""
    depth, columns = point.size(step.reduced[-1].extent), point.size(step.columns[-1].extent)
    most = point.f.target.lanes(element_bytes(step.element)) // 4
    is_possible = not step.is_packed and step_of(step.left, step.reduced[-1]) == 1
    return point.f.value(is_possible) & (columns <= most) & (depth >= _SHORTEST_FOR_FEW_COLUMNS)


def add_few_dot_products(sums: Value, left: Value, right: Value, columns: Value, depth: Value, scalar: Type) -> None:
    """`sums[j] += dot(left[:depth], right[j, :depth])` for each column j, where `right` is dense."""
    vector = scalar.vector(sums.f.target.lanes(scalar.bytes))
    with sums.f.loop(0, columns) as j:
        total = llvm.reduce_lanes(_long_dot_product(left, right.at(j * depth, scalar), depth, vector), Value.__add__)
        llvm.store(sums.at(j, scalar), llvm.load(sums.at(j, scalar), scalar) + total)


def add_dot_products(
    sums: Value, left: Value, right: Value, step: Value, columns: Value, depth: Value, scalar: Type
) -> None:
    """`sums[j] += dot(left[:depth], right[j, :depth])` for each column j, where `right` has `step` bytes a column."""
    f = sums.f
    lanes = f.target.lanes(scalar.bytes)
    vector = scalar.vector(lanes)
    staged = f.stack(lanes * vector.bytes, CACHE_LINE)
    is_short = depth.constant is not None and depth.constant <= _MOST_UNROLLED * lanes
    held = [
        _left_lanes(left.at(k, scalar), vector, depth - k) for k in range(0, depth.constant if is_short else 0, lanes)
    ]
    with f.loop(0, columns, lanes) as first:
        with f.loop(0, lanes) as j:
            column, total = right + llvm.minimum(first + j, columns - 1) * step, f.variable(empty_sum(vector), vector)
            for n, factor in enumerate(held):
                term = llvm.load(column.at(n * lanes, scalar), vector, depth - n * lanes)
                total.value = llvm.fma(factor, term, total.value)
            if not is_short:
                total.value = _long_dot_product(left, column, depth, vector)
            llvm.store(staged.at(j, vector), total.value)
        totals = llvm.reduce_each([llvm.load(staged.at(j, vector), vector) for j in range(lanes)], Value.__add__)
        llvm.store(sums.at(first, scalar), llvm.load(sums.at(first, scalar), vector) + totals)


def _left_lanes(left: Value, vector: Type, count: Value) -> Value:
    """The lanes past `count` meet zeros, and their products must leave a sum as it is."""
    return llvm.first_lanes(left.f, count, vector.lanes).select(llvm.load(left, vector, count), empty_sum(vector))


def _long_dot_product(left: Value, right: Value, depth: Value, vector: Type) -> Value:
    """A vector whose lanes add up to it. Only the tail is masked, since masked loads are not fetched ahead."""
    f, wide = left.f, vector.vector(2 * vector.lanes)
    end, pair = depth - depth % wide.lanes, f.variable(empty_sum(wide), wide)
    with f.loop(0, end, wide.lanes) as k:
        a, b = (llvm.load(side.at(k, vector.scalar), wide) for side in (left, right))
        pair.value = llvm.fma(a, b, pair.value)
    total = f.variable(Value.__add__(*llvm.split(pair.value, vector.lanes)))
    with f.loop(end, depth, vector.lanes) as k:
        a = _left_lanes(left.at(k, vector.scalar), vector, depth - k)
        b = llvm.load(right.at(k, vector.scalar), vector, depth - k)
        total.value = llvm.fma(a, b, total.value)
    return total.value
