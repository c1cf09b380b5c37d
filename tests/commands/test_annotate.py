import re

import pytest

from support.command import DEMO, cperf_command, error_of
from support.nested import LINES, nested_recording
from support.scenes import Scene
from support.tools import build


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


def test_missing_source_text_is_explained(tmp_path):
    source = tmp_path / "a.c"
    source.write_text("int main(int c, char **v) { return c * c; }\n")
    path = Scene(build(tmp_path / "app", source, "-g")).hit("main", 3).write(tmp_path / "a.data")
    assert "no source text" not in annotated(path, "-s")
    source.unlink()
    assert f"no source text for {source} (it was not found);" in annotated(path, "-s")
    assert "no source text" not in annotated(path)


def test_a_lone_argument_may_be_the_function(busy):
    busy.with_name("light").mkdir()
    assert cperf_command("annotate", "light").stdout.startswith("light in three_to_one\n")
    assert "did you mean 'heavy'" in error_of("annotate", "hevy")
    assert "missing.data: No such file" in error_of("annotate", "missing.data")


@pytest.fixture(scope="module")
def nested(tmp_path_factory):
    return nested_recording(tmp_path_factory.mktemp("nested"), "clang")


def annotated(*arguments):
    return cperf_command("annotate", *arguments).stdout


def instructions(output):
    return re.findall(r"^.{8} +[0-9a-f]{4,} [^a-z]*(.*)", output, re.M)


def left_out(output):
    return sum(int(count.replace(",", "")) for count in re.findall(r"⋮ ([\d,]+)", output))


def test_an_inlined_function_is_shown_without_the_rest_of_its_host(nested):
    output = annotated(nested, "mix")
    assert output.startswith("mix, inlined into sweep in nested\n60.00% of cpu-clock, 60 samples")
    assert re.search(r"100.00%.*imul +\$0x1111", output)
    assert "<note>" not in output
    whole = instructions(annotated(nested, "sweep"))
    assert len(instructions(output)) + left_out(output) == len(whole)


def test_a_regular_expression_finds_compiled_and_inlined_functions(nested):
    titles = re.findall(r"^(\w.*) in nested$", annotated(nested, "^(fl|m)i"), re.M)
    assert titles == ["mix, inlined into sweep", "flip"]
    assert "have it in their names" in cperf_command("annotate", nested, "wee").stderr
    assert "did you mean 'mix'" in error_of("annotate", nested, "mixx")
    assert "nor is it a regular expression" in error_of("annotate", nested, "mix(")


def test_loops_are_headed_by_their_remarks(nested):
    output = annotated(nested, "flip", "--remarks", nested.parent)
    assert re.search(
        rf"loop at nested.c:{LINES['vector']}: 128-bit vectors, 100.00% .*\n.*vectorized loop",
        output,
    )


def test_hot_keeps_a_small_loop_whole_and_a_long_block_in_part(tmp_path):
    def fill(count):
        return f".rept {count}; inc %eax; .endr"

    (tmp_path / "a.s").write_text(
        f""".globl f; .type f, @function; f: {fill(300)}; dec %ebx; {fill(300)}
        2: dec %ecx; jz 1f; {fill(10)}; 1: dec %edx; jnz 2b; {fill(300)}; ret; .size f, . - f
        """
    )
    program = build(tmp_path / "app", tmp_path / "a.s", "-shared", "-nostdlib", "-g0")
    scene = Scene(program)
    path = scene.sample(scene.at("f", 600)).sample(scene.at("f", 1202)).write(tmp_path / "a.data")
    output = annotated(path, "--hot")
    assert "".join(text[0] for text in instructions(output)) == "iidii" + f"iidj{'i' * 10}djii"
    assert re.findall(r"⋮ (\d+)", output) == ["298", "296", "299"]
    assert "scalar, 50.00% in 14 instructions" in output


def test_perfs_habits_work():
    habit = "-i", DEMO[0], "--symfs", DEMO[2], "--stdio", "--no-source"
    assert annotated(*habit, "count_primes") == annotated(*DEMO, "count_primes")
    assert annotated(*habit) == annotated(*DEMO)
    assert "annotate NAME" in error_of("annotate", *habit, "--symbol=main")
