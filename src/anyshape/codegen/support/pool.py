"""The process's threads, and `parallel_for`.

A crew is a set of helper threads that serves one parallel loop at a time. The caller deals a contiguous share of the
tasks to each seat, its own included. A thread claims tasks from the front of its own share, so that from loop to loop
it meets the data that its cache holds, and then from the back of the others'. The caller waits only for tasks that were
claimed: a helper that sleeps, or has lost its processor, just has its share taken. A caller that finds every crew busy
runs its tasks alone.
"""

from collections.abc import Callable
from typing import NamedTuple

from anyshape.codegen import abi, llvm
from anyshape.codegen.llvm import I1, I32, I64, PTR, VOID, Array, Function, Record, Struct, Value
from anyshape.codegen.support import libc, state
from anyshape.codegen.support.limits import MOST_CREWS, MOST_THREADS
from anyshape.codegen.support.routines import Global, routine

_HELPER_SPIN_NS = 1_000_000
"""Long enough to bridge the serial parts of a call, and the gap between one call and the next."""
_CALLER_SPIN_NS = 1_000_000
_YIELD_AFTER_NS = 20_000
_PAUSES_PER_LOOK_AT_CLOCK = 64
_NAP_MICROSECONDS = 50
_BETWEEN_MOVES_NS = 1_000_000

# Each gap keeps what one thread writes at least a cache line away from what others read.
_SEAT = Struct(
    share=I64,
    asleep=I64,
    crew=PTR,
    index=I64,
    mutex=libc.PTHREAD_OBJECT,
    wakeup=libc.PTHREAD_OBJECT,
    gap=Array(I64, 12),
)
_CREW = Struct(
    task=PTR,
    payload=PTR,
    context=PTR,
    first=I64,
    helpers=I64,
    processor=I64,
    gap=Array(I64, 10),
    unfinished=I64,
    second_gap=Array(I64, 15),
    seats=Array(_SEAT, MOST_THREADS),
)
_POST = Struct(busy=I64, crew=PTR, gap=Array(I64, 14))

_pool = Global("thread_pool", Struct(posts=Array(_POST, MOST_CREWS)))

_INDEX_BITS = 24
_BATCH = (1 << _INDEX_BITS) - 1


class _Share(NamedTuple):
    """The tasks from `next` to `end`, open to the seats below `team`.

    It is one word, so that a helper that slept through several loops can never claim from one that it has no part in.
    """

    next: Value
    end: Value
    team: Value

    @staticmethod
    def at(seat: Record) -> "_Share":
        word = llvm.atomic_load(seat.address("share"), I64)
        return _Share(word & _BATCH, word.lshr(_INDEX_BITS) & _BATCH, word.lshr(2 * _INDEX_BITS))

    @property
    def word(self) -> Value:
        return self.next | (self.end << _INDEX_BITS) | (self.team << 2 * _INDEX_BITS)

    @property
    def has_work(self) -> Value:
        return self.next < self.end


def _seat(crew: Record, index: Value | int) -> Record:
    return _SEAT.at(crew.address("seats"), index)


def _spin(f: Function, is_ready: Callable[[], Value], patience_ns: int) -> Value:
    """Whether `is_ready` came true in time. A long wait gives way to any thread that wants this processor."""
    ready, started = f.variable(False), f.variable(0)
    with f.forever():
        with f.loop(0, _PAUSES_PER_LOOK_AT_CLOCK):
            ready.value = is_ready()
            f.break_(ready.value)
            llvm.pause(f)
        f.break_(ready.value)
        now = libc.nanoseconds(f)
        started.value = started.value.eq(0).select(now, started.value)
        f.break_(now - started.value > patience_ns)
        with f.when(now - started.value > _YIELD_AFTER_NS):
            libc.sched_yield(f)
    return ready.value


