"""Arrays at the very end of their memory, where a step too far stops the process at once."""

import ctypes
import mmap
from collections.abc import Callable
from functools import cache

import numpy as np

from anyshape.runtime.arguments import Array

_PROT_NONE = 0


def guarded_copy(array: Array, *, writable: bool = False) -> Array:
    """A copy of `array` whose next byte cannot be touched."""
    usable = array.nbytes + -array.nbytes % mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, usable + mmap.PAGESIZE, flags=mmap.MAP_PRIVATE), np.uint8)
    copy: Array = np.ndarray(array.shape, array.dtype, pages, usable - array.nbytes)
    copy[...] = array
    copy.flags.writeable = writable
    _protect(pages[usable:], _PROT_NONE)
    if usable and not writable:
        _protect(pages[:usable], mmap.PROT_READ)
    return copy


@cache
def _mprotect() -> Callable[[int, int, int], int]:
    signature = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
    return signature(("mprotect", ctypes.CDLL(None)))


def _protect(pages: Array, access: int) -> None:
    if _mprotect()(pages.ctypes.data, pages.size, access):
        raise MemoryError("cannot make a guard page")
