import numpy as np
import pytest

from anyshape.codegen.room import Room
from anyshape.ir.elements import DenseElements

MEGABYTE = 1 << 20


@pytest.mark.parametrize("megabytes", [0, 1, 80, 160, 241])
def test_the_room_has_the_size_that_is_asked_whatever_was_guessed(megabytes):
    room = Room([DenseElements.of(np.empty(40 * MEGABYTE, np.float32))])
    blob = np.frombuffer(room.take(megabytes * MEGABYTE), np.uint8)
    assert len(blob) == megabytes * MEGABYTE
    assert not blob.any()


def test_nothing_touches_the_room_once_it_is_taken():
    room = Room([DenseElements.of(np.empty(128 * MEGABYTE, np.uint8))])
    blob = np.frombuffer(room.take(128 * MEGABYTE), np.uint8)
    blob[::-1] = 1
    assert blob.all()
