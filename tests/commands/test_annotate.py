import re
from types import SimpleNamespace

import pytest

from cperf.code import flow
from support.command import DEMO, cperf_command, error_of


def test_shares_and_arrows():
    assert cperf_command("annotate", *DEMO, "collatz_steps").stdout.splitlines()[:2] == [
        "collatz_steps in puzzles",
        "65.12% of cpu-clock:u, 252 samples",
    ]
    lines = cperf_command("annotate", *DEMO, "collatz_steps").stdout.splitlines()[2:]
    drawn = {line[9:15]: (line[:8].strip(), re.match("[^a-z]*", line[16:])[0]) for line in lines}
    assert drawn["400154"][0] == "42.86%"
    targets = {address for address, (_, margin) in drawn.items() if "►" in margin}
    assert targets == {"400151", "400154", "40015d", "40016a", "40016b"}
    assert drawn["400144"][1].strip() == ""
    assert re.fullmatch(" *┌─+ ", drawn["400148"][1])
    assert re.fullmatch(" *└─*► ", drawn["40016b"][1])


def test_without_a_name_all_hot_functions_are_shown():
    output = cperf_command("annotate", *DEMO).stdout
    assert re.findall(r"^(\w+) in puzzles", output, re.M) == [
        "collatz_steps",
        "count_primes",
        "sum_of_gcds",
    ]


def test_source_lines_come_from_under_the_root():
    output = cperf_command("annotate", *DEMO, "collatz_steps", "--source").stdout
    assert re.search(
        r"puzzles.c:\d+ \(in next_term, inlined at puzzles.c:\d+\)  return term % 2", output
    )


def test_a_lone_argument_may_be_the_function(busy):
    busy.with_name("light").mkdir()
    assert cperf_command("annotate", "light").stdout.startswith("light in three_to_one\n")
    assert "did you mean 'heavy'" in error_of("annotate", "hevy")
    assert "missing.data: No such file" in error_of("annotate", "missing.data")


@pytest.mark.parametrize(
    ("text", "is_jump"),
    [
        ("\tjne    100 <f>", True),
        ("      \tjle\t0x100 <f>", True),
        ("\ttbz\tw0, #3, 100 <f>", True),
        ("\tb.ne\t100 <f>  // b.any", True),
        ("\tble.n\t100 <f>", True),
        ("\tbne\ta0,a1,100 <f>", True),
        ("\tbdnz    100 <f>", True),
        ("\tcgijne\t%r2,0,100 <f>", True),
        ("\tcall   100 <f>", False),
        ("\tbl\t100 <f>", False),
        ("\tjal\tra,100 <f>", False),
        ("\tbrasl\t%r14,100 <f>", False),
        ("\tlarl\t%r1,100 <f>", False),
        ("\tadr\tx0, 100 <f>", False),
        ("\tcmp    -0x7(%rip),%rax        # 100 <f>", False),
        ("\tadd\tr3, pc, #20\t@ (adr r3, 100 <f>)", False),
        ("\tjmp    900 <g>", False),
    ],
)
def test_jumps_on_each_architecture(text, is_jump):
    listing = [
        SimpleNamespace(address=0x100, text="\tnop"),
        SimpleNamespace(address=0x104, text=text),
    ]
    assert [(arrow.source, arrow.target) for arrow in flow.jumps(listing)] == [(1, 0)] * is_jump


def test_arrows_to_different_targets_never_overlap_in_a_lane():
    listing = [SimpleNamespace(address=n, text=f"\tje {n * 7 % 60:x} <f>") for n in range(60)]
    arrows = flow.arrows(listing)
    owners = {}
    for arrow in arrows:
        rows = range(min(arrow.source, arrow.target), max(arrow.source, arrow.target) + 1)
        for row in rows if arrow.lane is not None else ():
            assert owners.setdefault((arrow.lane, row), arrow.target) == arrow.target
    assert {arrow.lane for arrow in arrows} == {*range(flow.MAX_LANES), None}
