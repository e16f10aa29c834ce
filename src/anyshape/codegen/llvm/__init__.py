"""A typed layer over llvmlite, in which an emitter reads as the code that it emits.

f = module.function("double", VOID, {"data": PTR, "size": I64}, exported=True)
data, size = f.arguments
with f.loop(0, size, 8) as i:
    here = data.at(i, F32)
    store(here, load(here, F32.vector(8), count=size - i) * 2, count=size - i)
"""

from anyshape.codegen.llvm.arithmetic import checked, fma, lanewise, maximum, minimum, unify
from anyshape.codegen.llvm.function import External, Function, Variable
from anyshape.codegen.llvm.memory import (
    atomic_load,
    atomic_store,
    atomic_update,
    compare_exchange,
    copy_bytes,
    fence,
    fill_bytes,
    gather,
    load,
    masked_load,
    masked_store,
    pause,
    prefetch,
    scatter,
    store,
    stream,
)
from anyshape.codegen.llvm.module import Module
from anyshape.codegen.llvm.structs import Array, Record, Struct
from anyshape.codegen.llvm.types import F16, F32, F64, I1, I8, I16, I32, I64, PTR, VOID, Signature, Type, integer
from anyshape.codegen.llvm.values import Operand, Value
from anyshape.codegen.llvm.vectors import (
    all_lanes,
    any_lane,
    concatenate,
    first_lanes,
    from_lanes,
    iota,
    mask_bits,
    reduce_each,
    reduce_lanes,
    shuffle,
    split,
    transpose,
    vector_of,
)

__all__ = [
    "F16",
    "F32",
    "F64",
    "I1",
    "I8",
    "I16",
    "I32",
    "I64",
    "PTR",
    "VOID",
    "Array",
    "External",
    "Function",
    "Module",
    "Operand",
    "Record",
    "Signature",
    "Struct",
    "Type",
    "Value",
    "Variable",
    "all_lanes",
    "any_lane",
    "atomic_load",
    "atomic_store",
    "atomic_update",
    "checked",
    "compare_exchange",
    "concatenate",
    "copy_bytes",
    "fence",
    "fill_bytes",
    "first_lanes",
    "fma",
    "from_lanes",
    "gather",
    "integer",
    "iota",
    "lanewise",
    "load",
    "mask_bits",
    "masked_load",
    "masked_store",
    "maximum",
    "minimum",
    "pause",
    "prefetch",
    "reduce_each",
    "reduce_lanes",
    "scatter",
    "shuffle",
    "split",
    "store",
    "stream",
    "transpose",
    "unify",
    "vector_of",
]
