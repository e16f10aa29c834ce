"""The memory behind slots and results.

A block that is given back waits in a bounded cache, so that steady calls neither ask the system for memory nor take
page faults. Blocks are described by `abi.SLOT`s.
"""

from anyshape.codegen import abi, llvm
from anyshape.codegen.llvm import I1, I64, PTR, VOID, Array, Function, Record, Struct, Value
from anyshape.codegen.support import libc
from anyshape.codegen.support.routines import Global, routine

CACHED_BLOCKS = 512
CACHED_BYTES = 256 << 20
LARGEST = 1 << 46

_HUGE_PAGE = 2 << 20

_cache = Global("block_cache", Struct(lock=I64, count=I64, bytes=I64, blocks=Array(abi.SLOT, CACHED_BLOCKS)))
"""The blocks are in the order in which they came back."""

_GUARD_HEADER = Struct(pages=PTR, length=I64)


def _round_up(size: Value, unit: Value | int) -> Value:
    return (size + unit - 1) & -unit


def _capacity_for(size: Value) -> Value:
    """One of eight sizes to each doubling, so that a shape that creeps up seldom needs a new block."""
    f = size.f
    size = llvm.maximum(size, abi.ALIGNMENT)
    top_bit = 63 - f.intrinsic("ctlz", I64, size, f.constant(True, I1))
    capacity = _round_up(size, llvm.maximum(1 << (top_bit - 3), abi.ALIGNMENT))
    return (capacity < _HUGE_PAGE).select(capacity, _round_up(capacity, _HUGE_PAGE))


def _cached(f: Function, index: Value | int) -> Record:
    return abi.SLOT.at(_cache(f).address("blocks"), index)


@routine(PTR, capacity=I64)
def _from_system(f: Function, capacity: Value) -> None:
    with f.when(capacity < _HUGE_PAGE):
        data = f.variable(0, PTR)
        failed = libc.posix_memalign(f, data.address, abi.ALIGNMENT, capacity).ne(0)
        f.return_(failed.select(0, data.value))
    pages = libc.map_pages(f, capacity + _HUGE_PAGE)
    with f.when(pages.eq(0)):
        f.return_(0)
    skipped = -pages.cast(I64) % _HUGE_PAGE
    start = pages + skipped
    libc.munmap(f, pages, skipped)
    libc.munmap(f, start + capacity, _HUGE_PAGE - skipped)
    libc.advise_huge_pages(f, start, capacity)
    f.return_(start)


@routine(VOID, data=PTR, capacity=I64)
def discard(f: Function, data: Value, capacity: Value) -> None:
    """Gives a block, or nothing, back to the system."""
    with f.when(data.ne(0) & capacity.eq(0)):
        header = _GUARD_HEADER.at(data, -1)
        libc.munmap(f, header["pages"], header["length"])
        f.return_()
    with f.when(capacity < _HUGE_PAGE):
        libc.free(f, data)
    with f.otherwise():
        libc.munmap(f, data, capacity)


@routine(VOID, index=I64, slot=PTR)
def _withdraw(f: Function, index: Value, slot: Value) -> None:
    """Moves a block from the locked cache to `slot`."""
    cache = _cache(f)
    llvm.copy_bytes(slot, _cached(f, index).pointer, abi.SLOT.bytes)
    cache["bytes"] -= abi.SLOT.at(slot)["capacity"]
    cache["count"] -= 1
    with f.loop(index, cache["count"]) as later:
        llvm.copy_bytes(_cached(f, later).pointer, _cached(f, later + 1).pointer, abi.SLOT.bytes)


@routine(VOID, index=I64)
def _evict(f: Function, index: Value) -> None:
    block = abi.SLOT.on_stack(f)
    _withdraw(f, index, block.pointer)
    discard(f, block["data"], block["capacity"])


@routine(VOID, data=PTR, capacity=I64)
def recycle(f: Function, data: Value, capacity: Value) -> None:
    """Gives a block, or nothing, to the cache, which drops its oldest to make room."""
    with f.when(capacity.eq(0) | (capacity > CACHED_BYTES)):
        discard(f, data, capacity)
        f.return_()
    cache = _cache(f)
    with libc.locked(cache.address("lock")):
        with f.forever():
            f.break_((cache["count"] < CACHED_BLOCKS) & (cache["bytes"] + capacity <= CACHED_BYTES))
            _evict(f, 0)
        newest = _cached(f, cache["count"])
        newest["data"], newest["capacity"] = data, capacity
        cache["count"] += 1
        cache["bytes"] += capacity


@routine(VOID, slot=PTR, size=I64)
def allocate(f: Function, slot: Value, size: Value) -> None:
    """Fills an empty slot with a block that holds `size` bytes, or leaves it empty."""
    cache, block, capacity = _cache(f), abi.SLOT.at(slot), _capacity_for(size)
    with libc.locked(cache.address("lock")):
        best = _best_fit(f, size, capacity)
        with f.when(best >= 0):
            _withdraw(f, best, slot)
        with f.otherwise():
            _evict_outgrown(f, capacity)
    with f.when(block["data"].eq(0)):
        block["data"] = data = _from_system(f, capacity)
        block["capacity"] = data.eq(0).select(0, capacity)


def _best_fit(f: Function, size: Value, capacity: Value) -> Value:
    """The index of a cached block that `size` bytes use well, or -1. The newest is the likeliest to be warm."""
    best, bound = f.variable(-1), f.variable(llvm.maximum(capacity, 2 * size) + 1)
    count = _cache(f)["count"]
    with f.loop(0, count) as age:
        index = count - 1 - age
        offered = _cached(f, index)["capacity"]
        with f.when((offered >= capacity) & (offered < bound.value)):
            best.value, bound.value = index, offered
        f.break_(offered.eq(capacity))
    return best.value


def _evict_outgrown(f: Function, capacity: Value) -> None:
    """Smaller blocks pay for a new one, so that growing shapes leave no trail of them."""
    cache = _cache(f)
    index, goal = f.variable(0), cache["bytes"] - capacity
    with f.forever():
        f.break_((index.value >= cache["count"]) | (cache["bytes"] <= goal))
        with f.when(_cached(f, index.value)["capacity"] < capacity):
            _evict(f, index.value)
        with f.otherwise():
            index.value += 1


@routine(VOID, slot=PTR, size=I64)
def allocate_guarded(f: Function, slot: Value, size: Value) -> None:
    """Like `allocate`, but the block ends at a page that cannot be touched, and is full of NaNs.

    Its capacity reads 0, so that it is never used again and each `reserve` gets a guard of its own.
    """
    page, padded = libc.getpagesize(f).cast(I64), _round_up(size, abi.ALIGNMENT)
    usable = _round_up(padded + _GUARD_HEADER.bytes, page)
    pages = libc.map_pages(f, usable + page)
    with f.when(pages.ne(0)):
        libc.mprotect(f, pages + usable, page, libc.PROT_NONE)
        abi.SLOT.at(slot)["data"] = data = pages + (usable - padded)
        header = _GUARD_HEADER.at(data, -1)
        header["pages"], header["length"] = pages, usable + page
        llvm.fill_bytes(data, -1, padded)


def recover_from_fork(f: Function) -> None:
    """A thread that held the lock is gone from the child, and may have left the cache half changed."""
    cache = _cache(f)
    with f.when(cache["lock"].ne(0)):
        cache["lock"] = cache["count"] = cache["bytes"] = 0
