"""The imports into a history, and how one is undone."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, delete, insert, select, update

from benchfleet_coordinator.store import series
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.tables.history import (
    HistoryEntry,
    Import,
    Point,
    Series,
    SeriesSummary,
)
from benchfleet_shared.errors import NotFoundError


class PointKey(NamedTuple):
    """What makes two points the same for an import."""

    series_id: str
    measured_at: datetime
    sha: str


def find(session: Session, import_id: str) -> Import:
    if (found := session.get(Import, import_id)) is None:
        raise NotFoundError(f"no import has the id {import_id!r}; see `benchctl imports list`")
    return found


def listed(session: Session, repository_id: str) -> Sequence[Import]:
    query = select(Import).where(Import.repository_id == repository_id)
    return session.exec(query.order_by(col(Import.at).desc())).all()


def stored_among(
    session: Session, row: Import, branch: str, depths: dict[PointKey, int]
) -> set[PointKey]:
    """Those of one branch's points that are stored. Each is given with the depth it would get."""
    near = col(Point.depth).between(min(depths.values()), max(depths.values()))
    found = _stored(session, depths, near)
    # A point has another depth if its commit has since joined or left the branch. Only then must
    # whole series be read, which the table's key cannot speed up.
    measured = _measured_by_others(session, row, branch, {e.sha for e in depths.keys() - found})
    doubtful = {each for each in depths if each.sha in measured} - found
    return found | _stored(session, doubtful, ~near)


def _stored(
    session: Session, keys: Collection[PointKey], condition: sa.ColumnElement[bool]
) -> set[PointKey]:
    if not keys:
        return set()
    times = {each.measured_at for each in keys}
    query = (
        sa.select(col(Point.series_id), col(Point.measured_at), col(HistoryEntry.sha))
        .join_from(Point, HistoryEntry)
        .where(condition, col(Point.measured_at).between(min(times), max(times)))
    )
    return {
        key
        for ids in series.in_batches({each.series_id for each in keys})
        for row in session.connection().execute(query.where(col(Point.series_id).in_(ids))).all()
        if (key := PointKey(*row)) in keys
    }


def _measured_by_others(session: Session, row: Import, branch: str, shas: set[str]) -> set[str]:
    """Those of the commits for which a run or another import has stored points."""
    query = select(HistoryEntry.sha).distinct()
    query = query.filter_by(repository_id=row.repository_id, branch=branch)
    query = query.where(col(HistoryEntry.import_id).is_distinct_from(row.id))
    batches = (query.where(col(HistoryEntry.sha).in_(each)) for each in series.in_batches(shas))
    return {sha for each in batches for sha in session.exec(each)}


def add_entries(session: Session, row: Import, entries: Collection[dict[str, Any]]) -> None:
    """Insert the import's entries. One keeps its `run_id` only if the repository has that run."""
    own_runs = select(Run.id).where(Run.repository_id == row.repository_id)
    named = series.in_batches({each["run_id"] for each in entries} - {""})
    runs = {e: e for ids in named for e in session.exec(own_runs.where(col(Run.id).in_(ids)))}
    own = {"repository_id": row.repository_id, "import_id": row.id}
    if rows := [each | own | {"run_id": runs.get(each["run_id"])} for each in entries]:
        session.connection().execute(insert(HistoryEntry), rows)


def undo(session: Session, row: Import) -> None:
    """Delete the import's points, and the series that had no others."""
    its_own = col(HistoryEntry.import_id) == row.id
    former = aliased(Series)
    is_empty = (
        ~sa.exists().where(col(Point.series_id) == Series.id),
        ~sa.exists().where(col(former.successor_id) == Series.id),
    )
    for ids in series.in_batches(row.series_ids):
        series.note_changes(session, dict.fromkeys(series.present_ids(session, ids), 0))
        imported = col(Point.entry_id).in_(select(HistoryEntry.id).where(its_own))
        session.exec(delete(Point).where(col(Point.series_id).in_(ids), imported))
        empty = session.exec(select(Series.id).where(col(Series.id).in_(ids), *is_empty)).all()
        session.exec(delete(SeriesSummary).where(col(SeriesSummary.series_id).in_(empty)))
        session.exec(delete(Series).where(col(Series.id).in_(empty)))
    # To delete an entry, the database would search all points for one that refers to it.
    session.exec(update(HistoryEntry).where(its_own).values(on_branch=None, environment={}))
    session.delete(row)
