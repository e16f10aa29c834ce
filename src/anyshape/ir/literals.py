"""How MLIR writes strings, numbers and affine expressions."""

import math
import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal

from anyshape.ir import types
from anyshape.ir.numbers import float_to_bits, round_float, significand_bits
from anyshape.ir.types import FloatType, Type
from anyshape.symbolic.affine import AffineBinary, AffineConstant, AffineDim, AffineExpr, AffineMap, AffineSymbol

_NEEDS_ESCAPE = re.compile(r"[^ !#-\[\]-~]")
_BARE_NAME = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII)


def _escape(found: re.Match[str]) -> str:
    if found[0] == "\\":
        return "\\\\"
    return "".join(f"\\{byte:02X}" for byte in found[0].encode(errors="surrogateescape"))


def string_text(value: str) -> str:
    return f'"{_NEEDS_ESCAPE.sub(_escape, value)}"'


def name_text(name: str) -> str:
    """The name of a symbol, an attribute or a resource, in quotes if it needs them."""
    return name if _BARE_NAME.fullmatch(name) else string_text(name)


def number_text(value: float, type: Type) -> str:
    if isinstance(type, FloatType):
        return _float_text(value, type)
    return str(bool(value)).lower() if type is types.i1 else str(value)


def _float_text(value: float, type: FloatType) -> str:
    """Six digits if they read back exactly, or else all that the type can need, or else the bits."""
    if math.isfinite(value):
        short = f"{float(_decimal(value, 6)):.5e}"
        if round_float(float(short), type) == value:
            return short.replace("e", "0e")
        precision = 2 + significand_bits(type) * 59 // 196
        digits = _decimal(value, precision)
        mantissa, exponent = f"{digits:E}".split("E")
        if not -3 <= digits.adjusted() < precision:
            return f"{mantissa if '.' in mantissa else mantissa + '.0'}E{exponent}"
        if digits != digits.to_integral_value():
            return f"{digits:f}"
    return f"0x{float_to_bits(value, type):X}"


def _decimal(value: float, precision: int) -> Decimal:
    """Rounded as LLVM does it, which first cuts off all the digits that it can spare: 1e-5 becomes 9.99999e-6."""
    if not value:
        return Decimal(value)
    numerator, denominator = abs(value).as_integer_ratio()
    places = denominator.bit_length() - 1
    digits = numerator * 5**places
    spare = max(0, digits.bit_length() - (precision * 196 + 58) // 59) * 59 // 196
    cut = Decimal(f"{'-' * (value < 0)}{digits // 10**spare}E{spare - places}")
    return Context(precision, ROUND_HALF_UP).normalize(cut)


def affine_map_text(map: AffineMap) -> str:
    dims = [f"d{position}" for position in range(map.dim_count)]
    symbols = [f"s{position}" for position in range(map.symbol_count)]
    results = ", ".join(affine_text(result, dims, symbols) for result in map.results)
    return f"({', '.join(dims)}){'[' + ', '.join(symbols) + ']' if symbols else ''} -> ({results})"


def affine_text(expr: AffineExpr, dims: Sequence[str], symbols: Sequence[str] = ()) -> str:
    """`expr` with these names for its dimensions and symbols."""

    def text(expr: AffineExpr, grouped: bool) -> str:
        match expr:
            case AffineConstant(value):
                return str(value)
            case AffineDim(position):
                return dims[position]
            case AffineSymbol(position):
                return symbols[position]
            case AffineBinary("*", lhs, AffineConstant(-1)):
                inner = f"-{text(lhs, True)}"
            case AffineBinary("+", lhs, AffineBinary("*", term, AffineConstant(-1))):
                inner = f"{text(lhs, False)} - {text(term, isinstance(term, AffineBinary) and term.operator == '+')}"
            case AffineBinary("+", lhs, AffineBinary("*", term, AffineConstant(factor))) if factor < 0:
                inner = f"{text(lhs, False)} - {text(term, True)} * {-factor}"
            case AffineBinary("+", lhs, AffineConstant(value)) if value < 0:
                inner = f"{text(lhs, False)} - {-value}"
            case AffineBinary(operator, lhs, rhs):
                inner = f"{text(lhs, operator != '+')} {operator} {text(rhs, operator != '+')}"
        return f"({inner})" if grouped else inner

    return text(expr, False)
