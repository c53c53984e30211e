"""The stored steps of each series, and the changes that they do not yet reflect."""

from collections.abc import Collection, Sequence

from sqlmodel import Session, col, delete, func, select

from benchfleet_coordinator.store.series import in_batches
from benchfleet_coordinator.store.tables.history import Series, SeriesChange, SeriesSummary
from benchfleet_coordinator.store.wakeups import STEPS_FOUND, notify_on_commit
from benchfleet_shared.v1.history_pb2 import StepChange


def changed_series(session: Session, limit: int) -> Sequence[str]:
    return session.exec(select(SeriesChange.series_id).distinct().limit(limit)).all()


def changes_of(session: Session, series_id: str) -> Sequence[SeriesChange]:
    return session.exec(select(SeriesChange).where(SeriesChange.series_id == series_id)).all()


def count_changed(session: Session, repository_id: str) -> int:
    count = select(func.count(col(SeriesChange.series_id).distinct()))
    joined = count.join(Series, col(Series.id) == SeriesChange.series_id)
    return session.exec(joined.where(Series.repository_id == repository_id)).one()


def headlines(session: Session, series_ids: Collection[str]) -> dict[str, StepChange]:
    query = select(SeriesSummary.series_id, col(SeriesSummary.headline))
    batches = (query.where(col(SeriesSummary.series_id).in_(e)) for e in in_batches(series_ids))
    return {series_id: step for each in batches for series_id, step in session.exec(each) if step}


def last_regressions(session: Session, repository_id: str) -> list[tuple[Series, StepChange]]:
    """Each series that has a standing regression, with its newest one."""
    step = col(SeriesSummary.last_regression)
    query = select(Series, step).join(SeriesSummary).where(step.is_not(None))
    found = session.exec(query.where(Series.repository_id == repository_id))
    return [(row, each) for row, each in found if each]


def store(
    session: Session, series_id: str, summary: SeriesSummary | None, change_ids: Collection[str]
) -> None:
    """Replace a series' summary with one that reflects these changes. Later ones stay."""
    reflected = col(SeriesChange.series_id) == series_id, col(SeriesChange.id).in_(change_ids)
    session.exec(delete(SeriesChange).where(*reflected))
    session.exec(delete(SeriesSummary).where(col(SeriesSummary.series_id) == series_id))
    if summary and session.get(Series, series_id):
        session.add(summary)
    notify_on_commit(session, STEPS_FOUND)
