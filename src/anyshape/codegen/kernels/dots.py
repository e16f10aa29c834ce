"""A product of a few rows whose factors both run along the reduced loop, as in a step of decoding with attention.

Turning the right factor over for the register tile would cost more than the multiplying, so each sum is a dot product.
"""

from anyshape.codegen import llvm
from anyshape.codegen.kernels.routines import CACHE_LINE
from anyshape.codegen.llvm import Type, Value

MOST_ROWS = 4
_MOST_UNROLLED = 8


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
        llvm.load(left.at(k, scalar), vector, depth - k) for k in range(0, depth.constant if is_short else 0, lanes)
    ]
    with f.loop(0, columns, lanes) as first:
        with f.loop(0, lanes) as j:
            column, total = right + llvm.minimum(first + j, columns - 1) * step, f.variable(0, vector)
            for n, factor in enumerate(held):
                term = llvm.load(column.at(n * lanes, scalar), vector, depth - n * lanes)
                total.value = llvm.fma(factor, term, total.value)
            if not is_short:
                total.value = _long_dot_product(left, column, depth, vector)
            llvm.store(staged.at(j, vector), total.value)
        totals = llvm.reduce_each([llvm.load(staged.at(j, vector), vector) for j in range(lanes)], Value.__add__)
        llvm.store(sums.at(first, scalar), llvm.load(sums.at(first, scalar), vector) + totals)


def _long_dot_product(left: Value, right: Value, depth: Value, vector: Type) -> Value:
    """A vector whose lanes add up to it. Only the tail is masked, since masked loads are not fetched ahead."""
    f, wide = left.f, vector.vector(2 * vector.lanes)
    end, pair = depth - depth % wide.lanes, f.variable(0, wide)
    with f.loop(0, end, wide.lanes) as k:
        a, b = (llvm.load(side.at(k, vector.scalar), wide) for side in (left, right))
        pair.value = llvm.fma(a, b, pair.value)
    total = f.variable(Value.__add__(*llvm.split(pair.value, vector.lanes)))
    with f.loop(end, depth, vector.lanes) as k:
        a, b = (llvm.load(side.at(k, vector.scalar), vector, depth - k) for side in (left, right))
        total.value = llvm.fma(a, b, total.value)
    return total.value
