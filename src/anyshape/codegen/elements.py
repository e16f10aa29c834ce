"""How each element type is held, and the conversions between them.

In a register an i1 is one bit, and an f16 or a bf16 is the f32 of the same value. In memory an i1 is a byte, and those
two are 16 bits. LLVM would call compiler-rt for most conversions to and from them, so they are written out here.
"""

import math

from anyshape.codegen import llvm
from anyshape.codegen.llvm import F16, F32, F64, I1, I8, I16, I32, Value, maximum, minimum
from anyshape.ir import types
from anyshape.ir.types import FloatType, IndexType, IntegerType, Type

_HALVES = (types.f16, types.bf16)
_F16_REBIAS = (127 - 15) << 23
_F16_SMALLEST_NORMAL = 2.0**-14


def register_type(element: Type) -> llvm.Type:
    if isinstance(element, FloatType):
        return F64 if element is types.f64 else F32
    assert isinstance(element, IntegerType | IndexType)
    return llvm.integer(element.width)


def memory_type(element: Type) -> llvm.Type:
    return I8 if element is types.i1 else I16 if element in _HALVES else register_type(element)


def constant(f: llvm.Function, number: float, element: Type) -> Value:
    """A number that `element` holds exactly."""
    type = register_type(element)
    return f.constant(float(number) if type.is_float else int(number), type)


def from_memory(stored: Value, element: Type) -> Value:
    if element is types.i1:
        return stored.ne(0)
    if element is types.bf16:
        return (stored.cast(I32, signed=False) << 16).bitcast(F32)
    if element is types.f16:
        return stored.bitcast(F16).cast(F32) if stored.f.target.has_f16_conversion else _decode_f16(stored)
    return stored


def to_memory(value: Value, element: Type) -> Value:
    """`value` must have been rounded to `element`, as the result of every op is."""
    if element is types.i1:
        return value.cast(I8)
    if element is types.bf16:
        return value.bitcast(I32).lshr(16).cast(I16)
    if element is types.f16:
        return value.cast(F16).bitcast(I16) if value.f.target.has_f16_conversion else _encode_f16(value)
    return value


def round_to(value: Value, element: Type) -> Value:
    """The nearest `element` to an f32 or an f64, in its register type."""
    if element not in _HALVES:
        return value.cast(register_type(element))
    if value.type.scalar is F64:
        value = _round_to_odd(value)
    if element is types.f16:
        return from_memory(to_memory(value, element), element)
    bits = value.bitcast(I32)
    nearest = value.ne(value).select(bits | 0x400000, bits + 0x7FFF + (bits.lshr(16) & 1))
    return (nearest & -0x10000).bitcast(F32)


def _round_to_odd(wide: Value) -> Value:
    """The f32 next toward zero, with its last bit set if inexact. Rounding that further is as good as rounding once."""
    nearest = wide.cast(F32)
    toward_zero = nearest.bitcast(I32) - (abs(nearest.cast(F64)) > abs(wide)).cast(I32)
    return (toward_zero | nearest.cast(F64).ne(wide).cast(I32)).bitcast(F32)


def _decode_f16(stored: Value) -> Value:
    magnitude = (stored & 0x7FFF).cast(I32)
    normal = (magnitude << 13) + (magnitude >= 0x7C00).select(magnitude.f.constant(2 * _F16_REBIAS, I32), _F16_REBIAS)
    subnormal = (magnitude.cast(F32) * 2.0**-24).bitcast(I32)
    return ((magnitude < 0x400).select(subnormal, normal) | stored.cast(I32) & -0x80000000).bitcast(F32)


def _encode_f16(value: Value) -> Value:
    """Rounds to nearest, ties to even."""
    size = abs(value)
    bits = size.bitcast(I32)
    normal = minimum((bits - _F16_REBIAS + 0xFFF + (bits.lshr(13) & 1)).lshr(13), 0x7C00)
    subnormal = size.binary("fadd", 0.5).bitcast(I32) & 0x7FF  # The last bit of 0.5 is worth the least f16.
    magnitude = size.ne(size).select(0x7E00, (size < _F16_SMALLEST_NORMAL).select(subnormal, normal))
    return (magnitude | value.bitcast(I32).lshr(16) & 0x8000).cast(I16)


def narrow(value: Value, element: Type, mode: str | None) -> Value:
    """`arith.truncf`: the nearest `element`, moved to its neighbour where the rounding mode wants that."""
    nearest = round_to(value, element)
    if mode in (None, "to_nearest_even"):
        return nearest
    stored = to_memory(nearest, element)
    bits = stored.bitcast(stored.type.as_integer)
    larger, smaller = (from_memory((bits + step).bitcast(stored.type), element) for step in (1, -1))
    exact, found = abs(value), abs(nearest).cast(value.type)
    if mode == "to_nearest_away":
        is_tie = (found < exact) & (exact - found).eq(abs(larger).cast(value.type) - exact)
        return is_tie.select(larger, nearest)
    outward = value > 0 if mode == "upward" else value < 0 if mode == "downward" else value.f.constant(False, I1)
    return (outward & (found < exact)).select(larger, (~outward & (found > exact)).select(smaller, nearest))


def extend(value: Value, type: llvm.Type, signed: bool) -> Value:
    """An integer in another width, where a signed i1 that is true is -1."""
    return -value.cast(type) if signed and value.type.scalar is I1 else value.cast(type, signed)


def integer_to_float(value: Value, element: Type, signed: bool) -> Value:
    if value.type.bits < 32:
        return round_to(extend(value, I32, signed).cast(register_type(element)), element)
    if element is not types.bf16:  # Whatever f32 would round is beyond the range of f16.
        return round_to(value.cast(register_type(element), signed), element)
    if value.type.bits == 64:  # Round to odd what f64 cannot hold.
        is_exact = (abs(value) if signed else value).compare("ult", 2**53)
        value = is_exact.select(value, value & -2048 | (value & 2047).ne(0).cast(value.type) << 11)
    return round_to(value.cast(F64, signed), element)


def float_to_integer(value: Value, type: llvm.Type, signed: bool) -> Value:
    """The whole part, or the nearest integer in range. NaN gives 0."""
    low, end = (-(2 ** (type.bits - 1)), 2 ** (type.bits - 1)) if signed else (0, 2**type.bits)
    value = maximum(value.ne(value).select(0, value) if signed else value, low)
    if type.bits < 32:
        return minimum(value, end - 1).cast(I32).cast(type)
    is_in_range: Value = value < end
    return is_in_range.select(value.cast(type, signed), end - 1)


def is_normal(value: Value, element: Type) -> Value:
    smallest = _F16_SMALLEST_NORMAL if element is types.f16 else 2.0**-1022 if element is types.f64 else 2.0**-126
    return (abs(value) >= smallest) & (abs(value) < math.inf)
