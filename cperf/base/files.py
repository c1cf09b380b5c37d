"""Writing a file so that a failure leaves the old one, or none."""

from __future__ import annotations

import os
import stat
from contextlib import contextmanager, nullcontext, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from cperf._types import Path

    #: What goes in a file: whole, or piece by piece.
    Contents = bytes | Iterable[bytes]

_unfinished: set[str] = set()


@contextmanager
def replacing(path: Path) -> Iterator[str]:
    """Yield a name to write to. It takes the place of `path` if all goes well.

    A device or a pipe, such as /dev/null, is written as it is.
    """
    name = os.fsdecode(path)
    try:
        mode = os.stat(name).st_mode
    except FileNotFoundError:
        mode = None
    if mode is not None and not stat.S_ISREG(mode):
        yield name
        return
    target = os.path.realpath(name) if os.path.islink(name) else name
    temporary = os.path.join(os.path.dirname(target), f".cperf-{os.urandom(6).hex()}.tmp")
    try:
        _unfinished.add(temporary)
        if mode is not None:  # The old file may be private, and so must the new be from the start.
            os.close(os.open(temporary, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        yield temporary
        if mode is not None:
            os.chmod(temporary, stat.S_IMODE(mode))
        os.replace(temporary, target)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError) and error.filename == temporary:
            raise OSError(error.errno, error.strerror, name) from None
        raise
    finally:
        _unfinished.discard(temporary)


def remove_unfinished() -> None:
    """Remove what other threads are still writing, if the process won't wait for them."""
    for temporary in _unfinished.copy():
        with suppress(OSError):
            os.unlink(temporary)


def pieces(data: Contents) -> Iterable[bytes]:
    return [data] if isinstance(data, bytes) else data


def write_file(path: Path, data: Contents) -> None:
    """What stands for a descriptor is added to, since a shell may have opened it with >>."""
    is_descriptor = os.fsdecode(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    place = nullcontext(os.fsdecode(path)) if is_descriptor else replacing(path)
    with place as name, open(name, "ab") as stream:
        stream.writelines(pieces(data))


def compress(data: Contents) -> bytes:
    return b"".join(compressed_pieces(data))


def compressed_pieces(data: Contents) -> Iterator[bytes]:
    """gzip, with no date in it. Higher levels take several times as long, and gain little."""
    import zlib

    compressor = zlib.compressobj(level=3, wbits=31)
    yield from map(compressor.compress, pieces(data))
    yield compressor.flush()
