"""How many samples have exactly the frames that `perf script --no-inline` gives. It needs redis."""

import os
import tempfile
import warnings

import cperf
from bench import stacks
from bench.table import row, section
from bench.timing import PERF
from bench.workloads import FOLDER, kept
from support.stacks import perf_stacks, placed_stacks
from support.tools import need, run

REDIS_WORK = """
redis-server --port 0 --unixsocket "$0" --save '' &
until redis-cli -s "$0" ping; do sleep 0.1; done
redis-benchmark -s "$0" -q -n 40000 -P 8 -t set,get,lpush,zadd,lrange_100
redis-cli -s "$0" shutdown nosave
wait
"""
RUST_WORK = """
use std::collections::{BTreeMap, HashMap};
fn count(seed: u64) -> usize {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for i in 0..1_000_000u64 { *counts.entry(format!("{:x}", i * seed % 50021)).or_default() += 1; }
    let mut sorted: Vec<_> = counts.into_iter().collect::<BTreeMap<_, _>>().into_iter().collect();
    sorted.sort_by_key(|pair| pair.1);
    sorted.len()
}
fn main() { println!("{}", std::thread::spawn(|| count(7919)).join().unwrap() + count(104729)); }
"""


@kept
def redis_dumps(path):
    need("redis-server")
    with tempfile.TemporaryDirectory() as folder:
        stacks.record(path, 16384, "sh", "-c", REDIS_WORK, os.path.join(folder, "socket"))


@kept
def rust_dumps(path):
    """With lld, which rustc links with by default, perf 7 stops after a frame or two."""
    program = FOLDER / "programs" / "words"
    run("rustc", "-O", "-g", "-Clink-arg=-fuse-ld=bfd", "-o", program, "-", input=RUST_WORK)
    stacks.record(path, 8192, program)


def main():
    section("Samples with the frames of `perf script --no-inline`")
    paths = {
        "CPython": stacks.cpython_dumps(),
        "clang++": stacks.clang_dumps(1),
        "redis": redis_dumps(),
        "Rust": rust_dumps(),
    }
    for name, path in paths.items():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cperf.ProfileWarning)
            ours = placed_stacks(cperf.load(path, stacks=True))
        theirs = perf_stacks(path, PERF)
        same = (ours & theirs).total() / ours.total()
        starts = {stack[:depth] for stack in ours - theirs for depth in range(len(stack))}
        shorter = sum(count for stack, count in (theirs - ours).items() if stack in starts)
        note = f"of {ours.total():,}; perf stops early in {shorter:,}"
        row(name, f"{same:.2%}", "", "", "99%" + ", **missed**" * (same < 0.99), note)
