"""Small inputs of every kind that cperf reads, for the fuzzers and the sanitizers to start from.

Run as a program, it writes them to FOLDER/TARGET/NAME.
"""

import itertools
import shutil
import sys
import tempfile
from pathlib import Path

from support import branches as b
from support import name_seeds
from support import writer as w
from support.assembled import FILLER, assemble, framed, function
from support.tools import build, run

KERNEL_TEXT = 0xFFFF_FFFF_8100_0000


def busy_recording(order="<"):
    """A few records of each type that cperf decodes."""
    chained = w.Event().sample_type | w.CALLCHAIN
    group = w.READ_ID | w.READ_GROUP | w.READ_LOST | w.READ_TIME_ENABLED
    recording = w.Recording(
        w.Event(sample_type=chained, read_format=w.READ_LOST),
        w.Event("leader", chained | w.READ, read_format=group, flags=w.SAMPLE_ID_ALL | w.INHERIT),
        w.Event("back", chained | w.READ, read_format=w.READ_ID, flags=w.WRITE_BACKWARD),
        w.Event("untimed", w.IDENTIFIER | w.IP | w.TID, period=7),
        order=order, arch="x86_64", release="6.1", attr_size=64,
    )  # fmt: skip
    pack = recording.pack
    recording.features[11] = pack("I", 2) + recording.string("perf") + recording.string("record")
    recording.features[129] = b"event_type_info\0cpu-clock,1,0\n\0"
    recording.mmap(KERNEL_TEXT, 4096, "[kernel.kallsyms]_text", offset=KERNEL_TEXT, mode=w.KERNEL)
    recording.comm("first", is_exec=True).mmap(0x1000, 0x3000, "/no/such", inode=5, generation=1)
    recording.mmap(0x2000, 16, "//anon").mmap(0x7000, 4096, "[vdso]", build_id="ab" * 20)
    recording.list_build_id("/no/such", "cd" * 20).fork(101, w.PID).fork(101, 101, tid=102)
    recording.add_with_trailer(17, pack("QIHH", KERNEL_TEXT - 64, 64, 1, 0) + w.padded("bpf_x"))
    recording.sample(0x1010, chain=[w.CHAIN_USER, 0x1010, 0x2008]).sample(0x2004, pid=101, tid=102)
    recording.sample(KERNEL_TEXT, mode=w.KERNEL, chain=[w.CHAIN_KERNEL, 1, w.CHAIN_DEFERRED, 9])
    recording.add_with_trailer(22, pack("4Q", 9, 2, 0x1020, 0x7010)).end_round()
    for value in 5, 9:
        recording.sample(0x1030, event=1, read=pack("8Q", 2, 0, value, 2, 0, value * 2, 1, 0))
        recording.sample(0x1040, event=2, read=pack("2Q", 20 - value, 3), time=100 - value)
    recording.sample(0x3000, event=3)
    recording.add_with_trailer(2, pack("QQ", 1, 0)).add_with_trailer(13, pack("Q", 0), time=0)
    recording.add_with_payload(71, pack("Q", 5) + bytes(32), b"trace")
    recording.add(78, pack("QQ", 2, 4) + w.padded("untimed")).add(65, pack("Q", 3) + w.padded("a"))
    return recording


