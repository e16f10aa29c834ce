"""Knows every size as an expression of the inputs' sizes, checks what it cannot prove, and reports both."""

from anyshape.shapes.analysis import Shapes
from anyshape.shapes.plan import Bounds
from anyshape.shapes.resolve import resolve_shapes
from anyshape.shapes.signature import Port, Signature

__all__ = ["Bounds", "Port", "Shapes", "Signature", "resolve_shapes"]