@routine(VOID, crew=PTR, me=I64, team=I64)
def _work(f: Function, pointer: Value, me: Value, team: Value) -> None:
    """Runs tasks from seat `me`'s share and then from each of the others', until none is left to claim."""
    crew = _CREW.at(pointer)
    with f.loop(me, me + team) as turn:
        seat, is_mine = _seat(crew, (turn < team).select(turn, turn - team)), turn.eq(me)
        claimed = f.variable(0)
        with f.forever():
            share = _Share.at(seat)
            f.break_(~share.has_work | (me >= share.team))
            rest = is_mine.select(share._replace(next=share.next + 1).word, share._replace(end=share.end - 1).word)
            with f.when(llvm.compare_exchange(seat.address("share"), share.word, rest)):
                claimed.value += 1
                _run_task(crew, me, is_mine.select(share.next, share.end - 1))
        with f.when(claimed.value.ne(0)):
            llvm.fence(f)  # A task may have stored around the caches.
            llvm.atomic_update("sub", crew.address("unfinished"), claimed.value)


def _run_task(crew: Record, me: Value, index: Value) -> None:
    """Only a claim keeps the caller from moving on, so the loop's description is read after it."""
    f, context = me.f, state.CONTEXT.at(crew["context"])
    worker = state.member(context, me).pointer
    with f.when(state.status(context).eq(abi.OK), likely=True):
        returned = f.call_indirect(crew["task"], abi.TASK, worker, crew["payload"], crew["first"] + index)
        state.note_status(worker, returned)
        abi.Worker(worker).interrupted()


@routine(PTR, seat=PTR)
def _help(f: Function, pointer: Value) -> None:
    """A helper thread's whole life."""
    seat = _SEAT.at(pointer)
    crew, me, moved_at = seat["crew"], seat["index"], f.variable(0)
    with f.forever():
        _avoid_caller(_CREW.at(crew), moved_at)
        with f.when(_spin(f, lambda: _Share.at(seat).has_work, _HELPER_SPIN_NS)):
            share = _Share.at(seat)
            _work(f, crew, me, share.team)
        with f.otherwise():
            _sleep(seat)


def _avoid_caller(crew: Record, moved_at: llvm.Variable) -> None:
    """The system may wake a helper on its caller's processor, where it is no help, and leave it there for seconds."""
    f = crew.pointer.f
    processor = libc.current_processor(f)
    with f.when(processor.eq(llvm.atomic_load(crew.address("processor"), I64, "monotonic")), likely=False):
        now = libc.nanoseconds(f)
        with f.when(now - moved_at.value > _BETWEEN_MOVES_NS):
            moved_at.value = now
            libc.leave_processor(f, processor)


def _sleep(seat: Record) -> None:
    # We announce sleep and then look for work; the caller deals work and then looks for sleepers. One sees the other.
    f, mutex, asleep = seat.pointer.f, seat.address("mutex"), seat.address("asleep")
    libc.pthread_mutex_lock(f, mutex)
    llvm.atomic_store(asleep, f.constant(1))
    with f.when(~_Share.at(seat).has_work):
        libc.pthread_cond_wait(f, seat.address("wakeup"), mutex)
    llvm.atomic_store(asleep, f.constant(0))
    libc.pthread_mutex_unlock(f, mutex)


def _wake(seat: Record) -> None:
    f, mutex, asleep = seat.pointer.f, seat.address("mutex"), seat.address("asleep")
    with f.when(llvm.atomic_load(asleep, I64).ne(0), likely=False):
        libc.pthread_mutex_lock(f, mutex)
        llvm.atomic_store(asleep, f.constant(0))  # The next loop need not wake it again while it is getting up.
        libc.pthread_mutex_unlock(f, mutex)
        libc.pthread_cond_signal(f, seat.address("wakeup"))


@routine(I1, crew=PTR)
def _add_helper(f: Function, pointer: Value) -> None:
    crew = _CREW.at(pointer)
    index = crew["helpers"] + 1
    seat, thread = _seat(crew, index), f.variable(0, PTR)
    seat["crew"], seat["index"] = pointer, index
    libc.pthread_mutex_init(f, seat.address("mutex"), 0)
    libc.pthread_cond_init(f, seat.address("wakeup"), 0)
    started = libc.pthread_create(f, thread.address, 0, _help.address(f), seat.pointer).eq(0)
    with f.when(started):
        libc.pthread_detach(f, thread.value)
        crew["helpers"] = index
    f.return_(started)


