"""Making names from a recording safe to show."""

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
