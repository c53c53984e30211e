"""A job's log as one text, its attempts in order.

It only ever grows at its end, so that one number says how far a reader has got.
"""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import NamedTuple

from sqlmodel import Session, col, func, select

from benchfleet_coordinator.store import attempts
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.tables.core import Chunk, Job


class Part(NamedTuple):
    start: int
    source: str | bytes
    """The key of a blob, or the bytes themselves."""


@dataclass(frozen=True)
class Stretch:
    """Where some bytes of the log are to be found."""

    start: int
    end: int
    size: int
    """Of the whole log, so far."""
    complete: bool
    parts: list[Part]

    @property
    def is_last(self) -> bool:
        return self.complete and self.end == self.size

    async def stream(self, blobs: Blobs) -> AsyncIterator[bytes]:
        for part in self.parts:
            yield await self._bytes(part, blobs)

    async def read(self, blobs: Blobs) -> bytes:
        return b"".join(await asyncio.gather(*(self._bytes(part, blobs) for part in self.parts)))

    async def _bytes(self, part: Part, blobs: Blobs) -> bytes:
        data = await blobs.get(part.source) if isinstance(part.source, str) else part.source
        return data[max(self.start - part.start, 0) : max(self.end - part.start, 0)]


def stretch(session: Session, job: Job, wanted: slice) -> Stretch:
    """`wanted` counts bytes as a slice does, from the end if negative."""
    headings, logs, size = [], [], 0
    for attempt in attempts.of_job(session, job.id):
        if attempt.number > 1:
            heading = f"\n==> Attempt {attempt.number} begins.\n".encode()
            headings.append(Part(size, heading))
            size += len(heading)
        its = col(Chunk.attempt_id) == attempt.id, col(Chunk.path) == attempts.LOG
        logs.append((size, its))
        size += session.exec(select(func.max(Chunk.start + Chunk.size)).where(*its)).one() or 0
    start, end, _ = wanted.indices(size)
    parts = list(headings)
    for base, its in logs:
        overlap = Chunk.start + Chunk.size > start - base, Chunk.start < end - base
        chunks = session.exec(select(Chunk.start, Chunk.blob_key).where(*its, *overlap))
        parts += [Part(base + at, key) for at, key in chunks]
    return Stretch(start, end, size, job.state.is_final, sorted(parts, key=lambda p: p.start))
