"""What each architecture's instructions do, as tables over GNU's and LLVM's objdump text.

A rule is a meaning, a pattern for the whole mnemonic and, if that isn't enough, a pattern to search
the operands for. Of the `flow` rules the first that fits counts, and so of the `vector` rules;
of the `traits`, all do. In an operand pattern, STACK stands for the registers that address the
stack.
"""

from __future__ import annotations

# Meanings in `flow`. Anything else just goes on to the next instruction.
JUMP = 1
BRANCH = 2  #: A conditional jump.
CALL = 3
RETURN = 4  #: Or a trap.
MAYBE_RETURN = 5
INDIRECT = 6  #: A jump to an address in a register or in memory.
MAYBE_INDIRECT = 7
PADDING = 8  #: Does nothing, or couldn't be decoded.
DATA = 9  #: Never runs.
MAYBE_CALL = 10
PREFIX = 11  #: The mnemonic is the next word.

# Meanings in `traits` and `vector`, as bits.
DIVISION = 1
STACK_LOAD = 2
STACK_STORE = 4
COPY = 8  #: From one register to another.
VECTOR_WORK = 16  #: Computes on several elements.
VECTOR_MOVE = 32  #: Loads or stores a whole vector register.
SCALAR = 0

Rule = tuple[int, str] | tuple[int, str, str]


class Architecture:
    def __init__(
        self,
        *,
        flow: list[Rule],
        signature: str = "",
        traits: list[Rule] | None = None,
        vector: list[Rule] | None = None,
        widths: dict[str, int] | None = None,
        stack: tuple[str, str, str] = ("", "", ""),
        switch: str = "",
        indexed: str = "",
        epilogue: str = "",
    ) -> None:
        self.flow = flow
        #: Text that is common here and rare elsewhere.
        self.signature = signature
        self.traits = traits or []
        self.vector = vector or []
        #: The bits of a vector instruction, by the first pattern that its text has; else 128.
        self.widths = widths or {}
        #: The stack pointer, the frame pointer, and the instruction that sets the latter up.
        self.stack_pointer, self.frame_pointer, self.frame_setup = stack
        #: In the lines up to an indirect jump: it adds an offset, as only a `switch` does.
        self.switch = switch
        #: In those lines: an address is loaded from a table.
        self.indexed = indexed
        #: In those lines: the frame is taken down, so the jump is a tail call.
        self.epilogue = epilogue


_UNDECODED = r"<unknown>|\.long|\.insn|\.inst|\.\d?byte|\.short"

