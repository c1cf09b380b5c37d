"""What `archive` copies for source lines: the parts of debug information, and source files."""

import shutil

import pytest

import cperf
from support.chains import CHAIN, chains
from support.command import cperf_command
from support.sampled import copy_to, sampled
from support.tools import PROGRAMS, build, run


@pytest.fixture
def folder(tmp_path):
    copy_to(tmp_path / "build" / "inlined.c", PROGRAMS / "inlined.c")
    return tmp_path / "build"


def archived(folder, name, *options):
    path = sampled(folder / "app", {"main": 1}).write(folder.with_name(f"{name}.data"))
    return path, cperf_command("archive", path, folder.with_name("root"), *options)


@pytest.mark.parametrize("form", ["dwo", "dwp", "dwz"])
def test_parts_of_debug_information(tmp_path, folder, form):
    options = ["-gdwarf-4"] + ["-gsplit-dwarf"] * (form != "dwz")
    build(folder / "app", folder / "inlined.c", *options)
    if form == "dwp":
        (part,) = folder.glob("*.dwo")
        run("llvm-dwp", part, "-o", folder / "app.dwp")
        part.unlink()
    if form == "dwz":
        other = build(folder / "other", folder / "inlined.c", *options, "-O1")
        run("dwz", "-m", folder / "common.debug", folder / "app", other)
    path, result = archived(folder, "perf")
    assert len(result.stdout.splitlines()) == 2
    shutil.rmtree(folder)
    assert CHAIN in chains(cperf.load(path, root=tmp_path / "root").function("main"))


def annotated(path):
    result = cperf_command(
        "annotate", "-i", path, "main", "--source", "--root", path.with_name("root")
    )
    return result.stdout + result.stderr


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_sources_come_on_request(folder, build_id):
    build(folder / "app", folder / "inlined.c", f"-Wl,--build-id={build_id}")
    assert "inlined.c" not in archived(folder, "perf")[1].stdout
    path, _ = archived(folder, "perf", "--source-dirs", folder)
    shutil.rmtree(folder)
    text = annotated(path)
    assert "/* in step */" in text
    assert "changed" not in text


def test_each_build_keeps_its_own_text(folder):
    source, paths = folder / "inlined.c", {}
    for name in "first", "second":
        source.write_text((PROGRAMS / "inlined.c").read_text().replace("in step", name))
        build(folder / "app", source, f"-Dstep={name}")
        paths[name], _ = archived(folder, name, "--source-dirs", folder)
    shutil.rmtree(folder)
    for name, path in paths.items():
        assert f"/* {name} */" in annotated(path)


def test_a_private_source_is_left_out_unless_its_folder_is_named(folder):
    build(folder / "app", folder / "inlined.c")
    (folder / "inlined.c").chmod(0o600)
    _, result = archived(folder, "perf", "--sources")
    assert "inlined.c" not in result.stdout
    assert "only its owner can read" in result.stderr
