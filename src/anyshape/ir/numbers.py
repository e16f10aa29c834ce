"""Integers and floats of every builtin type, as Python numbers and as bits."""

import math
import struct
from typing import Literal, NamedTuple

from anyshape.ir import types
from anyshape.ir.types import FloatType, IndexType, IntegerType, Type


class _Layout(NamedTuple):
    exponent: int
    mantissa: int
    bias: int
    specials: Literal["ieee", "nan is all ones", "nan is minus zero", "none"] = "ieee"


_LAYOUTS = {
    "f4E2M1FN": _Layout(2, 1, 1, "none"),
    "f6E2M3FN": _Layout(2, 3, 1, "none"),
    "f6E3M2FN": _Layout(3, 2, 3, "none"),
    "f8E3M4": _Layout(3, 4, 3),
    "f8E4M3": _Layout(4, 3, 7),
    "f8E4M3FN": _Layout(4, 3, 7, "nan is all ones"),
    "f8E4M3FNUZ": _Layout(4, 3, 8, "nan is minus zero"),
    "f8E4M3B11FNUZ": _Layout(4, 3, 11, "nan is minus zero"),
    "f8E5M2": _Layout(5, 2, 15),
    "f8E5M2FNUZ": _Layout(5, 2, 16, "nan is minus zero"),
    "f16": _Layout(5, 10, 15),
    "bf16": _Layout(8, 7, 127),
    "tf32": _Layout(8, 10, 127),
    "f32": _Layout(8, 23, 127),
    "f64": _Layout(11, 52, 1023),
    "f80": _Layout(15, 63, 16383),
    "f128": _Layout(15, 112, 16383),
}
_EXTENDED = FloatType("f80", 80)
"""It stores the leading bit of its significand, which the others imply."""
_POWER_OF_TWO = FloatType("f8E8M0FNU", 8)
"""An exponent alone: no sign, no zero and no infinity."""

FLOAT_TYPES = {name: FloatType(name, 1 + layout.exponent + layout.mantissa) for name, layout in _LAYOUTS.items()}
FLOAT_TYPES |= {special.name: special for special in (_EXTENDED, _POWER_OF_TWO)}


def significand_bits(type: FloatType) -> int:
    return 1 if type is _POWER_OF_TWO else _LAYOUTS[type.name].mantissa + 1


def width_of(type: Type) -> int:
    element = type.element
    assert isinstance(element, IntegerType | IndexType | FloatType)
    return element.width


def as_unsigned(value: int, width: int) -> int:
    return value & (1 << width) - 1


def as_signed(value: int, width: int) -> int:
    half = 1 << width >> 1
    return as_unsigned(value + half, width) - half


def wrap_integer(value: int, type: Type) -> int:
    """The low bits of `value`, in the range that an IntegerAttr of `type` holds."""
    assert isinstance(type, IntegerType | IndexType)
    span = 1 << type.width
    if type is types.i1 or (isinstance(type, IntegerType) and type.signedness == "u"):
        return value % span
    return (value + span // 2) % span - span // 2


def round_float(value: float, type: FloatType) -> float:
    """The nearest value of `type`, ties to even."""
    if type is types.f32 and abs(value) < 2.0**127:
        single: float = struct.unpack("f", struct.pack("f", value))[0]
        return single
    return float(value) if type.width >= 64 else float_from_bits(float_to_bits(value, type), type)


def float_to_bits(value: float, type: FloatType) -> int:
    if type is _POWER_OF_TWO:
        if not 0 <= value < 2.0**128:
            return 255
        fraction, exponent = math.frexp(max(value, 2.0**-127))
        return exponent + 126 + (fraction >= 0.75)
    layout = _LAYOUTS[type.name]
    sign = 1 << type.width - 1
    magnitude = _magnitude_to_bits(value, layout)
    if layout.specials == "nan is minus zero" and magnitude in (0, sign):
        return magnitude
    if type is _EXTENDED:
        exponent, mantissa = divmod(magnitude, 1 << 63)
        magnitude = exponent << 64 | bool(exponent) << 63 | mantissa
    return magnitude | (sign if math.copysign(1, value) < 0 else 0)


def _magnitude_to_bits(value: float, layout: _Layout) -> int:
    all_ones = (1 << layout.exponent + layout.mantissa) - 1
    infinity = all_ones >> layout.mantissa << layout.mantissa
    overflow = {"ieee": infinity, "nan is minus zero": all_ones + 1}.get(layout.specials, all_ones)
    if math.isnan(value) and layout.specials == "ieee":
        payload = int.from_bytes(struct.pack(">d", value)) % (1 << 52) << layout.mantissa >> 52
        return infinity | (payload or 1 << layout.mantissa - 1)
    if not math.isfinite(value):
        return overflow
    if value == 0:
        return 0
    exponent = max(math.frexp(value)[1] - 1, 1 - layout.bias)
    significand = round(math.ldexp(abs(value), layout.mantissa - exponent))
    return min((exponent + layout.bias - 1 << layout.mantissa) + significand, overflow)


def float_from_bits(bits: int, type: FloatType) -> float:
    """Exact, but for the two types that are wider than a Python float."""
    if type is _POWER_OF_TWO:
        return math.nan if bits == 255 else math.ldexp(1, bits - 127)
    layout = _LAYOUTS[type.name]
    negative, magnitude = divmod(bits, 1 << type.width - 1)
    exponent = magnitude >> type.width - 1 - layout.exponent
    mantissa = magnitude % (1 << layout.mantissa)
    if layout.specials == "ieee" and exponent == (1 << layout.exponent) - 1:
        payload = (mantissa << 52 >> layout.mantissa) or bool(mantissa)
        special: float = struct.unpack(">d", (negative << 63 | 0x7FF << 52 | payload).to_bytes(8))[0]
        return special
    if layout.specials == "nan is all ones" and magnitude == (1 << type.width - 1) - 1:
        return -math.nan if negative else math.nan
    if layout.specials == "nan is minus zero" and negative and not magnitude:
        return math.nan
    significand = mantissa | bool(exponent) << layout.mantissa
    try:
        value = math.ldexp(significand, max(exponent, 1) - layout.bias - layout.mantissa)
    except OverflowError:
        value = math.inf
    return -value if negative else value
