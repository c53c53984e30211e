import pytest

from benchfleet_shared.tables.headings import parse_heading


@pytest.mark.parametrize(
    ("header", "metric", "unit"),
    [
        ("infer(ms)", "infer", "ms"),
        ("in_xfer_ms", "in-xfer", "ms"),
        ("Time in seconds", "time", "seconds"),
        ("time/ms", "time", "ms"),
        ("throughput_inf_s", "throughput", "inf/s"),
        ("throughput_s", "throughput", "ops/s"),
        ("tokens_per_sec", "tokens/sec", "tokens/sec"),
        ("ops_s", "ops", "ops/s"),
        ("SM%(avg)", "sm-avg", "%"),
        ("latency_min", "latency-min", ""),
        ("time\uff08ms\uff09", "time", "ms"),
        ("items", "items", ""),
        ("B", "b", ""),
        ("p99.9 (us)", "p99.9", "us"),
    ],
)
def test_a_heading_gives_a_metric_and_a_unit(header, metric, unit):
    assert parse_heading(header)[:2] == (metric, unit)
