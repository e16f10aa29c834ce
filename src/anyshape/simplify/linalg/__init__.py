"""The canonical forms of linalg ops, and of the tensor ops that read them."""

from anyshape.rewrite.rules import RuleSet
from anyshape.simplify.linalg import casts, copies, fills, packs

RULES = RuleSet.of(copies, fills, packs, casts)
