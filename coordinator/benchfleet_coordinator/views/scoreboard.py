"""Reads scoreboards: a suite's cells side by side, each with its newest commit's figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import dropwhile

from sqlmodel import Session, col, select

from benchfleet_coordinator.store import repositories
from benchfleet_coordinator.store.tables.core import Job, Repository, Result, Run
from benchfleet_coordinator.views import messages
from benchfleet_shared.model.states import State
from benchfleet_shared.v1 import control_pb2, samples_pb2

MAX_RUNS = 400
"""How far back a cell's figures are looked for."""


@dataclass(frozen=True)
class Figures:
    """A job that measured head, and where it belongs."""

    job: control_pb2.Job
    run_id: str
    commit: str


@dataclass(frozen=True)
class Score:
    """One column of a scoreboard."""

    job: control_pb2.Job
    """The cell's latest job on the newest commit, which may not have ended."""
    figures: Figures | None
    stale: bool
    """The figures are of an older commit, or the cell has failed since."""


@dataclass(frozen=True)
class Scoreboard:
    """The cells of a suite's newest commit."""

    suite: str
    run_id: str
    """The latest run of that commit."""
    commit_url: str
    scores: Sequence[Score]


@dataclass(frozen=True)
class _CellJob:
    """A job without its plan, which is slow to read."""

    run: Run
    id: str
    cell: frozenset[tuple[str, str]]
    state: State


def scoreboard(session: Session, runs: Sequence[Run], now: datetime) -> Scoreboard | None:
    """Make the scoreboard of runs that are ordered newest commit first.

    Each cell is read on its own, so one that waits, fails or is cancelled holds back no other.
    """

    def is_void(run: Run) -> bool:
        return run.state == State.CANCELLED and not any(
            _has_figures(session, job) for job in _jobs(session, run)
        )

    runs = list(dropwhile(is_void, runs))
    if not runs:
        return None
    newest = runs[0]
    latest: dict[frozenset[tuple[str, str]], _CellJob] = {}
    measured: dict[frozenset[tuple[str, str]], _CellJob] = {}
    for run in runs:
        is_newest = run.head_sha == newest.head_sha
        if not is_newest and len(measured) == len(latest):
            break
        for job in _jobs(session, run):
            if is_newest:
                latest.setdefault(job.cell, job)
            if job.cell in latest and job.cell not in measured and _has_figures(session, job):
                measured[job.cell] = job
    scores = [_score(session, job, measured.get(cell), now) for cell, job in latest.items()]
    repository = session.get_one(Repository, newest.repository_id)
    return Scoreboard(newest.suite, newest.id, repositories.commit_url(repository), scores)


def _jobs(session: Session, run: Run) -> list[_CellJob]:
    query = select(Job.id, col(Job.cell), Job.state).where(Job.run_id == run.id, ~col(Job.collects))
    return [
        _CellJob(run, job_id, frozenset(cell.items()), State(state))
        for job_id, cell, state in session.exec(query.order_by(col(Job.position)))
    ]


def _has_figures(session: Session, job: _CellJob) -> bool:
    """Whether head was measured to the end, whatever became of base."""
    if job.state != State.FAILED or not job.run.base_sha:
        return job.state == State.SUCCEEDED
    outcome = session.exec(select(col(Result.outcome)).where(Result.job_id == job.id)).first()
    return bool(outcome and outcome.stop_reason and outcome.failure.side == samples_pb2.SIDE_BASE)


def _score(session: Session, latest: _CellJob, measured: _CellJob | None, now: datetime) -> Score:
    job = messages.job(session, session.get_one(Job, latest.id), now, findings=measured is latest)
    if measured is None:
        return Score(job, None, stale=False)
    if measured is latest:
        return Score(job, Figures(job, latest.run.id, latest.run.head_sha), stale=False)
    earlier = messages.job(session, session.get_one(Job, measured.id), now)
    has_failed = latest.state in (State.FAILED, State.TIMED_OUT)
    stale = has_failed or measured.run.head_sha != latest.run.head_sha
    return Score(job, Figures(earlier, measured.run.id, measured.run.head_sha), stale)