_SLOT = r"(?:\(%STACK\)|\[STACK(?: ?[+-] ?(?:0x)?[0-9a-f]+)?\])"  # AT&T's syntax, or Intel's
_SLOT_WRITTEN = r"\(%STACK\)(?: ?\{.*\})?\s*(?:#|$)|^[^,]*\[STACK(?: ?[+-] ?(?:0x)?[0-9a-f]+)?\]"
_SLOT_READ = r"\(%STACK\)(?:\{.*\})?,|,.*\[STACK(?: ?[+-] ?(?:0x)?[0-9a-f]+)?\]"
_ONLY_WRITES = r"[vk]?mov.*|set.*|v?p?extr.*|fi?stt?p?[slt]*|fn?st[cs]w|pop[lq]?"
_ONLY_READS = r"cmp[bwlq]?|test.?|bt[wlq]?|push.?|i?(?:div|mul).?|call.?|jmp.?|f(?!i?st|nst).*"
X86 = Architecture(
    signature=r"%[re](?:[a-d]x|[sd]i|[sb]p)|%[xyz]mm|\b[re][a-d]x\b|(?m:^\s*j(?:mp|n?[abeglsz]e?)\s)",
    flow=[
        (PREFIX, r"bnd|notrack|rep[nez]*|lock|data16|addr32|[cd]s|rex(?:\.\w+)?"),
        (JUMP, r"jmp[lq]?", r"^(?:0x)?[0-9a-f]+(?:\s|$)"),
        (RETURN, r"jmp[lq]?", r"\brip\b"),
        (INDIRECT, r"jmp[lq]?"),
        (BRANCH, r"j[a-z]+(?:,p[nt])?|loop[nez]*|xbegin"),
        (CALL, r"call[lq]?"),
        (RETURN, r"[il]?ret[lq]?|sysret[lq]?|ud[012][lq]?|hlt"),
        (DATA, r"int3"),
        (PADDING, rf"nop[wlq]?|\(bad\)|{_UNDECODED}"),
        (PADDING, r"xchg", r"^%?ax, ?%?ax"),
        (PADDING, r"leal?", r"^(?:%cs:)?(?:0x0)?\((%e[sd]i)(?:,%eiz(?:,1)?)?\), ?\1"),
    ],
    traits=[
        (DIVISION, r"i?div[bwlq]?|v?div[sp][sdh]|fi?divr?[psl]?"),
        (COPY, r"v?mov.*", r"^%\w+, ?%\w+$"),
        (STACK_STORE, r"push[lq]?"),
        (STACK_LOAD, r"pop[lq]?"),
        (STACK_LOAD, _ONLY_WRITES, _SLOT_READ),
        (STACK_LOAD, rf"(?!lea|nop|prefetch|(?:{_ONLY_WRITES})$).*", _SLOT),
        (STACK_STORE, rf"(?!lea|nop|prefetch|(?:{_ONLY_READS})$).*", _SLOT_WRITTEN),
    ],
    vector=[
        (VECTOR_MOVE, r"v?(?:mov(?:[au]p[sd]|dq[au]\d*|nt(?:dqa?|p[sd]))|lddqu)", r"[(\[]"),
        # Scalar code uses these for signs, selects and constants, and to build a pair to store.
        (SCALAR, r"v?(?:mov|(?:andn?|x?or|blendv?)p|p?unpck|p?shuf[pd]|pinsr|pextr|cvtps2pd).*"),
        (SCALAR, r"v?p(?:xor|cmpeq|ternlog).*", r"(%?[xyz]mm\d+), ?\1\b"),
        (
            VECTOR_WORK,
            r"v?(?:p(?!ush|op).*|.*p[sdh][xy]?|cvtt?p.*|aes.*|sha\d.*|gf2.*)",
            r"[xyz]mm",
        ),
    ],
    widths={r"zmm\d": 512, r"ymm\d": 256},
    stack=(r"[re]sp", r"[re]bp", r"mov[lq]?\s+(?:%[re]sp, ?%[re]bp|[re]bp, ?[re]sp)"),
    switch=r"movslq\s.*,4\)|movsxd\s.*\*4|add[lq]?\s.*(%\w+)\n(?:(?!.*\1\n).*\n)*.*jmp[lq]?\s+\*\1$",
    indexed=r",[48]\)|\*[48][]+-]",
    epilogue=r"\b(?:pop[lq]?\s|leave|add[lq]?\s+\$\w+, ?%[re]sp)(?![\s\S]*,[48]\))",
)

