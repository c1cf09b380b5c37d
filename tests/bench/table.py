"""Printing the figures as one Markdown table."""

from statistics import geometric_mean


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def header():
    row("", "cperf", "rival", "ratio", "limit", "notes")
    row("---", "--:", "--:", "--:", "--:", "---")


def section(title):
    row(f"**{title}**", *[""] * 5)


def milliseconds(seconds):
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f} ms"


def _judged(ratio, limit):
    return f"{ratio:.1f}x", f"{limit}x{'' if ratio >= limit else ', **missed**'}"


def versus(label, ours, theirs, limit, note=""):
    """A row for two times. Returns their ratio."""
    row(label, milliseconds(ours), milliseconds(theirs), *_judged(theirs / ours, limit), note)
    return theirs / ours


def alone(label, seconds, note=""):
    row(label, milliseconds(seconds), "", "", "", note)


def mean(ratios, limit):
    row("geometric mean", "", "", *_judged(geometric_mean(ratios), limit), "")
