"""Reading the files that `-fsave-optimization-record` writes: clang's YAML and gcc's JSON.

Only two kinds of remark are read, and only for the lines asked about: what the loop vectorizer
decided, and calls that weren't inlined.
"""

from __future__ import annotations

import gzip
import json
import os
import re
import zlib
from dataclasses import dataclass, field

from cperf.base.short_names import short_name
from cperf.errors import FormatError, ToolError, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator
    from typing import Any

MAX_SIZE = 1 << 30  #: Of one file, unpacked.
_MAX_REMARK_SIZE = 1 << 20
NAME_WIDTH = 50  #: Of a function in a remark.
_GCC_SUFFIXES = (".opt-record.json.gz", ".opt-record.json")

_YAML_START = re.compile(r"\s*(?:#.*\n\s*)*--- !(?:Passed|Missed|Analysis|Failure)")
# The reasons for a loop that a pragma asks to vectorize have no pass.
_YAML_REMARK = re.compile(r"--- !(\w+)\r?\n(Pass: +(?:inline|loop-vectorize|'')\s)")
_YAML_END = re.compile(r"\n(?:\.\.\.|---)")
_YAML_LINE = re.compile(r"\sLine: +(\d{1,9})")
_JSON_START = re.compile(r'\s*\[\s*(?=\{\s*"(?:format|generator)")')
_JSON_GAP = re.compile(r"[\s,]*")
_GCC_SUCCESS, _GCC_FAILURE = "loop vectorized", "couldn't vectorize loop"
_GCC_NODE_NUMBER = re.compile(r"/\d+$")


@dataclass
class Record:
    """A compiler's decision about the loop or the call on one line."""

    kind: str  #: As in `Remark`.
    file: str  #: As the compiler was given it, so perhaps relative.
    line: int
    symbol: str  #: Of the function that was being compiled; empty for gcc's main inliner.
    texts: list[str]
    callee: str = ""
    #: The lines of the inlined calls that lead there, innermost first, as far as they are known.
    call_lines: list[int] = field(default_factory=list)


def files_at(path: str) -> list[str]:
    """The file itself, or all files of remarks under a folder."""
    if not os.path.isdir(path):
        return [path]
    found = [
        os.path.join(folder, name)
        for folder, _, names in os.walk(path)
        for name in names
        if name.endswith(_GCC_SUFFIXES) or (".opt." in name and name.endswith(".yaml"))
    ]
    if not found:
        raise UsageError(
            f"{path} has no *.opt.yaml or *.opt-record.json.gz; "
            "compile with -fsave-optimization-record"
        )
    return sorted(filter(os.path.isfile, found))


class Filter:
    """Rules out most remarks by their raw text, before they are parsed."""

    def __init__(self) -> None:
        self._files: set[str] = set()
        #: For each line that matters, parts of the names of a file and a function that have it.
        self.lines: dict[int, set[tuple[str, str]]] = {}

    def add(self, file: str, line: int, function: str) -> None:
        # Other characters may be escaped.
        file, function = (
            max(re.split(r"[^.\w]", n, flags=re.A), key=len) for n in (file, function)
        )
        self._files.add(file)
        self.lines.setdefault(line, set()).add((file, function))

    def admits_file(self, text: str) -> bool:
        return any(file in text for file in self._files)

    def admits(self, line: int, text: str) -> bool:
        return any(file in text and function in text for file, function in self.lines.get(line, ()))


def read_records(path: str, wanted: Filter) -> tuple[str, list[Record]]:
    """The compiler that wrote a file, "clang" or "gcc", and its records."""
    try:
        text = _unpack(path)
        if not text or text.isspace():  # clang writes an empty file if it has nothing to say.
            return "clang", []
        if _YAML_START.match(text):
            compiler, records = "clang", _clang_records(text, wanted)
        elif start := _JSON_START.match(text):
            compiler, records = "gcc", _gcc_records(text, start.end(), wanted.lines)
        else:
            cure = "; use =yaml, not =bitstream" if text.startswith("RMRK") else ""
            raise FormatError(f"{path} is not from -fsave-optimization-record{cure}")
        return compiler, list(records) if wanted.admits_file(text) else []
    except (EOFError, zlib.error, gzip.BadGzipFile, ValueError, RecursionError) as error:
        raise FormatError(f"{path} is damaged or cut short: {error}") from None
    except (LookupError, TypeError, AttributeError):
        raise FormatError(f"{path} is damaged: a remark lacks one of its parts") from None


def _unpack(path: str) -> str:
    with open(path, "rb") as stream:
        is_packed = stream.peek(2).startswith(b"\x1f\x8b")
        source = gzip.GzipFile(fileobj=stream) if is_packed else stream
        data = bytearray()
        while chunk := source.read(1 << 20):
            data += chunk
            if len(data) > MAX_SIZE:
                raise FormatError(f"{path} has over {MAX_SIZE >> 20} MB of remarks, the limit")
    return data.decode("utf-8-sig", "surrogateescape")


