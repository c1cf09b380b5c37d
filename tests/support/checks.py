"""Holding a profile against the counting rules, perf script and plain objdump."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

import cperf
from support import binutils, perf
from support.tools import run

PAGE = 4096
LABEL = re.compile(r"(?:(?<=[\s,(])|(?<=0x))([0-9a-f]+) <(.*?)([+-]0x[0-9a-f]+)?>(?=[^>]*$) *")


class Sample(NamedTuple):
    event: str
    period: int
    ip: int
    symbol: str
    offset: int
    path: str


def perf_samples(recording):
    """Each sample as perf script names it."""
    fields = "event,period,ip,sym,symoff,dso"
    output = run("perf", "script", "-i", recording, "--no-demangle", "-F", fields)
    pattern = r"^ *(\d+) +(\S+): +([0-9a-f]+) (.*?)(?:\+(0x[0-9a-f]+))? \(([/\[].*)\)$"
    return [
        Sample(event, int(period), int(ip, 16), symbol, int(offset or "0", 16), path)
        for period, event, ip, symbol, offset, path in re.findall(pattern, output, re.M)
    ]


def total(part):
    return sum(part.samples.values())


def counts(profile, binary=None):
    """{function's name: samples}, where no two functions share a name."""
    chosen = [f for f in profile.functions if binary in (None, f.binary.name)]
    by_name = {function.name: total(function) for function in chosen}
    assert len(by_name) == len(chosen), chosen
    return by_name


def binary_named(profile, name):
    (binary,) = (binary for binary in profile.binaries if binary.name == name)
    return binary


def listing(function):
    return [(each.address, each.text, each.samples, each.period) for each in function.instructions]


def assert_sums(profile):
    """Every sample is counted once at each level."""
    levels = [(profile, profile.binaries), (profile, profile.functions)]
    levels += [(b, [f for f in profile.functions if f.binary is b]) for b in profile.binaries]
    levels += [(function, function.instructions) for function in profile.functions]
    for whole, parts in levels:
        for figure in "samples", "period":
            summed = Counter()
            for part in parts:
                summed.update(getattr(part, figure))
            assert summed == getattr(whole, figure), whole


def _addresses(path):
    """{name: addresses}, from both symbol tables."""
    known = defaultdict(set)
    for address, _, _, name in binutils.symbol_rows(path) + binutils.symbol_rows(path, "nm", "-D"):
        known[name].add(address)
    return known


def assert_like_perf(profile, recording, *binaries):
    """Every sample has perf's file and place in a page; in `binaries`, its very address too."""
    samples = perf_samples(recording)
    assert len(samples) == total(profile) > 0
    assert_sums(profile)
    ours = Counter()
    for function in profile.functions:
        for each in function.instructions:
            for event, count in each.samples.items():
                ours[function.binary.path, each.address, event, "samples"] += count
                ours[function.binary.path, each.address, event, "period"] += each.period[event]

    tables = {str(binary): _addresses(binary) for binary in binaries}
    exact, by_page = Counter(), Counter()
    for sample in samples:
        starts = tables.get(sample.path, {}).get(sample.symbol.partition("@@")[0], ())
        places = [s + sample.offset for s in starts if (s + sample.offset - sample.ip) % PAGE == 0]
        for figure, amount in ("samples", 1), ("period", sample.period):
            by_page[sample.path, sample.ip % PAGE, sample.event, figure] += amount
            if len(places) == 1:
                exact[sample.path, places[0], sample.event, figure] += amount
    assert {key[0] for key in exact} == set(tables)
    assert {key: ours[key] for key in exact} == exact

    for (path, address, *rest), amount in ours.items():
        by_page[(path, address % PAGE, *rest)] -= amount
    files = {b.path for b in profile.binaries if not b.name.startswith("[")}
    assert not {key: gap for key, gap in by_page.items() if gap and key[0] in files}


def record_user(folder, *command, options=(), **how):
    """Leaves out the kernel, and the BPF watcher, for which perf waits a second as it stops."""
    options = ["--all-user", *options]
    return perf.record(folder / "perf.data", *command, options=options, **how)


def record_and_check(folder, command, *binaries):
    """The profile of a command's user code, once it is shown to agree with perf."""
    recording = record_user(folder, *command)
    profile = cperf.load(recording)
    assert_like_perf(profile, recording, *binaries)
    return profile


def assert_three_to_one(heavy, light):
    """The bounds are loose, as a busy machine blurs the ratio."""
    assert 1.5 < sum(heavy.period.values()) / sum(light.period.values()) < 6


def without_label(text):
    return LABEL.sub(r"\1 ", text).rstrip()


def assert_objdumps_text(rows, binary, objdump="objdump", nm="nm", excuse=None):
    """`rows` are (address, text). Labels may choose another alias, but not another function.

    `excuse` takes our text and objdump's, and says whether they may differ.
    """
    plain = binutils.disassembly(binary, objdump, "-z")
    is_right_label = _label_judge(binary, nm)
    assert rows
    wrong = []
    for address, text in rows:
        theirs = plain.get(address, "")
        if text == theirs or (excuse and excuse(text, theirs)):
            continue
        if without_label(text) != without_label(theirs) or not is_right_label(text, theirs):
            wrong.append((hex(address), text, theirs))
    assert not wrong, (len(wrong), wrong[:10])


def _label_judge(binary, nm):
    table = "-p" if binutils.symbol_rows(binary, nm) else "-D"
    names, sizes, indirect = defaultdict(set), defaultdict(int), set()
    for address, size, letter, name in binutils.symbol_rows(binary, nm, table, "-C"):
        names[address].add(name)
        if letter in "TtWi":
            sizes[address] = max(sizes[address], size)
        if letter == "i":
            indirect.add(f"{name}@plt")

    def is_right(text, plain):
        ours, theirs = LABEL.search(text), LABEL.search(plain)
        name = ours[2] if ours else ""
        if name == "a" or name.startswith(".cperf"):  # a slice's own labels
            return False
        if not theirs:
            return True
        offset = int(theirs[3] or "0", 16)
        start = int(theirs[1], 16) - offset
        if theirs[2].endswith("@plt") and not offset:
            if theirs[2].startswith("*ABS*"):
                return name in indirect or name == theirs[2]
            return name == run("c++filt", "-i", theirs[2][:-4]).strip() + "@plt"
        if 0 <= offset < sizes[start]:
            return name in names[start] and ours[3] == theirs[3]
        return True  # Outside functions, objdump takes the nearest name of any kind.

    return is_right


def rows_of(functions):
    return [(each.address, each.text) for function in functions for each in function.instructions]