_ARRANGED = r"\bv\d+\.\d+[bhsd]|\bz\d+"
AARCH64 = Architecture(
    signature=r"\s[xw]\d+, |\sb\.(?![nw]\s)",
    flow=[
        (JUMP, r"b"),
        (BRANCH, r"bc?\.\w+|[ct]bn?z"),
        (CALL, r"bl|blr(?:a[ab]z?)?"),
        (RETURN, r"e?ret(?:a[ab])?|brk|udf|hlt"),
        (INDIRECT, r"br(?:a[ab]z?)?"),
        (DATA, r"\.word|[0-9a-f]{2}"),  # LLVM prints the bytes of data first.
        (PADDING, rf"nop|{_UNDECODED}"),
    ],
    traits=[
        (DIVISION, r"[suf]divr?"),
        (COPY, r"f?mov", r"^[\w.]+, [a-z]"),
        (STACK_LOAD, r"ld.*", r"\[STACK(?:\]|, #)"),
        (STACK_STORE, r"st.*", r"\[STACK(?:\]|, #)"),
    ],
    vector=[
        (VECTOR_MOVE, r"(?:ld|st)(?:u?r|n?p)", r"^[qz]\d"),
        (VECTOR_MOVE, r"(?:ld|st)\w+", r"^\{[^}]*\},"),
        (SCALAR, r"ld.*|st.*|f?mov.*|mvni|dup|ins"),
        # Scalar code uses these for popcount, copysign and selects.
        (SCALAR, r"cnt|u?addl?v|bi[tf]|bsl|and|orr|eor", r"\.8b"),
        (SCALAR, r"bi[tf]|bsl"),
        (VECTOR_WORK, r".*", _ARRANGED),
    ],
    widths={r"\.(?:16b|8h|4s|2d)|\s[qz]\d": 128, r"\.(?:8b|4h|2s|1d)": 64},
    stack=(r"sp", r"x29", r"(?:mov|add)\s+x29, sp"),
    switch=r"add\s+(x\d+),.*\n(?:(?!.*\s\1,).*\n)*\s*br\s+\1$",
    indexed=r"(?:lsl|[us]xtw) #3\]",
    epilogue=r"ld[pr]\s+(?:x29, )?x30|add\s+sp,|\[sp\], #",
)

_IF = r"(?:eq|ne|cs|hs|cc|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)"
_SIZE = r"(?:\.[nw])?"
_ARM_RETURN = r"^lr$|\bpc\}|^pc, (?:lr|\[sp)"
ARM = Architecture(
    signature=r"\s(?:r\d+|ip|sl), [r#\[]|\{r\d|\sbx\s|\.[nw]\s",
    flow=[
        (JUMP, rf"b{_SIZE}"),
        (BRANCH, rf"b{_IF}{_SIZE}|cbn?z"),
        (CALL, rf"blx?{_SIZE}"),
        (MAYBE_CALL, rf"blx?{_IF}{_SIZE}"),
        (RETURN, rf"udf{_SIZE}|bkpt|trap"),
        (RETURN, rf"(?:bx|pop|ldm(?:ia|fd|db)?|ldr|mov){_SIZE}", _ARM_RETURN),
        (MAYBE_RETURN, rf"(?:bx|pop|ldm\w*|ldr|mov){_IF}{_SIZE}", _ARM_RETURN),
        (INDIRECT, rf"bx|tb[bh]{_SIZE}"),
        (MAYBE_INDIRECT, rf"bx{_IF}"),
        (INDIRECT, rf"(?:ldr|mov|add){_SIZE}", r"^pc,"),
        (MAYBE_INDIRECT, rf"(?:ldr|mov|add){_IF}{_SIZE}", r"^pc,"),
        (DATA, r"\.word|\.short|\.byte|[0-9a-f]{2}"),
        (PADDING, rf"nop{_SIZE}|{_UNDECODED}"),
    ],
    traits=[
        (DIVISION, r"[suv]div.*"),
        (DIVISION, r"blx?", r"<_*(?:aeabi_u?[ilfd]div|u?(?:div|mod)[sd]i3)"),
        (COPY, r"v?mov.*", r"^\w+, [a-z]\w+$"),
        (STACK_LOAD, r"v?pop.*"),
        (STACK_STORE, r"v?push.*"),
        (STACK_LOAD, r"v?ld.*", r"\[STACK(?:\]|, #)|^sp!?, \{"),
        (STACK_STORE, r"v?st.*", r"\[STACK(?:\]|, #)|^sp!?, \{"),
    ],
    vector=[
        (VECTOR_MOVE, r"v(?:ld|st)[1-4]\..*", r"^\{[^\[]*\}"),
        (SCALAR, r"v(?:ld|st|mov|mvn|dup|push|pop|cvt.*f64|orr).*"),
        (VECTOR_WORK, r"v.*", r"\bq\d"),
        (VECTOR_WORK, r"v\w+\.(?:[isup]?(?:8|16|32)|f32)", r"^d\d+, d\d"),
    ],
    widths={r"\bq\d|\{d\d+[-,]": 128, r"\bd\d": 64},
    stack=(r"sp", r"(?:fp|r11)", r"(?:add|mov)(?:\.w)?\s+(?:fp|r11), sp(?:, #\d\d?)?(?:\s|$)"),
    switch=r"tb[bh].*$|pc, .*lsl #2\]?$|add\w*\s+pc,.*$|add\S*\s+(\w+),.*\n.*(?:bx\s+|pc, )\1$",
    indexed=r"lsl #2\]",
    epilogue=r"(?:pop|ldm).*\blr\}|ldr\S*\s+lr, \[sp\]",
)

