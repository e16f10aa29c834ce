"""Tensor ops as formulas for one element, in which fusing is substituting.

Fusion, grouping and scheduling all reason on this form. `lifting` reads it from the IR, and `raising` writes it back.
"""
