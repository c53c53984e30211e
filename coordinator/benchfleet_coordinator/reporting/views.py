"""Rows as the messages that clients read."""

from datetime import datetime

from google.protobuf.timestamp_pb2 import Timestamp
from sqlmodel import Session, col, select

from benchfleet_coordinator.scheduling import queue
from benchfleet_coordinator.store import attempts, runs
from benchfleet_coordinator.store.github_tables import Delivery, Message, Trigger
from benchfleet_coordinator.store.tables import Agent, Attempt, Job, Repository, Result, Run, Token
from benchfleet_shared.states import State
from benchfleet_shared.v1 import control_pb2, verdicts_pb2
from benchfleet_shared.wire import enum_number


def token(row: Token) -> control_pb2.Token:
    return control_pb2.Token(
        id=row.id,
        name=row.name,
        role=enum_number(row.role, control_pb2.Role),
        repositories=row.repositories,
        created_at=_timestamp(row.created_at),
        revoked_at=_timestamp(row.revoked_at),
    )


def repository(row: Repository) -> control_pb2.Repository:
    return control_pb2.Repository(name=row.name, url=row.url, created_at=_timestamp(row.created_at))


def agent(session: Session, row: Agent, now: datetime) -> control_pb2.Agent:
    attempt = attempts.live_on(session, row.id)
    if not queue.is_online(row, now):
        state = control_pb2.AGENT_STATE_OFFLINE
    elif queue.in_service(row):
        state = control_pb2.AGENT_STATE_BUSY if attempt else control_pb2.AGENT_STATE_IDLE
    else:
        state = control_pb2.AGENT_STATE_DRAINING if attempt else control_pb2.AGENT_STATE_DRAINED
    return control_pb2.Agent(
        id=row.id,
        name=row.name,
        state=state,
        labels=row.hello.labels,
        hardware=row.hello.hardware,
        version=row.hello.version,
        repositories=row.repositories,
        share_machine=row.hello.share_machine,
        allow_untrusted=row.hello.allow_untrusted,
        run_id=session.get_one(Job, attempt.job_id).run_id if attempt else None,
        last_seen_at=_timestamp(row.last_seen_at),
    )


def run(session: Session, row: Run, now: datetime, *, findings: bool = True) -> control_pb2.Run:
    return control_pb2.Run(
        id=row.id,
        repository=session.get_one(Repository, row.repository_id).name,
        suite=row.suite,
        state=enum_number(row.state, control_pb2.State),
        head=control_pb2.Commit(sha=row.head_sha, ref=row.head_ref),
        base=control_pb2.Commit(sha=row.base_sha, ref=row.base_ref) if row.base_sha else None,
        trusted=row.trusted,
        inputs=row.inputs,
        submitted_by=row.submitted_by,
        created_at=_timestamp(row.created_at),
        finished_at=_timestamp(row.finished_at),
        caveats=row.caveats,
        trigger=_trigger(session.get(Trigger, row.id)),
        approved_by=row.approved_by,
        jobs=[_job(session, job, now, findings) for job in runs.jobs_of(session, row.id)],
    )


def delivery(row: Delivery) -> control_pb2.Delivery:
    return control_pb2.Delivery(
        id=row.id,
        event=row.event,
        repository=row.repository,
        received_at=_timestamp(row.received_at),
        pending=row.due_at is not None,
        outcome=row.outcome,
    )


def outbox_message(session: Session, row: Message) -> control_pb2.OutboxMessage:
    return control_pb2.OutboxMessage(
        repository=session.get_one(Repository, row.repository_id).name,
        post=row.post,
        subject=row.subject,
        wanted_at=_timestamp(row.wanted_at),
        tries=row.tries,
        error=row.error or "",
        given_up=row.due_at is None,
    )


def _trigger(row: Trigger | None) -> control_pb2.Trigger | None:
    if row is None:
        return None
    cause = enum_number(row.cause, control_pb2.Cause)
    return control_pb2.Trigger(cause=cause, pull_number=row.pull_number, command=row.command)


def _job(session: Session, row: Job, now: datetime, findings: bool) -> control_pb2.Job:
    tried = attempts.of_job(session, row.id)
    job = control_pb2.Job(
        id=row.id,
        cell=row.cell,
        state=enum_number(row.state, control_pb2.State),
        attempts=[_attempt(session, attempt) for attempt in tried],
        waiting=queue.explain_wait(session, row, now) if row.state == State.QUEUED else None,
        progress=tried[-1].progress if row.state == State.RUNNING else None,
        policy=row.plan.policy,
    )
    brief = select(col(Result.outcome), col(Result.gate), Result.rounds).where(
        Result.job_id == row.id
    )
    if not row.state.is_final or not (result := session.exec(brief).first()):
        return job
    outcome, gate, rounds = result
    job.stop_reason, job.mode = outcome.stop_reason, outcome.mode
    job.caveats.extend(outcome.caveats)
    job.gpus.extend(outcome.gpus)
    job.outputs.extend(outcome.outputs if findings else [])
    if outcome.HasField("failure"):
        job.failure.CopyFrom(outcome.failure)
    if findings and (comparison := session.get_one(Result, row.id).comparison):
        job.comparison.CopyFrom(comparison)
    elif rounds:
        job.comparison.rounds = rounds
        job.comparison.gate = enum_number(gate, verdicts_pb2.GateResult)
    return job


def _attempt(session: Session, row: Attempt) -> control_pb2.Attempt:
    return control_pb2.Attempt(
        number=row.number,
        agent=session.get_one(Agent, row.agent_id).name,
        hardware=row.hardware,
        seed=row.seed,
        started_at=_timestamp(row.started_at),
        finished_at=_timestamp(row.finished_at),
        lost_because=row.lost_because,
    )


def _timestamp(moment: datetime | None) -> Timestamp | None:
    if moment is None:
        return None
    message = Timestamp()
    message.FromDatetime(moment)
    return message
