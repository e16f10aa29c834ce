"""Rules for the flow dialect's tensor ops."""

from anyshape.dialects import arith, flow
from anyshape.ir.elements import DenseElements
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule


@rule(flow.TensorTieShape)
def tie_nothing(tie: flow.TensorTieShape, rewrite: Rewriter) -> bool:
    """tie_shape(x) with no dynamic sizes -> x."""
    return not tie.dynamic_dims and rewrite.replace(tie, tie.operand)


@rule(flow.TensorReshape)
def flow_reshape_to_own_shape(op: flow.TensorReshape, rewrite: Rewriter) -> bool:
    """reshape(x) to the type and sizes that it has -> x."""
    return op.source.type is op.result.type and op.source_dims == op.result_dims and rewrite.replace(op, op.source)


@rule(flow.TensorReshape)
def flow_reshape_of_reshape(op: flow.TensorReshape, rewrite: Rewriter) -> bool:
    """reshape(reshape(x)) -> reshape(x)."""
    inner = op.source.producer(flow.TensorReshape)
    return bool(inner and rewrite.replace(op, op.rebuilt(source=inner.source, source_dims=inner.source_dims)))


@rule(flow.TensorConstant)
def plain_constant(op: flow.TensorConstant, rewrite: Rewriter) -> bool:
    """flow.tensor.constant -> arith.constant, if it holds its elements itself."""
    return isinstance(op.value, DenseElements) and rewrite.replace(op, rewrite.value(arith.Constant, value=op.value))
