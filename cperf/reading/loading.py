"""load and load_many: from a recording or a saved profile to a Profile."""

from __future__ import annotations

import io
import os
import stat

from cperf import _core
from cperf.errors import UsageError, warn
from cperf.model.listings import CoreListings, LineCache
from cperf.model.profile import Profile, saved_profile
from cperf.reading.importer import encode_path, encode_tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import IO, Any

    from typing_extensions import Unpack

    from cperf._types import LoadOptions, Needs, Path, Progress, Source

_HEAD_SIZE = 4096
_LAST_NANOSECOND = 2**64 - 1
_FILTERS = ("pid", "tid", "comm", "cpu", "binary", "time")


def load(
    source: Source,
    *,
    root: Path | None = None,
    nm: Path | None = None,
    objdump: Path | None = None,
    debug_dirs: Path | Iterable[Path] = (),
    vmlinux: Path | None = None,
    kallsyms: Path | None = None,
    debuginfod: bool = False,
    pid: int | Iterable[int] | None = None,
    tid: int | Iterable[int] | None = None,
    comm: str | Iterable[str] | None = None,
    cpu: int | Iterable[int] | None = None,
    binary: Path | Iterable[Path] | None = None,
    time: tuple[float | None, float | None] | None = None,
    stacks: bool = False,
    branches: bool = False,
    partial: bool = False,
    progress: Progress | None = None,
) -> Profile:
    """Read a perf.data file or directory, an open binary stream, or a saved profile.

    root: the binary cache root, under which recorded paths are looked up first.
    nm, objdump: command lines, which no shell runs. By default cperf chooses.
    debug_dirs: more folders with debug files.
    vmlinux, kallsyms: the recorded kernel, or a copy of its /proc/kallsyms.
    debuginfod: fetch missing binaries and debug files by build id, from $DEBUGINFOD_URLS.
    pid, tid, comm: count only these processes, threads or thread names; one or several of each.
    cpu, binary: count only samples on these CPUs, or in the binaries with these names or paths.
        In the names of threads and binaries, * stands for any text and ? for any character.
    time: count only from start up to end, in seconds from the first sample. Either may be None.
    stacks: sum call chains, and unwind stack dumps, into `Profile.stacks`.
    branches: count the branch stacks of `perf record -b`, for executions and loops' iterations.
    partial: read what is whole of a damaged recording, with a warning.
    progress: called now and then with (stage, done, total); a total of 0 means unknown.
    """
    options: LoadOptions = {
        "root": root, "nm": nm, "objdump": objdump, "debug_dirs": debug_dirs, "vmlinux": vmlinux,
        "kallsyms": kallsyms, "debuginfod": debuginfod, "pid": pid, "tid": tid, "comm": comm,
        "cpu": cpu, "binary": binary, "time": time, "stacks": stacks, "partial": partial,
        "branches": branches, "progress": progress,
    }  # fmt: skip
    return Loader(options).load(source)


def load_many(sources: Iterable[Source], **options: Unpack[LoadOptions]) -> Iterator[Profile]:
    """`load` each source in turn, with the same keywords. Symbols and lines are read only once."""
    if isinstance(sources, (str, bytes, os.PathLike)):
        raise TypeError("load_many takes several sources; for one, call load")
    return map(Loader(options, many_sources=True).load, sources)


