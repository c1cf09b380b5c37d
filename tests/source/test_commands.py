"""Source text in what annotate prints, and in pages."""

import base64
import os
import re
import time
import zlib

import pytest

from support.chains import load_main
from support.command import cperf_command, error_of
from support.tools import build

TEXT = "int main(int n, char **words)\n{ return n * n; /* as compiled */ }\n"


def record(folder, compiler):
    """It all happened an hour ago."""
    folder.mkdir(exist_ok=True)
    (folder / "app.c").write_text(TEXT)
    build(folder / "app", folder / "app.c", "-gdwarf-5", compiler=compiler)
    for name, age in ("app.c", 3601), ("app", 3600):
        os.utime(folder / name, (time.time() - age,) * 2)
    load_main(folder / "app")
    return folder / "perf.data"


def annotate(recording, *options):
    return cperf_command("annotate", recording, "main", "--source", *options)


def page_data(recording, *options):
    page = cperf_command("export", recording, "--format", "html", *options).stdout
    packed = re.findall(r"e[FJN][A-Za-z0-9+/=]{100,}", page)
    data = b"".join(zlib.decompress(base64.b64decode(part)) for part in packed).decode()
    assert '/app.c"' in data
    return data


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize(("compiler", "cause"), [("gcc", "newer than"), ("clang", "checksum")])
def test_edited_after_the_run(tmp_path, compiler, cause, saved):
    profile = record(tmp_path, compiler)
    if saved:
        cperf_command("export", profile, "--source", "-o", profile := tmp_path / "saved.json")
    assert "as compiled" in annotate(profile).stdout
    (tmp_path / "app.c").write_text("\n// written later\n" + TEXT)
    result = annotate(profile)
    assert "app.c:2\n" in result.stdout
    assert "written later" not in result.stdout
    (warning,) = result.stderr.splitlines()
    assert cause in warning


def test_checked_out_again(tmp_path):
    recording = record(tmp_path, "clang")
    (tmp_path / "app.c").write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    result = annotate(recording)
    assert ("as compiled" in result.stdout, result.stderr) == (True, "")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_moved(tmp_path, compiler):
    recording = record(tmp_path / "built", compiler)
    (tmp_path / "built/app.c").rename(tmp_path / "app.c")
    assert "as compiled" not in annotate(recording).stdout
    assert "app.c:2  { return" in annotate(recording, "--source-dirs", tmp_path).stdout


def test_no_such_folder(tmp_path):
    assert "no folder" in error_of("annotate", "--source-dirs", tmp_path / "typo")


@pytest.mark.parametrize(("compiler", "has_checksum"), [("gcc", False), ("clang", True)])
def test_private_file_in_a_page(tmp_path, compiler, has_checksum):
    recording = record(tmp_path, compiler)
    (tmp_path / "app.c").chmod(0o600)
    assert ("as compiled" in page_data(recording)) == has_checksum
    assert "as compiled" in page_data(recording, "--source-dirs", tmp_path)
    assert "as compiled" in annotate(recording).stdout
