"""The signals that ask a program to stop: Ctrl-C, `kill` and a terminal that closes."""

from __future__ import annotations

import signal
from contextlib import contextmanager, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator


@contextmanager
def on_stop_signals(handler: Callable[[int], object]) -> Iterator[None]:
    """Call `handler` with the signal's number, in place of what the signal would do.

    A signal that is ignored, as under nohup, stays so. Off the main thread, nothing changes.
    """
    before = {}
    try:
        with suppress(ValueError):
            for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    before[number] = signal.signal(number, lambda number, _: handler(number))
        yield
    finally:
        for number, action in before.items():
            signal.signal(number, action)
