"""A queued job's position, and why it has not started."""

from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session, col, func, select

from benchfleet_coordinator.scheduling.queue import in_service, is_online
from benchfleet_coordinator.scheduling.requirements import AgentRequirements
from benchfleet_coordinator.store import agents
from benchfleet_coordinator.store.runs import ready_in
from benchfleet_coordinator.store.tables.core import Agent, Job, Queue
from benchfleet_shared.v1 import control_pb2

_NAMES_SHOWN = 3


@dataclass
class _QueueFacts:
    """What one transaction has found out about a queue, since a list asks for many of its jobs."""

    queue: Queue
    unmet: str | None
    counted_to: datetime | None = None
    count: int = 0
    """How many jobs became ready before `counted_to`."""


def explain_wait(session: Session, job: Job, now: datetime) -> control_pb2.Waiting:
    if job.ready_at is None:
        return control_pb2.Waiting(reason="waiting for the cells to end")
    known: dict[str, _QueueFacts] = session.info.setdefault("queues", {})
    if job.queue_id not in known:
        queue = session.get_one(Queue, job.queue_id)
        known[job.queue_id] = _QueueFacts(queue, why_unmet(session, queue, now))
    facts = known[job.queue_id]
    position = 1 + _jobs_ready_before(session, facts, job.ready_at)
    if job.position:
        siblings = col(Job.ready_at) == job.ready_at, col(Job.position) < job.position
        position += session.exec(
            select(func.count()).where(ready_in(job.queue_id), *siblings)
        ).one()
    reason = facts.unmet or "waiting for a free machine"
    if facts.unmet and (end := fails_at(facts.queue, job.ready_at)):
        reason += f"; it fails at {end:%Y-%m-%d %H:%M} UTC if this lasts"
    return control_pb2.Waiting(position=position, reason=reason, unmet=bool(facts.unmet))


def fails_at(queue: Queue, ready_at: datetime) -> datetime | None:
    """When a job of this queue fails, if no agent that could take it has come by then."""
    if not (queue.unmet_since and queue.unmet_until):
        return None
    return max(queue.unmet_since, ready_at) + (queue.unmet_until - queue.unmet_since)


def _jobs_ready_before(session: Session, facts: _QueueFacts, moment: datetime) -> int:
    """Counting a long queue is slow, so this counts on from the last job that was asked about."""
    query = select(func.count()).where(ready_in(facts.queue.id))
    ready_at, last = col(Job.ready_at), facts.counted_to
    if last is None:
        facts.count = session.exec(query.where(ready_at < moment)).one()
    elif last != moment:
        between = ready_at >= min(last, moment), ready_at < max(last, moment)
        facts.count += session.exec(query.where(*between)).one() * (1 if last < moment else -1)
    facts.counted_to = moment
    return facts.count


def why_unmet(session: Session, queue: Queue, now: datetime) -> str | None:
    """Why no connected agent that is in service can take the queue's jobs; None if one can."""
    if "representatives" not in session.info:
        session.info["representatives"] = agents.representatives(session, now)
    joined: list[Agent] = session.info["representatives"]
    # What an agent can do is unknown until its first hello.
    fleet = [agent for agent in joined if agent.hello.ByteSize()]
    needs = AgentRequirements.of(queue)
    able = [agent for agent in fleet if not needs.unmet_by(agent)]
    online = [agent for agent in able if is_online(agent, now)]
    if any(map(in_service, online)):
        return None
    if not joined:
        return "no agent has joined; start benchfleet-agent with a join token"
    if not fleet:
        return f"{joined[0].name} has joined, but has not connected yet"
    if not able:
        nearest = min(fleet, key=lambda agent: len(needs.unmet_by(agent)))
        unmet = " and ".join(needs.unmet_by(nearest))
        return f"needs an agent that {unmet}; the nearest is {nearest.name}"
    kinds = {agent.kind for agent in able}
    found = agents.names_of_kinds(session, kinds, _NAMES_SHOWN + 1, now if online else None)
    names = ", ".join(found[:_NAMES_SHOWN]) + (", …" if len(found) > _NAMES_SHOWN else "")
    if not online:
        return f"every agent that can take it is offline ({names}); start one"
    if all(agent.hello.hardware.disk_fault for agent in online):
        return f"every agent that can take it is short of disk ({names}); make room there"
    return f"every agent that can take it is drained ({names}); see `benchctl agents resume`"
