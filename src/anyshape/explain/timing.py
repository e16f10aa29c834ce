"""Calls a program that has timers, and reads them."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from anyshape.explain.recording import Site

_FEWEST_CALLS, _MOST_CALLS = 3, 1000


class Cost(NamedTuple):
    """In one call of the program."""

    launches: int = 0
    seconds: float = 0.0
    operations: int = 0

    @property
    def gigaflops(self) -> float:
        return self.operations / self.seconds / 1e9 if self.seconds else 0.0


def total(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(sum, zip(*costs)))


class Timing(NamedTuple):
    """Each figure is a median over `calls` calls."""

    calls: int
    seconds: float
    costs: dict[Site, Cost]


def measure(call: Callable[[], object], sites: Sequence[Site], budget: float) -> Timing:
    """The first call, which grows the buffers and starts the threads, does not count."""
    counters = [np.frombuffer(memoryview(site.counters), np.int64) for site in sites]
    call()
    readings, times = [np.array(counters)], list[float]()
    deadline = time.perf_counter() + budget
    while len(times) < _FEWEST_CALLS or (len(times) < _MOST_CALLS and time.perf_counter() < deadline):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        readings.append(np.array(counters))
    medians = np.median(np.diff(readings, axis=0), axis=0).tolist()
    costs = [Cost(round(launches), elapsed / 1e9, round(operations)) for launches, elapsed, operations in medians]
    return Timing(len(times), float(np.median(times)), dict(zip(sites, costs)))
