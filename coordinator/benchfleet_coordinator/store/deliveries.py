"""Events from forges: stored first, acted on later, and each only once."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from sqlmodel import Session, col, delete, select

from benchfleet_coordinator.store.tables.forge import WebhookDelivery
from benchfleet_coordinator.store.wakeups import INBOX, notify_on_commit

GIVE_UP_AFTER = timedelta(days=1)
# Longer than a forge offers redelivery for, so that a repeat is always recognised.
KEEP_FOR = timedelta(days=30)
_PENDING = col(WebhookDelivery.due_at).is_not(None)


def receive(session: Session, deliveries: Sequence[WebhookDelivery]) -> list[bool]:
    """Store the deliveries that are new, and return whether each was."""
    ids = [each.id for each in deliveries]
    known = set(session.exec(select(WebhookDelivery.id).where(col(WebhookDelivery.id).in_(ids))))
    answers = []
    for each in deliveries:
        is_new = each.id not in known
        answers.append(is_new)
        if is_new:
            known.add(each.id)
            session.add(each)
            notify_on_commit(session, INBOX)
    return answers


def first_due(session: Session, skipped: Collection[str]) -> WebhookDelivery | None:
    """The delivery that is due soonest, leaving out the repositories in `skipped`."""
    query = select(WebhookDelivery).where(_PENDING, col(WebhookDelivery.repository).not_in(skipped))
    return session.exec(query.order_by(col(WebhookDelivery.due_at)).limit(1)).first()


def is_pending(session: Session, delivery_id: str) -> bool:
    return session.get_one(WebhookDelivery, delivery_id).due_at is not None


def finish(session: Session, delivery_id: str, outcome: str) -> None:
    delivery = session.get_one(WebhookDelivery, delivery_id)
    delivery.outcome = outcome
    delivery.due_at = None
    delivery.payload = None


def retry_later(
    session: Session,
    delivery_id: str,
    error: str,
    wait: timedelta,
    now: datetime,
    *,
    is_outage: bool,
) -> None:
    """Put a delivery off, or give it up. It waits longer for a forge that cannot be asked."""
    delivery = session.get_one(WebhookDelivery, delivery_id)
    if delivery.due_at is None:
        return  # It was finished, and only the database's answer was lost.
    if now - delivery.received_at > (KEEP_FOR if is_outage else GIVE_UP_AFTER):
        finish(session, delivery_id, f"gave up: {error}")
    else:
        delivery.outcome = f"will try again: {error}"
        delivery.due_at = now + wait
        delivery.tries += 1


def listed(session: Session, limit: int) -> Sequence[WebhookDelivery]:
    return session.exec(
        select(WebhookDelivery).order_by(col(WebhookDelivery.received_at).desc()).limit(limit)
    ).all()


def prune(session: Session, now: datetime) -> None:
    session.exec(
        delete(WebhookDelivery).where(col(WebhookDelivery.received_at) < now - KEEP_FOR, ~_PENDING)
    )
