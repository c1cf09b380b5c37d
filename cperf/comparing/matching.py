"""Finding the same function in different runs and different builds."""

from __future__ import annotations

import re

from cperf.comparing.keys import OLD_RUST, match_key
from cperf.model.names import parent_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from cperf.model.parts import Binary, Function
    from cperf.model.profile import Profile

    _Seen = tuple[int, int, object, Function]  # side, run, build, function

_RUST = re.compile(f"_R|{OLD_RUST.pattern}")
#: Symbols that unrelated binaries share.
BOILERPLATE = re.compile(r"_init$|_fini$|_start$|\.plt|__do_global")
# `perf inject --jit` writes a file for each function that each process compiles.
_INJECTED = re.compile(r"jitted-\d+-\d+\.so")
#: Binaries of different names are one program if shared functions have this much of either.
SHARED = 1 / 4


class Match:
    """One function, with its clones, in each run of each side."""

    __slots__ = (
        "alias", "binary", "first", "has_moved", "number", "only_side", "parent", "program", "runs",
        "unit",
    )  # fmt: skip

    def __init__(
        self,
        parent: str,
        unit: str | None,
        number: int,
        program: Program,
        runs: list[list[list[Function]]],
    ) -> None:
        self.parent = parent
        self.unit = unit  #: This, or else its number, tells it from its namesakes.
        self.number = number
        self.program = program
        self.runs = runs
        self.has_moved = False  #: From one binary to another.
        self.alias: Match | None = None  #: One that it is the same as, under another name.
        self._describe()

    def functions(self, side: int) -> list[Function]:
        return [function for run in self.runs[side] for function in run]

    def samples(self, side: int) -> int:
        """Of all events and runs."""
        return sum(sum(function.samples.values()) for function in self.functions(side))

    def absorb(self, other: Match) -> None:
        """Take in its copies from another binary."""
        for ours, theirs in zip(self.runs, other.runs, strict=True):
            for run, more in zip(ours, theirs, strict=True):
                run += more
        self.has_moved = True
        self._describe()

    def _describe(self) -> None:
        base, new = self.functions(0), self.functions(1)
        #: The side that has all its samples, if one does.
        self.only_side = None if base and new else int(not base)
        self.first = (new or base)[0]  #: One of its copies, from the newest build that has any.
        self.binary = "[jit]" if self.program.is_jit else self.first.binary.name


class Program:
    """One binary, as each run has it."""

    def __init__(self, *, is_jit: bool = False) -> None:
        self.is_jit = is_jit
        self.members: list[tuple[int, int, Binary]] = []  # side, run, binary

    @property
    def is_kernel(self) -> bool:
        return self.members[0][2].kind in ("kernel", "module")

    @property
    def is_in_both(self) -> bool:
        return len({side for side, _, _ in self.members}) == 2

    @property
    def was_rebuilt(self) -> bool:
        """Whether both sides have it, and a compiler may have made other code for each."""
        builds = {binary.build_id or side for side, _, binary in self.members}
        return self.is_in_both and len(builds) > 1 and not self.is_jit


def match_functions(sides: Sequence[Sequence[Profile]]) -> list[Match]:
    functions: dict[Binary, list[Function]] = {}
    for profile in {id(profile): profile for side in sides for profile in side}.values():
        for function in profile.functions:
            functions.setdefault(function.binary, []).append(function)
    matches = []
    for program in _join_renamed(_match_binaries(sides), functions, sides):
        for key, seen in _by_key(program, functions).items():
            families = [seen] if program.is_jit else _tell_apart(key[0], seen)
            labels = [(_name(key[0], f), _identity(f[-1][3])[0]) for f in families]
            names = [name for name, _ in labels]
            for index, (family, (name, unit)) in enumerate(zip(families, labels, strict=True)):
                if names.count(name) == 1 or labels.count((name, unit)) > 1:
                    unit = None
                number = 0 if unit else names[: index + 1].count(name)
                runs: list[list[list[Function]]] = [[[] for _ in side] for side in sides]
                for side, run, _, function in family:
                    runs[side][run].append(function)
                matches.append(Match(name, unit, number, program, runs))
    return matches


