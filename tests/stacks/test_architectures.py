"""Real registers and stacks of each architecture, with libgcc's unwinder as the judge."""

import json
import shutil
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import pytest

import cperf
from support import binutils
from support import writer as w
from support.stacks import named_stacks, raw_stacks, share_with
from support.tools import build, run

pytestmark = pytest.mark.filterwarnings("ignore:.*truncated")

#: For each: its `uname -m`, qemu's command, the number of the pc, and options for gcc.
TARGETS = {
    "x86_64": ("x86_64", ["qemu-x86_64"], 8, []),
    "i686": ("x86_64", ["qemu-i386"], 8, []),
    "aarch64": (
        "aarch64", ["qemu-aarch64", "-cpu", "max,pauth-impdef=on"], 32,
        ["-mbranch-protection=pac-ret"],
    ),
    "riscv64": ("riscv64", ["qemu-riscv64"], 0, []),
}  # fmt: skip
#: Of 400 samples. A frame pointer that is left over from an outer function can pass every check.
RARE = 3


@dataclass
class Capture:
    target: str
    program: object
    samples: list

    def recording(self, dump_size=16384):
        arch, _, pc, _ = TARGETS[self.target]
        recording = w.Recording(w.with_dumps(len(self.samples[0][0]), dump_size), arch=arch)
        recording.map_binary(self.program, path="/app")
        if (trampoline := self.program.with_name("trampoline")).exists():
            start = self.samples[0][1][0] - binutils.symbols(trampoline)["sigreturn"]
            recording.map_binary(trampoline, base=start)
        for registers, _, stack, _ in self.samples:
            state = recording.user_state(registers, bytes.fromhex(stack), wide="64" in self.target)
            recording.sample(registers[pc], tail=state)
        return recording

    def load(self, folder, *removed, container="file", zstd=None, **options):
        run(f"{self.target}-linux-gnu-objcopy", *(f"-R{name}" for name in removed), self.program,
            folder / "app")  # fmt: skip
        path = self.recording(**options).write(folder / "perf.data", container, zstd)
        return cperf.load(path, stacks=True, root=folder)

    def expected(self):
        """The first of libgcc's callers is where the capturing handler returns to."""
        return Counter(tuple(callers[1:]) for _, callers, _, _ in self.samples)


def capture(folder, target, *flags):
    _, qemu, _, own_flags = TARGETS[target]
    compiler = f"{target}-linux-gnu-gcc"
    flags = "-static", "-fasynchronous-unwind-tables", "-fno-builtin", *own_flags, *flags
    program = build(folder / "frames", "frames.c", "capture.c", *flags, compiler=compiler)
    samples = list(map(json.loads, run(*qemu, program, 10**8, env={}).splitlines()))
    if target in ("aarch64", "riscv64"):
        # In place of the vdso, qemu has a page with the same instructions.
        code = ",".join(map(str, bytes.fromhex(samples[0][3])))
        source = folder / "trampoline.s"
        source.write_text(f"nop\n.type sigreturn,%function\nsigreturn: .byte {code}\n")
        build(folder / "trampoline", source, "-shared", "-nostdlib", compiler=compiler)
    return Capture(target, program, samples)


@pytest.fixture(scope="module", params=TARGETS)
def optimized(request, tmp_path_factory):
    return capture(tmp_path_factory.mktemp("optimized"), request.param, "-fomit-frame-pointer")


@pytest.fixture(scope="module", params=TARGETS)
def with_frame_pointers(request, tmp_path_factory):
    return capture(tmp_path_factory.mktemp("framed"), request.param, "-fno-omit-frame-pointer")


