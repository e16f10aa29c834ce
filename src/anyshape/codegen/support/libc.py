"""What the runtime needs of the C library and pthreads, and all that it assumes about the operating system."""

from collections.abc import Iterator
from contextlib import contextmanager

from anyshape.codegen import llvm
from anyshape.codegen.llvm import I8, I32, I64, PTR, VOID, Array, Function, Struct, Value
from anyshape.codegen.support.routines import Foreign, routine

calloc = Foreign("calloc", PTR, I64, I64)
free = Foreign("free", VOID, PTR)
posix_memalign = Foreign("posix_memalign", I32, PTR, I64, I64)
snprintf = Foreign("snprintf", I32, PTR, I64, PTR, variadic=True)
getpagesize = Foreign("getpagesize", I32)
munmap = Foreign("munmap", I32, PTR, I64)
mprotect = Foreign("mprotect", I32, PTR, I64, I32)
sched_yield = Foreign("sched_yield", I32)
usleep = Foreign("usleep", I32, I32)
pthread_create = Foreign("pthread_create", I32, PTR, PTR, PTR, PTR)
pthread_detach = Foreign("pthread_detach", I32, PTR)
pthread_atfork = Foreign("pthread_atfork", I32, PTR, PTR, PTR)
pthread_mutex_init = Foreign("pthread_mutex_init", I32, PTR, PTR)
pthread_mutex_lock = Foreign("pthread_mutex_lock", I32, PTR)
pthread_mutex_unlock = Foreign("pthread_mutex_unlock", I32, PTR)
pthread_cond_init = Foreign("pthread_cond_init", I32, PTR, PTR)
pthread_cond_wait = Foreign("pthread_cond_wait", I32, PTR, PTR)
pthread_cond_signal = Foreign("pthread_cond_signal", I32, PTR)

_mmap = Foreign("mmap", PTR, PTR, I64, I32, I32, I32, I64)
_madvise = Foreign("madvise", I32, PTR, I64, I32)
_sched_getcpu = Foreign("sched_getcpu", I32)
_sched_getaffinity = Foreign("sched_getaffinity", I32, I32, I64, PTR)
_sched_setaffinity = Foreign("sched_setaffinity", I32, I32, I64, PTR)
_clock_gettime = Foreign("clock_gettime", I32, I32, PTR)

PTHREAD_OBJECT = Array(I64, 8)
"""Room for a mutex or a condition variable on any 64-bit system."""

PROT_NONE, _PROT_READ_WRITE = 0, 3
_MAP_PRIVATE = 2
_MADV_HUGEPAGE = 14
_CPU_SET_BYTES = 128
_TIMESPEC = Struct(seconds=I64, nanoseconds=I64)


def _is_linux(f: Function) -> bool:
    """The other system is macOS."""
    return "linux" in f.target.triple


@routine(PTR, size=I64)
def map_pages(f: Function, size: Value) -> None:
    """Fresh zeroed pages, or null."""
    anonymous = 0x20 if _is_linux(f) else 0x1000
    pages = _mmap(f, 0, size, _PROT_READ_WRITE, _MAP_PRIVATE | anonymous, -1, 0)
    f.return_(pages.eq(-1).select(0, pages))


def advise_huge_pages(f: Function, pages: Value, size: Value) -> None:
    if _is_linux(f):
        _madvise(f, pages, size, _MADV_HUGEPAGE)


def current_processor(f: Function) -> Value:
    """Negative if the system does not say."""
    return _sched_getcpu(f).cast(I64) if _is_linux(f) else f.constant(-1)


@routine(VOID, processor=I64)
def leave_processor(f: Function, processor: Value) -> None:
    """Moves this thread to any other processor that it may use, and leaves it free to move again."""
    if not _is_linux(f):
        return
    allowed = f.stack(_CPU_SET_BYTES)
    is_known = _sched_getaffinity(f, 0, _CPU_SET_BYTES, allowed).eq(0)
    with f.when(is_known & processor.compare("ult", 8 * _CPU_SET_BYTES)):
        place = allowed + processor // 8
        byte = llvm.load(place, I8)
        for bits in (byte & ~(1 << processor % 8).cast(I8), byte):
            llvm.store(place, bits)
            _sched_setaffinity(f, 0, _CPU_SET_BYTES, allowed)


@routine(I64)
def nanoseconds(f: Function) -> None:
    time = _TIMESPEC.on_stack(f)
    monotonic = 1 if _is_linux(f) else 6
    _clock_gettime(f, monotonic, time.pointer)
    f.return_(time["seconds"] * 10**9 + time["nanoseconds"])


@contextmanager
def locked(lock: Value) -> Iterator[None]:
    """Holds an i64 for a moment. Unlike a mutex, it needs no setting up, and a forked child can simply clear it."""
    f = lock.f
    with f.forever():
        f.break_(llvm.compare_exchange(lock, 0, 1))
        sched_yield(f)
    yield
    llvm.atomic_store(lock, f.constant(0), "release")
