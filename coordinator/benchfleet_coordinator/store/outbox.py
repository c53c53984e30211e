"""What is to be sent outward. Each is wanted in the transaction of its cause, so none is lost."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from sqlalchemy import bindparam
from sqlmodel import Session, col, or_, select

from benchfleet_coordinator.store import runs
from benchfleet_coordinator.store.github_tables import Cause, Message, Post, Trigger
from benchfleet_coordinator.store.tables import Job, Repository, Result, Run
from benchfleet_coordinator.store.wakeups import OUTBOX, announce
from benchfleet_shared.verdicts import GateResult

GIVE_UP_AFTER = timedelta(days=3)
_NEXT_FEW = runs.in_turn(Job.run_id, bindparam("id")).limit(3)
_THEIR_TRIGGERS = select(Trigger).where(col(Trigger.run_id).in_(_NEXT_FEW))


def want(
    session: Session, repository_id: str, post: Post, subject: object, now: datetime, text: str = ""
) -> None:
    key = {"repository_id": repository_id, "post": post, "subject": str(subject)}
    message = session.get(Message, key) or Message.model_validate(
        key | {"wanted_at": now, "due_at": now}
    )
    message.text, message.version = text, message.version + 1
    message.wanted_at = message.due_at = now
    message.error = None
    session.add(message)
    announce(session, OUTBOX)


def run_changed(session: Session, run: Run, now: datetime) -> None:
    is_on_github = session.get_one(Repository, run.repository_id).github_name
    if not (is_on_github and (trigger := session.get(Trigger, run.id))):
        return
    if trigger.pull_number:
        want(session, run.repository_id, Post.COMMENT, trigger.pull_number, now)
    want(session, run.repository_id, Post.CHECK, run.id, now)
    failed = (
        select(Result.job_id)
        .join(Job)
        .where(Job.run_id == run.id, Result.gate == GateResult.FAILED)
    )
    on_a_branch = trigger.cause in (Cause.PUSH, Cause.SCHEDULE)
    if on_a_branch and run.state.is_final and session.exec(failed).first():
        want(session, run.repository_id, Post.COMMIT_COMMENT, run.id, now)


def queue_moved(session: Session, queue_id: str, now: datetime) -> None:
    """Tell the next few pull requests their position. Telling all would spend the rate limit."""
    for trigger in session.exec(_THEIR_TRIGGERS, params={"id": queue_id}).all():
        if trigger.pull_number:
            want(session, trigger.repository_id, Post.COMMENT, trigger.pull_number, now)


def first_due(session: Session, posts: Collection[Post]) -> Message | None:
    query = select(Message).where(col(Message.due_at).is_not(None), col(Message.post).in_(posts))
    return session.exec(
        query.order_by(col(Message.due_at), col(Message.post).desc()).limit(1)
    ).first()


def undelivered(session: Session) -> Sequence[Message]:
    waiting = or_(col(Message.due_at).is_not(None), col(Message.error).is_not(None))
    return session.exec(select(Message).where(waiting).order_by(col(Message.wanted_at))).all()


def _stored(session: Session, sent: Message) -> Message:
    return session.get_one(Message, (sent.repository_id, sent.post, sent.subject))


def note_trying(session: Session, sent: Message) -> None:
    """Before the send: after a crash, the next try then knows to look for this one."""
    _stored(session, sent).tries += 1


def note_delivered(session: Session, sent: Message, remote_id: int | None) -> None:
    message = _stored(session, sent)
    message.remote_id, message.tries, message.error = remote_id, 0, None
    if message.version == sent.version:
        message.due_at = None


def note_failed(
    session: Session, sent: Message, error: str, wait: timedelta, now: datetime
) -> None:
    message = _stored(session, sent)
    message.error = error
    message.due_at = now + wait if now - message.wanted_at < GIVE_UP_AFTER else None
