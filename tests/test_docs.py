"""The docs' examples run, and their links lead somewhere."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from support import perf
from support.tools import REPOSITORY, build, run

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
# These set a checkout up, and test_packaging.py runs them.
SET_UP = re.compile(r"^(make|pip|git|cd|build/)", re.M)


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)
    return [block for block in found if not SET_UP.search(block)]


def pages_with(*languages):
    chosen = [page for page in PAGES if any(blocks(page, language) for language in languages)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def cperf_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")


@pages_with("sh", "python")
def test_examples_run(page, tmp_path):
    """They may use ./bench, ./bench-new, and recordings of the first."""
    for name in "bench", "bench-new":
        build(tmp_path / name, "three_to_one.c", "-fno-omit-frame-pointer")
    perf.record(tmp_path / "perf.data", tmp_path / "bench", options=["-g"])
    for name in "perf.data.old", "base.data.1", "new.data.1":
        shutil.copy(tmp_path / "perf.data", tmp_path / name)
    run(sys.executable, "-c", "\n".join(blocks(page, "python")), cwd=tmp_path)
    run("bash", "-euo", "pipefail", "-c", "\n".join(blocks(page, "sh")), cwd=tmp_path)


@pages_with("console")
def test_shown_output_is_real(page):
    for block in blocks(page, "console"):
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
            assert run("bash", "-c", command, cwd=REPOSITORY) == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
