"""The shorter forms of a demangled C++ or Rust name. Other names stay as they are."""

from __future__ import annotations

import re

from cperf._core import parent_name

_Pieces = list[tuple[str, int, bool]]


def short_name(name: str, width: int = 80) -> str:
    """A C++ or Rust name within a width. What goes last is the function's own name.

    First go its return type, then arguments from the innermost out, then scopes from the left.
    """
    if len(name) <= width:
        return name
    pieces = _nested_pieces(name)
    for depth in 2, 1, 0:
        name = _outline(pieces, depth)
        if len(name) <= width:
            return name
    # Rust's <a::Type as b::Trait>::method
    name = re.sub(r"^<.*>(?=::)", lambda found: re.sub(r"\b\w+::", "", found[0]), name)
    # A closure's own name is that of the function that it is in.
    scopes = re.split(r"::(?:\{|\$_\d|'lambda)", name)[0]
    ends = [found.end() for found in re.finditer("::", scopes)]
    if len(name) > width and ends:
        name = "…" + name[next((end for end in ends if len(name) - end < width), ends[-1]) :]
    return name if len(name) <= width else name[: width - 1].removesuffix("…") + "…"


def without_parameters(name: str) -> str:
    """`ns::f<int>` for `ns::f<int>(int (*)()) const`."""
    return _without_last(parent_name(name), "(", ")")


def without_own_arguments(name: str) -> str:
    """`List<int>::add` for `List<int>::add<char>(char)`."""
    name = without_parameters(name)
    return _without_last(name, "<", ">") if name.endswith(">") else name


def without_types(name: str) -> str:
    """`ns::List::add` for `void ns::List<int>::add<char>(char) const`."""
    if not re.search(r"::|[ <]|\)$|\[abi:", name):  # C's, or Go's `main.(*List).Add`
        return parent_name(name)
    name = _outline(_nested_pieces(parent_name(name).replace("(anonymous namespace)::", "")), 0)
    name = re.sub(r"(?:::| )?<…?>|(?<!\boperator)\(…?\)(?: const| volatile| &&?)*", "", name)
    # What is left of a return type, or of "virtual thunk to".
    return re.sub(r"^(?:(?!\boperator\b)[^<(])* (?=\w)", "", name.strip())


def own_name(name: str) -> str:
    """`add` for `void ns::List<int>::add<char>(char) const`. An operator or lambda has none."""
    if re.search(r"\boperator\b|<lambda", name):
        return ""
    found = re.match(r"~?(\w+)", without_types(name).rpartition("::")[2])
    return found[1] if found else ""


def _without_last(name: str, opening: str, closing: str) -> str:
    depth = 0
    for position in range(name.rfind(closing), 0, -1):
        depth += (name[position] == closing) - (name[position] == opening)
        if depth == 0:
            return name[:position]
    return name


def _outline(pieces: _Pieces, most: int) -> str:
    """The name, with … for each list of arguments that is inside `most` others."""
    return "".join(
        [
            text if depth <= most else "…"
            for text, depth, is_first in pieces
            if depth <= most or (is_first and depth == most + 1)
        ]
    )


def _nested_pieces(name: str) -> _Pieces:
    """A name in pieces, each with how many lists of arguments it is in, and whether it is first.

    A return type, Rust's hash and ABI tags are left out.
    """
    name = re.sub(r"::h[0-9a-f]{16}\b|\[abi:\w+\]", "", name)
    pieces: _Pieces = []
    brackets: list[bool] = []  # whether each open one holds arguments
    depth, opens, last = 0, False, " "
    start = 0  # after the last space, which ends a template function's return type
    has_parameters = False
    for text in re.findall(r"\boperator(?:\(\)|[<>=-]+ ?)|->|<impl |\w+|::|.", name, re.DOTALL):
        if text in (">", ")") and brackets:
            depth, opens = depth - brackets.pop(), False
        if not brackets and not has_parameters:
            has_parameters = text == "(" and last not in (" ", "::")
            if text == " " and last != "operator":
                start = len(pieces) + 1
            elif has_parameters and last == ">":
                del pieces[:start]
        pieces.append((text, depth, opens))
        opens = False
        if text in ("<", "(", "<impl "):
            # Not so in (anonymous namespace), <Type as Trait>, <impl Type> or a label's (binary).
            opens = depth > 0 or last not in (" ", "::") or (last, text) == ("::", "<")
            brackets.append(opens)
            depth += opens
        last = text
    return pieces
