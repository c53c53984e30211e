"""What else happens, in the same transaction, whenever a run changes."""

from collections.abc import Callable
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.store import forge_reports
from benchfleet_coordinator.store.tables.core import Run

RunSubscriber = Callable[[Session, Run, datetime], None]
"""Enqueues the outbox messages that a change of the run calls for. It does no other I/O."""

SUBSCRIBERS: tuple[RunSubscriber, ...] = (forge_reports.run_changed,)


def run_changed(session: Session, run: Run, now: datetime) -> None:
    """Tell every subscriber that one of the run's jobs has changed."""
    for subscriber in SUBSCRIBERS:
        subscriber(session, run, now)