def long_recording(*events):
    """Long enough for the fuzzer's prescan, with changes amid runs of like samples."""
    recording = w.Recording(*events, attr_size=64).sample(1).mmap(0, 0x100, "/a")
    for turn in range(6):
        for number in range(10):
            recording.sample(number % 3, event=number // 4 % len(events), pid=w.PID + turn % 2)
        recording.fork(w.PID + 1, w.PID).comm("ab"[turn % 2]).throttle(turn + 1, turn + 9)
        recording.mmap(turn % 3, 1, "/b").end_round().sample(2, count=6)
    return recording.exit(w.PID)


def off_cpu_recording():
    event = w.Event("offcpu-time", w.Event.sample_type | w.RAW, config=10)
    recording = w.Recording(event, attr_size=64).mmap(0, 0x100, "/a").fork(w.PID, w.PID, tid=101)
    recording.sleep([0x10, 0x20], 5, ids=(101, w.PID)).mmap(0x20, 0x10, "/b").fork(2, w.PID)
    return recording.sleep([0x10, 0x21], 7, ids=(2, 2), time=w.OFF_CPU_SUM)


def add_dumps(recording, ip, caller, count=2):
    """x86-64 samples at `ip`. Both the stack's top and its frame record lead to `caller`."""
    stack = 0x7FFF_01F8
    registers = [0] * 6 + [stack + 8, stack, ip]
    words = recording.pack("5Q", caller, stack + 24, caller, 0, 0)
    return recording.sample(ip, tail=recording.user_state(registers, words), count=count)


def dump_recording():
    recording = w.Recording(w.with_dumps(9, 32), arch="x86_64").mmap(0x1000, 0x100, "//anon")
    return add_dumps(recording, 0x1010, 0x1020)


def branch_recording(order):
    """Windows of branches, with a group's reading, and a stack of calls before a dump."""
    history = b.with_branches(None, b.ANY | b.COUNTERS, w.RAW)
    calls = b.with_branches(None, b.CALL_STACK | b.HARDWARE_INDEX, w.CALLCHAIN | w.REGS_USER)
    leader = b.with_branches(None, fields=w.READ, read_format=w.READ_ID)
    recording = w.Recording(history, calls, leader, order=order).mmap(0, 0x100, "/a")
    entries = [(0x20, 0x10, 1, 0, 0, 5)] * 3 + [(0, 0), (0x18, KERNEL_TEXT), (KERNEL_TEXT, 0x18)]
    raw = recording.pack("I4x", 4)
    recording.sample(0x14, tail=raw + b.branch_stack(recording, entries), count=6)
    b.add_window(recording, entries[:2], event=1, chain=[w.CHAIN_USER, 0x10, 0x30])
    return b.add_window(recording, entries, event=2, read=recording.pack("2Q", 5, 3))


def recordings():
    usual = w.Event(None, w.IP | w.TID | w.TIME | w.PERIOD)
    chained = w.Event(None, w.Event.sample_type | w.CALLCHAIN)
    yield "long-usual", long_recording(usual).as_pipe()
    yield "long-mixed", long_recording(w.Event(None), chained).as_file()
    yield "dumps-file", dump_recording().as_file()
    yield "dumps-pipe", dump_recording().as_pipe(81)
    yield "branches-file", branch_recording("<").as_file()
    yield "branches-pipe", branch_recording(">").as_pipe(81)
    yield "off-cpu", off_cpu_recording().as_pipe()
    for order, zstd in itertools.product("<>", (None, 81, 83)):
        name = f"{'big' if order == '>' else 'little'}-{zstd}"
        yield f"file-{name}", busy_recording(order).as_file(zstd)
        yield f"pipe-{name}", busy_recording(order).as_pipe(zstd)
    for name, flags in ("timed", w.SAMPLE_ID_ALL), ("untimed", 0):
        plain = w.Recording(w.Event(None, w.IP | w.TID | w.TIME, flags=flags))
        plain.fork(2, 1).sample(0x10, pid=2).mmap(0, 0x100, "/a", pid=1).fork(3, 2).fork(1, 3)
        plain.comm("b", pid=2, is_exec=True).mmap(0x10, 0x10, "/a", pid=2, inode=2)
        yield name, plain.sample(0x10, pid=2).sample(0x20, pid=3).as_file()


def libraries(folder):
    """Small shared libraries with a PLT, for each compiler that is installed."""
    source = folder / "small.c"
    source.write_text(
        "int far(int); extern int datum; static int one(int x) { return far(x) + datum; }\n"
        'static void *pick(void) { return one; } static int f(int) __attribute__((ifunc("pick")));'
        "\nint outer(int x) { return f(x) + far(x + 1); }\n"
    )
    small = "-g0", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,max-page-size=16,-z,noseparate-code"
    variants = [("gcc", "-O1"), ("gcc", "-s"), ("gcc", "-m32"), ("gcc", "-Wl,-z,ibtplt")]
    variants.append(("gcc", "-Wl,--no-eh-frame-hdr"))
    for triple in (
        "aarch64-linux-gnu",
        "arm-linux-gnueabihf",
        "riscv64-linux-gnu",
        "s390x-linux-gnu",
    ):
        variants.append((f"{triple}-gcc", "-O1"))
    for number, (compiler, option) in enumerate(variants):
        if shutil.which(compiler):
            yield build(folder / f"library-{number}", source, *small, option, compiler=compiler)
    shapes = {
        "spanning": function("f", framed() * 3),
        "sizeless": function("f", FILLER * 3, sized=False),
    }
    for name, text in shapes.items():
        yield assemble(folder / f"library-{name}", function("a") + text + function("z"), *small)


def debug_files(folder):
    """With an inlined call, in each version of DWARF, and with compressed sections."""
    for option in "-gdwarf-4", "-gdwarf-5", "-gz":
        flags = (
            "-shared",
            "-fPIC",
            "-nostdlib",
            "-Wl,-z,max-page-size=16,-z,noseparate-code",
            option,
        )
        yield option[1:], build(folder / "inlined", "inlined_calls.c", *flags).read_bytes()


def frame_tables(folder):
    """Each starts with the byte by which unwind.c chooses an architecture and a kind of table."""
    for number, target in enumerate(("x86_64", "i686", "aarch64", "riscv64")):
        if not shutil.which(compiler := f"{target}-linux-gnu-gcc"):
            continue
        program = build(folder / "frames", "frames.c", "-funwind-tables", compiler=compiler)
        for kind, name in (0, "eh_frame"), (4, "debug_frame"):
            run(f"{target}-linux-gnu-objcopy", f"--dump-section=.{name}={folder / name}", program)
            yield f"{target}-{name}", bytes([number + kind]) + (folder / name).read_bytes()


def tool_outputs(library):
    """Each starts with the two bytes by which tool_output.c chooses a parser."""
    code = "    1000:\tpush   %rbp\n    1001:\tcall   1040 <f+0x4>\n    1006:\tlea (%rip) # 8 <d>\n"
    heading = "Disassembly of section .cperf.{}:\n"
    place = "0x{:016x}\ninner\n/a.h:3 (discriminator 1)\nouter\n/a.c:9\n"
    marks = "10 t $a\n14 t $d.1\n18 t $xrv64\n20 4 t 1.plt_call.f@@V\n30 t .L1\n40 A _text\n"
    texts = [
        run("nm", "-S", library) + marks,
        run("objdump", "-t", "-T", library),
        run("objdump", "-p", library),
        code,
        heading.format(0) + code + heading.format(1) + "    1040:\tret\n",
        "".join(map(place.format, (0x1000, 0x1001, 0x1040))) + "0x1041\n??\n??:0\n",
        "ffff1000 T _text\nffff1000 T _stext\nffff1040 T _etext\nffff2000 t f\t[module]\r\n",
        "\ufeff1000 40 JS:f a.js:1\n0x1010 0x8 g\nffffffffffffffff 10 h\n",
        run("nm", "-P", library) + "a b@@V W ffffffff81000000 123456789\n$d t 10 \n",
    ]
    for number, text in enumerate(texts):
        yield f"text-{number}", bytes([number, 0]) + text.encode()


def write_all(folder):
    with tempfile.TemporaryDirectory() as scratch:
        built = list(libraries(Path(scratch)))
        seeds = {
            "recording": recordings(),
            "elf": ((library.name, library.read_bytes()) for library in built),
            "dwarf": debug_files(Path(scratch)),
            "unwind": frame_tables(Path(scratch)),
            "embedded": name_seeds.stripped_files(Path(scratch)),
            "jit_dump": name_seeds.jit_dumps(),
            "packed": name_seeds.packed_files(),
            "tool_output": tool_outputs(built[0]),
        }
        for target, inputs in seeds.items():
            (folder / target).mkdir(parents=True, exist_ok=True)
            for name, data in inputs:
                (folder / target / name).write_bytes(data)


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
