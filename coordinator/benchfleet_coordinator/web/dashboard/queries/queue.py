"""What the queue's page shows: running jobs, and waiting jobs grouped by what they wait for.

Jobs are counted from an index, and only those that are shown are read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, func, select

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.scheduling.requirements import AgentRequirements
from benchfleet_coordinator.scheduling.waiting import explain_wait
from benchfleet_coordinator.store import attempts
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Agent, Attempt, Job, Queue, Repository, Run
from benchfleet_shared.model.states import State

_QUEUED = col(Job.state) == State.QUEUED
# What a job can wait for. The keys are part of the page's URLs.
_WAIT_CONDITIONS = {
    "ready": (_QUEUED, col(Job.ready_at).is_not(None)),
    "approval": (col(Job.state) == State.AWAITING_APPROVAL,),
    "cells": (_QUEUED, col(Job.ready_at).is_(None)),
}
_PREVIEW_SIZE = 10
_PAGE_SIZE = 100


class RunningJobRow(NamedTuple):
    """A job that an agent is working on."""

    job: Job
    run: Run
    attempt: Attempt
    repository: str
    agent: str


@dataclass(frozen=True)
class WaitingGroup:
    """The jobs of one queue that wait for the same thing."""

    key: str
    requirements: AgentRequirements
    reason: str
    is_stuck: bool
    """No agent that is in service could take them."""
    total: int
    offset: int
    """How many of the group's jobs come before `jobs`."""
    jobs: Sequence[tuple[Job, Run]]


@dataclass(frozen=True)
class QueuePage:
    """The unfinished jobs of the whole fleet."""

    running: list[RunningJobRow]
    groups: list[WaitingGroup]


def queue_page(session: Session, actor: Actor, only_group: str, page: int) -> QueuePage:
    """Read the running jobs and the start of each group, or a page of the group `only_group`."""
    actor.require_token()
    running = [] if only_group else _running_jobs(session)
    return QueuePage(running, _waiting_groups(session, only_group, page))


def _running_jobs(session: Session) -> list[RunningJobRow]:
    query = select(Attempt, Agent.name).join(Agent).where(attempts.LIVE)
    rows = []
    for attempt, agent in session.exec(query):
        job = session.get_one(Job, attempt.job_id)
        run = session.get_one(Run, job.run_id)
        repository = session.get_one(Repository, run.repository_id).name
        rows.append(RunningJobRow(job, run, attempt, repository, agent))
    return sorted(rows, key=lambda row: row.attempt.started_at)


def _waiting_groups(session: Session, only_group: str, page: int) -> list[WaitingGroup]:
    offset = (page - 1) * _PAGE_SIZE if only_group else 0
    limit = _PAGE_SIZE if only_group else _PREVIEW_SIZE
    groups = []
    for kind, conditions in _WAIT_CONDITIONS.items():
        count = select(func.count()).where(col(Job.queue_id) == Queue.id, *conditions)
        for queue, total in session.exec(select(Queue, count.scalar_subquery())).all():
            key = f"{queue.id}-{kind}"
            if total and only_group in ("", key):
                in_group = col(Job.queue_id) == queue.id, *conditions
                [(first, _)] = _jobs(session, in_group, 0, 1)
                reason, is_stuck = _why_waiting(session, first)
                jobs = _jobs(session, in_group, offset, limit)
                needs = AgentRequirements.of(queue)
                groups.append(WaitingGroup(key, needs, reason, is_stuck, total, offset, jobs))
    return sorted(groups, key=_stuck_first)


def _stuck_first(group: WaitingGroup) -> tuple[bool, str, int]:
    return not group.is_stuck, group.requirements.repository, group.requirements.priority


def _jobs(
    session: Session, conditions: Sequence[ColumnElement[bool]], offset: int, limit: int
) -> list[tuple[Job, Run]]:
    query = select(Job).where(*conditions).order_by(col(Job.ready_at), col(Job.position))
    jobs = session.exec(query.offset(offset).limit(limit)).all()
    runs = session.exec(select(Run).where(col(Run.id).in_({job.run_id for job in jobs})))
    by_id = {run.id: run for run in runs}
    return [(job, by_id[job.run_id]) for job in jobs]


def _why_waiting(session: Session, job: Job) -> tuple[str, bool]:
    """Return what the job waits for, and whether it is stuck."""
    if job.state == State.AWAITING_APPROVAL:
        return "waiting for approval; read the commit, then approve it on its run's page", False
    waiting = explain_wait(session, job, now())
    return waiting.reason, waiting.unmet
