"""Matrix products, Einsum and the determinant."""

import operator
import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce

from anyshape.ir import types
from anyshape.onnx.arrays.broadcasting import astype, broadcast_shapes, elementwise, elementwise_onto, spread
from anyshape.onnx.arrays.control import for_each, repeat
from anyshape.onnx.arrays.loops import Formula, accumulate, compute, dims, move_axis, tabulate
from anyshape.onnx.arrays.scalars import Scalar, is_float, scalar, where, widened
from anyshape.onnx.arrays.scopes import refusal
from anyshape.onnx.arrays.sizes import agreed, computed
from anyshape.onnx.arrays.tensors import Tensor, check_rank, count_of, filled
from anyshape.onnx.arrays.views import pick, reshape
from anyshape.onnx.registry import lowers
from anyshape.symbolic.sizes import Size

_INNER_SIZES = "the columns of its left operand and the rows of its right"


def matmul(a: Tensor, b: Tensor, product: Formula = operator.mul) -> Tensor:
    """As `numpy.matmul`. An operand that lacks batch axes is read in place, never broadcast."""
    if 0 in (a.rank, b.rank):
        raise refusal("needs operands that are not scalars")
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    rows, columns = a.shape[-2:-1], b.shape[-1:] if b.rank > 1 else ()
    depth = agreed(a.shape[-1], b.shape[-min(b.rank, 2)], _INNER_SIZES)
    shape = [*batch, *rows, *columns]
    *at, k = dims(len(shape) + 1)
    outer, i, j = at[: len(batch)], at[len(batch) :][: len(rows)], at[len(batch) + len(rows) :]
    left = spread(a, [*batch, *rows, a.shape[-1]], [*outer, *i, k])
    right = spread(b, [*batch, b.shape[-min(b.rank, 2)], *columns], [*outer, k, *j])
    return accumulate(shape, [depth], product, left, right)


@lowers("MatMul")
def matmul_(a: Tensor, b: Tensor) -> Tensor:
    return matmul(a, b)


def product(a: Tensor, b: Tensor, transpose_b: bool = False) -> Tensor:
    """Each row of `a` times the matrix `b`, which may be given transposed."""
    check_rank(b, 2)
    depth, columns = reversed(b.shape) if transpose_b else b.shape
    depth = agreed(a.shape[-1], depth, _INNER_SIZES)
    *rows, j, k = dims(a.rank + 1)
    return accumulate(
        [*a.shape[:-1], columns], [depth], operator.mul, a[[*rows, k]], b[j, k] if transpose_b else b[k, j]
    )


@lowers("Gemm")
def gemm(
    a: Tensor, b: Tensor, c: Tensor | None = None, *, alpha: float, beta: float, trans_a: int, trans_b: int
) -> Tensor:
    result = product(move_axis(a, a.rank - 1, a.rank - 2) if trans_a and a.rank > 1 else a, b, bool(trans_b))
    exact = is_float(a.element) or (alpha.is_integer() and beta.is_integer())
    working = a.element if exact else types.f64
    if c is None or beta == 0:
        return result if alpha == 1 else elementwise(lambda ab: (alpha * ab.to(working)).to(a.element), result)
    return elementwise_onto(
        lambda ab, bias: (alpha * ab.to(working) + beta * bias.to(working)).to(a.element), result, c
    )


def _labels(term: str, rank: int) -> list[str]:
    """A label for each axis. Those under an ellipsis are numbered from the right, as broadcasting aligns them."""
    if not re.fullmatch(r"[A-Za-z]*(\.\.\.)?[A-Za-z]*", term):
        raise refusal(f"the term {term!r} of the equation is malformed")
    before, ellipsis, after = term.partition("...")
    hidden = rank - len(before) - len(after)
    if hidden < 0 or (hidden and not ellipsis):
        raise refusal(f"the term {term!r} of the equation does not fit an operand of rank {rank}")
    return [*before, *(f".{k}" for k in reversed(range(hidden))), *after]


@lowers("Einsum")
def einsum(*operands: Tensor, equation: str) -> Tensor:
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    terms = [(x, _labels(term, x.rank)) for term, x in zip(inputs.split(","), operands, strict=True)]
    uses = Counter(label for _, labels in terms for label in labels)
    if not arrow:
        output = "..." + "".join(sorted(label for label, count in uses.items() if count == 1 and label.isalpha()))
    hidden = sum(not label.isalpha() for label in uses) if "..." in output else 0
    result = _labels(output, len(output.replace("...", "")) + hidden)
    if not set(result) <= uses.keys() or len(set(result)) < len(result):
        raise refusal(f"the result {output!r} of the equation repeats a label, or has one that no operand has")
    # Two operands at a time, so that each step is a matrix product.
    while len(terms) > 2:
        needed = {*result, *(label for _, labels in terms[2:] for label in labels)}
        kept = [label for label in dict.fromkeys(terms[0][1] + terms[1][1]) if label in needed]
        terms[:2] = [(_contracted(terms[:2], kept), kept)]
    return _contracted(terms, result)


def _contracted(terms: Sequence[tuple[Tensor, list[str]]], result: list[str]) -> Tensor:
    sizes: dict[str, Size] = dict.fromkeys(result, 1)
    for x, labels in terms:
        for label, size in zip(labels, x.shape):
            (sizes[label],) = broadcast_shapes([sizes.get(label, 1)], [size])
    counters = dict(zip(sizes, dims(len(sizes))))
    reads = [spread(x, [sizes[k] for k in labels], [counters[k] for k in labels]) for x, labels in terms]
    summed = range(len(result), len(sizes))
    combine = operator.add if summed else None
    return compute(
        list(sizes.values()), lambda *factors: reduce(operator.mul, factors), *reads, over=summed, combine=combine
    )


@lowers("Det")
def det(x: Tensor) -> Tensor:
    *batch, rows, columns = x.shape
    size, count, wide = agreed(rows, columns, "the numbers of rows and of columns"), count_of(batch), widened(x.element)
    matrices = reshape(astype(x, wide), [count, size, size])

    def one(at: list[Scalar], results: Tensor) -> Tensor:
        return results.put(at, repeat(size, _eliminate, scalar(1, wide), pick(matrices, at[0]))[0])

    return astype(reshape(for_each([count], one, filled([count], 0, wide)), batch), x.element)


def _eliminate(k: Scalar, determinant: Scalar, matrix: Tensor) -> tuple[Scalar, Tensor]:
    """Step `k` of Gaussian elimination with partial pivoting."""

    def better(at: list[Scalar], best: Scalar) -> Scalar:
        return where(abs(matrix.at(k + at[0], k)) > abs(matrix.at(best, k)), k + at[0], best)

    best = for_each([computed(matrix.shape[0]) - k], better, k)
    pivot = matrix.at(best, k)

    def element(row: Scalar, column: Scalar) -> Scalar:
        source = where(row.equals(best), k, row)
        return matrix.at(source, column) - matrix.at(source, k) / pivot * matrix.at(best, column)

    determinant = where(determinant.equals(0), determinant, determinant * where(best.equals(k), pivot, -pivot))
    return determinant, tabulate(matrix.shape, element)
