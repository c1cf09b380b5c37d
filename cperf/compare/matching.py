"""Finding the same function in different runs and different builds."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from cperf.model import Binary, Function
    from cperf.profile import Profile

_SUFFIX = (
    r"(?:\.(?:constprop|isra|part|cold|llvm|lto_priv|localalias|specialized|__uniq)(?:\.\d+)*)+"
)
# As C has it, and as GNU's and LLVM's demanglers print it.
_CLONE = re.compile(rf"(?:{_SUFFIX}| \[clone {_SUFFIX}\]| \({_SUFFIX}\))+$")
_NAMELESS = re.compile(r"sub_[0-9a-f]+$")
# Names that unrelated binaries share.
_BOILERPLATE = re.compile(r"\[unknown\]$|sub_|_init$|_fini$|_start$|\.plt|__do_global|.*@plt$")

BASE, NEW = 0, 1


def parent_name(name: str) -> str:
    """The function that the compiler made this one from, or else its own name."""
    return _CLONE.sub("", name) if "." in name else name


class Match:
    """One function, with its clones, in each run of each side."""

    __slots__ = ("binary", "name", "runs")

    def __init__(self, name: str, binary: str, run_counts: Sequence[int]) -> None:
        self.name = name
        self.binary = binary
        self.runs: list[list[list[Function]]] = [[[] for _ in range(n)] for n in run_counts]


class _Program:
    """One binary, as each run has it."""

    def __init__(self) -> None:
        self.members: list[tuple[int, int, Binary]] = []  # side, run, binary


def match_functions(sides: Sequence[Sequence[Profile]]) -> list[Match]:
    functions: dict[Binary, list[Function]] = {}
    for profile in {id(profile): profile for side in sides for profile in side}.values():
        for function in profile.functions:
            functions.setdefault(function.binary, []).append(function)
    run_counts = [len(side) for side in sides]
    matches = []
    for program in _join_renamed(_match_binaries(sides), functions):
        by_name: dict[tuple[str, object], list[_Seen]] = {}
        for side, run, binary in program.members:
            # Within a build, addresses are fixed. But KASLR moves the kernel's at each boot.
            moves = binary.name == "[kernel]" or ".ko" in binary.name
            build = (side, run) if moves else binary.build_id or (side, binary.path)
            for function in functions.get(binary, ()):
                name = function.name
                key = (name, build) if _NAMELESS.match(name) else (parent_name(name), None)
                by_name.setdefault(key, []).append((side, run, build, function))
        binary_name = program.members[-1][2].name
        for (name, _), seen in by_name.items():
            families = [seen] if binary_name == "[jit]" else _tell_apart(name, seen)
            for number, family in enumerate(families, 1):
                unit = family[-1][3].unit
                label = f"{name} ({unit})" if unit else f"{name} #{number}" if number > 1 else name
                match = Match(label if len(families) > 1 else name, binary_name, run_counts)
                for side, run, _, function in family:
                    match.runs[side][run].append(function)
                matches.append(match)
    return matches


def _match_binaries(sides: Sequence[Sequence[Profile]]) -> list[_Program]:
    """Binaries are one program if they share a path or, failing that, a name or a build id."""
    keys: list[Callable[[Binary], object]] = [
        lambda binary: (binary.path, binary.build_id),
        lambda binary: binary.path,
        lambda binary: (binary.name, binary.build_id),
        lambda binary: binary.name,
        lambda binary: binary.build_id or binary,
    ]
    programs: list[_Program] = []
    known: list[dict[object, dict[_Program, None]]] = [{} for _ in keys]
    jit = _Program()  # Each process has its own, and they share their names.
    for side, profiles in enumerate(sides):
        for run, profile in enumerate(profiles):
            jit.members += [(side, run, b) for b in profile.binaries if b.name == "[jit]"]
            binaries = [binary for binary in profile.binaries if binary.name != "[jit]"]
            found: dict[Binary, _Program] = {}
            taken: set[_Program] = set()
            for key, index in zip(keys, known, strict=True):
                for binary in binaries:
                    free = (each for each in index.get(key(binary), ()) if each not in taken)
                    if binary not in found and (program := next(free, None)):
                        found[binary] = program
                        taken.add(program)
            for binary in binaries:
                if binary not in found:
                    programs.append(found.setdefault(binary, _Program()))
                found[binary].members.append((side, run, binary))
                for key, index in zip(keys, known, strict=True):
                    index.setdefault(key(binary), {})[found[binary]] = None
    return [*programs, jit] if jit.members else programs


def _join_renamed(
    programs: list[_Program], functions: dict[Binary, list[Function]]
) -> list[_Program]:
    """Join a program that went with one that came, if they share their hot functions' names."""

    def shares(program: _Program) -> dict[str, float]:
        samples: dict[str, int] = {}
        for _, _, binary in program.members:
            for function in functions.get(binary, ()):
                if not _BOILERPLATE.match(function.name):
                    name = parent_name(function.name)
                    samples[name] = samples.get(name, 0) + sum(function.samples.values())
        total = sum(samples.values())
        return {name: count / total for name, count in samples.items()}

    went, came = (
        {p: shares(p) for p in programs if all(member[0] == side for member in p.members)}
        for side in (BASE, NEW)
    )
    pairs = [
        (max(sum(old[name] for name in common), sum(new[name] for name in common)), a, b)
        for a, old in went.items()
        for b, new in came.items()
        if (common := old.keys() & new.keys())
    ]
    for overlap, a, b in sorted(pairs, key=lambda pair: -pair[0]):
        if overlap >= 0.25 and a in went and b in came:
            a.members += b.members
            b.members = []
            del went[a], came[b]
    return [program for program in programs if program.members]


if TYPE_CHECKING:
    _Seen = tuple[int, int, object, Function]  # side, run, build, function


def _tell_apart(name: str, seen: list[_Seen]) -> list[list[_Seen]]:
    """Split namesakes by their source file, and within one file by the order of their addresses."""
    addresses: dict[tuple[object, str | None], set[int]] = {}
    for _, _, build, function in seen:
        own = addresses.setdefault((build, function.unit), set())
        if function.name == name:
            own.add(function.address)
    if all(unit is None and len(own) < 2 for (_, unit), own in addresses.items()):
        return [seen]

    families: dict[tuple[str | None, int], list[_Seen]] = {}
    ranks = {key: {a: n for n, a in enumerate(sorted(own))} for key, own in addresses.items()}
    for each in sorted(seen, key=lambda each: each[3].address):
        _, _, build, function = each
        rank = ranks[build, function.unit].get(function.address, 0)
        families.setdefault((function.unit, rank), []).append(each)

    # Source files can be renamed, too. But one that went and one that came may just be two.
    went, came = (
        [key for key, family in families.items() if all(each[0] == side for each in family)]
        for side in (BASE, NEW)
    )
    if len(went) == len(came) and (len(went) != 1 or None in (went[0][0], came[0][0])):
        for old, new in zip(went, came, strict=True):
            families[old] += families.pop(new)
    return list(families.values())
