"""Moving data between lanes."""

from collections.abc import Callable, Iterable, Sequence

from anyshape.codegen.llvm.arithmetic import maximum, minimum
from anyshape.codegen.llvm.function import Function
from anyshape.codegen.llvm.types import I1, I32, Type, integer
from anyshape.codegen.llvm.values import Value


def vector_of(f: Function, numbers: Iterable[float], element: Type) -> Value:
    """A constant with a number for each lane."""
    wrapped = [element.wrap(number) for number in numbers]
    if len(wrapped) == 1:
        return f.constant(wrapped[0], element.scalar)
    lanes = ", ".join([f"{element.scalar.text} {element.scalar.literal(number)}" for number in wrapped])
    return Value(f, element.vector(len(wrapped)), f"<{lanes}>")


def iota(f: Function, type: Type) -> Value:
    """0, 1, 2, ..."""
    return vector_of(f, range(type.lanes), type)


def first_lanes(f: Function, count: Value | int, lanes: int) -> Value:
    """A mask of the lanes below `count`, which may be negative or more than there are."""
    if (known := f.value(count).constant) is not None:
        return vector_of(f, [lane < known for lane in range(lanes)], I1)
    return iota(f, I32.vector(lanes)) < maximum(minimum(count, lanes), 0).cast(I32)


def shuffle(a: Value, indices: Iterable[int], b: Value | None = None) -> Value:
    """The chosen lanes of `a` followed by `b`. There may be any number of them."""
    indices, b = list(indices), a if b is None else b
    if len(indices) == 1:
        return (a, b)[indices[0] // a.type.lanes].lane(indices[0] % a.type.lanes)
    if a.type.lanes == 1:
        return from_lanes([(a, b)[index] for index in indices])
    instruction = f"shufflevector {a}, {b}, {vector_of(a.f, indices, I32)}"
    return a.f.pure(a.type.vector(len(indices)), instruction, max(a.depth, b.depth))


def from_lanes(scalars: Sequence[Value]) -> Value:
    vector = scalars[0].f.constant(0, scalars[0].type.vector(len(scalars)))
    for index, scalar in enumerate(scalars):
        vector = vector.with_lane(index, scalar)
    return vector


def split(vector: Value, lanes: int) -> list[Value]:
    """`vector` in pieces of so many lanes."""
    if vector.type.lanes == lanes:
        return [vector]
    if vector.constant is not None:
        return [vector.f.constant(vector.constant, vector.type.vector(lanes))] * (vector.type.lanes // lanes)
    return [shuffle(vector, range(start, start + lanes)) for start in range(0, vector.type.lanes, lanes)]


def concatenate(pieces: Sequence[Value]) -> Value:
    """One vector from equal pieces."""
    if (count := len(pieces)).bit_count() != 1:
        filled = concatenate([*pieces, *[pieces[-1]] * ((1 << count.bit_length()) - count)])
        return shuffle(filled, range(count * pieces[0].type.lanes))
    while len(pieces) > 1:
        pieces = [shuffle(a, range(2 * a.type.lanes), b) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
    return pieces[0]


def transpose(rows: Sequence[Value]) -> list[Value]:
    """The columns of a square of vectors, whose side is a power of two."""
    side, rows = len(rows), list(rows)
    for level in range(side.bit_length() - 1):
        bit = 1 << level  # Exchange this bit of the row number with the same bit of the lane number.
        low = [side + lane - bit if lane & bit else lane for lane in range(side)]
        for row in range(side):
            if not row & bit:
                a, b = rows[row], rows[row + bit]
                rows[row], rows[row + bit] = shuffle(a, low, b), shuffle(a, [lane + bit for lane in low], b)
    return rows


def reduce_lanes(vector: Value, combine: Callable[[Value, Value], Value]) -> Value:
    """Combine a power-of-two count of lanes into a scalar, half against half."""
    while vector.type.lanes > 1:
        vector = combine(*split(vector, vector.type.lanes // 2))
    return vector


def reduce_each(vectors: Sequence[Value], combine: Callable[[Value, Value], Value]) -> Value:
    """Lane j combines the lanes of `vectors[j]`. There are as many vectors as lanes, a power of two."""
    evens, odds = (range(first, 2 * len(vectors), 2) for first in range(2))
    while len(vectors) > 1:
        vectors = [combine(shuffle(a, evens, b), shuffle(a, odds, b)) for a, b in zip(vectors[::2], vectors[1::2])]
    return vectors[0]


def mask_bits(mask: Value) -> Value:
    """An integer with a bit for each lane."""
    return mask if mask.type.lanes == 1 else mask.bitcast(integer(mask.type.lanes))


def any_lane(mask: Value) -> Value:
    return mask_bits(mask).ne(0)


def all_lanes(mask: Value) -> Value:
    return mask_bits(mask).eq(-1)
