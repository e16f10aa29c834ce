"""Folds tensor.dim and memref.dim over the op that makes their source, from what that op states of its shape."""

from collections.abc import Callable
from functools import partial
from math import prod

from anyshape.dialects import arith, memref, scf, shaped, tensor
from anyshape.ir import Builder, Mixed, Trait, Value
from anyshape.ir.interfaces import DestinationStyle, ShapeCarrying, Shaped, own_effects
from anyshape.ir.types import MemRefType, RankedType, ShapedType
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import RuleSet, rule
from anyshape.simplify.affine import composed_apply, fold_map
from anyshape.symbolic.affine import AffineExpr, AffineSymbol
from anyshape.symbolic.conditions import Condition
from anyshape.symbolic.sizes import Atom, Size, Symbol, symbols_of, terms_of


def _axis(dim: shaped.Dim) -> int | None:
    """The axis that `dim` asks about, if that is a constant and its source is known to have it."""
    axis, type = arith.constant_integer(dim.index), dim.source.type
    return axis if axis is not None and isinstance(type, RankedType) and 0 <= axis < type.rank else None


def _answer(dim: shaped.Dim, size: Mixed, rewrite: Rewriter) -> bool:
    return rewrite.replace(dim, arith.as_value(rewrite, size))


def _listed_size(builder: Builder, shape: Value, index: Mixed) -> Value:
    """One of the sizes that a tensor or memref lists."""
    indices = [arith.as_value(builder, index)]
    if isinstance(shape.type, MemRefType):
        return tensor.as_index(builder, builder.value(memref.Load, memref=shape, indices=indices))
    return tensor.as_index(builder, builder.value(tensor.Extract, tensor=shape, indices=indices))


class _OperandSizes:
    """A shape context that looks no further than one op: each unknown is a symbol that can be read from an operand."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.symbols: dict[object, Symbol] = {}
        self.readers: dict[Symbol, Callable[[], Mixed]] = {}

    def _symbol(self, key: object, read: Callable[[], Mixed]) -> Symbol:
        if key not in self.symbols:
            self.symbols[key] = Symbol("size", low=None)
            self.readers[self.symbols[key]] = read
        return self.symbols[key]

    def _dim(self, source: Value, axis: int) -> Value:
        kind = memref.Dim if isinstance(source.type, MemRefType) else tensor.Dim
        return self.builder.value(kind, source=source, index=arith.constant(self.builder, axis))

    def shape(self, tensor: Value) -> tuple[Size, ...]:
        return tuple(
            self._symbol((tensor, axis), partial(self._dim, tensor, axis)) if size is None else size
            for axis, size in enumerate(tensor.ranked.shape)
        )

    def size(self, scalar: Mixed) -> Size:
        folded = arith.folded(scalar)
        return folded if isinstance(folded, int) else self._symbol(scalar, lambda: scalar)

    def elements(self, tensor: Value) -> tuple[Size, ...]:
        positions = range(tensor.ranked.count or 0)
        return tuple(self._symbol((tensor, "at", i), partial(_listed_size, self.builder, tensor, i)) for i in positions)

    def require(self, condition: Condition, what: str) -> None:
        """The size of an invalid op's result may be anything."""

    def materialize(self, size: Size) -> Mixed | None:
        """`size` as one affine.apply at most, if it is a polynomial."""
        symbols, terms = symbols_of(size), terms_of(size)
        leaves: dict[Atom, AffineExpr] = {symbol: AffineSymbol(position) for position, symbol in enumerate(symbols)}
        if any(atom not in leaves for monomial in terms for atom in monomial):
            return None
        expr = sum(prod((leaves[atom] for atom in monomial), start=scale) for monomial, scale in terms.items())
        return composed_apply(self.builder, expr, [self.readers[symbol]() for symbol in symbols])


@rule(shaped.Dim)
def static_dim(dim: shaped.Dim, rewrite: Rewriter) -> bool:
    """dim(x : tensor<4>, 0) -> 4."""
    size = None if (axis := _axis(dim)) is None else dim.source.ranked.shape[axis]
    return size is not None and _answer(dim, size, rewrite)


