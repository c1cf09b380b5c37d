import shutil

import pytest

import cperf
from support import perf
from support.command import cperf_command, error_of
from support.scenes import BASE, Scene, counts, symbols
from support.tools import build, run
from support.writer import KERNEL, Recording


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_debug_files_come_too(tmp_path, build_id):
    folder = tmp_path / "bin"
    folder.mkdir()
    program = build(folder / "app", "three_to_one.c", f"-Wl,--build-id={build_id}")
    path = Scene(program).hit("heavy").write(tmp_path / "perf.data")
    run("objcopy", "--only-keep-debug", program, folder / "app.debug")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={folder}/app.debug", program)
    cperf_command("archive", path, tmp_path / "root", "--root", "/")
    shutil.rmtree(folder)
    heavy = cperf.load(path, root=tmp_path / "root").function("heavy")
    assert heavy.instructions[0].source.line == 6


def test_one_root_serves_two_builds_of_one_path(tmp_path):
    for name in "first", "second":
        build(tmp_path / name, "three_to_one.c", f"-Dheavy={name}")
        shutil.copy(tmp_path / name, tmp_path / "app")
        recording = Recording().map_binary(tmp_path / "app", base=BASE)
        recording.sample(BASE + symbols(tmp_path / name)[name]).write(tmp_path / f"{name}.data")
        cperf_command("archive", tmp_path / f"{name}.data", tmp_path / "root")
    (tmp_path / "app").unlink()
    for name in "first", "second":
        profile = cperf.load(tmp_path / f"{name}.data", root=tmp_path / "root")
        assert counts(profile.functions) == {name: 1}


@pytest.mark.parametrize("trick", ["dots", "link"])
@pytest.mark.parametrize("with_id", [True, False])
def test_a_recorded_path_cannot_lead_outside(three_to_one, tmp_path, trick, with_id):
    root, outside = tmp_path / "deep" / "root", tmp_path / "outside"
    root.mkdir(parents=True)
    outside.mkdir()
    program = shutil.copy(three_to_one, tmp_path / "app")
    recorded = f"/../..{program}" if trick == "dots" else program
    if trick == "link":
        (root / program.parts[1]).symlink_to(outside)
    recording = Recording().map_binary(program, path=recorded, base=BASE, with_id=with_id)
    path = recording.sample(BASE + symbols(program)["heavy"]).write(tmp_path / "perf.data")
    before = files_in(tmp_path)
    if with_id:
        cperf_command("archive", path, root)
    else:
        assert "no build id" in error_of("archive", path, root)
    assert files_in(tmp_path) - before == files_in(root)
    if with_id:
        program.unlink()
        assert counts(cperf.load(path, root=root).functions) == {"heavy": 1}


def test_the_kernels_symbols_are_kept_private(tmp_path):
    path = perf.record(tmp_path / "perf.data", "dd", "if=/dev/zero", "of=/dev/null", "count=200000")
    if any(b.name == "[kernel]" and b.problem for b in cperf.load(path).binaries):
        pytest.skip("the kernel hides its symbols")
    cperf_command("archive", path, tmp_path / "root")
    (copy,) = (tmp_path / "root").glob(".build-id/*/*/kallsyms")
    assert copy.stat().st_mode & 0o777 == 0o600
    assert " T _stext\n" in copy.read_text()


def test_a_modules_list_of_symbols_is_kept_as_the_kernels(tmp_path):
    start, module = 0xFFFFFFFF81000000, 0xFFFFFFFFC0000000
    (tmp_path / "list").write_text(f"{start:x} T _text\n{module:x} t play\t[snd]\n")
    recording = Recording().list_build_id("[kernel.kallsyms]", "ab" * 20, KERNEL)
    recording.mmap(start, 4096, "[kernel.kallsyms]_text", offset=start, pid=-1, mode=KERNEL)
    recording.mmap(module, 4096, "/lib/modules/snd.ko", pid=-1, mode=KERNEL)
    path = recording.sample(start, mode=KERNEL).sample(module, mode=KERNEL).write(tmp_path / "d")
    cperf_command("archive", path, tmp_path / "root", "--kallsyms", tmp_path / "list")
    (copy,) = files_in(tmp_path / "root")
    assert (copy.name, copy.stat().st_mode & 0o777) == ("kallsyms", 0o600)
    assert "play" in counts(cperf.load(path, root=tmp_path / "root").functions)


def test_another_recordings_jit_map_is_not_replaced(tmp_path):
    path = Recording().mmap(4096, 4096, "//anon").sample(4096).write(tmp_path / "perf.data")
    (tmp_path / "tmp").mkdir()
    arguments = "archive", path, tmp_path / "root", "--root", tmp_path
    (tmp_path / "tmp" / "perf-100.map").write_text("1000 10 first\n")
    cperf_command(*arguments)
    (tmp_path / "tmp" / "perf-100.map").write_text("1000 10 second\n")
    assert "has another file there" in error_of(*arguments)
    assert counts(cperf.load(path, root=tmp_path / "root").functions) == {"first": 1}
