"""A diff pairs, explains and lists the code that ran."""

import json
import re

import pytest

import cperf
from support.command import cperf_command
from support.jitdump import ClockedRecording, JitDump
from support.rebuilt import diff_of, runs_of

HALVED = """
volatile unsigned k;
#define STEP s = s * k + (s >> 3 ^ k);
__attribute__((noinline)) unsigned work(unsigned s) {
    while (k) { WIDE } // wide
    while (k) { NARROW } // narrow
    return s;
}
int main(int c, char **v) { return work(c); }
"""


def test_the_same_line_wins_over_the_same_code(tmp_path):
    """The new build's first loop has the very code of the base's second."""
    base, new = (
        runs_of(tmp_path / name / "k", HALVED, {"wide": cost, "narrow": 1000}, *flags)
        for name, cost, flags in (
            ("base", 1000, ["-DWIDE=STEP STEP STEP STEP", "-DNARROW=STEP STEP"]),
            ("new", 3000, ["-DWIDE=STEP STEP", "-DNARROW=STEP"]),
        )
    )
    assert [(each.base_line, each.line, each.verdict) for each in diff_of(base, new).loops] == [
        (5, 5, "regressed"),
        (6, 6, "noise"),
    ]


RARE = """
volatile unsigned k;
__attribute__((noipa)) unsigned complain(unsigned s) { return s + k; }
__attribute__((noinline)) unsigned work(unsigned s) {
    while (k != 1) {
        s = s * k; // hot
        if (k == 5) s = RARELY; // rare
    }
    return s;
}
int main(int c, char **v) { return work(c); }
"""


def test_a_block_without_samples_gives_no_facts(tmp_path):
    base = runs_of(tmp_path / "base" / "k", RARE, {"hot": 1000}, "-DRARELY=complain(s) + k")
    told = []
    for name, costs in ("idle", {}), ("busy", {"rare div": 500}):
        flag = "-DRARELY=complain(s) / k"
        new = runs_of(tmp_path / name / "k", RARE, {"hot": 3000} | costs, flag)
        told.append("\n".join(diff_of(base, new).loops[0].facts))
    assert "division" not in told[0]
    assert "had no divisions, now 1" in told[1]


COPY = """
char a[4096], b[4096];
__attribute__((noipa)) void copy(char *to, char *from, long n) { *to = from[n]; }
__attribute__((noinline)) void work(long n, long k) {
    char *to = a, *from = b;
    n *= k; // size
    COPY;
}
int main(int c, char **v) { work(c, c); }
"""


def test_a_string_instruction_in_place_of_a_call_is_named(tmp_path):
    repeated = 'asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(n) :: "memory")'
    base = runs_of(
        tmp_path / "base" / "k", COPY, {"size": 1000}, "-DCOPY=copy(to, from, n); *a = 1"
    )
    new = runs_of(tmp_path / "new" / "k", COPY, {"size": 3000}, f"-DCOPY={repeated}")
    (change,) = diff_of(base, new).function("work")
    assert change.facts[:2] == ["no longer calls copy", "now has rep movs"]


GUARDED = """
volatile unsigned k;
__attribute__((noinline)) unsigned work(unsigned s) {
    s *= k; // before
    while (k * k != 9) // test
        k = s++ / k; // body
    return s;
}
int main(int c, char **v) { return work(c); }
"""


@pytest.mark.parametrize("repeats", [False, True])
def test_a_loop_isnt_new_for_having_its_first_test_inside(tmp_path, repeats):
    """Unoptimized, the test is a block of its own, which runs even if the body never does."""
    base = runs_of(tmp_path / "base" / "k", GUARDED, {"before": 1000}, "-O0")
    costs = {"before": 1000, "test": 900} | ({"body div": 500} if repeats else {})
    loops = diff_of(base, runs_of(tmp_path / "new" / "k", GUARDED, costs, "-O0")).loops
    assert [loop.verdict for loop in loops] == (["regressed"] if repeats else [])


DO_WHILE = """
volatile unsigned k;
__attribute__((noinline)) unsigned work(unsigned s) {
    do {
        s = s * k + 1; // first
        s ^= s >> k;
    } while (s != k);
    return s;
}
int main(int c, char **v) { return work(c); }
"""


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_do_while_is_where_its_body_starts(tmp_path, compiler):
    base, new = (
        runs_of(tmp_path / name / "k", above + DO_WHILE, {"first": cost}, compiler=compiler)
        for name, above, cost in (("base", "", 1000), ("new", "\n", 3000))
    )
    (loop,) = diff_of(base, new).loops
    assert (loop.base_line, loop.line) == (5, 6)
    assert cperf.load(base[0]).function("work").loops[0].source.line == 5
    text = cperf_command("diff", *base, "--vs", *new, "--function", "work").stdout
    assert "loop at k.c:6:" in text
    assert re.search(r"6 +s = s \* k.*\n.*\n +8 +} while", text)


