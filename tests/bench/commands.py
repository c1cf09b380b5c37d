"""The commands, against perf's."""

import os
import sys
from unittest import mock

from bench import table, workloads
from bench.table import section, versus
from bench.timing import CPERF, command, medians, perf
from bench.workloads import FOLDER, SIX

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


def against_perf(name, limit, *options, when=""):
    section(f"`cperf {name}`, against `perf {name} {' '.join(options)}`{when}")
    ratios = [
        versus(label, *medians(command(CPERF, name, make()), perf(name, make(), *options)), 1)
        for label, make in SIX.items()
    ]
    table.mean(ratios, limit)


def report():
    options = "--stdio", "--sort", "dso,sym"
    against_perf("report", 4, *options)
    with mock.patch.dict(os.environ, PERF_BUILDID_DIR=str(workloads.build_id_cache())):
        against_perf("report", 4, *options, when=", with kallsyms in perf's cache")


def annotate():
    against_perf("annotate", 10, "--stdio", "--no-source", "--percent-limit", "0.5")


def others():
    section("Other commands")
    deep = workloads.deep_stacks()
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
        "`export --format lnt` of 200 small programs, against LNT in a process pool": (
            command(CPERF, "export", "--format", "lnt", *small, "-o", out, fills=out),
            command(sys.executable, "-c", LNT_POOL, out, *small, fills=out),
            10,
        ),
    }
    for name, (*rivals, limit) in jobs.items():
        versus(name, *medians(*rivals), limit)


def start_up():
    section("Starting, as whole processes")
    jobs = {
        "Python doing nothing": (sys.executable, "-c", ""),
        "`import cperf`": (sys.executable, "-c", "import cperf"),
        "`cperf --version`": (CPERF, "--version"),
    }
    for name, words in jobs.items():
        table.alone(name, *medians(command(*words)))


def main():
    report()
    annotate()
    others()
    start_up()
