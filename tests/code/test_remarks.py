"""What compilers' optimization records say about loops."""

import gzip
import re
import shutil

import pytest

import cperf
from cperf.code import remark_files
from cperf.code.loops import find_loops
from cperf.code.remarks import Remark, find_remarks
from cperf.model.remarks import sentences
from support.code import Frame, listings, loops_of, source_loops, written
from support.command import cperf_command
from support.scenes import BASE, Scene
from support.tools import run

HEADER = """static inline __attribute__((always_inline)) void scale(int *a, const int *b, int n) {
    for (int i = 0; i < n; i++)
        a[i] = b[i] * 3;
}
"""
PROGRAM = """#include "scale.h"
int outside(int);
__attribute__((noinline)) int heavy(int x) { return outside(x) * x; }
static int light(int x) { return x * 5; }
void apart(int *__restrict a, int *__restrict b, int n) { scale(a, b, n); }
void overlapping(int *a, int n) { scale(a + 1, a, n); }
int calls(int n) {
    int sum = outside(n);
    for (int i = 0; i < n; i++)
        sum += heavy(light(i));
    return sum;
}
"""
NAMESAKE = """static void work(int *__restrict a, int *__restrict b, int n) {
    for (int i = 0; i < n; i++)
        a[i] += %s;
}
void *%s = (void *)work;
"""
TEMPLATE = """extern volatile int sink;
template <class T> struct Box { __attribute__((noinline)) static void open(T x) { sink = x; } };
extern "C" void repeat(int n) {
    for (int i = 0; i < n; i++)
        Box<long>::open(i);
}
"""
COMPILERS = ["gcc", "clang", "g++", "clang++"]


def compile_in(folder, compiler, name, debug="-g"):
    options = "-O3", *debug.split(), "-fPIC", "-fsave-optimization-record"
    language = "c++" if "++" in compiler else "c"
    run(compiler, *options, "-x", language, "-c", name, "-o", "out.o", cwd=folder)
    run("gcc", "-shared", "out.o", "-o", "out.so", cwd=folder)
    return loops_of(folder / "out.so")


def remarks_on(path, loops, name):
    (symbol,) = [symbol for symbol in loops if name in symbol]
    (group,) = source_loops(loops[symbol])
    by_clang, by_gcc = find_remarks(path, [("clang", symbol, group), ("gcc", symbol, group)])
    return by_clang + by_gcc


@pytest.fixture(scope="module", params=COMPILERS)
def built(request, tmp_path_factory):
    """The folder, the one file of remarks in it, and the loops."""
    folder = tmp_path_factory.mktemp("remarks")
    (folder / "it's café").mkdir()
    (folder / "it's café" / "scale.h").write_text(HEADER)
    (folder / "it's café" / "l'été.c").write_text(PROGRAM)
    loops = compile_in(folder, request.param, "it's café/l'été.c")
    (file,) = folder.glob("*.opt*")
    return folder, file, loops


def test_each_inlined_copy_has_its_own_verdict(built):
    folder, _, loops = built
    good, bad = (remarks_on(folder, loops, name) for name in ("apart", "overlapping"))
    header = str(folder / "it's café" / "scale.h")
    assert {(r.kind, r.file.replace("/./", "/"), r.line) for r in good} == {
        ("vectorized", header, 2)
    }
    assert len(good) == len({remark.text for remark in good})
    assert {remark.kind for remark in bad} == {"not vectorized"}
    assert "dependen" in bad[0].text or "reduction" in bad[0].text


def test_only_calls_that_are_left_in_the_loop(built):
    _, file, loops = built
    *verdicts, call = remarks_on(file, loops, "calls")
    assert {(remark.kind, remark.line) for remark in verdicts} == {("not vectorized", 9)}
    assert (call.kind, call.line) == ("not inlined", 10)
    assert "heavy" in call.text
    assert "\n" not in call.text


def sampled_at_call(folder):
    listing = listings(folder / "out.so")["repeat"]
    (call,) = [address for address, text in zip(*listing, strict=True) if "call" in text]
    return Scene(folder / "out.so").sample(BASE + call).write(folder / "perf.data")


@pytest.mark.parametrize(
    ("own", "other", "debug"),
    [("g++", "clang++", "-g"), ("clang++", "g++", "-gdwarf-4 -gsplit-dwarf")],
)
def test_another_compilers_remarks_are_left_out(tmp_path, own, other, debug):
    (tmp_path / "a.cc").write_text(TEMPLATE)
    for compiler in own, other:
        (tmp_path / compiler).mkdir()
        compile_in(tmp_path / compiler, compiler, "../a.cc", debug)
    recording = sampled_at_call(tmp_path / own)
    right, wrong, both = (
        cperf_command("report", recording, "--remarks", tmp_path / f) for f in (own, other, "")
    )
    assert "not inlined" in right.stdout
    assert both.stdout == right.stdout
    assert "not " not in wrong.stdout
    assert f"is by {'gcc' if own == 'g++' else 'clang'}" in wrong.stderr
    cperf.load(recording).save(saved := tmp_path / "saved.json")
    unchecked = cperf_command("report", saved, "--remarks", tmp_path / own)
    assert unchecked.stdout == right.stdout
    assert "doesn't name its compiler" in unchecked.stderr


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_templates_name_is_short_and_readable(tmp_path, compiler):
    (tmp_path / "a.cc").write_text(TEMPLATE)
    compile_in(tmp_path, compiler, "a.cc")
    recording = sampled_at_call(tmp_path)
    shown = cperf_command("report", recording, "--remarks", tmp_path).stdout
    (line,) = [line for line in shown.splitlines() if "not inlined at a.cc:5" in line]
    assert re.search(r"Box<.{1,20}>::open\(", line)
    assert "[with" not in line


