"""Rules for affine.apply, affine.min and affine.max: compose their maps, and write each in one form."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from anyshape.dialects import affine, arith
from anyshape.ir import Builder, Mixed, Trait, Value, types
from anyshape.ir.fields import has_trait
from anyshape.ir.interfaces import is_pure
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.symbolic.affine import AffineConstant, AffineDim, AffineExpr, AffineMap, AffineSymbol, as_affine
from anyshape.symbolic.affine_forms import ONE, is_well_formed, narrowed, simplified, terms_of

_LARGEST_MAP = 200
"""In nodes. A chain of applies can double its composed map at each step."""
_LONGEST_SYMBOL_PROOF = 64


def _is_top_level(value: Value) -> bool:
    block = value.defining_block
    return block is not None and block.op is not None and has_trait(block.op, Trait.ISOLATED)


def is_symbol(value: Value) -> bool:
    """Whether `value` is fixed throughout its function, by MLIR's test: only such values are made symbols."""
    pending = [value]
    for _ in range(_LONGEST_SYMBOL_PROOF):
        value = pending.pop()
        if value.type is not types.index:
            return False
        if not _is_top_level(value):
            if value.op is None or not is_pure(value.op):
                return False
            if not (value.op.name in ("tensor.dim", "memref.dim") and _is_top_level(value.op.operands[0])):
                pending.extend(value.op.operands)
        if not pending:
            return True
    return False


class Application(NamedTuple):
    """Affine expressions, with the value of each dimension and symbol."""

    results: tuple[AffineExpr, ...]
    dims: tuple[Mixed, ...] = ()
    symbols: tuple[Mixed, ...] = ()

    @staticmethod
    def of(op: affine.MapOp) -> Application:
        return Application(op.map.results, op.dims, op.symbols)

    @property
    def map(self) -> AffineMap:
        return AffineMap(len(self.dims), len(self.symbols), self.results)

    @property
    def operands(self) -> list[Value]:
        """Of a canonical application, which has no literals."""
        return [operand for operand in self.dims + self.symbols if isinstance(operand, Value)]

    @property
    def bindings(self) -> dict[AffineExpr, Mixed]:
        return dict(zip(_dims(0, len(self.dims)) + _symbols(0, len(self.symbols)), self.dims + self.symbols))

    @property
    def is_practical(self) -> bool:
        return sum(result.node_count for result in self.results) <= _LARGEST_MAP and all(
            map(is_well_formed, self.results)
        )

    def with_results(self, results: Iterable[AffineExpr]) -> Application:
        return Application(tuple(results), self.dims, self.symbols)

    def substituted(self, leaf: AffineExpr, new: AffineExpr) -> Application:
        leaves = [new if each is leaf else each for each in self.bindings]
        dims, symbols = leaves[: len(self.dims)], leaves[len(self.dims) :]
        return self.with_results(result.replace(dims, symbols) for result in self.results)

    def joined(self, other: Application) -> tuple[Application, list[AffineExpr]]:
        """This with the operands of `other` after its own, and the results of `other` in those new terms."""
        dims, symbols = _dims(len(self.dims), len(other.dims)), _symbols(len(self.symbols), len(other.symbols))
        wider = Application(self.results, self.dims + other.dims, self.symbols + other.symbols)
        return wider, [result.replace(dims, symbols) for result in other.results]

    def canonical(self) -> Application:
        """With constants written in, symbols where they can be, and no operand that is unused or repeated."""
        dims: dict[Mixed, int] = {}
        symbols: dict[Mixed, int] = {}

        def leaves(operands: Sequence[Mixed], used: set[int], may_be_dims: bool) -> list[AffineExpr]:
            found: list[AffineExpr] = []
            for position, operand in enumerate(map(arith.folded, operands)):
                if position not in used or isinstance(operand, int):
                    found.append(AffineConstant(operand if isinstance(operand, int) else 0))
                elif may_be_dims and not is_symbol(operand):
                    found.append(AffineDim(dims.setdefault(operand, len(dims))))
                else:
                    found.append(AffineSymbol(symbols.setdefault(operand, len(symbols))))
            return found

        new_symbols = leaves(self.symbols, {used for result in self.results for used in result.symbols}, False)
        new_dims = leaves(self.dims, {used for result in self.results for used in result.dims}, True)
        results = tuple(result.replace(new_dims, new_symbols) for result in self.results)
        return Application(results, tuple(dims), tuple(symbols))

    def composed(self) -> Application:
        """With the map of each affine.apply among the operands written in, and simplified."""
        current, tried = self, set[AffineExpr]()
        while len(tried) < _LARGEST_MAP and (found := current._next_apply(tried)):
            leaf, producer = found
            tried.add(leaf)
            wider, (inner,) = current.joined(Application.of(producer).canonical())
            if (candidate := wider.substituted(leaf, inner)).is_practical:
                current = candidate
        current = current.canonical()
        return current.with_results(narrowed(simplified(result)) for result in current.results).canonical()

    def _next_apply(self, tried: set[AffineExpr]) -> tuple[AffineExpr, affine.Apply] | None:
        for leaf, operand in self.bindings.items():
            if leaf not in tried and isinstance(operand, Value) and isinstance(operand.op, affine.Apply):
                return leaf, operand.op
        return None

    def build(self, builder: Builder) -> Mixed:
        """The one result of a canonical application: a literal, an operand or a new affine.apply."""
        (result,) = self.results
        if isinstance(result, AffineConstant):
            return result.value
        return self.bindings.get(result) or builder.value(affine.Apply, map=self.map, map_operands=self.operands)


