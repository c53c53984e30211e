"""Reads jobs' logs from their blobs: as a stream, or as a range of bytes."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from dataclasses import dataclass

from sqlmodel import Session, col, func, select

from benchfleet_coordinator.store import attempts, runs
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database
from benchfleet_coordinator.store.tables.core import Chunk, Job
from benchfleet_coordinator.store.wakeups import log_topic, run_topic
from benchfleet_coordinator.views import pruning
from benchfleet_shared.errors import NotFoundError
from benchfleet_shared.v1.control_pb2 import LogChunk

# In case a wake-up is lost.
_RECHECK_SECONDS = 10


@dataclass(frozen=True)
class BlobSlice:
    """The part of one blob that holds the bytes `start` to `end` of an attempt's log."""

    attempt_id: str
    start: int
    end: int
    blob_key: str
    blob_start: int
    """The offset in the log at which the whole blob starts."""

    async def read(self, blobs: Blobs) -> bytes:
        data = await blobs.get(self.blob_key)
        return data[self.start - self.blob_start : self.end - self.blob_start]


@dataclass(frozen=True)
class LogRange:
    """The bytes `start` to `end` of a job's log, located but not yet read.

    A job's log is its attempts' logs in order, with a heading between them. It only grows at its
    end, so one offset says how far a reader has got.
    """

    start: int
    end: int
    size: int
    """The size of the whole log so far."""
    job_has_ended: bool
    parts: Sequence[BlobSlice | bytes]
    pruned: str = ""
    """Says when the log was pruned, if it was."""

    @property
    def is_last(self) -> bool:
        """Whether nothing will ever follow this range."""
        return self.job_has_ended and self.end == self.size

    async def stream(self, blobs: Blobs) -> AsyncIterator[bytes]:
        for part in self.parts:
            yield await _read_part(part, blobs)

    async def read(self, blobs: Blobs) -> bytes:
        return b"".join(await asyncio.gather(*(_read_part(part, blobs) for part in self.parts)))


async def _read_part(part: BlobSlice | bytes, blobs: Blobs) -> bytes:
    return part if isinstance(part, bytes) else await part.read(blobs)


def locate(session: Session, job: Job, span: slice) -> LogRange:
    """Find the bytes `span` of a job's log. Negative offsets count from the end."""
    attempt_rows = attempts.of_job(session, job.id)
    if pruned := pruning.describe_log(attempt_rows):
        return LogRange(0, 0, 0, job.state.is_final, [], pruned)
    sections = [
        (_heading(attempt.number), attempt.id, _log_size(session, attempt.id))
        for attempt in attempt_rows
    ]
    size = sum(len(heading) + log_size for heading, _, log_size in sections)
    start, end, _ = span.indices(size)
    parts: list[BlobSlice | bytes] = []
    position = 0
    for heading, attempt_id, log_size in sections:
        parts.append(heading[max(start - position, 0) : max(end - position, 0)])
        position += len(heading)
        parts += _slices(session, attempt_id, start - position, end - position)
        position += log_size
    return LogRange(start, end, size, job.state.is_final, [part for part in parts if part])


async def stream(
    database: Database,
    blobs: Blobs,
    run_id: str,
    offsets: Mapping[str, int],
    *,
    follow: bool,
    job_id: str | None = None,
) -> AsyncGenerator[LogChunk, None]:
    """Yield each attempt's log from its offset on; with `follow`, until the jobs have ended."""
    offsets = dict(offsets)
    with database.wakeups.subscribe(run_topic(run_id), log_topic(run_id)) as changes:
        while True:
            unread, finished = await database.read(_unread, run_id, job_id, offsets)
            for job, part in unread:
                data = await part.read(blobs)
                yield LogChunk(
                    attempt_id=part.attempt_id, offset=part.start, data=data, job_id=job.id
                )
                offsets[part.attempt_id] = part.end
            if finished or not follow:
                return
            await changes.wait(_RECHECK_SECONDS)


def _unread(
    session: Session, run_id: str, job_id: str | None, offsets: Mapping[str, int]
) -> tuple[list[tuple[Job, BlobSlice]], bool]:
    """Return what follows `offsets`, and whether the jobs have ended.

    Both come from one snapshot, so the last bytes of a finished run are never missed.
    """
    jobs = [job for job in runs.jobs_of(session, run_id) if job_id in (None, job.id)]
    if not jobs:
        raise NotFoundError(f"run {run_id} has no job {job_id!r}; see `benchctl runs show --json`")
    unread = [
        (job, part)
        for job in jobs
        for attempt in attempts.of_job(session, job.id)
        for part in _slices(session, attempt.id, offsets.get(attempt.id, 0), None)
    ]
    return unread, all(job.state.is_final for job in jobs)


def _slices(session: Session, attempt_id: str, start: int, end: int | None) -> list[BlobSlice]:
    """Find the bytes `start` to `end` of an attempt's log. An `end` of None takes the rest."""
    query = select(Chunk.start, Chunk.size, Chunk.blob_key).where(
        Chunk.attempt_id == attempt_id, Chunk.path == attempts.LOG, Chunk.start + Chunk.size > start
    )
    if end is not None:
        query = query.where(Chunk.start < end)
    slices = []
    for blob_start, size, key in session.exec(query.order_by(col(Chunk.start))):
        slice_end = blob_start + size if end is None else min(blob_start + size, end)
        slices.append(BlobSlice(attempt_id, max(start, blob_start), slice_end, key, blob_start))
    return slices


def _log_size(session: Session, attempt_id: str) -> int:
    query = select(func.max(Chunk.start + Chunk.size))
    of_log = query.where(Chunk.attempt_id == attempt_id, Chunk.path == attempts.LOG)
    return session.exec(of_log).one() or 0


def _heading(attempt_number: int) -> bytes:
    return f"\n==> Attempt {attempt_number} begins.\n".encode() if attempt_number > 1 else b""
