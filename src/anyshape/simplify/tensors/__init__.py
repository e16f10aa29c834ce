"""The canonical forms of the ops that make, slice and reshape tensors and memrefs."""

from anyshape.rewrite.rules import RuleSet
from anyshape.simplify.tensors import buffers, casts, concats, elements, flows, pads, reshapes, slices

RULES = RuleSet.of(casts, elements, slices, reshapes, pads, concats, buffers, flows)
