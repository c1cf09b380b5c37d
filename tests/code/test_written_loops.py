"""Listings written to have one difficulty each."""

import pytest

from cperf.code.loops import find_loops
from support.code import Frame, written

BACK = {
    "x86": "jne @top",
    "aarch64": "b.ne @top",
    "arm": "bne @top",
    "riscv": "bnez a0,@top",
    "ppc": "bdnz @top",
    "s390": "jne @top",
}


def rows_of(*lines, family="x86"):
    return [loop.rows for loop in find_loops(*written(*lines), family)]


def loop_of(family, *body, before=()):
    (loop,) = find_loops(*written(*before, f"top: {body[0]}", *body[1:], BACK[family]), family)
    return loop


@pytest.mark.parametrize(
    ("family", "text", "facts"),  # bits, stack loads, stack stores, divisions
    [
        ("x86", "addps  %xmm1,%xmm0", (128, 0, 0, 0)),
        ("x86", "vdivpd 0x20(%rsp),%ymm1,%ymm0", (256, 1, 0, 1)),
        ("x86", "vpxor  %ymm1,%ymm2,%ymm0", (256, 0, 0, 0)),
        ("x86", "movups %xmm0,(%rdi)", (128, 0, 0, 0)),
        ("x86", "movaps %xmm0,0x10(%rsp,%rax,1)", (128, 0, 0, 0)),
        ("x86", "vaddps\t%zmm1, %zmm0, %zmm0", (512, 0, 0, 0)),
        ("x86", "vaddps ymm0,ymm0,YMMWORD PTR [rsp+0x20]", (256, 1, 0, 0)),
        ("x86", "mov    QWORD PTR [rsp+0x8],rax", (0, 0, 1, 0)),
        ("x86", "vfmadd231sd %xmm1,%xmm2,%xmm0", (0, 0, 0, 0)),
        ("x86", "pxor   %xmm0,%xmm0", (0, 0, 0, 0)),
        ("x86", "andpd  0xe00(%rip),%xmm0        # 2000 <mask>", (0, 0, 0, 0)),
        ("x86", "movaps %xmm1,%xmm0", (0, 0, 0, 0)),
        ("x86", "movaps %xmm0,0x10(%rsp)", (0, 0, 1, 0)),
        ("x86", "movq\t8(%rsp), %xmm0   # xmm0 = mem[0],zero", (0, 1, 0, 0)),
        ("x86", "addl   $0x1,0x8(%rsp)", (0, 1, 1, 0)),
        ("x86", "cmp    %eax,(%esp)", (0, 1, 0, 0)),
        ("x86", "idivl  0x8(%rsp)", (0, 1, 0, 1)),
        ("x86", "lea    0x8(%rsp),%rdi", (0, 0, 0, 0)),
        ("x86", "mov    0x8(%rbp),%rax", (0, 0, 0, 0)),
        ("aarch64", "fadd\tv0.2s, v0.2s, v1.2s", (64, 0, 0, 0)),
        ("aarch64", "ld1\t{ v0.16b }, [x0]", (128, 0, 0, 0)),
        ("aarch64", "fdiv\td0, d0, d1", (0, 0, 0, 1)),
        ("aarch64", "movi\tv0.2d, #0x0", (0, 0, 0, 0)),
        ("aarch64", "mov\tv0.16b, v1.16b", (0, 0, 0, 0)),
        ("aarch64", "stp\tq0, q1, [sp, #32]", (0, 0, 1, 0)),
        ("arm", "vadd.f64\td0, d0, d1", (0, 0, 0, 0)),
        ("arm", "vadd.f32\ts0, s0, s1", (0, 0, 0, 0)),
        ("arm", "ldr.w\tr3, [sp, #4]", (0, 1, 0, 0)),
        ("arm", "bl\t500 <__aeabi_idivmod>", (0, 0, 0, 1)),
        ("riscv", "vfadd.vv\tv8,v8,v9", (128, 0, 0, 0)),
        ("riscv", "vsetvli\ta0,a1,e32,m1,ta,ma", (0, 0, 0, 0)),
        ("riscv", "remuw\ta0, a0, a1", (0, 0, 0, 1)),
        ("riscv", "fsd\tfa0,8(sp)", (0, 0, 1, 0)),
        ("ppc", "xvdivdp 0, 0, 1", (128, 0, 0, 1)),
        ("ppc", "xsadddp vs0,vs0,vs1", (0, 0, 0, 0)),
        ("ppc", "ld 9, 32(1)", (0, 1, 0, 0)),
        ("ppc", "std     r9,32(r11)", (0, 0, 0, 0)),
        ("s390", "wfadb\t%f0,%f0,%f2", (0, 0, 0, 0)),
        ("s390", "dsgr\t%r4,%r6", (0, 0, 0, 1)),
        ("s390", "stg\t%r1,160(%r15)", (0, 0, 1, 0)),
        ("s390", "a\t%r1, 164(%r15)", (0, 1, 0, 0)),
    ],
)
def test_facts(family, text, facts):
    loop = loop_of(family, text)
    assert (loop.vector_bits, loop.stack_loads, loop.stack_stores, loop.divisions) == facts


