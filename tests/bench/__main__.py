"""Runs the benchmarks that are named, or all."""

import os
import sys
from collections import Counter
from unittest import mock

import cperf
from bench import table, workloads
from bench.table import milliseconds, section, versus
from bench.timing import CPERF, Call, command, medians
from bench.workloads import FOLDER, SIX, UNTUNED
from support.tools import REPOSITORY

LNT = "lnt.testing.profile.cPerf"
STANDALONE = REPOSITORY / "build" / "plain" / "cperf-standalone"

LNT_POOL = """
import multiprocessing, os, sys
from lnt.testing.profile.profile import Profile
def convert(path):
    with open(os.path.join(sys.argv[1], os.path.basename(path)), "w") as out:
        out.write(Profile.fromFile(path).upgrade().render())
os.makedirs(sys.argv[1], exist_ok=True)
with multiprocessing.get_context("fork").Pool() as pool:
    pool.map(convert, sys.argv[2:])
"""


def listed(path, ours, theirs):
    """How many functions each lists. LNT drops samples, which can lift a function over 0.5%."""
    extra = set(theirs.starts.values()) - set(ours.starts.values())
    if extra:
        profile = cperf.load(path)
        cold = {f.address for f in profile.functions if profile.share(f) <= 0.005}
        assert extra <= cold, f"LNT lists hot functions that cperf doesn't, at {extra - cold}"
    note = f" ({len(extra)} not truly hot)" if extra else ""
    return f"{len(ours.starts)} functions to {len(set(theirs.starts.values()))}{note}"


def perf(name, path, *options):
    return command("perf", name, "-i", path, *options, may_stop=True)


def importer():
    section("`importPerf`, against LNT's")
    ratios = []
    for name, make in SIX.items():
        ours, theirs = Call("cperf", make()), Call(LNT, make())
        *times, standalone = medians(ours, theirs, command(STANDALONE, make()))
        note = (
            f"{ours.peak_megabytes:.0f} MB to {theirs.peak_megabytes:.0f}; "
            f"{listed(make(), ours, theirs)}; standalone {milliseconds(standalone)}"
        )
        ratios.append(versus(name, *times, 5, note))
    table.mean(ratios, 20)


def containers():
    section("`importPerf`, against `perf report --stdio --no-children -g none`")
    kinds = {
        f"{name}, `{flags} -F {rate}`": make(f"{flags} -m 4096 -F {rate}")
        for name, make in (("small C", workloads.small_c), ("CPython", workloads.cpython))
        for flags in ("-z", "-o -", "-g", "--call-graph dwarf")
        for rate in (4000, 40000)
    }
    kinds |= {f"{count:,} processes": workloads.processes(count) for count in (20_000, 200_000)}
    for name, path in kinds.items():
        ours = Call("cperf", path)
        times = medians(ours, perf("report", path, "--stdio", "--no-children", "-g", "none"))
        note = f"{ours.peak_megabytes:.0f} MB for a file of {path.stat().st_size / 1e6:,.2f}"
        versus(name, *times, 3, note)


def against_perf(name, limit, *options, when=""):
    section(f"`cperf {name}`, against `perf {name} {' '.join(options)}`{when}")
    ratios = [
        versus(label, *medians(command(CPERF, name, make()), perf(name, make(), *options)), 1)
        for label, make in SIX.items()
    ]
    table.mean(ratios, limit)


def report():
    options = "--stdio", "--sort", "dso,sym"
    against_perf("report", 3, *options)
    with mock.patch.dict(os.environ, PERF_BUILDID_DIR=str(workloads.build_id_cache())):
        against_perf("report", 3, *options, when=", with kallsyms in perf's cache")


def annotate():
    against_perf("annotate", 10, "--stdio", "--no-source", "--percent-limit", "0.5")


def others():
    section("Other commands")
    deep = workloads.deep_stacks()
    runs = [workloads.cpython("", number) for number in range(10)]
    out = FOLDER / "converted"
    small = sorted(workloads.small_programs().iterdir())
    jobs = {
        "`export --format folded` of 500,000 stacks, against `perf script`": (
            command(CPERF, "export", deep, "--format", "folded"),
            perf("script", deep),
            10,
        ),
        "`report --children` on the same, against `perf report --children -g none`": (
            command(CPERF, "report", deep, "--children"),
            perf("report", deep, "--stdio", "--children", "-g", "none"),
            1,
        ),
        "`diff` of 5 and 5 CPython runs, against `perf diff`": (
            command(CPERF, "diff", *runs[:5], "--vs", *runs[5:]),
            command("perf", "diff", *runs),
            1,
        ),
        "`export --format lnt` of 200 small programs, against LNT in a process pool": (
            command(CPERF, "export", "--format", "lnt", *small, "-o", out, fills=out),
            command(sys.executable, "-c", LNT_POOL, out, *small, fills=out),
            10,
        ),
    }
    for name, (*rivals, limit) in jobs.items():
        versus(name, *medians(*rivals), limit)


