"""Matching queued jobs with agents."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement
from sqlmodel import Session, and_, col, func, select

from benchfleet_coordinator.scheduling.requirements import Requirements
from benchfleet_coordinator.store import agents, attempts, lifecycle
from benchfleet_coordinator.store.tables import Agent, Attempt, Job, Queue
from benchfleet_shared.states import State
from benchfleet_shared.v1 import control_pb2


@dataclass(frozen=True)
class Claim:
    job: Job
    attempt: Attempt


def is_online(agent: Agent, now: datetime) -> bool:
    return agent.online_until is not None and agent.online_until > now


def in_service(agent: Agent) -> bool:
    return not (agent.drained or agent.leaving)


def claim_jobs(
    session: Session, connected: Collection[str], terms: lifecycle.Terms, now: datetime
) -> list[Claim]:
    """Lease the oldest jobs to those of the `connected` agents that are free and can take them."""
    fronts = {
        job.id: (job, Requirements.of(queue))
        for queue in session.exec(select(Queue).where(_has_jobs())).all()
        if (job := _front(session, queue.id))
    }
    if not fronts:
        return []
    fleet = agents.listed(session)
    busy = set(session.exec(select(Attempt.agent_id).where(attempts.LIVE)))
    busy_machines = {agent.hello.hardware.machine_id for agent in fleet if agent.id in busy}
    serving = [agent for agent in fleet if is_online(agent, now) and in_service(agent)]

    def suits(agent: Agent, job: Job, needs: Requirements) -> bool:
        """An agent that has lost the job leaves it to one that has not, even to a busy one."""
        if needs.unmet_by(agent):
            return False
        tried = {attempt.agent_id for attempt in attempts.of_job(session, job.id)}
        return agent.id not in tried or all(e.id in tried or needs.unmet_by(e) for e in serving)

    claims = []
    for agent in sorted(serving, key=lambda agent: agent.last_assigned_at):
        machine = agent.hello.hardware.machine_id
        if agent.id in busy or (machine in busy_machines and not agent.hello.share_machine):
            continue
        if agent.id not in connected:
            continue
        suitable = [job for job, needs in fronts.values() if suits(agent, job, needs)]
        if not suitable:
            continue
        job = min(suitable, key=lambda job: job.created_at)
        claims.append(Claim(job, lifecycle.start_attempt(session, job, agent, terms, now)))
        busy_machines.add(machine)
        _, needs = fronts.pop(job.id)
        if following := _front(session, job.queue_id):
            fronts[following.id] = following, needs
    return claims


def explain_wait(session: Session, job: Job, now: datetime) -> control_pb2.Waiting:
    ahead = select(func.count()).where(_queued_in(job.queue_id), Job.created_at < job.created_at)
    waiting = control_pb2.Waiting(position=session.exec(ahead).one() + 1, unmet=True)
    needs = Requirements.of(session.get_one(Queue, job.queue_id))
    fleet = agents.listed(session)
    able = [agent for agent in fleet if not needs.unmet_by(agent)]
    online = [agent for agent in able if is_online(agent, now)]
    if not fleet:
        waiting.reason = "no agent has joined; start benchfleet-agent with a join token"
    elif not able:
        nearest = min(fleet, key=lambda agent: len(needs.unmet_by(agent)))
        waiting.reason = (
            f"needs an agent that {' and '.join(needs.unmet_by(nearest))}; "
            f"the nearest is {nearest.name}"
        )
    elif not online:
        waiting.reason = f"every agent that can take it is offline ({_names(able)}); start one"
    elif not any(map(in_service, online)):
        waiting.reason = (
            f"every agent that can take it is drained ({_names(online)}); "
            "see `benchctl agents resume`"
        )
    else:
        waiting.reason, waiting.unmet = "waiting for a free machine", False
    return waiting


def _names(fleet: list[Agent]) -> str:
    return ", ".join(agent.name for agent in fleet[:3]) + (", …" if len(fleet) > 3 else "")


def _queued_in(queue_id: object) -> ColumnElement[bool]:
    return and_(col(Job.queue_id) == queue_id, col(Job.state) == State.QUEUED)


def _has_jobs() -> ColumnElement[bool]:
    return select(Job.id).where(_queued_in(Queue.id)).exists()


def _front(session: Session, queue_id: str) -> Job | None:
    query = select(Job).where(_queued_in(queue_id)).order_by(col(Job.created_at)).limit(1)
    return session.exec(query).first()
