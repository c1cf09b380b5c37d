"""Write a profile in another format.

formats:
  json     cperf's own, for load and every command to read with no binaries (.json, .json.gz)
  pprof    for `go tool pprof` and its kin (.pprof, .pb.gz)
  folded   stacks for flame graph tools (.folded)
  html     one page that works offline (.html)
  lnt      LNT's version 2 (.lntprof)
  parquet  a row for each sample, for DuckDB, Spark or pandas; needs pyarrow (.parquet)
  csv      the same rows as text (.csv, .csv.gz)

examples:
  cperf export perf.data -o baseline.json.gz
  cperf export perf.data -o report.html
  cperf export --format folded --pid 1234 | flamegraph.pl > flames.svg
  cperf export fleet/ --stacks -o samples.parquet
  cperf export --format lnt tests/*.perf_data -o profiles/
"""

from __future__ import annotations

import os
import sys

from cperf.base.files import write_file
from cperf.base.suffixes import check_suffix
from cperf.base.text import plural
from cperf.cli import EXIT_ERROR
from cperf.cli.inputs import (
    chosen_events,
    load_pooled,
    loader_for,
    no_samples,
    run_files,
    source_for,
    source_text_for,
)
from cperf.cli.options import Parser
from cperf.cli.output import check_output, format_for, write_output
from cperf.cli.terminal import PROGRESS, say
from cperf.errors import Error, UsageError, describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from cperf._types import Needs
    from cperf.base.files import Contents
    from cperf.reading.loading import Loader

# A format's first suffix is the one that files in a folder get.
SUFFIXES = {
    ".json": "json", ".json.gz": "json", ".pb.gz": "pprof", ".pprof": "pprof", ".pprof.gz": "pprof",
    ".pb": "pprof", ".folded": "folded", ".folded.gz": "folded", ".html": "html", ".htm": "html",
    ".lntprof": "lnt", ".parquet": "parquet", ".csv": "csv", ".csv.gz": "csv",
}  # fmt: skip


def main(arguments: list[str]) -> int:
    options = _parse(arguments)
    if options.to_folder:
        return _convert_all(_loader(options, pools=False), options.files, options)
    files = run_files(options.files)
    check_output(options.output, files)
    check_suffix(options.output or "", options.format)
    data = _convert(_loader(options, pools=len(files) > 1), files, options)
    write_output(options.output, data, is_compressed=options.format == "pprof")
    return 0


def _parse(arguments: list[str]) -> Namespace:
    parser = Parser("export", "[FILE...] [--format FORMAT] [-o OUT] [options]", __doc__)
    add = parser.add_argument
    add(
        "files",
        nargs="*",
        metavar="FILE",
        help="recordings or saved profiles (default: perf.data); - is standard input",
    )
    add(
        "-f",
        "--format",
        choices=list(dict.fromkeys(SUFFIXES.values())),
        metavar="FORMAT",
        help="default: by OUT's suffix",
    )
    add(
        "-o",
        "--output",
        metavar="OUT",
        help="one file for all the runs, or a folder with one for each (default: standard output)",
    )
    add("-e", "--event", help="folded: the event to weigh by (default: the one with most samples)")
    add("--inline", action="store_true", help="folded: add inlined functions to the stacks")
    add("--thread-names", action="store_true", help="folded: start stacks with the thread's name")
    add("--source", action="store_true", help="json: keep source lines (the default)")
    add("--no-source", action="store_true", help="html, json, pprof: leave source lines out")
    parser.add_source_dirs()
    parser.add_remarks()
    add("--base64", action="store_true", help="lnt: write the string for a report's profile field")
    parser.add_load_flags()
    options = parser.parse_intermixed_args(arguments)
    files = options.files = options.files or ["perf.data"]
    output = options.output
    options.format = options.format or format_for(output, SUFFIXES) or (options.base64 and "lnt")
    if not options.format:
        parser.error("choose a --format, or an output with a suffix that tells it")
    for flag, needed in (
        ("event", ["folded"]),
        ("inline", ["folded"]),
        ("thread_names", ["folded"]),
        ("source", ["json"]),
        ("no_source", ["html", "json", "pprof"]),
        ("source_dirs", ["html"]),
        ("remarks", ["html"]),
        ("base64", ["lnt"]),
    ):
        if getattr(options, flag) and options.format not in needed:
            parser.error(f"--{flag.replace('_', '-')} goes with --format {' or '.join(needed)}")
    if options.remarks and options.no_source:
        parser.error("--remarks needs source lines, so it can't go with --no-source")

    is_stream = output in (None, "-")
    # Several files are pooled if the output's name is that of one file.
    options.to_folder = not is_stream and (
        output.endswith("/")
        or os.path.isdir(output)
        or (len(files) > 1 and not format_for(output, SUFFIXES))
    )
    if options.to_folder and "-" in files:
        parser.error("standard input can't be converted into a folder")
    is_binary = options.format in ("pprof", "lnt", "parquet") and not options.base64
    if is_binary and is_stream and sys.stdout.isatty():
        parser.error(f"{options.format} is not text; give -o OUT")
    return options


