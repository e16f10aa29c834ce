"""Rules that belong to no one family of ops."""

from anyshape.dialects import func
from anyshape.dialects.builtin import UnrealizedConversionCast
from anyshape.ir import Op, Trait
from anyshape.rewrite.rewriter import Rewriter
from anyshape.rewrite.rules import rule
from anyshape.simplify.scalars.constants import is_constant


@rule(Trait.COMMUTATIVE)
def constant_to_the_right(op: Op, rewrite: Rewriter) -> bool:
    """op(constant, x) -> op(x, constant): other rules then have one form to look for."""
    lhs, rhs = op.operands
    if not is_constant(lhs) or is_constant(rhs):
        return False
    op.set_operands([rhs, lhs])
    return rewrite.changed(op)


@rule(func.CallIndirect)
def call_of_known_function(call: func.CallIndirect, rewrite: Rewriter) -> bool:
    """call_indirect(constant @f) -> call @f."""
    if not (known := call.callee.producer(func.Constant)):
        return False
    types = [result.type for result in call.results]
    return rewrite.replace(call, rewrite.create(func.Call, callee=known.value, arguments=call.arguments, outputs=types))


@rule(UnrealizedConversionCast)
def conversion_to_the_same_types(cast: UnrealizedConversionCast, rewrite: Rewriter) -> bool:
    """cast(x) -> x and cast(cast(x)) -> x, where x has the types of the result."""
    inner = cast.inputs[0].producer(UnrealizedConversionCast) if cast.inputs else None
    for values in [cast.inputs, inner.inputs] if inner and inner.outputs == cast.inputs else [cast.inputs]:
        if [value.type for value in values] == [result.type for result in cast.outputs]:
            return rewrite.replace(cast, values)
    return False
