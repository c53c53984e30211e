"""Deletes the blobs that no row names.

A blob is stored before its row, so a report that is then refused, or cut off, leaves one behind.
"""

import asyncio
from datetime import datetime, timedelta

from sqlmodel import Session, col, select, update

from benchfleet_coordinator.loops import logging_failure
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Attempt, Chunk

_BATCH = 200


async def sweep_forever(database: Database, blobs: Blobs, delay: timedelta) -> None:
    """Sweep each attempt once, `delay` after its end, when no report of it is still under way."""
    while True:
        await asyncio.sleep(delay.total_seconds())
        with logging_failure("sweep_failed"):
            await sweep(database, blobs, now() - delay)


async def sweep(database: Database, blobs: Blobs, ended_before: datetime) -> None:
    while named := await database.read(_named_blobs, ended_before):
        for attempt_id, keys in named.items():
            for key in await blobs.keys(attempt_id) - keys:
                await blobs.delete(key)
        await database.write(_mark_swept, list(named))


def _named_blobs(session: Session, ended_before: datetime) -> dict[str, set[str]]:
    """The keys that some unswept attempts' chunks name. An ended attempt gains no chunk."""
    due = col(Attempt.swept).is_(None), col(Attempt.finished_at) < ended_before
    named: dict[str, set[str]] = {
        each: set() for each in session.exec(select(Attempt.id).where(*due).limit(_BATCH))
    }
    chunks = select(Chunk.attempt_id, Chunk.blob_key).where(col(Chunk.attempt_id).in_(list(named)))
    for attempt_id, key in session.exec(chunks):
        named[attempt_id].add(key)
    return named


def _mark_swept(session: Session, attempt_ids: list[str]) -> None:
    session.exec(update(Attempt).where(col(Attempt.id).in_(attempt_ids)).values(swept=True))
