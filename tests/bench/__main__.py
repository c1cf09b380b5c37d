"""Runs the benchmarks that are named, or all."""

import os
import sys
from collections import Counter
from statistics import geometric_mean
from unittest import mock

import cperf
from bench import workloads
from bench.timing import CPERF, Call, command, heading, medians, milliseconds, row, versus
from bench.workloads import FOLDER, SIX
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
    return f"{len(ours.starts)} to {len(set(theirs.starts.values()))}{note}"


def importer():
    columns = "cperf", "LNT", "ratio", "cperf's peak", "LNT's peak", "functions", "standalone"
    heading("importPerf", "recording", *columns)
    ratios = []
    for name, make in SIX.items():
        ours, theirs = Call("cperf", make()), Call(LNT, make())
        *times, standalone = medians(ours, theirs, command(STANDALONE, make()))
        ratios.append(times[1] / times[0])
        peaks = (f"{call.peak_megabytes:.0f} MB" for call in (ours, theirs))
        row(name, *versus(*times), *peaks, listed(make(), ours, theirs), milliseconds(standalone))
    row("geometric mean", "", "", f"{geometric_mean(ratios):.1f}x", "", "", "", "")


def containers():
    heading("Kinds of recording", "recording", "size", "importPerf", "perf report", "ratio", "peak")
    kinds = {
        f"{name}, `{flags} -F {rate}`": make(f"{flags} -m 4096 -F {rate}")
        for name, make in (("small C", workloads.small_c), ("CPython", workloads.cpython))
        for flags in ("-z", "-o -", "-g", "--call-graph dwarf")
        for rate in (4000, 40000)
    }
    kinds |= {f"{count:,} processes": workloads.processes(count) for count in (20_000, 200_000)}
    for name, path in kinds.items():
        ours = Call("cperf", path)
        perf = command("perf", "report", "-i", path, "--stdio", "--no-children", "-g", "none")
        times = medians(ours, perf)
        size = f"{path.stat().st_size / 1e6:.2f} MB"
        row(name, size, *versus(*times), f"{ours.peak_megabytes:.0f} MB")


def against_perf(name, *perf_options, note=""):
    heading(f"cperf {name}{note}", "recording", "cperf", "perf", "ratio")
    ratios = []
    for label, make in SIX.items():
        perf = command("perf", name, "-i", make(), "--stdio", *perf_options)
        times = medians(command(CPERF, name, make()), perf)
        ratios.append(times[1] / times[0])
        row(label, *versus(*times))
    row("geometric mean", "", "", f"{geometric_mean(ratios):.1f}x")


def report():
    against_perf("report", "--sort", "dso,sym")
    with mock.patch.dict(os.environ, PERF_BUILDID_DIR=str(workloads.build_id_cache())):
        against_perf("report", "--sort", "dso,sym", note=", with perf's cache")


def annotate():
    against_perf("annotate", "--no-source", "--percent-limit", "0.5")


def others():
    heading("Other commands", "job", "cperf", "rival", "ratio")
    deep, python = workloads.deep_stacks(), workloads.cpython()
    runs = [workloads.cpython("", number) for number in range(10)]
    out = FOLDER / "converted"
    small = sorted(workloads.small_programs().iterdir())
    jobs = {
        "folded export of 500,000 stacks, against `perf script`": (
            command(CPERF, "export", deep, "--format", "folded"),
            command("perf", "script", "-i", deep),
        ),
        "`report --children` on the same, against `perf report --children -g none`": (
            command(CPERF, "report", deep, "--children"),
            command("perf", "report", "-i", deep, "--stdio", "--children", "-g", "none"),
        ),
        "diff of 5 and 5 CPython runs, against `perf diff`": (
            command(CPERF, "diff", *runs[:5], "--vs", *runs[5:]),
            command("perf", "diff", *runs),
        ),
        "200 small programs to `.lntprof`, against LNT in a process pool": (
            command(CPERF, "export", "--format", "lnt", *small, "-o", out, fills=out),
            command(sys.executable, "-c", LNT_POOL, out, *small, fills=out),
        ),
        "`report --by line` on CPython, against `perf report --sort srcline`": (
            command(CPERF, "report", python, "--by", "line"),
            command("perf", "report", "-i", python, "--stdio", "--sort", "srcline"),
        ),
    }
    for name, rivals in jobs.items():
        row(name, *versus(*medians(*rivals)))


def unusual():
    columns = "importPerf", "cperf report", "perf report", "ratio", "annotate", "save"
    heading("Other inputs", "recording", "size", *columns)
    kinds = {
        "Go's compiler": workloads.go_compiler,
        "Rust's compiler": workloads.rust_compiler,
        "the JVM, with debug information": workloads.java_machine,
        "system-wide": workloads.system_wide,
        "50 events": workloads.fifty_events,
    }
    for name, make in kinds.items():
        for scale in 1, 10:
            path = make(scale)
            call, *times, annotate, save = medians(
                Call("cperf", path),
                command(CPERF, "report", path),
                command("perf", "report", "-i", path, "--stdio", "--sort", "dso,sym"),
                command(CPERF, "annotate", path),
                command(CPERF, "export", path, "--format", "json"),
            )
            row(
                name if scale == 1 else "the same at ten times the rate",
                f"{path.stat().st_size / 1e6:.1f} MB", milliseconds(call), *versus(*times),
                milliseconds(annotate), milliseconds(save),
            )  # fmt: skip


def tools():
    """What importPerf can't go below while nm and objdump do their part."""
    heading(
        "The tools' part in importPerf", "recording", "nm's CPU time", "objdump's", "cperf's own"
    )
    for name, make in SIX.items():
        path = FOLDER / "self.data"
        loop = 'for i in 1 2 3 4 5; do "$0" "$1" > /dev/null; done'
        workloads.record(path, "sh", "-c", loop, STANDALONE, make(), options="--no-bpf-event")
        periods = Counter()
        for thread in cperf.load(path).threads:
            periods[thread.comm] += thread.period["cpu-clock"]
        row(
            name,
            *(
                milliseconds(periods[comm] / 5e9)
                for comm in ("nm", "objdump", STANDALONE.name[:15])
            ),
        )


def alone():
    heading("Without a rival", "job, as a whole process", "time")
    python, saved = workloads.cpython("-g -m 4096 -F 4000"), FOLDER / "saved.json.gz"
    jobs = {
        "Python doing nothing": (sys.executable, "-c", ""),
        "`import cperf`": (sys.executable, "-c", "import cperf"),
        "`cperf --version`": (CPERF, "--version"),
        "CPython with stacks: save": (CPERF, "export", python, "-o", saved),
        "report of the saved profile": (CPERF, "report", saved),
        "pprof export": (CPERF, "export", python, "-o", FOLDER / "profile.pb.gz"),
        "HTML page": (CPERF, "export", python, "-o", FOLDER / "page.html"),
        "`annotate --source`": (CPERF, "annotate", python, "--source"),
    }
    for name, words in jobs.items():
        row(name, milliseconds(*medians(command(*words))))


BENCHMARKS = {
    each.__name__: each
    for each in (importer, containers, report, annotate, others, unusual, tools, alone)
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
        sys.exit(f"no benchmark is called {unknown.pop()}; choose from {', '.join(BENCHMARKS)}")
    os.environ["PERF_BUILDID_DIR"] = str(FOLDER / "empty-build-id-cache")
    os.environ.pop("DEBUGINFOD_URLS", None)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for chosen in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[chosen]()
