"""Converts database rows into the protocol's messages. Nothing here redacts."""

from datetime import datetime

from google.protobuf.timestamp_pb2 import Timestamp
from sqlmodel import Session, col, select

from benchfleet_coordinator.history.recording import variant_names
from benchfleet_coordinator.scheduling import queue
from benchfleet_coordinator.scheduling.waiting import explain_wait
from benchfleet_coordinator.store import attempts, batches, repositories, runs
from benchfleet_coordinator.store.tables.batches import Batch
from benchfleet_coordinator.store.tables.core import (
    Agent,
    Attempt,
    AuditEntry,
    Job,
    Publication,
    Repository,
    Result,
    Run,
    Secret,
    Token,
)
from benchfleet_coordinator.store.tables.forge import WebhookDelivery
from benchfleet_coordinator.store.tables.outbox import OutboxKind, OutboxMessage
from benchfleet_coordinator.store.tables.triggers import Trigger
from benchfleet_coordinator.views import pruning
from benchfleet_coordinator.views.publications import publications_of
from benchfleet_shared.model.samples import Side
from benchfleet_shared.model.states import State
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.v1 import control_pb2, verdicts_pb2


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
    return control_pb2.Repository(
        name=row.name, url=row.url, created_at=_timestamp(row.created_at), public=row.public
    )


def secret(row: Secret, *, unreadable: bool = False) -> control_pb2.Secret:
    updated_at = _timestamp(row.updated_at)
    return control_pb2.Secret(name=row.name, updated_at=updated_at, unreadable=unreadable)


def audit_entry(row: AuditEntry) -> control_pb2.AuditEntry:
    return control_pb2.AuditEntry(
        id=row.id or 0, at=_timestamp(row.at), by=row.by, action=row.action, subject=row.subject
    )


def agent_state(row: Agent, busy: bool, now: datetime) -> control_pb2.AgentState.ValueType:
    if not queue.is_online(row, now):
        return control_pb2.AGENT_STATE_OFFLINE
    if row.hello.hardware.disk_fault and not busy:
        return control_pb2.AGENT_STATE_DISK_FULL
    if queue.in_service(row):
        return control_pb2.AGENT_STATE_BUSY if busy else control_pb2.AGENT_STATE_IDLE
    return control_pb2.AGENT_STATE_DRAINING if busy else control_pb2.AGENT_STATE_DRAINED


def agent(session: Session, row: Agent, now: datetime) -> control_pb2.Agent:
    attempt = attempts.live_on(session, row.id)
    return control_pb2.Agent(
        id=row.id,
        name=row.name,
        state=agent_state(row, attempt is not None, now),
        labels=row.hello.labels,
        hardware=row.hello.hardware,
        version=row.hello.version,
        repositories=row.repositories,
        share_machine=row.hello.share_machine,
        allow_untrusted=row.hello.allow_untrusted,
        executors=row.hello.executors,
        features=row.hello.features,
        run_id=session.get_one(Job, attempt.job_id).run_id if attempt else None,
        last_seen_at=_timestamp(row.last_seen_at),
    )


def run(session: Session, row: Run, now: datetime, *, findings: bool = True) -> control_pb2.Run:
    """Make a run's message. Without `findings`, its jobs have only a summary of their results."""
    repository_row = session.get_one(Repository, row.repository_id)
    commit_url = repositories.commit_url(repository_row)
    jobs = runs.jobs_of(session, row.id)
    collect = jobs[-1] if jobs[-1].collects else None
    # A job that ends before the request to cancel reaches it keeps its result.
    is_cancelled = row.state in (State.RUNNING, State.CANCELLED)
    return control_pb2.Run(
        id=row.id,
        repository=repository_row.name,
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
        jobs=[job(session, each, now, findings=findings) for each in jobs if not each.collects],
        collect=job(session, collect, now, findings=findings) if collect else None,
        branch=row.branch or "",
        publications=publications_of(session, row, collect, commit_url) if row.finished_at else [],
        commit_url=commit_url,
        batch_id=row.batch_id or "",
        subject=row.subject,
        bisections=batches.started_by(session, row.id) if row.new_commits else [],
        retry_of=row.retry_of or "",
        retries=runs.retries_of(session, row.id) if row.finished_at else [],
        cancelled_by=(row.cancelled_by or "") if is_cancelled else "",
    )


