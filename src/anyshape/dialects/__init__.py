"""The ops, a module or package for each dialect, and the entry points that read them from text."""

from anyshape.dialects.reading import parse, parse_file

__all__ = ["parse", "parse_file"]
