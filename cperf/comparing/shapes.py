"""What two builds' instructions have in common, when registers or addresses differ."""

from __future__ import annotations

import re
from functools import lru_cache

from cperf.code.flow import LABELLED, leads_to_nameless
from cperf.model.names import parent_name

# Distances to data, which change whenever anything moves.
_DISTANCE = re.compile(r"-?(?:0x)?[0-9a-f]+(?=\(%rip\))|(?<=\[rip[+-])0x[0-9a-f]+")
_LABEL_OFFSET = re.compile(r"[+-]0x[0-9a-f]+$")
_IMMEDIATE = re.compile(r"[$#]-?\w+")


def shape(text: str) -> str:
    """The text without what moves: addresses, and offsets from labels."""
    if " <" in text and (found := LABELLED.search(text)):
        name = "" if leads_to_nameless(text) else parent_name(_LABEL_OFFSET.sub("", found[2]))
        text = f"{_DISTANCE.sub('', text[: found.start()])}<{name}>{text[found.end() :]}"
    return " ".join(text.split())


def mnemonic(text: str) -> str:
    return (text.split(None, 1) or [""])[0]


@lru_cache(maxsize=1 << 14)
def operation(text: str) -> str:
    """The mnemonic with its constants."""
    return " ".join([mnemonic(text), *_IMMEDIATE.findall(text.partition("<")[0])])
