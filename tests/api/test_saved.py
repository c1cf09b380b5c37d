import gzip
import io
import json
import pickle
import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

import cperf
from support.command import error_of
from support.scenes import Scene, busy_scene, everything
from support.tools import REPOSITORY

VERSION_1 = REPOSITORY / "tests" / "fixtures" / "profile-v1.json"


@pytest.fixture
def profile(three_to_one, tmp_path):
    program = shutil.copy(three_to_one, tmp_path / "caf\udce9 é")
    return cperf.load(busy_scene(program).write(tmp_path / "perf.data"), stacks=True)


@pytest.mark.parametrize("name", ["saved.json", "saved.json.gz"])
def test_all_is_kept_with_no_binary_at_hand(profile, tmp_path, name):
    profile.save(tmp_path / name, source=True)
    (tmp_path / "caf\udce9 é").unlink()
    assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b" if ".gz" in name else b"{")
    saved = cperf.load(tmp_path / name, nm="false", objdump="false")
    assert everything(saved) == everything(profile)
    assert saved.functions[0].instructions[0].source.line == 6
    saved.save(tmp_path / ("again." + name))
    assert (tmp_path / ("again." + name)).read_bytes() == (tmp_path / name).read_bytes()


def test_a_cold_function_keeps_its_sampled_addresses(three_to_one, tmp_path):
    path = Scene(three_to_one).hit("heavy", 199).hit("light").write(tmp_path / "perf.data")
    light = pickle.loads(pickle.dumps(cperf.load(path))).function("light")
    (only,) = light.instructions
    assert (only.address, only.text, only.samples) == (light.address, None, {"cpu-clock": 1})


def test_an_executor_can_ship_a_profile(profile, tmp_path):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        shipped = pool.submit(cperf.load, tmp_path / "perf.data", stacks=True).result()
    assert everything(shipped) == everything(profile)


def test_version_1_opens_whole():
    """The expected values are perf's for examples/demo.data. Never regenerate the file."""
    profile = cperf.load(VERSION_1)
    assert (profile.samples, profile.period) == ({"cpu-clock:u": 387}, {"cpu-clock:u": 77400000})
    assert [(f.name, f.samples["cpu-clock:u"]) for f in profile.functions] == [
        ("collatz_steps", 252),
        ("count_primes", 68),
        ("sum_of_gcds", 67),
    ]
    hot = next(each for each in profile.functions[0].instructions if each.address == 0x400163)
    assert hot.text == "\tlea    0x1(%rdi,%rdi,2),%rdi"
    assert [frame.function for frame in hot.source.inline_chain] == ["next_term", "collatz_steps"]
    assert (profile.threads[0].comm, profile.machine.hostname) == ("puzzles", "demo")
    assert [f.name for f in profile.stacks[0].functions][-2:] == ["start", "collatz_steps"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_survives_an_editor(encoding):
    text = "\r\n" + json.dumps(json.loads(VERSION_1.read_text()), indent=2, sort_keys=True)
    edited = io.BytesIO(text.replace("\n", "\r\n").encode(encoding))
    assert everything(cperf.load(edited)) == everything(cperf.load(VERSION_1))


def changed(change):
    document = json.loads(VERSION_1.read_text())
    change(document)
    return json.dumps(document).encode()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (VERSION_1.read_bytes()[:900], "damaged"),
        (gzip.compress(VERSION_1.read_bytes())[:-9], "cut short"),
        (b'{"a": 1}', "not a profile that cperf saved"),
        (b'{"a":' + b"[" * 100000, "damaged"),
        (pickle.dumps({"format": "cperf-profile"}), "not a perf.data recording"),
        (changed(lambda d: d.update(version=3)), "version 3.*upgrade cperf"),
        (changed(lambda d: d.pop("threads")), "'threads' is missing"),
        (changed(lambda d: d["functions"][0].update(binary=-1)), "no count"),
        (changed(lambda d: d["functions"][0].update(name=None)), "no str"),
        (changed(lambda d: d["functions"][0]["instructions"][0].__setitem__(2, [])), "add up"),
    ],
    ids=range(10),
)
def test_damage_is_refused(data, message):
    with pytest.raises(cperf.FormatError, match=message):
        cperf.load(io.BytesIO(data))


def test_filters_are_not_silently_ignored():
    with pytest.raises(cperf.UsageError, match="filtered by pid"):
        cperf.load(VERSION_1, pid=1)


def test_a_failed_save_leaves_the_old_file(three_to_one, tmp_path):
    path = Scene(three_to_one).hit("heavy").write(tmp_path / "perf.data")
    (tmp_path / "saved.json").write_text("old")
    with pytest.raises(cperf.ToolError):
        cperf.load(path, objdump="false").save(tmp_path / "saved.json")
    assert {p.name: p for p in tmp_path.iterdir()}.keys() == {"perf.data", "saved.json"}
    assert (tmp_path / "saved.json").read_text() == "old"


@pytest.mark.parametrize("name", ["x.html", "x.pb.gz", "x.speedscope.json"])
def test_a_suffix_of_another_format_is_refused(tmp_path, name):
    with pytest.raises(cperf.UsageError, match="stands for"):
        cperf.load(VERSION_1).save(tmp_path / name)
    assert list(tmp_path.iterdir()) == []


def test_null_for_an_instructions_text_is_no_traceback(tmp_path):
    newer = json.loads(cperf.load(VERSION_1).to_bytes())
    newer["instructions"]["text"][1] = None
    older = changed(lambda d: d["functions"][0]["instructions"][1].__setitem__(1, None))
    for data in json.dumps(newer).encode(), older:
        (tmp_path / "saved.json").write_bytes(data)
        assert "damaged" in error_of(
            "export", tmp_path / "saved.json", "-o", tmp_path / "a.lntprof"
        )


def test_lines_can_be_left_out(profile):
    assert profile.functions[0].instructions[0].source
    assert b"three_to_one.c" in profile.to_bytes()
    assert b"three_to_one.c" not in profile.to_bytes(source=False)


def test_lines_that_cannot_be_read_do_not_lose_the_rest(profile, monkeypatch):
    def fail(*_):
        raise cperf.ToolError("no addr2line")

    monkeypatch.setattr(cperf._core, "lines", fail)
    with pytest.warns(cperf.ProfileWarning, match="(not saved|inlined functions): no addr2line"):
        assert everything(pickle.loads(pickle.dumps(profile))) == everything(profile)
