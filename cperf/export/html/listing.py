"""A profile's listings, as assets/listing.js reads them."""

from __future__ import annotations

from bisect import bisect_right

from cperf._core import HOT_SHARE
from cperf.base.text import instruction_text, printable
from cperf.code import flow
from cperf.code.source_text import SourceText, describe
from cperf.export.html.code import address_steps, within_budget
from cperf.model.parts import Binary, Function, Instruction, prepare_listings
from cperf.model.profile import Profile
from cperf.model.values import Source

_NO_ROOM = (
    "To keep the page small, it has only this function's sampled addresses. "
    "For its code, run `cperf annotate` on the recording."
)


class ListingWriter:
    """Functions go by their position in `profile.all_functions`."""

    def __init__(self, profile: Profile, source_text: SourceText | None) -> None:
        self._events = profile.events
        self._source_text = source_text
        self._numbers = {function: n for n, function in enumerate(profile.all_functions)}
        self._callees = _Callees(profile.all_functions)
        self._source_numbers: dict[object, int] = {}
        #: The place and text of each line that the listings so far refer to.
        self.source_lines: list[tuple[str, str]] = []
        self._listed = set(
            within_budget(
                (function, function.size, profile.share(function) > HOT_SHARE)
                for function in profile.functions
            )
        )
        prepare_listings(self._listed, source=source_text is not None)

    def listing(self, function: Function) -> dict[str, object]:
        shown = function.listing if function in self._listed else function.sampled
        rows = list(zip(shown.samples, shown.period, shown.addresses, strict=True))
        sampled = [(position, row) for position, row in enumerate(rows) if row[0]]
        data: dict[str, object] = {
            "addresses": address_steps(row[2] for row in rows),
            "hits": [
                [(n, row[0][event], row[1].get(event, 0)) for n, row in sampled if event in row[0]]
                for event in self._events
            ],
        }
        if function not in self._listed:
            data["note"] = (
                _NO_ROOM if rows else "It has no samples of its own: it is only a caller."
            )
            return data
        if shown.has_code:
            data |= self._code(function)
        else:
            reason = function.binary.problem or "only its sampled addresses are known"
            data["note"] = printable(f"No code to show: {reason}")
        if self._source_text:
            data["sources"] = self._source_changes(function.instructions, self._source_text)
        return data

    def _code(self, function: Function) -> dict[str, object]:
        instructions = function.instructions
        arrows = flow.arrows([i.address for i in instructions], [i.text for i in instructions])
        jumps = {arrow.source for arrow in arrows}
        calls = []
        for position, instruction in enumerate(instructions):
            target = None if position in jumps else flow.target_of(instruction.text)
            if target is None:
                continue
            if callee := self._callees.through_stub(instruction.text or ""):
                calls.append((position, self._numbers[callee], ""))
            elif callee := self._callees.at(function.binary, target):
                inside = "" if target == callee.address else f"{target:x}"
                calls.append((position, self._numbers[callee], inside))
        return {
            "texts": [instruction_text(instruction.text) for instruction in instructions],
            "arrows": [(arrow.source, arrow.target, arrow.lane) for arrow in arrows],
            "calls": calls,
        }

    def _source_changes(
        self, instructions: list[Instruction], text: SourceText
    ) -> list[tuple[int, int | None]]:
        """Each position at which the line changes, with the new line's number."""
        changes: list[tuple[int, int | None]] = []
        last = None
        for position, instruction in enumerate(instructions):
            source = instruction.source
            if source is not last:
                changes.append((position, self._number_of(source, text) if source else None))
                last = source
        return changes

    def _number_of(self, source: Source, text: SourceText) -> int:
        # Plain tuples hash several times faster than a Source does.
        key = tuple([(frame.function, frame.file, frame.line) for frame in source.inline_chain])
        number = self._source_numbers.setdefault(key, len(self.source_lines))
        if number == len(self.source_lines):
            self.source_lines.append((describe(source), text.line(source)))
        return number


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
