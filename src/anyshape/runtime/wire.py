"""Finds the weights in an ONNX file by protobuf's wire format alone, so that they need be neither parsed nor read."""

from collections.abc import Iterator

PATH_TO_WEIGHTS = (7, 5, 9)
"""The numbers of the fields ModelProto.graph, GraphProto.initializer and TensorProto.raw_data."""
MALFORMED = (ValueError, IndexError)
_LENGTH_DELIMITED = 2
_FIXED_LENGTHS = {1: 8, 5: 4}


def without(data: memoryview, path: tuple[int, ...]) -> Iterator[memoryview]:
    """The stretches of a message around the fields at the end of `path`."""
    done = 0
    for start, payload, end in occurrences(data, path[0]):
        yield data[done:start]
        yield from without(payload, path[1:]) if path[1:] else ()
        done = end
    yield data[done:]


def occurrences(data: memoryview, number: int) -> Iterator[tuple[int, memoryview, int]]:
    """The start, payload and end of each length-delimited field `number` of a message."""
    end = 0
    while end < len(data):
        start = end
        tag, end = _varint(data, start)
        if (wire_type := tag & 7) in _FIXED_LENGTHS:
            end += _FIXED_LENGTHS[wire_type]
            continue
        length, end = _varint(data, end)
        if wire_type == _LENGTH_DELIMITED:
            end += length
            if end > len(data):
                raise ValueError("a field runs past the end")
            if tag >> 3 == number:
                yield start, data[end - length : end], end


def _varint(data: memoryview, position: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        value |= (data[position] & 0x7F) << shift
        position += 1
        if data[position - 1] < 0x80:
            return value, position
    raise ValueError("a number is too long")
