"""Repeat runs as one profile. The expected one is that of a recording with all their samples."""

import pytest

import cperf
from cperf.export.folded import folded
from support.profiles import profile_of
from support.sampled import build_impostor
from support.scenes import Scene, busy_scene, with_chains
from support.suites import with_command
from support.writer import Event


def scene_of(program, command=("app",)):
    return with_command(Scene(program, with_chains()), *command)


def first(scene):
    return scene.hit("light", 500, callers=["main"]).hit("main", 1)


def second(scene):
    scene.sample(scene.at("heavy", 3), count=400, chain=[scene.at("heavy", 3)], tid=7)
    return scene.hit("heavy", 300, callers=["light", "main"]).hit("light", 2, callers=["main"])


def facts(profile):
    return {
        "totals": (profile.samples, profile.period),
        "functions": [(f.name, f.binary.name, f.samples, f.period) for f in profile.functions],
        "threads": [(t.tid, t.samples) for t in profile.threads],
        "stacks": b"".join(folded(profile, profile.main_event)),
        "code": [
            [(i.address, i.text, i.samples, i.source) for i in f.instructions]
            for f in profile.hot_functions()
        ],
        "lines": profile.table("line"),
    }


@pytest.mark.parametrize("saved", [(), (0,), (0, 1)])
def test_a_pool_is_the_sum_of_its_runs(tmp_path, three_to_one, saved):
    def load(scene, name):
        return cperf.load(scene.write(tmp_path / name), stacks=True)

    runs = [load(first(scene_of(three_to_one)), "1"), load(second(scene_of(three_to_one)), "2")]
    for number in saved:
        runs[number].save(tmp_path / "saved.json")
        runs[number] = cperf.load(tmp_path / "saved.json")
    expected = facts(load(second(first(scene_of(three_to_one))), "both"))
    assert [each[0] for each in expected["functions"]] == ["heavy", "light", "main"]
    assert facts(cperf.pool(runs)) == expected
    cperf.pool(runs).save(tmp_path / "pool.json")
    assert facts(cperf.load(tmp_path / "pool.json")) == expected


def test_events_are_matched_by_name(tmp_path, three_to_one):
    one = (
        Scene(three_to_one, Event("cycles:p"), Event("faults"))
        .hit("heavy", 2)
        .hit("light", event=1)
    )
    other = Scene(three_to_one, Event("faults"), Event("cycles")).hit("heavy", 5, event=1)
    pool = cperf.pool(cperf.load(s.write(tmp_path / str(id(s)))) for s in (one, other))
    assert pool.function("heavy").samples == {"cycles:p": 7}
    assert pool.function("light").samples == {"faults": 1}


def test_stacks_go_unless_all_runs_have_them(tmp_path, three_to_one):
    path = busy_scene(three_to_one).write(tmp_path / "perf.data")
    cperf.pool([cperf.load(path, stacks=True), cperf.load(path)]).save(tmp_path / "pool.json")
    pool = cperf.load(tmp_path / "pool.json")
    assert (pool.samples, pool.stacks) == ({"cycles:u": 24, "faults": 6}, [])


def test_the_kernels_functions_are_one_wherever_it_was():
    runs = [
        profile_of({"[kernel]": {"read": 3, "write": 1}}),
        profile_of({"[kernel]": {"write": 7, "read": 2}}),
    ]
    functions = cperf.pool(runs).functions
    assert [(f.name, f.period["cycles"]) for f in functions] == [("write", 8), ("read", 5)]
    assert [f.sampled.addresses for f in functions] == [[f.address] for f in functions]


def test_two_builds_keep_their_own_code(tmp_path, three_to_one):
    programs = three_to_one, build_impostor(tmp_path / "app", "-O0")
    runs = [
        cperf.load(Scene(program).hit("main", 9).write(tmp_path / f"{number}.data"))
        for number, program in enumerate(programs)
    ]
    with pytest.raises(cperf.UsageError, match="of 2 programs, such as `three_to_one` and `app`"):
        cperf.pool(runs)
    runs = [profile_of({"work": 5}, build_id=build) for build in ("aa", "bb")]
    with pytest.warns(cperf.ProfileWarning, match="several builds of app"):
        assert [f.period for f in cperf.pool(runs).functions] == [{"cycles": 5}] * 2


@pytest.mark.parametrize(
    ("one", "other", "are_repeats"),
    [
        ("./app 20", "/opt/app 20", True),
        ("app --seed=1 -o out.1 x", "app --seed=2 -o out.2 x", True),
        ("app /tmp/tmp.Ab3dEf6hIj/in", "app /tmp/tmp.0123456789/in", True),
        ("app small", "app large", False),
        ("python a.py", "python b.py", False),
    ],
)
def test_other_arguments_make_another_program(tmp_path, three_to_one, one, other, are_repeats):
    runs = [
        cperf.load(first(scene_of(three_to_one, command=each.split())).write(tmp_path / str(n)))
        for n, each in enumerate([one, other])
    ]
    if are_repeats:
        assert cperf.diff(runs, runs[::-1]).regressions == []
    else:
        with pytest.raises(cperf.UsageError, match=f"`{one}` and `{other}`.*cperf.diff_suite"):
            cperf.diff(runs, runs[0])


def test_a_pool_is_no_run_to_compare(tmp_path):
    cperf.pool(profile_of({"work": 100}) for _ in range(3)).save(tmp_path / "pool.json")
    with pytest.raises(cperf.UsageError, match="sum of 3 runs"):
        cperf.diff(cperf.load(tmp_path / "pool.json"), profile_of({"work": 100}))


def test_programs_of_one_name_are_told_apart_by_their_paths():
    runs = [profile_of({"work": 5}, binary=f"/{side}/app", build_id=side) for side in "ab"]
    with pytest.raises(cperf.UsageError, match="such as `/a/app` and `/b/app`"):
        cperf.pool(runs)
