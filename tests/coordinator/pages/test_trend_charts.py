"""The charts of a benchmark's history."""

import pytest

from benchfleet_coordinator.pages import trend_charts, trend_lines
from benchfleet_shared.charts.theme import DARK, LIGHT
from benchfleet_shared.v1.history_pb2 import Point, Trend
from tests.support import reports
from tests.support.charts import (
    assert_hostile_text_is_only_data,
    assert_only_draws,
    column,
    subtitle,
    texts,
)
from tests.support.reports import HOSTILE, trend


def test_hardware_classes_are_separate_lines_on_shared_commits():
    both = [trend(hardware="old"), trend(levels=[(10, 0.005)], first=30, hardware="new")]
    spec = trend_charts.trend(both, LIGHT, lambda _, point: f"/runs/{point.run_id}")
    assert column(spec, "line") == ["old"] * 35 + ["new"] * 10
    assert column(spec, "x") == [*range(35), *range(30, 40)]
    assert column(spec, "url")[0] == f"/runs/{reports.run_id(0)}"
    assert column(spec, "text") == ["+40.0% worse"]


@pytest.mark.parametrize(
    ("orders", "places"),
    [
        (["acd", "abd"], [[0, 1, 3], [0, 2, 3]]),
        (["aab", "ab"], [[0, 1, 2], [0, 2]]),
        (["ab", "ba"], [[0, 1], [1, 2]]),
    ],
)
def test_commit_order_outranks_the_time_of_measuring(orders, places):
    # The second trend was measured later, and both from their newest commit backwards.
    made = [
        Trend(points=[Point(commit=c, measured_at={"seconds": 10 * n + 9 - i}) for i, c in order])
        for n, order in enumerate(map(enumerate, orders))
    ]
    assert trend_lines.x_positions(made) == places


def test_the_overview_keeps_a_dozen_series_and_prefers_those_that_moved():
    flat = [trend(f"flat[{index}]", [(3, 1)]) for index in range(20)]
    spec = trend_charts.overview([*flat, trend("stepped")], LIGHT)
    titles = [panel["title"]["text"] for panel in spec["concat"]]
    assert titles == [*(f"flat[{index}]" for index in range(11)), "stepped"]
    assert "12 of 21" in subtitle(spec)


def test_a_trend_with_nothing_to_show_has_no_chart():
    assert trend_charts.trend([Trend()], LIGHT, lambda *_: "") is None
    assert trend_charts.overview([trend(primary=False)], LIGHT) is None
    assert trend_charts.trend_files([]) == {}


def test_users_text_is_only_ever_data():
    named = {"metric": HOSTILE, "unit": HOSTILE}
    lines = [trend(HOSTILE, hardware=HOSTILE, **named), trend(HOSTILE, **named)]
    assert_hostile_text_is_only_data(trend_charts.trend(lines, LIGHT, lambda *_: HOSTILE))


def test_the_overview_is_drawn_in_both_schemes_and_names_stay_text():
    lines = [trend(HOSTILE, hardware=HOSTILE), trend(HOSTILE, hardware="__proto__")]
    others = [trend("zero", [(1, 0)]), trend("wide", [(3, 1e-6), (3, 5)])]
    files = trend_charts.trend_files([*lines, *others])

    assert set(files) == {"trend-light.svg", "trend-dark.svg"}
    light, dark = files["trend-light.svg"], files["trend-dark.svg"]
    assert texts(light) == texts(dark)
    assert (LIGHT.ink.encode() in light, LIGHT.ink.encode() in dark) == (True, False)
    assert DARK.ink.encode() in dark
    assert {"+40.0% worse", "__proto__"} <= set(texts(light))
    assert any(text.startswith("</script>") for text in texts(light))
    for svg in files.values():
        assert_only_draws(svg)
