import re

import pytest

from support.rebuilt import CALLED, INLINED, lost_vectors, stack_runs

NAMES = ".table .row .name"


@pytest.fixture(scope="module")
def runs(program, make_program, tmp_path_factory):
    """looper gains an instruction and doubles, leaf halves, and the rest stay as they were."""
    folder = tmp_path_factory.mktemp("runs")
    sides = []
    for built, looper, leaf in (program, 400, 400), (make_program(extra="^ 85"), 800, 200):
        sides.append([])
        for run in range(4):
            made = built.recording("cpu-clock", "page-faults")
            for name, count in ("looper", looper), ("leaf", leaf), (built.MARKUP, 100), ("rare", 1):
                built.sample(made, name, count=count + run, period=1000)
            built.sample(made, "main", event=1)
            sides[-1].append(made.write(folder / f"{len(sides)}.{run}.data"))
    return sides


@pytest.fixture(scope="module")
def comparison(write, runs):
    return write("diff", *runs[0], "--vs", *runs[1])


def test_changes_with_noise_greyed_out(visit, comparison, program, expect):
    page = visit(comparison)
    expect(page.locator(NAMES)).to_have_count(4)
    expect(page.locator(NAMES)).to_contain_text(["looper", "leaf", program.MARKUP])
    expect(page.locator(".row .verdict")).to_have_text(
        ["▲ regressed", "▼ improved", "noise", "noise"]
    )
    expect(page.locator(".row .change")).to_have_text(["+99.6%", "-49.8%", "+0.0%", "+0.0%"])
    expect(page.locator(".conclusion")).to_contain_text("1 regression and 1 improvement")
    colors = page.locator(NAMES).evaluate_all("all => all.map(e => getComputedStyle(e).color)")
    assert colors[0] == colors[1] != colors[2] == colors[3]
    page.keyboard.press("e")
    expect(page.locator(NAMES)).to_have_text(["main"])


def test_intervals_lie_on_their_side_of_no_change(visit, comparison):
    page = visit(comparison)
    axis = page.locator(".axis").first.bounding_box()
    middle = axis["x"] + axis["width"] / 2
    boxes = [whisker.bounding_box() for whisker in page.locator(".whisker").all()]
    sides = [(box["x"] > middle, box["x"] + box["width"] > middle) for box in boxes]
    assert sides == [(True, True), (False, False), (False, True), (False, True)]


def test_listings_side_by_side(visit, comparison, program, expect):
    page = visit(comparison, "#")
    expect(page.locator(".pane")).to_be_hidden()
    page.locator(NAMES).first.click()
    expect(page).to_have_url(re.compile("#fn=looper$"))
    page.reload()
    expect(page.locator(".pane .row .side:first-child .address")).to_have_text(
        [f"{address:x}" for address in program.code("looper")]
    )
    expect(page.locator(".row.added")).to_contain_text([re.compile("xor|eor")])
    expect(page.locator(".row.same", has_text="<leaf>").locator(".text")).to_have_count(2)
    expect(page.locator(".pane [aria-selected=true] .bar")).to_have_text(["402 µs", "802 µs"])


def test_cold_noise_has_a_listing_only_when_asked_for(visit, write, comparison, runs, expect):
    page = visit(comparison, "#fn=rare+(program)")
    expect(page.locator(".note")).to_contain_text("--function")
    page = visit(write("diff", *runs[0], "--vs", *runs[1], "--function", "rare"))
    expect(page.locator(".pane .row").last).to_contain_text("ret")


def test_single_saved_runs_get_no_verdict(visit, write, runs, expect):
    saved = [write("export", side[0], name="saved.json") for side in runs]
    page = visit(write("diff", *saved), "#fn=looper")
    expect(page.locator(".about")).to_contain_text("higher?")
    expect(page.locator(".conclusion")).to_contain_text("only one run")
    expect(page.locator(".pane")).to_contain_text("<leaf>")
    page.keyboard.press("2")
    expect(page.locator(".overview")).to_contain_text(str(saved[1]))


