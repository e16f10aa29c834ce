"""The linalg dialect: loop nests stated by indexing maps, iterator types and a scalar body.

Named ops that no code refers to, such as the convolutions, are rows of the tables in `elementwise` and `contractions`.
"""

from anyshape.dialects.linalg.contractions import BatchMatmul, BatchReduceMatmul, Contract, Matmul
from anyshape.dialects.linalg.elementwise import Copy, Elementwise, Fill, fill
from anyshape.dialects.linalg.generic import Generic, generic
from anyshape.dialects.linalg.named import Named
from anyshape.dialects.linalg.primitives import Broadcast, Map, Reduce, Transpose
from anyshape.dialects.linalg.relayout import Pack, Relayout, UnPack
from anyshape.dialects.linalg.softmax import Softmax
from anyshape.dialects.linalg.structured import PARALLEL, REDUCTION, Index, IteratorType, Structured, Yield

__all__ = [
    "PARALLEL",
    "REDUCTION",
    "BatchMatmul",
    "BatchReduceMatmul",
    "Broadcast",
    "Contract",
    "Copy",
    "Elementwise",
    "Fill",
    "Generic",
    "Index",
    "IteratorType",
    "Map",
    "Matmul",
    "Named",
    "Pack",
    "Reduce",
    "Relayout",
    "Softmax",
    "Structured",
    "Transpose",
    "UnPack",
    "Yield",
    "fill",
    "generic",
]
