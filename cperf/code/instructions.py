"""What an instruction does, read from its text with its architecture's table."""

from __future__ import annotations

import re
from functools import cache, lru_cache

from cperf.code.architectures import (
    FAMILIES,
    PREFIX,
    STACK_LOAD,
    STACK_STORE,
    UNKNOWN,
    VECTOR_MOVE,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from cperf.code.architectures import Architecture, Rule

    Texts = Sequence[str | None]

#: `traits` gives a vector instruction's width above this many bits.
WIDTH_SHIFT = 8

# A label's name, without what a linker put around it, as in `<001a.plt_call.memcpy@@GLIBC>`.
_LABEL = re.compile(
    r"(?:\w+\.(?:plt_call|long_branch\w*)\.)?(.+?)(?:@[\w@.]+)?(\+0x[0-9a-f]+)?>(?:\s+@.*)?$"
)
# Most labels are those of jumps within a function, and have an offset.
_LABEL_OF_A_START = re.compile(r" <(?![^+\n]*\+0x(?!8>))(.*)")


def architecture_of(family: str | None, texts: Texts) -> Architecture:
    """The family's table. With no family, the table that the texts look most like."""
    if family is not None:
        return FAMILIES.get(family, UNKNOWN)
    sample = "".join([f" {text.partition('<')[0]}\n" for text in texts[:64] if text])
    scores = {each: len(re.findall(each.signature, sample)) for each in FAMILIES.values()}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] and not re.search(r"\s\$[a-z]", sample) else UNKNOWN


def jump_target(operands: str) -> int | None:
    """The address in a direct jump or call. It is the last operand, and may have no label."""
    try:
        return int(operands.partition("<")[0].rpartition(",")[2].split(None, 1)[0], 16)
    except (ValueError, IndexError):
        return None


def callee(text: str) -> str | None:
    """The name of what a call calls, if its label tells."""
    return _function_at(text.partition(" <")[2])


def named_functions(texts: Texts) -> list[str]:
    """Each mention of a function, or of data, by these instructions."""
    labels = _LABEL_OF_A_START.findall("\n".join(filter(None, texts)))
    return list(filter(None, map(_function_at, labels)))


@lru_cache(maxsize=1 << 14)
def _function_at(label: str) -> str | None:
    found = _LABEL.match(label)
    # On ppc64le, calls enter a function 8 bytes in. Other offsets are from some earlier symbol.
    return found[1] if found and found[2] in (None, "+0x8") else None


class _Rules(dict[str, "list[tuple[int, re.Pattern[str] | None]]"]):
    """For each mnemonic, the meanings that it can have, and what its operands must then have."""

    def __init__(self, rules: list[Rule], stack: str = "") -> None:
        self._rules = [
            (meaning, re.compile(mnemonic), operands[0].replace("STACK", stack) if operands else "")
            for meaning, mnemonic, *operands in rules
        ]

    def __missing__(self, mnemonic: str) -> list[tuple[int, re.Pattern[str] | None]]:
        self[mnemonic] = found = [
            (meaning, re.compile(operands) if operands else None)
            for meaning, pattern, operands in self._rules
            if pattern.fullmatch(mnemonic)
        ]
        return found


@cache
def _rules(architecture: Architecture, table: str, stack: str = "") -> _Rules:
    return _Rules(getattr(architecture, table), stack)


def control_rows(architecture: Architecture, texts: Texts) -> Iterator[tuple[int, int, str]]:
    """The position, meaning and operands of each instruction that a `flow` rule fits."""
    rules = _rules(architecture, "flow")
    for row, text in enumerate(texts):
        words = text.split(None, 1) if text else None
        while words and (candidates := rules[words[0]]):
            operands = words[1].rstrip() if len(words) > 1 else ""
            words = None
            for meaning, pattern in candidates:
                if meaning == PREFIX:
                    words = operands.split(None, 1)
                    break
                if pattern is None or pattern.search(operands):
                    yield row, meaning, operands
                    break


class Traits(dict["str | None", int]):
    """For each text of one function, its bits from `traits` and `vector`, and its vector width."""

    def __init__(self, architecture: Architecture, texts: Texts) -> None:
        stack = architecture.stack_pointer
        # Without this in the prologue, the frame pointer's register is one like any other.
        if re.search(architecture.frame_setup, "\n".join(filter(None, texts[:32]))):
            stack = f"(?:{stack}|{architecture.frame_pointer})"
        self._traits = _rules(architecture, "traits", stack)
        self._vector = _rules(architecture, "vector")
        self._widths = architecture.widths

    def __missing__(self, text: str | None) -> int:
        words = text.split(None, 1) if text else []
        self[text] = traits = self._read(words[0], words[1].rstrip()) if len(words) > 1 else 0
        return traits

    def _read(self, mnemonic: str, operands: str) -> int:
        traits = 0
        for meaning, pattern in self._traits[mnemonic]:
            if pattern is None or pattern.search(operands):
                traits |= meaning
        for meaning, pattern in self._vector[mnemonic]:
            if pattern is None or pattern.search(operands):
                is_spill = meaning == VECTOR_MOVE and traits & (STACK_LOAD | STACK_STORE)
                if meaning and not is_spill:
                    traits |= meaning | self._width(f" {operands}") << WIDTH_SHIFT
                break
        return traits

    def _width(self, operands: str) -> int:
        return next((bits for key, bits in self._widths.items() if re.search(key, operands)), 128)
