"""What differs between two builds of any code, in sentences. Each says only what the code shows.

What one build is said to have is in a basic block that has samples. What the other is said to lack
is in none of its blocks, since one without samples may have run too.
"""

from __future__ import annotations

import re

from cperf.base.lazy import lazy
from cperf.base.short_names import short_name
from cperf.base.text import plural
from cperf.code.architectures import CALL, DIVISION, MAYBE_CALL, STACK_LOAD, STACK_STORE
from cperf.code.flow import block_starts, leads_to_nameless
from cperf.code.instructions import Traits, architecture_of, callee, control_rows
from cperf.comparing.inlined_facts import inlined_facts
from cperf.comparing.keys import match_key
from cperf.comparing.shapes import mnemonic, shape
from cperf.comparing.words import listed
from cperf.model.names import parent_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from cperf.comparing.changes import Change
    from cperf.comparing.units import Body
    from cperf.model.tables import Counted

_MOST_CALLEES, _MOST_MNEMONICS = 3, 8
_CACHE_LINE = 64
#: A block with fewer samples might as well have had none.
_SURE_SAMPLES = 3
#: x86's string instructions, which a compiler may put in place of a call to memcpy or strlen.
_REPEATED = re.compile(r"\s*(rep\w*)\s+(movs|stos|cmps|scas)")
_COUNTS = {
    "instruction": 0,
    "division": DIVISION,
    "stack load": STACK_LOAD,
    "stack store": STACK_STORE,
}


class Count:
    """How many instructions of some kind a piece of code has."""

    def __init__(self, samples: list[int], is_all_sampled: bool) -> None:
        """For each of them, the samples of its block."""
        self.total = len(samples)
        self.seen = self.total - samples.count(0)  #: In blocks that have samples.
        doubtful = 0 if is_all_sampled else sum(0 < each < _SURE_SAMPLES for each in samples)
        # About as many were missed by chance as were only just seen.
        self._low, self._high = self.seen - doubtful, min(self.seen + doubtful, self.total)

    def is_below(self, other: Count) -> bool:
        """Whether chance, in which blocks got samples, doesn't explain it."""
        return self._high < other._low and self.total != other.total


class Code:
    """Some rows of a compiled function's listing."""

    def __init__(self, body: Body, rows: Sequence[int]) -> None:
        self.body = body
        self.rows = rows
        self.listing = body.function.listing

    @lazy
    def texts(self) -> list[str]:
        return [self.listing.texts[row] or "" for row in self.rows]

    @lazy
    def hits(self) -> list[tuple[int, Counted]]:
        """The unit's samples in it, each with its run."""
        return [hit for row in self.rows for hit in self.body.hits.get(row, ())]

    @lazy
    def samples(self) -> int:
        return sum([sum(counts.samples.values()) for _, counts in self.hits])

    @lazy
    def cost(self) -> float:
        """The mean period of a run, in all events."""
        return sum([sum(counts.period.values()) for _, counts in self.hits]) / self.body.runs

    @property
    def blocks(self) -> list[range]:
        """Its rows, by basic block."""
        listing, rows = self.listing, set(self.rows)
        starts = block_starts(listing.addresses, listing.texts, listing.arch)
        firsts = [row for row in self.rows if row in starts or row - 1 not in rows]
        lasts = [row for row in self.rows if row + 1 in starts or row + 1 not in rows]
        return [range(first, last + 1) for first, last in zip(firsts, lasts, strict=True)]

    @lazy
    def heat(self) -> dict[int, int]:
        """For each of its rows but no-ops, the samples of its block."""
        hits, texts, heat = self.body.hits, self.listing.texts, {}
        for block in self.blocks:
            samples = sum([sum(c.samples.values()) for row in block for _, c in hits.get(row, ())])
            heat.update({row: samples for row in block if _is_work(texts[row] or "")})
        return heat

    @lazy
    def sampled(self) -> Code:
        """Its blocks that have samples."""
        return Code(self.body, [row for row, samples in self.heat.items() if samples])

    @lazy
    def _traits(self) -> Traits:
        return Traits(architecture_of(self.listing.arch, self.listing.texts), self.listing.texts)

    def count(self, bits: int) -> Count:
        """Of the instructions that have one of these traits or, for 0, of all."""
        texts, heat = self.listing.texts, self.heat
        samples = [n for row, n in heat.items() if not bits or self._traits[texts[row]] & bits]
        return Count(samples, all(heat.values()))

    @lazy
    def work(self) -> list[str]:
        """Its texts, without no-ops."""
        return [text for text in self.texts if _is_work(text)]

    @lazy
    def callees(self) -> dict[str, str]:
        """A key for each, and the words for it. Nameless code has another name in each build."""
        found = {}
        architecture = architecture_of(self.listing.arch, self.listing.texts)
        for row, meaning, _ in control_rows(architecture, self.texts):
            if meaning not in (CALL, MAYBE_CALL):
                continue
            if (name := callee(self.texts[row])) and not leads_to_nameless(self.texts[row]):
                found[match_key(name)] = short_name(parent_name(name), 60)
            else:
                found[""] = "through a pointer or a nameless function"
        return found

    @lazy
    def repeats(self) -> set[str]:
        """The kinds of instruction that are loops in themselves."""
        return {" ".join(found.groups()) for found in map(_REPEATED.match, self.texts) if found}

    def is_same(self, other: Code) -> bool:
        """Whether the two differ in nothing but addresses and padding."""
        if self.texts == other.texts:
            return True
        return len(self.work) == len(other.work) and self._shapes() == other._shapes()

    def _shapes(self) -> list[str]:
        return [*(shape(text).partition("<")[0] for text in self.work), *self.callees]


