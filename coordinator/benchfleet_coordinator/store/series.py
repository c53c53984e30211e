"""Series and their points."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, func, insert, or_, select, update

from benchfleet_coordinator.store.columns import digest
from benchfleet_coordinator.store.tables.core import Job, Run
from benchfleet_coordinator.store.tables.history import HistoryEntry, Point, Series

_KEY = [
    *("repository_id", "branch", "suite", "cell", "variant"),
    *("benchmark", "metric", "unit", "mode", "hardware"),
]
_STANDS = col(HistoryEntry.on_branch).is_not(False)
_RECENT_RUNS, _LOOK_BACK = 200, 20


class SeriesPoint(NamedTuple):
    """A point with its entry. In this order, they sort as a trend does."""

    depth: int
    measured_at: datetime
    entry_id: str
    value: float
    sha: str
    subject: str
    run_id: str | None
    environment: dict[str, str]
    samples: Sequence[float] = ()


_READING: list[Any] = [
    *(Point.depth, Point.measured_at, Point.entry_id, Point.value),
    *(HistoryEntry.sha, HistoryEntry.subject, HistoryEntry.run_id, HistoryEntry.environment),
]


def with_id(**fields: Any) -> dict[str, Any]:
    """The fields of a series, with its id."""
    return fields | {"id": digest([fields[name] for name in _KEY]), "successor_id": None}


def add(
    session: Session,
    series: Iterable[Mapping[str, Any]],
    entries: Iterable[HistoryEntry],
    points: Sequence[Mapping[str, Any]],
) -> None:
    """Series and points are plain mappings, since a job can bring a hundred thousand."""
    by_id = {each["id"]: each for each in series}
    for ids in _in_batches(by_id):
        stored = select(*Series.__table__.c).where(col(Series.id).in_(ids))  # type: ignore[attr-defined]
        known = {row.id: row._asdict() for row in session.exec(stored)}
        if new := [by_id[each] for each in ids if each not in known]:
            session.exec(insert(Series), params=new)
        if changed := [by_id[each] for each in known if known[each] != by_id[each]]:
            session.exec(update(Series), params=changed)
    session.add_all(entries)
    session.flush()
    if points:
        session.connection().execute(insert(Point), points)


def any_exist(session: Session) -> bool:
    return session.exec(select(Series.id).limit(1)).first() is not None


def of_suite(session: Session, run: Run, *conditions: sa.ColumnElement[bool]) -> Sequence[Series]:
    same = Series.branch == run.branch, Series.suite == run.suite
    query = select(Series).where(Series.repository_id == run.repository_id, *same, *conditions)
    return session.exec(query.where(col(Series.successor_id).is_(None))).all()


def rename(session: Session, run: Run, aliases: Mapping[str, str]) -> None:
    """No point moves, so a benchmark that is measured under its old name again gets them back."""
    for old in of_suite(session, run, col(Series.benchmark).in_(list(aliases))):
        new = with_id(**old.model_dump() | {"benchmark": aliases[old.benchmark]})
        if session.get(Series, new["id"]) is None:
            session.add(Series(**new))
        former = or_(col(Series.id) == old.id, col(Series.successor_id) == old.id)
        session.exec(update(Series).where(former).values(successor_id=new["id"]))


def by_ids(session: Session, ids: Sequence[str]) -> list[Series]:
    batches = (select(Series).where(col(Series.id).in_(each)) for each in _in_batches(ids))
    found = {row.id: row for query in batches for row in session.exec(query)}
    return [found[each] for each in ids]


def predecessors(session: Session, series_id: str) -> Sequence[Series]:
    return session.exec(select(Series).where(Series.successor_id == series_id)).all()


def newest_points(
    session: Session,
    series_ids: Collection[str],
    limit: int | None,
    *,
    before: Run | None = None,
    with_samples: bool = False,
) -> list[SeriesPoint]:
    """The newest of these series' points together, oldest first."""
    query = sa.select(*_READING, *[col(Point.samples)] * with_samples).join_from(
        Point, HistoryEntry
    )
    if before:
        query = query.where(col(Point.depth) <= before.depth)
    if before and before.first_created_at:  # Or a retry would pass by matching its own first go.
        query = query.where(col(Point.measured_at) < before.first_created_at)
    query = query.where(_STANDS).order_by(*_newest_first(Point)).limit(limit)
    found = sorted(
        SeriesPoint(*row)
        for series_id in series_ids
        for row in session.connection().execute(query.where(col(Point.series_id) == series_id))
    )
    return found[-limit:] if limit else found