def test_a_loop_with_a_pragma_keeps_clangs_reason(tmp_path):
    (tmp_path / "a.c").write_text(
        """void search(int *a) {
        #pragma clang loop vectorize(enable)
            for (int i = 0; a[i]; i++) a[i] *= 3;
        }"""
    )
    remarks = remarks_on(tmp_path, compile_in(tmp_path, "clang", "a.c"), "search")
    assert re.search("number of loop iterations|early exit|uncountable", str(remarks))


def test_an_inner_loop_keeps_the_verdict_on_a_line_that_was_moved_out_of_it(tmp_path):
    code = "outer: nop", "inc %eax", "inner: inc %ebx", "jne @inner", "jb @outer", "ret"
    chains = [[Frame("f", "a.c", line)] for line in (1, 3, 3, 2, 1, 5)]
    outer, inner = find_loops(*written(*code), "x86", chains)
    (tmp_path / "a.opt.yaml").write_text(
        "--- !Missed\nPass: loop-vectorize\nName: MissedDetails\n"
        "DebugLoc: { File: a.c, Line: 3, Column: 1 }\nFunction: f\nArgs:\n  - String: no\n...\n"
    )
    answers = find_remarks(tmp_path, [("clang", "f", [outer]), ("clang", "f", [inner])])
    assert answers == [[], [Remark("not vectorized", "a.c", 3, "no")]]


def test_verdicts_on_several_lines_name_them():
    outer = Remark("not vectorized", "a.c", 3, "two inner loops")
    inner = Remark("vectorized", "a.c", 4, "loop vectorized")
    assert sentences([outer]) == ["not vectorized: two inner loops"]
    assert sentences([outer, inner, inner]) == [
        "line 3: not vectorized: two inner loops",
        "line 4: loop vectorized",
    ]


def test_files_as_users_keep_them(built, tmp_path):
    _, file, loops = built
    data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    windows = b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")
    for variant in data, gzip.compress(data), windows:
        (tmp_path / "copy").write_bytes(variant)
        assert remarks_on(tmp_path / "copy", loops, "calls") == remarks_on(file, loops, "calls")


def test_damage(built, tmp_path):
    _, file, loops = built
    data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    for damaged in (
        data[:-30],
        gzip.compress(data)[:-30],
        data.replace(b"Args:", b"Args: [").replace(b'"message"', b'"massage"'),
    ):
        (tmp_path / "bad").write_bytes(damaged)
        with pytest.raises(cperf.FormatError, match="bad is damaged"):
            remarks_on(tmp_path / "bad", loops, "calls")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("from_top", [False, True])
def test_files_of_one_name(tmp_path, compiler, from_top):
    loops = {}
    for name, term in ("one", "b[i]"), ("two", "a[a[i]] / b[i]"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "util.c").write_text(NAMESAKE % (term, name))
        if from_top:
            loops[name] = compile_in(tmp_path, compiler, f"{name}/util.c")
            (file,) = tmp_path.glob("out*.opt*")
            shutil.move(file, tmp_path / f"{name}-{file.name}")
        else:
            loops[name] = compile_in(tmp_path / name, compiler, "util.c")
    kinds = {name: {r.kind for r in remarks_on(tmp_path, loops[name], "work")} for name in loops}
    assert kinds == {"one": {"vectorized"}, "two": {"not vectorized"}}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"name: value\n", "is not from -fsave-optimization-record"),
        (gzip.compress(b'[{"a": 1}]'), "is not from"),
        (b"RMRK\0\0", "not =bitstream"),
        (gzip.compress(b" " * (3 << 20)), "over 2 MB"),
    ],
    ids=["yaml", "json", "bitstream", "large"],
)
def test_foreign_files(tmp_path, monkeypatch, data, message):
    monkeypatch.setattr(remark_files, "MAX_SIZE", 2 << 20)
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(cperf.FormatError, match=message):
        find_remarks(tmp_path / "file", [])


def test_a_folder_needs_remarks_but_a_file_may_be_empty(tmp_path):
    with pytest.raises(cperf.UsageError, match="compile with -fsave-optimization-record"):
        find_remarks(tmp_path, [])
    (tmp_path / "a.opt.yaml").touch()
    assert find_remarks(tmp_path, [("clang", "f", [])]) == [[]]