RISCV = Architecture(
    signature=r"\s[ast]\d+, ?(?:[ast]\d|-?\d)",
    flow=[
        (JUMP, r"j"),
        (BRANCH, r"b(?:eq|ne|lt|ge|gt|le)[uz]?"),
        (CALL, r"jalr?"),
        (RETURN, r"[ms]?ret|ebreak|unimp"),
        (RETURN, r"jr", r"\(t1\)|^t1\b.*<|^t0$"),
        (INDIRECT, r"jr"),
        (PADDING, rf"nop|{_UNDECODED}"),
    ],
    traits=[
        (DIVISION, r"(?:div|rem)u?w?|fdiv\..|v(?:f?r?div|rem)u?\..*"),
        (COPY, r"mv|fmv\.[sd]"),
        (STACK_LOAD, r"f?l[bhwdq]u?|vl\dr.*", r"\(STACK\)"),
        (STACK_STORE, r"f?s[bhwdq]|vs\dr.*", r"\(STACK\)"),
    ],
    vector=[
        (VECTOR_MOVE, r"v[ls].*", r"\(\w+\)"),
        (SCALAR, r"vset.*|vf?mv.*"),
        (VECTOR_WORK, r"v.*"),
    ],
    stack=(r"sp", r"s0", r"addi?\s+s0, ?sp, ?[1-9]"),
    switch=r"(?:add|lw)\s+(\w+),.*\n(?:(?!.*\s\1,).*\n)*\s*jr\s+\1$",
    indexed=r"add\s+(\w+),.*[ast]\d+\n(?:.*\n)*\s*l[wd]\s+\w+, ?0\(\1\)",
    epilogue=r"l[wd]\s+ra,|addi?\s+sp, ?sp, ?\d",
)

_TEST = r"(?:eq|ne|lt|le|gt|ge|so|ns|un|nu|nl|ng|dn?z[tf]?|[tfc])"
POWER = Architecture(
    signature=r"\sr\d+,r?-?\d|\s\d+, -?\d|\sblr\s*\n|\sbdnz",
    flow=[
        (JUMP, r"ba?"),
        (BRANCH, rf"b{_TEST}a?[+-]?"),
        (CALL, r"b(?:ctr|lr)?la?"),
        (PADDING, r"bcl", r"^20,"),  # It only reads the program counter.
        (MAYBE_CALL, rf"b{_TEST}(?:ctr|lr)?la?[+-]?"),
        (RETURN, r"blr|trap|rfid"),
        (MAYBE_RETURN, rf"b{_TEST}lr[+-]?"),
        (INDIRECT, r"bctr"),
        (MAYBE_INDIRECT, rf"b{_TEST}ctr[+-]?"),
        (PADDING, rf"nop|{_UNDECODED}"),
        (PADDING, r"ori", r"^r?2, ?r?2, ?0"),
    ],
    traits=[
        (DIVISION, r"(?:f|x[sv]|v)?div.*|v?mod[su][wdq]"),
        (COPY, r"f?mr"),
        (STACK_LOAD, r"p?l(?!a$).*", r"\(STACK\)"),
        (STACK_STORE, r"p?st.*", r"\(STACK\)"),
    ],
    vector=[
        (VECTOR_MOVE, r"p?(?:l|st)(?:vxl?|xv(?:p?x?|[dwhb]\d+x))"),
        # Scalar code uses these for copies, signs and constants.
        (
            SCALAR,
            r"xxl.*|xxsel|xxs[pw].*|xxperm.*|xxmrg.*|vsplt.*|vmr|vx?or|xv(?:neg|n?abs|cpsgn).*",
        ),
        (VECTOR_WORK, r"v.*|xv.*"),
    ],
    stack=(r"r?1", r"r?31", r"mr\s+r?31, ?r?1\b"),
    switch=r"\blw[az]x?\s(?:.*\n)+.*mtctr",
    indexed=r"\bl(?:d|wz)x\s",
    epilogue=r"mtlr|addi\s+r?1, ?r?1,|mtctr\s+r?12\b",
)

