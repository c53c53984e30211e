"""Enqueues the events that may call for a notification. `notifications/` decides if they do."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import bindparam
from sqlmodel import Session, select

from benchfleet_coordinator.store import outbox
from benchfleet_coordinator.store.tables.core import Run, Secret
from benchfleet_coordinator.store.tables.outbox import OutboxKind
from benchfleet_shared.model.states import State

_A_SECRET = select(Secret.name).where(Secret.repository_id == bindparam("id")).limit(1)


class EventSource(StrEnum):
    """What an event is about. The subject of its outbox message is `SOURCE/ID`."""

    RUN = "run"
    BISECTION = "bisection"
    AGENTS = "agents"


def enqueue(
    session: Session, repository_id: str, source: EventSource, source_id: str, now: datetime
) -> None:
    # Each address is a secret, so a repository that has none is spared the work.
    if session.exec(_A_SECRET, params={"id": repository_id}).first():
        outbox.enqueue(session, repository_id, OutboxKind.EVENT, f"{source}/{source_id}", now)


def run_changed(session: Session, run: Run, now: datetime) -> None:
    """A pull request's run has its comment, and a batch's runs are about the past."""
    if run.finished_at and run.branch and not run.batch_id and run.state != State.CANCELLED:
        enqueue(session, run.repository_id, EventSource.RUN, run.id, now)
