"""Series and their points."""

import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, func, insert, or_, select, update
from sqlmodel.sql.expression import SelectOfScalar

from benchfleet_coordinator.store.columns import digest
from benchfleet_coordinator.store.tables.core import Job, Run
from benchfleet_coordinator.store.tables.history import (
    HistoryEntry,
    PackageList,
    Point,
    Series,
    SeriesChange,
)
from benchfleet_coordinator.store.wakeups import SERIES_CHANGED, notify_on_commit
from benchfleet_shared.model.digests import short_digest

_KEY = [
    *("repository_id", "branch", "suite", "cell", "variant"),
    *("benchmark", "metric", "unit", "mode", "hardware"),
]
_NOT_FORCE_PUSHED_AWAY = col(HistoryEntry.on_branch).is_not(False)
_RECENT_RUNS = 200
_RECENT_RUNS_PER_SUITE = 20


class SeriesPoint(NamedTuple):
    """A point together with its commit and environment. The fields sort in a trend's order."""

    depth: int
    measured_at: datetime
    entry_id: str
    value: float
    sha: str
    subject: str
    run_id: str | None
    environment: dict[str, str]
    samples: Sequence[float] = ()


class PlacedValue(NamedTuple):
    """The first four fields of a `SeriesPoint`, which are far quicker to read."""

    depth: int
    measured_at: datetime
    entry_id: str
    value: float


class DescribedPoint(NamedTuple):
    """A point, and the packages that were installed when it was measured."""

    point: SeriesPoint
    packages: Mapping[str, str]


_POINT_COLUMNS: list[Any] = [
    *(Point.depth, Point.measured_at, Point.entry_id, Point.value),
    *(HistoryEntry.sha, HistoryEntry.subject, HistoryEntry.run_id, HistoryEntry.environment),
]
_VALUES = (
    sa.select(*_POINT_COLUMNS[:4]).join_from(Point, HistoryEntry).where(_NOT_FORCE_PUSHED_AWAY)
)
# Every job runs these, and building a statement takes longer than running it.
_STORED_SERIES = sa.select(*sa.inspect(Series).columns).where(
    col(Series.id).in_(sa.bindparam("ids"))
)
OF_SUITE = select(Series).where(
    Series.repository_id == sa.bindparam("repository_id"),
    Series.branch == sa.bindparam("branch"),
    Series.suite == sa.bindparam("suite"),
    col(Series.successor_id).is_(None),
)
_ADD_POINTS, _ADD_CHANGES = insert(Point), insert(SeriesChange)
_KNOWN_PACKAGES = select(PackageList.id).where(PackageList.id == sa.bindparam("id"))


def with_id(**fields: Any) -> dict[str, Any]:
    """The fields of a series, with its id."""
    return fields | {"id": digest([fields[name] for name in _KEY]), "successor_id": None}


def add(
    session: Session,
    series: Iterable[Mapping[str, Any]],
    entries: Iterable[HistoryEntry],
    points: Sequence[Mapping[str, Any]],
) -> None:
    """Insert or update the series, and insert the entries and points.

    Series and points are plain mappings for speed, since a job can bring a hundred thousand.
    """
    by_id = {each["id"]: each for each in series}
    depths: dict[str, int] = {}
    for point in points:
        depths[point["series_id"]] = min(point["depth"], depths.get(point["series_id"], 1 << 30))
    for ids in in_batches(by_id):
        stored = session.connection().execute(_STORED_SERIES, {"ids": ids})
        known = {row.id: row._asdict() for row in stored}
        if new := [by_id[each] for each in ids if each not in known]:
            session.exec(insert(Series), params=new)
        if changed := [by_id[each] for each in known if known[each] != by_id[each]]:
            session.exec(update(Series), params=changed)
            # A new direction changes every step, and a name that comes back takes its points along.
            former_holders = filter(None, (known[each["id"]]["successor_id"] for each in changed))
            depths |= dict.fromkeys([*former_holders, *(each["id"] for each in changed)], 0)
    session.add_all(entries)
    session.flush()
    if points:
        session.connection().execute(_ADD_POINTS, points)
    note_changes(session, depths)


def note_changes(session: Session, depths: Mapping[str, int]) -> None:
    """Have each of these series searched for steps again, from that depth on."""
    change_id = secrets.token_hex(6)
    if rows := [{"series_id": e, "id": change_id, "depth": depth} for e, depth in depths.items()]:
        session.connection().execute(_ADD_CHANGES, rows)
        notify_on_commit(session, SERIES_CHANGED)


