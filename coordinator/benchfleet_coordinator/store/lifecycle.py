"""Every change of a job's state, each with its event row.

    awaiting-approval
       | approve
       v
    queued --start_attempt--> running --finish_attempt--> succeeded, failed, timed-out
       ^                         |
       +------lose_attempt-------+--(out of attempts)--> failed

A queued job fails if no agent could take it for too long. A waiting job is cancelled at once, and a
running one when its attempt ends. So `cancelled` also means that its processes are gone. A
`collect` is queued with its cells, but is not ready for an agent until they have ended.
"""

import copy
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from benchfleet_coordinator.store import (
    attempts,
    audit,
    forge_reports,
    found_verdicts,
    publications,
    run_subscribers,
    runs,
    triggered,
)
from benchfleet_coordinator.store.tables.core import (
    Agent,
    Attempt,
    Event,
    Job,
    Repository,
    Result,
    Run,
)
from benchfleet_coordinator.store.tables.triggers import Trigger
from benchfleet_coordinator.store.wakeups import FLEET, notify_on_commit, run_topic
from benchfleet_shared.errors import ConflictError
from benchfleet_shared.model.states import State
from benchfleet_shared.v1 import agent_pb2, jobs_pb2

_ENDINGS = {
    agent_pb2.ENDING_MEASURED: State.SUCCEEDED,
    agent_pb2.ENDING_TIMED_OUT: State.TIMED_OUT,
}
_STATES = select(Job.id, col(Job.state), Job.collects).where(Job.run_id == bindparam("id"))


@dataclass(frozen=True)
class LeasePolicy:
    """How long an agent may be silent and keep its job, and how often a job is tried."""

    lease: timedelta
    max_attempts: int


def enqueue(
    session: Session, run: Run, jobs: Sequence[Job], now: datetime, trigger: Trigger | None = None
) -> None:
    """Store a new run with its jobs, and cancel the unfinished runs that it supersedes.

    Those are the runs of its concurrency group and, on a pull request, any run of the same suite
    and commit.
    """
    if run.concurrency:
        for older in runs.unfinished_in_group(session, run):
            cancel(session, older, f"run {run.id}", now)
    if trigger and trigger.pull_number:
        for older, _ in triggered.of_pull(session, run.repository_id, trigger.pull_number):
            if (older.suite, older.head_sha) == (run.suite, run.head_sha) and not older.finished_at:
                cancel(session, older, f"run {run.id}", now)
    waits = run.needs_approval and not run.approved_by
    run.state = State.AWAITING_APPROVAL if waits else State.QUEUED
    run.created_at = now
    for job in jobs:
        job.state = run.state
        job.ready_at = None if job.collects else now
    session.add(run)
    session.flush()
    session.add_all(jobs)
    if trigger:
        session.add(trigger)
    session.flush()
    _record_events(session, run, jobs, f"submitted by {run.submitted_by}", now)
    if run.needs_approval and run.approved_by:
        _audit_approval(session, run, run.submitted_by, now)


def approve(session: Session, run: Run, by: str, now: datetime) -> None:
    if run.state != State.AWAITING_APPROVAL:
        raise ConflictError(f"run {run.id} is {run.state}, so it needs no approval")
    run.approved_by = by
    _audit_approval(session, run, by, now)
    jobs = runs.jobs_of(session, run.id)
    _transition(session, jobs, State.AWAITING_APPROVAL, State.QUEUED, f"approved by {by}", now)


def _audit_approval(session: Session, run: Run, by: str, now: datetime) -> None:
    audit.record(session, by, "approve-run", f"{run.id}, of commit {run.head_sha}", now)


def collect_again(session: Session, run: Run, now: datetime) -> None:
    """Queue the run's `collect` job once more. The run stays finished.

    This is needed when the publishing branch moved between `collect` reading it and the push.
    """
    last = runs.collect_of(session, run.id)
    if last and last.state.is_final:
        job = Job(**last.model_dump(exclude={"id", "cancel_requested"}))
        job.state = State.QUEUED
        job.position = last.position + 1
        job.ready_at = now
        session.add(job)
        session.flush()
        _record_events(session, run, [job], "the branch has changed since it was read", now)


def start_attempt(
    session: Session, job: Job, agent: Agent, policy: LeasePolicy, now: datetime
) -> Attempt:
    """Lease a job to an agent. Each start counts, so a job that kills agents fails in the end."""
    attempt = Attempt(
        job_id=job.id,
        number=len(attempts.of_job(session, job.id)) + 1,
        agent_id=agent.id,
        hardware=agent.hello.hardware,
        seed=secrets.randbits(48),
        started_at=now,
        lease_expires_at=now + policy.lease,
    )
    session.add(attempt)
    agent.last_assigned_at = now
    agent.leaving = agent.leaving or agent.hello.once
    repository = session.get_one(Repository, session.get_one(Run, job.run_id).repository_id)
    repository.served_at = now
    if job.plan.repository_url != repository.url:  # It has moved since the job was planned.
        _change_plan(job, repository_url=repository.url)
    _transition(session, [job], State.QUEUED, State.RUNNING, f"leased to {agent.name}", now)
    return attempt


def _change_plan(job: Job, **fields: Any) -> None:
    """The column is written only if it is given another message."""
    plan = copy.deepcopy(job.plan)
    plan.MergeFrom(jobs_pb2.Plan(**fields))
    job.plan = plan


