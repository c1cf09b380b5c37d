"""cperf's exceptions and its warning."""

from __future__ import annotations

import os
import sys


class Error(Exception):
    """The base of cperf's own errors."""

    __module__ = "cperf"


class FormatError(Error, AssertionError):
    """A file is damaged, or is no recording. `offset` is where, in bytes, if that is known."""

    __module__ = "cperf"

    def __init__(self, message: str, offset: int | None = None) -> None:
        super().__init__(message)
        self.offset = offset


class ToolError(Error, RuntimeError):
    """nm, objdump, addr2line or perf is missing, or failed."""

    __module__ = "cperf"


class UsageError(Error, ValueError):
    """An argument makes no sense, or not for this profile."""

    __module__ = "cperf"


class FunctionLookupError(Error, KeyError):
    """No function has a name, or several do."""

    __module__ = "cperf"

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would quote it.


class ProfileWarning(UserWarning):
    """A profile lacks something, such as a binary's names. The message has the cause and cure."""

    __module__ = "cperf"


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return (
            f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else error.strerror
        )
    return str(error) or "out of memory"


def warn(messages: list[str]) -> None:
    """Issue ProfileWarnings that point at the first caller outside this package."""
    if not messages:
        return
    import warnings

    level = 1
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "cperf":
        frame = frame.f_back
        level += 1
    for message in messages:
        warnings.warn(message, ProfileWarning, stacklevel=level)
