"""Making names and figures from a recording fit to show."""

from __future__ import annotations


def printable(text: str) -> str:
    """Escape control characters, and bytes that weren't UTF-8."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else _escape(ord(each)) for each in text)


def _escape(code: int) -> str:
    if 0xDC80 <= code <= 0xDCFF:
        code -= 0xDC00
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"


def instruction_text(text: str | None) -> str:
    """An instruction's text, with no tabs or margin."""
    text = "(no code)" if text is None else text.strip()
    return text if text.isprintable() else printable(text.expandtabs())


def plural(count: int, noun: str) -> str:
    if count != 1:
        noun = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{count:,} {noun}"


def lnt_text(text: str) -> str:
    """LNT stores lines of UTF-8, in which tabs are welcome."""
    if text.isascii() and "\n" not in text:
        return text
    return "\t".join(map(printable, text.split("\t")))


def folded_name(name: str) -> str:
    """A name for a stack whose frames are joined by semicolons."""
    return printable(name).replace(";", ":")


def duration(nanoseconds: float) -> str:
    """To three digits, as in `79.7 ms`."""
    value, unit = nanoseconds, "ns"
    for larger in "µs", "ms", "s":
        if abs(value) >= 999.5:
            value, unit = value / 1000, larger
    decimals = 0 if unit == "ns" else (abs(value) < 99.95) + (abs(value) < 9.995)
    return f"{value:,.{decimals}f} {unit}"


def amount(event: str, period: float) -> str:
    """A period as people read it: a duration for a clock, and else a number."""
    return duration(period) if is_clock(event) else f"{period:,.0f}"


def is_clock(event: str) -> bool:
    """Whether an event's period is in nanoseconds."""
    name = event.replace("/", ":").partition(":")[0]
    return name in ("cpu-clock", "task-clock", "offcpu-time")


def short_name(name: str, width: int = 80) -> str:
    """A C++ or Rust name within a width. What goes last is the function's own name.

    First go its return type, then arguments from the innermost out, then scopes from the left.
    """
    if len(name) <= width:
        return name
    import re

    name = re.sub(r"::h[0-9a-f]{16}\b|\[abi:\w+\]", "", name)
    pieces = _nested_pieces(name)
    for depth in 2, 1, 0:
        name = "".join(
            [text if d <= depth else "…" * opens * (d == depth + 1) for text, d, opens in pieces]
        )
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


def _nested_pieces(name: str) -> list[tuple[str, int, bool]]:
    """A name in pieces, each with how many lists of arguments it is in, and whether it is first."""
    import re

    pieces: list[tuple[str, int, bool]] = []
    brackets: list[bool] = []  # whether each open one holds arguments
    depth, opens, last = 0, False, " "
    start = 0  # after the last space, which ends a template function's return type
    has_parameters = False
    for text in re.findall(r"\boperator(?:\(\)|[<>=-]+ ?)|->|<impl |\w+|::|.", name, re.DOTALL):
        if text in (">", ")") and brackets:
            depth -= brackets.pop()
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
