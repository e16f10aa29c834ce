"""Restates each dim with the shape rules of the ops that lead to its source."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod

from anyshape.dialects import arith, memref, scf, shaped, tensor
from anyshape.ir import Builder, Mixed, Operation, Trait, Value
from anyshape.ir.interfaces import Shaped, own_effects
from anyshape.ir.types import MemRefType, RankedType, ShapedType
from anyshape.rewrite.driver import apply_rules
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import RuleSet, rule
from anyshape.simplify import dims
from anyshape.simplify.affine import composed_apply, fold_map
from anyshape.symbolic.affine import AffineExpr, AffineSymbol
from anyshape.symbolic.conditions import Condition
from anyshape.symbolic.sizes import Atom, Size, Symbol, symbols_of, terms_of

_LONGEST_SIZE = 64
"""In factors. Sizes can square from one op to the next, so a longer one is left to a dim."""


def _read_dim(source: Value, axis: int, builder: Builder) -> Value:
    kind = memref.Dim if isinstance(source.type, MemRefType) else tensor.Dim
    return builder.value(kind, source=source, index=arith.constant(builder, axis))


def _is_short_polynomial(size: Size) -> bool:
    factors = [atom for monomial in terms_of(size) for atom in monomial]
    return len(factors) <= _LONGEST_SIZE and all(isinstance(atom, Symbol) for atom in factors)


def _has_usable_rule(op: Shaped) -> bool:
    """A rule needs ranked operands, and one that reads memory describes that moment alone."""
    unranked = (isinstance(x.type, ShapedType) and not isinstance(x.type, RankedType) for x in op.operands)
    return own_effects(op) is not Trait.READS and not any(unranked)


class _Sizes:
    """A shape context that assumes nothing: a size is a polynomial in symbols that can each be read from a value."""

    def __init__(self) -> None:
        self.shapes: dict[Value, tuple[Size, ...]] = {}
        self.underived: set[tuple[Value, int]] = set()
        self.scalars: dict[Value, Size] = {}
        self.readers: dict[Symbol, Callable[[Builder], Mixed]] = {}

    def _symbol(self, read: Callable[[Builder], Mixed]) -> Symbol:
        symbol = Symbol("size", low=None)
        self.readers[symbol] = read
        return symbol

    def _record(self, value: Value, derived: Sequence[Size | None]) -> tuple[Size, ...]:
        shape = []
        for axis, size in enumerate(shaped.merged(value.ranked.shape, derived)):
            if size is None or not _is_short_polynomial(size):
                size = self._symbol(partial(_read_dim, value, axis))
                self.underived.add((value, axis))
            shape.append(size)
        self.shapes[value] = tuple(shape)
        return self.shapes[value]

    def shape(self, tensor: Value) -> tuple[Size, ...]:
        return self.shapes.get(tensor) or self._record(tensor, tensor.ranked.shape)

    def size(self, scalar: Mixed) -> Size:
        if isinstance(value := arith.folded(scalar), int):
            return value
        if (dim := value.producer(shaped.Dim)) and (axis := dims.constant_axis(dim)) is not None:
            return self.shape(dim.source)[axis]
        if value not in self.scalars:
            self.scalars[value] = self._symbol(lambda _: value)
        return self.scalars[value]

    def elements(self, tensor: Value) -> tuple[Size, ...]:
        positions = range(tensor.ranked.count or 0)
        return tuple(self._symbol(partial(dims.listed_size, shape=tensor, index=i)) for i in positions)

    def require(self, condition: Condition, what: str) -> None:
        """The size of an invalid op's result may be anything."""

    def visit(self, op: Operation) -> None:
        """Learn the shapes of the values that `op` defines, from those learned so far."""
        if isinstance(op, scf.Forall):  # Threads fill a shared output, but cannot resize it.
            for value, output in (*zip(op.iter_args, op.outputs), *zip(op.results, op.outputs)):
                self._record(value, self.shape(output))
        elif isinstance(op, Shaped) and _has_usable_rule(op):
            dynamic = [r for r in op.results if isinstance(r.type, RankedType) and not r.type.is_static]
            derived = op.shape_rule(self) if dynamic else ()
            for result in dynamic:
                self._record(result, derived[result.index])

    def materialize(self, size: Size, builder: Builder) -> Mixed:
        """`size` as one affine.apply at most, of values and dims."""
        symbols = symbols_of(size)
        leaves: dict[Atom, AffineExpr] = {symbol: AffineSymbol(position) for position, symbol in enumerate(symbols)}
        expr = sum(prod((leaves[atom] for atom in atoms), start=scale) for atoms, scale in terms_of(size).items())
        return composed_apply(builder, expr, [self.readers[symbol](builder) for symbol in symbols])


def resolve_dims(root: Operation) -> None:
    """Leave dims only of values that no shape rule describes, and of axes that are chosen at run time."""
    sizes = _Sizes()
    for op in root.descendants():
        sizes.visit(op)

    @rule(shaped.Dim)
    def dim_from_shape_rules(dim: shaped.Dim, rewrite: Rewriter) -> bool:
        """dim(op(...), constant) -> the size that the shape rules give."""
        if (axis := dims.constant_axis(dim)) is None:
            return False
        size = sizes.shape(dim.source)[axis]
        if (dim.source, axis) in sizes.underived:
            return False
        return rewrite.replace(dim, arith.as_value(rewrite, sizes.materialize(size, rewrite)))

    # It runs alone, as other rules would replace values that its symbols are read from.
    apply_rules(root, RuleSet([dim_from_shape_rules]))
    apply_rules(root, dims.CANONICAL + RuleSet([fold_map]))