def _string(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _clang_records(text: str, wanted: Filter) -> Iterator[Record]:
    """The vectorizer gives its reasons first, each at the line to blame, and then its verdict."""
    if not text[-100:].rstrip().endswith("\n..."):
        raise ValueError("its last remark has no end")
    reasons: list[str] = []
    seen = set()
    for found in _YAML_REMARK.finditer(text):
        tag, is_inliner = found[1], "inline" in found[2]
        if is_inliner and tag != "Missed":
            continue
        end = _YAML_END.search(text, found.end() - 1)
        document = text[found.start(2) : end.start() if end else None]
        if tag.startswith("Analysis"):
            reasons.append(document)
            continue
        documents, reasons = (*reasons, document), []
        head = document.partition("\nArgs:")[0]
        line = _YAML_LINE.search(head)
        if not line or not wanted.admits(int(line[1]), head) or documents in seen:
            continue
        seen.add(documents)
        remark = _parse_yaml(document)
        place = _string(remark["DebugLoc"]["File"]), int(line[1]), _string(remark["Function"])
        if is_inliner:
            callee = "".join([each.get("Callee", "") for each in remark["Args"]])
            yield Record("not inlined", *place, [_clang_text(remark)], callee)
        elif remark["Name"] == "Vectorized":
            yield Record("vectorized", *place, [_clang_text(remark)])
        else:
            before = [_parse_yaml(each) for each in dict.fromkeys(documents[:-1])]
            texts = [_clang_text(each) for each in before if each["Function"] == place[2]]
            yield Record("not vectorized", *place, texts or [_clang_text(remark)])


def _parse_yaml(document: str) -> Any:
    try:
        import yaml  # type: ignore[import-untyped, unused-ignore]
    except ImportError:
        raise ToolError("reading clang's remarks needs PyYAML: pip install pyyaml") from None
    if len(document) > _MAX_REMARK_SIZE:
        raise ValueError(f"a remark has over {_MAX_REMARK_SIZE >> 20} MB")
    try:
        return yaml.load(document, yaml.BaseLoader)  # It makes only strings, lists and dicts.
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None


def _clang_text(remark: Any) -> str:
    return "".join([v for part in remark["Args"] for key, v in part.items() if key != "DebugLoc"])


def _gcc_records(text: str, position: int, lines: Container[int]) -> Iterator[Record]:
    """What `-fopt-info` would print is at the top level; the children are the vectorizer's trials.

    The reason for a failure comes right before the verdict.
    """
    previous: Any = None
    trials = None
    for remark in _gcc_remarks(text, position):
        if remark["kind"] == "scope":
            trials = remark
        if remark["kind"] not in ("success", "failure") or "location" not in remark:
            continue
        reason, previous = previous, remark
        file, line = _string(remark["location"]["file"]), remark["location"]["line"]
        if line not in lines:
            continue
        message, place = _gcc_text(remark), (file, line, _string(remark.get("function", "")))
        sites = [
            each["site"]["line"] for each in remark.get("inlining_chain", ()) if "site" in each
        ]
        if message.startswith(_GCC_SUCCESS):
            yield Record("vectorized", *place, [message], call_lines=sites)
        elif message.startswith(_GCC_FAILURE):
            why = _gcc_reason(reason, trials) if reason and reason["pass"] == remark["pass"] else ""
            yield Record("not vectorized", *place, [why or message], call_lines=sites)
        elif message.startswith("not inlinable:"):
            nodes = [part for part in remark["message"] if isinstance(part, dict)]
            yield Record("not inlined", *place, [message], _gcc_function(nodes[1]), sites)


def _gcc_reason(last: Any, trials: Any) -> str:
    """gcc reports why its last and narrowest vectors failed, often only for being too narrow."""
    text = _gcc_text(last)
    if "no vectype" in text and trials:
        failures = [each for each in trials.get("children", ()) if each["kind"] == "failure"]
        first = next(filter(None, map(_gcc_text, failures)), text)
        if not first.startswith("bad data references"):  # which only sums up a "no vectype"
            return first
    return "" if text.startswith((_GCC_SUCCESS, _GCC_FAILURE)) else text


def _gcc_remarks(text: str, position: int) -> Iterator[Any]:
    """The file is `[about, passes, [remark, ...]]`. One at a time, they take little memory."""
    decode = json.JSONDecoder(strict=False).raw_decode

    def skip_gap(position: int) -> int:
        gap = _JSON_GAP.match(text, position)
        return gap.end() if gap else position

    for _ in "about", "passes":
        position = skip_gap(decode(text, position)[1])
    position = skip_gap(position + len("["))
    while not text.startswith("]", position):
        remark, end = decode(text, position)
        position = skip_gap(end)
        yield remark


def _gcc_text(remark: Any) -> str:
    """The first line. gcc adds to a message whatever it prints next."""
    return "".join(map(_gcc_part, remark["message"])).strip().partition("\n")[0]


def _gcc_function(part: Any) -> str:
    """Its name, without the list of a template's arguments, which can take many lines."""
    return _GCC_NODE_NUMBER.sub("", part["symtab_node"]).partition(" [with ")[0]


def _gcc_part(part: Any) -> str:
    if isinstance(part, str):
        return part
    if "symtab_node" in part:
        return short_name(_gcc_function(part), NAME_WIDTH)
    return str(part.get("expr") or part.get("stmt") or "")
