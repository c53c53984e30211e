"""Reads a run's artifacts, for clients and for the run's `collect` job."""

import json
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.store import attempts, runs
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Job, Run
from benchfleet_coordinator.views import messages, pruning
from benchfleet_shared.errors import ForbiddenError, NotFoundError
from benchfleet_shared.model.cells import cell_folder
from benchfleet_shared.model.limits import CELLS_ARTIFACTS, CELLS_RESULTS
from benchfleet_shared.reports import run_json
from benchfleet_shared.v1 import agent_pb2, control_pb2

_PART_BYTES = 1 << 20


@dataclass(frozen=True)
class StoredFile:
    """A file in the blob store, located but not yet read."""

    size: int
    blob_keys: Sequence[str]

    async def stream(self, blobs: Blobs) -> AsyncIterator[bytes]:
        for key in self.blob_keys:
            yield await blobs.get(key)


def list_artifacts(session: Session, run_id: str) -> list[control_pb2.Artifact]:
    jobs = [*runs.cells_of(session, run_id), *filter(None, [runs.collect_of(session, run_id)])]
    return [
        control_pb2.Artifact(job_id=job.id, path=path, size_bytes=size, folder=folder)
        for job, folder in zip(jobs, _folders(jobs), strict=True)
        if (attempt := attempts.latest(session, job.id)) and not attempt.artifacts_pruned
        for path, size in attempts.artifact_sizes(session, attempt.id).items()
    ]


def _folders(jobs: Sequence[Job]) -> list[str]:
    """Name a folder for each job's artifacts, with a number where two names would clash."""
    names = ["collect" if job.collects else cell_folder(job.cell) for job in jobs]
    return [
        f"{name}~{index + 1}" if name in names[:index] else name for index, name in enumerate(names)
    ]


def find_artifact(session: Session, job_id: str, path: str) -> StoredFile:
    attempt = attempts.latest(session, job_id)
    if attempt and (pruned := pruning.describe_artifacts([attempt])):
        raise NotFoundError(f"{pruned}; retry the run for new ones")
    if attempt is None or path not in attempts.artifact_sizes(session, attempt.id):
        raise NotFoundError(f"job {job_id} has no artifact {path!r}; see `benchctl runs artifacts`")
    chunks = attempts.chunks(session, attempt.id, path)
    return StoredFile(sum(chunk.size for chunk in chunks), [chunk.blob_key for chunk in chunks])


async def stream_collect_inputs(
    database: Database, blobs: Blobs, attempt_id: str, agent_id: str
) -> AsyncIterator[agent_pb2.ArtifactChunk]:
    """Yield the files that a `collect` job reads: the cells' results, then their artifacts."""
    results, artifacts = await database.read(_collect_inputs, attempt_id, agent_id, now())
    for start in range(0, len(results), _PART_BYTES):
        yield agent_pb2.ArtifactChunk(path=CELLS_RESULTS, data=results[start : start + _PART_BYTES])
    for artifact in artifacts:
        path = "/".join(filter(None, [CELLS_ARTIFACTS, artifact.folder, artifact.path]))
        yield agent_pb2.ArtifactChunk(path=path)  # Creates the file even if it is empty.
        file = await database.read(find_artifact, artifact.job_id, artifact.path)
        async for data in file.stream(blobs):
            yield agent_pb2.ArtifactChunk(path=path, data=data)


def _collect_inputs(
    session: Session, attempt_id: str, agent_id: str, now: datetime
) -> tuple[bytes, list[control_pb2.Artifact]]:
    attempt = attempts.of_agent(session, attempt_id, agent_id)
    attempts.require_live(attempt)
    job = session.get_one(Job, attempt.job_id)
    if not job.collects:
        raise ForbiddenError("only a `collect` is given the other jobs' results")
    document = run_json.run(messages.run(session, session.get_one(Run, job.run_id), now))
    for cell, folder in zip(
        document["jobs"], _folders(runs.cells_of(session, job.run_id)), strict=True
    ):
        cell["folder"] = folder
    artifacts = [each for each in list_artifacts(session, job.run_id) if each.job_id != job.id]
    return json.dumps(document).encode(), artifacts
