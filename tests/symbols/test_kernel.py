"""The kernel and its modules. A small program, linked at a kernel's address, plays the vmlinux."""

import gzip
import re
from collections import Counter

import pytest
import zstandard

import cperf
from support import binutils, perf
from support.checks import (
    assert_objdumps_text,
    assert_sums,
    binary_named,
    counts,
    perf_samples,
    rows_of,
)
from support.command import cperf_command
from support.embedded import xz
from support.sampled import THREE_TO_ONE, build_text, copy_to, id_path, load_with_warning, under
from support.tools import PROGRAMS, build, need, run
from support.writer import KERNEL, Recording

TEXT = 0xFFFFFFFF81000000
SHIFT = 0x1A400000
MODULE = 0xFFFFFFFFC0400000
NAMELESS = {"[unknown]": 4}
SOURCE = """
    #include "spin.h"
    SPINNER(heavy, 3)
    SPINNER(light, 5)
"""


def build_vmlinux(path, *options):
    layout = path.with_name("layout")
    text = "_text = .; _stext = .; . += 64; *(.text*) _etext = .;"
    layout.write_text(f"SECTIONS {{ .text {TEXT:#x} : {{ {text} }} }}")
    return build_text(path, SOURCE, "-nostdlib", "-static", f"-Wl,-T,{layout},-e,0", *options)


@pytest.fixture(scope="module")
def vmlinux(tmp_path_factory):
    return build_vmlinux(tmp_path_factory.mktemp("kernel") / "vmlinux")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def kernel_recording(vmlinux, *, ids="listed", anchor="_text", shift=SHIFT, places=THREE_TO_ONE):
    recording = Recording(release="1.0-test")
    build_id = binutils.build_id(vmlinux)
    where = {"offset": TEXT + shift, "pid": -1, "mode": KERNEL}
    in_map = build_id if ids == "in maps" else None
    recording.mmap(TEXT + shift, 1 << 20, f"[kernel.kallsyms]{anchor}", build_id=in_map, **where)
    if ids == "listed":
        recording.list_build_id("[kernel.kallsyms]", build_id, KERNEL)
    symbols = binutils.symbols(vmlinux)
    for name, count in places.items():
        recording.sample(symbols[name] + shift + 4, mode=KERNEL, count=count)
    return recording


def write_kallsyms(path, vmlinux, shift=SHIFT, more=""):
    rows = sorted(binutils.symbol_rows(vmlinux))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        "".join(f"{at + shift:016x} {kind} {name}\n" for at, _, kind, name in rows) + more
    )
    return path


@pytest.mark.parametrize("ids", ["listed", "in maps", "none"])
@pytest.mark.parametrize("anchor", ["_text", "_stext"])
def test_vmlinux_gives_names_code_and_source(tmp_path, vmlinux, ids, anchor):
    recording = kernel_recording(vmlinux, ids=ids, anchor=anchor).write(tmp_path / "perf.data")
    profile = cperf.load(recording, vmlinux=vmlinux)
    assert counts(profile, "[kernel]") == THREE_TO_ONE
    assert_objdumps_text(rows_of(profile.functions), vmlinux)
    assert_sums(profile)
    assert profile.function("heavy").instructions[0].source.line == 3


@pytest.mark.parametrize(
    "place", ["/boot/vmlinux-1.0-test", "/usr/lib/debug/boot/vmlinux-1.0-test", "cache"]
)
def test_vmlinux_is_found(tmp_path, vmlinux, cache, place):
    copy_to(
        id_path(cache, vmlinux, "/elf") if place == "cache" else under(tmp_path, place), vmlinux
    )
    recording = kernel_recording(vmlinux).write(tmp_path / "perf.data")
    assert list(cperf.importPerf(recording, binaryCacheRoot=tmp_path)["functions"]) == [
        "heavy",
        "light",
    ]


@pytest.mark.parametrize("ids", ["listed", "in maps"])
def test_another_kernels_vmlinux_is_refused(tmp_path, vmlinux, ids):
    other = build_vmlinux(tmp_path / "other", "-Dheavy=wrong")
    recording = kernel_recording(vmlinux, ids=ids).write(tmp_path / "perf.data")
    assert counts(load_with_warning(recording, "other has build id", vmlinux=other)) == NAMELESS


