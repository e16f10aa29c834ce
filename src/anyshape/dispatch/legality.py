"""Refuses, with a located error, what can be parsed and rewritten but not compiled."""

from anyshape.dialects import tensor
from anyshape.dialects.builtin import Module
from anyshape.dialects.functions import Function
from anyshape.errors import CompileError
from anyshape.formulas.lifting import is_liftable
from anyshape.ir import Op, types
from anyshape.ir.types import IntegerType, MemRefType, TensorType, Type, UnrankedMemRefType, UnrankedTensorType

_OTHER_ELEMENTS = (types.i1, types.f16, types.bf16, types.f32, types.f64, types.index)


def check_compilable(module: Module) -> None:
    if not any(function.is_public and not function.is_declaration for function in module.functions):
        raise CompileError("there is no public function to compile", module.location)
    for function in module.functions:
        check_function(function)


def check_function(function: Function) -> None:
    accepted: set[Type] = set()
    for op in function.walk():
        if not isinstance(op, Op):
            raise op.error("is of a dialect that cannot be compiled")
        if isinstance(op, tensor.Pad) and isinstance(op.result.type, TensorType) and not is_liftable(op):
            raise op.error("can be compiled only if its body has no loops, calls or tensors")
        arguments = (argument for region in op.regions for block in region.blocks for argument in block.arguments)
        for value in (*op.results, *arguments):
            if value.type not in accepted and (reason := _objection(value.type)):
                raise op.error(f"cannot be compiled: {value.type} {reason}")
            accepted.add(value.type)


def _objection(type: Type) -> str | None:
    if isinstance(type, MemRefType | UnrankedMemRefType):
        return "is a buffer, and only tensors are compiled; give the program as it was before bufferization"
    if isinstance(type, UnrankedTensorType):
        return "has no rank; write a `?` for each axis"
    if isinstance(type, TensorType) and type.encoding is not None:
        return "has an encoding"
    element = type.element if isinstance(type, TensorType) else type
    if element in _OTHER_ELEMENTS or (isinstance(element, IntegerType) and element.width in (8, 16, 32, 64)):
        return None
    return "is not made of i1, i8, i16, i32, i64, index, f16, bf16, f32 or f64"
