"""Rows as the messages that clients read."""

from datetime import datetime

from google.protobuf.timestamp_pb2 import Timestamp
from sqlmodel import Session, col, select

from benchfleet_coordinator.history.recording import variant_names
from benchfleet_coordinator.scheduling import queue
from benchfleet_coordinator.store import attempts, publications, repositories, runs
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


def secret(row: Secret) -> control_pb2.Secret:
    return control_pb2.Secret(name=row.name, updated_at=_timestamp(row.updated_at))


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
    its_repository = session.get_one(Repository, row.repository_id)
    jobs = runs.jobs_of(session, row.id)
    collect = jobs[-1] if jobs[-1].collects else None
    return control_pb2.Run(
        id=row.id,
        repository=its_repository.name,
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
        jobs=[job(session, each, now, findings) for each in jobs if not each.collects],
        collect=job(session, collect, now, findings) if collect else None,
        branch=row.branch or "",
        publications=_publications(session, row, collect) if row.finished_at else [],
        commit_url=repositories.commit_url(its_repository),
    )


def _publications(session: Session, row: Run, collect: Job | None) -> list[control_pb2.Publication]:
    views = []
    for publication, _, message in publications.of_run(session, row.id):
        if message.due_at or (collect and not collect.state.is_final):
            state = control_pb2.PUBLICATION_STATE_PENDING
        elif message.error:
            state = control_pb2.PUBLICATION_STATE_GIVEN_UP
        else:
            state = control_pb2.PUBLICATION_STATE_PUBLISHED
        views.append(
            control_pb2.Publication(
                target=publication.target, state=state, error=message.error or ""
            )
        )
    return sorted(views, key=lambda view: view.target)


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
        subject=_publication_in_words(session, row)
        if row.post == OutboxKind.PUBLICATION
        else row.subject,
        wanted_at=_timestamp(row.wanted_at),
        tries=row.tries,
        error=row.error or "",
        given_up=row.due_at is None,
    )


def _publication_in_words(session: Session, message: OutboxMessage) -> str:
    return f"{session.get_one(Publication, message.subject).run_id} to {message.text}"


def _trigger(row: Trigger | None) -> control_pb2.Trigger | None:
    if row is None:
        return None
    cause = enum_number(row.cause, control_pb2.Cause)
    return control_pb2.Trigger(cause=cause, pull_number=row.pull_number, command=row.command)


def job(session: Session, row: Job, now: datetime, findings: bool = True) -> control_pb2.Job:
    tried, names = attempts.of_job(session, row.id), variant_names(row.plan)
    view = control_pb2.Job(
        id=row.id,
        cell=row.cell,
        state=enum_number(row.state, control_pb2.State),
        attempts=[_attempt(session, attempt) for attempt in tried],
        waiting=queue.explain_wait(session, row, now) if row.state == State.QUEUED else None,
        progress=tried[-1].progress if row.state == State.RUNNING else None,
        policy=row.plan.policy,
        base_name=names.get(Side.BASE, ""),
        head_name=names[Side.HEAD],
        selection=row.plan.benchmarks,
    )
    brief = select(col(Result.outcome), col(Result.gate), Result.rounds).where(
        Result.job_id == row.id
    )
    if not row.state.is_final or not (result := session.exec(brief).first()):
        return view
    outcome, gate, rounds = result
    view.stop_reason, view.mode, view.executor = outcome.stop_reason, outcome.mode, outcome.executor
    view.caveats.extend(outcome.caveats)
    if any(each.log_pruned for each in tried):
        view.caveats.append("The log has been pruned, as --keep-logs says.")
    if any(each.artifacts_pruned for each in tried):
        view.caveats.append("The artifacts have been pruned, as --keep-artifacts says.")
    view.gpus.extend(outcome.gpus)
    view.outputs.extend(outcome.outputs if findings else [])
    if outcome.HasField("failure"):
        view.failure.CopyFrom(outcome.failure)
    if findings and (comparison := session.get_one(Result, row.id).comparison):
        view.comparison.CopyFrom(comparison)
    elif rounds:
        view.comparison.rounds = rounds
        view.comparison.gate = enum_number(gate, verdicts_pb2.GateResult)
        view.comparison.unjudged = outcome.unjudged
    return view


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
