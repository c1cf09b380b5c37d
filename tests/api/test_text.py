from cperf.base.text import amount, duration


def test_a_duration_has_three_digits():
    expected = {
        0: "0 ns", 999: "999 ns", 999.6: "1.00 µs", 79_700_000: "79.7 ms", 99_960_000: "100 ms",
        -1_250_000: "-1.25 ms", 999_600_000: "1.00 s", 4 * 10**12: "4,000 s",
    }  # fmt: skip
    assert {value: duration(value) for value in expected} == expected


def test_only_a_clocks_period_is_time():
    events = "cpu-clock:u", "task-clock/period=9/", "cycles", "clock:clock_set_rate"
    assert [amount(event, 2500) for event in events] == ["2.50 µs", "2.50 µs", "2,500", "2,500"]
