"""What the charts say, read from their specs."""

import math

import pytest

from benchfleet_shared.charts import bars, changes
from benchfleet_shared.charts.labels import axis_unit
from benchfleet_shared.charts.rounds import by_round
from benchfleet_shared.charts.telemetry import telemetry
from benchfleet_shared.charts.theme import DARK, LIGHT
from benchfleet_shared.model.verdicts import Verdict
from benchfleet_shared.v1.samples_pb2 import Round
from tests.support import reports
from tests.support.charts import assert_hostile_text_is_only_data, column, subtitle
from tests.support.reports import HOSTILE, failed_job, finding, job, run

RUN_CHARTS = [bars.latency, bars.throughput, changes.overhead, changes.changes]


def test_bars_are_labelled_with_the_sides_their_values_and_the_factor():
    kernel = job(finding("silu", 11.2048e-3, 6.5153e-3), sides=("reference", "kernel"))
    latency, throughput = bars.latency(run(kernel), LIGHT), bars.throughput(run(kernel), LIGHT)
    assert column(latency, "side") == ["reference", "kernel"]
    assert column(latency, "value") == ["11.2 ms", "6.515 ms"]
    assert column(throughput, "value") == ["89.25 ops/s", "153.5 ops/s"]
    assert column(latency, "summary") == column(throughput, "summary") == ["1.72× faster"]


def test_throughput_is_the_rate_metric_and_claims_no_more_than_the_verdict():
    rate = finding("a", 1e9, 1.01e9, unit="bytes/s", primary=False, verdict=Verdict.MEASURED)
    spec = bars.throughput(run(job(finding("a", 1.01, 1), rate)), LIGHT)
    assert column(spec, "value") == ["1 GB/s", "1.01 GB/s"]
    assert column(spec, "summary") == ["1.01× unchanged"]


@pytest.mark.parametrize(
    ("values", "note"),
    [
        ([(1, 2), (3, 4)], "Shorter is faster."),
        ([(1e-9, 2e-9), (3, 4)], "own scale."),
        ([(None, 1e-9), (None, 1e-4), (None, 5)], "logarithmic."),
    ],
)
def test_no_bar_is_a_sliver(values, note):
    spec = bars.latency(run(job(*(finding(str(each), *each) for each in values))), LIGHT)
    lengths = column(spec, "end")
    assert 0.04 < min(lengths) < max(lengths) == 1
    assert subtitle(spec).endswith(note)


def test_zero_and_negative_values_are_shown_without_a_percentage():
    odd = run(job(finding("a", 0, 1), finding("b", -2, 1)))
    assert column(bars.latency(odd, LIGHT), "start") == [0, 0, -1, 0]
    assert column(changes.changes(odd, LIGHT), "summary") == ["+1 s regressed", "+3 s regressed"]


@pytest.mark.parametrize("chart", RUN_CHARTS)
def test_a_long_chart_keeps_the_regression_and_says_what_it_left_out(chart):
    many = [finding(f"sort[{size}]", 1, 1.001) for size in range(199)]
    spec = chart(run(job(*many, finding("zebra", 1, 1.05))), LIGHT)
    labels = column(spec, "label")
    assert "zebra" in labels
    assert f"Shows the {len(labels)} most important of 200 rows." in subtitle(spec)


def test_overhead_has_a_row_for_each_cell_that_was_measured():
    spec = changes.overhead(reports.matrix_run(), DARK)
    assert column(spec, "label") == ["backend=jax", "backend=numpy", "backend=torch"]
    assert column(spec, "values")[1] == "5.444 s → 5.904 s (+460.4 ms)"
    assert (column(spec, "summary")[1], column(spec, "interval")[1]) == ("+8.5%", "+6.9% to +10.1%")
    assert "From off to on." in subtitle(spec)
    assert "Leaves out 1 cell with no result." in subtitle(spec)


def test_a_rate_that_fell_does_not_pass_for_less_overhead():
    spec = changes.overhead(run(job(finding("a", 100, 80, unit="ops/s"))), LIGHT)
    assert column(spec, "summary") == ["-20.0%, higher is better"]


def test_changes_tell_verdicts_by_shape_and_draw_each_rows_own_threshold():
    mixed = reports.mixed_run()
    mixed.jobs[0].policy.overrides.add(benchmark="count_*", metric="*", threshold=0.25)
    spec = changes.changes(mixed, LIGHT)
    assert len(set(column(spec, "shape"))) == 4
    assert column(spec, "to") == [0.25, 0.02, 0.02, 0.02, 0.02]
    assert column(spec, "from")[0] == pytest.approx(-0.2)


def test_a_chart_with_nothing_to_show_is_none():
    assert [chart(run(failed_job()), LIGHT) for chart in RUN_CHARTS] == [None] * 4
    alone = run(job(finding("a", None, 1)))
    assert [bool(chart(alone, LIGHT)) for chart in RUN_CHARTS] == [True, True, False, False]
    sizes = run(job(finding("a", 1, 2, unit="bytes")))
    assert [bool(chart(sizes, LIGHT)) for chart in RUN_CHARTS] == [False, False, True, True]
    assert by_round(job(), [], "a", "time", LIGHT) is None
    assert telemetry([Round(number=1)], LIGHT) == []


def test_rounds_mark_the_voided_and_skip_what_is_no_number():
    measured = job(finding("a", 0.001, 0.002))
    rounds = reports.rounds(measured, count=3, voided=[2])
    rounds[0].samples[0].value = math.nan
    spec = by_round(measured, rounds, "a", "time", LIGHT)
    assert column(spec, "line") == ["head", "base", "head", "base", "head"]
    assert column(spec, "y")[0] == pytest.approx(2, rel=0.1)
    assert column(spec, "from") == [1.5]
    assert "Voided: thermal slowdown" in column(spec, "tip")[1]


def test_thinned_telemetry_keeps_a_brief_dip():
    specs = {
        spec["title"]["text"]: spec for spec in telemetry(reports.rounds(job(), count=200), LIGHT)
    }
    assert list(specs) == [
        "Load from other processes",
        "Time spent waiting for resources",
        "GPU clock",
        "GPU temperature",
    ]
    clock = column(specs["GPU clock"], "y")
    assert len(clock) <= 300
    assert min(clock) == 1400


@pytest.mark.parametrize(
    ("value", "unit", "expected"),
    [
        (2e-6, "s", (1e-6, "µs")),
        (3 << 20, "bytes", (1 << 20, "MiB")),
        (4e3, "ops/s", (1e3, "kops/s")),
        (4e9, "bytes/s", (1e9, "GB/s")),
        (4e3, "tokens per s", (1, "tokens per s")),
        (0, "", (1, "")),
    ],
)
def test_axes_use_the_multiple_that_suits(value, unit, expected):
    assert axis_unit([value], unit) == expected


def test_users_text_is_only_ever_data():
    named = {"metric": HOSTILE, "unit": HOSTILE}
    found = finding(HOSTILE, 1, 2), finding("b", 1, 2, **named)
    first, second = (job(*found, cell={HOSTILE: c}, sides=(HOSTILE, "b")) for c in "12")
    specs = [
        *(chart(run(first, second), LIGHT) for chart in RUN_CHARTS),
        by_round(first, reports.rounds(first), "b", HOSTILE, LIGHT),
    ]
    for spec in specs:
        assert_hostile_text_is_only_data(spec)
