"""Which of a table's columns are judged, in what unit, and in which direction."""

import pytest

from benchfleet_shared.model.reader_options import MetricOptions
from benchfleet_shared.model.samples import Better
from tests.shared.readers.reading import metrics, primary, read


def judged(results):
    return [each.metric for each in results.measurements if each.primary and each.better]


@pytest.mark.parametrize(
    "heading",
    [
        "ns/day",
        "Performance (ns/day)",
        "ns_per_day",
        "tok_s",
        "tokens_per_second",
        "tokensPerSec",
        "it/s",
        "req per sec",
        "images/sec",
        "samples_per_s",
        "t/s",
        "pixels_s",
        "tflops_s",
        "TOPS",
    ],
)
def test_a_rate_is_a_rate_however_it_is_spelt(heading):
    [found] = read(f"name,{heading}\na,60\n").measurements
    assert (found.value, found.better, found.primary) == (60, "higher", True)
    assert found.unit != "s"


@pytest.mark.parametrize(
    "heading", ["ms/token", "ms_per_token", "s/it", "hours/ns", "sec per step"]
)
def test_a_time_for_each_item_is_a_time(heading):
    [found] = read(f"name,{heading}\na,60\n").measurements
    assert found.better == "lower"


def test_text_in_brackets_is_a_unit_only_if_it_is_one():
    results = read("op,Time (min),Time (avg),Time (max)\nread,1000,2000,3000\n", unit="ms")
    assert judged(results) == ["time-avg"]
    assert [value for value, *_ in metrics(results).values()] == [2, 1, 3]


def test_min_alone_in_brackets_is_minutes():
    assert primary(read("job,duration (min)\nbuild,2\n")) == {"build": 120}


def test_a_declared_unit_beats_the_heading():
    assert primary(read("name,time (s)\na,2000\n", unit="ms")) == {"a": 2}


def test_a_cell_keeps_a_unit_of_its_own_and_a_note_says_so():
    results = read("name,time\na,2 s\nb,3000\n", unit="ms")
    assert primary(results) == {"a": 2, "b": 3}
    assert "despite `unit`" in results.notes[0]


@pytest.mark.parametrize(
    "options",
    [{"better": Better.HIGHER}, {"metrics": (MetricOptions("uptime", better=Better.HIGHER),)}],
)
def test_a_declared_direction_beats_the_unit_with_a_warning(options):
    results = read("name,uptime (s)\na,5\n", **options)
    assert results.measurements[0].better == "higher"
    assert "higher is better for uptime" in results.warnings[0]


def test_a_direction_that_a_harness_cannot_take_is_a_warning():
    results = read("BenchmarkSort-8 100 5 ns/op\n", better=Better.HIGHER)
    assert results.measurements[0].better == "lower"
    assert "`better` has no effect" in results.warnings[0]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("vendor (TFLOPS),ours (TFLOPS)", ["vendor", "ours"]),
        ("forward_ms,backward_ms", ["forward", "backward"]),
        ("latency_ms,peak memory (MB)", ["latency", "peak-memory"]),
        ("avg_pool_ms,max_pool_ms", ["avg-pool", "max-pool"]),
        ("mean_ms,stddev_ms", ["mean"]),
        ("time_ms,iterations", ["time"]),
    ],
)
def test_every_measured_column_is_judged(header, expected):
    assert judged(read(f"name,{header}\na,3,7\n")) == expected


def test_a_declared_unit_applies_to_a_triton_frame_that_has_none():
    frame = "softmax:\n       N      Triton\n0  256.0  512.123456\n1  384.0  614.654321\n"
    results = read(frame, unit="GB/s")
    assert (results.format, results.measurements[0].unit) == ("triton", "bytes/s")


def test_a_plural_before_seconds_may_be_a_rate_and_gets_a_warning():
    assert "if it is a rate" in read("name,widgets_s\na,5\n").warnings[0]
    assert not read("name,analysis_s,process_s\na,5,6\n").warnings


def test_a_bit_rate_in_a_heading_is_not_taken_for_bytes():
    assert metrics(read("name,Bandwidth (Gb/s)\na,8\n")) == {"bandwidth": (8, "Gb/s", "higher")}


def test_a_declared_unit_or_direction_goes_to_the_column_that_lacks_it():
    assert metrics(read("name,latency_s,score\na,7,20\n", better=Better.HIGHER)) == {
        "latency": (7, "s", "lower"),
        "score": (20, "", "higher"),
    }
    assert metrics(read("name,throughput,latency\na,2,6000\n", unit="ms")) == {
        "throughput": (2, "", "higher"),
        "latency": (6, "s", "lower"),
    }