def of_suite(
    session: Session, run: Run, query: SelectOfScalar[Series] = OF_SUITE
) -> Sequence[Series]:
    """The current series of the run's branch and suite. `query` may narrow `OF_SUITE`."""
    params = {"repository_id": run.repository_id, "branch": run.branch, "suite": run.suite}
    return session.exec(query, params=params).all()


def rename(session: Session, run: Run, aliases: Mapping[str, str]) -> None:
    """Link the series of each old benchmark name to that of its new name.

    No point moves, so a benchmark that is measured under its old name again gets them back.
    """
    for old in of_suite(session, run, OF_SUITE.where(col(Series.benchmark).in_(list(aliases)))):
        new = with_id(**old.model_dump() | {"benchmark": aliases[old.benchmark]})
        if session.get(Series, new["id"]) is None:
            session.add(Series(**new))
        former = or_(col(Series.id) == old.id, col(Series.successor_id) == old.id)
        session.exec(update(Series).where(former).values(successor_id=new["id"]))
        note_changes(session, {old.id: 0, new["id"]: 0})


def on_any_hardware(session: Session, row: Series) -> list[Series]:
    """The current series that differ from this one in at most their hardware and their mode."""
    same = [name for name in _KEY if name not in ("cell", "mode", "hardware")]
    query = select(Series).filter_by(**row.model_dump(include={*same}), successor_id=None)
    return [each for each in session.exec(query) if each.cell == row.cell]


def variants_of(session: Session, row: Series) -> dict[str, Series]:
    """The current series that differ from this one in at most their variant, by its name."""
    same = [name for name in _KEY if name not in ("cell", "variant")]
    query = select(Series).filter_by(**row.model_dump(include={*same}), successor_id=None)
    return {each.variant: each for each in session.exec(query) if each.cell == row.cell}


def present(session: Session, row: Series) -> Series:
    """The series that shows this one's points: itself, unless its benchmark was renamed."""
    return session.get_one(Series, row.successor_id or row.id)


def present_ids(session: Session, ids: Sequence[str]) -> set[str]:
    """The series that show these series' points."""
    shown_by = func.coalesce(Series.successor_id, Series.id)
    return set(session.exec(select(shown_by).where(col(Series.id).in_(ids))))


def by_ids(session: Session, ids: Sequence[str]) -> list[Series]:
    batches = (select(Series).where(col(Series.id).in_(each)) for each in in_batches(ids))
    found = {row.id: row for query in batches for row in session.exec(query)}
    return [found[each] for each in ids]


def predecessors(session: Session, series_id: str) -> Sequence[Series]:
    """The series of the benchmark's former names."""
    return session.exec(select(Series).where(Series.successor_id == series_id)).all()


def with_predecessors(session: Session, series_id: str) -> list[str]:
    """The ids under which a series' points are stored."""
    return [series_id, *session.exec(select(Series.id).where(Series.successor_id == series_id))]


def place_of(point: SeriesPoint | PlacedValue) -> str:
    """A text that sorts as points do in a trend."""
    return f"{point.depth:010} {point.measured_at.isoformat(timespec='microseconds')}"


def end_places(session: Session, series_id: str) -> list[str]:
    """The places of a series' first and last points, if it has any."""
    query = _VALUES.where(col(Point.series_id) == series_id).limit(1)
    ends = query.order_by(*_POINT_COLUMNS[:3]), query.order_by(*_newest_first(Point))
    return [place_of(PlacedValue(*row)) for e in ends for row in session.connection().execute(e)]


def values_from(session: Session, series_ids: Collection[str], depth: int) -> list[PlacedValue]:
    """The points of these series from a depth on, oldest first."""
    query = _VALUES.where(col(Point.series_id).in_(series_ids), col(Point.depth) >= depth)
    return sorted(map(PlacedValue._make, session.connection().execute(query)))


def with_entries(session: Session, values: Sequence[PlacedValue]) -> list[DescribedPoint]:
    found = []
    for each in values:
        entry = session.get_one(HistoryEntry, each.entry_id)
        point = SeriesPoint(*each, entry.sha, entry.subject, entry.run_id, entry.environment)
        packages = session.get(PackageList, entry.packages_id) if entry.packages_id else None
        found.append(DescribedPoint(point, packages.versions if packages else {}))
    return found


