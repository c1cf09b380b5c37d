"""Copy a recording's binaries and their debug files into a binary cache root.

examples:
  cperf archive perf.data binaries
  cperf archive perf.data binaries --sources
  cperf report perf.data --root binaries      (later, or on another machine)
"""

from __future__ import annotations

from cperf.base.text import plural, printable
from cperf.cli.inputs import loader_for, source_for, source_text_for
from cperf.cli.options import Parser
from cperf.cli.terminal import say, show
from cperf.export.archive import archive, archive_sources


def main(arguments: list[str]) -> int:
    parser = Parser("archive", "[FILE] DIR [options]", __doc__)
    parser.add_file()
    parser.add_argument("folder", metavar="DIR", help="the root to fill; it is made if need be")
    parser.add_argument(
        "--sources", action="store_true", help="also copy the sampled code's source files"
    )
    parser.add_source_dirs()
    parser.add_load_flags()
    options = parser.parse_intermixed_args(arguments)
    loader = loader_for(options, stacks=True)  # Callers need their binaries too.
    profile = loader.load(source_for(options.file))
    copies = list(archive(profile, options.folder))
    if options.sources or options.source_dirs:
        text = source_text_for(options, profile, for_sharing=True)
        copies += archive_sources(profile, options.folder, text)
    paths = list(dict.fromkeys(copies))
    show(map(printable, paths))
    say(f"archived {plural(len(paths), 'file')}; read the recording with --root {options.folder}")
    return 0
