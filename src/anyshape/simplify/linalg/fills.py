"""A filled tensor stays filled however its elements are rearranged."""

from anyshape.dialects import arith, linalg, tensor
from anyshape.ir import Mixed
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.affine import composed_apply
from anyshape.symbolic.affine import AffineDim, AffineSymbol


@rule(tensor.Extract)
def extract_of_fill(op: tensor.Extract, rewrite: Rewriter) -> bool:
    """fill(c)[i] -> c."""
    fill = op.tensor.producer(linalg.Fill)
    return fill is not None and rewrite.replace(op, fill.value)


@rule(tensor.CollapseShape, tensor.ExpandShape)
def reshape_of_fill(op: tensor.CollapseShape | tensor.ExpandShape, rewrite: Rewriter) -> bool:
    """reshape(fill(c, x)) -> fill(c, reshape(x))."""
    if not (fill := op.src.producer(linalg.Fill)):
        return False
    init = rewrite.insert(op.rebuilt(src=fill.inits[0])).result
    return rewrite.replace(op, linalg.fill(rewrite, fill.value, init))


@rule(tensor.Concat)
def concat_of_fills(op: tensor.Concat, rewrite: Rewriter) -> bool:
    """concat(fill(c, x), fill(c, y)) -> fill(c, concat(x, y))."""
    fills = [fill for piece in op.inputs if (fill := piece.producer(linalg.Fill))]
    if len(fills) < len(op.inputs) or not all(arith.same_scalar(fills[0].value, fill.value) for fill in fills):
        return False
    init = rewrite.insert(op.rebuilt(inputs=[fill.inits[0] for fill in fills])).result
    return rewrite.replace(op, linalg.fill(rewrite, fills[0].value, init))


@rule(tensor.Pad)
def pad_of_fill(op: tensor.Pad, rewrite: Rewriter) -> bool:
    """pad(fill(c), c) -> fill(c)."""
    if not (fill := op.source.producer(linalg.Fill)) or not arith.same_scalar(fill.value, op.padding_value):
        return False
    total = AffineDim(0) + AffineDim(1) + AffineDim(2)
    sizes = [
        composed_apply(rewrite, total, [tensor.dim(rewrite, op.source, axis), low, high]) if size is None else size
        for axis, (size, low, high) in enumerate(zip(op.result.ranked.shape, op.low, op.high))
    ]
    filled = linalg.fill(rewrite, fill.value, tensor.empty(rewrite, sizes, fill.value.type))
    return rewrite.replace(op, tensor.cast(rewrite, filled, op.result.type))


@rule(linalg.Copy, linalg.Transpose, linalg.Pack)
def move_of_fill(op: linalg.Copy | linalg.Transpose | linalg.Pack, rewrite: Rewriter) -> bool:
    """copy, transpose or pack of fill(c) into y -> fill(c, y), unless it converts c or pads with something else."""
    fill, (init,) = op.operands[0].producer(linalg.Fill), op.inits
    if not fill or fill.value.type is not init.type.element:
        return False
    if isinstance(op, linalg.Pack) and op.padding_value and not arith.same_scalar(fill.value, op.padding_value):
        return False
    return rewrite.replace(op, linalg.fill(rewrite, fill.value, init))


@rule(linalg.Copy)
def copy_over_fill(op: linalg.Copy, rewrite: Rewriter) -> bool:
    """copy x into fill(c, y) -> copy x into y."""
    fill = op.inits[0].producer(linalg.Fill)
    return fill is not None and rewrite.set_operand(op, 1, fill.inits[0])


@rule(tensor.InsertSlice)
def insert_pad_into_fill(op: tensor.InsertSlice, rewrite: Rewriter) -> bool:
    """insert pad(x, c) into fill(c) -> insert x into fill(c), also past other inserts that lie elsewhere."""
    if not (pad := op.source.producer(tensor.Pad)) or op.dropped_axes:
        return False
    base = op.dest
    while (earlier := base.producer(tensor.InsertSlice)) and _are_apart(op, earlier):
        base = earlier.dest
    if not (fill := base.producer(linalg.Fill)) or not arith.same_scalar(fill.value, pad.padding_value):
        return False
    if 0 in pad.source.ranked.shape:
        return rewrite.replace(op, op.dest)
    if any(op.strides[axis] != 1 for axis in pad.source.ranked.dynamic_axes):
        return False  # If x turned out to be empty, it could start beyond the end.
    start = AffineDim(0) * AffineSymbol(0) + AffineDim(1)
    offsets = [composed_apply(rewrite, start, terms) for terms in zip(pad.low, op.offsets, op.strides)]
    return rewrite.replace(op, op.rebuilt(source=pad.source, offsets=offsets, sizes=tensor.dims(rewrite, pad.source)))


def _are_apart(first: tensor.InsertSlice, second: tensor.InsertSlice) -> bool:
    spans = (map(_span, op.offsets, op.sizes, op.strides) for op in (first, second))
    return any(a and b and (a[1] < b[0] or b[1] < a[0]) for a, b in zip(*spans))


def _span(offset: Mixed, size: Mixed, stride: Mixed) -> list[int] | None:
    """The lowest and highest index of a slice along one axis, if they are literals."""
    if isinstance(offset, int) and isinstance(size, int) and isinstance(stride, int):
        return sorted([offset, offset + (size - 1) * stride])
    return None