class Loader:
    """Loads profiles with one set of options, and shares symbols and source lines between them.

    Several threads may use it at once.
    """

    def __init__(self, options: LoadOptions, **needs: Unpack[Needs]) -> None:
        for name in options.keys() - load.__kwdefaults__.keys():  # type: ignore[union-attr]
            raise TypeError(f"unexpected keyword argument {name!r}")
        self.options = options
        self._has_many_sources = needs.get("many_sources", False)
        self._shows_callers = options.get("stacks", False) or needs.get("shows_callers", False)
        self._progress = options.get("progress")
        self._lines = LineCache()
        start, end = _span(options.get("time"))
        self._core_options: _core.Options = {
            "root": encode_path(options.get("root")),
            "nm": encode_tool(options.get("nm")),
            "objdump": encode_tool(options.get("objdump")),
            "vmlinux": encode_path(options.get("vmlinux")),
            "kallsyms": encode_path(options.get("kallsyms")),
            "debuginfod": options.get("debuginfod", False),
            "debug_dirs": tuple(map(os.fsencode, _several(options.get("debug_dirs") or None))),
            "pids": _ids("pid", options.get("pid")),
            "tids": _ids("tid", options.get("tid")),
            "comms": tuple(map(os.fsencode, _choices("comm", options.get("comm")))),
            "cpus": _ids("cpu", options.get("cpu")),
            "binaries": tuple(map(os.fsencode, _choices("binary", options.get("binary")))),
            "by_time": options.get("time") is not None,
            "start": start,
            "end": end,
            "cache": _core.new_cache(),
            "partial": options.get("partial", False),
            "stacks": self._shows_callers or needs.get("stacks", False),
            "branches": options.get("branches", False) or needs.get("branches", False),
            "stacks_by_thread": needs.get("stacks_by_thread", False),
            "stacks_by_period": needs.get("stacks_by_period", False),
            "rows": needs.get("rows", False),
            "hides_kernel": needs.get("hides_kernel", False),
            "hot_code": needs.get("hot_code", False),
        }

    def share_between_threads(self, progress: Progress) -> None:
        """Let them share runs of nm and objdump too, and report to `progress` from now on."""
        self._has_many_sources = self._core_options["shares_tools"] = True
        self._progress = progress

    def load(self, source: Source) -> Profile:
        if not isinstance(source, (str, bytes, os.PathLike)):
            name = getattr(source, "name", None)
            return self._load_stream(source, name if isinstance(name, str) else "the stream", None)
        path = os.fsencode(source)
        if os.path.isdir(path):
            return self._read(path, path)
        with open(source, "rb") as stream:
            return self._load_stream(stream, os.fsdecode(path), path)

    def _load_stream(self, stream: IO[bytes], name: str, path: bytes | None) -> Profile:
        if isinstance(stream, io.TextIOBase) or not hasattr(stream, "read"):
            raise TypeError(f"expected a path or a binary stream, not {type(stream).__name__}")
        fd = _mappable_descriptor(stream)
        head = _read_head(stream) if fd is None else os.pread(fd, _HEAD_SIZE, 0)
        if not is_recording(head):
            from cperf.saved.reader import is_saved_profile

            if is_saved_profile(head):
                data = (head if fd is None else b"") + stream.read()
                return self._check_saved(saved_profile(data, name), name)
        return self._read(_chained(head, stream) if fd is None else path or fd, os.fsencode(name))

    def _check_saved(self, profile: Profile, name: str) -> Profile:
        for option in _FILTERS:
            if self.options.get(option) is not None:
                raise UsageError(
                    f"{name} is a saved profile, whose samples are already summed, so it can't be "
                    f"filtered by {option}; filter the recording, and save that"
                )
        if self._core_options.get("stacks_by_period"):
            raise UsageError(
                f"{name} is a saved profile, with no single samples; give the recording"
            )
        if self._shows_callers and profile.samples and not profile.tables["stacks"]["depth"]:
            warn([f"{name} was saved without stacks; save it again from the recording, with them"])
        if self._shows_callers and (note := profile.truncation_note()):
            warn([f"{name}: {note}"])
        return profile

    def _read(self, source: bytes | int | Callable[[int], bytes], name: bytes) -> Profile:
        warnings: list[str] = []
        handle = _core.read(source, name, self._core_options, warnings, self._progress)
        tables, filter_hint = _core.tables(handle)
        start = f"{os.fsdecode(name)}: " if self._has_many_sources else ""
        warn([start + message.removeprefix(start) for message in warnings])
        profile = Profile(CoreListings(tables, handle, self._progress, self._lines))
        profile.filter_hint = filter_hint
        return profile


def is_recording(head: bytes) -> bool:
    """Whether a file that starts this way is perf's, of any age or byte order."""
    return head.startswith((b"PERFILE2", b"2ELIFREP", b"PERFFILE", b"ELIFFREP"))


def is_recording_file(path: str) -> bool:
    with open(path, "rb") as stream:
        return is_recording(stream.read(8))


def _several(value: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    is_one = isinstance(value, (str, bytes, os.PathLike)) or not hasattr(value, "__iter__")
    return (value,) if is_one else tuple(value)


def _choices(option: str, value: Any) -> tuple[Any, ...]:
    choices = _several(value)
    if value is not None and not choices:
        raise UsageError(f"{option} is empty, which would choose nothing; None chooses all")
    return choices


def _ids(option: str, value: int | Iterable[int] | None) -> tuple[int, ...]:
    ids: tuple[int, ...] = _choices(option, value)
    for number in ids:
        if not isinstance(number, int):
            raise TypeError(f"{option} takes integers, not {number!r}")
        if not -1 <= number < 2**31:
            raise UsageError(f"{number} is not a {option}")
    return ids


def _span(time: tuple[float | None, float | None] | None) -> tuple[int, int]:
    start, end = time or (None, None)
    start = 0 if start is None else start
    end = float("inf") if end is None else end
    if not 0 <= start <= end:
        raise UsageError(f"time is (start, end) in seconds from the first sample, not {time}")
    return round(min(start * 1e9, _LAST_NANOSECOND)), round(min(end * 1e9, _LAST_NANOSECOND))


def _mappable_descriptor(stream: IO[bytes]) -> int | None:
    """Its descriptor, if the stream is a regular file as it is on disk, and at its start."""
    raw = stream.raw if isinstance(stream, (io.BufferedReader, io.BufferedRandom)) else stream
    if isinstance(raw, io.FileIO) and stat.S_ISREG(os.fstat(raw.fileno()).st_mode):
        return raw.fileno() if stream.tell() == raw.tell() == 0 else None
    return None


def _reader(stream: IO[bytes]) -> Callable[[int], bytes]:
    """A buffered pipe's own `read` waits to be full, and can miss Ctrl-C while it does."""
    return stream.read1 if isinstance(stream, io.BufferedReader) else stream.read


def _read_head(stream: IO[bytes]) -> bytes:
    head = b""
    while len(head) < _HEAD_SIZE and (more := _reader(stream)(_HEAD_SIZE - len(head))):
        head += more
    return head


def _chained(head: bytes, stream: IO[bytes]) -> Callable[[int], bytes]:
    start, read = io.BytesIO(head), _reader(stream)
    return lambda size: start.read(size) or read(size)