def test_a_frame_pointer_addresses_the_stack():
    assert loop_of("x86", "mov -0x8(%rbp),%rax", before=["mov    %rsp,%rbp"]).stack_loads == 1


def test_scalar_code_may_use_a_vector_register():
    assert loop_of("x86", "movups (%rsi),%xmm0", "call 50 <g>").vector_bits == 0
    assert loop_of("x86", "paddq %xmm1,%xmm0", *["add %rax,%rbx"] * 20).vector_bits == 0
    counters = "paddq %xmm1,%xmm0", *["add %rax,%rbx"] * 5
    assert loop_of("x86", *counters).vector_bits == 128
    assert loop_of("x86", *counters, "call 50 <g>").vector_bits == 0


@pytest.mark.parametrize(
    ("family", "text", "name"),
    [
        ("x86", "call   50 <memcpy@plt>", "memcpy"),
        ("x86", "call   50 <a<b>::operator>(int)>", "a<b>::operator>(int)"),
        ("x86", "call   *0x20(%rip)        # 50 <free@GLIBC_2.2.5>", "free"),
        ("x86", "call   *0x20(%rip)        # 50 <_DYNAMIC+0x200>", None),
        ("x86", "call   *%rax", None),
        ("arm", "bl\t0x50 <g>   @ imm = #32", "g"),
        ("ppc", "bl      58 <g+0x8>", "g"),
        ("ppc", "bl      50 <0000001a.plt_call.g@@V_1>", "g"),
        ("riscv", "jalr\t-20(ra) # 50 <g>", "g"),
    ],
)
def test_callees(family, text, name):
    loop = loop_of(family, text, "nop")
    assert (loop.calls, loop.instructions) == ({0: name}, 2)


@pytest.mark.parametrize("callee", ["abort@plt", "unheard_of"])
def test_a_call_that_never_returns_closes_no_loop(callee):
    hot = "je @cold", "back: test %eax,%eax", "js @bad", "ret"
    assert rows_of(*hot, f"bad: call 50 <{callee}>", "cold: inc %eax", "jmp @back") == []


def test_a_call_before_the_test_of_a_rotated_loop_returns():
    assert rows_of("jmp @test", "top: call 50 <g>", "test: dec %eax", "jne @top") == [[1, 2, 3]]


def test_two_doubtful_calls_close_no_loop_together():
    lines = "je @out", "js @cold", "back: call 50 <g>", "out: call 60 <throw>", "cold: jmp @back"
    assert rows_of(*lines) == []


def test_a_cold_block_with_a_call_is_in_its_loop():
    hot = "top: js @rare", "jo @rarer", "back: jne @top", "ret"
    cold = "rarer: call 50 <g>", "rare: inc %eax", "jmp @back"
    assert rows_of(*hot, *cold) == [[0, 1, 2, 4, 5, 6]]


def test_a_conditional_call_to_abort_goes_on():
    assert rows_of("top: bleq 50 <abort>", "bne @top", family="arm") == [[0, 1]]


