"""The page shows executions and iterations whenever the recording has them."""

import re

import pytest

from support.branches import Trace


@pytest.fixture(scope="module")
def stepped(write, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stepped")
    return write("export", Trace(folder).windows(cost=lambda _: 1).write(folder / "perf.data"))


def test_loops_have_iterations_and_listings_executions(visit, stepped, expect):
    page = visit(stepped, "#by=loop")
    first = page.locator(".table .row").first
    expect(first).to_contain_text("lengthy")
    expect(first.locator(".iterations")).to_have_text("~200")
    first.click()
    expect(page.locator(".part")).to_contain_text(re.compile(r"per entry\d cycles per iteration"))
    # Three trips, each in 31 windows.
    jump = page.locator(".pane .row", has_text="99.5%")
    expect(jump.locator(".executions")).to_have_text("18,600")
    expect(jump.locator(".taken")).to_be_visible()
    expect(page.locator(".pane footer")).to_contain_text("18,600 executions")


def test_other_recordings_have_no_such_columns(visit, report, expect):
    page = visit(report, "#by=loop")
    expect(page.locator(".iterations")).to_have_count(0)
    page.locator(".table .row").first.click()
    expect(page.locator(".pane .head .address")).to_be_visible()
    expect(page.locator(".pane .head .executions")).to_be_hidden()
