"""The recent steps in the series to which a run has added a point."""

from collections.abc import Iterator

from sqlmodel import Session

from benchfleet_coordinator.history import trends
from benchfleet_coordinator.history.segments import MIN_SEGMENT_POINTS
from benchfleet_coordinator.history.suite_settings import SuiteSettings
from benchfleet_coordinator.notifications.messages import Fact
from benchfleet_coordinator.store import series
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.suite.notifications import NotifyEvent
from benchfleet_shared.text.quantities import format_percent, format_value
from benchfleet_shared.v1.history_pb2 import Point, StepChange, Trend
from benchfleet_shared.v1.verdicts_pb2 import VERDICT_REGRESSED

_SEARCHED_POINTS = 200
_RECENT_POINTS = 30
"""A small step takes many points to show. One that is older than this is no news."""


def recent_steps(session: Session, run: Run) -> list[Fact]:
    """The worst come first."""
    found = [
        (trend, step)
        for trend in _trends_of(session, run)
        for step in trend.steps
        if step.index >= len(trend.points) - (1 if trend.series.exact else _RECENT_POINTS)
        if not trend.points[step.index].HasField("accepted")
    ]
    found.sort(key=lambda each: (each[1].verdict != VERDICT_REGRESSED, -abs(each[1].change)))
    return [_fact(*each) for each in found]


def _trends_of(session: Session, run: Run) -> Iterator[Trend]:
    settings = SuiteSettings(session, run.repository_id)
    for row in series.of_suite(session, run):
        is_news = row.primary and not settings.ignores(row)
        newest = series.newest_points(session, [row.id], 1) if is_news else []
        if any(each.run_id == run.id for each in newest):
            yield trends.trend(session, row.id, _SEARCHED_POINTS)


def _fact(trend: Trend, step: StepChange) -> Fact:
    of, first = trend.series, trend.points[step.index]
    name = ", ".join(filter(None, [of.benchmark, of.variant, cell_label(of.cell)]))
    size = f" {format_percent(step.change, signed=True)}" if step.HasField("change") else ""
    levels = f"from {format_value(step.before, of.unit)} to {format_value(step.after, of.unit)}"
    since = first.commit[:10] or first.measured_at.ToDatetime().date().isoformat()
    # More points can move a step a little, and it is still the same step.
    reach = 0 if of.exact else MIN_SEGMENT_POINTS - 1
    near = trend.points[max(step.index - reach, 0) : step.index + reach + 1]
    line = f"{name} stepped{size} at {since}, {levels}"
    return Fact(NotifyEvent.STEP, of.id, _key(first), line, [_key(each) for each in near])


def _key(point: Point) -> str:
    return f"{point.commit} {point.measured_at.ToJsonString()}"
