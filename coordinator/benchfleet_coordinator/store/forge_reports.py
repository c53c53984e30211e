"""Decides which comments and statuses on a forge need updating, and enqueues them."""

from datetime import datetime

from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from benchfleet_coordinator.store import runs
from benchfleet_coordinator.store.outbox import enqueue
from benchfleet_coordinator.store.tables.core import Job, Repository, Result, Run
from benchfleet_coordinator.store.tables.outbox import OutboxKind
from benchfleet_coordinator.store.tables.triggers import Trigger, TriggerCause
from benchfleet_shared.model.verdicts import GateResult

_NEXT_RUNS = runs.in_queue_order(Job.run_id, bindparam("id")).limit(3)
_NEXT_TRIGGERS = select(Trigger).where(col(Trigger.run_id).in_(_NEXT_RUNS))


def run_changed(session: Session, run: Run, now: datetime) -> None:
    """Update the status and the comments of an automatic run in a repository on a forge."""
    is_on_a_forge = session.get_one(Repository, run.repository_id).github_name
    if not (is_on_a_forge and (trigger := session.get(Trigger, run.id))):
        return
    if trigger.pull_number:
        enqueue(session, run.repository_id, OutboxKind.COMMENT, trigger.pull_number, now)
    enqueue(session, run.repository_id, OutboxKind.CHECK, run.id, now)
    on_a_branch = trigger.cause in (TriggerCause.PUSH, TriggerCause.SCHEDULE)
    if on_a_branch and run.state.is_final and _fails_gate(session, run):
        enqueue(session, run.repository_id, OutboxKind.COMMIT_COMMENT, run.id, now)


def queue_moved(session: Session, queue_id: str, now: datetime) -> None:
    """Tell the next few pull requests their position. Telling all would spend the rate limit."""
    for trigger in session.exec(_NEXT_TRIGGERS, params={"id": queue_id}).all():
        if trigger.pull_number:
            enqueue(session, trigger.repository_id, OutboxKind.COMMENT, trigger.pull_number, now)


def _fails_gate(session: Session, run: Run) -> bool:
    failed = (
        select(Result.job_id)
        .join(Job)
        .where(Job.run_id == run.id, Result.gate == GateResult.FAILED)
    )
    return session.exec(failed).first() is not None
