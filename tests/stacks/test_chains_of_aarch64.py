"""The kernel's call chains on AArch64, which need the link register and may be signed."""

import pytest

import cperf
from support import binutils
from support import writer as w
from support.scenes import BASE, Scene
from support.stacks import named_stacks
from support.tools import build

LINK_REGISTER = 30
SIGNATURE = 0x0057 << 48


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aarch64")
    return build(folder / "frames", "frames.c", compiler="aarch64-linux-gnu-gcc")


def after_call(program, caller, callee):
    code = binutils.disassembly(program, "aarch64-linux-gnu-objdump", f"--disassemble={caller}")
    return BASE + 4 + next(at for at, text in code.items() if f"<{callee}>" in text)


def stack_of(program, path, ip, link, *callers):
    """As `perf record -g` has it there."""
    event = w.Event(
        sample_type=w.Event.sample_type | w.CALLCHAIN | w.REGS_USER, registers=1 << LINK_REGISTER
    )
    scene = Scene(program, event, arch="aarch64")
    scene.sample(ip, chain=[w.CHAIN_USER, ip, *callers], tail=scene.user_state([link]))
    (stack,) = named_stacks(cperf.load(scene.write(path / "perf.data"), stacks=True))
    return stack


@pytest.mark.parametrize("signature", [0, SIGNATURE])
def test_a_leafs_caller_is_in_the_link_register(program, tmp_path, signature):
    leaf = BASE + binutils.symbols(program)["leaf"]
    link = after_call(program, "with_alloca", "leaf") | signature
    outer = after_call(program, "realigned", "with_alloca") | signature
    assert stack_of(program, tmp_path, leaf, link, outer) == "realigned;with_alloca;leaf"


def test_a_link_register_that_has_been_saved_adds_nothing(program, tmp_path):
    inside = after_call(program, "with_alloca", "leaf")
    outer = after_call(program, "realigned", "with_alloca")
    for link in inside, outer, after_call(program, "order", "leaf"):
        assert stack_of(program, tmp_path, inside, link, outer) == "realigned;with_alloca"
