"""Rules for affine.linearize_index and affine.delinearize_index, which join and split the digits of an index."""

from collections.abc import Sequence
from itertools import accumulate, takewhile
from math import prod
from operator import mul

from anyshape.dialects import arith
from anyshape.dialects.affine import DelinearizeIndex, LinearizeIndex
from anyshape.ir import Builder, Mixed, Value, types
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.affine import composed_apply
from anyshape.symbolic.affine import AffineSymbol

Basis = Sequence[Mixed | None]
"""A bound for each digit. That of the outermost may be None."""


def _stated(basis: Basis) -> list[Mixed]:
    return [bound for bound in basis if bound is not None]


def _split(builder: Builder, number: Value, basis: Basis) -> Sequence[Value]:
    if len(basis) < 2:
        return [number] * len(basis)
    digits = [types.index] * len(basis)
    return builder.create(DelinearizeIndex, linear_index=number, basis=_stated(basis), multi_index=digits).results


def _join(builder: Builder, digits: Sequence[Value], basis: Basis, disjoint: bool) -> Value:
    if len(digits) < 2:
        return digits[0] if digits else arith.constant(builder, 0)
    return builder.value(LinearizeIndex, multi_index=digits, basis=_stated(basis), disjoint=disjoint)


def _product(builder: Builder, basis: Basis) -> Mixed | None:
    if None in basis:
        return None
    return composed_apply(builder, prod(map(AffineSymbol, range(len(basis)))), _stated(basis))


def expanded(builder: Builder, op: DelinearizeIndex | LinearizeIndex) -> list[Value]:
    """The results of `op`, from affine.apply alone."""
    results = op.evaluate([AffineSymbol(position) for position in range(len(op.operands))])[: len(op.results)]
    return [arith.as_value(builder, composed_apply(builder, result, op.operands)) for result in results]


@rule(DelinearizeIndex, LinearizeIndex)
def fold_constant_basis(op: DelinearizeIndex | LinearizeIndex, rewrite: Rewriter) -> bool:
    """A positive constant in a basis becomes a literal."""
    basis = tuple(value if (value := arith.constant_integer(bound) or 0) > 0 else bound for bound in op.basis)
    return basis != op.basis and rewrite.replace(op, op.rebuilt(basis=basis))


def _is_computable(op: DelinearizeIndex | LinearizeIndex, inputs: Sequence[Value]) -> bool:
    known = all(isinstance(bound, int) for bound in op.padded_basis[1:])
    return known and None not in map(arith.constant_integer, inputs)


@rule(DelinearizeIndex)
def fold_split(op: DelinearizeIndex, rewrite: Rewriter) -> bool:
    """The only digit of x is x, and the digits of a constant are constants."""
    if len(op.results) == 1:
        return rewrite.replace(op, op.linear_index)
    return _is_computable(op, [op.linear_index]) and rewrite.replace(op, expanded(rewrite, op))


@rule(LinearizeIndex)
def fold_join(op: LinearizeIndex, rewrite: Rewriter) -> bool:
    """linearize [x] -> x, and constant digits give a constant."""
    if len(op.multi_index) == 1:
        return rewrite.replace(op, op.multi_index)
    return _is_computable(op, op.multi_index) and rewrite.replace(op, expanded(rewrite, op))


@rule(DelinearizeIndex)
def split_by_one(op: DelinearizeIndex, rewrite: Rewriter) -> bool:
    """delinearize x into (a, 1, b) -> delinearize x into (a, b), with 0 between."""
    basis = op.padded_basis
    if 1 not in basis:
        return False
    zero = arith.constant(rewrite, 0)
    digits = iter(_split(rewrite, op.linear_index, [bound for bound in basis if bound != 1]))
    return rewrite.replace(op, [zero if bound == 1 else next(digits) for bound in basis])


def _disjoint_join(op: DelinearizeIndex) -> LinearizeIndex | None:
    join = op.linear_index.producer(LinearizeIndex)
    return join if join and join.disjoint else None


