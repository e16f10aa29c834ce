"""Turns the rare structured op that has no formula into plain loops, which run on the host.

Such an op has a loop or a call in its body, writes an element twice, or reads one result while writing another.
"""

from collections.abc import Sequence

from anyshape.dialects import affine, arith, cf, linalg, scf, tensor
from anyshape.formulas.lifting import is_liftable
from anyshape.ir import Builder, Value
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.symbolic.affine import AffineMap


@rule(linalg.Structured)
def loops_for_op_without_formula(op: linalg.Structured, rewrite: Rewriter) -> bool:
    """structured op -> scf.for nest of tensor.extract, the body, and tensor.insert."""
    if not op.results or is_liftable(op):
        return False
    extents = [arith.as_value(rewrite, tensor.dim(rewrite, *source)) for source in op.loop_sources()]
    for position, (operand, indexing) in enumerate(zip(op.operands, op.indexing_maps)):
        for axis, loop in enumerate(indexing.positions):
            if loop is not None:
                size = arith.as_value(rewrite, tensor.dim(rewrite, operand, axis))
                agrees = rewrite.value(arith.CmpI, predicate="eq", lhs=size, rhs=extents[loop])
                rewrite.create(cf.Assert, arg=agrees, msg=f"axis {axis} of operand #{position} must match loop d{loop}")

    def nest(builder: Builder, point: Sequence[Value], outputs: Sequence[Value]) -> Sequence[Value]:
        if len(point) == len(extents):
            return _at_point(op, builder, point, outputs)
        loop = scf.build_for(builder, 0, extents[len(point)], 1, outputs, lambda b, i, new: nest(b, [*point, i], new))
        return loop.results

    return rewrite.replace(op, nest(rewrite, [], op.inits))


def _at_point(op: linalg.Structured, builder: Builder, point: Sequence[Value], outputs: Sequence[Value]) -> list[Value]:
    def indices(indexing: AffineMap) -> list[Value]:
        maps = (AffineMap.of(len(point), [result]) for result in indexing.results)
        return [builder.value(affine.Apply, map=each, map_operands=point) for each in maps]

    places = [*map(indices, op.indexing_maps)]
    mapping = {
        argument: operand
        if operand.type is argument.type
        else builder.value(tensor.Extract, tensor=operand, indices=at)
        for argument, operand, at in zip(op.body.arguments, (*op.inputs, *outputs), places)
    }
    yielded = builder.clone_body(op.body, mapping)
    for index in op.find(linalg.Index):
        if index.parent is op:
            mapping[index.result].replace_uses(point[index.dim])
            yielded = [point[index.dim] if value is mapping[index.result] else value for value in yielded]
    return [
        builder.value(tensor.Insert, scalar=element, dest=output, indices=at)
        for element, output, at in zip(yielded, outputs, places[op.input_count :])
    ]
