"""Real recordings of threads, forks, execs and libraries that come and go."""

import os
import subprocess

import pytest

import cperf
from support import binutils
from support.checks import (
    assert_like_perf,
    assert_three_to_one,
    record_and_check,
    record_user,
    total,
)
from support.tools import build, run


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Three non-PIE programs with their code at the same addresses: a_heavy, b_heavy and so on."""
    folder = tmp_path_factory.mktemp("steps")
    options = ["-D_GNU_SOURCE", "-no-pie", "-pthread", "-ldl"]
    built = [
        build(folder / name, "steps.c", f"-DHEAVY={name}_heavy", f"-DLIGHT={name}_light", *options)
        for name in "abc"
    ]
    assert len({binutils.symbols(each)[f"{each.name}_heavy"] for each in built}) == 1
    return built


def spinners(profile):
    return {f.name for f in profile.functions if f.name.endswith(("_heavy", "_light"))}


def check_shares(profile, heavy, light):
    assert spinners(profile) == {heavy, light}
    assert_three_to_one(profile.function(heavy), profile.function(light))


@pytest.mark.parametrize("steps", ["thread light", "fork 1 heavy light"])
def test_thread_or_child_has_the_maps(tmp_path, programs, steps):
    a = programs[0]
    profile = record_and_check(tmp_path, [a, *steps.split() * 2], a)
    check_shares(profile, "a_heavy", "a_light")
    assert len(profile.threads) == 3


def test_chain_of_execs(tmp_path, programs):
    a, b, c = programs
    command = [a, "heavy", "exec", b, "light", "exec", c, "heavy"]
    profile = record_and_check(tmp_path, command, a, b, c)
    assert spinners(profile) == {"a_heavy", "b_light", "c_heavy"}


def test_two_programs_at_once_at_the_same_addresses(tmp_path, programs):
    a, b, _ = programs
    command = ["sh", "-c", '"$0" heavy heavy & "$1" light light; wait', a, b]
    check_shares(record_and_check(tmp_path, command, a, b), "a_heavy", "b_light")


def test_parent_keeps_its_maps_when_its_child_execs(tmp_path, programs):
    a, b, _ = programs
    command = [a, "fork", 4, "exec", b, "light", "light", "heavy", "heavy"]
    check_shares(record_and_check(tmp_path, command, a, b), "a_heavy", "b_light")


def test_exec_of_itself(tmp_path, programs):
    a = programs[0]
    profile = record_and_check(tmp_path, [a, "heavy", "light", "exec", a, "heavy", "light"], a)
    check_shares(profile, "a_heavy", "a_light")


@pytest.mark.parametrize(("runs", "turns"), [(2, 20), (200, 1)])
def test_many_runs_are_one_function(tmp_path, three_to_one, runs, turns):
    command = ["sh", "-c", f'for i in $(seq {runs}); do "$0" {turns}; done', three_to_one]
    profile = record_and_check(tmp_path, command, three_to_one)
    assert [binary.name for binary in profile.binaries].count("three_to_one") == 1
    assert total(profile.function("heavy")) > total(profile.function("light"))


def test_libraries_take_turns_at_one_address(tmp_path, programs):
    one, two = (
        build(tmp_path / f"{name}.so", "one_spinner.c", "-shared", "-fPIC", f"-DNAME={name}")
        for name in ("one_heavy", "two_light")
    )
    steps = [word for each in (one, two, one, one) for word in ("call", each, each.stem)]
    assert len(set(run(programs[0], *steps).split())) == 1
    profile = record_and_check(tmp_path, [programs[0], *steps], one, two)
    check_shares(profile, "one_heavy", "two_light")


def test_move_to_an_earlier_cpu(tmp_path, programs):
    """perf writes each CPU's buffer in turn, so the samples come before their map."""
    a, b, _ = programs
    cpus = os.sched_getaffinity(0)
    command = [a, "cpu", max(cpus), "exec", b, "cpu", min(cpus), "heavy", "light", "heavy", "light"]
    check_shares(record_and_check(tmp_path, command, b), "b_heavy", "b_light")


def test_attach_to_a_running_parent_and_child(tmp_path, programs):
    a = programs[0]
    with subprocess.Popen([a, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        child = int(parent.stdout.readline())
        options = ["-p", f"{parent.pid},{child}"]
        recording = record_user(tmp_path, "sleep", 0.3, options=options)
    profile = cperf.load(recording)
    assert_like_perf(profile, recording, a)
    assert spinners(profile) == {"a_heavy", "a_light"}
    assert {thread.pid for thread in profile.threads} == {parent.pid, child}
