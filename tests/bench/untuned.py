"""Every job, on recordings that played no part in tuning."""

import sys

from bench import table
from bench.table import milliseconds, section, versus
from bench.timing import CPERF, PERF, STANDALONE, Call, command, medians, perf
from bench.workloads import FOLDER, UNTUNED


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
        "`report --by loop`, against `perf report`, which has no loops": (
            command(CPERF, "report", path, "--by", "loop"),
            report,
        ),
        "`report --by comm,function`": (
            command(CPERF, "report", path, "--by", "comm,function"),
            perf("report", path, "--stdio", "--no-children", "-g", "none", "--sort", "comm,sym"),
        ),
        "`report --tree`": (
            command(CPERF, "report", path, "--tree"),
            perf("report", path, "--stdio", "--children", "--sort", "sym"),
        ),
        "`diff` with itself": (
            command(CPERF, "diff", path, path),
            command(PERF, "diff", path, path, may_stop=True),
        ),
        "`annotate`": (command(CPERF, "annotate", path), perf(*annotate, "--no-source")),
        "`annotate --source`": (command(CPERF, "annotate", path, "--source"), perf(*annotate)),
        "folded stacks, against `perf script`": (export("stacks.folded"), perf("script", path)),
        "CSV, against `perf script`": (export("samples.csv"), perf("script", path, "-G")),
        "saving, against `perf data convert --to-json`": (
            export(saved.name),
            command(
                PERF, "data", "convert", "-f", "-i", path, "--to-json", converted, may_stop=True
            ),
        ),
        "`report` of what was saved": (command(CPERF, "report", saved), report),
        "pprof": (export("profile.pb.gz"),),
        "`.lntprof`": (export("profile.lntprof"),),
        "the HTML page": (export("page.html"),),
    }


def main():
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
