"""What two builds' instructions have in common, when registers or addresses differ."""

from __future__ import annotations

import re

from cperf.code.flow import LABELLED
from cperf.model.names import parent_name

# Distances to data, which change whenever anything moves.
_DISTANCE = re.compile(r"-?(?:0x)?[0-9a-f]+(?=\(%rip\))|(?<=\[rip[+-])0x[0-9a-f]+")
_LABEL_OFFSET = re.compile(r"[+-]0x[0-9a-f]+$")
_IMMEDIATE = re.compile(r"[$#]-?\w+")


def shape(text: str) -> str:
    """The text without what moves: addresses, and offsets from labels."""
    if " <" in text:
        text = LABELLED.sub(lambda found: f"<{_label(found[2])}>", _DISTANCE.sub("", text))
    return " ".join(text.split())


def _label(label: str) -> str:
    name = parent_name(_LABEL_OFFSET.sub("", label))
    return "sub_" if name.startswith("sub_") else name


def mnemonic(text: str) -> str:
    return (text.split(None, 1) or [""])[0]


def operation(text: str) -> str:
    """The mnemonic with its constants."""
    return " ".join([mnemonic(text), *_IMMEDIATE.findall(text.partition("<")[0])])
