"""Functions' names: clones, and the shorter forms that people type."""

from __future__ import annotations

import re

from cperf.errors import FunctionLookupError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import TypeVar

    _T = TypeVar("_T")

_KINDS = "constprop|isra|part|cold|llvm|lto_priv|localalias|specialized|__uniq"
_SUFFIX = rf"(?:\.(?:{_KINDS})(?:\.\d+)*)+"
# As C has it, and as GNU's and LLVM's demanglers print it.
_CLONE = re.compile(rf"(?:{_SUFFIX}| \[clone {_SUFFIX}\]| \({_SUFFIX}\))+$")
_NUMBERED = re.compile(r"(.*?)( #\d+)?$", re.DOTALL)


def parent_name(name: str) -> str:
    """The function that the compiler made this one from, or else its own name."""
    return _CLONE.sub("", name) if "." in name else name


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


def look_up(typed: str, candidates: Mapping[_T, tuple[str, str, str]]) -> _T:
    """The one candidate that a typed name means. The most exact way to read it wins.

    Each candidate has its name, its binary's name, and a label that no other has.
    """
    stem, number = _NUMBERED.findall(typed)[0]
    endings = f"::{typed}", f" {typed}", f".{typed}"
    tests: list[Callable[[str, str, str], bool]] = [
        lambda name, binary, label: name == typed,
        lambda name, binary, label: label == typed,
        lambda name, binary, label: (
            stem in (name, f"{name} ({binary})") and _NUMBERED.findall(label)[0][1] == number
            if number
            else typed == f"{name} ({binary})"
        ),
        lambda name, binary, label: parent_name(name) == parent_name(typed),
        lambda name, binary, label: without_parameters(name) == typed,
        lambda name, binary, label: parent_name(name).endswith(endings),
        lambda name, binary, label: without_parameters(name).endswith(endings),
        lambda name, binary, label: f" {_without_template(name)}".endswith(endings),
    ]
    for test in tests:
        found = [candidate for candidate, names in candidates.items() if test(*names)]
        whole = [each for each in found if candidates[each][0] == parent_name(candidates[each][0])]
        if len(whole or found) == 1:
            return (whole or found)[0]
        if found:
            choices = ", ".join(repr(candidates[each][2]) for each in found[:20])
            more = ", ..." if len(found) > 20 else ""
            raise FunctionLookupError(
                f"{len(found)} functions are called {typed!r}; choose one of {choices}{more}"
            )
    hint = _suggestion(typed, [without_parameters(name) for name, _, _ in candidates.values()])
    raise FunctionLookupError(f"no sampled function is called {typed!r}{hint}")


def _suggestion(typed: str, names: list[str]) -> str:
    import difflib

    containing = [name for name in names if typed.lower() in name.lower()]
    near = dict.fromkeys(containing[:3] + difflib.get_close_matches(typed, set(names), 3))
    return f"; did you mean {', '.join(map(repr, near))}?" if near else ""
