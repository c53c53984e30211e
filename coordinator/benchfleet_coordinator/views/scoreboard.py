"""A suite's cells side by side, each with the newest figures that it has."""

from datetime import datetime

from sqlmodel import Session, col, select

from benchfleet_coordinator.store import runs
from benchfleet_coordinator.store.tables.core import Job, Repository, Run
from benchfleet_coordinator.views import messages
from benchfleet_shared.model.states import State
from benchfleet_shared.v1 import control_pb2

_LOOK_BACK_RUNS = 400
_RAN_TO_ITS_END = col(Run.state).in_([State.SUCCEEDED, State.FAILED, State.TIMED_OUT])
_NEWEST_FIRST = col(Run.depth).desc(), col(Run.created_at).desc()


def boards_of(session: Session, repository_id: str) -> list[tuple[str, str]]:
    """Each branch and suite that has one."""
    query = select(col(Run.branch), Run.suite).where(Run.repository_id == repository_id)
    rows = session.exec(query.where(_RAN_TO_ITS_END).distinct())
    return sorted((branch, suite) for branch, suite in rows if branch)


def newest_run(session: Session, repository_id: str, branch: str, suite: str) -> Run | None:
    same = Run.repository_id == repository_id, Run.branch == branch, Run.suite == suite
    query = select(Run).where(*same, _RAN_TO_ITS_END).order_by(col(Run.created_at).desc())
    return session.exec(query.limit(1)).first()


def scoreboard(session: Session, run: Run, now: datetime) -> control_pb2.Scoreboard:
    """As it stood when this run had ended."""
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
            measured, its_run = found
            score.stale, score.measured_run_id = measured is not job, its_run.id
            score.measured.CopyFrom(
                messages.job(session, measured, now) if score.stale else score.job
            )
            score.measured_at.CopyFrom(score.measured.attempts[-1].finished_at)
    return board


def _last_success(session: Session, run: Run, job: Job) -> tuple[Job, Run] | None:
    if not run.branch:
        return None
    earlier = select(Run).where(
        Run.repository_id == run.repository_id,
        Run.branch == run.branch,
        Run.suite == run.suite,
        Run.created_at < run.created_at,
    )
    for older in session.exec(earlier.order_by(*_NEWEST_FIRST).limit(_LOOK_BACK_RUNS)).all():
        if older.departures != run.departures:
            continue
        succeeded = Job.run_id == older.id, Job.state == State.SUCCEEDED, ~col(Job.collects)
        for job_id, cell in session.exec(select(Job.id, col(Job.cell)).where(*succeeded)).all():
            if cell == job.cell:
                return session.get_one(Job, job_id), older
    return None
