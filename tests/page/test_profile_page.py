import os
import re

from support.tools import script
from support.writer import Recording

NAMES = ".table .row .name"
CURRENT = ".pane .row[aria-selected=true]"


def test_opens_with_the_functions_hottest_first(visit, report, program, expect):
    page = visit(report)
    expect(page.locator(NAMES)).to_have_text(
        ["looper", "leaf", program.MARKUP, "[unknown]", "main"]
    )
    expect(page.locator(".row div.self")).to_have_text(["60.00%", "25.00%", "10.00%", "5.00%", ""])
    expect(page.locator(".row div.total").first).to_have_text("85.00%")


def test_search(visit, report, expect):
    page = visit(report)
    page.keyboard.type("/LE")
    expect(page.locator(NAMES)).to_have_text(["leaf"])
    page.keyboard.press("Enter")
    expect(page.locator(".pane h2")).to_have_text("leaf")
    for query, names in ("libgone", ["[unknown]"]), ('"leaf"', ["leaf"]), ('"lea"', []):
        page.fill("#search", query)
        expect(page.locator(NAMES)).to_have_text(names)
    expect(page.get_by_text("No function fits")).to_be_visible()


def test_sort(visit, report, program, expect):
    page = visit(report)
    by_name = [program.MARKUP, "[unknown]", "leaf", "looper", "main"]
    page.click(".head .name button")
    expect(page.locator(NAMES)).to_have_text(by_name)
    page.keyboard.press("Enter")
    expect(page.locator(NAMES)).to_have_text(by_name[::-1])
    page.click(".head .total button")
    expect(page.locator(NAMES).first).to_have_text("main")


def test_switching_event(visit, report, expect):
    page = visit(report, "#fn=leaf")
    page.select_option("#event", "page-faults")
    expect(page.locator(NAMES)).to_have_text(["rare", "leaf", "looper", "main"])
    expect(page.locator(".about")).to_contain_text("25.00% of page-faults")


def test_a_click_opens_the_listing(visit, report, program, expect):
    page = visit(report)
    page.locator(NAMES).first.click()
    code = program.code("looper")
    expect(page.locator(".pane .row .address")).to_have_text([f"{each:x}" for each in code])
    expect(page.locator(".pane .row .text")).to_have_text([each.strip() for each in code.values()])
    expect(page.locator(".pane .row .bar")).to_have_text(["33.33%", "50.00%", "16.67%"])
    line = page.locator(".row .source", has_text="sum += leaf(i)").first
    expect(line).to_contain_text("program.c:9")
    page.keyboard.press("s")
    expect(line).to_be_hidden()
    page.keyboard.press("Escape")
    expect(page.locator(".pane")).to_be_hidden()


def test_a_loop_has_an_arrow_from_its_jump_to_its_target(visit, report, program, expect):
    page = visit(report, "#fn=looper")
    source, target = next(
        (address, found[1])
        for address, text in program.code("looper").items()
        if (found := re.search(r"(\w+) <looper\+", text)) and int(found[1], 16) < address
    )
    page.locator(".pane .row").first.click()
    expect(page.locator("path.back")).to_have_attribute("d", re.compile("V"))
    page.locator(".row .address", has_text=f"{source:x}").click()
    ends = page.evaluate(
        """() => {
            const path = document.querySelector("path.current");
            const top = path.ownerSVGElement.getBoundingClientRect().top;
            return [0, path.getTotalLength()].map((at) => top + path.getPointAtLength(at).y);
        }"""
    )
    for y, address in zip(ends, (f"{source:x}", target), strict=True):
        box = page.locator(".row .address", has_text=address).bounding_box()
        assert box["y"] < y < box["y"] + box["height"]
    page.keyboard.press("Enter")
    expect(page.locator(f"{CURRENT} .address")).to_have_text(target)


def test_call_targets_and_back(visit, report, expect):
    page = visit(report, "#fn=looper")
    page.get_by_role("link", name="<leaf>").click()
    expect(page.locator(".pane h2")).to_have_text("leaf")
    page.go_back()
    expect(page.locator(CURRENT)).to_contain_text("<leaf>")


def test_hot_spots_by_keyboard(visit, report, expect):
    page = visit(report)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    share = page.locator(f"{CURRENT} .share")
    expect(share).to_have_text("50.00%")
    for key, text in ("n", "33.33%"), ("n", "16.67%"), ("n", "50.00%"), ("p", "16.67%"):
        page.keyboard.press(key)
        expect(share).to_have_text(text)


def test_reload_keeps_the_function_and_the_place(visit, report, program, expect):
    page = visit(report)
    page.locator(NAMES).first.click()
    page.keyboard.press("End")
    last = f"{max(program.code('looper')):x}"
    expect(page).to_have_url(re.compile(f"at={last}"))
    page.reload()
    expect(page.locator(".pane h2")).to_have_text("looper")
    expect(page.locator(f"{CURRENT} .address")).to_have_text(last)


def test_a_stale_link_still_opens(visit, report, expect):
    page = visit(report, "#fn=absent&event=absent&sort=absent&zoom=1e9&at=z&view=absent")
    expect(page.locator(".note")).to_contain_text("No function of this name")
    page.keyboard.press("2")
    expect(page.locator(".flame footer")).to_contain_text("100.00% of cpu-clock")


def test_markup_stays_text(visit, report, program, expect):
    page = visit(report)
    page.locator(NAMES, has_text=program.MARKUP).click()
    page.reload()
    expect(page.locator(".pane h2")).to_have_text(program.MARKUP)
    expect(page.locator(".row .source").first).to_contain_text("/* </script><i>y</i> */")
    page.get_by_role("link", name="Find in flame graph").click()
    expect(page.locator(".matched")).to_have_text("10.00% matches")


