"""Tensor constants. NumPy is imported only when one is read as an array."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from anyshape.ir import types
from anyshape.ir.attributes import Attribute
from anyshape.ir.types import FloatType, IndexType, IntegerType, RankedType, TensorType, Type

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Array = NDArray[Any]

Bytes = bytes | bytearray | memoryview
_COMPARED_BY_VALUE = 1024
"""Larger constants are equal only to themselves, so that nothing hashes or compares a model's weights."""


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
