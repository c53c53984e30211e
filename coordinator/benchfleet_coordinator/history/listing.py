"""Lists series, each with its latest point and the step that matters most."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlmodel import Session, col

from benchfleet_coordinator.history import joins, regressions
from benchfleet_coordinator.history.messages import point_message, series_message
from benchfleet_coordinator.history.suite_settings import NamedSeries, SuiteSettings
from benchfleet_coordinator.store import repositories, series, steps
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_coordinator.store.tables.history import Series, SeriesSummary
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.model.rules import wildcards
from benchfleet_shared.v1 import control_pb2, history_pb2, verdicts_pb2

LATELY = timedelta(days=90)


class Match(NamedTuple):
    """A series that a filter has matched."""

    id: str
    continued_by: str
    severity: float
    step_in: str | None
    """The series of its trend whose headline is the trend's."""


def matching(session: Session, request: control_pb2.SeriesFilter) -> list[Match]:
    """All series that match, ignoring the limit, with each benchmark's together."""
    repository = repositories.find(session, request.repository, even_removed=True)
    of_summary = SeriesSummary.first_place, SeriesSummary.last_place, SeriesSummary.severity
    columns: list[Any] = [*Series.__table__.c, *of_summary]  # type: ignore[attr-defined]
    query = sa.select(*columns, col(SeriesSummary.headline).is_not(None).label("has_step"))
    query = query.outerjoin_from(Series, SeriesSummary).where(
        col(Series.repository_id) == repository.id, col(Series.successor_id).is_(None)
    )
    for column, value in ((Series.branch, request.branch), (Series.suite, request.suite)):
        query = query.where(col(column) == value) if value else query
    benchmark, metric = (
        wildcards(e.casefold() or "*") for e in (request.benchmark, request.metric)
    )
    cell = dict(request.cell).items()
    alike = defaultdict(list)
    for row in session.connection().execute(query):
        is_named = benchmark.match(row.benchmark.casefold()) and metric.match(row.metric.casefold())
        if is_named and cell <= row.cell.items():
            names = row.suite, row.branch, row.benchmark, row.metric, cell_label(row.cell)
            alike[*names, row.variant, row.unit].append(row)
    ordered = sorted(
        ((*key[:3], not row.primary, *key[3:6], row.hardware), match)
        for key, rows in alike.items()
        for row, match in zip(rows, _joined(rows), strict=True)
    )
    found = [each for _, each in ordered if not (request.without_continued and each.continued_by)]
    if request.worst_first:
        settings = SuiteSettings(session, repository.id)
        by_id = {row.id: row for rows in alike.values() for row in rows}
        found.sort(key=lambda each: _rank(each, by_id[each.id], settings))
    return found


def _rank(match: Match, row: NamedSeries, settings: SuiteSettings) -> tuple[int, float]:
    """A sort key: regressions of judged metrics, then of those only shown, then other steps."""
    if not match.severity or settings.ignores(row):
        return (2 if match.step_in else 3), 0
    return (0 if settings.judges(row) else 1), -match.severity


def _joined(rows: Sequence[Any]) -> list[Match]:
    """The matches for the series of one benchmark on all hardware."""
    by_id = {row.id: row for row in rows}
    found = {row.id: Match(row.id, "", 0, None) for row in rows}
    extents = {e.id: joins.Extent(e.first_place, e.last_place) for e in rows if e.first_place}
    for chain in joins.chains(extents):
        severity, step_in = 0.0, None
        for series_id, following in zip(chain, [*chain[1:], ""], strict=True):
            row = by_id[series_id]
            if row.has_step and row.severity >= severity:
                severity, step_in = row.severity, series_id
            found[series_id] = Match(series_id, following, severity, step_in)
    return list(found.values())


def listed(
    session: Session, request: control_pb2.SeriesFilter, after: str | None = None
) -> control_pb2.ListSeriesResponse:
    """A page of the series that match."""
    matches = matching(session, request)
    ids = [each.id for each in matches]
    if after and after not in ids:
        raise InputError(f"the series {after} is not in this list; start again from its first page")
    start = request.offset + (ids.index(after) + 1 if after else 0)
    page = matches[start:][: request.limit or None]
    repository = repositories.find(session, request.repository, even_removed=True)
    response = control_pb2.ListSeriesResponse(
        total=len(ids), unsearched=steps.count_changed(session, repository.id)
    )
    latest = series.latest(session, [each.id for each in page])
    headlines = steps.headlines(session, [each.step_in for each in page if each.step_in])
    settings = SuiteSettings(session, repository.id)
    for match, row in zip(page, series.by_ids(session, [e.id for e in page]), strict=True):
        message = series_message(row, request.repository)
        message.continued_by = match.continued_by
        if match.step_in:
            message.step.CopyFrom(headlines[match.step_in])
            if settings.ignores(row):
                message.step.verdict = verdicts_pb2.VERDICT_MEASURED
        if stored := latest.get(row.id) or _latest_under_former_names(session, row.id):
            message.latest.CopyFrom(point_message(stored))
        response.series.append(message)
    return response


def _latest_under_former_names(session: Session, series_id: str) -> series.SeriesPoint | None:
    ids = series.with_predecessors(session, series_id)
    return next(iter(series.newest_points(session, ids, 1)), None)


def slower_lately(
    session: Session, repository: Repository, limit: int
) -> tuple[list[history_pb2.Series], int]:
    """The judged series whose last standing regression is recent, worst first, and their number.

    Recent is measured back from the newest regression, since imported points may all be old.
    """
    settings = SuiteSettings(session, repository.id)
    regressed = steps.last_regressions(session, repository.id)
    found = [(row, step) for row, step in regressed if settings.judges(row)]
    newest = max((step.at.measured_at.seconds for _, step in found), default=0)
    since = newest - LATELY.total_seconds()
    recent = [(row, step) for row, step in found if step.at.measured_at.seconds >= since]
    recent.sort(key=lambda each: (-regressions.severity(each[1]), each[0].id))
    worst = []
    for row, step in recent[:limit]:
        worst.append(series_message(row, repository.name))
        worst[-1].step.CopyFrom(step)
    return worst, len(recent)
