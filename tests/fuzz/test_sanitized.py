"""The core under ASan and UBSan: real recordings, cut ones, and allocations that fail."""

import json
from pathlib import Path

import pytest

from support import binutils, perf, seeds
from support import writer as w
from support.native import PATIENCE, made, standalone
from support.reading import CONTAINERS, manifest
from support.tools import run

FOUND = Path(__file__).parent / "found"
BASE = 0x5555_0000_0000


def sanitized(*arguments, **how):
    result = standalone(*arguments, flavour="sanitized", **how)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return result.stdout


def periods(*arguments, **how):
    return list(json.loads(sanitized(*arguments, **how))["counters"].values())


@pytest.fixture(scope="module")
def seed_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    seeds.write_all(folder)
    return folder


def test_corpus():
    for entry in manifest():
        expected = [event["period"] for event in entry["events"] if event["period"]]
        assert periods(entry["path"], "--partial") == expected, entry["file"]
        sanitized("-", "--dump", "--partial", input=entry["path"].read_bytes())


@pytest.mark.parametrize("options", ["-g", "-z --threads", "--call-graph dwarf --buildid-mmap"])
def test_live(tmp_path, three_to_one, options):
    options = ["--no-bpf-event", *options.split()]
    path = perf.record(tmp_path / "perf.data", three_to_one, 30, options=options)
    assert periods(path, "--verbose") == list(perf.totals(path)[1].values())


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("container", "zstd"), CONTAINERS)
def test_written(tmp_path, order, container, zstd):
    path = seeds.busy_recording(order).write(tmp_path / "perf.data", container, zstd)
    assert len(periods(path)) == 4
    assert sanitized(path, "--dump").count(b" SAMPLE ") == 8


@pytest.mark.parametrize(
    ("target", "pattern"),
    [
        *(("recording", pattern) for pattern in ("*-little-None", "*-big-83", "dumps-*")),
        *((target, "*") for target in ("elf", "dwarf", "unwind", "tool_output")),
        *((target, "*") for target in ("embedded", "jit_dump", "packed")),
    ],
)
def test_seeds_cut_at_every_offset(seed_folder, target, pattern):
    inputs = sorted((seed_folder / target).glob(pattern))
    runs = run(made(f"sanitized/replay-{target}"), "--cuts", *inputs, timeout=PATIENCE)
    assert int(runs) == sum(path.stat().st_size + 1 for path in inputs)


@pytest.mark.parametrize("path", sorted(FOUND.glob("*/*")), ids=lambda path: path.name)
def test_what_the_fuzzers_found(path):
    assert run(made(f"sanitized/replay-{path.parent.name}"), path, timeout=PATIENCE) == "1\n"


def failures(path, depth):
    return int(run(made("sanitized/failing-allocations"), path, depth, timeout=PATIENCE))


@pytest.mark.parametrize(("container", "zstd"), [("file", None), ("pipe", 81), ("directory", 83)])
def test_allocations_fail_while_reading(tmp_path, container, zstd):
    path = seeds.busy_recording().write(tmp_path / "perf.data", container, zstd)
    assert failures(path, "all") > 50


def test_large_allocations_fail(tmp_path):
    """Blocks of a megabyte and more are allocated in another way."""
    recording = w.Recording().mmap(0, 1 << 20, "/no/such")
    for address in range(20_000):
        recording.sample(address)
    assert failures(recording.write(tmp_path / "perf.data"), "hot") > 20


@pytest.mark.parametrize("depth", ["hot", "all"])
def test_allocations_fail_while_naming_and_listing(tmp_path, three_to_one, depth):
    symbols = binutils.symbols(three_to_one)
    recording = w.Recording().map_binary(three_to_one, base=BASE)
    recording.sample(BASE + symbols["heavy"], count=3).sample(BASE + symbols["main"])
    assert failures(recording.write(tmp_path / "perf.data"), depth) > 50


@pytest.mark.parametrize("zstd", [None, 81])
def test_allocations_fail_while_unwinding(tmp_path, three_to_one, zstd):
    """frame_dummy has no rules, so .debug_frame and the symbols are read too."""
    symbols = binutils.symbols(three_to_one)
    recording = w.Recording(w.with_dumps(9, 64), arch="x86_64").map_binary(three_to_one, base=BASE)
    for name in "heavy", "frame_dummy":
        seeds.add_dumps(recording, BASE + symbols[name], BASE + symbols["main"] + 1)
    assert failures(recording.write(tmp_path / "perf.data", "file", zstd), "all") > 50
