"""Reading what a run's jobs produced: logs, rounds and artifacts."""

import contextlib
import secrets
from collections.abc import AsyncIterator, Mapping

from sqlmodel import Session

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.registry import operation
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.store import attempts, runs
from benchfleet_coordinator.store.columns import storable
from benchfleet_coordinator.store.tables.triggers import Trigger
from benchfleet_coordinator.views import files, logs, pruning
from benchfleet_shared.errors import NotFoundError
from benchfleet_shared.model.states import READERS
from benchfleet_shared.v1 import control_pb2 as pb


@operation(roles=READERS)
async def read_log(
    services: Services,
    actor: Actor,
    run_id: str,
    offsets: Mapping[str, int],
    *,
    follow: bool,
    job_id: str | None = None,
) -> AsyncIterator[pb.LogChunk]:
    """Yield the log of a run, or of one of its jobs; with `follow`, until that has finished.

    `offsets` has the number of bytes already read, by attempt id.
    """
    run = await services.database.read(actor.find_run, run_id)
    stream = logs.stream(
        services.database, services.blobs, run.id, offsets, follow=follow, job_id=job_id
    )
    async with contextlib.aclosing(stream) as chunks:
        async for chunk in chunks:
            yield chunk


@operation(roles=READERS, visitors=True)
async def follow_log_with_key(
    services: Services, actor: Actor, run_id: str, key: str
) -> AsyncIterator[pb.LogChunk]:
    """Return a run's log as it is written, to anybody who has the link from its pull request.

    The link's key opens this one log, even in a private repository.
    """
    trigger = await services.database.read(lambda session: session.get(Trigger, storable(run_id)))
    if not (trigger and secrets.compare_digest(trigger.log_key.encode(), key.encode())):
        raise NotFoundError("no such log; use the link on the pull request")

    def describe_pruning(session: Session) -> str:
        jobs = runs.jobs_of(session, run_id)
        return pruning.describe_log([e for job in jobs for e in attempts.of_job(session, job.id)])

    if pruned := await services.database.read(describe_pruning):
        raise NotFoundError(f"{pruned}; retry the run for a new one")
    return logs.stream(services.database, services.blobs, run_id, {}, follow=True)


@operation(roles=READERS, visitors=True)
async def get_log_range(
    services: Services, actor: Actor, run_id: str, job_id: str, span: slice
) -> logs.LogRange:
    """Locate the bytes `span` of a job's log. Negative offsets count from the end."""
    log = await services.database.read(
        lambda session: logs.locate(session, actor.find_job(session, run_id, job_id), span)
    )
    if log.pruned:
        raise NotFoundError(f"{log.pruned}; retry the run for a new one")
    return log


@operation(roles=READERS)
async def read_rounds(services: Services, actor: Actor, run_id: str) -> AsyncIterator[pb.JobRound]:
    """Yield the rounds of each job's latest attempt."""

    def latest_attempts(session: Session) -> dict[str, str]:
        jobs = runs.jobs_of(session, actor.find_run(session, run_id).id)
        return {job.id: latest.id for job in jobs if (latest := attempts.latest(session, job.id))}

    for job_id, attempt_id in (await services.database.read(latest_attempts)).items():
        for each in await services.database.read(attempts.rounds, attempt_id):
            yield pb.JobRound(job_id=job_id, round=each)


@operation(roles=READERS, visitors=True)
async def list_artifacts(services: Services, actor: Actor, run_id: str) -> list[pb.Artifact]:
    return await services.database.read(
        lambda session: files.list_artifacts(session, actor.find_run(session, run_id).id)
    )


@operation(roles=READERS, visitors=True)
async def get_artifact(
    services: Services, actor: Actor, job_id: str, path: str, *, run_id: str | None = None
) -> files.StoredFile:
    """Locate an artifact of a job's latest attempt. A visitor must also name the job's run."""

    def read(session: Session) -> files.StoredFile:
        if run_id is None:
            actor.require_token()
        else:
            actor.find_job(session, run_id, job_id)
        return files.find_artifact(session, job_id, path)

    return await services.database.read(read)
