"""importPerf's arguments, result and errors, on which LNT's code depends."""

import os
import pickle
import shutil

import pytest

import cperf
from support import binutils
from support import writer as w
from support.tools import script


def containers(value):
    assert type(value) in (dict, list, int, str)
    if type(value) in (dict, list):
        yield value
        for item in [*value, *value.values()] if type(value) is dict else value:
            yield from containers(item)


def test_shape(recorded, three_to_one):
    result = cperf.importPerf(recorded)
    assert list(result) == ["counters", "functions"]
    assert result["counters"] == {"cpu-clock": 40}
    assert list(result["functions"]) == ["heavy", "light"]
    heavy = result["functions"]["heavy"]
    assert list(heavy) == ["counters", "data"]
    assert heavy["counters"] == {"cpu-clock": 30}
    address = binutils.symbols(three_to_one)["heavy"]
    first, *others = heavy["data"]
    assert first[:2] == [{"cpu-clock": 30}, address]
    assert first[2].split()[0] == binutils.disassembly(three_to_one)[address].split()[0]
    assert {len(row) for row in heavy["data"]} == {3}
    assert {len(counters) for counters, _, _ in others} == {0}


def test_plain_objects_each_its_own(recorded):
    found = list(containers([cperf.importPerf(recorded), cperf.importPerf(recorded)]))
    assert len({id(each) for each in found}) == len(found)


def test_no_samples(tmp_path):
    path = w.Recording().comm("idle").write(tmp_path / "perf.data")
    assert cperf.importPerf(path) == {"counters": {}, "functions": {}}


@pytest.mark.parametrize(
    "kind", [str, os.fsencode, lambda path: path], ids=["str", "bytes", "Path"]
)
def test_kinds_of_path(tmp_path, three_to_one, recording_of, recorded, kind):
    root = tmp_path / os.fsdecode(b"caf\xe9 $root")
    root.mkdir()
    shutil.copy(three_to_one, root / "only-here")
    path = recording_of(three_to_one, path="/only-here").write(root / "perf.data")
    nm, objdump = (script(tmp_path / tool, f'exec {tool} "$@"') for tool in ("nm", "objdump"))
    arguments = list(map(kind, (path, nm, objdump, root)))
    keywords = dict(zip(("fname", "nm", "objdump", "binaryCacheRoot"), arguments, strict=True))
    assert (
        cperf.importPerf(*arguments) == cperf.importPerf(**keywords) == cperf.importPerf(recorded)
    )


@pytest.mark.parametrize("argument", ["fname", "nm", "objdump", "binaryCacheRoot"])
def test_bad_arguments(recorded, argument):
    with pytest.raises(TypeError):
        cperf.importPerf(**{"fname": recorded, argument: 0})
    with pytest.raises(ValueError, match="null"):
        cperf.importPerf(**{"fname": recorded, argument: "a\0b"})


def test_a_file_that_cannot_be_opened(tmp_path):
    path = os.fsdecode(bytes(tmp_path) + b"/absent\xff")
    with pytest.raises(FileNotFoundError) as caught:
        cperf.importPerf(path)
    assert caught.value.filename == path


def test_format_errors_are_assertion_errors_and_pickle(tmp_path):
    (tmp_path / "cut").write_bytes(b"PERFILE2")
    with pytest.raises(AssertionError) as caught:
        cperf.importPerf(tmp_path / "cut")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, cperf.Error)
    assert (type(copy), str(copy), copy.offset) == (cperf.FormatError, str(caught.value), 8)


@pytest.mark.parametrize("tool", ["nm", "objdump"])
def test_tool_errors_are_runtime_errors(recorded, tmp_path, tool):
    broken = script(tmp_path / "broken", "echo out of order >&2; exit 3")
    for command, cause in (broken, "status 3: out of order"), ("no-such-tool", "no-such-tool"):
        with pytest.raises(RuntimeError, match=cause) as caught:
            cperf.importPerf(recorded, **{tool: command})
        assert type(caught.value) is cperf.ToolError
        assert isinstance(caught.value, cperf.Error)


def test_warnings_point_at_the_caller(tmp_path):
    path = w.Recording().mmap(0, 4096, "/no/such").sample(1).write(tmp_path / "perf.data")
    with pytest.warns(cperf.ProfileWarning, match="/no/such") as caught:
        cperf.importPerf(path)
    assert [warning.filename for warning in caught] == [__file__]
