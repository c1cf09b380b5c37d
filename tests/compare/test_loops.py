"""Loops are matched across builds, and their facts are those of the code."""

import json
import re

import pytest

from support.command import cperf_command, error_of
from support.rebuilt import FIRST, LAST, SCALAR, SCALE, diff_of, loop_runs, lost_vectors, runs_of


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return lost_vectors(tmp_path_factory.mktemp("loops"))


def test_a_source_loop_is_all_its_versions_wherever_its_line_went(runs):
    diff = diff_of(*runs)
    assert [(loop.base_line, loop.line, loop.verdict) for loop in diff.loops] == [
        (SCALE, SCALE + 2, "regressed"),
        *((line, line + 2, "noise") for line in (FIRST, LAST)),
    ]
    loop = diff.loops[0]
    assert (loop.new, loop.inlined, loop.function) == (3600, "scale", "work")
    assert loop.file.endswith("new/k.c")
    assert loop.facts == ["was 128-bit vector code, now scalar"]
    assert diff.function("work")[0].loops == diff.loops
    assert diff.function("scale") == diff.function("work")


def test_the_text_says_what_and_why(runs):
    base, new = runs
    lines = cperf_command("diff", *base, "--vs", *new).stdout.splitlines()
    assert re.fullmatch(r"work: \+\d\d.\d% \(.*\), regressed", lines[1])
    assert re.fullmatch(
        r"  loop at k.c:8, in scale \(inlined\): .* to 3.60 µs, \d.\dx, regressed", lines[2]
    )
    assert lines[3:5] == ["    was 128-bit vector code, now scalar", ""]
    markdown = cperf_command("diff", *base, "--vs", *new, "-f", "markdown").stdout
    assert "\n    - was 128-bit vector code, now scalar\n" in markdown
    document = json.loads(cperf_command("diff", *base, "--vs", *new, "-f", "json").stdout)
    assert document["changes"][0]["loops"][0]["facts"] == ["was 128-bit vector code, now scalar"]


def test_function_shows_the_changed_loop_and_the_rest_on_request(runs):
    command = "diff", *runs[0], "--vs", *runs[1], "--function", "work"
    short = cperf_command(*command).stdout
    assert "a[i] = b[i] * factor;" in short
    assert re.search(r"mulps .* ~ .* mulss", short)
    assert "imul" not in short
    assert "imul" in cperf_command(*command, "--all").stdout
    assert "factor" not in cperf_command(*command, "--no-source").stdout
    assert "--function" in error_of(*command[:-2], "--all")


@pytest.mark.parametrize("debug", [True, False])
@pytest.mark.parametrize(
    ("extra", "fact"),
    [("/ k", "had no divisions, now 1"), ("+ helper(s)", "now calls helper")],
)
def test_a_heavier_loop(tmp_path, debug, extra, fact):
    diff = diff_of(
        loop_runs(tmp_path / "base", 0, {}, debug=debug),
        loop_runs(tmp_path / "new", 5, {"last": 4000}, f"-DEXTRA={extra}", debug=debug),
    )
    changed, same = diff.loops
    assert (changed.base, changed.new, changed.line) == (1000, 4000, LAST + 5 if debug else None)
    assert fact in changed.facts
    before, now = re.search(r"had (\d+) instructions, now (\d+)", str(changed.facts)).groups()
    assert int(before) < int(now)
    assert (same.base, same.new, same.verdict) == (2000, 2000, "noise")


def test_a_slower_loop_with_the_same_code_is_said_to_have_it(tmp_path):
    diff = diff_of(loop_runs(tmp_path / "a", 0, {}), loop_runs(tmp_path / "b", 3, {"first": 5000}))
    assert diff.loops[0].facts == ["has the same instructions in both builds"]


def test_a_loop_that_only_moved_within_a_cache_line_is_said_to_have(tmp_path):
    flags = "-fno-align-loops", "-fno-align-jumps", "-falign-functions=64"
    sides = [
        loop_runs(tmp_path / name, 0, costs, *flags, f"-fpatchable-function-entry={padding}")
        for name, costs, padding in (("base", {}, 0), ("new", {"first": 5000}, 8))
    ]
    (fact,) = diff_of(*sides).loops[0].facts
    now, before = re.fullmatch(r"has the same .* byte (\d+) of .* byte (\d+)", fact).groups()
    assert (int(now) - int(before)) % 64 == 8


SHORT = """
volatile unsigned k;
__attribute__((noinline)) unsigned work(unsigned s) {
    s += k; // before
    _Pragma(UNROLL) for (int i = 0; i < 8; i++)
        s = (s + i) * k; // body
    return s;
}
int main(int c, char **v) { return work(c); }
"""


def test_an_unrolled_loop_is_compared_by_its_lines(tmp_path):
    base, new = (
        runs_of(tmp_path / name / "k", above + SHORT, {"before mov": 500, "body": body}, flag)
        for name, above, body, flag in (
            ("base", "", 1000, '-DUNROLL="GCC unroll 8"'),
            ("new", "\n", 3000, '-DUNROLL="GCC unroll 1"'),
        )
    )
    (loop,) = diff_of(base, new).loops
    assert (loop.base, loop.new, loop.verdict) == (1000, 3000, "regressed")
    assert loop.facts == ["its lines are in no loop in the base build, as if unrolled"]


