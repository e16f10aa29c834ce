"""Folds and algebraic rules for the arith and math ops."""

from anyshape.rewrite.rules import RuleSet
from anyshape.simplify.scalars import casts, comparisons, constants, identities

RULES = RuleSet.of(constants) + identities.TABLE + RuleSet.of(identities, casts, comparisons)
