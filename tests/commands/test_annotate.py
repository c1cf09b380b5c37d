import re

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
