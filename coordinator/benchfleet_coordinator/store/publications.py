"""Where runs are to be published, and whether they have been."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement
from sqlmodel import Session, and_, col, select

from benchfleet_coordinator.store import outbox, runs
from benchfleet_coordinator.store.columns import digest
from benchfleet_coordinator.store.tables.core import Attempt, Job, Publication, Run
from benchfleet_coordinator.store.tables.outbox import OutboxKind, OutboxMessage
from benchfleet_shared.errors import ConflictError
from benchfleet_shared.model.states import State
from benchfleet_shared.suite import publications as section

PublicationRows = tuple[Publication, Run, OutboxMessage]


def settings_of(destination: section.PublishSection) -> dict[str, Any]:
    return destination.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def enqueue_all(session: Session, run: Run, now: datetime) -> None:
    """Enqueue the publications that the run's suite names."""
    for settings in run.publications:
        _enqueue(session, run, section.PublishSection.model_validate(settings), now)


def enqueue_by_hand(
    session: Session, run: Run, destination: section.PublishSection | None, now: datetime
) -> None:
    """Enqueue what `benchctl publish` asks for: one destination, or else those of the suite."""
    if not run.trusted:
        raise ConflictError(f"run {run.id} is of a commit on no branch, and cannot be published")
    if not run.state.is_final or run.state == State.CANCELLED:
        raise ConflictError(f"run {run.id} is {run.state}; publish one that has run to its end")
    if not destination and _has_lost_its_files(session, run):
        raise ConflictError(f"the artifacts of run {run.id} have been pruned; retry it instead")
    if not (destination or run.publications):
        raise ConflictError(
            f"run {run.id} names no place to publish; give --branch or --hub, "
            "or add `publish` to the suite and run it on a branch"
        )
    for each in (
        [destination]
        if destination
        else map(section.PublishSection.model_validate, run.publications)
    ):
        _enqueue(session, run, each, now).by_hand = True


def _has_lost_its_files(session: Session, run: Run) -> bool:
    pruned = select(Attempt.id).join(Job).where(Job.run_id == run.id, col(Attempt.artifacts_pruned))
    needs_them = any("files" in each for each in run.publications) or runs.collect_of(
        session, run.id
    )
    return bool(needs_them and session.exec(pruned).first())


def _enqueue(
    session: Session, run: Run, destination: section.PublishSection, now: datetime
) -> Publication:
    place = digest([run.repository_id, destination.target, destination.path.rstrip("/")])
    known = select(Publication).where(Publication.place == place, Publication.run_id == run.id)
    row = session.exec(known).first() or Publication(
        run_id=run.id, place=place, target=destination.target, settings={}
    )
    row.settings = settings_of(destination)
    session.add(row)
    outbox.enqueue(
        session, run.repository_id, OutboxKind.PUBLICATION, row.id, now, destination.target
    )
    return row


def of_run(session: Session, run_id: str) -> Sequence[PublicationRows]:
    return _where(session, col(Publication.run_id) == run_id)


def failing_runs(session: Session, run_ids: Collection[str]) -> set[str]:
    """Those of these runs that have a publication whose latest try failed."""
    failing = and_(col(Publication.run_id).in_(run_ids), col(OutboxMessage.error).is_not(None))
    return {run.id for _, run, _ in _where(session, failing)}


def at_place(session: Session, place: str) -> Sequence[PublicationRows]:
    return _where(session, col(Publication.place) == place)


def has_arrived(message: OutboxMessage) -> bool:
    return message.due_at is None and message.error is None


def _where(session: Session, condition: ColumnElement[bool]) -> Sequence[PublicationRows]:
    """The publications that meet the condition, in the order of their commits."""
    its_message = and_(
        OutboxMessage.repository_id == Run.repository_id,
        OutboxMessage.post == OutboxKind.PUBLICATION,
        OutboxMessage.subject == Publication.id,
    )
    query = (
        select(Publication, Run, OutboxMessage)
        .join_from(Publication, Run)
        .join(OutboxMessage, its_message)
    )
    return session.exec(query.where(condition).order_by(col(Run.depth), col(Run.created_at))).all()
