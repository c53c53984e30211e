"""What is to be sent outward. Each is wanted in the transaction of its cause, so none is lost."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from sqlalchemy import bindparam
from sqlmodel import Session, col, or_, select

from benchfleet_coordinator.store import runs
from benchfleet_coordinator.store.tables.core import Job, Repository, Result, Run
from benchfleet_coordinator.store.tables.forge import (
    OutboxKind,
    OutboxMessage,
    Trigger,
    TriggerCause,
)
from benchfleet_coordinator.store.wakeups import OUTBOX, notify_on_commit
from benchfleet_shared.model.verdicts import GateResult

GIVE_UP_AFTER = timedelta(days=3)
_NEXT_FEW = runs.in_queue_order(Job.run_id, bindparam("id")).limit(3)
_THEIR_TRIGGERS = select(Trigger).where(col(Trigger.run_id).in_(_NEXT_FEW))


def enqueue(
    session: Session,
    repository_id: str,
    post: OutboxKind,
    subject: object,
    now: datetime,
    text: str = "",
) -> None:
    key = {"repository_id": repository_id, "post": post, "subject": str(subject)}
    message = session.get(OutboxMessage, key) or OutboxMessage.model_validate(
        key | {"wanted_at": now, "due_at": now}
    )
    message.text, message.version = text, message.version + 1
    message.wanted_at = message.due_at = now
    message.error = None
    session.add(message)
    notify_on_commit(session, OUTBOX)


def run_changed(session: Session, run: Run, now: datetime) -> None:
    is_on_github = session.get_one(Repository, run.repository_id).github_name
    if not (is_on_github and (trigger := session.get(Trigger, run.id))):
        return
    if trigger.pull_number:
        enqueue(session, run.repository_id, OutboxKind.COMMENT, trigger.pull_number, now)
    enqueue(session, run.repository_id, OutboxKind.CHECK, run.id, now)
    failed = (
        select(Result.job_id)
        .join(Job)
        .where(Job.run_id == run.id, Result.gate == GateResult.FAILED)
    )
    on_a_branch = trigger.cause in (TriggerCause.PUSH, TriggerCause.SCHEDULE)
    if on_a_branch and run.state.is_final and session.exec(failed).first():
        enqueue(session, run.repository_id, OutboxKind.COMMIT_COMMENT, run.id, now)


def queue_moved(session: Session, queue_id: str, now: datetime) -> None:
    """Tell the next few pull requests their position. Telling all would spend the rate limit."""
    for trigger in session.exec(_THEIR_TRIGGERS, params={"id": queue_id}).all():
        if trigger.pull_number:
            enqueue(session, trigger.repository_id, OutboxKind.COMMENT, trigger.pull_number, now)


def first_due(session: Session, posts: Collection[OutboxKind]) -> OutboxMessage | None:
    query = select(OutboxMessage).where(
        col(OutboxMessage.due_at).is_not(None), col(OutboxMessage.post).in_(posts)
    )
    return session.exec(
        query.order_by(col(OutboxMessage.due_at), col(OutboxMessage.post).desc()).limit(1)
    ).first()


def undelivered(session: Session) -> Sequence[OutboxMessage]:
    waiting = or_(col(OutboxMessage.due_at).is_not(None), col(OutboxMessage.error).is_not(None))
    return session.exec(
        select(OutboxMessage).where(waiting).order_by(col(OutboxMessage.wanted_at))
    ).all()


def _stored(session: Session, sent: OutboxMessage) -> OutboxMessage:
    return session.get_one(OutboxMessage, (sent.repository_id, sent.post, sent.subject))


def note_trying(session: Session, sent: OutboxMessage) -> None:
    """Before the send: after a crash, the next try then knows to look for this one."""
    _stored(session, sent).tries += 1


def note_delivered(session: Session, sent: OutboxMessage, remote_id: int | None) -> None:
    message = _stored(session, sent)
    message.remote_id, message.tries, message.error = remote_id, 0, None
    if message.version == sent.version:
        message.due_at = None


def note_failed(
    session: Session, sent: OutboxMessage, error: str, wait: timedelta, now: datetime
) -> None:
    message = _stored(session, sent)
    message.error = error
    message.due_at = now + wait if now - message.wanted_at < GIVE_UP_AFTER else None
