import random
import sys

import pytest

import cperf
from cperf.export.html import code
from support import perf

MOST_ELEMENTS = 2000
WORKLOAD = """
import argparse, ast, difflib, inspect, json, pickle, re
source = inspect.getsource(argparse)
for _ in range(3):
    text = ast.unparse(ast.parse(source))
    compile(text, "argparse", "exec")
    pickle.dumps(json.loads(json.dumps(sorted(re.findall(r"\\w+", text)))))
    list(difflib.unified_diff(source.splitlines(), text.splitlines()))
"""


@pytest.fixture(scope="module")
def large(make_program, write, tmp_path_factory):
    """A function of 10,000 instructions, 1,000 small ones, and 50,000 different stacks."""
    names = [f"small{n}" for n in range(1000)]
    source = "".join(f'void {name}(void) {{ __asm__("nop; nop"); }}\n' for name in names)
    program = make_program(source=source + 'int main() { __asm__(".rept 10000; nop; .endr"); }')
    made = program.recording()
    addresses = list(program.code("main"))
    program.sample(made, "main", at=addresses[9000], count=2000)
    program.sample(made, "main", at=addresses[10], count=1000)
    choose = random.Random(1).choices
    for n in range(50_000):
        program.sample(made, "main", names[n % 50], names[n // 50], *choose(names, k=5))
    recording = made.write(tmp_path_factory.mktemp("large") / "perf.data")
    return write("export", recording), addresses


def test_a_long_listing_has_elements_only_for_what_is_in_sight(visit, large, expect):
    path, addresses = large
    page = visit(path, "#fn=main")
    current = page.locator(".pane [aria-selected=true] .address")
    for key, position in ("Shift", 9000), ("n", 10), ("End", -1):
        page.keyboard.press(key)
        expect(current).to_have_text(f"{addresses[position]:x}")
        expect(current).to_be_in_viewport()
        assert page.locator("*").count() < MOST_ELEMENTS
    page.locator(".pane .rows").evaluate("rows => rows.scrollTop = 5000 * 20")
    expect(page.get_by_text(f"{addresses[5005]:x}", exact=True)).to_be_in_viewport()
    expect(page.locator(".table footer")).to_have_text("1,001 functions")


def test_many_stacks_zoom_down_to_one(visit, large, expect):
    page = visit(large[0], "#view=flame")
    for key in ["ArrowDown", "Enter"] * 8:
        page.keyboard.press(key)
    expect(page.locator(".flame footer")).to_contain_text("<0.01% of cpu-clock1 nssmall")
    assert page.locator("*").count() < MOST_ELEMENTS
    assert page.locator(".sheet canvas").bounding_box()["height"] == 9 * 22


def test_only_cold_code_is_left_out_for_room(visit, write, program, tmp_path, monkeypatch, expect):
    made = program.recording()
    program.sample(made, "looper", count=1000)
    program.sample(made, "rare")
    recording = made.write(tmp_path / "perf.data")
    expect(visit(write("export", recording), "#fn=rare").locator(".code")).to_contain_text("ret")
    monkeypatch.setattr(code, "CODE_BUDGET", 0)
    page = visit(write("export", recording), "#fn=rare")
    expect(page.locator(".note")).to_contain_text("To keep the page small")
    row = f"100.00%{program.symbols['rare']:x}program.c:12"
    expect(page.locator(".pane .row")).to_have_text([row])
    page.locator(".table .row").first.click()
    expect(page.locator(".code")).to_contain_text("<leaf>")


@pytest.mark.filterwarnings("ignore::cperf.ProfileWarning")
def test_a_cpython_page_is_under_2_mb(visit, write, tmp_path, expect):
    options = "-g", "-F", "10000"
    recording = perf.record(tmp_path / "perf.data", sys.executable, "-c", WORKLOAD, options=options)
    assert len(cperf.load(recording).functions) > 100
    path = write("export", recording)
    assert path.stat().st_size < 2_000_000
    page = visit(path, "#fn=_PyEval_EvalFrameDefault")
    expect(page.locator(".pane footer")).to_contain_text("Hot spot 1 of")
    expect(page.get_by_role("button", name="Flame graph")).to_be_visible()
