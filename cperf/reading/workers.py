"""Loading many profiles side by side. Threads are enough, as the core works without the GIL."""

from __future__ import annotations

import os
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    from cperf.reading.loading import Loader

    _Item = TypeVar("_Item")
    _Result = TypeVar("_Result")


MAX_THREADS = 64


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
    queue = iter(enumerate(items))

    def check(stage: str, done: int, total: int) -> None:
        if failures:
            raise InterruptedError

    def serve() -> None:
        try:
            while not failures and (entry := next(queue, None)):
                results[entry[0]] = work(entry[1])
        except BaseException as error:
            failures.append(error)

    loader.share_between_threads(check)
    # The more that wait for a tool, the more can share its next run.
    count = min(len(items), 12 * len(os.sched_getaffinity(0)), MAX_THREADS)
    threads = [threading.Thread(target=serve) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(0.05)
                report(len(results))
    except BaseException as error:
        failures.append(error)
        raise
    if failures:
        raise failures[0]
    return [results[index] for index in range(len(items))]
