"""`importPerf`, against LNT's, and where its time goes."""

import cperf
from bench import table, workloads
from bench.table import milliseconds, section, versus
from bench.timing import STANDALONE, Call, command, medians
from bench.workloads import SIX

LNT = "lnt.testing.profile.cPerf"


def listed(path, ours, theirs):
    """How many functions each lists. LNT drops samples, which can lift a function over 0.5%."""
    extra = set(theirs.starts.values()) - set(ours.starts.values())
    if extra:
        profile = cperf.load(path)
        cold = {f.address for f in profile.functions if profile.share(f) <= 0.005}
        assert extra <= cold, f"LNT lists hot functions that cperf doesn't, at {extra - cold}"
    note = f" ({len(extra)} not truly hot)" if extra else ""
    return f"{len(ours.starts)} functions to {len(set(theirs.starts.values()))}{note}"


def against_lnt():
    section("`importPerf`, against LNT's")
    ratios = []
    for name, make in SIX.items():
        ours, theirs = Call("cperf", make()), Call(LNT, make())
        *times, standalone = medians(ours, theirs, command(STANDALONE, make()))
        note = (
            f"{ours.peak_megabytes:.0f} MB to {theirs.peak_megabytes:.0f}; "
            f"{listed(make(), ours, theirs)}; standalone {milliseconds(standalone)}"
        )
        ratios.append(versus(name, *times, 7, note))
    table.mean(ratios, 30)


def against_nm():
    section("`importPerf`, against `nm -p` on the binary")
    path = workloads.million_symbols()
    times = medians(Call("cperf", path), command("nm", "-p", workloads.MANY_SYMBOLS))
    versus("a million symbols, one hot function", *times, 10)


def main():
    against_lnt()
    against_nm()
