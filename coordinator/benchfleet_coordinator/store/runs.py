"""Finding runs and their jobs."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement
from sqlmodel import Session, and_, col, or_, select
from sqlmodel.sql.expression import SelectOfScalar

from benchfleet_coordinator.store import found_verdicts, repositories
from benchfleet_coordinator.store.tables.core import Job, Queue, Run
from benchfleet_shared.errors import InputError, NotFoundError
from benchfleet_shared.model.run_verdicts import RunVerdict
from benchfleet_shared.model.states import State


def find(session: Session, id_or_prefix: str) -> Run:
    # A range, unlike LIKE, uses the index; "g" follows every hexadecimal digit.
    query = select(Run).where(Run.id >= id_or_prefix, Run.id < f"{id_or_prefix}g").limit(2)
    found = session.exec(query).all() if id_or_prefix else []
    if not found:
        raise NotFoundError(f"no run has the id {id_or_prefix!r}; see `benchctl runs list`")
    if len(found) > 1:
        raise InputError(f"several runs start with {id_or_prefix!r}; give more of the id")
    return found[0]


def listed(
    session: Session,
    repository: str | None,
    state: State | None,
    limit: int,
    after: Run | None = None,
    verdict: RunVerdict | None = None,
) -> Sequence[Run]:
    """The newest runs, or those that follow `after` in that order."""
    query = select(Run).order_by(col(Run.created_at).desc(), col(Run.id).desc()).limit(limit)
    if after is not None:
        is_older = or_(Run.created_at < after.created_at, Run.id < after.id)
        query = query.where(Run.created_at <= after.created_at, is_older)
    if repository is not None:
        found = repositories.find(session, repository, even_removed=True)
        query = query.where(Run.repository_id == found.id)
    if state is not None:
        query = query.where(Run.state == state)
    if verdict is not None:
        query = query.where(found_verdicts.has(verdict))
    return session.exec(query).all()


def retries_of(session: Session, run_id: str) -> Sequence[str]:
    """The ids of the run's retries, oldest first."""
    query = select(Run.id).where(Run.retry_of == run_id).order_by(col(Run.created_at))
    return session.exec(query).all()


def jobs_of(session: Session, run_id: str) -> Sequence[Job]:
    """The run's jobs in order: one for each cell, then one for each time that `collect` ran."""
    return session.exec(select(Job).where(Job.run_id == run_id).order_by(col(Job.position))).all()


def cells_of(session: Session, run_id: str) -> list[Job]:
    """The run's jobs that measure, which is all but `collect`."""
    return [job for job in jobs_of(session, run_id) if not job.collects]


def has_selection(session: Session, run_id: str) -> bool:
    """Whether the run measures only the benchmarks that `--bench` chose."""
    plan = session.exec(select(col(Job.plan)).where(Job.run_id == run_id, Job.position == 0)).one()
    return bool(plan.benchmarks)


def collect_of(session: Session, run_id: str) -> Job | None:
    """The run's latest `collect` job, if it has one."""
    query = select(Job).where(Job.run_id == run_id, col(Job.collects))
    return session.exec(query.order_by(col(Job.position).desc()).limit(1)).first()


def unfinished_in_group(session: Session, run: Run) -> Sequence[Run]:
    """The unfinished runs that share this run's concurrency group."""
    same = Run.repository_id == run.repository_id, Run.concurrency == run.concurrency
    return session.exec(select(Run).where(*same, col(Run.finished_at).is_(None))).all()


def add_queue(session: Session, queue: Queue) -> Queue:
    """Store a queue, unless it is stored already."""
    return session.get(Queue, queue.id) or session.merge(queue)


def ready_in(queue_id: object) -> ColumnElement[bool]:
    """The condition that a job is in this queue and ready for an agent."""
    queued = col(Job.queue_id) == queue_id, col(Job.state) == State.QUEUED
    return and_(*queued, col(Job.ready_at).is_not(None))


def in_queue_order(column: str, queue_id: object) -> SelectOfScalar[str]:
    """A query for one column of a queue's ready jobs, in the order in which they are served."""
    return select(column).where(ready_in(queue_id)).order_by(col(Job.ready_at), col(Job.position))