def latest(session: Session, series_ids: Collection[str]) -> dict[str, SeriesPoint]:
    """Of each that has a point of its own."""
    point, entry = aliased(Point), aliased(HistoryEntry)
    newest = (
        sa.select(col(point.depth), col(point.measured_at), col(point.entry_id))
        .join_from(point, entry)
        .where(col(point.series_id) == Series.id, col(entry.on_branch).is_not(False))
        .order_by(*_newest_first(point))
        .limit(1)
        .correlate(Series)
        .scalar_subquery()
    )
    is_newest = sa.tuple_(*_READING[:3]) == newest
    query = (
        sa.select(col(Series.id), *_READING)
        .join_from(Series, Point)
        .join(HistoryEntry)
        .where(is_newest)
    )
    return {
        row[0]: SeriesPoint(*row[1:])
        for ids in _in_batches(series_ids)
        for row in session.connection().execute(query.where(col(Series.id).in_(ids)))
    }


def times_and_commits(session: Session, series_id: str) -> set[tuple[datetime, str]]:
    """The time and the commit of each point."""
    query = select(col(Point.measured_at), HistoryEntry.sha).join_from(Point, HistoryEntry)
    return {(at, sha) for at, sha in session.exec(query.where(Point.series_id == series_id))}


def measured_commits(session: Session, repository_id: str, branch: str) -> dict[str, list[str]]:
    """For each suite, the recent commits that every cell has judged or will, newest first."""
    entries = select(func.count()).where(HistoryEntry.run_id == Run.id, _STANDS).scalar_subquery()
    cells = select(func.count()).where(Job.run_id == Run.id, ~col(Job.collects)).scalar_subquery()
    compared = (
        Run.repository_id == repository_id,
        Run.branch == branch,
        col(Run.base_sha).is_not(None),
    )
    query = select(Run, entries == cells).where(*compared).order_by(col(Run.depth).desc())
    recent: dict[str, list[tuple[Run, bool]]] = {}
    for run, has_points in session.exec(query.limit(_RECENT_RUNS)):
        # One that is in a group is about to be cancelled by the run that asks.
        will_have = not (run.finished_at or run.concurrency)
        recent.setdefault(run.suite, []).append((run, has_points or will_have))
    found = {}
    for suite, own in recent.items():
        usual = [(run, counts) for run, counts in own if not run.departures][:_LOOK_BACK]
        found[suite] = [run.head_sha for run, counts in usual if counts]
        # With none, the change that the oldest of them was to judge is still open.
        if not found[suite] and 0 < len(usual) < _LOOK_BACK:
            found[suite] = [usual[-1][0].base_sha or ""]
    return found


def branch_membership(session: Session, repository_id: str) -> dict[str, set[tuple[str, bool]]]:
    """For each branch, its measured commits, and whether we hold them to be on it."""
    query = select(HistoryEntry.branch, HistoryEntry.sha, col(HistoryEntry.on_branch)).distinct()
    found: dict[str, set[tuple[str, bool]]] = {}
    for branch, sha, on_branch in session.exec(
        query.where(HistoryEntry.repository_id == repository_id)
    ):
        if on_branch is not None:
            found.setdefault(branch, set()).add((sha, on_branch))
    return found


def set_on_branch(
    session: Session, repository_id: str, branch: str, sha: str, on_branch: bool
) -> None:
    same = col(HistoryEntry.repository_id) == repository_id, col(HistoryEntry.branch) == branch
    session.exec(
        update(HistoryEntry).where(*same, col(HistoryEntry.sha) == sha).values(on_branch=on_branch)
    )


def _newest_first(point: Any) -> list[Any]:
    return [point.depth.desc(), point.measured_at.desc(), point.entry_id.desc()]


def _in_batches(ids: Collection[str]) -> list[list[str]]:
    """A statement takes only so many parameters."""
    listed = list(ids)
    return [listed[start : start + 5000] for start in range(0, len(listed), 5000)]
