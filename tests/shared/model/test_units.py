import pytest

from benchfleet_shared.model.units import direction, parse_unit


def normalise(value, unit):
    parsed = parse_unit(unit)
    return parsed.convert(value), parsed.name


@pytest.mark.parametrize(
    ("unit", "value", "normal", "better"),
    [
        ("ns/op", 2e-9, "s", "lower"),
        ("ps", 2e-12, "s", "lower"),
        ("µs", 2e-6, "s", "lower"),
        ("μs", 2e-6, "s", "lower"),
        ("US", 2e-6, "s", "lower"),
        (" MS/iter ", 2e-3, "s", "lower"),
        ("s/it", 2, "s", "lower"),
        ("minutes", 120, "s", "lower"),
        ("ops/ms", 2e3, "ops/s", "higher"),
        ("ops/min", 2 / 60, "ops/s", "higher"),
        ("iter/sec", 2, "ops/s", "higher"),
        ("operations per second", 2, "ops/s", "higher"),
        ("Mops/s", 2e6, "ops/s", "higher"),
        ("Hz", 2, "ops/s", "higher"),
        ("B/op", 2, "bytes", "lower"),
        ("MB", 2e6, "bytes", "lower"),
        ("KiB", 2048, "bytes", "lower"),
        ("GiB/s", 2 << 30, "bytes/s", "higher"),
        ("req/s", 2, "req/s", "higher"),
        ("Mbps", 2, "Mbps", "higher"),
        ("GFLOPS", 2, "GFLOPS", "higher"),
        ("allocs/op", 2, "allocs/op", "lower"),
        ("ms/s", 2, "ms/s", None),
        ("Percent", 2, "Percent", None),
        ("", 2, "", None),
    ],
)
def test_a_unit_has_one_spelling_one_scale_and_a_direction(unit, value, normal, better):
    assert normalise(2, unit) == (pytest.approx(value), normal)
    assert direction(unit) == better


def test_990_ns_to_1_1_microseconds_is_11_percent_slower():
    assert normalise(1.1, "µs")[0] / normalise(990, "ns")[0] == pytest.approx(1.111, abs=1e-3)


def test_the_same_time_in_two_units_is_the_same_float():
    assert normalise(3000, "ns") == normalise(3, "us") == (3e-6, "s")
