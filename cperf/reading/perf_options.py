"""The options of `perf record`: what the user's say, whether perf takes them, and our defaults."""

from __future__ import annotations

import os
import re
import resource
import subprocess

from cperf.errors import ToolError, UsageError, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Literal

    Stacks = bool | Literal["dwarf"]

_MAX_FREQUENCY = "/proc/sys/kernel/perf_event_max_sample_rate"
# One-letter options that take no value, and so may come before another in a word, as in -agp.
_SWITCHES = "-[abdginqsvBNPRTW]*"
# From this version on, perf puts build ids in its maps unasked, and still fills its cache.
_BUILD_IDS_BY_DEFAULT = (6, 17)
# The most that a record can hold. perf's default of 8 KB cuts nearly all of a compiler's stacks.
_DUMP_SIZE = 65528
# Each sample takes that much, however short its stack, so perf's 4 kHz would be 260 MB a second.
_DUMP_FREQUENCY = 999
_DEFAULT_BUFFER, _LARGEST_BUFFER = 512 << 10, 8 << 20  # for each processor


def options_for(
    events: str | Iterable[str] | None, frequency: int | None, stacks: Stacks
) -> list[str]:
    """What the keywords of `record` and `compare` stand for."""
    options = [] if frequency is None else ["-F", str(frequency)]
    for event in [events] if isinstance(events, str) else events or ():
        options += ["-e", event]
    return [*stack_options(stacks, options), *options]


def stack_options(stacks: Stacks, options: list[str]) -> list[str]:
    """What to put before `options` to record stacks."""
    if not isinstance(stacks, str):
        return ["-g"] if stacks else []
    if stacks != "dwarf":
        raise UsageError(f'stacks is True, for frame pointers, or "dwarf", not {stacks!r}')
    chosen = ["--call-graph", f"dwarf,{_DUMP_SIZE}"]
    if rate_note(stacks, options):
        chosen += ["-F", str(_DUMP_FREQUENCY)]
    # The default buffer holds eight such samples. A larger one counts as locked memory.
    limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] % 2**64
    size = min(limit // (os.cpu_count() or 1), _LARGEST_BUFFER)
    if size >= 2 * _DEFAULT_BUFFER and not has_option(options, "m", "--mmap-pages"):
        chosen += ["-m", f"{1 << (size >> 20).bit_length() - 1}M"]
    return chosen


def has_option(options: list[str], letters: str, *names: str) -> bool:
    return any(
        re.match(f"{_SWITCHES}[{letters}]", word) or word.partition("=")[0] in names
        for word in options
    )


def asks_for_cycles(options: list[str]) -> bool:
    """It is the one event that perf replaces, with a clock, where the machine can't count it."""
    return any(re.search(r"(^|^-\w*e|[=,{])(cpu-)?cycles($|[:,}/])", word) for word in options)


def rate_note(stacks: Stacks, options: list[str]) -> str | None:
    """What to tell whoever asked for stacks, and didn't choose how often to sample."""
    if stacks != "dwarf" or has_option(options, "Fc", "--freq", "--count"):
        return None
    return (
        f"--stacks=dwarf samples at {_DUMP_FREQUENCY} Hz, not perf's 4000, as a sample takes "
        "64 KB; for short runs, give -F 4000"
    )


def attaches(options: list[str]) -> bool:
    """Whether perf samples processes that already run, and stops when they have ended."""
    return has_option(options, "ptu", "--pid", "--tid", "--uid")


def has_target(options: list[str]) -> bool:
    """Whether perf samples something other than its command, and so needs none."""
    return attaches(options) or has_option(options, "aC", "--all-cpus", "--cpu")


def has_stray_word(options: list[str]) -> bool:
    """Whether a word is neither an option nor a value. perf would run it as the command."""
    takes_value = re.compile(f"--[^=]+|(?!{_SWITCHES}$){_SWITCHES}.")
    return any(
        not word.startswith("-") and not takes_value.fullmatch(before)
        for before, word in zip(["", *options], options, strict=False)
    )


def choose_defaults(perf: str, options: list[str]) -> list[str]:
    """What to put before `options`, of what this perf and kernel can do. Raises if they are bad."""
    # perf takes up to a second to stop the thread that watches for BPF programs.
    common = [] if has_target(options) else ["--no-bpf-event"]
    # With a named clock, perf notes the time of day, against which files' times can be held.
    # Intel PT has a clock of its own, and refuses any other.
    if not any("intel_pt" in word for word in options):
        common += ["--clockid", "monotonic"]
    choices = [common, []]
    has_own_choice = has_option(options, "B", "--no-buildid", "--buildid-all", "--no-buildid-mmap")
    if not has_own_choice and _version(perf) < _BUILD_IDS_BY_DEFAULT:
        choices.insert(0, [*common, "--buildid-mmap"])
    for defaults in choices:
        refusal = why_perf_fails([perf, "record", "--dry-run", *defaults, *options])
        if not refusal:
            _check_frequency(options)
            return defaults
    raise ToolError(refusal)


def why_perf_fails(arguments: list[str]) -> str | None:
    """perf's own reason, if it can't even record a command that does nothing."""
    result = run_quietly([*arguments, "--", "true"])
    if result.returncode == 0:
        return None
    if "perf_event_paranoid" in result.stderr or "Permission" in result.stderr:
        return (
            "perf is not allowed to record this; run `sudo sysctl kernel.perf_event_paranoid=1` "
            "(-1 for -a or tracepoints), or in a container, add the capability CAP_PERFMON"
        )
    reason = " ".join(result.stderr.partition(" Usage:")[0].split())
    return f"perf record failed: {reason or 'it gave no reason':.400}"


def run_quietly(arguments: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        arguments, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )


def _version(perf: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", run_quietly([perf, "version"]).stdout)[:2]))


def _check_frequency(options: list[str]) -> None:
    """perf lowers one that is too high, and --quiet keeps it from saying so."""
    asked = re.findall(r"(?:^| )(?:-F ?|--freq[ =])(\d+)", " ".join(options))
    if asked and os.path.exists(_MAX_FREQUENCY):
        with open(_MAX_FREQUENCY) as setting:
            if int(asked[-1]) > (highest := int(setting.read())):
                warn([f"perf samples at {highest} Hz at most; raise {_MAX_FREQUENCY} for more"])