def test_stripped_vmlinux_is_not_passed_over_in_silence(tmp_path, vmlinux):
    run("objcopy", "--strip-all", vmlinux, tmp_path / "stripped")
    recording = kernel_recording(vmlinux).write(tmp_path / "perf.data")
    kallsyms = write_kallsyms(tmp_path / "kallsyms", vmlinux)
    options = {"vmlinux": tmp_path / "stripped", "kallsyms": kallsyms}
    profile = load_with_warning(recording, "not using the vmlinux.*is stripped", **options)
    assert counts(profile) == THREE_TO_ONE


@pytest.mark.parametrize("boot", [SHIFT, 0, 0x3000000], ids=hex)
@pytest.mark.parametrize("cached", [False, True])
def test_kallsyms_of_any_boot(tmp_path, vmlinux, cache, boot, cached):
    path = id_path(cache, vmlinux, "/kallsyms") if cached else tmp_path / "kallsyms"
    write_kallsyms(path, vmlinux, boot)
    recording = kernel_recording(vmlinux).write(tmp_path / "perf.data")
    profile = cperf.load(recording, kallsyms=None if cached else path)
    assert counts(profile) == THREE_TO_ONE
    assert [text for _, text in rows_of(profile.functions)] == [None, None]


@pytest.mark.parametrize("ids", ["listed", "in maps", "none"])
def test_running_kernel_does_not_name_another(tmp_path, vmlinux, ids):
    recording = kernel_recording(vmlinux, ids=ids).write(tmp_path / "perf.data")
    assert counts(load_with_warning(recording, "not the running one.*give its vmlinux")) == NAMELESS
    assert cperf.importPerf(recording) == {"counters": {"cpu-clock": 4}, "functions": {}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0000000000000000 T _text\n0000000000000000 T heavy\n", "lists no functions"),
        ("", "lists no functions"),
        (f"{TEXT:x} T heavy\n", "lack _text"),
    ],
)
def test_useless_kallsyms(tmp_path, vmlinux, text, cause):
    kallsyms = tmp_path / "kallsyms"
    kallsyms.write_text(text)
    recording = kernel_recording(vmlinux).write(tmp_path / "perf.data")
    assert counts(load_with_warning(recording, cause, kallsyms=kallsyms)) == NAMELESS


def test_kernel_that_hid_its_address(tmp_path, vmlinux):
    recording = Recording().mmap(0, 0, "[kernel.kallsyms]_text", pid=-1, mode=KERNEL)
    path = recording.sample(TEXT + 70, mode=KERNEL, count=4).write(tmp_path / "perf.data")
    assert counts(load_with_warning(path, "kptr_restrict", vmlinux=vmlinux)) == NAMELESS


def with_module(recording, path, places, build_id=None):
    recording.mmap(MODULE, 0x4000, path, pid=-1, mode=KERNEL, build_id=build_id)
    for offset, count in places.items():
        recording.sample(MODULE + offset, mode=KERNEL, count=count)
    return recording


def module_lines(start):
    symbols = (0, "play", "snd_pcm"), (0x80, "stop", "snd_pcm"), (0x8000, "other", "ext4")
    return "".join(f"{start + at:x} t {name}\t[{module}]\n" for at, name, module in symbols)


@pytest.mark.parametrize("path", ["/lib/modules/1.0-test/snd-pcm.ko.xz", "[snd_pcm]"])
@pytest.mark.parametrize("start", [MODULE, MODULE + 0x70000], ids=["same boot", "another boot"])
def test_module_from_a_given_kallsyms(tmp_path, vmlinux, path, start):
    kallsyms = write_kallsyms(tmp_path / "kallsyms", vmlinux, more=module_lines(start))
    recording = with_module(kernel_recording(vmlinux), path, {0x7F: 5, 0x80: 6})
    profile = cperf.load(recording.write(tmp_path / "perf.data"), kallsyms=kallsyms)
    assert counts(profile) == {**THREE_TO_ONE, "play": 5, "stop": 6}
    assert profile.function("play").binary.path == path


