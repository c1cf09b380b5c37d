"""Loading many profiles side by side. Threads are enough, as the core works without the GIL."""

from __future__ import annotations

import os
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    from cperf.loading import Loader

    _Item = TypeVar("_Item")
    _Result = TypeVar("_Result")


def map_on_all_cores(
    work: Callable[[_Item], _Result],
    items: Sequence[_Item],
    loader: Loader,
    report: Callable[[int], object],
) -> list[_Result]:
    """The results in order. `report` is told how many are done, on the caller's thread.

    An exception, or Ctrl-C, also stops what `loader` is reading on the other threads.
    """
    from concurrent.futures import CancelledError, ThreadPoolExecutor

    stopped = threading.Event()

    def check(stage: str, done: int, total: int) -> None:
        if stopped.is_set():
            raise CancelledError

    results: list[_Result] = []
    loader.options["progress"] = check
    # One more than the cores, since each spends part of its time waiting for a tool to start.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0)) + 1) as pool:
        try:
            for result in pool.map(work, items):
                results.append(result)
                report(len(results))
        except BaseException:
            stopped.set()
            pool.shutdown(cancel_futures=True)
            raise
    return results
