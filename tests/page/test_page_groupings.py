"""The page's tables by inlined function and by loop, and its source view."""

import re

import pytest

from support import binutils
from support.nested import LINES, nested_recording
from support.tools import PROGRAMS, run

NAMES = ".table .row .name"
SHARES = ".table .row div.self"
CURRENT = ".pane .row[aria-selected=true]"
SHOWN = {"use_inner_text": True}
WITH_A_LIBRARY = """static inline int twist(int n);
int main(int n, char **words) {
    return twist(n); /* caller */
}
#line 1 "/absent/library.h"
static inline int twist(int n) { return n * 0x1111; }
"""


@pytest.fixture(scope="module")
def nested(tmp_path_factory):
    return nested_recording(tmp_path_factory.mktemp("nested"), "gcc")


@pytest.fixture(scope="module")
def full(nested, write):
    return write("export", nested, "--source-dirs", PROGRAMS, "--remarks", nested.parent)


def place(name):
    return f"nested.c:{LINES[name]}"


def line_of(page, name):
    return page.locator(".pane .row", has_text=f"/* {name} */")


def test_an_inlined_function_opens_in_its_host(visit, full, expect):
    page = visit(full)
    page.get_by_role("button", name="Inlined").click()
    expect(page.locator(NAMES)).to_have_text(["mix", "sweep", "flip"])
    expect(page.locator(SHARES)).to_have_text(["60.00%", "20.00%", "20.00%"])
    expect(page.locator(".row .host")).to_have_text(["sweep", "", ""])
    page.locator(NAMES).first.click()
    page.reload()
    expect(page.locator(".pane h2")).to_have_text("sweep")
    expect(page.locator(".part")).to_contain_text("mix has 60.00%")
    expect(page.locator(CURRENT)).to_contain_text("0x1111")
    expect(page.locator(".pane footer")).to_contain_text("Hot spot 1 of 1")
    expect(page.locator(".pane .row.outside", has_text="0x3333")).to_have_count(1)


def test_loops_have_their_shares_widths_and_remarks(visit, full, expect):
    page = visit(full)
    page.keyboard.type("gg")
    names = [f"{place('inner')} in sweep", f"{place('vector')} in flip"]
    expect(page.locator(NAMES)).to_have_text([*names, f"{place('outer')} in sweep"], **SHOWN)
    expect(page.locator(SHARES)).to_have_text(["60.00%", "20.00%", "15.00%"])
    expect(page.locator(".row div.total")).to_have_text(["60.00%", "20.00%", "75.00%"])
    expect(page.locator(".row .vector")).to_have_text(["scalar", "128-bit", "scalar"])
    expect(page.locator(".row .remark").nth(1)).to_have_text(re.compile("^(loop )?vectorized"))
    page.locator(NAMES).last.click()
    expect(page.locator(".part")).to_contain_text("75.00% with inner loops")
    expect(page.locator(".part")).to_contain_text(f"not inlined at {place('call of note')}")
    expect(page.locator(".pane footer")).to_contain_text("Hot spot 1 of 2")
    expect(page.locator(".pane .row.outside", has_text="0x3333")).to_have_count(1)


def test_the_source_view_has_heat_by_line(visit, full, expect):
    page = visit(full, "#fn=sweep")
    page.keyboard.press("v")
    expect(page.locator(".heading b")).to_have_text(["sweep", "mix"])
    expect(page.locator(CURRENT)).to_contain_text("/* mix */")
    for name, shares in {
        "mix": ["75.00%", "75.00%"],
        "call of mix": ["", "75.00%"],
        "call of note": ["18.75%", "18.75%"],
        "outer": ["", ""],
    }.items():
        expect(line_of(page, name).locator(".share")).to_have_text(shares)
        expect(line_of(page, name).locator(".address")).to_have_text(str(LINES[name]))
    line_of(page, "call of mix").get_by_role("link").click()
    expect(page.locator(f"{CURRENT} b")).to_have_text("mix")
    line_of(page, "call of note").click()
    expect(page).to_have_url(re.compile(f"at=.*{LINES['call of note']}$"))
    page.reload()
    page.get_by_role("button", name="Instructions").click()
    expect(page.locator(CURRENT)).to_contain_text("<note>")
    page.keyboard.press("v")
    expect(page.locator(CURRENT)).to_contain_text("/* call of note */")


