"""Prunes old logs and artifacts. Rounds, verdicts and series are kept for good."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement
from sqlalchemy.orm import Mapped
from sqlmodel import Session, col, delete, select, update

from benchfleet_coordinator.loops import logging_failure
from benchfleet_coordinator.store.attempts import LOG
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Attempt, Chunk, Job, Publication, Run
from benchfleet_coordinator.store.tables.outbox import OutboxKind, OutboxMessage
from benchfleet_shared.model.states import State

_BATCH = 500
_LONGEST_PAUSE = timedelta(hours=1)


@dataclass(frozen=True)
class Pruner:
    """A loop that deletes the logs, or the artifacts, of runs that ended over `keep` ago."""

    database: Database
    blobs: Blobs
    keep: timedelta
    logs: bool
    """True prunes logs, and False artifacts."""

    async def prune_forever(self) -> None:
        while True:
            with logging_failure("pruning_failed"):
                await self.prune()
            await asyncio.sleep(min(self.keep, _LONGEST_PAUSE).total_seconds())

    async def prune(self) -> None:
        while chunks := await self.database.read(self._expired, now() - self.keep):
            # The mark tells a backup that the blobs were pruned, not lost. The rows are deleted
            # last, so that after a crash they still name the blobs that are left.
            await self.database.write(self._mark_pruned, {each.attempt_id for each in chunks})
            for chunk in chunks:
                await self.blobs.delete(chunk.blob_key)
            await self.database.write(self._delete_rows, chunks)

    def _expired(self, session: Session, before: datetime) -> Sequence[Chunk]:
        query = select(Chunk).join(Attempt).join(Job).join(Run).where(col(Run.finished_at) < before)
        kind = [col(Chunk.path) == LOG] if self.logs else [col(Chunk.path) != LOG, ~_is_needed()]
        return session.exec(query.where(*kind).limit(_BATCH)).all()

    def _mark_pruned(self, session: Session, attempt_ids: Collection[str]) -> None:
        date = col(Attempt.log_pruned_at if self.logs else Attempt.artifacts_pruned_at)
        marking = update(Attempt).values({pruned_flag(self.logs): True, date: now()})
        session.exec(marking.where(col(Attempt.id).in_(attempt_ids)))

    def _delete_rows(self, session: Session, chunks: Sequence[Chunk]) -> None:
        for chunk in chunks:
            same = col(Chunk.attempt_id) == chunk.attempt_id, col(Chunk.path) == chunk.path
            session.exec(delete(Chunk).where(*same, col(Chunk.start) == chunk.start))


def pruned_flag(logs: bool) -> Mapped[bool]:
    """The column that says that an attempt's log, or its artifacts, were pruned."""
    return col(Attempt.log_pruned if logs else Attempt.artifacts_pruned)


def _is_needed() -> ColumnElement[bool]:
    """The condition that a run's artifacts are still needed, to publish or to collect again."""
    sending = select(Publication.run_id).join(
        OutboxMessage, col(OutboxMessage.subject) == Publication.id
    )
    sending = sending.where(
        OutboxMessage.post == OutboxKind.PUBLICATION, col(OutboxMessage.due_at).is_not(None)
    )
    collecting = select(Job.run_id).where(col(Job.state).in_([State.QUEUED, State.RUNNING]))
    return col(Run.id).in_(sending.correlate(None).union(collecting.correlate(None)))