def test_a_function_that_came(visit, write, program, runs, recording, expect):
    page = visit(write("diff", runs[0][0], recording))
    page.locator(".table .row", has_text="libgone").click()
    expect(page.locator(".about b")).to_have_text("new")
    expect(page.locator(".row.added .text")).to_have_text(["(no code)"])


@pytest.fixture(scope="module")
def loops(write, tmp_path_factory):
    """The loop that changed is not the hottest."""
    folder = tmp_path_factory.mktemp("loops")
    base, new = lost_vectors(folder, {"first": 9000})
    return write("diff", *base, "--vs", *new, "--source-dirs", folder)


def test_it_opens_on_the_changed_loop_with_its_source_and_arrows(visit, loops, expect):
    page = visit(loops)
    expect(page.locator(".findings b")).to_contain_text("loop at k.c:8, in scale (inlined)")
    expect(page.locator(".findings li")).to_have_text(["was 128-bit vector code, now scalar"])
    expect(page.locator(".excerpt")).to_contain_text(["a[i] = b[i] * factor;"])
    expect(page.locator(".pane .rows")).not_to_contain_text("imul")
    for side in 0, 1:  # Each side's arrow goes from the loop's last row to its first.
        arrow = page.locator(".arrows .back").nth(side).bounding_box()
        gutter = page.locator(".pane .row").first.locator(".gutter").nth(side).bounding_box()
        assert gutter["x"] <= arrow["x"] < gutter["x"] + gutter["width"]
        assert abs(arrow["y"] - gutter["y"]) < 10 < arrow["height"]


def test_the_whole_function_opens_on_the_largest_change(visit, loops, expect):
    page = visit(loops)
    page.get_by_label("Loop").select_option(label="the whole function")
    expect(page.locator(".pane [aria-selected=true]")).to_contain_text("mulss")
    expect(page.locator(".pane footer")).to_contain_text(re.compile("Change 1 of .*factor;"))
    page.locator(".findings a").click()
    expect(page.locator(".findings li")).to_have_count(1)


COLOR_AT = """([x, depth]) => {
  const canvas = document.querySelector(".flame canvas");
  const copy = new OffscreenCanvas(1, 1).getContext("2d");
  copy.drawImage(canvas, -Math.round(x * canvas.width), -22 * depth - 1);
  return [...copy.getImageData(0, 0, 1, 1).data];
}"""


def test_the_flame_graph_is_coloured_by_change(visit, write, tmp_path, expect):
    """Across it lie emit > copy, emit > wrapper > copy, and parse > copy."""
    stacks = "main emit copy", "main emit wrapper copy", "main parse copy"
    base = stack_runs(tmp_path / "a", dict(zip(stacks, (3000, 3000, 1000), strict=True)), CALLED)
    new = stack_runs(tmp_path / "b", dict(zip(stacks, (3000, 1000, 5000), strict=True)), INLINED)
    page = visit(write("diff", *base, "--vs", *new, "--stacks"))
    expect(page.locator(".findings")).to_contain_text("called from parse: 1.00 µs to 5.00 µs")
    page.keyboard.press("2")

    def tones():
        colors = [page.evaluate(COLOR_AT, [x, 4]) for x in (0.2, 0.4, 0.7, 0.95)]
        return ["more" if r > b + 30 else "less" if b > r + 30 else "same" for r, _, b, _ in colors]

    assert tones() == ["same", "less", "more", "more"]
    page.keyboard.press("b")
    assert tones() == ["same", "same", "less", "more"]
    for _ in range(3):
        page.keyboard.press("ArrowDown")
    expect(page.locator(".flame footer")).to_contain_text(
        "-2 µs6 µs → 4 µs a run, with calleesemit"
    )
    page.keyboard.press("ArrowDown")
    page.keyboard.press("o")
    expect(page.locator(".pane h2")).to_have_text("copy")