def test_heat_goes_to_the_caller_of_code_with_no_text(visit, write, make_program, tmp_path, expect):
    program = make_program(source=WITH_A_LIBRARY)
    made = program.recording()
    at = next(address for address, text in program.code("main").items() if "0x1111" in text)
    program.sample(made, "main", at=at)
    recording = made.write(tmp_path / "perf.data")
    path = write("export", recording, "--source-dirs", program.path.parent)
    page = visit(path, "#fn=main&show=source")
    expect(page.locator(CURRENT)).to_contain_text("/* caller */")
    expect(page.locator(".heading").last).to_contain_text("library.hno text")


def test_a_saved_profile_has_the_same_tables(visit, write, nested, expect):
    page = visit(write("export", write("export", nested, name="saved.json")), "#by=inlined")
    expect(page.locator(NAMES)).to_have_text(["mix", "sweep", "flip"])
    page.keyboard.press("g")
    expect(page.locator(SHARES)).to_have_text(["60.00%", "20.00%", "15.00%"])


def test_without_source_loops_go_by_address(visit, write, nested, expect):
    page = visit(write("export", nested, "--no-source"), "#by=loop&show=source")
    expect(page.locator(".summary button")).to_have_text(["Function", "Loop"])
    expect(page.locator(NAMES).first).to_have_text(re.compile(r"^[0-9a-f]+ in sweep$"))
    page.locator(NAMES).first.click()
    expect(page.locator(CURRENT)).to_contain_text("0x1111")
    expect(page.get_by_role("button", name="Source")).to_be_hidden()


def test_names_stay_in_sight_on_a_narrow_screen(visit, full, tab, expect):
    wide = tab.viewport_size
    tab.set_viewport_size({"width": 400, "height": 700})
    try:
        page = visit(full, "#by=loop")
        expect(page.locator(NAMES).first).to_be_in_viewport(ratio=1)
        expect(page.locator(NAMES).first).to_have_text(f"{place('inner')} in sweep")
        page.locator(NAMES).first.click()
        expect(page.get_by_role("button", name="Close")).to_be_in_viewport(ratio=1)
    finally:
        tab.set_viewport_size(wide)


def test_stale_links_and_other_events(visit, report, expect):
    page = visit(report, "#by=loop&part=absent&fn=looper&show=source&at=9.9:9")
    expect(page.locator(CURRENT)).to_contain_text(re.compile("long|sum|{"))
    page.keyboard.press("Escape")
    page.keyboard.press("e")
    expect(page.get_by_text("No loop in a hot function")).to_be_visible()


def test_markup_in_the_source_view_stays_text(visit, report, program, expect):
    page = visit(report, "#show=source")
    page.locator(NAMES, has_text=program.MARKUP).click()
    expect(page.locator(CURRENT)).to_contain_text("/* </script><i>y</i> */")


def test_a_loops_name_fills_its_column(visit, write, make_program, tmp_path, expect):
    program, scope = make_program(), "general_matrix_vector_product_of_floats"
    run("objcopy", f"--redefine-sym=looper=_ZN5Eigen{len(scope)}{scope}3runEv", program.path)
    address = program.symbols["looper"]
    code = binutils.disassembly(program.path, "objdump")
    call = next(at for at, text in code.items() if at > address and "call" in text)
    made = program.recording().sample(call, chain=[call])
    page = visit(write("export", made.write(tmp_path / "perf.data")), "#by=loop")
    expect(page.locator(NAMES)).to_contain_text(f" in Eigen::{scope}::run()")
    page.locator(NAMES).click()
    expect(page.locator(NAMES)).to_have_text(re.compile(r" in …\w+::run\(\)$"))
