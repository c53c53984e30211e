"""The imports into a history, and how one is undone."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, delete, select, update

from benchfleet_coordinator.store import series
from benchfleet_coordinator.store.tables.history import (
    HistoryEntry,
    Import,
    Point,
    Series,
    SeriesSummary,
)
from benchfleet_shared.errors import NotFoundError


def find(session: Session, import_id: str) -> Import:
    if (found := session.get(Import, import_id)) is None:
        raise NotFoundError(f"no import has the id {import_id!r}; see `benchctl imports list`")
    return found


def listed(session: Session, repository_id: str) -> Sequence[Import]:
    query = select(Import).where(Import.repository_id == repository_id)
    return session.exec(query.order_by(col(Import.at).desc())).all()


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
