"""Where a recording comes from: streams, FIFOs and directories, of any length."""

import io
import os
import subprocess
import sys
import threading

import pytest

import cperf
from support import writer as w
from support.native import PATIENCE
from support.reading import load

BLOCK = 1000
PEAK_MEMORY = """
import re, sys, warnings, cperf
warnings.simplefilter("ignore")
print(cperf.load(sys.argv[1] if sys.argv[1:] else sys.stdin.buffer).samples["cpu-clock"])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def long_recording(blocks):
    recording = w.Recording().sample(1, count=BLOCK)
    recording.records = [b"".join(recording.records)] * blocks
    return recording


class Dribble(io.RawIOBase):
    def __init__(self, data, size):
        self.data, self.size = io.BytesIO(data), size

    def read(self, size):
        return self.data.read(min(size, self.size))


@pytest.mark.parametrize("size", [1, 7, 4097])
@pytest.mark.parametrize("zstd", [None, 83])
def test_short_reads(size, zstd):
    for data in long_recording(1).as_pipe(zstd), long_recording(1).as_file(zstd):
        assert load(Dribble(data, size)).samples == {"cpu-clock": BLOCK}


def test_a_streams_own_error_comes_through():
    class Failing(Dribble):
        def read(self, size):
            return super().read(size) or 1 / 0

    with pytest.raises(ZeroDivisionError):
        load(Failing(long_recording(1).as_pipe(), 4096), partial=True)


def test_an_open_file_is_read_from_where_it_is(tmp_path):
    (tmp_path / "both").write_bytes(b"prefix" + long_recording(1).as_file())
    with open(tmp_path / "both", "rb") as stream:
        stream.read(6)
        assert load(stream).samples == {"cpu-clock": BLOCK}
        assert not stream.closed


@pytest.mark.filterwarnings("ignore:no names for")
@pytest.mark.parametrize("container", ["as_pipe", "as_file"])
@pytest.mark.parametrize(
    "read", [lambda path: load(path).period, lambda path: cperf.importPerf(path)["counters"]]
)
def test_fifo_whose_writer_comes_late(tmp_path, container, read):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    writer = threading.Timer(0.1, fifo.write_bytes, [getattr(long_recording(9), container)()])
    writer.daemon = True
    writer.start()
    assert read(fifo) == {"cpu-clock": 9 * BLOCK}
    writer.join()


@pytest.mark.parametrize("kind", ["mapped", "zstd", "piped", "piped file"])
def test_memory_stays_bounded(tmp_path, kind):
    """The recording has 192 MB of samples."""
    recording, path, spill = long_recording(4000), tmp_path / "perf.data", tmp_path / "spill"
    spill.mkdir()
    if kind.startswith("piped"):
        arguments, data = [], recording.as_pipe() if kind == "piped" else recording.as_file()
    else:
        arguments, data = [recording.write(path, zstd=81 if kind == "zstd" else None)], b""
    result = subprocess.run(
        [sys.executable, "-c", PEAK_MEMORY, *arguments],
        input=data,
        stdout=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(spill)},
        timeout=PATIENCE,
        check=True,
    )
    path.unlink(missing_ok=True)
    samples, kibibytes = map(int, result.stdout.split())
    assert samples == 4000 * BLOCK
    assert kibibytes < 96 * 1024
    assert not list(spill.iterdir())


@pytest.fixture
def no_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))


@pytest.mark.usefixtures("no_temporary_folder")
def test_only_a_long_stream_needs_a_temporary_file(tmp_path):
    assert load(long_recording(100).as_pipe()).samples == {"cpu-clock": 100 * BLOCK}
    saved = long_recording(300).write(tmp_path / "pipe", "pipe")
    assert load(saved).samples == {"cpu-clock": 300 * BLOCK}
    with pytest.raises(FileNotFoundError, match=r"TMPDIR.*absent"):
        load(saved.read_bytes(), partial=True)


def test_chains_survive_the_temporary_file():
    recording = w.Recording(w.Event(sample_type=w.Event().sample_type | w.CALLCHAIN))
    recording.mmap(0x1000, 0x1000, "/a").mmap(0x2000, 0x1000, "/b")
    recording.sample(0x1001, chain=[w.CHAIN_USER] * 500 + [0x1001, 0x2001], count=3000)
    (stack,) = load(recording.as_pipe(), stacks=True).stacks
    assert [function.binary.path for function in stack.functions] == ["/b", "/a"]
    assert stack.samples == {"cpu-clock": 3000}


def test_a_file_that_changes_between_the_passes(tmp_path):
    path = long_recording(1).write(tmp_path / "perf.data")

    def overwrite(stage, done, total):
        if stage == "reading" and done == total:
            with open(path, "r+b") as stream:
                stream.seek(10000)
                stream.write(bytes(100))

    with pytest.raises(cperf.FormatError, match="changed while it was being read"):
        load(path, progress=overwrite)


@pytest.fixture
def directory(tmp_path):
    """Its files have 1, 2 and 4 samples."""
    recording = w.Recording().sample(1)
    recording.records = [recording.records[0] * count for count in (1, 2, 4)]
    return recording.write(tmp_path / "perf.data", "directory")


def test_directory_by_any_of_its_names(directory, monkeypatch):
    (directory / "data.old").write_text("no member")
    (directory / "data.2").touch()
    monkeypatch.chdir(directory)
    for name in directory, f"{directory}/", directory / "data", "data", ".":
        assert load(name).samples == {"cpu-clock": 7}


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [(os.unlink, "is missing"), (lambda path: os.truncate(path, 20), "cut short")],
)
def test_directory_with_a_bad_member(directory, damage, complaint):
    damage(directory / "data.0")
    with pytest.raises(cperf.FormatError, match=rf"data\.0: .*{complaint}.*partial=True"):
        load(directory)
    with pytest.warns(cperf.ProfileWarning, match=r"data\.0"):
        profile = load(directory, partial=True)
    assert (profile.samples, profile.partial) == ({"cpu-clock": 5}, True)


def test_a_directorys_header_alone_is_no_profile(directory):
    with pytest.raises(cperf.FormatError, match="give the directory's path"):
        load((directory / "data").read_bytes())
    for member in directory.glob("data.*"):
        member.unlink()
    with pytest.raises(cperf.FormatError, match=r"data\.0: .*missing"):
        load(directory)


@pytest.mark.parametrize("features", [{}, {24: bytes(8)}], ids=["kcore", "version 0"])
def test_directory_of_one_file(tmp_path, features):
    recording = long_recording(1)
    recording.features.update(features)
    recording.write(tmp_path / "data")
    assert load(tmp_path).samples == {"cpu-clock": BLOCK}


def test_some_other_directory(tmp_path):
    with pytest.raises(cperf.FormatError, match="its folder is not a recording"):
        load(tmp_path)
