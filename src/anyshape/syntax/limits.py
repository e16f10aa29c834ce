"""Bounds on what a text may hold. They are far above real use, and keep time, memory and recursion in check."""

NESTING = 64
"""Of regions, types, attributes and parentheses within each other."""
RANK = 32
CONSTANT_ELEMENTS = 2**40
INTEGER_WIDTH = 2**24 - 1
CONSTANT_WIDTH = 4096
"""Of the elements of a tensor or array constant, and of the integers that are folded."""
NUMBER_LENGTH = 2000
AFFINE_OPERATORS = 200
"""In one expression."""
ALIAS_TOKENS = 1_000_000
"""Of an alias whose own aliases are written out."""
