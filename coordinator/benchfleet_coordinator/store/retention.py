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
    database: Database
    blobs: Blobs
    keep: timedelta
    logs: bool
    """Or else artifacts."""

    async def prune_forever(self) -> None:
        while True:
            with logging_failure("pruning_failed"):
                await self.prune()
            await asyncio.sleep(min(self.keep, _LONGEST_PAUSE).total_seconds())

    async def prune(self) -> None:
        while chunks := await self.database.read(self._expired, now() - self.keep):
            # The mark tells a backup that the blobs are not lost. The rows go last, so that
            # after a crash they are still there to name them.
            await self.database.write(self._mark, {each.attempt_id for each in chunks})
            for chunk in chunks:
                await self.blobs.delete(chunk.blob_key)
            await self.database.write(self._forget, chunks)

    def _expired(self, session: Session, before: datetime) -> Sequence[Chunk]:
        query = select(Chunk).join(Attempt).join(Job).join(Run).where(col(Run.finished_at) < before)
        kind = [col(Chunk.path) == LOG] if self.logs else [col(Chunk.path) != LOG, ~_is_needed()]
        return session.exec(query.where(*kind).limit(_BATCH)).all()

    def _mark(self, session: Session, attempt_ids: Collection[str]) -> None:
        marking = update(Attempt).values({pruned_flag(self.logs): True})
        session.exec(marking.where(col(Attempt.id).in_(attempt_ids)))

    def _forget(self, session: Session, chunks: Sequence[Chunk]) -> None:
        for chunk in chunks:
            same = col(Chunk.attempt_id) == chunk.attempt_id, col(Chunk.path) == chunk.path
            session.exec(delete(Chunk).where(*same, col(Chunk.start) == chunk.start))


def pruned_flag(logs: bool) -> Mapped[bool]:
    return col(Attempt.log_pruned if logs else Attempt.artifacts_pruned)


def _is_needed() -> ColumnElement[bool]:
    """The run has yet to be published, or is collecting again."""
    sending = select(Publication.run_id).join(
        OutboxMessage, col(OutboxMessage.subject) == Publication.id
    )
    sending = sending.where(
        OutboxMessage.post == OutboxKind.PUBLICATION, col(OutboxMessage.due_at).is_not(None)
    )
    collecting = select(Job.run_id).where(col(Job.state).in_([State.QUEUED, State.RUNNING]))
    return col(Run.id).in_(sending.correlate(None).union(collecting.correlate(None)))