@rule(DelinearizeIndex)
def split_of_join(op: DelinearizeIndex, rewrite: Rewriter) -> bool:
    """delinearize(linearize disjoint [.., x] by (.., n)) into (.., n) -> (.., x): equal inner digits pass through."""
    if not (join := _disjoint_join(op)):
        return False
    ours, theirs = op.padded_basis, join.padded_basis
    if ours[1:] == theirs[1:] and (None in (ours[0], theirs[0]) or ours[0] == theirs[0]):
        return rewrite.replace(op, join.multi_index)
    # The outermost digit of a join may be negative, so it never passes through as an inner one.
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(reversed(ours), reversed(theirs[1:])))))
    if not shared:
        return False
    head = _join(rewrite, join.multi_index[:-shared], theirs[:-shared], disjoint=True)
    return rewrite.replace(op, [*_split(rewrite, head, ours[:-shared]), *join.multi_index[-shared:]])


@rule(DelinearizeIndex)
def split_of_last_digit(op: DelinearizeIndex, rewrite: Rewriter) -> bool:
    """delinearize(linearize disjoint [.., x] by (.., 32)) into (.., 8, 4) -> (.., delinearize x into (8, 4))."""
    if not (join := _disjoint_join(op)) or len(join.multi_index) < 2:
        return False
    ours, theirs = op.padded_basis, join.padded_basis
    spans = list(accumulate(takewhile(lambda bound: isinstance(bound, int), reversed(ours)), mul))
    if theirs[-1] not in spans[1:]:
        return False
    count = spans.index(theirs[-1], 1) + 1
    head = _split(rewrite, _join(rewrite, join.multi_index[:-1], theirs[:-1], disjoint=True), ours[:-count])
    return rewrite.replace(op, [*head, *_split(rewrite, join.multi_index[-1], ours[-count:])])


def _run_length(op: LinearizeIndex, start: int) -> int:
    """How many digits from `start` on are neighbouring results of one delinearize, under the same bounds."""
    first = op.multi_index[start]
    if not isinstance(split := first.op, DelinearizeIndex):
        return 0
    ours, theirs = op.padded_basis[start:], split.padded_basis[first.index :]
    if not (ours[0] == theirs[0] or start == first.index == 0 or (op.disjoint and theirs[0] is None)):
        return 0
    pairs = zip(zip(op.multi_index[start + 1 :], ours[1:]), zip(split.results[first.index + 1 :], theirs[1:]))
    return 1 + len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


@rule(LinearizeIndex)
def join_of_split(op: LinearizeIndex, rewrite: Rewriter) -> bool:
    """linearize [.., x#1, x#2, ..] -> linearize [.., x#12, ..]: digits that are split only to be joined stay whole."""
    start = next((start for start in range(len(op.multi_index)) if _run_length(op, start) > 1), None)
    if start is None:
        return False
    first, count = op.multi_index[start], _run_length(op, start)
    split = first.op
    assert isinstance(split, DelinearizeIndex)
    ours, theirs = slice(start, start + count), slice(first.index, first.index + count)
    digits, basis, inner = list(op.multi_index), list(op.padded_basis), list(split.padded_basis)
    whole, bound, parts = split.linear_index, None, inner[theirs]
    if parts[0] is None and isinstance(basis[start], int):
        parts[0] = basis[start]
    if count < len(inner):
        with rewrite.at(split.block, split):
            bound = _product(rewrite, parts)
            inner[theirs] = [bound]
            coarse = list(_split(rewrite, whole, inner))
            whole = coarse[theirs.start]
            coarse[theirs.start : theirs.start + 1] = _split(rewrite, whole, parts)
        rewrite.replace(split, coarse)
        digits, basis = list(op.multi_index), list(op.padded_basis)
    digits[ours] = [whole]
    basis[ours] = [bound if bound and parts == basis[ours] else _product(rewrite, basis[ours])]
    return rewrite.replace(op, _join(rewrite, digits, basis, op.disjoint))


@rule(LinearizeIndex)
def drop_zero_digits(op: LinearizeIndex, rewrite: Rewriter) -> bool:
    """linearize [0, x, y, z] by (a, b, 1, c) -> linearize [x, z] by (b, c), if y is 0 or `disjoint` says so."""

    def adds_nothing(position: int, digit: Value, bound: Mixed | None) -> bool:
        return (position == 0 or bound == 1) if arith.constant_integer(digit) == 0 else bound == 1 and op.disjoint

    pairs = list(zip(op.multi_index, op.padded_basis))
    kept = [pair for position, pair in enumerate(pairs) if not adds_nothing(position, *pair)]
    if len(kept) == len(pairs):
        return False
    return rewrite.replace(op, _join(rewrite, [digit for digit, _ in kept], [bound for _, bound in kept], op.disjoint))
