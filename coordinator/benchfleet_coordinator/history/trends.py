"""Reads series: which there are, and each one's points and change points."""

from collections.abc import Sequence

from sqlmodel import Session, col, select

from benchfleet_coordinator.history.change_notes import explain
from benchfleet_coordinator.store import repositories, series
from benchfleet_coordinator.store.tables.acceptances import AcceptedRegression
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_coordinator.store.tables.history import Series
from benchfleet_shared.errors import InputError, NotFoundError
from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.model.rules import wildcards
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.v1 import control_pb2, history_pb2, jobs_pb2, samples_pb2

DEFAULT_POINTS = 1000
MAX_POINTS = 10_000


def matching(session: Session, request: control_pb2.SeriesFilter) -> list[str]:
    """The ids of all series that match, ignoring the limit, with each benchmark's together."""
    repository = repositories.find(session, request.repository, even_removed=True)
    query = select(*Series.__table__.c).where(  # type: ignore[attr-defined]
        Series.repository_id == repository.id, col(Series.successor_id).is_(None)
    )
    for column, value in (
        (Series.branch, request.branch),
        (Series.suite, request.suite),
    ):
        query = query.where(column == value) if value else query
    benchmark, metric = (
        wildcards(e.casefold() or "*") for e in (request.benchmark, request.metric)
    )
    cell = dict(request.cell).items()
    rows = sorted(
        (
            *(row.suite, row.branch, row.benchmark, not row.primary, row.metric),
            *(cell_label(row.cell), row.variant, row.hardware, row.id),
        )
        for row in session.exec(query)
        if benchmark.match(row.benchmark.casefold()) and metric.match(row.metric.casefold())
        if cell <= row.cell.items()
    )
    return [row[-1] for row in rows]


def listed(
    session: Session, request: control_pb2.SeriesFilter, after: str | None = None
) -> control_pb2.ListSeriesResponse:
    """A page of the series that match, each with its latest point."""
    ids = matching(session, request)
    if after and after not in ids:
        raise InputError(f"the series {after} is not in this list; start again from its first page")
    start = request.offset + (ids.index(after) + 1 if after else 0)
    page = ids[start:][: request.limit or None]
    response = control_pb2.ListSeriesResponse(total=len(ids))
    latest = series.latest(session, page)
    for row in series.by_ids(session, page):
        response.series.append(_series(row, request.repository))
        former = (
            [] if row.id in latest else [each.id for each in series.predecessors(session, row.id)]
        )
        for stored in series.newest_points(session, former, 1) if former else [latest.get(row.id)]:
            if stored:
                response.series[-1].latest.CopyFrom(_point(stored))
    return response


def trend(session: Session, series_id: str, limit: int = 0, skip: int = 0) -> history_pb2.Trend:
    """A series' newest `limit` points after skipping `skip`, with the change points among them."""
    from benchfleet_coordinator.history.change_points import find_change_points

    limit = min(limit or DEFAULT_POINTS, MAX_POINTS)
    found, ids = _empty_trend(session, series_id)
    points = series.newest_points(session, ids, skip + limit + 1)[: -skip or None]
    found.has_older = len(points) > limit
    points = points[-limit:]
    found.points.extend(map(_point, points))
    steps = find_change_points([each.value for each in points], exact=found.series.exact)
    found.steps.extend(explain(steps, points, found.series.better))
    _add_acceptances(session, found)
    return found


def _add_acceptances(session: Session, found: history_pb2.Trend) -> None:
    row = session.get_one(Series, found.series.id)
    query = select(AcceptedRegression).where(
        AcceptedRegression.repository_id == row.repository_id,
        AcceptedRegression.suite == row.suite,
        col(AcceptedRegression.benchmark).in_([row.benchmark, *found.series.former_names]),
    )
    by_run = {
        each.run_id: each.finding.accepted
        for each in session.exec(query)
        if each.finding.metric == row.metric and each.cell.items() <= row.cell.items()
    }
    for point in found.points:
        if point.run_id in by_run:
            point.accepted.CopyFrom(by_run[point.run_id])


def full_trend(session: Session, series_id: str) -> history_pb2.Trend:
    """Every point of a series, with its samples."""
    found, ids = _empty_trend(session, series_id)
    found.points.extend(map(_point, series.newest_points(session, ids, None, with_samples=True)))
    return found


def _empty_trend(session: Session, series_id: str) -> tuple[history_pb2.Trend, Sequence[str]]:
    """A trend with no points yet, and the ids of the series that hold them."""
    row = session.get(Series, series_id)
    if row is None:
        raise NotFoundError(f"no series has the id {series_id!r}; see `benchctl history REPO`")
    row = session.get_one(Series, row.successor_id or row.id)
    repository = session.get_one(Repository, row.repository_id)
    former = series.predecessors(session, row.id)
    found = history_pb2.Trend(
        series=_series(row, repository.name), commit_url=repositories.commit_url(repository)
    )
    found.series.former_names.extend(sorted(each.benchmark for each in former))
    return found, [each.id for each in (row, *former)]


def _series(row: Series, repository: str) -> history_pb2.Series:
    return history_pb2.Series(
        id=row.id,
        repository=repository,
        branch=row.branch,
        suite=row.suite,
        cell=row.cell,
        variant=row.variant,
        benchmark=row.benchmark,
        metric=row.metric,
        unit=row.unit,
        mode=enum_number(row.mode, jobs_pb2.Mode),
        hardware=row.hardware,
        better=enum_number(row.better, samples_pb2.Better),
        primary=row.primary,
        exact=row.exact,
    )


def _point(stored: series.SeriesPoint) -> history_pb2.Point:
    point = history_pb2.Point(
        value=stored.value,
        commit=stored.sha,
        subject=stored.subject,
        run_id=stored.run_id or "",
        environment=stored.environment,
        samples=stored.samples,
    )
    point.measured_at.FromDatetime(stored.measured_at)
    return point
