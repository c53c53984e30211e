"""Messages to other systems. Each is enqueued in its cause's transaction, so none is lost."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from sqlmodel import Session, col, or_, select

from benchfleet_coordinator.store.tables.outbox import OutboxKind, OutboxMessage
from benchfleet_coordinator.store.wakeups import OUTBOX, notify_on_commit

GIVE_UP_AFTER = timedelta(days=3)


def enqueue(
    session: Session,
    repository_id: str,
    kind: OutboxKind,
    subject: object,
    now: datetime,
    text: str = "",
) -> None:
    """Make the message of this kind and subject due. There is only ever one such row."""
    key = {"repository_id": repository_id, "post": kind, "subject": str(subject)}
    message = session.get(OutboxMessage, key) or OutboxMessage.model_validate(
        key | {"wanted_at": now, "due_at": now}
    )
    message.text = text
    message.version += 1
    message.wanted_at = message.due_at = now
    message.error = None
    session.add(message)
    notify_on_commit(session, OUTBOX)


def first_due(
    session: Session, kinds: Collection[OutboxKind], skipped: Collection[str] = ()
) -> OutboxMessage | None:
    """The message of these kinds that is due soonest, leaving out the repositories in `skipped`."""
    query = select(OutboxMessage).where(
        col(OutboxMessage.due_at).is_not(None),
        col(OutboxMessage.post).in_(kinds),
        col(OutboxMessage.repository_id).not_in(skipped),
    )
    return session.exec(
        query.order_by(col(OutboxMessage.due_at), col(OutboxMessage.post).desc()).limit(1)
    ).first()


def undelivered(session: Session) -> Sequence[OutboxMessage]:
    """The messages that are waiting or were given up, oldest first."""
    waiting = or_(col(OutboxMessage.due_at).is_not(None), col(OutboxMessage.error).is_not(None))
    return session.exec(
        select(OutboxMessage).where(waiting).order_by(col(OutboxMessage.wanted_at))
    ).all()


def _stored(session: Session, sent: OutboxMessage) -> OutboxMessage:
    return session.get_one(OutboxMessage, (sent.repository_id, sent.post, sent.subject))


def count_try(session: Session, sent: OutboxMessage) -> None:
    """Count a try before it is made, so that after a crash the next one looks for its result."""
    _stored(session, sent).tries += 1


def mark_delivered(session: Session, sent: OutboxMessage, remote_id: int | None) -> None:
    """Record a success. A message that was enqueued again meanwhile stays due."""
    message = _stored(session, sent)
    message.remote_id = remote_id
    message.tries = 0
    message.error = None
    if message.version == sent.version:
        message.due_at = None


def note_sent(session: Session, sent: OutboxMessage, content_digest: str) -> None:
    """Record what was sent, unless the message was enqueued meanwhile, as by its deletion."""
    message = _stored(session, sent)
    message.sent_digest = content_digest if message.version == sent.version else None


def retry_later(
    session: Session, sent: OutboxMessage, error: str, wait: timedelta, now: datetime
) -> None:
    """Record a failure, and make the message due after `wait` unless it is too old."""
    message = _stored(session, sent)
    message.error = error
    message.due_at = now + wait if now - message.wanted_at < GIVE_UP_AFTER else None
