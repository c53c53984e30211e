"""Matching queued jobs with agents."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from benchfleet_coordinator.scheduling.requirements import AgentRequirements, Priority
from benchfleet_coordinator.store import agents, attempts, lifecycle, vault
from benchfleet_coordinator.store.runs import in_queue_order
from benchfleet_coordinator.store.tables.core import (
    Agent,
    Attempt,
    Job,
    Queue,
    Repository,
    Run,
    Secret,
)
from benchfleet_shared.model.plan import ExecutorKind

STARVATION_LIMIT = timedelta(hours=1)
"""A job gets the top priority once it, and its whole repository, have waited this long."""


# Built once, since building a statement takes longer than running it.
_FIRST_JOBS = select(in_queue_order(Job.id, Queue.id).limit(1).scalar_subquery()).select_from(Queue)
"""Each queue's first job, by one index look-up. With EXISTS, PostgreSQL may read every job."""
_WITH_CONTEXT = (
    select(Job, Run, Queue, Repository)
    .join_from(Job, Run)
    .join_from(Job, Queue)
    .join_from(Run, Repository)
    .where(col(Job.id).in_(bindparam("ids")))
)
_BUSY = (
    select(Attempt.agent_id, Run.repository_id, col(Attempt.hardware))
    .join_from(Attempt, Job)
    .join(Run)
    .where(attempts.LIVE)
)
_SERVING = (
    select(Agent.id, Agent.kind, col(Agent.link_id))
    .where(col(Agent.kind).in_(bindparam("kinds")), col(Agent.online_until) > bindparam("now"))
    .where(col(Agent.removed_at).is_(None), ~col(Agent.drained), ~col(Agent.leaving))
    .order_by(col(Agent.last_assigned_at), Agent.name)
)


@dataclass(frozen=True)
class Claim:
    """A job that has just been leased to an agent, with what the agent needs to run it."""

    job: Job
    attempt: Attempt
    executor: ExecutorKind | None
    secrets: Sequence[Secret]


@dataclass(frozen=True)
class _QueueHead:
    """The next job of a queue."""

    job: Job
    queue: Queue
    needs: AgentRequirements
    repository: Repository

    def rank(self, running: Mapping[str, int], now: datetime) -> tuple[object, ...]:
        """A sort key: by priority, then the repository with the fewest machines, then in turn."""
        assert self.job.ready_at
        served_at = self.repository.served_at or self.repository.created_at
        starves = now - max(served_at, self.job.ready_at) > STARVATION_LIMIT
        priority = Priority.AWAITED if starves else self.needs.priority
        machines = running.get(self.repository.id, 0)
        turn = self.repository.served_at is not None, served_at
        return priority, machines, turn, self.needs.priority, self.job.ready_at, self.job.position


def is_online(agent: Agent, now: datetime) -> bool:
    return agent.online_until is not None and agent.online_until > now


def in_service(agent: Agent) -> bool:
    """Whether the agent accepts jobs."""
    return not (agent.drained or agent.leaving or agent.hello.hardware.disk_fault)


def claim_jobs(
    session: Session, connections: Mapping[str, str], policy: lifecycle.LeasePolicy, now: datetime
) -> list[Claim]:
    """Lease jobs to the free agents that can take them.

    `connections` maps each idle agent that is connected to this coordinator to its stream's id.
    """
    if not (heads := _queue_heads(session)):
        return []
    kinds = {e.kind: e for e in agents.representatives(session, now) if _serves(e, now)}

    @cache
    def kinds_for(queue_id: str) -> set[str]:
        needs = AgentRequirements.of(session.get_one(Queue, queue_id))
        return {kind for kind, agent in kinds.items() if not needs.unmet_by(agent)}

    @cache
    def tried_by(job_id: str) -> set[str]:
        return {attempt.agent_id for attempt in attempts.of_job(session, job_id)}

    def wanted_kinds() -> set[str]:
        return set().union(*(kinds_for(head.queue.id) for head in heads))

    if not (wanted := wanted_kinds()):
        return []
    serving = session.exec(_SERVING, params={"kinds": list(wanted), "now": now}).all()
    live = session.exec(_BUSY).all()
    busy = {agent_id for agent_id, _, _ in live}
    running = Counter(repository_id for _, repository_id, _ in live)
    busy_machines = {hardware.machine_id for _, _, hardware in live}

    def job_for(agent: Agent, head: _QueueHead) -> _QueueHead | None:
        """The job of this queue that the agent may take, if any.

        An agent that has lost a job leaves it to one that has not, even to a busy one.
        """
        able = kinds_for(head.queue.id)
        if agent.kind not in able:
            return None
        tried = tried_by(head.job.id)
        if agent.id not in tried or all(e in tried for e, kind, _ in serving if kind in able):
            return head
        return _first_untried_by(session, agent, head.queue.id)

    claims: list[Claim] = []
    heads_are_stale = False
    for agent_id, kind, link_id in serving:
        if agent_id in busy or kind not in wanted or connections.get(agent_id) != link_id:
            continue
        agent = session.get_one(Agent, agent_id)
        machine = agent.hello.hardware.machine_id
        if machine in busy_machines and not agent.hello.share_machine:
            continue
        if heads_are_stale:
            heads = _queue_heads(session)
            wanted, heads_are_stale = wanted_kinds(), False
        suitable = [offered for each in heads if (offered := job_for(agent, each))]
        if not suitable:
            continue
        head = min(suitable, key=lambda each: each.rank(running, now))
        job = head.job
        attempt = lifecycle.start_attempt(session, job, agent, policy, now)
        head.queue.unmet_since = head.queue.unmet_until = None
        secrets = vault.named(session, head.repository.id, job.plan.secrets)
        claims.append(Claim(job, attempt, head.needs.executor_on(agent), secrets))
        busy_machines.add(machine)
        running[head.repository.id] += 1
        heads_are_stale = True
    return claims


def _serves(agent: Agent, now: datetime) -> bool:
    return is_online(agent, now) and in_service(agent)


def _queue_heads(session: Session) -> list[_QueueHead]:
    return _with_context(session, [e for e in session.exec(_FIRST_JOBS) if e])


def _first_untried_by(session: Session, agent: Agent, queue_id: str) -> _QueueHead | None:
    tried = select(Attempt.id).where(Attempt.job_id == Job.id, Attempt.agent_id == agent.id)
    ids = session.exec(in_queue_order(Job.id, queue_id).where(~tried.exists()).limit(1)).all()
    return next(iter(_with_context(session, ids)), None)


def _with_context(session: Session, ids: Sequence[str]) -> list[_QueueHead]:
    rows = session.exec(_WITH_CONTEXT, params={"ids": ids}) if ids else ()
    return [
        _QueueHead(job, queue, AgentRequirements.of(queue), repository)
        for job, _run, queue, repository in rows
    ]
