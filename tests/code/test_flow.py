"""Jumps, arrows and basic blocks."""

import pytest

from cperf.code import flow
from support.code import written


@pytest.mark.parametrize(
    ("family", "text", "is_jump"),
    [
        ("x86", "\tjne    100 <f>", True),
        ("x86", "      \tjle\t0x100 <f>", True),
        ("x86", "\tbnd jmp 100 <f>", True),
        ("aarch64", "\ttbz\tw0, #3, 100 <f>", True),
        ("aarch64", "\tb.ne\t100 <f>  // b.any", True),
        ("arm", "\tble.n\t100 <f>", True),
        ("arm", "\tbls\t0x100 <f>   @ imm = #-8", True),
        ("riscv", "\tbne\ta0,a1,100 <f>", True),
        ("ppc", "\tbdnz    100 <f>", True),
        ("ppc", "\tbt 1, 0x100 <f>", True),
        ("s390", "\tcgijne\t%r2,0,100 <f>", True),
        ("s390", "\tjh\t0x100", True),
        ("mips", "\tbnez\tv0,100 <f>", True),
        ("x86", "\tjne    100 <f<a, b>(int, int)>", True),
        ("x86", "\tcall   100 <f>", False),
        ("aarch64", "\tbl\t100 <f>", False),
        ("arm", "\tblls\t100 <f>", False),
        ("riscv", "\tjal\tra,100 <f>", False),
        ("s390", "\tbrasl\t%r14,100 <f>", False),
        ("s390", "\tlarl\t%r1,100 <f>", False),
        ("aarch64", "\tadr\tx0, 100 <f>", False),
        ("x86", "\tcmp    -0x7(%rip),%rax        # 100 <f>", False),
        ("x86", "\tjmp    *-0x7(%rip)        # 100 <f>", False),
        ("arm", "\tadd\tr3, pc, #20\t@ (adr r3, 100 <f>)", False),
        ("x86", "\tjmp    900 <g>", False),
    ],
)
def test_jumps_on_each_architecture(family, text, is_jump):
    jumps = flow.jumps([0x100, 0x104], ["\tnop", text], family)
    assert [(arrow.source, arrow.target) for arrow in jumps] == [(1, 0)] * is_jump


def test_arrows_to_different_targets_never_overlap_in_a_lane():
    arrows = flow.arrows(range(60), [f"\tje {n * 7 % 60:x} <f>" for n in range(60)])
    owners = {}
    for arrow in arrows:
        rows = range(min(arrow.source, arrow.target), max(arrow.source, arrow.target) + 1)
        for row in rows if arrow.lane is not None else ():
            assert owners.setdefault((arrow.lane, row), arrow.target) == arrow.target
    assert {arrow.lane for arrow in arrows} == {*range(flow.MAX_LANES), None}


def test_blocks_end_at_jumps_and_returns_but_not_at_calls():
    listing = written(
        "push {r4, lr}", "top: bl 50 <g>", "cmp r0, #0", "popeq {r4, pc}", "bne @top", "b 60 <h>"
    )
    assert flow.block_starts(*listing) == {0, 1, 4, 5}


def test_a_nameless_label_is_known_by_its_address():
    assert flow.leads_to_nameless("call   add <sub_add>")
    assert flow.leads_to_nameless("jne    0x1244 <sub_1230+0x14>")
    assert not flow.leads_to_nameless("call   1230 <sub_add>")
    assert not flow.leads_to_nameless("call   1230 <sub_word>")
