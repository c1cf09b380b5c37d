"""Where binaries and debug files are looked for, and what is turned down."""

import os
import shutil

import pytest

import cperf
from support.checks import assert_like_perf, assert_objdumps_text, counts, record_user, rows_of
from support.sampled import (
    THREE_TO_ONE,
    build_impostor,
    build_text,
    copy_to,
    id_path,
    load_with_warning,
    only_on_path,
    sampled,
    spy,
    under,
)
from support.tools import build, need, run, script

RECORDED = "/opt/app/program"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def split(whole, stripped, debug, link=True):
    debug.parent.mkdir(parents=True, exist_ok=True)
    stripped.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", whole, debug)
    run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug}"] * link, whole, stripped)
    return stripped


def assert_fully_named(profile, whole):
    assert counts(profile) == THREE_TO_ONE
    assert profile.binaries[0].problem is None
    assert_objdumps_text(rows_of(profile.functions), whole)
    assert profile.function("heavy").instructions[0].source.file.endswith("three_to_one.c")


def assert_only_bounded(profile):
    assert [function.name[:4] for function in profile.functions] == ["sub_", "sub_"]
    assert "is stripped" in profile.binaries[0].problem


def test_order_is_root_then_recorded_path_then_cache(tmp_path, three_to_one, cache):
    program = copy_to(tmp_path / "program", three_to_one)
    root, log = tmp_path / "root", tmp_path / "log"
    places = [copy_to(under(root, program), program), program]
    places.append(copy_to(id_path(cache, program, "/elf"), program))
    recording = sampled(program).write(tmp_path / "perf.data")
    nm = spy(tmp_path / "spy", "nm", log)
    impostor = build_impostor(tmp_path / "impostor")
    for place in places:
        assert counts(cperf.load(recording, root=root, nm=nm)) == THREE_TO_ONE
        assert log.read_text().split()[-1] == str(place)
        shutil.copy(impostor, place)
    assert counts(load_with_warning(recording, "has build id", root=root)) == {"[unknown]": 4}


@pytest.mark.parametrize("fate", ["deleted", "rebuilt"])
def test_perfs_own_cache_has_the_binary(tmp_path, three_to_one, cache, fate):
    program = copy_to(tmp_path / "program", three_to_one)
    recording = record_user(tmp_path, program, 20)
    run("perf", "--buildid-dir", cache, "buildid-cache", "--add", program)
    before = cperf.load(recording)
    assert_like_perf(before, recording, program)
    program.unlink()
    if fate == "rebuilt":
        build_impostor(program)
    after = cperf.load(recording)
    assert counts(after, "program") == counts(before, "program")
    assert_objdumps_text(rows_of([after.function("heavy")]), three_to_one)


@pytest.mark.parametrize("leaf", ["/elf", ""])
def test_cache_is_in_the_home_folder(tmp_path, monkeypatch, three_to_one, leaf):
    monkeypatch.delenv("PERF_BUILDID_DIR")
    monkeypatch.setenv("HOME", str(tmp_path))
    copy_to(id_path(tmp_path / ".debug", three_to_one, leaf), three_to_one)
    recording = sampled(three_to_one, path=RECORDED).write(tmp_path / "perf.data")
    assert_fully_named(cperf.load(recording), three_to_one)


def test_file_that_was_deleted_and_put_back(tmp_path, three_to_one):
    recording = sampled(three_to_one, path=f"{three_to_one} (deleted)")
    assert counts(cperf.load(recording.write(tmp_path / "perf.data"))) == THREE_TO_ONE


@pytest.mark.parametrize("style", ["sha1", "none"])
@pytest.mark.parametrize(
    "place",
    ["root/opt/app", "root/opt/app/.debug", "root/usr/lib/debug/opt/app", "more", "more/opt/app"],
)
def test_debuglink(tmp_path, place, style):
    whole = build(tmp_path / "whole", "three_to_one.c", f"-Wl,--build-id={style}")
    debug = tmp_path / place / "linked.dbg"
    (tmp_path / "more").mkdir(exist_ok=True)
    stripped = split(whole, under(tmp_path / "root", RECORDED), debug)
    recording = sampled(stripped, names=whole, path=RECORDED).write(tmp_path / "perf.data")
    options = {"root": tmp_path / "root", "debug_dirs": [tmp_path / "more"]}
    assert_fully_named(cperf.load(recording, **options), whole)

    impostor = build_impostor(tmp_path / "impostor", f"-Wl,--build-id={style}")
    run("objcopy", "--only-keep-debug", impostor, debug)
    assert_only_bounded(cperf.load(recording, **options))


