"""Names that nm doesn't demangle."""

import os

import pytest

import cperf
from support.checks import counts
from support.sampled import build_text, only_on_path, sampled, spy
from support.tools import run, script

# One of node's hottest functions.
HARD_CPP = (
    "_ZN2v88internal11StringShape33DispatchToSpecificTypeWithoutCastIZNS1_22DispatchToSpecificType"
    "IZNKS0_6String7GetImplEiNS0_16PtrComprCageBaseERKNS0_31SharedStringAccessGuardIfNeededEE19Stri"
    "ngGetDispatchertJRiRS5_S8_EEET0_S4_DpOT1_E17CastingDispatchertJRS4_SA_SB_S8_EEESC_SF_"
)
SWIFT = "$s4shop5grindyyF"


def recording_of(folder, symbols):
    """A sample in each symbol, and one in a function that calls them all."""
    text = "".join(
        f'__attribute__((noipa)) void f{n}(void) __asm__("\\"{symbol}\\""); void f{n}(void) {{}}\n'
        for n, symbol in enumerate(symbols)
    )
    calls = "".join(f"f{n}();" for n in range(len(symbols)))
    program = build_text(folder / "program", f"{text}int main(void) {{ {calls} }}")
    return sampled(program, dict.fromkeys([*symbols, "main"], 1)).write(folder / "perf.data")


def names_of(profile):
    return {f.symbol or f.name: f.name for f in profile.functions if f.name != "main"}


def test_d_and_ocaml(tmp_path):
    expected = {
        "_D4shop4Mill5grindMFiZv": "shop.Mill.grind(int)",
        "camlShop__grind_271": "Shop.grind_271",
        "camlStdlib__List__map_12": "Stdlib.List.map_12",
        "camlStdlib__List.map_12": "Stdlib.List.map_12",
        "camlShop$add_5": "Shop.add_5",
        "camlShop___hidden_7": "Shop._hidden_7",
        "camlShop__$3e$3e$3d_9": "Shop.>>=_9",
        "camlShop$$$5e$$2a_272": "Shop.^*_272",
        "caml_system__code_begin": "caml_system__code_begin",
        "camlIsPlainC": "camlIsPlainC",
        "_D4nonsense": "_D4nonsense",
    }
    profile = cperf.load(recording_of(tmp_path, list(expected)))
    assert names_of(profile) == expected
    listing = "\n".join(each.text for each in profile.function("main").instructions)
    assert all(f"<{name}>" in listing for name in expected.values())


def test_cpp_that_only_llvm_may_read(tmp_path):
    (name,) = names_of(cperf.load(recording_of(tmp_path, [HARD_CPP]))).values()
    assert "v8::internal::StringShape::DispatchToSpecificTypeWithoutCast<" in name
    assert name in (run(tool, HARD_CPP).strip() for tool in ("llvm-cxxfilt", "c++filt"))


def test_import_starts_no_second_tool_for_a_label(tmp_path, monkeypatch):
    recording_of(tmp_path, [HARD_CPP])
    recording = sampled(tmp_path / "program", {"main": 1}).write(tmp_path / "perf.data")
    spy(tmp_path / "llvm-cxxfilt", "llvm-cxxfilt", tmp_path / "log")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert list(cperf.importPerf(recording)["functions"]) == ["main"]
    assert not (tmp_path / "log").exists()
    assert any(
        "StringShape::" in each.text for each in cperf.load(recording).function("main").instructions
    )


@pytest.mark.parametrize(
    ("body", "name"),
    [
        (
            "[ $1 = --compact ] && sed 's/^$s4shop5grindyyF$/shop.grind() -> ()/'",
            "shop.grind() -> ()",
        ),
        ("echo unknown option >&2; exit 1", SWIFT),
        ("echo two; echo lines", SWIFT),
    ],
)
def test_swift_with_a_stand_in_for_its_tool(tmp_path, monkeypatch, body, name):
    script(tmp_path / "swift-demangle", body)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert names_of(cperf.load(recording_of(tmp_path, [SWIFT]))) == {SWIFT: name}


def test_without_the_tools(tmp_path, monkeypatch):
    recording = recording_of(tmp_path, [SWIFT])
    only_on_path(tmp_path / "bin", monkeypatch, "nm", "objdump")
    assert counts(cperf.load(recording)) == {SWIFT: 1, "main": 1}