def finish_attempt(
    session: Session, attempt: Attempt, result: Result, policy: LeasePolicy, now: datetime
) -> None:
    """End an attempt with the outcome that its agent reported."""
    outcome = result.outcome
    job = session.get_one(Job, attempt.job_id)
    if outcome.ending == agent_pb2.ENDING_INTERRUPTED:
        if outcome.needs_whole_history and not job.plan.whole_history:
            _change_plan(job, whole_history=True)
            # This happens once to a job, and must not be what makes it fail.
            policy = replace(policy, max_attempts=attempt.number + 1)
        lose_attempt(session, attempt, outcome.failure.message, policy, now)
        return
    attempt.finished_at = now
    session.add(result)
    state = _ENDINGS.get(outcome.ending, State.FAILED)
    if state == State.SUCCEEDED and result.comparison:
        found_verdicts.record(session, job.run_id, result.comparison)
    _transition(session, [job], State.RUNNING, state, outcome.failure.message or "measured", now)


def lose_attempt(
    session: Session, attempt: Attempt, because: str, policy: LeasePolicy, now: datetime
) -> None:
    """End an attempt that gave no result, and queue its job again if it has attempts left."""
    attempt.finished_at = now
    job = session.get_one(Job, attempt.job_id)
    if job.cancel_requested:
        _transition(session, [job], State.RUNNING, State.CANCELLED, "stopped on request", now)
        return
    attempt.lost_because = because
    if attempt.number < policy.max_attempts:
        _transition(session, [job], State.RUNNING, State.QUEUED, because, now)
        return
    _fail(session, job, State.RUNNING, f"gave up after attempt {attempt.number}: {because}", now)


def fail_queued(session: Session, job: Job, because: str, now: datetime) -> None:
    _fail(session, job, State.QUEUED, because, now)


def _fail(session: Session, job: Job, old: State, because: str, now: datetime) -> None:
    outcome = agent_pb2.Outcome(ending=agent_pb2.ENDING_FAILED)
    outcome.failure.message = because
    session.add(Result(job_id=job.id, outcome=outcome))
    _transition(session, [job], old, State.FAILED, because, now)


def expire_leases(session: Session, policy: LeasePolicy, now: datetime) -> Sequence[Attempt]:
    """Give up the live attempts whose leases have run out, and return them."""
    query = select(Attempt).where(attempts.LIVE, Attempt.lease_expires_at < now)
    expired = session.exec(query).all()
    for attempt in expired:
        agent = session.get_one(Agent, attempt.agent_id)
        because = f"{agent.name} stopped answering; check that machine and its agent's log"
        lose_attempt(session, attempt, because, policy, now)
    return expired


def cancel(session: Session, run: Run, by: str, now: datetime) -> None:
    """Cancel the run's waiting jobs, and ask its running jobs to stop."""
    if run.state.is_final and run.state != State.CANCELLED:
        raise ConflictError(f"run {run.id} has already ended ({run.state}); nothing to cancel")
    unfinished = [job for job in runs.jobs_of(session, run.id) if not job.state.is_final]
    if not run.finished_at:
        run.cancelled_by = run.cancelled_by or by
    if running := [job for job in unfinished if job.state == State.RUNNING]:
        for job in running:
            job.cancel_requested = True
        _record_events(session, run, running, f"cancel requested by {by}", now)
    if waiting := [job for job in unfinished if job.state != State.RUNNING]:
        _transition(session, waiting, waiting[0].state, State.CANCELLED, f"cancelled by {by}", now)


def state_of_run(jobs: Collection[State]) -> State:
    """A run's state, given its jobs'.

    It is running from its first job's start to its last job's end, then takes their worst state.
    """
    unfinished = {state for state in jobs if not state.is_final}
    if unfinished:
        return unfinished.pop() if len(set(jobs)) == 1 else State.RUNNING
    worst_first = (State.CANCELLED, State.FAILED, State.TIMED_OUT, State.SUCCEEDED)
    return next(state for state in worst_first if state in jobs)


def _transition(
    session: Session, jobs: Sequence[Job], old: State, new: State, cause: str, now: datetime
) -> None:
    """Move jobs of one run from `old` to `new`, and update the run to match."""
    for job in jobs:
        if job.state != old:
            raise ConflictError(f"job {job.id} is {job.state}, so it cannot become {new}")
        job.state = new
    run = session.get_one(Run, jobs[0].run_id)
    states = _states_of_jobs(session, run.id)
    if not run.finished_at:
        run.state = state_of_run([state for state, _ in states])
        run.finished_at = now if run.state.is_final else None
    only_collect_is_left = [collects for state, collects in states if not state.is_final] == [True]
    if only_collect_is_left:
        collect = runs.collect_of(session, run.id)
        assert collect
        collect.ready_at = collect.ready_at or now
    _record_events(session, run, jobs, cause, now)
    if new.is_final and run.finished_at and run.state != State.CANCELLED:
        publications.enqueue_all(session, run, now)
    for queue_id in {job.queue_id for job in jobs if old == State.QUEUED}:
        forge_reports.queue_moved(session, queue_id, now)


def _states_of_jobs(session: Session, run_id: str) -> list[tuple[State, bool]]:
    """Each job's state and whether it collects, without the cost of a flush."""
    changed = {each.id: each.state for each in session.dirty if isinstance(each, Job)}
    with session.no_autoflush:
        stored = session.exec(_STATES, params={"id": run_id})
    return [(changed.get(job_id, state), collects) for job_id, state, collects in stored]


def _record_events(
    session: Session, run: Run, jobs: Sequence[Job], cause: str, now: datetime
) -> None:
    session.add_all(Event(job_id=job.id, state=job.state, cause=cause, at=now) for job in jobs)
    run_subscribers.run_changed(session, run, now)
    notify_on_commit(session, run_topic(run.id))
    # A job's start gives no agent anything to do.
    if any(job.state != State.RUNNING or job.cancel_requested for job in jobs):
        notify_on_commit(session, FLEET)
