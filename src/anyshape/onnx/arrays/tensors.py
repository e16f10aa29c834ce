"""Tensors with symbolic shapes. A small one may also have known elements, which is how shape subgraphs dissolve."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from anyshape.dialects import arith, linalg, tensor
from anyshape.ir import Value, types
from anyshape.ir.elements import DenseElements, dtype_of
from anyshape.ir.types import TensorType, Type
from anyshape.onnx.arrays.scalars import Operand, Scalar, scalar, signless
from anyshape.onnx.arrays.scopes import current, emit, inside, refusal
from anyshape.onnx.arrays.sizes import computed, new_size, require
from anyshape.symbolic.affine import AffineExpr
from anyshape.symbolic.conditions import equal
from anyshape.symbolic.sizes import Size
from anyshape.syntax import limits

Array = NDArray[Any]
Shape = tuple[Size, ...]
Index = Scalar | Size

MOST_KNOWN = 128
"""The most elements that are followed one by one: room for any shape, and far too little for a weight."""


class Tensor:
    """A tensor value in the IR, which is made on first use.

    `known` holds its elements, as numbers or else as sizes and conditions. `base` is the tensor that it reshapes.
    """

    def __init__(
        self,
        shape: Sequence[Size],
        element: Type,
        value: Value | Callable[[], Value],
        known: Array | None = None,
        base: Tensor | None = None,
    ) -> None:
        self.shape = tuple(shape)
        self.element = element
        self.known = known
        self.base = base
        self.scope = current()
        self._value = value

    @staticmethod
    def of(value: Value, element: Type, shape: Sequence[Size | None], names: Sequence[str] = ()) -> Tensor:
        """A tensor with a new symbol for each size that `shape` leaves open."""

        def measure(axis: int) -> Size:
            size = Scalar(emit(tensor.Dim, source=value, index=scalar(axis).value))
            return new_size(size, name=names[axis] if names else "")

        return Tensor([measure(axis) if size is None else size for axis, size in enumerate(shape)], element, value)

    @cached_property
    def value(self) -> Value:
        if isinstance(self._value, Value):
            return self._value
        with inside(self.scope):
            return self._value()

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def count(self) -> Size:
        return count_of(self.shape)

    @property
    def number(self) -> float | None:
        """The only element, if it is a constant."""
        known = self.known
        return known.item() if known is not None and known.size == 1 and known.dtype != object else None

    def axis(self, axis: int) -> int:
        return normalized_axis(axis, self.rank)

    def __getitem__(self, subscripts: AffineExpr | Sequence[AffineExpr | int]) -> Access:
        subscripts = [subscripts] if isinstance(subscripts, AffineExpr) else subscripts
        check_rank(self, len(subscripts))
        return Access(self, tuple(subscripts))

    def at(self, *position: Index) -> Scalar:
        """One element. The compiler checks that it exists."""
        check_rank(self, len(position))
        return Scalar(emit(tensor.Extract, tensor=self.value, indices=_index_values(position)), self.element)

    def item(self) -> Scalar:
        require_one_element(self)
        if self.known is not None and self.known.size == 1:
            return computed(self.known.item(), self.element)
        return self.at(*[0] * self.rank)

    def put(self, position: Sequence[Index], new: Operand) -> Tensor:
        """A copy with one element changed. The copy is free if this tensor is not used again."""
        held = scalar(new, self.element).value
        return self.like(emit(tensor.Insert, scalar=held, dest=self.value, indices=_index_values(position)))

    def like(self, value: Value) -> Tensor:
        return Tensor(self.shape, self.element, value)


class Access(NamedTuple):
    """`x[i, j + k]`: the element of a tensor that goes with each point of a loop nest."""

    tensor: Tensor
    subscripts: tuple[AffineExpr | int, ...]


def _index_values(position: Sequence[Index]) -> list[Value]:
    return [computed(index).value for index in position]


def count_of(shape: Sequence[Size]) -> Size:
    count: Size = prod(shape)
    return count


def replaced(items: Sequence[Any], axis: int, *new: Any) -> list[Any]:
    """`items` with `new`, which may be any number of items, in place of the one at `axis`."""
    return [*items[:axis], *new, *items[axis + 1 :]]


def normalized_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise refusal(f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def check_rank(x: Tensor, rank: int) -> None:
    if x.rank != rank:
        raise refusal(f"an operand has rank {x.rank}, but rank {rank} is needed")


def require_one_element(x: Tensor) -> None:
    require(equal(x.count, 1), "an operand to hold one element", x.count)


def limit_rank(rank: int) -> None:
    if rank > limits.RANK:
        raise refusal(f"a rank of {rank} is over the limit of {limits.RANK}")


def type_of(shape: Sequence[Size | None], element: Type) -> TensorType:
    static = tuple([size if isinstance(size, int) else None for size in shape])
    if any(size is not None and size < 0 for size in static):
        raise refusal(f"a result would have a negative size: {list(shape)}")
    return TensorType(signless(element), static)


def retyped(value: Value, type: Type) -> Value:
    return value if value.type is type else emit(tensor.Cast, source=value, result=type)


def constant(array: Array, element: Type) -> Tensor:
    """A tensor with the elements of `array`: numbers, or if it is small, sizes or conditions."""
    if array.dtype == object and all(isinstance(item, int) for item in array.flat):
        wrapped = [item & (2**64 - 1) for item in array.flat]
        array = np.array(wrapped, np.uint64).astype(dtype_of(element)).reshape(array.shape)

    def make() -> Value:
        if array.dtype != object:
            return emit(arith.Constant, value=DenseElements.of(array, signless(element)))
        elements = [computed(item, element).value for item in array.flat]
        return emit(tensor.FromElements, elements=elements, result=type_of(array.shape, element))

    return Tensor(array.shape, element, make, array if array.size <= MOST_KNOWN else None)


def sizes_tensor(sizes: Size | Sequence[Size]) -> Tensor:
    return constant(np.array(sizes, object), types.i64)


def empty(shape: Sequence[Size], element: Type) -> Tensor:
    dynamic = [computed(size).value for size in shape if not isinstance(size, int)]
    return Tensor(shape, element, emit(tensor.Empty, dynamic_sizes=dynamic, result=type_of(shape, element)))


def full(shape: Sequence[Size], fill: Operand, element: Type) -> Tensor:
    type = type_of(shape, element)
    if not isinstance(fill, Scalar) and type.count is not None and type.count <= MOST_KNOWN:
        return constant(np.full([size or 0 for size in type.shape], fill, dtype_of(element)), element)
    return filled(shape, fill, element)


def filled(shape: Sequence[Size], fill: Operand, element: Type) -> Tensor:
    """As `full`, but never a constant: the start of a reduction."""
    blank = empty(shape, element)
    value = emit(linalg.Fill, inputs=[scalar(fill, element).value], outputs=[blank.value])
    return blank.like(value)
