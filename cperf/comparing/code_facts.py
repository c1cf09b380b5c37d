"""What differs between two builds of any code, in sentences. Each says only what the code shows."""

from __future__ import annotations

from cperf.base.text import plural, short_name
from cperf.code.architectures import CALL, MAYBE_CALL
from cperf.code.instructions import architecture_of, callee, control_rows
from cperf.comparing.keys import match_key
from cperf.comparing.shapes import mnemonic, shape
from cperf.model.names import parent_name
from cperf.model.tables import lazy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from cperf.comparing.units import Body, Unit
    from cperf.model.tables import Counted

_MOST_CALLEES, _MOST_MNEMONICS = 3, 8
_CACHE_LINE = 64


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
    def work(self) -> list[str]:
        """Its texts, without no-ops."""
        return [text for text in self.texts if "nop" not in text.partition("<")[0]]

    @lazy
    def callees(self) -> dict[str, str]:
        """A key for each, and the words for it. Nameless code has another name in each build."""
        found = {}
        architecture = architecture_of(self.listing.arch, self.listing.texts)
        for row, meaning, _ in control_rows(architecture, self.texts):
            if meaning not in (CALL, MAYBE_CALL):
                continue
            if (name := callee(self.texts[row])) and not name.startswith("sub_"):
                found[match_key(name)] = short_name(parent_name(name), 60)
            else:
                found[""] = "through a pointer or a nameless function"
        return found

    def is_same(self, other: Code) -> bool:
        """Whether the two differ in nothing but addresses and padding."""
        return len(self.work) == len(other.work) and self._shapes() == other._shapes()

    def _shapes(self) -> list[str]:
        return [*(shape(text).partition("<")[0] for text in self.work), *self.callees]


def callees_of(codes: Iterable[Code]) -> dict[str, str]:
    return {key: name for code in codes for key, name in code.callees.items()}


def call_facts(old: Sequence[Code], fresh: Sequence[Code]) -> Iterator[str]:
    """The calls that each build's first piece of code has, and none of the other's."""
    for words, these, others in ("now calls", fresh, old), ("no longer calls", old, fresh):
        known = callees_of(others)
        if names := [these[0].callees[key] for key in sorted(these[0].callees.keys() - known)]:
            yield f"{words} {_some(names, _MOST_CALLEES)}"


def count_fact(noun: str, before: int, now: int) -> str:
    return f"had {plural(before, noun) if before else f'no {noun}s'}, now {now or 'none'}"


def last_facts(old: Code, fresh: Code) -> list[str]:
    """What is left to say of code that changed in cost, and in no other way that is told."""
    if old.is_same(fresh):
        before, now = (code.listing.addresses[code.rows[0]] % _CACHE_LINE for code in (old, fresh))
        if before == now or old.body.function.binary.kind == "jit":
            return ["has the same instructions in both builds"]
        where = f"at byte {now} of a {_CACHE_LINE}-byte line, not at byte {before}"
        return [f"has the same instructions, but starts {where}"]
    had, has = (dict.fromkeys(map(mnemonic, code.work)) for code in (old, fresh))
    return [
        f"{words} {_some(names, _MOST_MNEMONICS)}"
        for words, these, others in (("now has", has, had), ("no longer has", had, has))
        if (names := [name for name in these if name not in others])
    ] or ["has the same kinds of instruction, in another order or with other operands"]


def function_facts(unit: Unit) -> list[str]:
    """For a change that no loop accounts for, if each build has it as one compiled function."""
    sides = [
        [Code(body, range(body.function.listing.size)) for body in unit.bodies(side)]
        for side in (0, 1)
    ]
    if any(len(own) != 1 or own[0].body.is_host or not own[0].listing.has_code for own in sides):
        return []
    (old,), (fresh,) = sides
    facts = list(call_facts([old], [fresh]))
    if len(old.work) != len(fresh.work):
        facts.append(count_fact("instruction", len(old.work), len(fresh.work)))
    return facts or last_facts(old, fresh)


def _some(names: list[str], most: int) -> str:
    more = f" and {len(names) - most} more" * (len(names) > most)
    return ", ".join(names[:most]) + more
