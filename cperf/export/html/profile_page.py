"""The page for one profile."""

from __future__ import annotations

import os

from cperf.base.text import printable
from cperf.code.source_text import SourceText
from cperf.export.html.document import document
from cperf.export.html.facts import counts_data, event_data, facts, name_data, warnings
from cperf.export.html.groups import inlined_data, loop_blocks_data, loops_data
from cperf.export.html.listing import ListingWriter
from cperf.export.html.stacks import stacks_data
from cperf.export.html.timeline import timeline_data
from cperf.model.names import unique_names
from cperf.model.profile import Profile
from cperf.model.rows import has_times

_SCRIPTS = [
    "function.js",
    "arrows.js",
    "listing.js",
    "source.js",
    "groups.js",
    "flame_tree.js",
    "flame.js",
    "calls.js",
    "selection.js",
    "timeline.js",
    "timeline.css",
    "profile.js",
]


def profile_page(
    profile: Profile, file_name: str, source_text: SourceText | None, remarks: str | None = None
) -> bytes:
    """With no `source_text`, source lines are neither looked up nor included.

    `remarks` is a file or a folder of the compiler's optimization remarks. A profile loaded
    with the core's `rows` and `stacks` gets a timeline.
    """
    profile = profile.for_sharing()
    events = profile.events
    has_stacks = profile.has_callers()
    inclusive = [profile.inclusive(event) for event in events] if has_stacks else []
    names = unique_names(profile.all_functions)
    binaries = {binary: number for number, binary in enumerate(profile.all_binaries)}
    writer = ListingWriter(profile, source_text)
    functions = [
        {
            **name_data(names[function]),
            "binary": binaries[function.binary],
            "inclusive": [totals.get(function, 0) for totals in inclusive],
            "listing": writer.listing(function),
            **counts_data(events, function),
        }
        for function in profile.all_functions
    ]
    stacks, paths = stacks_data(profile, inline=bool(source_text)) if has_stacks else (None, None)
    data: dict[str, object] = {
        "events": [event_data(event) for event in events],
        "mainEvent": events.index(profile.main_event) if events else 0,
        "facts": facts([profile], [file_name]),
        "warnings": warnings([profile]),
        "binaries": [
            {
                "name": printable(binary.name),
                "path": printable(binary.path),
                **counts_data(events, binary),
            }
            for binary in binaries
        ],
        "functions": functions,
        "inlined": inlined_data(profile, writer.numbers) if source_text else [],
        "loops": loops_data(profile, writer, remarks),
        "loopBlocks": loop_blocks_data(profile, writer.numbers),
        "sources": writer.sources and writer.sources.data(),
        "stacks": stacks,
        "timeline": timeline_data(profile, writer, paths) if has_times(profile) else None,
        **counts_data(events, profile),
    }
    name = os.path.basename(os.path.normpath(file_name))
    return document("standard input" if file_name == "-" else printable(name), _SCRIPTS, data)
