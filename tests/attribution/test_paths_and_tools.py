"""Odd paths, the binary cache root, and tools that are missing or fail."""

import os

import pytest

import cperf
from support.checks import counts, perf_samples, record_user
from support.sampled import THREE_TO_ONE, blind, copy_to, only_on_path, sampled, under
from support.tools import build, need, script

ODD_NAMES = [
    "two words",
    'it\'s "quoted"',
    "$(touch pwned)`touch pwned`;touch pwned",
    "-o",
    "@options",
    "100%s",
    "line\nbreak",
    os.fsdecode(b"caf\xe9\xff"),
]


@pytest.fixture
def recording(tmp_path, three_to_one):
    return sampled(three_to_one).write(tmp_path / "perf.data")


@pytest.mark.parametrize("name", ODD_NAMES, ids=ascii)
def test_odd_names_for_everything(tmp_path, monkeypatch, three_to_one, recording, name):
    expected = cperf.importPerf(recording)
    monkeypatch.chdir(copy_to(tmp_path / "work" / name / name / name, three_to_one).parents[2])
    data = sampled(three_to_one, path=f"/{name}/{name}").write(tmp_path / "work" / name / "data")
    wrapper = blind(tmp_path / name, "objdump")
    relative = os.path.join(name, data.name)
    assert cperf.importPerf(relative, binaryCacheRoot=name) == expected
    assert cperf.importPerf(os.fsencode(relative), "nm", wrapper, os.fsencode(name)) == expected
    heavy = cperf.load(relative, root=name).function("heavy")
    assert (heavy.binary.name, heavy.binary.path) == (name, f"/{name}/{name}")
    assert heavy.instructions[0].source.file.endswith("three_to_one.c")
    assert not list(tmp_path.rglob("pwned"))


def test_odd_path_recorded_live(tmp_path, three_to_one):
    program = copy_to(tmp_path / "a 'b' $(c)" / os.fsdecode(b"-\xff x"), three_to_one)
    recording = record_user(tmp_path, program, 20)
    heavy = sum(sample.symbol == "heavy" for sample in perf_samples(recording))
    assert counts(cperf.load(recording), program.name)["heavy"] == heavy


@pytest.mark.parametrize(
    "spelling", ["{}/root", "{}/root/", "root", "./root//", "link", "root/x/.."]
)
@pytest.mark.parametrize("with_id", [False, True])
def test_spellings_of_the_root(tmp_path, monkeypatch, three_to_one, spelling, with_id):
    copy_to(under(tmp_path / "root", "/x/program"), three_to_one)
    (tmp_path / "link").symlink_to("root")
    path = sampled(three_to_one, path="/x/program", with_id=with_id).write(tmp_path / "perf.data")
    monkeypatch.chdir(tmp_path)
    profile = cperf.load(path, root=spelling.format(tmp_path))
    monkeypatch.chdir("/")
    assert counts(profile) == THREE_TO_ONE
    assert profile.function("heavy").instructions[0].source


def test_root_that_is_no_folder(tmp_path, recording):
    with pytest.raises(FileNotFoundError, match=r"binary cache root.*mistyped"):
        cperf.importPerf(recording, binaryCacheRoot=tmp_path / "mistyped")
    with pytest.raises(NotADirectoryError, match="binary cache root"):
        cperf.load(recording, root=recording)


@pytest.mark.parametrize("tool", ["nm", "objdump"])
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("echo out of licences >&2; exit 3", "status 3: out of licences"),
        ("kill -TERM $$", "signal 15"),
        ("true", "printed no"),
        ("echo nonsense", "printed no"),
    ],
)
def test_named_tool_fails(tmp_path, recording, tool, body, cause):
    with pytest.raises(cperf.ToolError, match=f"three_to_one: .*stand-in .*{cause}"):
        cperf.importPerf(recording, **{tool: script(tmp_path / "stand-in", body)})


@pytest.mark.parametrize("tool", ["nm", "objdump"])
@pytest.mark.parametrize(
    ("name", "cause"), [("no-such-tool", "not on PATH"), ("/no/such/tool", "No such file")]
)
def test_named_tool_is_missing(recording, tool, name, cause):
    with pytest.raises(cperf.ToolError, match=f"cannot run {name}: .*{cause}"):
        cperf.importPerf(recording, **{tool: name})


@pytest.mark.parametrize(("present", "absent"), [("nm", "objdump"), ("objdump", "nm")])
def test_default_tool_is_missing(tmp_path, monkeypatch, recording, present, absent):
    only_on_path(tmp_path / "bin", monkeypatch, present)
    with pytest.raises(cperf.ToolError, match=f"cannot run {absent}: .*package binutils"):
        cperf.importPerf(recording)


def test_named_objdump_is_for_another_architecture(tmp_path):
    program = build(tmp_path / "program", "three_to_one.c", compiler="riscv64-linux-gnu-gcc")
    recording = sampled(program).write(tmp_path / "perf.data")
    need("s390x-linux-gnu-objdump")
    with pytest.raises(cperf.ToolError, match=r"s390x.*architecture needs riscv64-linux-gnu-objd"):
        cperf.importPerf(recording, objdump="s390x-linux-gnu-objdump")


def test_command_line_is_split_but_not_expanded(tmp_path, recording):
    log = tmp_path / "log"
    tool = script(tmp_path / "my tool", f'printf "%s|" "$1" "$2" > {log}; shift 2; exec "$@"')
    line = f"'{tool}' \"$HOME; x\" a\\ * objdump"
    assert cperf.importPerf(recording, objdump=line) == cperf.importPerf(recording)
    assert log.read_text() == "$HOME; x|a *|"