_MASK = r"(?:n?(?:[ehlopmz]|lh|[hl]e))"
_COMPARE = r"cl?g?[ri]"
S390 = Architecture(
    signature=r"\s%[rf]\d+, ?(?:%[rf]\d+\b|-?\d)|\sbr\s+%r14",
    flow=[
        (JUMP, r"jg?"),
        (BRANCH, rf"jg?{_MASK}|{_COMPARE}j{_MASK}?|brc(?:l|t[gh]?)?|brx(?:h|le|hg|lg)|jx.*"),
        (CALL, r"brasl?|basr?"),
        (RETURN, r"br", r"^%r14"),
        (MAYBE_RETURN, rf"b{_MASK}r|{_COMPARE}b{_MASK}?", r"%r14\)?$"),
        (INDIRECT, r"br?|bi"),
        (MAYBE_INDIRECT, rf"b{_MASK}r?"),
        (PADDING, rf"nopr?|jg?nop|{_UNDECODED}"),
        (PADDING, r"bcr", r"^0,"),
    ],
    traits=[
        (DIVISION, r"d(?:r?|l?g?r?|sgf?r?|[edx]br?)|[vw]fd(?:[sdx]b)?"),
        (COPY, r"l[gde]?r"),
        (STACK_STORE, r"v?st.*|mv(?:c|i|[gh]?hi)|ag?si", r"^(?:%\w+, ?)*-?\d+\((?:\d+,)?STACK\)"),
        (STACK_LOAD, r"(?!lay?$|v?st|mv(?:i|[gh]?hi)).*", r", ?-?\d+\(STACK\)"),
    ],
    vector=[
        (VECTOR_MOVE, r"vl|vst|vlm|vstm"),
        (SCALAR, r"vl.*|vst.*|vzero|vone|vgbm|vgm.*|vrep.*|vmr[hl].*|vpdi|vsel"),
        (VECTOR_WORK, r"v.*"),
    ],
    stack=(r"%r15", r"%r11", r"lgr\s+%r11, ?%r15"),
    switch=r"\sb\s+0\(%r\d+,%r\d+\)$|\sagf?r?\s+(%r\d+),.*\n(?:(?!.*\s\1,).*\n)*\s*br\s+\1$",
    indexed=r"\(%r\d+,%r\d+\)",
    epilogue=r"lmg\s.*%r15,",
)

#: For all others: enough for arrows, but not for loops.
UNKNOWN = Architecture(
    flow=[
        (CALL, r"call|jalr?|bal|bl"),
        (BRANCH, r"[bj].*", r"^[^#]*\w <"),
        (RETURN, r"retl?|jr"),
    ]
)

FAMILIES = {
    "x86": X86,
    "aarch64": AARCH64,
    "arm": ARM,
    "riscv": RISCV,
    "ppc": POWER,
    "s390": S390,
}
