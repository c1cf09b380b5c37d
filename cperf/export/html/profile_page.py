"""The page for one profile."""

from __future__ import annotations

import os

from cperf.base.text import printable
from cperf.code.source_text import SourceText
from cperf.export.html.document import document
from cperf.export.html.facts import event_data, facts, warnings
from cperf.export.html.listing import ListingWriter
from cperf.export.html.stacks import stacks_data
from cperf.model.names import unique_names
from cperf.model.profile import Profile
from cperf.model.tables import Counted

_SCRIPTS = ["listing.js", "flame_tree.js", "flame.js", "profile.js"]


def profile_page(profile: Profile, file_name: str, source_text: SourceText | None) -> bytes:
    """With no `source_text`, source lines are neither looked up nor included."""
    profile = profile.for_sharing()
    events = profile.events
    has_stacks = profile.has_callers()
    inclusive = [profile.inclusive(event) for event in events] if has_stacks else []
    names = unique_names(profile.all_functions)
    binaries = {binary: number for number, binary in enumerate(profile.all_binaries)}
    writer = ListingWriter(profile, source_text)

    def counts(part: Counted) -> dict[str, object]:
        return {
            "samples": [part.samples.get(event, 0) for event in events],
            "period": [part.period.get(event, 0) for event in events],
        }

    functions = [
        {
            "name": printable(names[function]),
            "binary": binaries[function.binary],
            "inclusive": [totals.get(function, 0) for totals in inclusive],
            "listing": writer.listing(function),
            **counts(function),
        }
        for function in profile.all_functions
    ]
    data: dict[str, object] = {
        "events": [event_data(event) for event in events],
        "mainEvent": events.index(profile.main_event) if events else 0,
        "facts": facts([profile], [file_name]),
        "warnings": warnings([profile]),
        "binaries": [
            {"name": printable(binary.name), "path": printable(binary.path), **counts(binary)}
            for binary in binaries
        ],
        "functions": functions,
        "sources": writer.source_lines,
        "stacks": stacks_data(profile) if has_stacks else None,
        **counts(profile),
    }
    name = os.path.basename(os.path.normpath(file_name))
    return document("standard input" if file_name == "-" else printable(name), _SCRIPTS, data)
