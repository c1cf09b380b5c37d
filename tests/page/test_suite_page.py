import pytest

from support.suites import write_runs

NAMES = ".table .row .name"
MARKUP = "a/<b>x & y#z"


@pytest.fixture(scope="module")
def index(write, three_to_one, tmp_path_factory):
    top = tmp_path_factory.mktemp("suite")
    for name, heavy in ("same", 600), (MARKUP, 1400), ("slow", 1000):
        for side, count in ("base", 600), ("new", heavy):
            write_runs(top / side, name + ".data.{}", three_to_one, {"heavy": count, "light": 200})
    write_runs(top / "new", "fresh.data.{}", three_to_one, {"heavy": 5})
    return write("diff", top / "base", top / "new")


def test_the_index_has_a_row_for_each_benchmark(visit, index, expect):
    page = visit(index)
    expect(page.locator(NAMES)).to_have_text([MARKUP, "slow", "same"])
    expect(page.locator(".row .change")).to_have_text(["+100.0%", "+50.0%", "+0.0%"])
    expect(page.locator(".row .cause")).to_have_text(["heavy +133.3%", "heavy +66.7%", ""])
    expect(page.locator(".figure b")).to_have_text("+44.2%, regressed")
    expect(page.locator(".widespread")).to_contain_text("heavy regressed in 2 of the 3 benchmarks")
    expect(page.locator("h1")).to_have_text("base → new")
    page.fill("#search", "heavy")
    expect(page.locator(NAMES)).to_have_count(2)
    page.click("a.warning")
    expect(page.locator(".warnings")).to_have_text("Only the new build has fresh.")


def test_a_row_leads_to_its_diff_and_back(visit, index, expect):
    page = visit(index)
    page.locator(NAMES).first.click()
    expect(page.locator("h1")).to_contain_text("<b>x & y#z")
    expect(page.locator(NAMES)).to_have_text(["heavy", "light"])
    expect(page.locator(".pane")).to_contain_text("imul")
    page.click("h1 a")
    expect(page.locator(NAMES)).to_have_count(3)
    page.go_back()
    expect(page.locator(".pane")).to_contain_text("imul")


def test_a_faster_benchmark_names_the_function_that_got_slower(
    visit, write, expect, three_to_one, tmp_path
):
    for name in "one", "other":
        for side, heavy, light in ("base", 2000, 200), ("new", 1000, 400):
            counts = {"heavy": heavy, "light": light}
            write_runs(tmp_path / side, name + ".data.{}", three_to_one, counts)
    page = visit(write("diff", tmp_path / "base", tmp_path / "new"))
    expect(page.locator(".row .cause")).to_have_text(["heavy -50.0%; but light +100.0%"] * 2)