def _is_work(text: str) -> bool:
    return "nop" not in text.partition("<")[0] and not text.endswith("%ax,%ax")


def _callees_of(codes: Iterable[Code]) -> set[str]:
    return {key for code in codes for key in code.callees}


def calls_differ(old: Sequence[Code], fresh: Sequence[Code]) -> bool:
    return _callees_of(old) != _callees_of(fresh)


def call_facts(old: Sequence[Code], fresh: Sequence[Code]) -> Iterator[str]:
    """The calls that each build's first piece of code made, and none of the other's has.

    A string instruction does a call's work, and so is told likewise.
    """
    for words, these, others in ("now calls", fresh, old), ("no longer calls", old, fresh):
        callees = these[0].sampled.callees
        if names := [callees[key] for key in sorted(callees.keys() - _callees_of(others))]:
            yield f"{words} {listed(names, _MOST_CALLEES)}"
    for words, these, others in ("now has", fresh, old), ("no longer has", old, fresh):
        if kinds := these[0].sampled.repeats.difference(*(code.repeats for code in others)):
            yield f"{words} {', '.join(sorted(kinds))}"


def count_facts(
    old: Code, fresh: Code, is_same_width: bool = True, nouns: Iterable[str] = _COUNTS
) -> Iterator[str]:
    for noun in nouns:
        before, now = old.count(_COUNTS[noun]), fresh.count(_COUNTS[noun])
        # An iteration of another width does another amount of work.
        is_comparable = is_same_width or not (before.seen and now.seen)
        if is_comparable and (before.is_below(now) or now.is_below(before)):
            had = plural(before.seen, noun) if before.seen else f"no {noun}s"
            is_part = before.seen < before.total or now.seen < now.total
            has = f"{now.seen:,}" if now.seen else "none"
            where = ", in the blocks that have samples" if is_part else ""
            yield f"had {had}, now {has}{where}"


def last_facts(old: Code, fresh: Code) -> list[str]:
    """What is left to say of code that changed in cost, and in no other way that is told."""
    if old.is_same(fresh):
        before, now = (code.listing.addresses[code.rows[0]] % _CACHE_LINE for code in (old, fresh))
        if before == now:
            return ["has the same instructions in both builds"]
        where = f"at byte {now} of a {_CACHE_LINE}-byte line, not at byte {before}"
        return [f"has the same instructions, but starts {where}"]
    if old.sampled.is_same(fresh.sampled):
        return ["has the same instructions in the blocks that have samples"]
    had, has = (dict.fromkeys(map(mnemonic, code.sampled.work)) for code in (old, fresh))
    if had.keys() == has.keys():
        return ["has the same kinds of instruction, in another order or with other operands"]
    return [
        f"{words} {listed(names, _MOST_MNEMONICS)}"
        for words, these, other in (("now has", has, old), ("no longer has", had, fresh))
        for known in [set(map(mnemonic, other.work))]
        if (names := [name for name in these if name not in known])
    ] or ["has other code, but no kind of instruction that the other build lacks has samples"]


def function_facts(change: Change) -> list[str]:
    """For a change that no loop accounts for, if each build has it as one compiled function."""
    sides = [
        [Code(body, range(body.function.listing.size)) for body in change.unit.bodies(side)]
        for side in (0, 1)
    ]
    ran = [[code for code in own if code.samples] for own in sides]
    if any(len(own) != 1 or own[0].body.is_host or not own[0].listing.has_code for own in ran):
        return []
    (old,), (fresh,) = ran
    # Outside loops, what goes through the stack is mostly a prologue's.
    facts = [*call_facts([old], [fresh]), *count_facts(old, fresh, nouns=["instruction"])]
    return inlined_facts(change, change, ran) + facts or last_facts(old, fresh)
