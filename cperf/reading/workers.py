"""Loading many profiles side by side. Threads are enough, as the core works without the GIL."""

from __future__ import annotations

import os
import threading
import time
from _thread import start_new_thread
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    from cperf.reading.loading import Loader

    _Item = TypeVar("_Item")
    _Result = TypeVar("_Result")


MAX_THREADS = 64
# Seconds for threads to stop their tools. One that waits for input may never stop.
_TIME_TO_STOP = 2
# Seconds after which the caller does the work itself, if no thread has begun.
_TIME_TO_BEGIN = 1


def map_on_all_cores(
    work: Callable[[_Item], _Result],
    items: Sequence[_Item],
    loader: Loader,
    report: Callable[[int], object],
) -> list[_Result]:
    """The results in order. `report` is told how many are done, on the caller's thread.

    An exception, or Ctrl-C, also stops what `loader` is reading on the other threads.
    """
    results: dict[int, _Result] = {}
    failures: list[BaseException] = []
    queue = iter(range(len(items)))
    lock = threading.Lock()  # Without the GIL, an iterator is not safe to share.
    # Each thread adds one as it begins. After Ctrl-C, Thread.join can take a live one for ended.
    endings: list[threading.Event] = []
    any_has_begun = threading.Event()

    def check(stage: str, done: int, total: int) -> None:
        if failures:
            raise InterruptedError

    def next_index() -> int | None:
        with lock:
            return None if failures else next(queue, None)

    def serve() -> None:
        endings.append(done := threading.Event())
        try:
            any_has_begun.set()
            for index in iter(next_index, None):
                results[index] = work(items[index])
        except BaseException as error:
            failures.append(error)
        finally:
            done.set()

    loader.share_between_threads(check)
    # The more that wait for a tool, the more can share its next run.
    count = min(len(items), 12 * len(os.sched_getaffinity(0)), MAX_THREADS)
    try:
        with suppress(RuntimeError):  # The system allows no more threads.
            for _ in range(count):
                # Thread.start waits forever for a thread that runs out of memory as it begins.
                start_new_thread(serve, ())
        if not any_has_begun.wait(_TIME_TO_BEGIN if items else 0):
            serve()
        for done in endings:
            while not done.wait(0.05):
                report(len(results))
    except BaseException as error:
        failures.append(error)
        deadline = time.monotonic() + _TIME_TO_STOP
        for done in endings:
            done.wait(deadline - time.monotonic())
        raise
    if failures:
        raise failures[0]
    return [results[index] for index in range(len(items))]
