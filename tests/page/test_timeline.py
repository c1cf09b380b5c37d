"""The timeline. What it narrows to must be what a page of those samples alone shows."""

import pytest

import cperf
from support.nested import nested_recording
from support.tools import PROGRAMS

NAMES = ".table .row .name"
SECOND = 10**9
SHOWN = {"use_inner_text": True}


@pytest.fixture(scope="module")
def phases(program, tmp_path_factory):
    """For 10 s, main is in looper, and from 5 s on at another place. A worker joins from 6 to 8."""
    made = program.recording("cpu-clock", "page-faults")
    made.comm("main").fork(100, 100, tid=101).comm(program.MARKUP[:15], tid=101)
    addresses = list(program.code("looper"))
    for tenth in range(100):
        time = SECOND + tenth * SECOND // 10
        program.sample(made, "main", "looper", at=addresses[1 if tenth < 50 else 5], time=time)
        if 60 <= tenth < 80:
            stack = "main", "looper", "looper", "leaf"
            program.sample(made, *stack, tid=101, time=time, period=3)
    program.sample(made, "main", "rare", event=1, time=2 * SECOND)
    return made.write(tmp_path_factory.mktemp("phases") / "perf.data")


@pytest.fixture(scope="module")
def full(phases, write):
    return write("export", phases)


def drag(page, start, end):
    box = page.locator(".plot").bounding_box()
    page.mouse.move(box["x"] + box["width"] * start, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * end, box["y"] + 300)
    page.mouse.up()


def texts(page, *selectors):
    return [page.locator(selector).all_inner_texts() for selector in selectors]


def test_dragging_narrows_the_table_and_the_link_keeps_the_range(visit, full, expect):
    page = visit(full)
    shares = page.locator(".table .row div.self")
    expect(shares).to_have_text(["62.50%", "37.50%", ""])
    drag(page, 0.79, 0.61)
    expect(page).to_have_url(full.as_uri() + "#time=6%2C8")
    for _ in "before", "after":
        expect(page.locator(".caption")).to_contain_text("6 to 8 s")
        expect(page.locator(NAMES)).to_have_text(["leaf", "looper", "main"])
        expect(shares).to_have_text(["75.00%", "25.00%", ""])
        expect(page.locator(".table .row div.total")).to_have_text(["75.00%", "100.00%", "100.00%"])
        page.reload()
    page.get_by_role("button", name="Show all").click()
    expect(shares).to_have_text(["62.50%", "37.50%", ""])
    page.go_back()
    expect(shares).to_have_text(["75.00%", "25.00%", ""])


def test_the_flame_graph_is_narrowed_and_the_overview_is_not(visit, full, expect):
    page = visit(full, "#view=flame&q=leaf")
    expect(page.locator(".matched")).to_have_text("37.50% matches")
    drag(page, 0.51, 1.1)
    expect(page.locator(".matched")).to_have_text("54.55% matches")
    expect(page.locator(".flame footer")).to_contain_text("of cpu-clock in the selection110 ns")
    page.get_by_role("button", name="Overview").click()
    expect(page.locator(".timeline")).to_be_hidden()
    expect(page.locator(".card", has_text="Binaries")).to_contain_text("120")


def test_a_lane_chooses_its_thread(visit, full, program, expect):
    page = visit(full)
    lanes = page.locator(".lanes button")
    expect(lanes).to_have_text(["main 100", f"{program.MARKUP[:15]} 101"])
    lanes.nth(1).click()
    page.reload()
    expect(page.locator(".table .row div.self")).to_have_text(["100.00%", "", ""])
    drag(page, 0.01, 0.3)
    expect(page.locator(".table .empty")).to_have_text("No samples.")
    lanes.nth(1).click()
    expect(page.locator(NAMES)).to_have_text(["looper", "main"])
    page.keyboard.press("e")
    expect(page.locator(NAMES)).to_have_text(["rare", "main"])


def test_bars_are_where_the_samples_are(visit, full):
    page = visit(full)
    painted = page.locator(".plot canvas").evaluate(
        """canvas => {
            const { width, height } = canvas;
            const { data } = canvas.getContext("2d").getImageData(0, height * 0.75, width, 1);
            return [0.1, 0.55, 0.62, 0.77, 0.85].map(x => data[4 * Math.round(x * width) + 3] > 0);
        }"""
    )
    assert painted == [False, False, True, True, False]


def test_keys_move_the_range(visit, full, expect):
    page = visit(full, "#time=6,8")
    page.locator(".plot").focus()
    for key, shown in [
        ("ArrowRight", "6.5 to 8.5 s"),
        ("Shift+ArrowLeft", "6.5 to 8 s"),
        ("Escape", "Drag to choose a time"),
    ]:
        page.keyboard.press(key)
        expect(page.locator(".caption span")).to_have_text(shown)


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("6.2,", "6 to 10 s"),
        (",1", "0 to 1 s"),
        ("50,60", "10 to 10 s"),
        ("x,y", "Drag"),
        ("3", "Drag"),
    ],
)
def test_a_typed_range_is_widened_to_whole_intervals(visit, full, expect, typed, shown):
    expect(visit(full, f"#time={typed}").locator(".caption span")).to_contain_text(shown)


def test_a_listing_has_only_the_samples_of_the_range(visit, full, phases, write):
    parts = ".pane .row", ".pane footer", ".table .row"
    alone = texts(visit(write("export", phases, "--time", "4,8"), "#fn=looper"), *parts)
    assert texts(visit(full, "#fn=looper&time=4,8"), *parts) == alone
    assert texts(visit(full, "#fn=looper"), *parts) != alone


@pytest.mark.parametrize("by", ["inlined", "loop"])
def test_inlined_functions_and_loops_are_narrowed(visit, write, tmp_path, by):
    nested = nested_recording(tmp_path, "gcc")
    found = cperf.samples(nested)
    middle = len(found) * 7 // 10
    # Written samples are a nanosecond apart, which is finer than any interval.
    data = nested.read_bytes()
    for n, time in enumerate(found["time"]):
        record = found["ip"][n].to_bytes(8, "little") + (100).to_bytes(4, "little") * 2
        late = 1000 + (n >= middle or n % 3 == 0) * SECOND
        data = data.replace(
            record + time.to_bytes(8, "little"), record + late.to_bytes(8, "little")
        )
    nested.write_bytes(data)
    options = "--source-dirs", PROGRAMS
    whole = write("export", nested, *options)
    alone = texts(
        visit(write("export", nested, *options, "--time", "1,"), f"#by={by}"), ".table .row"
    )
    assert texts(visit(whole, f"#by={by}&time=1,"), ".table .row") == alone
    assert texts(visit(whole, f"#by={by}"), ".table .row") != alone


def test_many_threads_share_lanes(visit, write, program, tmp_path, expect):
    made = program.recording()
    for n in range(30):
        made.comm("pool" if n < 20 else f"job{n}", tid=200 + n)
        program.sample(made, "main", tid=200 + n, count=40 - n)
    page = visit(write("export", made.write(tmp_path / "perf.data")))
    jobs = [f"job{n} {200 + n}" for n in range(20, 26)]
    expect(page.locator(".lanes button")).to_have_text(
        ["pool 20 threads", *jobs, "(others) 4 threads"]
    )


def test_a_saved_profile_has_no_timeline(visit, write, phases, expect):
    page = visit(write("export", write("export", phases, name="saved.json")), "#time=6,8")
    expect(page.locator(".timeline")).to_have_count(0)
    expect(page.locator(".table .row div.self").first).to_have_text("62.50%")
