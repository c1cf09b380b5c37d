"""A profile's listings, as assets/listing.js reads them."""

from __future__ import annotations

from bisect import bisect_right

from cperf._core import HOT_SHARE
from cperf.base.text import instruction_text, printable, with_flags
from cperf.code import flow
from cperf.code.source_text import SourceText
from cperf.export.html.code import address_steps, within_budget
from cperf.export.html.sources import SourceWriter
from cperf.model.listings import Listing
from cperf.model.parts import Binary, Function, prepare_listings
from cperf.model.profile import Profile

_NO_ROOM = (
    "To keep the page small, it has only this function's sampled addresses. "
    "For its code, run `cperf annotate` on the recording."
)
_ONLY_A_CALLER = "It has no samples of its own: it is only a caller, or is in branch stacks."


class ListingWriter:
    """Functions go by their position in `profile.all_functions`."""

    def __init__(self, profile: Profile, source_text: SourceText | None) -> None:
        self._events = profile.events
        self.numbers = {function: n for n, function in enumerate(profile.all_functions)}
        self._callees = _Callees(profile.all_functions)
        listed = within_budget(
            (function, function.size, profile.share(function) > HOT_SHARE)
            for function in profile.functions
        )
        prepare_listings(listed, source=source_text is not None)
        self._listed = {function: function.listing for function in listed}
        self.sources = None
        if source_text:
            known = profile.location_sources()
            for listing in self._listed.values():
                known += listing.sources
            self.sources = SourceWriter(source_text, filter(None, known))

    def shown(self, function: Function) -> Listing:
        return self._listed.get(function) or function.sampled

    def listing(self, function: Function) -> dict[str, object]:
        shown = self.shown(function)
        sampled = sorted(set(shown.location_rows.values()))
        counts = [(n, shown.samples[n], shown.period[n]) for n in sampled]
        data: dict[str, object] = {
            "addresses": address_steps(shown.addresses),
            "hits": [
                [(n, samples[e], period.get(e, 0)) for n, samples, period in counts if e in samples]
                for e in self._events
            ],
        }
        if shown.has_code:
            data |= self._code(function)
        elif function in self._listed:
            reason = function.binary.problem or "only its sampled addresses are known"
            data["note"] = printable(f"No code to show: {with_flags(reason)}")
        else:
            data["note"] = _NO_ROOM if sampled else _ONLY_A_CALLER
        if self.sources and sampled:
            data["sources"] = self.sources.changes(shown.sources, sampled)
        return data

    def _code(self, function: Function) -> dict[str, object]:
        listing = function.listing
        arrows = flow.arrows(listing.addresses, listing.texts, listing.arch)
        jumps = {arrow.source for arrow in arrows}
        calls = []
        for position, text in enumerate(listing.texts):
            target = None if position in jumps else flow.target_of(text)
            if target is None:
                continue
            if callee := self._callees.through_stub(text or ""):
                calls.append((position, self.numbers[callee], ""))
            elif callee := self._callees.at(function.binary, target):
                inside = "" if target == callee.address else f"{target:x}"
                calls.append((position, self.numbers[callee], inside))
        data: dict[str, object] = {
            "texts": list(map(instruction_text, listing.texts)),
            "arrows": [(arrow.source, arrow.target, arrow.lane) for arrow in arrows],
            "calls": calls,
        }
        if seen := listing.executions:
            data["executions"] = seen.counts
            data["taken"] = {
                n: text for n in range(listing.size) if (text := seen.describe_taken(n))
            }
        return data


class _Callees:
    """Finds the function in the profile that an instruction names."""

    def __init__(self, functions: list[Function]) -> None:
        self._by_binary: dict[Binary, list[Function]] = {}
        self._by_name: dict[str, Function | None] = {}  # None where there are namesakes
        for function in sorted(functions, key=lambda each: each.address):
            if function.size:
                self._by_binary.setdefault(function.binary, []).append(function)
            self._by_name[function.name] = None if function.name in self._by_name else function

    def at(self, binary: Binary, address: int) -> Function | None:
        functions = self._by_binary.get(binary, [])
        after = bisect_right(functions, address, key=lambda each: each.address)
        found = functions[after - 1] if after else None
        return found if found and address < found.address + found.size else None

    def through_stub(self, text: str) -> Function | None:
        """For `call 1030 <name@plt>`, the one function of that name."""
        found = flow.LABELLED.search(text) if text.endswith("@plt>") else None
        return self._by_name.get(found[2].removesuffix("@plt")) if found else None