def _is_jit(binary: Binary) -> bool:
    return binary.kind == "jit" or bool(_INJECTED.fullmatch(binary.name))


def _by_key(
    program: Program, functions: dict[Binary, list[Function]]
) -> dict[tuple[str, object], list[_Seen]]:
    """A program's functions by name. Nameless code is only the same within one build."""
    by_key: dict[tuple[str, object], list[_Seen]] = {}
    # One symbol has one key, however each run's nm spelled it. A stub has its function's symbol.
    keys: dict[tuple[str, str], str] = {}
    for side, run, binary in program.members:
        # Within a build, addresses are fixed. The kernel's may count from another start.
        moves = binary.kind in ("kernel", "module")
        build = (side, run) if moves else binary.build_id or (side, binary.path)
        for function in functions.get(binary, ()):
            name, kind = function.name, function.kind
            key = keys.setdefault((parent_name(function.symbol or name), kind), match_key(name))
            scope = build if kind == "nameless" else None
            by_key.setdefault((key, scope), []).append((side, run, build, function))
    return by_key


def _name(key: str, family: list[_Seen]) -> str:
    """Its name in the newest build that has it, unless it is a sum of several functions."""
    newest = max(each[0] for each in family)
    names = {parent_name(function.name) for side, _, _, function in family if side == newest}
    return names.pop() if len(names) == 1 else key


def _match_binaries(sides: Sequence[Sequence[Profile]]) -> list[Program]:
    """Binaries are one program if they share a path or, failing that, a name or a build id."""
    keys: list[Callable[[Binary], object]] = [
        lambda binary: (binary.path, binary.build_id),
        lambda binary: binary.path,
        lambda binary: (binary.name, binary.build_id),
        lambda binary: binary.name,
        lambda binary: binary.build_id or binary,
    ]
    programs: list[Program] = []
    known: list[dict[object, dict[Program, None]]] = [{} for _ in keys]
    jit = Program(is_jit=True)  # Each process has its own, and they share their names.
    for side, profiles in enumerate(sides):
        for run, profile in enumerate(profiles):
            jit.members += [(side, run, b) for b in profile.binaries if _is_jit(b)]
            binaries = [binary for binary in profile.binaries if not _is_jit(binary)]
            found: dict[Binary, Program] = {}
            taken: set[Program] = set()
            for key, index in zip(keys, known, strict=True):
                for binary in binaries:
                    free = (each for each in index.get(key(binary), ()) if each not in taken)
                    if binary not in found and (program := next(free, None)):
                        found[binary] = program
                        taken.add(program)
            for binary in binaries:
                if binary not in found:
                    programs.append(found.setdefault(binary, Program()))
                found[binary].members.append((side, run, binary))
                for key, index in zip(keys, known, strict=True):
                    index.setdefault(key(binary), {})[found[binary]] = None
    return [*programs, jit] if jit.members else programs


def _join_renamed(
    programs: list[Program],
    functions: dict[Binary, list[Function]],
    sides: Sequence[Sequence[Profile]],
) -> list[Program]:
    """Join a program that went with one that came, if they share their hot functions' names.

    The one executable that went is the one that came, whatever was inlined or linked into it.
    """

    def is_executable(program: Program) -> bool:
        side, run, binary = program.members[0]
        return any(thread.comm == binary.name[:15] for thread in sides[side][run].threads) or any(
            f.name == "main" for _, _, each in program.members for f in functions.get(each, ())
        )

    def shares(program: Program) -> dict[str, float]:
        samples: dict[str, int] = {}
        for _, _, binary in program.members:
            for function in functions.get(binary, ()):
                if function.kind == "symbol" and not BOILERPLATE.match(function.name):
                    name = match_key(function.name)
                    samples[name] = samples.get(name, 0) + sum(function.samples.values())
        total = sum(samples.values())
        return {name: count / total for name, count in samples.items()}

    went, came = (
        {p: shares(p) for p in programs if all(member[0] == side for member in p.members)}
        for side in (0, 1)
    )

    def join(old: Program, new: Program) -> None:
        old.members += new.members
        new.members = []
        del went[old], came[new]

    def join_executables() -> None:
        old_ones, new_ones = (list(filter(is_executable, side)) for side in (went, came))
        if len(old_ones) == len(new_ones) == 1:
            join(old_ones[0], new_ones[0])

    join_executables()
    pairs = [
        (max(sum(old[name] for name in common), sum(new[name] for name in common)), a, b)
        for a, old in went.items()
        for b, new in came.items()
        if (common := old.keys() & new.keys())
    ]
    for overlap, a, b in sorted(pairs, key=lambda pair: -pair[0]):
        if overlap >= SHARED and a in went and b in came:
            join(a, b)
    join_executables()
    return [program for program in programs if program.members]


