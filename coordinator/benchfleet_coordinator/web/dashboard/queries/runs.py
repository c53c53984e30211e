"""What the pages of a run, a job and a log show."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import Session

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.store import attempts, runs
from benchfleet_coordinator.store.tables.core import Job, Repository, Run
from benchfleet_coordinator.views import files, logs, row_series
from benchfleet_coordinator.views.redaction import redact_round
from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.model.limits import MAX_PROFILE_BYTES
from benchfleet_shared.pages.figures import profile_paths
from benchfleet_shared.reports.links import Row
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.samples_pb2 import Round

_LOG_TAIL = slice(-(16 << 10), None)


@dataclass(frozen=True)
class RunPage:
    """A run, with what its heading shows."""

    run: pb.Run
    subject: str
    """The first line of head's commit message."""
    repository: Repository


@dataclass(frozen=True)
class JobPage:
    """A job, with its rounds and artifacts."""

    job: pb.Job
    name: str
    """Empty for a run's only cell."""
    rounds: Sequence[Round]
    artifacts: dict[str, int]
    """Each artifact's size, by its path."""
    profiles: dict[str, files.StoredFile]
    series: dict[Row, str]
    """The id of each row's series, for the rows that have one."""


@dataclass(frozen=True)
class LogPage:
    """What the breadcrumbs above a job's log show."""

    repository: Repository
    run: Run
    job_id: str
    name: str


def find_run(session: Session, actor: Actor, run_id: str) -> Run:
    return actor.find_run(session, run_id)


def repository_of_batch(session: Session, actor: Actor, batch_id: str) -> Repository:
    return session.get_one(Repository, actor.find_batch(session, batch_id).repository_id)


def only_job_id(session: Session, actor: Actor, run_id: str) -> str | None:
    """Return the id of the run's job, or None if it has several."""
    jobs = runs.jobs_of(session, actor.find_run(session, run_id).id)
    return jobs[0].id if len(jobs) == 1 else None


def run_page(session: Session, actor: Actor, run_id: str, *, findings: bool) -> RunPage:
    row = actor.find_run(session, run_id)
    run = actor.view_run(session, row, findings=findings)
    return RunPage(run, row.subject, session.get_one(Repository, row.repository_id))


def job_page(
    session: Session, actor: Actor, run_id: str, job_id: str
) -> tuple[RunPage, JobPage, logs.LogRange]:
    """Read a job, its run and the end of its log, from one snapshot so that they agree."""
    row = actor.find_job(session, run_id, job_id)
    # A running job's charts are left out, since they would be redrawn every few seconds.
    attempt = attempts.latest(session, row.id) if row.state.is_final else None
    view = actor.view_job(session, row)
    has_files = attempt and not attempt.artifacts_pruned
    sizes = attempts.artifact_sizes(session, attempt.id) if attempt and has_files else {}
    drawn = [each for each in profile_paths(view) if 0 < sizes.get(each, 0) <= MAX_PROFILE_BYTES]
    job = JobPage(
        job=view,
        name=_job_name(row),
        rounds=attempts.rounds(session, attempt.id) if attempt else [],
        artifacts={path: size for path, size in sizes.items() if path not in drawn},
        profiles={path: files.find_artifact(session, row.id, path) for path in drawn},
        series=_series_of_rows(session, row, view) if view.comparison.findings else {},
    )
    run = run_page(session, actor, run_id, findings=False)
    return run, job, logs.locate(session, row, _LOG_TAIL)


def _series_of_rows(session: Session, job: Job, view: pb.Job) -> dict[Row, str]:
    run = session.get_one(Run, job.run_id)
    return row_series.nearest_series(row_series.series_of_suite(session, run), run, view)


def rounds_of_run(session: Session, actor: Actor, run_id: str) -> tuple[str, list[pb.JobRound]]:
    """Return the run's whole id, and the rounds of each cell's latest attempt."""
    run = actor.find_run(session, run_id)
    rounds = [
        pb.JobRound(job_id=job.id, round=each)
        for job in runs.cells_of(session, run.id)
        if (attempt := attempts.latest(session, job.id))
        for each in attempts.rounds(session, attempt.id)
    ]
    if actor.is_visitor:
        for each in rounds:
            redact_round(each.round)
    return run.id, rounds


def log_page(session: Session, actor: Actor, run_id: str, job_id: str) -> LogPage:
    job = actor.find_job(session, run_id, job_id)
    run = session.get_one(Run, job.run_id)
    return LogPage(session.get_one(Repository, run.repository_id), run, job.id, _job_name(job))


def _job_name(job: Job) -> str:
    return "collect" if job.collects else cell_label(job.cell)
