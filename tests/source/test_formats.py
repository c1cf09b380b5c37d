"""The forms that compilers, linkers and packagers give to debug information."""

import os
import shutil

import pytest

import cperf
from support import binutils
from support.chains import CHAIN, chains, llvm_chains, load_main
from support.sampled import build_text, id_path, only_on_path, sampled
from support.tools import build, run

SOURCES = {
    "main.cpp": """#include "heap.h"
        long total(long);
        int main(int n, char **) {
            Heap<int> heap;
            for (int i = 0; i < n; i++)
                heap.push(i * 7 % 5);
            return heap.top() + total(n);
        }""",
    "total.cpp": """#include "heap.h"
        long total(long n) {
            Heap<long> heap;
            for (long i = 0; i < n; i++)
                if (i % 3)
                    heap.push(i ^ n);
            return heap.top();
        }""",
    "heap.h": """template <class T> inline void exchange(T &a, T &b) { T c = a; a = b; b = c; }
        template <class T> struct Heap {
            T items[64];
            int size = 0;
            T top() { return items[0]; }
            void rise(int at) {
                for (; at && items[at / 2] < items[at]; at /= 2)
                    exchange(items[at], items[at / 2]);
            }
            void push(T item) { items[size] = item; rise(size++); }
        };""",
}