@pytest.mark.parametrize("nm", ["nm", "llvm-nm"])
@pytest.mark.parametrize("folder", ["root/usr/lib/debug", "more"])
def test_debug_file_by_build_id(tmp_path, three_to_one, folder, nm):
    need(nm)
    debug = id_path(tmp_path / folder, three_to_one, ".debug")
    stripped = split(three_to_one, under(tmp_path / "root", RECORDED), debug, link=False)
    (tmp_path / "more").mkdir(exist_ok=True)
    recording = sampled(stripped, names=three_to_one, path=RECORDED).write(tmp_path / "perf.data")
    options = {"root": tmp_path / "root", "debug_dirs": tmp_path / "more", "nm": nm}
    assert_fully_named(cperf.load(recording, **options), three_to_one)
    build_impostor(debug)
    assert_only_bounded(cperf.load(recording, **options))


def test_systems_debug_folder(tmp_path):
    libc = os.path.realpath(run("gcc", "-print-file-name=libc.so.6").strip())
    debug = id_path(tmp_path / "/usr/lib/debug", libc, ".debug")
    if not debug.exists():
        pytest.skip("libc6-dbg is not installed")
    recording = sampled(libc, {"_int_malloc": 2, "free": 1}, names=debug)
    profile = cperf.load(recording.write(tmp_path / "perf.data"))
    assert counts(profile) == {"_int_malloc": 2, "free": 1}
    assert profile.function("_int_malloc").instructions[0].source.file.endswith("malloc.c")


def test_partly_stripped_binary_follows_its_link(tmp_path):
    text = "__attribute__((used)) static int local(int x) { return x * 5; } int main(void) {}"
    whole = build_text(tmp_path / "whole", text)
    program, debug = tmp_path / "program", tmp_path / "program.dbg"
    run("objcopy", "--only-keep-debug", whole, debug)
    run("objcopy", "-g", "--discard-all", f"--add-gnu-debuglink={debug}", whole, program)
    recording = sampled(program, {"local": 1}, names=whole).write(tmp_path / "perf.data")
    assert counts(cperf.load(recording)) == {"local": 1}
    debug.unlink()
    assert "has no symbols for some" in cperf.load(recording).binaries[0].problem


def test_debug_folder_must_exist(tmp_path, three_to_one):
    recording = sampled(three_to_one).write(tmp_path / "perf.data")
    with pytest.raises(FileNotFoundError, match="debug folder"):
        cperf.load(recording, debug_dirs=[tmp_path / "mistyped"])


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_only_regular_files_are_opened(tmp_path, three_to_one, cache, make):
    """Opening a FIFO that has no writer would block."""
    debug = tmp_path / "program.dbg"
    program = split(three_to_one, tmp_path / "program", debug)
    recording = sampled(program, names=three_to_one).write(tmp_path / "perf.data")
    cached = id_path(cache, program, "/elf")
    cached.parent.mkdir(parents=True)
    debug.unlink()
    make(debug)
    make(cached)
    profile = cperf.load(recording)
    assert_only_bounded(profile)
    assert profile.functions[0].instructions[0].source is None
    program.unlink()
    make(program)
    load_with_warning(recording, "program is not a regular file")


def test_tools_get_the_c_locale_and_no_debuginfod(tmp_path, monkeypatch, three_to_one):
    recording = sampled(three_to_one).write(tmp_path / "perf.data")
    log = tmp_path / "log"
    tools = {name: need(name) for name in ("nm", "objdump")}
    folder = only_on_path(tmp_path / "bin", monkeypatch)
    for name, real in tools.items():
        note = f'echo "{name} $LC_ALL ${{DEBUGINFOD_URLS-unset}}" >> {log}'
        script(folder / name, f'{note}\nexec {real} "$@"')
    monkeypatch.setenv("DEBUGINFOD_URLS", (tmp_path / "server").as_uri())
    monkeypatch.setenv("LC_ALL", "POSIX")
    assert cperf.load(recording).function("heavy").instructions[0].source
    assert set(log.read_text().splitlines()) == {f"{name} C unset" for name in tools}
