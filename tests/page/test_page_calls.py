"""Callers and callees beside a function, and inlined and missing callers in the flame graph."""

import pytest

from support.stacks import inlined_calls


@pytest.fixture(scope="module")
def inlined(tmp_path_factory):
    return inlined_calls(tmp_path_factory.mktemp("inlined"))


def calls(page, title):
    return page.get_by_role("group", name=title, exact=True).locator("li")


def test_callers_and_callees_are_links_with_shares(visit, report, expect):
    page = visit(report, "#fn=looper")
    expect(calls(page, "Called by")).to_have_text(["100.00%main"])
    expect(calls(page, "Calls")).to_have_text(["29.41%leaf"])
    calls(page, "Called by").get_by_role("link").click()
    expect(page.locator(".pane h2")).to_have_text("main")
    expect(calls(page, "Calls")).to_have_text(["89.47%looper", "10.53%</script><b>x</b>"])
    page.keyboard.press("e")
    expect(calls(page, "Calls")).to_have_text(["75.00%rare", "25.00%looper"])


def test_a_recursive_call_counts_once(visit, write, program, tmp_path, expect):
    made = program.recording()
    program.sample(made, "main", "looper", "looper", "looper", "leaf", count=3)
    program.sample(made, "main", "looper")
    page = visit(write("export", made.write(tmp_path / "perf.data")), "#fn=looper")
    expect(calls(page, "Called by")).to_have_text(["100.00%main", "75.00%looper"])


def test_the_flame_graph_has_inlined_calls_and_marks_missing_ones(visit, write, inlined, expect):
    page = visit(write("export", inlined), "#view=flame")
    status = page.locator(".flame footer")
    for key, text in [
        ("ArrowDown", "66.67%"),
        ("ArrowLeft", "outer callers of these stacks are missing"),
        ("ArrowRight", "main"),
        ("ArrowDown", "outerinlined into main"),
        ("ArrowDown", "innerinlined into main"),
    ]:
        page.keyboard.press(key)
        expect(status).to_contain_text(text)
    page.keyboard.press("o")
    expect(page.locator(".pane h2")).to_have_text("main")
    calls(page, "Calls").get_by_role("link").click()
    expect(calls(page, "Called by")).to_have_text(["66.67%main", "33.33%[truncated]"])
    page.get_by_role("link", name="1 warning").click()
    expect(page.locator(".warnings")).to_contain_text("33% of the stacks are truncated")


def test_without_source_nothing_is_inlined(visit, write, inlined, expect):
    page = visit(write("export", inlined, "--no-source"), "#view=flame")
    for _ in range(2):
        page.keyboard.press("ArrowDown")
    expect(page.locator(".flame footer")).to_contain_text("leaf")


def test_the_legend_has_binaries_that_only_call(visit, write, program, tmp_path, expect):
    made = program.recording().mmap(0x7000_0000, 0x1000, "/absent/libcaller.so")
    made.sample(leaf := program.symbols["leaf"], chain=[leaf, 0x7000_0010])
    page = visit(write("export", made.write(tmp_path / "perf.data")), "#view=flame")
    expect(page.locator(".flame .legends > *")).to_have_text(["program 100.00%", "libcaller.so"])
