"""Dumps that are written word by word: code made at run time, loops, and what can't be unwound."""

import struct
from itertools import pairwise

import pytest

import cperf
from support import binutils
from support import writer as w
from support.jitdump import JitDump
from support.scenes import BASE, Scene
from support.stacks import named_stacks, raw_stacks
from support.tools import build

JIT, STACK = 0x7000_0000, 0x7FFF_0000
BP, SP, IP = 6, 7, 8


def load(program, path, words, *, ip=JIT, arch="x86_64", **event):
    """One sample, whose frame pointer points at the first word."""
    scene = Scene(program, w.with_dumps(24, 256, **event), arch=arch).mmap(JIT, 4096, "//anon")
    registers = [{BP: STACK, SP: STACK, IP: ip}.get(number, 0) for number in range(24)]
    state = scene.user_state(registers, struct.pack(f"<{len(words)}Q", *words))
    before = scene.pack("I4xQ", 4, 1) + bytes(24) if event else b""
    scene.sample(ip, tail=before + state)
    with pytest.warns(cperf.ProfileWarning) as caught:
        ((_, addresses, truncated),) = raw_stacks(
            cperf.load(scene.write(path / "data"), stacks=True)
        )
    assert truncated
    return [address - JIT for address in addresses], " ".join(str(each.message) for each in caught)


@pytest.mark.parametrize("event", [{}, {"fields": w.RAW | w.BRANCH_STACK}])
def test_jit_code_is_left_by_frame_pointer_until_that_leads_nowhere(three_to_one, tmp_path, event):
    words = STACK + 16, JIT + 0x11, STACK + 32, JIT + 0x21, STACK + 48, 0xDEAD
    assert load(three_to_one, tmp_path, words, **event)[0] == [0, 0x10, 0x20]


@pytest.mark.filterwarnings("ignore:.*truncated")
@pytest.mark.parametrize("machine", [62, 0], ids=["x86-64", "as Python 3.13.1 has it"])
@pytest.mark.parametrize(
    "program",
    ["44 0e10", "0e10 0f027700 44 0d07"],
    ids=["an offset", "a register, with the offset from before an expression"],
)
def test_jit_code_is_left_by_its_jitdump_s_rules(three_to_one, tmp_path, machine, program):
    """Both programs say that, from the fifth byte on, one word is above the return address."""
    dump = JitDump(machine=machine).frames(11, bytes.fromhex(program))
    dump.load(1, JIT, "inner", bytes(11)).load(1, JIT + 16, "outer")
    (tmp_path / "jit-100.dump").write_bytes(dump.data)
    scene = Scene(three_to_one, w.with_dumps(24, 64), arch="x86_64").mmap(JIT, 4096, "//anon")
    scene.mmap(1 << 44, 4096, tmp_path / "jit-100.dump")
    registers = [{SP: STACK, IP: JIT + 4}.get(number, 0) for number in range(24)]
    scene.sample(JIT + 4, tail=scene.user_state(registers, struct.pack("<2Q", 0, JIT + 21)))
    profile = cperf.load(scene.write(tmp_path / "data"), stacks=True)
    assert named_stacks(profile) == {"[truncated];outer;inner": 1}


def test_a_frame_that_points_at_itself_ends_the_stack(three_to_one, tmp_path):
    assert load(three_to_one, tmp_path, (STACK, JIT + 0x11))[0] == [0, 0x10]


def test_jit_code_without_a_frame_pointer_gets_no_caller(three_to_one, tmp_path):
    frames, warning = load(three_to_one, tmp_path, (JIT + 0x11, 0))
    assert frames == [0]
    assert "most often in JIT code" in warning


def test_another_architecture_is_named_as_the_cause(three_to_one, tmp_path):
    frames, warning = load(three_to_one, tmp_path, (STACK + 16, JIT + 0x11), arch="s390x")
    assert frames == [0]
    assert "--call-graph fp" in warning


def test_a_chain_at_the_kernels_limit_is_truncated(three_to_one, tmp_path):
    scene = Scene(three_to_one, w.Event(sample_type=w.Event.sample_type | w.CALLCHAIN))
    scene.hit("heavy", callers=["light"] * 126).hit("light", callers=["light"] * 125)
    with pytest.warns(cperf.ProfileWarning, match="50% .* kernel.perf_event_max_stack"):
        profile = cperf.load(scene.write(tmp_path / "data"), stacks=True)
    assert {len(stack.functions): stack.truncated for stack in profile.stacks} == {
        127: True,
        126: False,
    }


@pytest.mark.filterwarnings("ignore:.*truncated")
@pytest.mark.parametrize(("instruction", "pushed"), [(0, 0), (1, 0), (2, 1)])
def test_a_stub_has_rules_for_before_and_after_its_push(tmp_path, instruction, pushed):
    flags = "-fno-builtin", "-fcf-protection=none", "-Wl,-z,lazy"
    program = build(tmp_path / "frames", "frames.c", *flags)
    code = binutils.disassembly(program, "objdump", "--disassemble=through_libc")
    call = next(at for at, text in code.items() if "<labs@plt>" in text)
    ip = BASE + int(code[call].split()[1], 16) + (0, 6, 11)[instruction]
    scene = Scene(program, w.with_dumps(24, 64), arch="x86_64")
    registers = [{SP: STACK, IP: ip}.get(number, 0) for number in range(24)]
    stack = bytes(8 * pushed) + struct.pack("<Q", BASE + call + 5)
    scene.sample(ip, tail=scene.user_state(registers, stack))
    profile = cperf.load(scene.write(tmp_path / "data"), stacks=True)
    assert named_stacks(profile) == {"[truncated];through_libc;labs@plt": 1}


def test_a_frame_pointer_that_leads_to_no_call_is_not_believed(three_to_one, tmp_path):
    code = binutils.disassembly(three_to_one, "objdump", "--disassemble=main")
    after_call = next(at for before, at in pairwise(code) if "call" in code[before])
    assert len(load(three_to_one, tmp_path, (0, BASE + after_call))[0]) == 2
    assert len(load(three_to_one, tmp_path, (0, BASE + list(code)[1]))[0]) == 1