def add_packages(session: Session, listing: str) -> str:
    """Store the packages that an outcome lists unless they are known, and return the list's id."""
    list_id = short_digest(listing.encode())
    if not session.connection().execute(_KNOWN_PACKAGES, {"id": list_id}).first():
        lines = (line.rpartition(" ") for line in listing.splitlines())
        session.add(PackageList(id=list_id, versions={name: version for name, _, version in lines}))
    return list_id


def newest_points(
    session: Session,
    series_ids: Collection[str],
    limit: int | None,
    *,
    before: Run | None = None,
    with_samples: bool = False,
) -> list[SeriesPoint]:
    """The newest `limit` points of these series taken together, oldest first.

    With `before`, only points up to that run's commit are considered.
    """
    columns = [*_POINT_COLUMNS, Point.samples] if with_samples else _POINT_COLUMNS
    query = sa.select(*columns).join_from(Point, HistoryEntry)
    if before:
        query = query.where(col(Point.depth) <= before.depth)
    if before and before.first_created_at:
        # A retry must not pass by matching the points of the run that it repeats.
        query = query.where(col(Point.measured_at) < before.first_created_at)
    query = query.where(_NOT_FORCE_PUSHED_AWAY).order_by(*_newest_first(Point)).limit(limit)
    found = sorted(
        SeriesPoint(*row)
        for series_id in series_ids
        for row in session.connection().execute(query.where(col(Point.series_id) == series_id))
    )
    return found[-limit:] if limit else found


def latest(session: Session, series_ids: Collection[str]) -> dict[str, SeriesPoint]:
    """The newest point of each of these series that has one, by series id."""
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
    is_newest = sa.tuple_(*_POINT_COLUMNS[:3]) == newest
    query = (
        sa.select(col(Series.id), *_POINT_COLUMNS)
        .join_from(Series, Point)
        .join(HistoryEntry)
        .where(is_newest)
    )
    return {
        row[0]: SeriesPoint(*row[1:])
        for ids in in_batches(series_ids)
        for row in session.connection().execute(query.where(col(Series.id).in_(ids)))
    }


def measured_commits(session: Session, repository_id: str, branch: str) -> dict[str, list[str]]:
    """For each suite, the recent commits that were or will be measured in every cell.

    They are listed newest first.
    """
    entries = (
        select(func.count())
        .where(HistoryEntry.run_id == Run.id, _NOT_FORCE_PUSHED_AWAY)
        .scalar_subquery()
    )
    cells = select(func.count()).where(Job.run_id == Run.id, ~col(Job.collects)).scalar_subquery()
    compared = (
        Run.repository_id == repository_id,
        Run.branch == branch,
        col(Run.base_sha).is_not(None),
    )
    query = select(Run, entries == cells).where(*compared).order_by(col(Run.depth).desc())
    recent: dict[str, list[tuple[Run, bool]]] = {}
    for run, has_points in session.exec(query.limit(_RECENT_RUNS)):
        # An unfinished run in a concurrency group is about to be cancelled by the new run.
        will_have = not (run.finished_at or run.concurrency)
        recent.setdefault(run.suite, []).append((run, has_points or will_have))
    found = {}
    for suite, suite_runs in recent.items():
        with_defaults = [(run, counts) for run, counts in suite_runs if not run.departures][
            :_RECENT_RUNS_PER_SUITE
        ]
        found[suite] = [run.head_sha for run, counts in with_defaults if counts]
        # If no recent run gave results, use the oldest run's base, so no commit goes unmeasured.
        if not found[suite] and 0 < len(with_defaults) < _RECENT_RUNS_PER_SUITE:
            found[suite] = [with_defaults[-1][0].base_sha or ""]
    return found


def branch_membership(session: Session, repository_id: str) -> dict[str, set[tuple[str, bool]]]:
    """For each branch, its measured commits, each with whether it was last seen on the branch."""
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


def note_changed_branch(session: Session, repository_id: str, branch: str) -> None:
    query = select(Series.id).filter_by(repository_id=repository_id, branch=branch)
    note_changes(session, dict.fromkeys(session.exec(query), 0))


def _newest_first(point: Any) -> list[Any]:
    return [point.depth.desc(), point.measured_at.desc(), point.entry_id.desc()]


def in_batches(ids: Collection[str]) -> list[list[str]]:
    """Split ids into batches, since a statement takes a limited number of parameters."""
    listed = list(ids)
    return [listed[start : start + 5000] for start in range(0, len(listed), 5000)]
