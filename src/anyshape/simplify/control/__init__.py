"""Canonicalization of the scf and cf ops."""

from anyshape.rewrite.rules import RuleSet
from anyshape.simplify.control import blocks, carried_shapes, conditionals, for_loops, parallel_loops, while_loops

RULES = RuleSet.of(conditionals, for_loops, while_loops, parallel_loops, carried_shapes, blocks)
