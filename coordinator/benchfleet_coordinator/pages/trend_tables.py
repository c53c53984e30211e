"""A trend's chart, with the same data as tables for readers who cannot use its tooltips."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from benchfleet_coordinator.pages import trend_lines
from benchfleet_coordinator.pages.trend_charts import trend
from benchfleet_shared.charts.spec import Spec
from benchfleet_shared.charts.theme import PAGE
from benchfleet_shared.pages.facts import commit_link
from benchfleet_shared.reports.phrases import describe_acceptance
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1 import verdicts_pb2
from benchfleet_shared.v1.history_pb2 import Point, Series, StepChange, Trend

RunUrl = Callable[[str], str]
"""Returns the address of a run's page, given its id. Empty if it has none."""


class PointRow(NamedTuple):
    """One point of a trend, formatted for a table."""

    day: str
    value: str
    commit: str
    commit_url: str
    subject: str
    run_id: str
    run_url: str
    accepted: str


class StepRow(NamedTuple):
    """One step of a trend, formatted for a table."""

    verdict: str
    size: str
    levels: str
    note: str
    at: PointRow
    after_commit: str
    """The commit of the point before it, if that is another one."""


class TrendTable(NamedTuple):
    """The steps and points of one line of a chart, newest first."""

    name: str
    """Empty for a chart's only line."""
    steps: list[StepRow]
    points: list[PointRow]
    total: int
    joins: list[tuple[str, str]]
    """The day and the note of each change of machine or mode."""


class TrendView(NamedTuple):
    """A trend's chart, and a table for each of its lines."""

    spec: Spec
    lines: list[TrendTable]


def trend_view(trends: Sequence[Trend], run_url: RunUrl, listed: int) -> TrendView | None:
    """Returns the chart and its tables, which list each line's newest `listed` points."""

    def url(each: Trend, point: Point) -> str:
        run = point.run_id and run_url(point.run_id)
        return run or commit_link(each.commit_url, point.commit)

    trends = [each for each in trends if each.points]
    if not (spec := trend(trends, PAGE, url)):
        return None
    names = trend_lines.line_names(trends) if len(trends) > 1 else [""]
    lines = [
        TrendTable(
            name,
            [step_row(each, step, run_url) for step in reversed(each.steps)],
            [_point_row(each, point, run_url) for point in reversed(each.points[-listed:])],
            len(each.points),
            [(trend_lines.day(each.points[join.index]), join.note) for join in each.joins],
        )
        for each, name in zip(trends, names, strict=True)
    ]
    return TrendView(spec, lines)


def _point_row(each: Trend, point: Point, run_url: RunUrl) -> PointRow:
    return PointRow(
        trend_lines.day(point),
        format_value(point.value, each.series.unit),
        point.commit,
        commit_link(each.commit_url, point.commit),
        point.subject,
        point.run_id,
        point.run_id and run_url(point.run_id),
        describe_acceptance(point.accepted) if point.HasField("accepted") else "",
    )


def step_row(each: Trend, step: StepChange, run_url: RunUrl) -> StepRow:
    row = _step_row(each, step, each.points[step.index], run_url)
    return (
        row if step.same_commit else row._replace(after_commit=each.points[step.index - 1].commit)
    )


def listed_step_row(series: Series, commit_url: str) -> StepRow:
    """Returns the row for the step that a series has in a list."""
    each = Trend(series=series, commit_url=commit_url)
    return _step_row(each, series.step, series.step.at, lambda _run: "")


def _step_row(each: Trend, step: StepChange, first: Point, run_url: RunUrl) -> StepRow:
    unit = each.series.unit
    return StepRow(
        enum_word(step.verdict, verdicts_pb2.Verdict) or "measured",
        trend_lines.step_size(step, unit),
        f"{format_value(step.before, unit)} → {format_value(step.after, unit)}",
        step.note or ("The commit stayed the same." if step.same_commit else ""),
        _point_row(each, first, run_url),
        "",
    )