def test_gos_stack_check_is_no_loop():
    lines = "top: jbe @more", "ret", "more: call 50 <runtime.morestack_noctxt.abi0>", "jmp @top"
    assert rows_of(*lines) == []


def test_arm_data_is_in_no_loop():
    lines = "top: b @on", ".word\t0x12345678", "on: bl 50 <g>", "bne @top", "bl 60 <h>"
    assert rows_of(*lines, "78 56 34 12 .word\t0x1", "b @top", family="arm") == [[0, 2, 3]]


def test_a_catch_block_is_no_case():
    switch = "top: ja @end", "movslq (%rdx,%rax,4),%rax", "add %rdx,%rax", "jmp *%rax"
    rest = "inc %eax", "end: ret", "call 50 <__cxa_begin_catch@plt>", "jmp @top"
    assert rows_of(*switch, *rest) == []


def test_a_tail_call_has_no_cases():
    assert rows_of("top: inc %eax", "pop %rbx", "jmp *%rax", "dec %eax", "jmp @top") == []


def test_a_function_and_its_cold_part():
    hot = "top: js 9000 <f.cold>", "back: jne @top", "call 50 <g>"
    addresses, texts = written(*hot)
    cold = ["call 60 <h>", "jmp 1004 <f+0x4>"]
    assert [loop.rows for loop in find_loops(addresses, texts)] == [[0, 1]]
    assert find_loops([0x9000, 0x9004], cold) == []
    (loop,) = find_loops([*addresses, 0x9000, 0x9004], texts + cold)
    assert (loop.rows, loop.calls) == ([0, 1, 3, 4], {3: "h"})


def test_a_jump_into_the_middle_of_an_inner_loop():
    lines = "top: je @side", "inner: inc %eax", "middle: jne @inner", "js @top", "ret"
    outer, inner = find_loops(*written(*lines, "side: jmp @middle"))
    assert (outer.rows, inner.rows, inner.parent, outer.children) == (
        [0, 3, 5],
        [1, 2],
        outer,
        [inner],
    )


def test_listings_without_code_or_a_table():
    assert find_loops([], []) == find_loops([1, 2], [None, None], "x86") == []
    assert find_loops([0, 4], ["nop", "bnez\tv0,0 <f>"], "mips") == []
    assert [loop.rows for loop in find_loops([0, 4], [None, "jne 0 <f>"])] == [[0, 1]]


def test_an_inlined_iterator_doesnt_get_the_loop():
    step = [Frame("next", "iter.rs", 700), Frame("sum", "a.rs", 9)]
    chains = [[Frame("sum", "a.rs", 10)], step, step, step]
    listing = written("top: add (%rdi),%eax", "add $4,%rdi", "cmp %rdi,%rsi", "jne @top")
    (loop,) = find_loops(*listing, "x86", chains)
    assert (loop.source, loop.key) == (step[1:], ("a.rs", 9))


def test_a_vector_loop_gets_the_line_of_its_remainder():
    lines = "a: paddd (%rdi),%xmm0", "jne @a", "b: add (%rdi),%eax", "jne @b"
    chains = [[Frame("f", "a.c", line)] for line in (6, 6, 6, 5)]
    assert [loop.key for loop in find_loops(*written(*lines), "x86", chains)] == [("a.c", 5)] * 2


def test_a_vector_loop_in_an_inlined_lambda_does_too():
    lines = "a: paddd (%rdi),%xmm0", "jne @a", "b: add (%rdi),%eax", "jne @b"
    statement = [Frame("for_each", "algo.h", 30)]
    body = [Frame("operator()", "a.cpp", 6), Frame("for_each", "algo.h", 31)]
    loops = find_loops(*written(*lines), "x86", [body, body, body, statement])
    assert [loop.source for loop in loops] == [statement] * 2


def test_loops_nested_deeper_than_python_recurses():
    depth = 5000
    heads = [f"l{n}: inc %eax" for n in range(depth)]
    loops = find_loops(*written(*heads, *[f"jne @l{n}" for n in reversed(range(depth))]))
    assert [loop.parent for loop in loops] == [None, *loops[:-1]]
    assert [loop.rows for loop in loops] == [[n, 2 * depth - 1 - n] for n in range(depth)]