@routine(PTR, context=PTR)
def _take_post(f: Function, pointer: Value) -> None:
    """The post of a crew that was free and is now this call's, or null."""
    context = state.CONTEXT.at(pointer)
    last, crews = context["last_crew"], context["crews"]
    with f.loop(last, last + crews) as turn:
        index = (turn < crews).select(turn, turn - crews)
        post = _POST.at(_pool(f).pointer, index)
        with f.when(llvm.compare_exchange(post.address("busy"), 0, 1)):
            context["last_crew"] = index
            with f.when(post["crew"].eq(0), likely=False):
                post["crew"] = libc.map_pages(f, _CREW.bytes)
            with f.when(post["crew"].ne(0)):
                f.return_(post.pointer)
            _leave(post)
    f.return_(0)


def _leave(post: Record) -> None:
    llvm.atomic_store(post.address("busy"), post.pointer.f.constant(0), "release")


def _run_batch(crew: Record, worker: Value, count: Value, team: Value) -> None:
    f = worker.f
    crew["unfinished"] = count
    with f.loop(0, team) as index:
        start, end = ((count * edge).divide("udiv", team) for edge in (index, index + 1))
        llvm.atomic_store(_seat(crew, index).address("share"), _Share(start, end, team).word, "release")
    llvm.fence(f)
    with f.loop(1, team) as index:
        _wake(_seat(crew, index))
    _work(f, crew.pointer, 0, team)

    def is_finished() -> Value:
        return llvm.atomic_load(crew.address("unfinished"), I64).eq(0)

    # Napping frees this processor for a helper that was descheduled in the middle of a task.
    with f.when(~_spin(f, is_finished, _CALLER_SPIN_NS), likely=False), f.forever():
        f.break_(is_finished())
        libc.usleep(f, _NAP_MICROSECONDS)
        state.poll(f, worker)


def _run_with_crew(crew: Record, worker: Value, task: Value, payload: Value, count: Value) -> None:
    f, me, context = worker.f, state.MEMBER.at(worker), state.context_of(worker)
    threads = me["threads"]
    wanted = llvm.minimum(threads, count)
    llvm.atomic_store(crew.address("processor"), libc.current_processor(f), "monotonic")
    with f.forever():
        f.break_(crew["helpers"] + 1 >= wanted)
        f.break_(~_add_helper(f, crew.pointer))
    team = llvm.minimum(wanted, crew["helpers"] + 1)
    crew["task"], crew["payload"], crew["context"] = task, payload, context.pointer
    me["threads"] = 1
    with f.loop(0, count, _BATCH) as first:
        crew["first"] = first
        _run_batch(crew, worker, llvm.minimum(count - first, _BATCH), team)
        f.break_(state.status(context).ne(abi.OK))
    me["threads"] = threads


@routine(I32, **abi.SERVICE_PARAMETERS["parallel_for"])
def parallel_for(f: Function, worker: Value, task: Value, payload: Value, count: Value) -> None:
    me, context = abi.Worker(worker), state.context_of(worker)
    with f.when((count > 1) & (me.threads() > 1)):
        post = _POST.at(_take_post(f, context.pointer))
        with f.when(post.pointer.ne(0)):
            _run_with_crew(_CREW.at(post["crew"]), worker, task, payload, count)
            _leave(post)
            f.return_(state.status(context))
    with f.loop(0, count) as index:
        returned = f.call_indirect(task, abi.TASK, worker, payload, index)
        with f.when(returned.ne(abi.OK) | me.interrupted(), likely=False):
            f.return_(abi.FAILED)
    f.return_(abi.OK)


def recover_from_fork(f: Function) -> None:
    """A forked child has none of the helpers, so it starts over."""
    pool = _pool(f)
    llvm.fill_bytes(pool.pointer, 0, pool.struct.bytes)
