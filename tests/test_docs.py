"""The docs' examples run, and their links lead somewhere."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

import cperf
from support import perf
from support.tools import REPOSITORY, build, need, run

PAGES = [
    *(REPOSITORY / name for name in ("README.md", "CHANGELOG.md", "examples/README.md")),
    *sorted((REPOSITORY / "docs").rglob("*.md")),
]
# These set a checkout up, and test_packaging.py runs them.
SET_UP = re.compile(r"^(make|pip|git|cd|build/)", re.M)
# The parts of a session's output that hold on any machine, and with any gcc.
FINDINGS = [
    r"^.*, regressed$",
    r"^ +was .*",
    r"remark in the \w+ build: \w+ \w+",
    r"loop vectorized",
    r"(?<!in )add_scaled \(inlined\)$",
    r"^cperf: .* is up by .*",
    r"^exit status .*",
]
FIGURES = re.compile(r"[-+]?[\d.]+(?:%|x| [mµ]?s)")


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)
    return [block for block in found if not SET_UP.search(block)]


def commands(page, language):
    """Each command after a `$ `, with the output that is shown for it."""
    text = "".join(blocks(page, language))
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M)


def for_each(pages):
    names = [str(page.relative_to(REPOSITORY)) for page in pages]
    return pytest.mark.parametrize("page", pages, ids=names)


def pages_with(*languages):
    return for_each([page for page in PAGES if any(blocks(page, each) for each in languages)])


@pytest.fixture(autouse=True)
def cperf_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")


@pages_with("sh", "python")
def test_examples_run(page, tmp_path):
    """They may use ./bench, ./bench-new, and recordings of the first."""
    for name in "bench", "bench-new":
        # An optimized leaf has no frame, which would leave main out of its stacks.
        build(tmp_path / name, "three_to_one.c", "-O0")
    perf.record(tmp_path / "perf.data", tmp_path / "bench", options=["-g"])
    for name in "perf.data.old", "base.data.1", "new.data.1":
        shutil.copy(tmp_path / "perf.data", tmp_path / name)
    run(sys.executable, "-c", "\n".join(blocks(page, "python")), cwd=tmp_path)
    run("bash", "-euo", "pipefail", "-c", "\n".join(blocks(page, "sh")), cwd=tmp_path)


@pages_with("console")
def test_shown_output_is_real(page):
    for command, shown in commands(page, "console"):
        output = run("bash", "-c", command, cwd=REPOSITORY)
        assert output.replace(" $1,%", " %") == shown  # Newer objdumps spell out a shift by one.


def findings(output):
    return {FIGURES.sub("N", each) for each in re.findall("|".join(FINDINGS), output, re.M)}


@pages_with("shell-session")
def test_sessions_find_what_they_show(page, tmp_path):
    """These record programs, so their figures and instructions differ from run to run."""
    need("perf")
    need("gcc")
    (tmp_path / "examples").symlink_to(REPOSITORY / "examples")
    session = commands(page, "shell-session")
    assert any(findings(shown) for _, shown in session)
    for command, shown in session:
        quicker = command.replace("cperf compare", "cperf compare --runs 6")
        output = run("bash", "-c", f"exec 2>&1; {quicker}", cwd=tmp_path)
        assert findings(shown) <= findings(output), output


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@for_each(PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_every_public_name_is_in_the_manual():
    words = re.findall(r"\w+", (REPOSITORY / "docs" / "python.md").read_text())
    assert set(cperf.__all__) <= set(words)
