"""Knows every size as an expression of the inputs' sizes, checks what it cannot prove, and reports both."""

from anyshape.shapes.analysis import Shapes

__all__ = ["Shapes"]
