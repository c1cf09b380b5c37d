"""Which source text is shown, and where it is found."""

import grp
import hashlib
import os
import tempfile
import warnings
from pathlib import Path

import pytest

import cperf
from cperf.code.source_text import SourceText

TEXT = b"int one;\n\tint two;\nint three;\n"
CHECKSUM = hashlib.md5(TEXT).hexdigest()
BOM = b"\xef\xbb\xbf"
BUILT = 1_600_000_000


def write(path, text=TEXT, *, time=BUILT - 10, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text)
    path.chmod(mode)
    os.utime(path, (time, time))
    return str(path)


@pytest.fixture
def public():
    """pytest's own folders are private."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def test_lines_and_ranges(tmp_path):
    file = SourceText().file(write(tmp_path / "a.c"), None, BUILT)
    assert [file.line(number) for number in (0, 2, 4)] == ["", "int two;", ""]
    assert file.lines(-3, 2) == ["int one;", "        int two;"]
    assert file.lines(3, 9) == ["int three;"]
    assert (len(file), file.problem) == (3, None)


@pytest.mark.parametrize("compiled", [TEXT, BOM + TEXT.replace(b"\n", b"\r\n")])
@pytest.mark.parametrize("start", [b"", BOM])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_checksum_outlasts_a_new_time_line_ends_and_a_bom(tmp_path, compiled, start, line_end):
    path = write(tmp_path / "a.c", start + TEXT.replace(b"\n", line_end), time=BUILT + 99)
    file = SourceText().file(path, hashlib.md5(compiled).hexdigest(), BUILT)
    assert file.lines(1, 3) == ["int one;", "        int two;", "int three;"]


@pytest.mark.parametrize(
    ("checksum", "time", "cause"),
    [(CHECKSUM, BUILT - 10, "checksum shows"), (None, BUILT + 1, "newer than its binary")],
)
def test_changed_files_have_no_text_and_one_warning(tmp_path, checksum, time, cause):
    paths = [write(tmp_path / name, b"// new\n" + TEXT, time=time) for name in ("a.c", "b.c")]
    text = SourceText()
    with pytest.warns(cperf.ProfileWarning, match=f"a.c.*{cause}") as caught:
        files = [text.file(path, checksum, BUILT) for path in paths]
    assert len(caught) == 1
    assert [(file.line(1), file.lines(1, 9)) for file in files] == [("", [])] * 2
    assert cause in files[1].problem


def test_newer_file_in_a_named_folder_is_marked(tmp_path):
    path = write(tmp_path / "src/a.c", time=BUILT + 99)
    with pytest.warns(cperf.ProfileWarning, match="are marked"):
        file = SourceText(None, [tmp_path]).file(path, None, BUILT)
    assert file.line(1) == "[may have changed] int one;"


@pytest.mark.parametrize("checksum", [CHECKSUM, None])
def test_old_version_in_a_named_folder(tmp_path, checksum):
    edited = write(tmp_path / "work/src/a.c", b"// new\n" + TEXT, time=BUILT + 99)
    write(tmp_path / "old/src/a.c")
    assert SourceText(None, [tmp_path / "old"]).file(edited, checksum, BUILT).line(1) == "int one;"


def test_root_holds_copies_as_old_as_itself(tmp_path):
    write(tmp_path / "src/copied.c", time=BUILT + 100)
    write(tmp_path / "src/edited.c", time=BUILT + 200)
    os.utime(tmp_path, (BUILT + 99, BUILT + 99))
    text = SourceText(str(tmp_path))
    assert text.file("/src/copied.c", None, BUILT).line(1) == "int one;"
    with pytest.warns(cperf.ProfileWarning, match="edited.c is newer"):
        assert text.file("/src/edited.c", None, BUILT).line(1).startswith("[may have changed]")


def test_longest_tail_wins(tmp_path):
    write(tmp_path / "first/util.c", b"short")
    write(tmp_path / "second/util.c", b"short")
    write(tmp_path / "second/net/util.c", b"long")
    text = SourceText(None, [tmp_path / "first", tmp_path / "second"])
    assert text.file("/gone/build/../net/util.c").line(1) == "long"


def test_a_librarys_namesake_is_not_the_programs_file(tmp_path):
    write(tmp_path / "src/lib.rs")
    write(tmp_path / "src/main.rs")
    paths = ["/ci/job/7/app/src/main.rs", "/ci/job/7/app/src/lib.rs", "/crates/serde/src/lib.rs"]
    text = SourceText(None, [tmp_path], paths=paths)
    assert [text.file(path).line(1) for path in paths] == ["int one;", "int one;", ""]


def test_only_regular_files_are_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in str(tmp_path / "pipe"), str(tmp_path), "", "a\0b":
        assert SourceText(None, [tmp_path]).file(path).problem == "it was not found"


def shared(path, *folders, checksum=None):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        line = SourceText(None, folders, for_sharing=True).file(str(path), checksum).line(1)
    assert ["only its owner" in str(each.message) for each in caught] == [True] * (not line)
    return bool(line)


def test_private_files_are_shared_only_by_checksum_or_by_name(public):
    path = write(public / "src/a.c", mode=0o600)
    assert SourceText().file(path).line(1)
    assert not shared(path)
    assert shared(path, checksum=CHECKSUM)
    assert shared(path, public)
    (public / "sr").mkdir()
    assert not shared(path, public / "sr")


def test_private_folders_and_links_into_them(public):
    path = write(public / "home/src/a.c")
    (public / "src").mkdir()
    (public / "src/link.c").symlink_to(path)
    for folder in "home", "home/src", "src":
        (public / folder).chmod(0o755)
    assert shared(path)
    (public / "home").chmod(0o700)
    assert not shared(path)
    assert not shared(public / "src/link.c", public / "src")


@pytest.mark.parametrize("members", [[], ["a-colleague"]])
def test_a_group_counts_if_someone_else_is_in_it(public, monkeypatch, members):
    monkeypatch.setattr(grp, "getgrgid", lambda gid: grp.struct_group(("g", "", gid, members)))
    assert shared(write(public / "a.c", mode=0o640)) == bool(members)