def batch(session: Session, row: Batch, now: datetime) -> control_pb2.Batch:
    repository_row = session.get_one(Repository, row.repository_id)
    made = batches.runs_of(session, row.id)
    return control_pb2.Batch(
        id=row.id,
        repository=repository_row.name,
        suite=row.suite,
        state=enum_number(row.state, control_pb2.State),
        submitted_by=row.submitted_by,
        created_at=_timestamp(row.created_at),
        finished_at=_timestamp(row.finished_at),
        runs=[run(session, each, now, findings=row.bisection is not None) for each in made],
        commit_url=repositories.commit_url(repository_row),
        bisection=row.bisection,
        backfill=row.backfill,
    )


def delivery(row: WebhookDelivery) -> control_pb2.Delivery:
    return control_pb2.Delivery(
        id=row.id,
        event=row.event,
        repository=row.repository,
        received_at=_timestamp(row.received_at),
        pending=row.due_at is not None,
        outcome=row.outcome,
    )


def outbox_message(session: Session, row: OutboxMessage) -> control_pb2.OutboxMessage:
    return control_pb2.OutboxMessage(
        repository=session.get_one(Repository, row.repository_id).name,
        post=row.post,
        subject=_outbox_subject(session, row),
        wanted_at=_timestamp(row.wanted_at),
        tries=row.tries,
        error=row.error or "",
        given_up=row.due_at is None,
    )


def _outbox_subject(session: Session, message: OutboxMessage) -> str:
    """Say what a message is about. A publication's own id would mean nothing to a reader."""
    if message.post != OutboxKind.PUBLICATION:
        return message.subject
    return f"{session.get_one(Publication, message.subject).run_id} to {message.text}"


def _trigger(row: Trigger | None) -> control_pb2.Trigger | None:
    if row is None:
        return None
    cause = enum_number(row.cause, control_pb2.Cause)
    return control_pb2.Trigger(cause=cause, pull_number=row.pull_number, command=row.command)


def job(session: Session, row: Job, now: datetime, *, findings: bool = True) -> control_pb2.Job:
    attempt_rows = attempts.of_job(session, row.id)
    side_names = variant_names(row.plan)
    message = control_pb2.Job(
        id=row.id,
        cell=row.cell,
        state=enum_number(row.state, control_pb2.State),
        attempts=[_attempt(session, each) for each in attempt_rows],
        waiting=explain_wait(session, row, now) if row.state == State.QUEUED else None,
        progress=attempt_rows[-1].progress if row.state == State.RUNNING else None,
        policy=row.plan.policy,
        base_name=side_names.get(Side.BASE, ""),
        head_name=side_names[Side.HEAD],
        selection=row.plan.benchmarks,
        cancelling=row.cancel_requested and row.state == State.RUNNING,
        log_pruned=pruning.describe_log(attempt_rows),
        artifacts_pruned=pruning.describe_artifacts(attempt_rows),
    )
    if row.state.is_final:
        _add_result(session, message, findings)
    for pruned in filter(None, (message.log_pruned, message.artifacts_pruned)):
        message.caveats.append(f"{pruned.capitalize()}.")
    return message


def _add_result(session: Session, message: control_pb2.Job, findings: bool) -> None:
    """Add a finished job's result to its message. A cancelled job has none."""
    # The comparison can be large, so it is read only if the findings are wanted.
    summary = select(col(Result.outcome), col(Result.gate), Result.rounds)
    result = session.exec(summary.where(Result.job_id == message.id)).first()
    if result is None:
        return
    outcome, gate, rounds = result
    message.stop_reason = outcome.stop_reason
    message.mode = outcome.mode
    message.executor = outcome.executor
    message.gpus.extend(outcome.gpus)
    message.interleaved_benchmarks.extend(outcome.interleaved_benchmarks)
    message.caveats.extend(outcome.caveats)
    if outcome.HasField("failure"):
        message.failure.CopyFrom(outcome.failure)
    if findings:
        message.outputs.extend(outcome.outputs)
        message.explanations.extend(outcome.explanations)
    if findings and (comparison := session.get_one(Result, message.id).comparison):
        message.comparison.CopyFrom(comparison)
    elif rounds:
        message.comparison.rounds = rounds
        message.comparison.gate = enum_number(gate, verdicts_pb2.GateResult)
        message.comparison.unjudged = outcome.unjudged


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
