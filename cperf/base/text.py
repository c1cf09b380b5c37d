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


# Messages give their cures as `load`'s keywords. Each has enough words to be no part of a path.
_FLAGS = {
    "folder to debug_dirs": "folder to --debug-dirs",
    "pass debuginfod=True": "pass --debuginfod",
    "with partial=True (--partial)": "with --partial",
    "which partial=True reads": "which --partial reads",
    ", and load with stacks=True": "",
}


def with_flags(message: str) -> str:
    """A message for someone who ran a command."""
    for keyword, flag in _FLAGS.items():
        message = message.replace(keyword, flag)
    return message