@rule(shaped.Dim)
def dim_of_shape_carrier(dim: shaped.Dim, rewrite: Rewriter) -> bool:
    """dim(op(..., n, ...), constant) -> n, for any op whose operands include the sizes of its results."""
    if not isinstance(op := dim.source.op, ShapeCarrying) or (axis := _axis(dim)) is None:
        return False
    return _answer(dim, op.carried_shape(dim.source)[axis], rewrite)


@rule(shaped.Dim)
def dim_of_cast(dim: shaped.Dim, rewrite: Rewriter) -> bool:
    """dim(cast(x)) -> dim(x): a cast changes what is known of the sizes, and not the sizes."""
    cast = dim.source.producer(shaped.Cast)
    if not cast or not dim.operand_fields[0].constraint.accepts(cast.source.type):
        return False
    return rewrite.set_operand(dim, 0, cast.source)


@rule(tensor.Dim)
def dim_of_update(dim: tensor.Dim, rewrite: Rewriter) -> bool:
    """dim(op outs(x)) -> dim(x): a result is an updated copy of its init."""
    op = dim.source.producer(DestinationStyle)
    return bool(op and rewrite.set_operand(dim, 0, op.inits[dim.source.index]))


@rule(shaped.Dim)
def dim_of_reshape(dim: shaped.Dim, rewrite: Rewriter) -> bool:
    """dim(reshape(x, shape), i) -> shape[i]."""
    if not (reshape := dim.source.producer(shaped.Reshape)):
        return False
    if isinstance(reshape, tensor.Reshape):
        return rewrite.replace(dim, _listed_size(rewrite, reshape.shape, dim.index))
    # A memref may be overwritten afterwards, so it is read at the reshape. The index must be there by then, and be
    # sure to be used: a dim that is guarded by a branch may have an index that is out of range where it is not run.
    axis = _axis(dim)
    if axis is None and (dim.block is not reshape.block or not _is_ready(dim.index, reshape)):
        return False
    with rewrite.at(reshape.block, reshape.next):
        size = _listed_size(rewrite, reshape.shape, arith.folded(dim.index))
    return rewrite.replace(dim, size)


def _is_ready(index: Value, op: shaped.Reshape) -> bool:
    """Whether `index`, which some op in the block of `op` uses, can be used at `op`."""
    return index.op is None or index.op.block is not op.block or index.op.is_before(op)


@rule(shaped.Dim)
def dim_from_shape_rule(dim: shaped.Dim, rewrite: Rewriter) -> bool:
    """dim(op(...), constant) -> the size that the op's shape rule gives, in terms of its operands."""
    op = dim.source.producer(Shaped)
    if not op or (axis := _axis(dim)) is None or own_effects(op) is not Trait.PURE:
        return False
    if any(isinstance(x.type, ShapedType) and not isinstance(x.type, RankedType) for x in op.operands):
        return False
    context = _OperandSizes(rewrite)
    size = context.materialize(op.shape_rule(context)[dim.source.index][axis])
    return size is not None and _answer(dim, size, rewrite)


@rule(tensor.Dim)
def dim_of_shared_output(dim: tensor.Dim, rewrite: Rewriter) -> bool:
    """Inside forall shared_outs(o = t), dim(o) -> dim(t): threads fill a shared output but cannot resize it."""
    loop = dim.source.block and dim.source.block.op
    return isinstance(loop, scf.Forall) and rewrite.set_operand(dim, 0, loop.outputs[dim.source.index - loop.rank])


CANONICAL = RuleSet([static_dim, dim_of_shape_carrier, dim_of_cast, dim_of_update, dim_of_reshape])
"""The folds that add no arithmetic."""
OVER_SHAPE_CARRIERS = RuleSet([dim_of_shape_carrier])
RESOLVE = RuleSet([static_dim, dim_from_shape_rule, dim_of_shared_output, fold_map]) + CANONICAL
"""Leaves dims only of values that no shape rule describes."""
