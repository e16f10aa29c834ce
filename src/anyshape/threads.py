"""An executor for a compile's background work.

`ThreadPoolExecutor` refuses work once the main script has returned, although a server's threads go on compiling.
"""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")


class Threads(Executor):
    """Starts jobs in the order given. It must be shut down, as a `with` does."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._threads: list[Thread] = []
        self._is_cancelled = False

    def submit(self, function: Callable[..., T], /, *arguments: Any, **named: Any) -> Future[T]:
        self._jobs.put((future := Future[T](), partial(function, *arguments, **named)))
        if len(self._threads) < self._most:
            (thread := Thread(target=self._work, daemon=True)).start()
            self._threads.append(thread)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._is_cancelled = cancel_futures
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads if wait else ():
            thread.join()

    def _work(self) -> None:
        for future, job in iter(self._jobs.get, None):
            if self._is_cancelled:
                future.cancel()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except BaseException as error:
                    future.set_exception(error)
            del future, job  # They may hold weights, which should go while this thread waits.
