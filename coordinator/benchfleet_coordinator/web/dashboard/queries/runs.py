"""A run as its pages show it."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import Session

from benchfleet_coordinator.store import attempts, runs
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Job, Repository
from benchfleet_coordinator.views import messages
from benchfleet_coordinator.views.redaction import redact_job, redact_run
from benchfleet_coordinator.web.dashboard.viewer import Viewer
from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.samples_pb2 import Round


@dataclass(frozen=True)
class ShownRun:
    run: pb.Run
    subject: str
    repository: Repository


@dataclass(frozen=True)
class ShownJob:
    job: pb.Job
    name: str
    """Empty for a run's only cell."""
    rounds: Sequence[Round]
    artifacts: dict[str, int]
    """Each one's size, by its path."""


def shown_run(session: Session, viewer: Viewer, run_id: str, *, findings: bool) -> ShownRun:
    row = viewer.run(session, run_id)
    run = messages.run(session, row, now(), findings=findings)
    if not viewer.token:
        redact_run(run)
    return ShownRun(run, row.subject, session.get_one(Repository, row.repository_id))


def only_job(session: Session, viewer: Viewer, run_id: str) -> Job | None:
    jobs = runs.jobs_of(session, viewer.run(session, run_id).id)
    return jobs[0] if len(jobs) == 1 else None


def shown_job(session: Session, viewer: Viewer, row: Job) -> ShownJob:
    job = messages.job(session, row, now())
    if not viewer.token:
        redact_job(job)
    # While it runs they would be drawn anew every few seconds.
    attempt = attempts.latest(session, row.id) if row.state.is_final else None
    rounds = attempts.rounds(session, attempt.id) if attempt else []
    artifacts = attempts.artifact_sizes(session, attempt.id) if attempt else {}
    return ShownJob(job, name_of(row), rounds, artifacts)


def name_of(job: Job) -> str:
    return "collect" if job.collects else cell_label(job.cell)
