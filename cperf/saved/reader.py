"""Reading a saved profile, and checking that it is whole."""

from __future__ import annotations

import json
import zlib
from array import array

from cperf.errors import FormatError
from cperf.saved.schema import FORMAT, VERSION, check_values, checked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf._types import Tables

MAX_UNPACKED_SIZE = 1 << 30
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_WBITS = 31


def is_saved_profile(head: bytes) -> bool:
    """Whether a file that starts this way is a JSON object, gzipped or not."""
    return _text(head).lstrip().startswith("{")


def names_our_format(head: bytes) -> bool:
    """Whether it is a saved profile by its own word, as other JSON in a folder is not."""
    return is_saved_profile(head) and f'"{FORMAT}"' in _text(head)


def _text(head: bytes) -> str:
    if head.startswith(_GZIP_MAGIC):
        try:
            head = zlib.decompressobj(_GZIP_WBITS).decompress(head, 4096)
        except zlib.error:
            return ""
    return head.decode(json.detect_encoding(head), "ignore")


def tables_from_bytes(data: bytes, name: str) -> Tables:
    document = _parse(data, name)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise FormatError(f"{name}: this is JSON, but not a profile that cperf saved")
    if document.get("version") not in (1, VERSION):
        raise FormatError(
            f"{name}: its format is version {document.get('version')!r}, and this cperf reads "
            f"versions 1 to {VERSION}; upgrade cperf"
        )
    try:
        if document["version"] == 1:
            from cperf.saved.version1 import migrate

            document = migrate(document)
        tables = checked(document)
        if "runs" in document:  # Only a pool of several says so.
            check_values([document["runs"]], "count", {})
            tables["runs"] = document["runs"]
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else error
        raise FormatError(
            f"{name}: the saved profile is damaged ({fault}); save it again"
        ) from None
    frames = array("I", tables["frames"]["location"]).tobytes()  # as the core has them
    return tables | {"frames": {"location": memoryview(frames).cast("I")}}


def _parse(data: bytes, name: str) -> object:
    try:
        if data.startswith(_GZIP_MAGIC):
            unpacker = zlib.decompressobj(_GZIP_WBITS)
            data = unpacker.decompress(data, MAX_UNPACKED_SIZE)
            if len(data) == MAX_UNPACKED_SIZE:
                raise FormatError(f"{name}: unpacked, it is past the limit of 1 GiB")
            if not unpacker.eof:
                raise ValueError("its gzip data is cut short")
        return json.loads(data)
    except (ValueError, RecursionError, zlib.error) as error:
        raise FormatError(
            f"{name}: the saved profile is damaged ({error}); copy or save it again",
            getattr(error, "pos", None),
        ) from None