@pytest.fixture(autouse=True)
def no_addr2line(tmp_path, monkeypatch):
    """Whatever passes here was read with libdw."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in "addr2line", "llvm-addr2line":
        (folder / name).symlink_to(shutil.which("false"))
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


def build_heaps(folder, name, command):
    for file, text in SOURCES.items():
        (folder / file).write_text(text)
    run(*command.split(), "-O2", "-g", "main.cpp", "total.cpp", "-o", name, cwd=folder)
    return folder / name


def assert_as_llvm(program, plain):
    """`plain` has the same code, with debug information in a form that LLVM reads rightly."""
    starts = {
        at: 1 for at, *_, name in binutils.symbol_rows(program) if name in ("main", "_Z5totall")
    }
    profile = cperf.load(sampled(program, starts).write(program.with_name("perf.data")))
    instructions = [each for function in profile.functions for each in function.instructions]
    expected = llvm_chains(plain, [each.address for each in instructions])
    assert max(map(len, expected)) >= 4
    for instruction, chain in zip(instructions, expected, strict=True):
        frames = instruction.source.inline_chain
        assert [(frame.file, frame.line) for frame in frames] == [
            (os.path.normpath(path), line) for _, path, line in chain
        ]
        for frame, (name, _, _) in zip(frames[:-1], chain, strict=False):
            assert name.partition("<")[0] in frame.function


@pytest.mark.parametrize(
    ("command", "form"),
    [
        ("g++", "-gdwarf-2"),
        ("g++", "-gdwarf64"),
        ("g++", "-gz=zlib-gnu"),
        ("g++", "-Wl,--compress-debug-sections=zstd"),
        ("g++", "-gsplit-dwarf -gz"),
        ("g++", "-gsplit-dwarf -gdwarf-4"),
        ("g++", "-gsplit-dwarf -gdwarf-5 -fdebug-types-section"),
        ("g++ -flto", "-gz"),
        ("clang++", "-gdwarf-4"),
        ("clang++", "-gsplit-dwarf -gdwarf-5"),
        ("clang++", "-gsplit-dwarf -gdwarf-4 -fsplit-dwarf-inlining"),
        ("clang++ -flto -fuse-ld=lld", "-gdwarf-5"),
    ],
)
def test_every_chain_is_llvms(tmp_path, command, form):
    plain = build_heaps(tmp_path, "plain", command)
    assert_as_llvm(build_heaps(tmp_path, "app", f"{command} {form}"), plain)


@pytest.mark.parametrize("command", ["g++ -gdwarf-4", "clang++ -gdwarf-5"])
def test_package_of_split_units(tmp_path, command):
    plain = build_heaps(tmp_path, "plain", command)
    program = build_heaps(tmp_path, "app", f"{command} -gsplit-dwarf")
    objects = list(tmp_path.glob("*.dwo"))
    run("llvm-dwp", *objects, "-o", tmp_path / "app.dwp")
    for path in objects:
        path.unlink()
    assert_as_llvm(program, plain)


def test_split_unit_moved_with_its_binary(tmp_path):
    (tmp_path / "built").mkdir()
    build(tmp_path / "built/app", "inlined.c", "-gsplit-dwarf")
    assert CHAIN in chains(load_main((tmp_path / "built").rename(tmp_path / "moved") / "app"))


def test_split_unit_of_another_build(tmp_path):
    program = build(tmp_path / "app", "inlined.c", "-gsplit-dwarf")
    kept = shutil.copy(program, tmp_path / "kept")
    build(program, "inlined.c", "-gsplit-dwarf", "-Dstep=wrong")
    with pytest.warns(cperf.ProfileWarning, match=r"continues in \S+\.dwo, which is missing or of"):
        found = chains(load_main(kept))
    assert CHAIN[0][1:] in [chain[0][1:] for chain in found]
    assert {chain[0][0] for chain in found} <= {None, "main"}


def shrink_with_dwz(folder, *options):
    program = build(folder / "app", "inlined.c", "-gdwarf-4")
    other = build(folder / "other", "inlined.c", "-gdwarf-4", "-O1")
    run("dwz", "-m", folder / "common.debug", *options, program, other)
    return program


@pytest.mark.parametrize("options", [["-r"], ["--dwarf-5"], ["-M", "/where/it/was/common.debug"]])
def test_dwz(tmp_path, options):
    assert CHAIN in chains(load_main(shrink_with_dwz(tmp_path, *options)))


def test_dwz_in_an_unpacked_debug_package(tmp_path):
    program = shrink_with_dwz(tmp_path, "-M", "/usr/lib/debug/.dwz/app.debug")
    top = tmp_path / "package/usr/lib/debug"
    debug = id_path(top, program, ".debug")
    debug.parent.mkdir(parents=True)
    (top / ".dwz").mkdir()
    (tmp_path / "common.debug").rename(top / ".dwz/app.debug")
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug)
    run("strip", program)
    assert CHAIN in chains(load_main(program, names_from=debug, debug_dirs=[top]))


def test_dwz_file_of_another_build(tmp_path):
    program = shrink_with_dwz(tmp_path)
    others = [build(tmp_path / name, "three_to_one.c") for name in "ab"]
    run("dwz", "-m", tmp_path / "common.debug", *others)
    with pytest.warns(cperf.ProfileWarning, match=r"continues in \S+common.debug"):
        found = chains(load_main(program))
    assert [line for *_, line in CHAIN] in [[line for *_, line in chain] for chain in found]
    assert {name for chain in found for name, _, _ in chain} <= {None, "main"}


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize("compiler", ["gcc -gdwarf-4", "gcc -gdwarf-5", "clang"])
def test_discarded_code(tmp_path, compiler, linker):
    """Its debug information is left at address 0, and is long enough to cover the live code."""
    unused = "static inline void add(int n) { sink += n; }\nvoid NAME(void) {\n"
    unused = "extern volatile int sink;\n" + unused + "add(1);\n" * 700 + "}\n"
    (tmp_path / "unused.c").write_text(unused.replace("NAME", "in_another_unit"))
    text = unused.replace("NAME", "in_this_unit") + "volatile int sink;\n"
    text += "int main(void) { return sink; }\n"
    compiler, *options = compiler.split()
    options += ["-ffunction-sections", "-Wl,--gc-sections"]
    program = build_text(
        tmp_path / "app", text, *options, f"-fuse-ld={linker}", tmp_path / "unused.c",
        compiler=compiler,
    )  # fmt: skip
    main = load_main(program)
    assert main.address < 700 * 15
    assert chains(main) == [[("main", "app.c", text.count("\n"))]] * len(main.instructions)


def test_no_tool_is_needed_but_nm_and_objdump(tmp_path, monkeypatch):
    program = build(tmp_path / "program", "inlined.c", compiler="clang")
    only_on_path(tmp_path / "few", monkeypatch, "nm", "objdump", "readelf")
    assert CHAIN in chains(load_main(program))