def _dims(start: int, count: int) -> list[AffineExpr]:
    return [AffineDim(position) for position in range(start, start + count)]


def _symbols(start: int, count: int) -> list[AffineExpr]:
    return [AffineSymbol(position) for position in range(start, start + count)]


def composed_apply(builder: Builder, expr: AffineExpr | int, operands: Sequence[Mixed]) -> Mixed:
    """The value of `expr`, in as few ops as possible. `operands` are its dimensions, and then its symbols."""
    expr = as_affine(expr)
    dim_count = max(expr.dims, default=-1) + 1
    return Application((expr,), tuple(operands[:dim_count]), tuple(operands[dim_count:])).composed().build(builder)


def _update(op: affine.MapOp, new: Application, rewrite: Rewriter) -> bool:
    if new == Application.of(op):
        return False
    return rewrite.replace(op, op.rebuilt(map=new.map, map_operands=new.operands))


@rule(affine.MapOp)
def fold_map(op: affine.MapOp, rewrite: Rewriter) -> bool:
    """apply, min or max of constants -> a constant; apply(x -> x) -> x."""
    current = Application.of(op).canonical()
    values = [result.value for result in current.results if isinstance(result, AffineConstant)]
    if len(values) == len(current.results):
        return rewrite.replace(op, arith.constant(rewrite, max(values) if isinstance(op, affine.Max) else min(values)))
    operand = current.bindings.get(current.results[0]) if len(current.results) == 1 else None
    return isinstance(operand, Value) and rewrite.replace(op, operand)


@rule(affine.Min, affine.Max)
def extreme_of_one(op: affine.MapOp, rewrite: Rewriter) -> bool:
    """min(a) -> apply(a)."""
    if len(op.map.results) != 1:
        return False
    return rewrite.replace(op, rewrite.value(affine.Apply, map=op.map, map_operands=op.operands))


@rule(affine.Min, affine.Max)
def drop_repeated_candidates(op: affine.MapOp, rewrite: Rewriter) -> bool:
    """min(a, b, a) -> min(a, b)."""
    return _update(op, Application.of(op).with_results(dict.fromkeys(op.map.results)), rewrite)


@rule(affine.Min, affine.Max)
def merge_extremes(op: affine.MapOp, rewrite: Rewriter) -> bool:
    """min(min(a, b), c) -> min(c, a, b)."""
    merged = Application.of(op)
    inner = {
        leaf: producer
        for leaf, operand in merged.bindings.items()
        if isinstance(operand, Value) and (producer := operand.producer(type(op)))
    }
    merged = merged.with_results(result for result in op.map.results if result not in inner)
    for producer in filter(None, map(inner.get, op.map.results)):
        wider, results = merged.joined(Application.of(producer))
        merged = wider.with_results([*wider.results, *results])
    return merged.is_practical and _update(op, merged, rewrite)


@rule(affine.MapOp)
def compose_maps(op: affine.MapOp, rewrite: Rewriter) -> bool:
    """apply f(apply g(x)) -> apply (f . g)(x), simplified."""
    return _update(op, Application.of(op).composed(), rewrite)


@rule(affine.Min, affine.Max)
def sort_candidates(op: affine.MapOp, rewrite: Rewriter) -> bool:
    """min(b, a) -> min(a, b): linear candidates go in the order of their factors, so that equal ops look alike."""
    current = Application.of(op)
    leaves = [*current.bindings, ONE]
    terms = {result: terms_of(result) for result in current.results}
    if any(each.keys() - leaves for each in terms.values()):
        return False
    ordered = sorted(current.results, key=lambda result: [terms[result].get(leaf, 0) for leaf in leaves])
    return _update(op, current.with_results(ordered), rewrite)
