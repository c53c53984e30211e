"""What else happens, in the same transaction, whenever a run changes."""

from collections.abc import Callable
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.store import forge_reports, notify_events
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.wakeups import BATCHES, batch_topic, notify_on_commit

RunSubscriber = Callable[[Session, Run, datetime], None]
"""Enqueues the messages and wake-ups that a change of the run calls for. It does no other I/O."""


def _wake_batches(session: Session, run: Run, _now: datetime) -> None:
    if run.batch_id:
        notify_on_commit(session, batch_topic(run.batch_id))
    if run.finished_at and (run.batch_id or run.bisect_due):
        notify_on_commit(session, BATCHES)


SUBSCRIBERS: tuple[RunSubscriber, ...] = (
    forge_reports.run_changed,
    notify_events.run_changed,
    _wake_batches,
)


def run_changed(session: Session, run: Run, now: datetime) -> None:
    """Tell every subscriber that one of the run's jobs has changed."""
    for subscriber in SUBSCRIBERS:
        subscriber(session, run, now)
