"""What the commands share in showing things: messages, colour, tables and the progress bar."""

from __future__ import annotations

import os
import sys
import time

from cperf.base.text import printable, with_flags

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

BOLD, DIM, RED, GREEN, YELLOW, CYAN, HOT = "1", "2", "31", "32", "33", "36", "1;31"

# On a narrow terminal, how much of a function's name is worth showing. Its binary's gets half.
_NAME_WIDTH = 24

#: What stands between an inlined function's name and that of the function that it is in.
INLINED_IN = " in "


def uses_colour() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def paint(text: str, style: str | None) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if style and uses_colour() else text


class _Row(str):
    """A table's row in full, as a file gets it. `fit` chooses its `narrow` form."""

    narrow: str


def terminal_width() -> int:
    """0 if there is no limit."""
    return os.get_terminal_size(sys.stdout.fileno()).columns if sys.stdout.isatty() else 0


def _cut(text: str, width: int) -> str:
    if not 0 < width < len(text):
        return text
    # A path's end says the most: it has the file's name, and maybe a line.
    is_path = text[0] == "/" or (" " not in text and text.rpartition(":")[2][:1].isdigit())
    return "…" + text[len(text) - width + 1 :] if is_path else text[: width - 1] + "…"


def cut_name(text: str, width: int) -> str:
    """Shorten a function's name, or an inlined one's and its host's. The first counts for more."""
    if len(text) <= width or text[0] == "/" or width < _NAME_WIDTH:
        return _cut(text, width)
    from cperf.base.short_names import short_name

    name, joint, host = text.partition(INLINED_IN)
    host = short_name(host, max(width // 3, width - len(name + joint)))
    return short_name(name, width - len(joint + host)) + joint + host


def fit(line: str) -> str:
    """On a terminal, a table's row is cut short and doesn't wrap: C++ names run to pages."""
    return line.narrow if isinstance(line, _Row) else _cut(line, terminal_width())


def heat(share: float) -> str | None:
    """The style for a share from 0 to 1."""
    return HOT if share >= 0.2 else RED if share >= 0.05 else YELLOW if share >= 0.005 else None


def say(message: str) -> None:
    """One line on standard error. If that can't be written, the command's result still stands."""
    try:
        PROGRESS.close()
        print(f"cperf: {printable(with_flags(message))}", file=sys.stderr)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # Python would try again as it exits.


def show(lines: Iterable[str]) -> None:
    text = "\n".join([*lines, ""])
    PROGRESS.close()
    sys.stdout.write(text)


def table(rows: Sequence[Sequence[str]], alignments: str, least: int = _NAME_WIDTH) -> list[str]:
    """Lay out rows, with < or > for each column. The last column is not padded.

    If it ends in two columns of text, such as binary and function, `fit` keeps the last in view,
    with at least `least` characters.
    """
    lines = _lay_out(rows, alignments)
    width = terminal_width()
    if not alignments.endswith("<<") or not 0 < width < max(map(len, lines)):
        return lines
    fitted: list[str] = []
    for line, narrow in zip(lines, _narrow(rows, alignments, width, least), strict=True):
        row = _Row(line)
        row.narrow = narrow
        fitted.append(row)
    return fitted


def _narrow(rows: Sequence[Sequence[str]], alignments: str, width: int, least: int) -> list[str]:
    """The binary gives way to the name. If that is not enough, the name gets a line of its own."""
    *figures, longest_binary, longest_name = _widths(rows)
    room = width - sum(figures) - 2 * len(figures) - 2  # for the two of them
    name_width = min(longest_name, max(least, room * 2 // 3))
    binary_width = min(longest_binary, max(least // 2, room - name_width))
    name_width = room - binary_width
    if name_width >= min(longest_name, least):
        cells = [
            [*row[:-2], _cut(row[-2], binary_width), cut_name(row[-1], name_width)] for row in rows
        ]
        return _lay_out(cells, alignments)
    starts = _squeezed([row[:-1] for row in rows], alignments[:-1], width)
    return [
        f"{start}\n    {cut_name(row[-1], width - 4)}".rstrip()
        for start, row in zip(starts, rows, strict=True)
    ]


def _squeezed(rows: Sequence[Sequence[str]], alignments: str, width: int) -> list[str]:
    """The widest of the closing columns of text give way. Figures never do."""
    widths = _widths(rows)
    texts = range(len(alignments.rstrip("<")), len(alignments))
    for _ in range(sum(widths) + 2 * (len(widths) - 1) - width):
        widest = max(texts, key=widths.__getitem__)
        widths[widest] = max(widths[widest] - 1, 1)
    cells = [[_cut(*each) for each in zip(row, widths, strict=True)] for row in rows]
    return _lay_out(cells, alignments)


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(len, column)) for column in zip(*rows, strict=True)]


def _lay_out(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    widths = _widths(rows)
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
