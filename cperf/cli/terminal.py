"""What the commands share in showing things: messages, colour, tables and the progress bar."""

from __future__ import annotations

import os
import sys
import time

from cperf.base.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

BOLD, DIM, RED, GREEN, YELLOW, CYAN, HOT = "1", "2", "31", "32", "33", "36", "1;31"


def uses_colour() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def paint(text: str, style: str | None) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if style and uses_colour() else text


def fit(line: str) -> str:
    """On a terminal, a table's row is cut short and doesn't wrap: C++ names run to pages."""
    width = os.get_terminal_size(sys.stdout.fileno()).columns if sys.stdout.isatty() else 0
    return line[: width - 1] + "…" if 0 < width < len(line) else line


def heat(share: float) -> str | None:
    """The style for a share from 0 to 1."""
    return HOT if share >= 0.2 else RED if share >= 0.05 else YELLOW if share >= 0.005 else None


def say(message: str) -> None:
    """One line on standard error."""
    PROGRESS.close()
    print(f"cperf: {printable(message)}", file=sys.stderr)


def show(lines: Iterable[str]) -> None:
    text = "\n".join([*lines, ""])
    PROGRESS.close()
    sys.stdout.write(text)


def table(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    """Lay out rows, with < or > for each column. The last column is not padded."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    if alignments[-1] == "<":
        widths[-1] = 1
    layout = "  ".join(f"{{:{a}{width or 1}}}" for a, width in zip(alignments, widths, strict=True))
    return [layout.format(*row).rstrip() for row in rows]


class ProgressBar:
    """A `progress` callback that shows a bar once the work has taken half a second."""

    DELAY = 0.5

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._stage = ""
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() - self._start < self.DELAY or not sys.stderr.isatty():
            return
        if self._bar is None or stage != self._stage:
            from tqdm import tqdm

            self.close()
            self._stage = stage
            size = os.get_terminal_size(sys.stderr.fileno())  # 0 where no one has set it
            self._bar = tqdm(
                desc=stage,
                initial=done,
                total=total or None,
                leave=False,
                unit="",
                ncols=size.columns or 80,
                nrows=size.lines or 24,
                unit_scale=done > 999,
            )
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


PROGRESS = ProgressBar()