def _loader(options: Namespace, *, pools: bool) -> Loader:
    """`pools` says that several runs go into one output."""
    needs: dict[str, Needs] = {
        "json": {"stacks": True, "branches": True},
        "pprof": {"stacks": True, "stacks_by_thread": True},
        "folded": {"shows_callers": True, "stacks_by_thread": options.thread_names},
        "html": {"stacks": True, "branches": True, "rows": not pools},  # for a timeline
        "lnt": {"hot_code": not pools},  # What is hot in a sum may be cold in some runs.
        "parquet": {"rows": True, "many_sources": pools},
        "csv": {"rows": True, "many_sources": pools},
    }
    own = needs[options.format] | {"hides_kernel": True}
    return loader_for(options, quiet=options.to_folder, **own)


def _convert(loader: Loader, files: list[str], options: Namespace) -> Contents:
    if options.format in ("parquet", "csv"):
        return _dataset(loader, files, options)
    profile = load_pooled(loader, files)
    given = files if options.to_folder else options.files
    file = f"{given[0]} and {len(given) - 1} more" if len(given) > 1 else given[0]
    if options.format == "lnt":
        from binascii import b2a_base64

        from cperf.export.lntprof import lntprof

        data = lntprof(profile)
        return b2a_base64(data) if options.base64 else data
    if not profile.samples:
        say(f"warning: {file}: {no_samples(profile)}")
    if options.format == "json":
        return profile.to_bytes(source=not options.no_source)
    if options.format == "pprof":
        from cperf.export.pprof import pprof

        return pprof(profile, source=not options.no_source)
    if options.format == "html":
        from cperf.export.html.profile_page import profile_page

        text = None if options.no_source else source_text_for(options, profile, for_sharing=True)
        return profile_page(profile, file, text, options.remarks)
    from cperf.export.folded import folded

    profile.warn_without_callers()
    event = (
        chosen_events(profile.events, [options.event])[0] if options.event else profile.main_event
    )
    return folded(profile, event, inline=options.inline, by_thread=options.thread_names)


def _dataset(loader: Loader, files: list[str], options: Namespace) -> Contents:
    """Recordings are read one at a time, as the output is written."""
    from cperf.export import dataset
    from cperf.model.rows import RowReader

    def read(file: str) -> tuple[str, RowReader]:
        profile = loader.load(source_for(file))
        if not profile.samples:
            say(f"warning: {file}: {no_samples(profile)}")
        return file, RowReader(profile, file)

    write = dataset.parquet if options.format == "parquet" else dataset.csv
    return write(map(read, files), stacks=options.stacks)


def _outputs(files: list[str], options: Namespace) -> dict[str, str]:
    """Each file's name, or its path in a folder that is given, plus a suffix.

    Where names repeat, the folders that differ come too.
    """
    from cperf.benchmarks.files import is_folder_of_runs, runs_among

    names: dict[str, str] = {}
    for given in files:
        if is_folder_of_runs(given):
            names |= {file: os.path.relpath(file, given) for file in runs_among([given])}
        else:
            names[given] = os.path.basename(os.path.abspath(given))
    paths = {file: os.path.abspath(file) for file in names}
    if len(set(names.values())) < len(set(paths.values())):
        top = os.path.commonpath([os.path.dirname(path) for path in paths.values()])
        names = {file: os.path.relpath(path, top) for file, path in paths.items()}
    suffix = next(suffix for suffix, kind in SUFFIXES.items() if kind == options.format)
    if options.base64:
        suffix += ".b64"
    return {file: os.path.join(options.output, name + suffix) for file, name in names.items()}


def _convert_all(loader: Loader, files: list[str], options: Namespace) -> int:
    from cperf.reading.workers import map_on_all_cores

    outputs = _outputs(files, options)
    if os.path.exists(options.output) and not os.path.isdir(options.output):
        raise UsageError(f"{options.output} is not a folder")
    for path in set(map(os.path.abspath, outputs.values())) & set(map(os.path.abspath, outputs)):
        check_output(path, [path])
    check_output(os.path.join(options.output, "data"), [])  # A folder can be a recording too.

    for folder in {os.path.dirname(path) for path in outputs.values()}:
        os.makedirs(folder, exist_ok=True)

    def convert(file: str) -> str | None:
        try:
            check_output(outputs[file], [])
            data = _convert(loader, [file], options)
            write_file(outputs[file], data)
        except (Error, OSError) as error:
            message = describe(error)
            return message if message.startswith(file) else f"{file}: {message}"
        return None

    results = map_on_all_cores(
        convert, list(outputs), loader, lambda done: PROGRESS("converting", done, len(outputs))
    )
    failures = list(filter(None, results))
    say(
        f"wrote {plural(len(outputs) - len(failures), 'file')} to {options.output}"
        + (f"; {len(failures)} failed:" if failures else "")
    )
    for failure in failures:
        say(f"error: {failure}")
    return EXIT_ERROR if failures else 0
