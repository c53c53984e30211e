"""Events from GitHub: stored first, acted on later, and each only once."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from sqlmodel import Session, col, delete, select

from benchfleet_coordinator.store.tables.forge import WebhookDelivery
from benchfleet_coordinator.store.wakeups import INBOX, notify_on_commit

GIVE_UP_AFTER = timedelta(days=1)
# Longer than GitHub offers redelivery for, so that a repeat is always known as one.
KEEP_FOR = timedelta(days=30)
_PENDING = col(WebhookDelivery.due_at).is_not(None)


def receive(session: Session, deliveries: Sequence[WebhookDelivery]) -> list[bool]:
    """Whether each is new."""
    ids = [each.id for each in deliveries]
    known = set(session.exec(select(WebhookDelivery.id).where(col(WebhookDelivery.id).in_(ids))))
    fresh = []
    for each in deliveries:
        fresh.append(each.id not in known)
        if fresh[-1]:
            known.add(each.id)
            session.add(each)
            notify_on_commit(session, INBOX)
    return fresh


def first_due(session: Session, but_for: Collection[str]) -> WebhookDelivery | None:
    """Leaving out the repositories in `but_for`."""
    query = select(WebhookDelivery).where(_PENDING, col(WebhookDelivery.repository).not_in(but_for))
    return session.exec(query.order_by(col(WebhookDelivery.due_at)).limit(1)).first()


def is_pending(session: Session, delivery_id: str) -> bool:
    return session.get_one(WebhookDelivery, delivery_id).due_at is not None


def finish(session: Session, delivery_id: str, outcome: str) -> None:
    delivery = session.get_one(WebhookDelivery, delivery_id)
    delivery.outcome, delivery.due_at, delivery.payload = outcome, None, None


def put_off(session: Session, delivery_id: str, error: str, wait: timedelta, now: datetime) -> None:
    delivery = session.get_one(WebhookDelivery, delivery_id)
    if delivery.due_at is None:
        return  # It was done, though we did not hear that it was.
    if now - delivery.received_at > GIVE_UP_AFTER:
        finish(session, delivery_id, f"gave up: {error}")
    else:
        delivery.outcome, delivery.due_at = f"will try again: {error}", now + wait
        delivery.tries += 1


def listed(session: Session, limit: int) -> Sequence[WebhookDelivery]:
    return session.exec(
        select(WebhookDelivery).order_by(col(WebhookDelivery.received_at).desc()).limit(limit)
    ).all()


def prune(session: Session, now: datetime) -> None:
    session.exec(
        delete(WebhookDelivery).where(col(WebhookDelivery.received_at) < now - KEEP_FOR, ~_PENDING)
    )
