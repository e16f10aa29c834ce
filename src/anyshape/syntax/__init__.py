"""MLIR's text: the lexer, the parser, the printer and the format compiler. Nothing here knows a dialect."""

from anyshape.syntax.kinds import Spelled, dialect_enum_kind, enum_kind, flags_kind
from anyshape.syntax.parser import Parser
from anyshape.syntax.printer import Printer, print_ir
from anyshape.syntax.scopes import Use
from anyshape.syntax.source import Source

__all__ = ["Parser", "Printer", "Source", "Spelled", "Use", "dialect_enum_kind", "enum_kind", "flags_kind", "print_ir"]
