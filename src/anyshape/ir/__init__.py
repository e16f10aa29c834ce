"""The intermediate representation: MLIR's data model, in plain Python objects."""

from anyshape.ir.builder import Builder
from anyshape.ir.fields import Mixed, Op, Trait
from anyshape.ir.graph import Block, Operation, Region, Value

__all__ = ["Block", "Builder", "Mixed", "Op", "Operation", "Region", "Trait", "Value"]
