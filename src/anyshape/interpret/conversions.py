"""Conversions between element types, each rounded once and defined for every value."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DType = np.dtype[Any]


def signed(x: Array) -> Array:
    """The bits of an integer as a signed number, so that a true i1 is -1."""
    return np.asarray(-x.astype(np.int8)) if x.dtype == bool else x.view(f"i{x.itemsize}")


def unsigned(x: Array) -> Array:
    return x.view(f"u{x.itemsize}")


def wrapped(x: Array, dtype: DType) -> Array:
    """The low bits of an integer."""
    return np.asarray(x & 1 if dtype.kind == "b" and x.dtype != bool else x).astype(dtype, copy=False)


def at_least_f32(x: Array) -> Array:
    return x.astype(np.float32) if x.itemsize < 4 else x


def rounded(x: Array, dtype: DType) -> Array:
    """The float of `dtype` that is nearest to a float or an integer."""
    x = np.asarray(x)
    if x.itemsize < 4 or x.dtype == np.float32 or dtype.kind == "f":
        return x.astype(dtype, copy=False)
    # The way to bf16 leads through wider floats. Rounding to odd at each keeps what decides the last rounding.
    if x.dtype.kind in "iu" and x.itemsize == 8:
        x = np.where(np.abs(x.astype(np.float64)) < 2.0**53, x, (x >> 11 | (x & 2047 != 0)) << 11)
    x = x.astype(np.float64)
    nearest = x.astype(np.float32)
    toward_zero = unsigned(nearest) - (np.abs(nearest) > np.abs(x))
    return np.asarray(toward_zero | (nearest != x)).view(np.float32).astype(dtype)


def narrowed(x: Array, dtype: DType, mode: str | None) -> Array:
    """`arith.truncf`: the nearest float, moved to its neighbour where the rounding mode wants that."""
    nearest = rounded(x, dtype)
    if mode in (None, "to_nearest_even"):
        return nearest
    bits, exact, found = unsigned(nearest), np.abs(x.astype(np.float64)), np.abs(nearest.astype(np.float64))
    larger, smaller = np.asarray(bits + 1).view(dtype), np.asarray(bits - 1).view(dtype)
    if mode == "to_nearest_away":
        is_tie = (found < exact) & (exact - found == np.abs(larger.astype(np.float64)) - exact)
        return np.where(is_tie, larger, nearest)
    outward = np.where(x > 0, mode == "upward", mode == "downward")
    return np.where(outward & (found < exact), larger, np.where(~outward & (found > exact), smaller, nearest))


def saturated(x: Array, dtype: DType, is_signed: bool) -> Array:
    """A float's whole part, or the nearest integer in range. NaN gives 0."""
    width = 1 if dtype.kind == "b" else 8 * dtype.itemsize
    low, end = (-(2 ** (width - 1)), 2 ** (width - 1)) if is_signed else (0, 2**width)
    wide, x = np.int64 if is_signed else np.uint64, x.astype(np.float64)
    inside = np.where(x < float(end), np.maximum(x, float(low)), 0).astype(wide)
    return wrapped(np.where(x >= float(end), wide(end - 1), inside), dtype)