def test_markup_in_the_file_name_stays_text(visit, write, recording, tmp_path, expect):
    name = "<b>$script&amp;.data"
    (tmp_path / name).write_bytes(recording.read_bytes())
    expect(visit(write("export", tmp_path / name)).locator("h1")).to_have_text(name)


def test_the_policy_allows_only_the_page_s_own_script_and_style(visit, report):
    policy = visit(report).get_attribute("meta[http-equiv=Content-Security-Policy]", "content")
    rules = dict(rule.split(None, 1) for rule in policy.split(";"))
    assert rules["default-src"] == "'none'"
    assert all(re.fullmatch(r"'none'|'sha256-\S+'", value) for value in rules.values())


def test_flame_graph_zoom(visit, report, expect):
    page = visit(report, "#view=flame")
    canvas, status = page.locator(".sheet canvas"), page.locator(".flame footer")
    width = canvas.bounding_box()["width"]
    left, right = ({"x": width * x, "y": 3.5 * 22} for x in (0.02, 0.98))
    canvas.hover(position={"x": width / 2, "y": 2.5 * 22})
    expect(status).to_contain_text(re.compile(r"85\.00%.*looper"))
    page.keyboard.press("ArrowDown")
    expect(status).to_contain_text(re.compile(r"25\.00%.*leaf"))
    box = page.locator(".outline").bounding_box()
    assert abs(box["width"] - width / 4) < 2
    page.mouse.click(box["x"] + 5, box["y"] + 5)
    page.reload()
    for position in left, right:
        canvas.hover(position={"x": 5, "y": 5})
        expect(status).to_contain_text("100.00%")
        canvas.hover(position=position)
        expect(status).to_contain_text("leaf")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Zoom out")).to_be_disabled()
    page.mouse.dblclick(box["x"] + 5, box["y"] + 5)
    expect(page.locator(".pane h2")).to_have_text("leaf")


def test_flame_graph_search_counts_a_stack_once(visit, report, expect):
    page = visit(report, "#view=flame")
    picture = "document.querySelector('.sheet canvas').toDataURL()"
    before = page.evaluate(picture)
    page.fill("#search", "loop")
    expect(page.locator(".matched")).to_have_text("85.00% matches")
    assert page.evaluate(picture) != before
    page.fill("#search", "program")
    expect(page.locator(".matched")).to_have_text("95.00% matches")


def test_themes(visit, report, expect):
    page = visit(report)
    body, light, dark = page.locator("body"), "rgb(255, 255, 255)", "rgb(22, 26, 33)"
    expect(body).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    expect(body).to_have_css("background-color", dark)
    page.keyboard.press("t")
    page.reload()
    expect(body).to_have_css("background-color", light)


def test_overview_names_a_missing_binary_and_lost_samples(visit, write, tmp_path, expect):
    made = Recording(arch="x86_64").mmap(0x1000, 0x1000, "/absent/libgone.so").sample(0x1010)
    made.add_with_trailer(2, made.pack("QQ", 1, 42))
    page = visit(write("export", made.write(tmp_path / "perf.data")))
    page.get_by_role("link", name="2 warnings").click()
    expect(page.locator(".warnings li")).to_have_text(
        [re.compile("dropped 42 samples"), re.compile(r"libgone\.so.*root")]
    )
    expect(page.locator(".overview")).to_contain_text("x86_64")
    expect(page.locator("#tabs button")).to_have_text(["Functions", "Overview"])


def test_functions_without_code(visit, write, tmp_path, expect):
    made = Recording().sample(0x10).sample(2**54 + 1, count=2)
    page = visit(write("export", made.write(tmp_path / "perf.data")))
    page.locator(NAMES).click()
    expect(page.locator(".note")).to_contain_text("No code to show")
    expect(page.locator(".pane .row .address")).to_have_text(["10", "40000000000001"])


def test_a_function_that_is_only_a_caller(visit, report, expect):
    expect(visit(report, "#fn=main").locator(".note")).to_contain_text("only a caller")


def test_no_samples(visit, write, tmp_path, expect):
    page = visit(write("export", Recording().write(tmp_path / "perf.data")))
    expect(page.get_by_text("No samples.")).to_be_visible()
    for key in "e", "ArrowDown", "Enter", "2":
        page.keyboard.press(key)
    expect(page.locator(".overview")).to_contain_text("perf.data")


def test_a_saved_profile(visit, write, recording, program, expect):
    saved = write("export", recording, "--source", name="saved.json.gz")
    page = visit(write("export", saved, "--source-dirs", program.path.parent), "#fn=looper")
    expect(page.locator(".pane")).to_contain_text("sum += leaf(i)")
    page.get_by_role("link", name="Find in flame graph").click()
    expect(page.locator(".matched")).to_have_text("85.00% matches")


def test_no_source_runs_no_addr2line(visit, write, recording, tmp_path, monkeypatch, expect):
    script(tmp_path / "addr2line", "exit 1")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    page = visit(write("export", recording, "--no-source"), "#fn=looper")
    expect(page.locator(".pane")).to_contain_text("<leaf>")
    expect(page.locator(".pane")).not_to_contain_text("program.c")


def test_a_cold_binary_gets_no_warning(visit, write, program, tmp_path, expect):
    made = program.recording().mmap(0x7000_0000, 0x1000, "/absent/libgone.so").sample(0x7000_0010)
    program.sample(made, "main", "leaf", count=300)
    page = visit(write("export", made.write(tmp_path / "perf.data")))
    expect(page.locator(".summary .legends").first).to_contain_text("libgone.so")
    expect(page.locator("a.warning")).to_have_count(0)
