"""Streams of a run's state, log and files."""

from collections.abc import AsyncIterator, Mapping

from sqlmodel import Session

from benchfleet_coordinator.store import attempts, runs
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Chunk
from benchfleet_coordinator.store.wakeups import FLEET, log_topic, run_topic
from benchfleet_coordinator.views import messages
from benchfleet_shared.errors import NotFoundError
from benchfleet_shared.v1 import control_pb2

# An agent can go offline with no transaction to announce it.
_RECHECK_SECONDS = 10


async def read_run(database: Database, run_id: str) -> control_pb2.Run:
    return await database.read(
        lambda session: messages.run(session, runs.find(session, run_id), now())
    )


async def watch_run(database: Database, run_id: str) -> AsyncIterator[control_pb2.Run]:
    run_id = (await database.read(runs.find, run_id)).id
    sent = None
    with database.wakeups.subscribe(run_topic(run_id), FLEET) as alarm:
        while True:
            run = await read_run(database, run_id)
            if run != sent:
                yield (sent := run)
            if run.HasField("finished_at"):
                return
            await alarm.wait(_RECHECK_SECONDS)


async def read_log(
    database: Database,
    blobs: Blobs,
    run_id: str,
    offsets: Mapping[str, int],
    *,
    follow: bool,
    job_id: str | None = None,
) -> AsyncIterator[control_pb2.LogChunk]:
    run_id = (await database.read(runs.find, run_id)).id
    offsets = dict(offsets)
    with database.wakeups.subscribe(run_topic(run_id), log_topic(run_id)) as alarm:
        while True:
            chunks, finished = await database.read(_unread_log, run_id, job_id, offsets)
            for its_job, chunk in chunks:
                offset = max(offsets.get(chunk.attempt_id, 0), chunk.start)
                data = (await blobs.get(chunk.blob_key))[offset - chunk.start :]
                yield control_pb2.LogChunk(
                    attempt_id=chunk.attempt_id, offset=offset, data=data, job_id=its_job
                )
                offsets[chunk.attempt_id] = chunk.start + chunk.size
            if finished or not follow:
                return
            await alarm.wait(_RECHECK_SECONDS)


def _unread_log(
    session: Session, run_id: str, job_id: str | None, offsets: Mapping[str, int]
) -> tuple[list[tuple[str, Chunk]], bool]:
    """Both answers come from one snapshot, so a finished run's last chunk is never missed."""
    jobs = [job for job in runs.jobs_of(session, run_id) if job_id in (None, job.id)]
    if not jobs:
        raise NotFoundError(f"run {run_id} has no job {job_id!r}; see `benchctl runs show --json`")
    chunks = [
        (job.id, chunk)
        for job in jobs
        for attempt in attempts.of_job(session, job.id)
        for chunk in attempts.chunks(session, attempt.id, attempts.LOG, offsets.get(attempt.id, 0))
    ]
    return chunks, all(job.state.is_final for job in jobs)


def latest_attempts(session: Session, run_id: str) -> dict[str, str]:
    """The id of each job's latest attempt, by the job's id."""
    jobs = runs.jobs_of(session, runs.find(session, run_id).id)
    return {job.id: attempt.id for job in jobs if (attempt := attempts.latest(session, job.id))}
