"""Finding bisections and backfills, and ending them."""

from collections.abc import Sequence
from datetime import datetime

from sqlmodel import Session, col, select

from benchfleet_coordinator.store import lifecycle
from benchfleet_coordinator.store.tables.batches import Batch, BisectionPlan
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.wakeups import BATCHES, batch_topic, notify_on_commit
from benchfleet_shared.errors import ConflictError, InputError, NotFoundError
from benchfleet_shared.model.states import State


def find(session: Session, id_or_prefix: str) -> Batch:
    query = select(Batch).where(Batch.id >= id_or_prefix, Batch.id < f"{id_or_prefix}g").limit(2)
    found = session.exec(query).all() if id_or_prefix else []
    if not found:
        raise NotFoundError(
            f"no bisection or backfill has the id {id_or_prefix!r}; each of its runs gives the id"
        )
    if len(found) > 1:
        raise InputError(f"several ids start with {id_or_prefix!r}; give more of the id")
    return found[0]


def unfinished_ids(session: Session) -> Sequence[str]:
    return session.exec(select(Batch.id).where(col(Batch.finished_at).is_(None))).all()


def trusted_heads(session: Session, repository_id: str) -> dict[str, str]:
    """For each unfinished batch whose runs are trusted, its newest commit, by the batch's id."""
    query = select(Batch.id).where(
        Batch.repository_id == repository_id, col(Batch.finished_at).is_(None)
    )
    first_runs = (runs_of(session, each)[0] for each in session.exec(query).all())
    return {run.batch_id: run.head_sha for run in first_runs if run.trusted and run.batch_id}


def started_by(session: Session, run_id: str) -> Sequence[str]:
    """The ids of the bisections that a run's regressions started."""
    query = select(BisectionPlan.batch_id).where(BisectionPlan.source_run_id == run_id)
    return session.exec(query.order_by(BisectionPlan.batch_id)).all()


def runs_of(session: Session, batch_id: str) -> Sequence[Run]:
    """The batch's runs, in the order in which they were queued."""
    query = select(Run).where(Run.batch_id == batch_id)
    return session.exec(query.order_by(col(Run.created_at))).all()


def cancel(session: Session, batch: Batch, by: str, now: datetime) -> None:
    """Cancel the batch's unfinished runs. The batch itself ends when they all have."""
    if batch.state not in (State.RUNNING, State.CANCELLED):
        raise ConflictError(f"{batch.id} has already ended ({batch.state}); nothing to cancel")
    batch.cancel_requested = True
    for run in runs_of(session, batch.id):
        if not run.finished_at:
            lifecycle.cancel(session, run, by, now)
    notify_on_commit(session, BATCHES)


def finish(session: Session, batch: Batch, state: State, now: datetime) -> None:
    batch.state, batch.finished_at = state, now
    notify_on_commit(session, batch_topic(batch.id))