def _identity(function: Function) -> tuple[str | None, str]:
    """Its source file and mangled name. Rust's units are arbitrary, and its names unique."""
    symbol = parent_name(function.symbol or "")
    return None if _RUST.match(symbol) else function.unit, symbol


def _tell_apart(key: str, seen: list[_Seen]) -> list[list[_Seen]]:
    """Split namesakes by identity, and those that share even that by the order of addresses."""
    addresses: dict[tuple[object, object], set[int]] = {}
    identities = [_identity(each[3]) for each in seen]
    if "{lambda}" in key and len({build for _, _, build, _ in seen}) > 1:
        # One more lambda renumbers the rest, so their symbols mean nothing to the other side.
        identities = [
            (unit, f"{symbol} {each[0]}")
            for each, (unit, symbol) in zip(seen, identities, strict=True)
        ]
    for (_, _, build, function), identity in zip(seen, identities, strict=True):
        own = addresses.setdefault((build, identity), set())
        if function.name == parent_name(function.name) and not _RUST.match(identity[1]):
            own.add(function.address)
    if len(set(identities)) == 1 and all(len(own) < 2 for own in addresses.values()):
        return [seen]

    families: dict[object, list[_Seen]] = {}
    ranks = {key: {a: n for n, a in enumerate(sorted(own))} for key, own in addresses.items()}
    for each, identity in sorted(zip(seen, identities, strict=True), key=lambda p: p[0][3].address):
        _, _, build, function = each
        rank = ranks[build, identity].get(function.address, 0)
        families.setdefault((identity, rank), []).append(each)
    _join_leftovers(list(families.values()))
    return [family for family in families.values() if family]


def _join_leftovers(families: list[list[_Seen]]) -> None:
    """Source files get renamed, and Rust's hashes change. A family that is joined is emptied."""

    def join(first: list[_Seen], others: list[list[_Seen]]) -> None:
        for other in others:
            first += other
            other.clear()

    def leftovers(side: int) -> list[list[_Seen]]:
        return [family for family in families if family and all(e[0] == side for e in family)]

    went, came = leftovers(0), leftovers(1)
    if {each[2] for family in went for each in family} & {e[2] for family in came for e in family}:
        return  # One build has them all, so they are different functions.
    if len(went) == len(came) == 1:
        # One that went and one that came, each from a file of its own, may well be two.
        old_unit, new_unit = (_identity(family[0][3])[0] for family in went + came)
        if old_unit == new_unit or None in (old_unit, new_unit):
            join(went[0], came)
        return

    def may_pair(went: list[list[_Seen]], came: list[list[_Seen]]) -> bool:
        """A build in which a function has no namesakes doesn't give its file."""
        return len(went) == len(came) or not all(_identity(f[0][3])[0] for f in went + came if f)

    for size in {family[0][3].size for family in went}:
        old, new = ([f for f in side if f and f[0][3].size == size] for side in (went, came))
        if len(old) == len(new) == 1 and may_pair(went, came):
            join(old[0], new)
    # What can't be told apart is summed, which is coarse but never wrong.
    went, came = leftovers(0), leftovers(1)
    if went and came and may_pair(went, came):
        join(went[0], went[1:] + came)
