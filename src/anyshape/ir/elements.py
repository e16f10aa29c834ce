"""Tensor constants. NumPy is imported only when one is read as an array."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from anyshape.errors import CompileError
from anyshape.ir import types
from anyshape.ir.attributes import Attribute
from anyshape.ir.literals import name_text, number_text
from anyshape.ir.numbers import float_from_bits, float_to_bits, wrap_integer
from anyshape.ir.types import ComplexType, FloatType, IndexType, IntegerType, RankedType, Spell, TensorType, Type

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Array = NDArray[Any]

Bytes = bytes | bytearray | memoryview
_COMPARED_BY_VALUE = 1024
"""Larger constants are equal only to themselves, so that nothing hashes or compares a model's weights."""
_WRITTEN_AS_NUMBERS = 100
"""Larger constants are printed in hex."""


@cache
def dtype_of(element: Type) -> np.dtype[Any]:
    """The NumPy type that holds `element`. Signless integers are held as signed, and i1 as bool."""
    import numpy as np

    if element is types.bf16:
        import ml_dtypes

        bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return bfloat16
    if element is types.i1:
        return np.dtype(bool)
    if isinstance(element, IntegerType | IndexType) and element.width in (8, 16, 32, 64):
        unsigned = isinstance(element, IntegerType) and element.signedness == "u"
        return np.dtype(f"{'u' if unsigned else 'i'}{element.width // 8}")
    if isinstance(element, FloatType) and element in (types.f16, types.f32, types.f64):
        return np.dtype(f"f{element.width // 8}")
    raise TypeError(f"no array type holds {element}")


def element_of(dtype: np.dtype[Any]) -> Type:
    """The signless element type with the bits of `dtype`."""
    if dtype.kind in "iu":
        return IntegerType(dtype.itemsize * 8)
    named = {"bool": types.i1, "float16": types.f16, "bfloat16": types.bf16, "float32": types.f32, "float64": types.f64}
    return named[dtype.name]


def element_bytes(element: Type) -> int:
    """How many bytes hold one element of a constant."""
    if isinstance(element, ComplexType):
        return 2 * element_bytes(element.part)
    assert isinstance(element, IntegerType | IndexType | FloatType)
    return max(1, -(-element.width // 8))


def _encode(values: Sequence[Any], element: Type) -> bytes:
    if isinstance(element, ComplexType):
        return _encode([part for pair in values for part in pair], element.part)
    size = element_bytes(element)
    if element is types.f64:
        return struct.pack(f"<{len(values)}d", *values)
    if isinstance(element, FloatType):
        return b"".join(float_to_bits(value, element).to_bytes(size, "little") for value in values)
    assert isinstance(element, IntegerType | IndexType)
    return b"".join((int(value) % (1 << element.width)).to_bytes(size, "little") for value in values)


def _decode(raw: Bytes, element: Type) -> list[Any]:
    if isinstance(element, ComplexType):
        parts = _decode(raw, element.part)
        return list(zip(parts[::2], parts[1::2]))
    size = element_bytes(element)
    words = (int.from_bytes(raw[start : start + size], "little") for start in range(0, len(raw), size))
    if isinstance(element, FloatType):
        return [float_from_bits(word % (1 << element.width), element) for word in words]
    return [wrap_integer(word, element) for word in words]


class DenseElements(Attribute):
    """`dense<...>` or `dense_resource<...>`: little-endian elements in row-major order, a byte for each i1.

    A splat holds one element. The data is made on first use, as bytes or as an array of any strides.
    """

    def __init__(self, type: RankedType, load: Callable[[], Bytes | Array], splat: bool = False, resource: str = ""):
        self.type = type
        self.is_splat = splat
        self.resource = resource
        self._load = load

    @staticmethod
    def of(array: Array, element: Type | None = None) -> DenseElements:
        """A constant that shares the memory of `array`, which must not change afterwards."""
        element = element or element_of(array.dtype)
        array = array.view(dtype_of(element))
        splat = array.size == 1 or (array.size > 0 and not any(array.strides))
        held = array.flat[:1] if splat else array
        return DenseElements(TensorType(element, array.shape), lambda: held, splat)

    @staticmethod
    def from_bytes(type: RankedType, raw: Bytes) -> DenseElements:
        """A constant of every element, or of one for all. Elements that are all the same make a splat."""
        size = element_bytes(type.element)
        first = bytes(raw[:size])
        splat = len(raw) > 0 and raw[-size:] == first and raw == first * (len(raw) // size)
        held = first if splat else raw
        return DenseElements(type, lambda: held, splat)

    @staticmethod
    def from_values(type: RankedType, values: Sequence[Any]) -> DenseElements:
        """Like `from_bytes`, for Python numbers, which are rounded or wrapped. A complex element is a pair."""
        return DenseElements.from_bytes(type, _encode(values, type.element))

    def values(self) -> list[Any]:
        """The elements as Python numbers; a splat has one."""
        return _decode(self.raw, self.type.element)

    def value_at(self, position: int) -> Any:
        """One element, by its row-major position, without decoding or copying the rest."""
        position, size, data = 0 if self.is_splat else position, element_bytes(self.type.element), self._data
        raw = (
            data[position * size : (position + 1) * size] if isinstance(data, Bytes) else data.flat[position].tobytes()
        )
        return _decode(raw, self.type.element)[0]

    @property
    def is_elided(self) -> bool:
        """Whether this names a resource that its file left out."""
        with suppress(CompileError):
            return self._data is None
        return True

    def spell(self, nested: Spell) -> str:
        if self.resource:
            return f"dense_resource<{name_text(self.resource)}> : {nested(self.type)}"
        return f"dense<{self._literal()}> : {nested(self.type)}"

    def _literal(self) -> str:
        element = self.type.element
        if not self.is_splat and (self.type.count or 0) > _WRITTEN_AS_NUMBERS and element is not types.i1:
            return f'"0x{self.raw.hex().upper()}"'
        if isinstance(element, ComplexType):
            items = [f"({','.join(number_text(part, element.part) for part in pair)})" for pair in self.values()]
        else:
            items = [number_text(value, element) for value in self.values()]
        for size in reversed(self.type.shape) if items and not self.is_splat else ():
            assert size
            items = [f"[{', '.join(items[start : start + size])}]" for start in range(0, len(items), size)]
        return "".join(items)

    @cached_property
    def _data(self) -> Bytes | Array:
        return self._load()

    @property
    def raw(self) -> Bytes:
        return self._data if isinstance(self._data, Bytes) else self._data.tobytes()

    @property
    def array(self) -> Array:
        """A view of the elements, not to be written. A splat is broadcast, never materialized."""
        import numpy as np

        data, shape = self._data, [size or 0 for size in self.type.shape]
        held = np.frombuffer(data, dtype_of(self.type.element)) if isinstance(data, Bytes) else data
        return np.broadcast_to(held.reshape(()), shape) if self.is_splat else held.reshape(shape)

    def with_type(self, type: RankedType) -> DenseElements:
        """The same elements under another shape; a splat may change its count too."""
        return DenseElements(type, lambda: self._data, self.is_splat, self.resource)

    @cached_property
    def _key(self) -> object:
        if self.is_splat or (not self.resource and (self.type.count or 0) <= _COMPARED_BY_VALUE):
            return self.type, bytes(self.raw)
        return (self.type, self.resource) if self.resource else id(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DenseElements) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)