def test_cached_kallsyms_names_modules_only_for_its_own_boot(tmp_path, vmlinux, cache):
    """The kernel's id says nothing about which build of a module was loaded."""
    recording = with_module(kernel_recording(vmlinux), "/lib/modules/snd-pcm.ko.xz", {0x80: 6})
    path = recording.write(tmp_path / "perf.data")
    kallsyms = id_path(cache, vmlinux, "/kallsyms")
    write_kallsyms(kallsyms, vmlinux, more=module_lines(MODULE))
    assert counts(cperf.load(path))["stop"] == 6
    write_kallsyms(kallsyms, vmlinux, more=module_lines(MODULE - 0x8000))
    copy_to(tmp_path / "lib/modules/snd-pcm.ko.xz", kallsyms)
    profile = load_with_warning(path, "snd-pcm.ko.xz is not an ELF file", root=tmp_path)
    assert counts(profile) == {**THREE_TO_ONE, "[unknown]": 6}


@pytest.mark.parametrize("in_map", [False, True])
def test_module_from_its_file(tmp_path, vmlinux, in_map):
    text = SOURCE + '__attribute__((section(".init.text"))) SPINNER(initialize_module, 7)'
    module = build_text(tmp_path / "spin.ko", text, "-r", "-nostdlib")
    symbols, build_id = binutils.symbols(module), binutils.build_id(module)
    places = {symbols["heavy"]: 3, symbols["light"]: 1}
    recording = kernel_recording(vmlinux, places={})
    with_module(recording, module, places, build_id if in_map else None)
    if not in_map:
        recording.list_build_id(module, build_id, KERNEL)
    path = recording.write(tmp_path / "perf.data")
    assert counts(cperf.load(path), "spin.ko") == THREE_TO_ONE
    build(module, PROGRAMS / "one_spinner.c", "-r", "-nostdlib")
    assert counts(load_with_warning(path, "spin.ko has build id")) == NAMELESS


def zstd_of(data):
    return zstandard.ZstdCompressor(write_checksum=True).compress(data)


@pytest.mark.parametrize(("suffix", "pack"), [("xz", xz), ("zst", zstd_of), ("gz", gzip.compress)])
def test_compressed_module(tmp_path, vmlinux, suffix, pack):
    module = build_text(tmp_path / "built.ko", SOURCE, "-r", "-nostdlib")
    symbols, packed = binutils.symbols(module), tmp_path / f"spin.ko.{suffix}"
    recording = kernel_recording(vmlinux, places={})
    places = {symbols["heavy"]: 3, symbols["light"]: 1}
    with_module(recording, packed, places, binutils.build_id(module))
    path = recording.write(tmp_path / "perf.data")
    data = pack(module.read_bytes() + bytes(3 << 20))
    packed.write_bytes(data)
    for nm in None, need("nm"):
        assert counts(cperf.load(path, nm=nm)) == THREE_TO_ONE
    packed.write_bytes(data[:100] + bytes([data[100] ^ 1]) + data[101:])
    assert counts(load_with_warning(path, "can't be unpacked")) == NAMELESS
    packed.write_bytes(pack(build(module, "one_spinner.c", "-r", "-nostdlib").read_bytes()))
    assert counts(load_with_warning(path, "has build id")) == NAMELESS


def test_limit_on_what_a_module_unpacks_to(tmp_path, vmlinux):
    packed = tmp_path / "spin.ko.zst"
    packed.write_bytes(zstd_of(bytes(1 << 20)) * 600)
    recording = with_module(kernel_recording(vmlinux, places={}), packed, {0: 4}, "ab" * 20)
    path = recording.write(tmp_path / "perf.data")
    assert counts(load_with_warning(path, "more than the limit of 512 MiB")) == NAMELESS