NESTED = """
volatile unsigned k;
static inline unsigned quick(unsigned s) {
    while (k) s = s * k; // quick
    return s;
}
static inline unsigned slow(unsigned s) {
    for (unsigned i = k; i; i--) s = s * k / i + (s >> 3 ^ k); // slow
    return s;
}
__attribute__((noinline)) unsigned work(unsigned s) {
    while (k != 7) s = INNER(s + k) - 1;
    return s;
}
int main(int c, char **v) { return work(c); }
"""


def test_an_inner_loop_is_compared_with_the_one_that_it_replaced(tmp_path):
    base, new = (
        runs_of(tmp_path / name / "k", NESTED, {name: samples}, f"-DINNER={name}")
        for name, samples in (("quick", 1000), ("slow", 3000))
    )
    loop = diff_of(base, new).loops[0]
    assert (loop.base, loop.new, loop.inlined) == (1000, 3000, "slow")
    assert loop.facts[0] == "takes the place of the loop at k.c:4, in quick"


def test_only_the_remarks_that_differ_are_shown(tmp_path):
    records = [tmp_path / "base.opt.yaml", tmp_path / "new.opt.yaml"]
    flags = [f"-foptimization-record-file={record}" for record in records]
    sides = [
        loop_runs(tmp_path / "base", 0, {"scale mulps": 1000}, flags[0], compiler="clang"),
        loop_runs(tmp_path / "new", 0, {"scale mulss": 4000}, flags[1], SCALAR, compiler="clang"),
    ]
    slower, *others = diff_of(*sides, remarks=records[0], new_remarks=records[1]).loops
    text = "\n".join(slower.facts)
    assert re.search("remark in the base build: .*vectorized loop", text)
    assert re.search("remark in the new build: .*loop not vectorized", text)
    assert [loop.facts for loop in others] == [[], []]
    assert "--new-remarks" in error_of("diff", sides[0][0], sides[1][0], "--remarks", records[0])

    old, fresh = (record.read_text() for record in records)
    records[0].write_text(fresh.replace("/new/k.c", "/base/k.c"))
    records[1].write_text(old.replace("/base/k.c", "/new/k.c"))
    with pytest.warns(match="swapped"):
        assert diff_of(*sides, remarks=records[0], new_remarks=records[1]).loops


RARE_CALL = """
volatile unsigned k;
unsigned rare(unsigned s) { REPEAT(REPEAT(REPEAT(s = s * k + (s >> 3 ^ k);))) return s; }
__attribute__((noinline)) unsigned work(unsigned s) {
    while (k) {
        s = s * k + 1; // usual
        if (s == k)
            s = rare(s); // seldom
    }
    return s;
}
int main(int c, char **v) { return work(c); }
"""


def test_a_remark_on_a_call_that_one_build_happened_to_sample_is_no_difference(tmp_path):
    text = "#define REPEAT(x) x x x x x" + RARE_CALL
    records = [tmp_path / "base.opt.yaml", tmp_path / "new.opt.yaml"]
    base, new = (
        runs_of(
            tmp_path / record.stem / "k", text, {"usual": 1000} | more,
            f"-foptimization-record-file={record}", compiler="clang",
        )
        for record, more in zip(records, ({}, {"seldom call": 20}), strict=True)
    )  # fmt: skip
    report = cperf_command("report", *new, "--remarks", records[1], "--format", "json")
    assert "not inlined" in report.stdout
    (loop,) = diff_of(base, new, remarks=records[0], new_remarks=records[1]).loops
    assert not [fact for fact in loop.facts if "remark" in fact]


BY_HAND = """
typedef float four __attribute__((vector_size(16)));
float a[4096];
__attribute__((noinline)) void work(int n, float k) {
    int i = 0;
#if VECTORS
    for (; i + 4 <= n; i += 4) *(four *)(a + i) *= k; // body
#endif
    for (; i < n; i++) *(volatile float *)(a + i) *= k; // tail
}
int main(int c, char **v) { work(c, c); }
"""


@pytest.mark.parametrize("tail", [{}, {"tail": 300}])
def test_a_scalar_tail_is_compared_with_the_vector_body_whose_work_it_does(tmp_path, tail):
    base = runs_of(tmp_path / "base" / "k", BY_HAND, {"body": 1000} | tail, "-DVECTORS")
    new = runs_of(tmp_path / "new" / "k", BY_HAND, {"tail": 4000})
    (loop,) = diff_of(base, new).loops
    assert (loop.base, loop.new, loop.verdict) == (1000 + sum(tail.values()), 4000, "regressed")
    assert loop.facts[:2] == [
        "takes the place of the loop at k.c:7",
        "was 128-bit vector code, now scalar",
    ]
