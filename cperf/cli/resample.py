"""See what random sampling does to a profile.

FILE is a recording, whose samples' periods are the sizes, or lines of `location size`. This prints
`g location total` for the truth, then `iteration location estimate` for each repeat.

examples:
  cperf resample perf.data -i 1000000 -t 10
  cperf resample -i cycles=400000 -i cache-misses=5000 -t 100 --summary
  printf 'parse 4000\\nemit 900\\n' | cperf resample - -i 1000 -t 3
"""

from __future__ import annotations

import io
import os
from argparse import ArgumentTypeError, Namespace
from itertools import islice

from cperf.base.text import printable
from cperf.cli.inputs import has_filter, loader_for, source_for
from cperf.cli.options import Parser, count
from cperf.cli.terminal import say, show
from cperf.errors import UsageError
from cperf.model import resample
from cperf.reading.loading import is_recording
from cperf.saved.reader import is_saved_profile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO


def _interval(text: str) -> tuple[str | None, int]:
    event, _, number = text.rpartition("=")
    if not 1 <= count(number) <= 2**56:
        raise ArgumentTypeError(f"an interval is from 1 to 2^56, not {number}")
    return event or None, int(number)


def main(arguments: list[str]) -> int:
    parser = Parser("resample", "[FILE] [-i INTERVAL] [-t TIMES] [-s SEED] [options]", __doc__)
    parser.add_file()
    parser.add_argument(
        "-i", "--interval", type=_interval, action="append", default=[], metavar="[EVENT=]N",
        help=f"the mean distance between sample points (default: {resample.DEFAULT_INTERVAL})",
    )  # fmt: skip
    parser.add_argument(
        "-t", "--times", type=count, default=1, help="how many repeats (default: 1)"
    )
    parser.add_argument("-s", "--seed", type=int, default=1, help="default: 1")
    parser.add_argument(
        "--summary", action="store_true", help="print each location's mean and spread instead"
    )
    parser.add_load_flags()
    options = parser.parse_args(arguments)
    if options.summary and not options.times:
        parser.error("--summary needs -t 1 or more")

    locations = _read(options)
    names = [printable(location.name) for location in locations]
    rounds = islice(
        resample.estimates(locations, dict(options.interval), options.seed), options.times
    )
    if options.summary:
        summary = resample.summarize(rounds, len(locations))
        if options.times > 1 and not any(spread for _, spread in summary):
            say("there is no spread, as sizes of the interval or more are exact; try a larger -i")
        show(["# location total mean spread"])
        show(
            f"{name} {location.total} {mean:.1f} {spread:.1f}"
            for name, location, (mean, spread) in zip(names, locations, summary, strict=True)
        )
        return 0
    show(f"g {name} {location.total}" for name, location in zip(names, locations, strict=True))
    for iteration, values in enumerate(rounds):
        show(f"{iteration} {name} {value}" for name, value in zip(names, values, strict=True))
    return 0


def _read(options: Namespace) -> list[resample.Location]:
    loader = loader_for(options, stacks=True, stacks_by_period=True)
    source = source_for(options.file)
    if not isinstance(source, str):
        assert isinstance(source, io.BufferedReader)
        if not _is_recording(source):
            return _read_lines(source, "standard input", options)
    elif not os.path.isdir(source):
        with open(source, "rb") as stream:
            if not _is_recording(stream):
                return _read_lines(stream, source, options)
            if not stream.seekable():
                return resample.locations_in_profile(loader.load(stream))
    return resample.locations_in_profile(loader.load(source))


def _is_recording(stream: io.BufferedReader) -> bool:
    """Or something else that `load` should read or explain."""
    head = stream.peek(8)
    return is_recording(head) or is_saved_profile(head)


def _read_lines(stream: IO[bytes], name: str, options: Namespace) -> list[resample.Location]:
    if has_filter(options):
        raise UsageError(f"{name} has lines of text, and only a recording can be filtered")
    return resample.locations_in_lines(
        io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape"), name
    )