ENDLESS = """
volatile unsigned k;
#define STEP s = s * k + (s >> 3 ^ k);
__attribute__((noinline)) unsigned work(unsigned s) {
    while (1) {
        s = s * k + 1; // first
        s ^= s >> k;

        if (s == k) return s;
        STEP STEP STEP STEP STEP STEP STEP STEP STEP STEP
        if (s == k) return 0;
    }
}
int main(int c, char **v) { return work(c); }
"""


def test_an_endless_loop_is_not_at_its_first_way_out(tmp_path):
    (run, *_) = runs_of(tmp_path / "k", ENDLESS, {"first": 1000}, "-Os")
    assert cperf.load(run).function("work").loops[0].source.line in (5, 6)


def interpreter(order):
    """Its handlers are alike, and on the same lines in any order."""
    steps = "s = s * k + (s >> 3 ^ k); s = s * k + (s >> 5 ^ k);"
    handlers = [f"#line {100 + n}\non{n}: {steps} k = {n}; goto *table[*code++];" for n in order]
    return "\n".join(
        [
            "volatile unsigned k;",
            "__attribute__((noinline)) unsigned work(unsigned s, char *code) {",
            f"static void *table[] = {{{''.join(f'&&on{n}, ' for n in range(8))} &&end}};",
            "goto *table[*code++];",
            *handlers,
            "#line 108\nend: return s; }",
            "int main(int c, char **v) { return work(c, *v); }",
            # `runs_of` finds a line by its comment.
            *[""] * 76,
            *(f"// on{n}" for n in range(8)),
        ]
    )


def test_an_interpreters_handlers_are_listed_beside_themselves(tmp_path):
    base, new = (
        runs_of(tmp_path / name / "k", interpreter(order), {"on1": cost, "on6": 1000}, "-O1")
        for name, order, cost in (("base", range(8), 1000), ("new", range(7, -1, -1), 3000))
    )
    command = "diff", *base, "--vs", *new, "--function", "work", "-f", "json"
    (change,) = json.loads(cperf_command(*command).stdout)["changes"]
    for rows in change["listing"], change["loops"][0]["listing"]:
        sides = [(row["base"], row["new"]) for row in rows if row["base"] and row["new"]]
        hot = [(a["line"], b["line"], a["cost"], b["cost"]) for a, b in sides if a["cost"]]
        assert hot == [(101, 101, 1000, 3000), (106, 106, 1000, 1000)]


BIG = """
volatile unsigned k;
#define INLINE static inline __attribute__((always_inline)) unsigned
#define FILL asm volatile(".rept 300; clc; .endr")
INLINE add(unsigned s) { return s * k + 1; } // add
INLINE mix(unsigned s) { return s * k ^ 5; } // mix
__attribute__((noinline)) unsigned work(unsigned s) {
    while (k != 1) { FILL; s = add(s); FILL; s = mix(s); FILL; }
    return s;
}
int main(int c, char **v) { return work(c); }
"""


def big_runs(folder):
    return [
        runs_of(folder / name / "k", BIG, {"add": cost, "mix": 1000})
        for name, cost in (("base", 1000), ("new", 3000))
    ]


def test_a_big_loops_change_is_split_by_inlined_function(tmp_path):
    (loop,) = diff_of(*big_runs(tmp_path)).loops
    assert loop.facts == ["add (inlined) went from 1.00 µs to 3.00 µs, which is 100% of the change"]


def test_long_code_is_listed_in_its_sampled_parts(tmp_path):
    base, new = big_runs(tmp_path)
    for other in new, base:  # with a changed loop, and with none
        command = "diff", *base, "--vs", *other, "--function", "work"
        short = cperf_command(*command).stdout
        assert len(re.findall("imul .* imul", short)) == 2
        gaps = re.findall(r"⋮ (\d+) instructions +⋮ \1 instructions", short)
        assert 890 < sum(map(int, gaps)) < 920
        assert len(short.splitlines()) < 40
        assert "--all shows the whole function" in short
        whole = cperf_command(*command, "--all").stdout
        assert len(re.findall("clc .* clc", whole)) >= 900
        assert "--all" not in whole


def test_jit_code_gets_verdicts_but_no_facts(tmp_path):
    pid = 2**22 + 1  # above any real one
    sides = [], []
    for side, (body, cost) in enumerate([("ffc8 75fc c3", 100), ("f7f1 75fc c3", 300)]):
        for run in range(3):
            (folder := tmp_path / f"{side}-{run}").mkdir()
            dump = folder / f"jit-{pid}.dump"
            dump.write_bytes(JitDump().load(2, 0x1000, "f", bytes.fromhex(body)).data)
            recording = ClockedRecording()
            recording.mmap(0x100000, 4096, dump, pid=pid, time=1, inode=dump.stat().st_ino)
            recording.mmap(0x1000, 0x9000, "//anon", pid=pid, time=1)
            for _ in range(cost + run):
                recording.sample(0x1000, pid=pid, time=3)
            sides[side].append(recording.write(folder / "perf.data"))
    (change,) = diff_of(*sides).function("f")
    assert (change.verdict, change.facts) == ("regressed", [])
    assert [(loop.verdict, loop.facts) for loop in change.loops] == [("regressed", [])]