def wrong_samples(capture, profile):
    """Those whose addresses are not the start of what libgcc finds for any sample."""

    def agree(functions, addresses, expected):
        # cperf's callers are one before their return addresses.
        pairs = zip(functions, addresses, expected, strict=False)
        return all(f.name == "sigreturn" or theirs - ours in (0, 1) for f, ours, theirs in pairs)

    expected = capture.expected()
    return Counter(
        {
            " ".join(
                f"{f.name}+{a - f.address}" for f, a in zip(functions, addresses, strict=True)
            ): samples
            for (functions, addresses, truncated), samples in raw_stacks(profile).items()
            if not any(
                agree(functions, addresses, each) and (truncated or len(each) <= len(addresses) + 1)
                for each in expected
            )
        }
    )


def test_callers_are_libgccs(optimized, tmp_path):
    profile = optimized.load(tmp_path)
    assert not wrong_samples(optimized, profile)
    assert share_with(profile, "main;work") > 0.9
    assert share_with(profile, "main;work;realigned;with_alloca;leaf")
    stacks = [stack.split(";") for stack in named_stacks(profile) if "handler;leaf" in stack]
    assert stacks
    for stack in stacks:
        assert "interrupted" in stack
        assert stack[-3] in ("sigreturn", "__restore", "__restore_rt")


@pytest.mark.parametrize(("container", "zstd"), [("pipe", 81), ("file", 83), ("directory", None)])
def test_every_container_gives_the_same(optimized, tmp_path_factory, container, zstd):
    plain = optimized.load(tmp_path_factory.mktemp("plain"))
    other = optimized.load(tmp_path_factory.mktemp("other"), container=container, zstd=zstd)
    assert named_stacks(other) == named_stacks(plain)


def test_debug_frame_from_a_compressed_debug_file(optimized, tmp_path):
    debug = tmp_path / "usr/lib/debug/app.debug"
    debug.parent.mkdir(parents=True)
    objcopy = f"{optimized.target}-linux-gnu-objcopy"
    run(objcopy, "--only-keep-debug", "--compress-debug-sections", optimized.program, debug)
    profile = optimized.load(tmp_path, ".eh_frame*", ".debug_*")
    assert share_with(profile, "main;work;recurse;recurse;recurse")
    assert share_with(profile, "main;work;realigned;with_alloca;leaf")
    shutil.rmtree(debug.parent)
    assert not share_with(optimized.load(tmp_path, ".eh_frame*", ".debug_*"), "main;work;recurse")


def calls_in(profile):
    return {call for stack in named_stacks(profile) for call in pairwise(stack.split(";"))}


def false_samples(capture, folder):
    """How many have a call, without any rules, that the rules don't give."""
    true = calls_in(capture.load(folder))
    known = {callee for caller, callee in true if caller != "[truncated]"}
    known.discard("main")  # The C library around it may have frame pointers where it has none.
    return sum(
        samples
        for stack, samples in named_stacks(capture.load(folder, ".eh_frame*", ".debug_*")).items()
        if any(
            caller != "[truncated]" and callee in known and (caller, callee) not in true
            for caller, callee in pairwise(stack.split(";"))
        )
    )


def test_frame_pointers_where_there_are_no_rules(with_frame_pointers, tmp_path):
    profile = with_frame_pointers.load(tmp_path, ".eh_frame*", ".debug_*")
    assert share_with(profile, "main;work;recurse;recurse;recurse")
    if with_frame_pointers.target != "riscv64":  # whose leaves have frames of another shape
        assert share_with(profile, "main;work;realigned;with_alloca;leaf")
    assert false_samples(with_frame_pointers, tmp_path) <= RARE


def test_no_caller_is_invented_without_rules_or_frame_pointers(optimized, tmp_path):
    assert false_samples(optimized, tmp_path) <= RARE


def test_a_short_dump_is_marked_and_has_only_true_callers(optimized, tmp_path):
    with pytest.warns(cperf.ProfileWarning, match="--call-graph dwarf,65528"):
        profile = optimized.load(tmp_path, dump_size=128)
    assert not wrong_samples(optimized, profile)
    assert share_with(profile, "[truncated];") > 0.9
    assert share_with(profile, "recurse;recurse")
