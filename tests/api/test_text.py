import pytest

from cperf.base.text import amount, duration, short_name

VECTOR = "std::vector<std::pair<int, long>, std::allocator<std::pair<int, long> > >"


def test_a_duration_has_three_digits():
    expected = {
        0: "0 ns", 999: "999 ns", 999.6: "1.00 µs", 79_700_000: "79.7 ms", 99_960_000: "100 ms",
        -1_250_000: "-1.25 ms", 999_600_000: "1.00 s", 4 * 10**12: "4,000 s",
    }  # fmt: skip
    assert {value: duration(value) for value in expected} == expected


def test_only_a_clocks_period_is_time():
    events = "cpu-clock:u", "task-clock/period=9/", "cycles", "clock:clock_set_rate"
    assert [amount(event, 2500) for event in events] == ["2.50 µs", "2.50 µs", "2,500", "2,500"]


@pytest.mark.parametrize(
    ("name", "width", "short"),
    [
        (f"{VECTOR}::clear()", 90, f"{VECTOR}::clear()"),
        (f"{VECTOR}::clear()", 60, "std::vector<std::pair<…>, std::allocator<…> >::clear()"),
        (f"{VECTOR}::clear()", 30, "std::vector<…>::clear()"),
        (f"{VECTOR}::clear()", 12, "…clear()"),
        (f"{VECTOR} ns::make<int>({VECTOR}&) [clone .cold]", 32, "ns::make<…>(…) [clone .cold]"),
        (f"{VECTOR}::operator<<({VECTOR}) const #2", 24, "…operator<<(…) const #2"),
        (f"bool operator< <int>({VECTOR})", 20, "operator< <…>(…)"),
        (f"{VECTOR}::operator->() const", 40, "std::vector<…>::operator->() const"),
        (f"{VECTOR}::operator unsigned long()", 45, "std::vector<…>::operator unsigned long()"),
        (f"(anonymous namespace)::f[abi:cxx11]({VECTOR})", 30, "(anonymous namespace)::f(…)"),
        (
            f"ns::Outer::run({VECTOR})::{{lambda(int)#1}}::operator()(int) const",
            45,
            "…run(…)::{lambda(…)#1}::operator()(…) const",
        ),
        (
            "<core::iter::Map<I,F> as core::iter::Iterator>::fold::{{closure}}::h0123456789abcdef",
            40,
            "<Map<…> as Iterator>::fold::{{closure}}",
        ),
        ("core::ptr::drop_in_place::<alloc::vec::Vec<app::Item>>", 24, "…ptr::drop_in_place::<…>"),
        ("a_plain_name_that_is_long", 10, "a_plain_n…"),
    ],
)
def test_a_short_name_keeps_the_functions_own(name, width, short):
    assert short_name(name, width) == short


@pytest.mark.parametrize("piece", ["a<", ">)", "a::", " ", "<"])
def test_any_text_fits(piece):
    assert len(short_name(piece * 20000, 30)) <= 30
