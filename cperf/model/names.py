"""Functions' names: labels for namesakes, clones, and the shorter forms that people type."""

from __future__ import annotations

from cperf._core import label, namesake_numbers, parent_name
from cperf.errors import FunctionLookupError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import TypeVar

    from cperf.model.parts import Function

    _T = TypeVar("_T")

__all__ = ["label", "look_up", "numbers_of", "parent_name", "spellings", "unique_names"]


def numbers_of(functions: Sequence[Function]) -> list[int]:
    """0 for a function with no namesake, and else its number among those in its binary."""
    return namesake_numbers([(f.name, f.binary.name, f.binary.path, f.address) for f in functions])


def unique_names(functions: Sequence[Function]) -> dict[Function, str]:
    """A name for each function, which tells it from its namesakes as `importPerf` does."""
    return {
        function: label(function.name, function.binary.name, number) if number else function.name
        for function, number in zip(functions, numbers_of(functions), strict=True)
    }


def spellings(name: str, binary: str, number: int) -> tuple[str, str]:
    """The labels that mean one function: with its binary, and without."""
    return label(name, binary, number), label(name, None, number)


def _without_last(name: str, opening: str, closing: str) -> str:
    depth = 0
    for position in range(name.rfind(closing), 0, -1):
        depth += (name[position] == closing) - (name[position] == opening)
        if depth == 0:
            return name[:position]
    return name


def without_parameters(name: str) -> str:
    """`ns::f(int (*)()) const` becomes `ns::f`."""
    return _without_last(parent_name(name), "(", ")")


def _without_template(name: str) -> str:
    name = without_parameters(name)
    return _without_last(name, "<", ">") if name.endswith(">") else name


def name_entries(functions: Sequence[Function]) -> dict[Function, tuple[str, Sequence[str]]]:
    """The candidates that `look_up` takes."""
    numbered = zip(functions, numbers_of(functions), strict=True)
    return {f: (f.name, spellings(f.name, f.binary.name, number)) for f, number in numbered}


def matching(typed: str, candidates: Mapping[_T, tuple[str, Sequence[str]]]) -> list[_T]:
    """The candidates that a typed name may mean. The most exact way to read it wins.

    Each candidate has its name and its spellings, the first of which no other has.
    """
    endings = f"::{typed}", f" {typed}", f".{typed}"
    tests: list[Callable[[str, Sequence[str]], bool]] = [
        lambda name, labels: name == typed,
        lambda name, labels: typed in labels,
        lambda name, labels: parent_name(name) == parent_name(typed),
        lambda name, labels: without_parameters(name) == typed,
        lambda name, labels: parent_name(name).endswith(endings),
        lambda name, labels: without_parameters(name).endswith(endings),
        lambda name, labels: f" {_without_template(name)}".endswith(endings),
    ]
    for test in tests:
        if found := [candidate for candidate, names in candidates.items() if test(*names)]:
            return found
    return []


def look_up(typed: str, candidates: Mapping[_T, tuple[str, Sequence[str]]]) -> _T:
    """The one candidate that a typed name means. A function wins over its clones."""
    found = matching(typed, candidates)
    whole = [each for each in found if candidates[each][0] == parent_name(candidates[each][0])]
    if len(whole or found) == 1:
        return (whole or found)[0]
    if not found:
        raise not_found(typed, [name for name, _ in candidates.values()])
    names = [candidates[each][0] for each in found]
    choices = ", ".join(
        repr(candidates[each][1][0] if names.count(name) > 1 else name)
        for each, name in zip(found[:20], names, strict=False)
    )
    more = ", ..." if len(found) > 20 else ""
    raise FunctionLookupError(
        f"{len(found)} functions are called {typed!r}; choose one of {choices}{more}"
    )


def not_found(typed: str, names: Sequence[str]) -> FunctionLookupError:
    """The error for a name that is none of these. It suggests the nearest."""
    import difflib

    names = list(map(without_parameters, names))
    containing = [name for name in names if typed.lower() in name.lower()]
    near = dict.fromkeys(containing[:3] + difflib.get_close_matches(typed, set(names), 3))
    hint = f"; did you mean {', '.join(map(repr, near))}?" if near else ""
    return FunctionLookupError(f"no sampled function is called {typed!r}{hint}")
