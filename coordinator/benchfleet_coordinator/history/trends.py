"""Reads a series' trend: its points, its steps, and where it goes on with other hardware."""

from bisect import bisect_left
from itertools import pairwise

from sqlmodel import Session, col, select

from benchfleet_coordinator.history import joins, summaries
from benchfleet_coordinator.history.messages import point_message, series_message
from benchfleet_coordinator.history.suite_settings import SuiteSettings
from benchfleet_coordinator.store import repositories, series
from benchfleet_coordinator.store.tables.acceptances import AcceptedRegression
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_coordinator.store.tables.history import Series, SeriesSummary
from benchfleet_shared.errors import NotFoundError
from benchfleet_shared.v1 import history_pb2, verdicts_pb2

DEFAULT_POINTS = 1000
MAX_POINTS = 10_000


def trend(
    session: Session,
    series_id: str,
    limit: int = 0,
    skip: int = 0,
    *,
    joined: bool = False,
    may_lag: bool = False,
) -> history_pb2.Trend:
    """A trend's newest `limit` points after skipping `skip`, with the steps that lie among them.

    With `joined`, it begins with the series that this one continues. With `may_lag`, points
    that are yet to be searched are not searched now.
    """
    row = _present_series(session, series_id)
    chain = joins.chain_up_to(session, row) if joined else [(row, "")]
    return of_chain(session, chain, limit, skip, may_lag=may_lag)[0]


def of_chain(
    session: Session, chain: joins.Chain, limit: int, skip: int, *, may_lag: bool = False
) -> tuple[history_pb2.Trend, list[history_pb2.StepChange]]:
    """Some points of a trend as in `trend`, and the steps that are not among them, oldest first."""
    limit = min(limit or DEFAULT_POINTS, MAX_POINTS)
    found = _empty_trend(session, chain[-1][0])
    ids = [each for part, _ in chain for each in series.with_predecessors(session, part.id)]
    points = series.newest_points(session, ids, skip + limit + 1)[: -skip or None]
    found.has_older = len(points) > limit
    points = points[-limit:]
    found.points.extend(map(point_message, points))
    for (old, _), (new, place) in pairwise(chain):
        if 0 < (index := bisect_left(points, place, key=series.place_of)) < len(points):
            found.joins.add(index=index, note=joins.note(old, new))
    indexes = {_key(point): index for index, point in enumerate(found.points)}
    elsewhere = []
    for step in _steps(session, chain, may_lag):
        if index := indexes.get(_key(step.at), 0):
            found.steps.append(step)
            found.steps[-1].index = index
            found.steps[-1].ClearField("at")
        else:
            elsewhere.append(step)
    _add_acceptances(session, found)
    return found, elsewhere


def _steps(session: Session, chain: joins.Chain, may_lag: bool) -> list[history_pb2.StepChange]:
    """All the steps of a trend. Those of an ignored metric are neither better nor worse."""
    found = history_pb2.Trend()  # It holds copies, so that no stored summary is changed.
    for part, _ in chain:
        own = (
            session.get(SeriesSummary, part.id) if may_lag else summaries.current(session, part.id)
        )
        found.steps.extend(own.steps.steps if own else ())
    row = chain[-1][0]
    if found.steps and SuiteSettings(session, row.repository_id).ignores(row):
        for step in found.steps:
            step.verdict = verdicts_pb2.VERDICT_MEASURED
    return list(found.steps)


def _key(point: history_pb2.Point) -> tuple[object, ...]:
    return point.measured_at.ToMicroseconds(), point.commit, point.run_id, point.value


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
    """Every point of a series itself, with its samples."""
    row = _present_series(session, series_id)
    found = _empty_trend(session, row)
    ids = series.with_predecessors(session, row.id)
    points = series.newest_points(session, ids, None, with_samples=True)
    found.points.extend(map(point_message, points))
    return found


def _present_series(session: Session, series_id: str) -> Series:
    """A series, under the benchmark's present name."""
    row = session.get(Series, series_id)
    if row is None:
        raise NotFoundError(f"no series has the id {series_id!r}; see `benchctl history REPO`")
    return series.present(session, row)


def _empty_trend(session: Session, row: Series) -> history_pb2.Trend:
    repository = session.get_one(Repository, row.repository_id)
    found = history_pb2.Trend(
        series=series_message(row, repository.name), commit_url=repositories.commit_url(repository)
    )
    former = series.predecessors(session, row.id)
    found.series.former_names.extend(sorted(each.benchmark for each in former))
    return found