@pytest.mark.parametrize("options", [[], ["--buildid-mmap"], ["-z"]], ids=str)
def test_running_kernel(tmp_path, options):
    program = build(tmp_path / "program", "system_calls.c")
    recording = perf.record(tmp_path / "perf.data", program, options=["--no-bpf-event", *options])
    samples = [each for each in perf_samples(recording) if each.path == "[kernel.kallsyms]"]
    if not any(each.symbol != "[unknown]" for each in samples):
        pytest.skip("this user may not sample the kernel")
    profile = cperf.load(recording)
    kernel = binary_named(profile, "[kernel]")
    ours = Counter()
    for function in profile.functions:
        if function.binary is kernel:
            ours[function.size and function.address] += sum(function.samples.values())
    assert ours == Counter(each.ip - each.offset for each in samples)
    with open("/proc/kallsyms") as lines:
        listed = {(int(line.split()[0], 16), line.split()[2]) for line in lines}
    assert {(f.address, f.name) for f in profile.functions if f.binary is kernel} <= listed


def sized_recording(path, vmlinux, version, release="1.0-test"):
    """Its map ends at _etext, as perf has it since 5.3."""
    recording = Recording(release=release)
    recording.features[5] = recording.string(version)
    symbols = binutils.symbols(vmlinux)
    where = {"offset": TEXT + SHIFT, "pid": -1, "mode": KERNEL}
    recording.mmap(TEXT + SHIFT, symbols["_etext"] - TEXT, "[kernel.kallsyms]_text", **where)
    return recording.sample(symbols["heavy"] + SHIFT, mode=KERNEL, count=4).write(path)


@pytest.mark.parametrize("given", ["vmlinux", "kallsyms"])
def test_size_of_the_code_shows_another_kernel(tmp_path, vmlinux, given):
    def option(kernel):
        is_list = given == "kallsyms"
        return {given: write_kallsyms(tmp_path / "kallsyms", kernel, 0) if is_list else kernel}

    other = build_vmlinux(tmp_path / "other", "-Dheavy=wrong", "-O0")
    recording = sized_recording(tmp_path / "perf.data", vmlinux, "6.1.0")
    assert counts(cperf.load(recording, **option(vmlinux))) == {"heavy": 4}
    assert counts(load_with_warning(recording, "of another kernel", **option(other))) == NAMELESS
    # An older perf's map says nothing of the size.
    recording = sized_recording(tmp_path / "perf.data", vmlinux, "4.19.0")
    assert counts(cperf.load(recording, **option(other))) == {"wrong": 4}


@pytest.mark.parametrize("ids", ["listed", "in maps", "none"])
@pytest.mark.parametrize("given", ["vmlinux", "kallsyms"])
def test_archived_kernel_needs_only_the_root(tmp_path, vmlinux, given, ids):
    file = vmlinux if given == "vmlinux" else write_kallsyms(tmp_path / "list", vmlinux)
    recording = kernel_recording(vmlinux, ids=ids).write(tmp_path / "perf.data")
    cperf_command("archive", recording, tmp_path / "root", f"--{given}", file)
    assert counts(cperf.load(recording, root=tmp_path / "root")) == THREE_TO_ONE


def test_banner_shows_another_release(tmp_path):
    (tmp_path / "banner.c").write_text('const char banner[] = "Linux version 1.0-test (gcc)";')
    vmlinux = build_vmlinux(tmp_path / "vmlinux", tmp_path / "banner.c")
    recording = sized_recording(tmp_path / "perf.data", vmlinux, "6.1.0")
    assert counts(cperf.load(recording, vmlinux=vmlinux)) == {"heavy": 4}
    recording = sized_recording(tmp_path / "perf.data", vmlinux, "6.1.0", release="1.0")
    assert counts(load_with_warning(recording, "of release 1.0$", vmlinux=vmlinux)) == NAMELESS


@pytest.mark.parametrize("options", [[], ["--buildid-mmap"]], ids=str)
def test_copy_of_the_running_kernels_list(tmp_path, options):
    program = build(tmp_path / "program", "system_calls.c")
    recording = perf.record(tmp_path / "perf.data", program, options=options)
    if not any(b.name == "[kernel]" and not b.problem for b in cperf.load(recording).binaries):
        pytest.skip("this user may not sample the kernel")
    kallsyms = tmp_path / "kallsyms"
    with open("/proc/kallsyms") as listed:
        kallsyms.write_text(re.sub(r" ([tT]) (?!_)", r" \1 given_", listed.read()))
    assert any(
        f.name.startswith("given_") for f in cperf.load(recording, kallsyms=kallsyms).functions
    )
