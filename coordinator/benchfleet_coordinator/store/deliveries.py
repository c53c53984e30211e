"""Events from GitHub: stored first, acted on later, and each only once."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from sqlmodel import Session, col, delete, select

from benchfleet_coordinator.store.github_tables import Delivery
from benchfleet_coordinator.store.wakeups import INBOX, announce

GIVE_UP_AFTER = timedelta(days=1)
# Longer than GitHub offers redelivery for, so that a repeat is always known as one.
KEEP_FOR = timedelta(days=30)
_PENDING = col(Delivery.due_at).is_not(None)


def receive(session: Session, deliveries: Sequence[Delivery]) -> list[bool]:
    """Whether each is new."""
    ids = [each.id for each in deliveries]
    known = set(session.exec(select(Delivery.id).where(col(Delivery.id).in_(ids))))
    fresh = []
    for each in deliveries:
        fresh.append(each.id not in known)
        if fresh[-1]:
            known.add(each.id)
            session.add(each)
            announce(session, INBOX)
    return fresh


def first_due(session: Session, but_for: Collection[str]) -> Delivery | None:
    """Leaving out the repositories in `but_for`."""
    query = select(Delivery).where(_PENDING, col(Delivery.repository).not_in(but_for))
    return session.exec(query.order_by(col(Delivery.due_at)).limit(1)).first()


def is_pending(session: Session, delivery_id: str) -> bool:
    return session.get_one(Delivery, delivery_id).due_at is not None


def finish(session: Session, delivery_id: str, outcome: str) -> None:
    delivery = session.get_one(Delivery, delivery_id)
    delivery.outcome, delivery.due_at, delivery.payload = outcome, None, None


def put_off(session: Session, delivery_id: str, error: str, wait: timedelta, now: datetime) -> None:
    delivery = session.get_one(Delivery, delivery_id)
    if delivery.due_at is None:
        return  # It was done, though we did not hear that it was.
    if now - delivery.received_at > GIVE_UP_AFTER:
        finish(session, delivery_id, f"gave up: {error}")
    else:
        delivery.outcome, delivery.due_at = f"will try again: {error}", now + wait
        delivery.tries += 1


def listed(session: Session, limit: int) -> Sequence[Delivery]:
    return session.exec(
        select(Delivery).order_by(col(Delivery.received_at).desc()).limit(limit)
    ).all()


def prune(session: Session, now: datetime) -> None:
    session.exec(delete(Delivery).where(col(Delivery.received_at) < now - KEEP_FOR, ~_PENDING))
