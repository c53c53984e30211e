"""Reads scoreboards: a suite's cells side by side, each with its latest results."""

from datetime import datetime

from sqlmodel import Session, col, select

from benchfleet_coordinator.store import runs
from benchfleet_coordinator.store.tables.core import Job, Repository, Run
from benchfleet_coordinator.views import messages
from benchfleet_shared.model.states import State
from benchfleet_shared.v1 import control_pb2

_MAX_EARLIER_RUNS = 400
_ENDED_UNCANCELLED = col(Run.state).in_([State.SUCCEEDED, State.FAILED, State.TIMED_OUT])
_NEWEST_FIRST = col(Run.depth).desc(), col(Run.created_at).desc()


def branches_and_suites(session: Session, repository_id: str) -> list[tuple[str, str]]:
    """List each branch and suite that has a scoreboard."""
    query = select(col(Run.branch), Run.suite).where(Run.repository_id == repository_id)
    rows = session.exec(query.where(_ENDED_UNCANCELLED).distinct())
    return sorted((branch, suite) for branch, suite in rows if branch)


def newest_run(session: Session, repository_id: str, branch: str, suite: str) -> Run | None:
    """Find the suite's newest run on the branch that has ended and was not cancelled."""
    query = select(Run).where(
        Run.repository_id == repository_id,
        Run.branch == branch,
        Run.suite == suite,
        _ENDED_UNCANCELLED,
    )
    return session.exec(query.order_by(col(Run.created_at).desc()).limit(1)).first()


def scoreboard(session: Session, run: Run, now: datetime) -> control_pb2.Scoreboard:
    """Make a run's scoreboard. A cell that failed shows its last results, marked as stale."""
    board = control_pb2.Scoreboard(
        repository=session.get_one(Repository, run.repository_id).name,
        branch=run.branch or "",
        suite=run.suite,
        run_id=run.id,
    )
    for job in runs.cells_of(session, run.id):
        score = board.scores.add(job=messages.job(session, job, now))
        found = (job, run) if job.state == State.SUCCEEDED else _last_success(session, run, job)
        if found:
            measured_job, measured_run = found
            score.stale = measured_job is not job
            score.measured_run_id = measured_run.id
            score.measured.CopyFrom(
                messages.job(session, measured_job, now) if score.stale else score.job
            )
            score.measured_at.CopyFrom(score.measured.attempts[-1].finished_at)
    return board


def _last_success(session: Session, run: Run, job: Job) -> tuple[Job, Run] | None:
    """Find the latest earlier run, with the same inputs, in which the job's cell succeeded."""
    if not run.branch:
        return None
    earlier = select(Run).where(
        Run.repository_id == run.repository_id,
        Run.branch == run.branch,
        Run.suite == run.suite,
        Run.created_at < run.created_at,
    )
    for older in session.exec(earlier.order_by(*_NEWEST_FIRST).limit(_MAX_EARLIER_RUNS)).all():
        if older.departures != run.departures:
            continue
        succeeded = Job.run_id == older.id, Job.state == State.SUCCEEDED, ~col(Job.collects)
        for job_id, cell in session.exec(select(Job.id, col(Job.cell)).where(*succeeded)).all():
            if cell == job.cell:
                return session.get_one(Job, job_id), older
    return None
