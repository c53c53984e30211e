"""The unfinished jobs, in lines that each wait for one thing.

Only the index of jobs is counted, and only the jobs on show are read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, func, select

from benchfleet_coordinator.scheduling.queue import explain_wait
from benchfleet_coordinator.scheduling.requirements import AgentRequirements
from benchfleet_coordinator.store import attempts
from benchfleet_coordinator.store.tables.core import Agent, Attempt, Job, Queue, Repository, Run
from benchfleet_shared.model.states import State

_QUEUED = col(Job.state) == State.QUEUED
_KINDS = {
    "ready": (_QUEUED, col(Job.ready_at).is_not(None)),
    "approval": (col(Job.state) == State.AWAITING_APPROVAL,),
    "cells": (_QUEUED, col(Job.ready_at).is_(None)),
}
_FRONT, _PAGE_SIZE = 10, 100


class Running(NamedTuple):
    job: Job
    run: Run
    attempt: Attempt
    repository: str
    agent: str


@dataclass(frozen=True)
class Line:
    key: str
    needs: AgentRequirements
    reason: str
    unmet: bool
    total: int
    skipped: int
    jobs: Sequence[tuple[Job, Run]]


def running(session: Session) -> list[Running]:
    query = select(Attempt, Agent.name).join(Agent).where(attempts.LIVE)
    found = []
    for attempt, agent in session.exec(query):
        job = session.get_one(Job, attempt.job_id)
        run = session.get_one(Run, job.run_id)
        repository = session.get_one(Repository, run.repository_id).name
        found.append(Running(job, run, attempt, repository, agent))
    return sorted(found, key=lambda each: each.attempt.started_at)


def lines(session: Session, only: str, page: int, now: datetime) -> list[Line]:
    """The front of each, those that are stuck first; or a page of the one whose key is `only`."""
    skipped, size = ((page - 1) * _PAGE_SIZE, _PAGE_SIZE) if only else (0, _FRONT)
    found = []
    for kind, conditions in _KINDS.items():
        count = select(func.count()).where(col(Job.queue_id) == Queue.id, *conditions)
        for queue, total in session.exec(select(Queue, count.scalar_subquery())).all():
            key = f"{queue.id}-{kind}"
            if total and only in ("", key):
                its = col(Job.queue_id) == queue.id, *conditions
                [(front, _)] = _jobs(session, its, 0, 1)
                reason, unmet = _reason(session, front, now)
                jobs = _jobs(session, its, skipped, size)
                found.append(
                    Line(key, AgentRequirements.of(queue), reason, unmet, total, skipped, jobs)
                )
    return sorted(found, key=lambda e: (not e.unmet, e.needs.repository, e.needs.priority))


def _jobs(
    session: Session, conditions: Sequence[ColumnElement[bool]], skipped: int, size: int
) -> list[tuple[Job, Run]]:
    query = select(Job).where(*conditions).order_by(col(Job.ready_at), col(Job.position))
    jobs = session.exec(query.offset(skipped).limit(size)).all()
    runs = session.exec(select(Run).where(col(Run.id).in_({job.run_id for job in jobs})))
    by_id = {run.id: run for run in runs}
    return [(job, by_id[job.run_id]) for job in jobs]


def _reason(session: Session, job: Job, now: datetime) -> tuple[str, bool]:
    if job.state == State.AWAITING_APPROVAL:
        return "waiting for approval; read the commit, then approve it on its run's page", False
    waiting = explain_wait(session, job, now)
    return waiting.reason, waiting.unmet