def untuned_jobs(path):
    """For each job, cperf's command and perf's nearest, if it has one."""
    saved, converted = FOLDER / "saved.json", FOLDER / "converted.json"
    report = perf("report", path, "--stdio", "--no-children", "-g", "none", "--sort", "dso,sym")
    annotate = "annotate", path, "--stdio", "--percent-limit", "0.5"

    def export(name):
        return command(CPERF, "export", path, "-o", FOLDER / name)

    return {
        "`importPerf`, against `perf report`": (Call("cperf", path), report),
        "the standalone program, against `perf report`": (command(STANDALONE, path), report),
        "`report`": (command(CPERF, "report", path), report),
        "`report --by line`, against `--sort srcline`": (
            command(CPERF, "report", path, "--by", "line"),
            perf("report", path, "--stdio", "--no-children", "-g", "none", "--sort", "srcline"),
        ),
        "`annotate`": (command(CPERF, "annotate", path), perf(*annotate, "--no-source")),
        "`annotate --source`": (command(CPERF, "annotate", path, "--source"), perf(*annotate)),
        "folded stacks, against `perf script`": (export("stacks.folded"), perf("script", path)),
        "saving, against `perf data convert --to-json`": (
            export(saved.name),
            command(
                "perf", "data", "convert", "-f", "-i", path, "--to-json", converted, may_stop=True
            ),
        ),
        "`report` of what was saved": (command(CPERF, "report", saved), report),
        "pprof": (export("profile.pb.gz"),),
        "`.lntprof`": (export("profile.lntprof"),),
        "the HTML page": (export("page.html"),),
    }


def untuned():
    """Each job's worst case. The others go to standard error."""
    section("The worst of 12 recordings that played no part in tuning")
    results = {}
    for name, make in UNTUNED.items():
        for label, path in (name, make(1)), (f"{name}, at ten times the rate", make(10)):
            for job, rivals in untuned_jobs(path).items():
                times = results.setdefault(job, {})[label] = medians(*rivals, rounds=3)
                print(f"({label}: {job}:", *map(milliseconds, times), ")", file=sys.stderr)
    for job, cases in results.items():
        label, times = max(cases.items(), key=lambda case: case[1][0] / [*case[1], 1][1])
        if len(times) == 2:
            versus(job, *times, 1, label)
        else:
            table.alone(job, *times, label)


def start_up():
    section("Starting, as whole processes")
    jobs = {
        "Python doing nothing": (sys.executable, "-c", ""),
        "`import cperf`": (sys.executable, "-c", "import cperf"),
        "`cperf --version`": (CPERF, "--version"),
    }
    for name, words in jobs.items():
        table.alone(name, *medians(command(*words)))


def tools():
    """What importPerf can't go below while nm and objdump do their part."""
    section("CPU time of the standalone program, and of its tools")
    for name, make in SIX.items():
        path = FOLDER / "self.data"
        loop = 'for i in $(seq 10); do "$0" "$1" > /dev/null; done'
        workloads.record(path, "sh", "-c", loop, STANDALONE, make(), options="--no-bpf-event")
        seconds = Counter()
        for thread in cperf.load(path).threads:
            seconds[thread.comm] += thread.period["cpu-clock"] / 10e9
        note = ", ".join(f"{tool} {milliseconds(seconds[tool])}" for tool in ("nm", "objdump"))
        table.alone(name, seconds[STANDALONE.name[:15]], note)


BENCHMARKS = {
    each.__name__: each
    for each in (importer, containers, report, annotate, others, untuned, start_up, tools)
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
        sys.exit(f"no benchmark is called {unknown.pop()}; choose from {', '.join(BENCHMARKS)}")
    os.environ["PERF_BUILDID_DIR"] = str(FOLDER / "empty-build-id-cache")
    os.environ.pop("DEBUGINFOD_URLS", None)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    table.header()
    for chosen in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[chosen]()
