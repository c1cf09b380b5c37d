"""cperf-standalone: importPerf as JSON, and a window on the core."""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
from subprocess import PIPE

import pytest

import cperf
from support import perf, seeds
from support import writer as w
from support.native import PATIENCE, made, standalone
from support.tools import run, script


def result_of(*arguments, **how):
    return json.loads(standalone(*arguments, check=True, **how).stdout.decode())


def assert_fails(complaint, *arguments, **how):
    result = standalone(*arguments, **how)
    assert (result.returncode, result.stdout) == (2, b"")
    (line,) = result.stderr.decode().splitlines()
    assert re.search(complaint, line)


@pytest.fixture(scope="module")
def live(tmp_path_factory, three_to_one):
    path = tmp_path_factory.mktemp("live") / "perf.data"
    return perf.record(path, three_to_one, 30, options=["--no-bpf-event"])


@pytest.mark.filterwarnings("ignore::cperf.ProfileWarning")
def test_equals_import_perf(live):
    expected = cperf.importPerf(live)
    assert "heavy" in expected["functions"]
    assert result_of(live) == result_of(cwd=live.parent) == expected
    assert result_of("-", input=live.read_bytes()) == expected


def test_any_bytes_in_names(tmp_path, three_to_one, recording_of):
    edges = b'"\\\t\n\x01a\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5\xff'
    event = b"".join(bytes(pair) + b"\x80\xbf" for pair in itertools.product(edges, repeat=2))
    name = os.fsdecode(b'caf\xc3\xa9"\xe9\xf0\x9f\x98')
    program = tmp_path / "renamed"
    path = recording_of(three_to_one, event + b"\xe2", path=program).write(tmp_path / "perf.data")
    run("objcopy", f"--redefine-sym=heavy={name}", three_to_one, program)
    result = result_of(path)
    assert result == cperf.importPerf(path)
    assert result["functions"][name]["counters"] == {os.fsdecode(event + b"\xe2"): 30}


def test_dump_has_the_samples_that_perf_has(live):
    dump = standalone(live, "--dump", check=True).stdout.decode()
    found = re.findall(r" SAMPLE .* time=(\d+) pid=\d+ tid=(\d+) .* ip=0x(\w+) period=(\d+)", dump)
    listed = run("perf", "script", "-i", live, "--ns", "-F", "tid,time,period,ip").splitlines()
    rows = [line.replace(".", "").replace(":", "").split() for line in listed]
    assert sorted(found) == sorted((str(int(t)), tid, ip, period) for tid, t, period, ip in rows)
    assert dump.count(" MMAP2 ") == perf.statistics(live)["MMAP2"]


@pytest.mark.parametrize("container", ["file", "pipe"])
def test_dump(tmp_path, container):
    recording = seeds.busy_recording(">").comm("two\nlines\x1b")
    path = recording.write(tmp_path / "perf.data", container)
    dump = standalone(path, "--dump", check=True).stdout.decode()
    assert dump.startswith(f"header format={container} endian=big ")
    assert re.findall(r"^attr (\d)", dump, re.M) == list("0123")
    offset = path.read_bytes().index(recording.records[2])
    assert re.search(
        rf'^{offset} MMAP2 .* pid=100 .* start=0x1000 length=0x3000 .* inode=5 .* name="/no/such"$',
        dump,
        re.M,
    )
    assert r'name="two\x0alines\x1b"' in dump
    assert 'event="leader"' in dump


def test_dump_shows_what_comes_before_damage(tmp_path):
    (tmp_path / "cut").write_bytes(w.Recording().sample(1, count=3).as_pipe()[:-1])
    strict, partial = (standalone(tmp_path / "cut", "--dump", *o) for o in ([], ["--partial"]))
    assert (strict.returncode, strict.stdout.count(b" SAMPLE ")) == (2, 2)
    assert (partial.returncode, partial.stdout.count(b"cut short")) == (0, 1)


def test_verbose(recorded, three_to_one):
    quiet, verbose = standalone(recorded), standalone(recorded, "--verbose")
    assert (quiet.stderr, quiet.stdout) == (b"", verbose.stdout)
    log = verbose.stderr.decode()
    assert re.search(r": run \S*nm .* -C ", log, re.M)
    assert re.search(r": run \S*objdump -d ", log)
    assert any(three_to_one.name in line and ": run " not in line for line in log.splitlines())
    assert re.findall(r"stage (\w+).*: [\d.]+ ms", log)[:2] == ["reading", "counting"]


@pytest.mark.parametrize(("variable", "tool"), [("CMAKE_NM", "nm"), ("CMAKE_OBJDUMP", "objdump")])
def test_tools_from_the_environment(recorded, tmp_path, monkeypatch, variable, tool):
    expected = result_of(recorded)
    monkeypatch.setenv(variable, str(script(tmp_path / "broken", "echo it ran >&2; exit 1")))
    assert_fails("it ran", recorded)
    assert result_of(recorded, f"--{tool}", tool) == expected
    monkeypatch.setenv(variable, "")
    assert result_of(recorded) == expected


def test_root_from_the_environment(tmp_path, monkeypatch, three_to_one, recording_of):
    shutil.copy(three_to_one, tmp_path / "only-here")
    path = recording_of(three_to_one, path="/only-here").write(tmp_path / "perf.data")
    without = standalone(path, check=True)
    assert json.loads(without.stdout)["functions"] == {}
    assert b"warning: no names" in without.stderr
    monkeypatch.setenv("LNT_BINARY_CACHE_ROOT", str(tmp_path))
    assert "heavy" in result_of(path)["functions"]
    assert_fails("mistyped", path, "--root", tmp_path / "mistyped")


def test_errors_take_one_line(tmp_path):
    assert_fails(r"new\\x0aline: No such file", tmp_path / "new\nline")
    assert_fails("standard input: .*empty", "-", input=b"")
    assert_fails("one recording", "a", "b")
    assert_fails("--nonsense", "--nonsense")
    assert_fails("--root", "--root")
    assert b"--objdump COMMAND" in standalone("--help", check=True).stdout


def test_partial():
    cut = w.Recording().sample(1, count=3).as_pipe()[:-1]
    assert_fails(r"damaged at offset \d+.*--partial", "-", input=cut)
    assert result_of("-", "--partial", input=cut)["counters"] == {"cpu-clock": 2}


@pytest.mark.parametrize("options", [[], ["--dump"]])
def test_a_full_disk_is_an_error(recorded, options):
    with open("/dev/full", "wb") as full:
        command = [made("plain/cperf-standalone"), recorded, *options]
        result = subprocess.run(command, stdout=full, stderr=PIPE, timeout=PATIENCE)
    assert result.returncode == 2
    assert b"No space left" in result.stderr


def assert_ends_by_signal(arguments, wait_until_stuck):
    with subprocess.Popen([made("plain/cperf-standalone"), *arguments], stdout=PIPE) as process:
        try:
            wait_until_stuck(process)
            process.terminate()
            assert process.wait(PATIENCE) == -signal.SIGTERM
        finally:
            process.kill()


def test_a_signal_ends_its_tools_too(recorded, hanging_tool):
    assert_ends_by_signal(
        [recorded, "--objdump", hanging_tool.path], lambda _: hanging_tool.wait_for_start()
    )
    hanging_tool.wait_for_end()


def test_a_signal_ends_it_while_nobody_reads_its_output(tmp_path):
    path = w.Recording().sample(1, count=10000).write(tmp_path / "perf.data")
    assert_ends_by_signal([path, "--dump"], lambda process: process.stdout.read(1))
