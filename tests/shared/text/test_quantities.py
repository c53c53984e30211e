"""Reading and showing durations and values."""

import pytest

from benchfleet_shared.errors import InputError
from benchfleet_shared.text import quantities


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("1h30m", 5400), ("1.5 M", 90), ("250ms", 0.25)]
)
def test_durations_are_read(text, seconds):
    assert quantities.parse_duration(text) == seconds


@pytest.mark.parametrize(
    "text", ["", "10", "0s", "-5s", "5 minutes", "1e99s", "9" * 400 + "d"], ids=range(7)
)
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(InputError):
        quantities.parse_duration(text)


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0.0105, "s", "10.5 ms"),
        (0, "s", "0 s"),
        (-2e-10, "s", "-0.2 ns"),
        (3 << 20, "bytes", "3 MiB"),
        (1571, "tests", "1,571 tests"),
        (5, "", "5"),
        (100, "%", "100 %"),
        (99.998, "%", "99.998 %"),
        (100 * (1 - 1e-7), "%", "99.99999 %"),
        (0.002, "%", "0.002 %"),
    ],
)
def test_values_are_shown_in_a_fitting_unit(value, unit, text):
    assert quantities.format_value(value, unit) == text


@pytest.mark.parametrize(
    ("text", "size"), [("1TiB", 1 << 40), ("2 TB", 2 * 10**12), ("1PiB", 1 << 50), ("1.5k", 1536)]
)
def test_sizes_are_read(text, size):
    assert quantities.parse_size(text) == size


def test_durations_are_shown_to_two_units():
    shown = [quantities.format_duration(each) for each in (0, 2.54, 59.7, 3725, 90_000)]
    assert shown == ["0s", "2.5s", "1m", "1h2m", "1d1h"]
