"""Parsing arguments, with the flags that several commands share."""

from __future__ import annotations

import argparse
import os
import sys

from cperf.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn


_MOST_CPUS = 2**16

# What to use in place of perf's flags, where a command has none of that name.
_PERF_FLAGS = {
    "-i --input": "give the file with no flag",
    "-s --sort -F --fields": "`report --by` chooses the rows",
    "-S --symbol --symbols": "`annotate NAME` shows one function",
    "-d --dsos": "use --binary",
    "-C": "use --cpu",
    "-g --call-graph -G --inverted": "`report` has --tree, --callers NAME and --children",
    "-l --print-line": "`annotate --source` shows lines",
    "--inline": "use `report --by inlined`",
    "--percent-limit": "`report --top` and `annotate --hot` show less",
    "-t --field-separator": "use `report --format csv`",
    "--tui --gtk": "`export -o report.html` writes a page to browse",
    "-f --force": "cperf reads any user's recording unasked",
    "-c --comms": "use --comm",
    "-k": "use --vmlinux",
    "-M --disassembler-style": "use --objdump 'objdump -M intel'",
    "--prefix --prefix-strip": "use --source-dirs",
}


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=28, width=100)


class Parser(argparse.ArgumentParser):
    """Its help comes from a module's docstring: a description, then `examples:`."""

    def __init__(self, command: str, usage: str, doc: str | None) -> None:
        description, heading, examples = (doc or "").partition("examples:")
        super().__init__(
            f"cperf {command}",
            f"%(prog)s {usage}",
            description,
            heading + examples,
            formatter_class=_Formatter,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        unknown = message.partition("unrecognized arguments:")[2].replace("=", " ").split()
        hints = (hint for flags, hint in _PERF_FLAGS.items() if {*flags.split()} & {*unknown})
        raise UsageError("; ".join([message, *hints, f"see `{self.prog} --help`"]))

    def add_perf_flags(self, *needless: str) -> None:
        """Accept perf's -i, and those of its flags that ask for what cperf does anyway."""
        self.add_argument("-i", "--input", metavar="FILE", help="the same as FILE")
        self.add_argument(*needless, action="store_true", dest="ignored", help=argparse.SUPPRESS)

    def add_file(self) -> None:
        self.add_argument(
            "file", nargs="?", default="perf.data", metavar="FILE",
            help="a recording (default: perf.data); - is standard input",
        )  # fmt: skip

    def add_runs(self) -> None:
        """Files for `load_pooled`. There are none if the default is meant."""
        self.add_argument(
            "files", nargs="*", metavar="FILE",
            help="a recording or saved profile (default: perf.data), or repeat runs to pool; "
            "- is standard input",
        )  # fmt: skip

    def add_events(self) -> None:
        self.add_argument("-e", "--event", action="append", help="only this event; may be repeated")

    def add_source_dirs(self) -> None:
        self.add_argument(
            "--source-dirs", type=_folder, action="append", default=[], metavar="DIR",
            help="a folder with the source files, even if moved, newer or private; may be repeated",
        )  # fmt: skip

    def add_remarks(self) -> None:
        self.add_argument(
            "--remarks", type=os.path.expanduser, metavar="PATH",
            help="a file or folder from -fsave-optimization-record, to show beside hot loops",
        )  # fmt: skip

    def add_stacks_to_record(self) -> None:
        """A bare --stacks takes no value, so that a command can follow it."""
        self.add_argument(
            "--stacks", action="store_true", help="record call chains, by frame pointers"
        )
        self.add_argument(
            "--stacks=dwarf", action="store_const", const="dwarf", dest="stacks",
            help="record them in code that has no frame pointers; 65 MB a second",
        )  # fmt: skip

    def add_load_flags(self, *, stacks: bool = True) -> None:
        add = self.add_argument_group("choosing samples").add_argument
        add("--pid", type=_ids, action="extend", help="only these processes, as in 12,34")
        add("--tid", type=_ids, action="extend", help="only these threads")
        add("--comm", action="append", help="only threads with this name, as in 'worker-*'")
        add("--cpu", type=_cpus, action="extend", help="only these CPUs, as in 0,4-7")
        add(
            "--binary", action="append", metavar="NAME",
            help="only samples in binaries with this name or path, as in 'libc.so*'",
        )  # fmt: skip
        add(
            "--time",
            type=_span,
            metavar="START,END",
            help="in seconds from the first sample; either may be left out",
        )
        if stacks:
            add(
                "--stacks", action="store_true", help="read call chains, even if nothing needs them"
            )
        add("--partial", action="store_true", help="read what is whole of a damaged recording")
        add = self.add_argument_group("finding symbols").add_argument
        for flag, variable, metavar, purpose in (
            ("--root", "LNT_BINARY_CACHE_ROOT", "DIR", "the binary cache root"),
            ("--nm", "CMAKE_NM", "COMMAND", "the nm to run"),
            ("--objdump", "CMAKE_OBJDUMP", "COMMAND", "the objdump to run"),
        ):
            default = os.environ.get(variable) or None
            add(flag, default=default, metavar=metavar, help=f"{purpose} (default: ${variable})")
        add("--symfs", dest="root", default=argparse.SUPPRESS, help=argparse.SUPPRESS)
        add(
            "--debug-dirs",
            action="append",
            default=[],
            metavar="DIR",
            help="a folder of debug files; may be repeated",
        )
        add(
            "--debuginfod", action="store_true",
            help="fetch missing binaries, debug files and sources from $DEBUGINFOD_URLS",
        )  # fmt: skip
        add("--vmlinux", metavar="FILE", help="the recorded kernel")
        add("--kallsyms", metavar="FILE", help="a copy of the recorded machine's /proc/kallsyms")


def join_stacks_flag(arguments: list[str]) -> list[str]:
    """Let `--stacks dwarf` stand for `--stacks=dwarf`."""
    for at in range(len(arguments)):
        if arguments[at : at + 2] == ["--stacks", "dwarf"]:
            return [*arguments[:at], "--stacks=dwarf", *arguments[at + 2 :]]
    return arguments


def _folder(text: str) -> str:
    """A shell leaves the tilde in --flag=~/folder as it is."""
    folder = os.path.expanduser(text)
    if not os.path.isdir(folder):
        raise argparse.ArgumentTypeError(f"there is no folder {text!r}")
    return folder


def _ids(text: str) -> list[int]:
    try:
        return [int(part) for part in text.replace(",", " ").split() or [""]]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected numbers, as in 12,34, not {text!r}") from None


def _cpus(text: str) -> list[int]:
    cpus: list[int] = []
    for part in text.replace(",", " ").split() or [""]:
        first, dash, last = part.partition("-")
        ends = first, last if dash else first
        if not all(end.isdecimal() for end in ends) or not int(first) <= int(ends[1]) < _MOST_CPUS:
            raise argparse.ArgumentTypeError(f"expected CPUs, as in 0,4-7, not {text!r}")
        cpus += range(int(first), int(ends[1]) + 1)
    return cpus


def _span(text: str) -> tuple[float | None, float | None]:
    try:
        start, end = (
            float(part) if part.strip() else None for part in text.replace(":", ",").split(",")
        )
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected seconds, as in 0.5,2, not {text!r}") from None
    return start, end


def count(text: str) -> int:
    """The type of an argument that is a whole number from 0 up."""
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def percentage(text: str, most: float = sys.float_info.max) -> float:
    """The type of an argument such as `2.5` or `2.5%`."""
    try:
        if 0 <= (number := float(text.removesuffix("%"))) <= most:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a percentage, as in 2.5, not {text!r}")
