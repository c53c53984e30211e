"""Matching queued jobs with agents."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from sqlalchemy import bindparam
from sqlmodel import Session, col, func, select

from benchfleet_coordinator.scheduling.requirements import AgentRequirements, Priority
from benchfleet_coordinator.store import agents, attempts, lifecycle, vault
from benchfleet_coordinator.store.runs import in_queue_order, ready_in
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
from benchfleet_shared.v1 import control_pb2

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
    select(Attempt.agent_id, Run.repository_id)
    .join_from(Attempt, Job)
    .join(Run)
    .where(attempts.LIVE)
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
    fleet = agents.listed(session)
    busy = dict(session.exec(_BUSY).all())
    running = Counter(busy.values())
    busy_machines = {agent.hello.hardware.machine_id for agent in fleet if agent.id in busy}
    serving = [agent for agent in fleet if is_online(agent, now) and in_service(agent)]

    @cache
    def tried_by(job_id: str) -> set[str]:
        return {attempt.agent_id for attempt in attempts.of_job(session, job_id)}

    def job_for(agent: Agent, head: _QueueHead) -> _QueueHead | None:
        """The job of this queue that the agent may take, if any.

        An agent that has lost a job leaves it to one that has not, even to a busy one.
        """
        needs = head.needs
        if needs.unmet_by(agent):
            return None
        tried = tried_by(head.job.id)
        if agent.id not in tried or all(e.id in tried or needs.unmet_by(e) for e in serving):
            return head
        return _first_untried_by(session, agent, head.job.queue_id)

    claims: list[Claim] = []
    heads_are_stale = False
    for agent in sorted(serving, key=lambda agent: agent.last_assigned_at):
        machine = agent.hello.hardware.machine_id
        if agent.id in busy or (machine in busy_machines and not agent.hello.share_machine):
            continue
        if connections.get(agent.id) != agent.link_id:
            continue
        if heads_are_stale:
            heads = _queue_heads(session)
            heads_are_stale = False
        suitable = [offered for each in heads if (offered := job_for(agent, each))]
        if not suitable:
            continue
        head = min(suitable, key=lambda each: each.rank(running, now))
        job = head.job
        attempt = lifecycle.start_attempt(session, job, agent, policy, now)
        secrets = vault.named(session, head.repository.id, job.plan.secrets)
        claims.append(Claim(job, attempt, head.needs.executor_on(agent), secrets))
        busy_machines.add(machine)
        running[head.repository.id] += 1
        heads_are_stale = True
    return claims


def _queue_heads(session: Session) -> list[_QueueHead]:
    return _with_context(session, [e for e in session.exec(_FIRST_JOBS) if e])


def _first_untried_by(session: Session, agent: Agent, queue_id: str) -> _QueueHead | None:
    tried = select(Attempt.id).where(Attempt.job_id == Job.id, Attempt.agent_id == agent.id)
    ids = session.exec(in_queue_order(Job.id, queue_id).where(~tried.exists()).limit(1)).all()
    return next(iter(_with_context(session, ids)), None)


def _with_context(session: Session, ids: Sequence[str]) -> list[_QueueHead]:
    rows = session.exec(_WITH_CONTEXT, params={"ids": ids}) if ids else ()
    return [
        _QueueHead(job, AgentRequirements.of(queue), repository)
        for job, _run, queue, repository in rows
    ]


def explain_wait(session: Session, job: Job, now: datetime) -> control_pb2.Waiting:
    """A queued job's position, and why it has not started."""
    if job.ready_at is None:
        return control_pb2.Waiting(reason="waiting for the cells to end")
    # Counting a long queue is slow, so jobs that joined it together share one count.
    known = session.info.setdefault("waits", {})
    if (job.queue_id, job.ready_at) not in known:
        known[job.queue_id, job.ready_at] = _wait_of_first(session, job, now)
    first: control_pb2.Waiting = known[job.queue_id, job.ready_at]
    siblings = ready_in(job.queue_id), Job.ready_at == job.ready_at, Job.position < job.position
    position = first.position + session.exec(select(func.count()).where(*siblings)).one()
    return control_pb2.Waiting(position=position, reason=first.reason, unmet=first.unmet)


def _wait_of_first(session: Session, job: Job, now: datetime) -> control_pb2.Waiting:
    """As `explain_wait`, for the first of the jobs that joined the queue together with `job`."""
    ahead = select(func.count()).where(ready_in(job.queue_id), col(Job.ready_at) < job.ready_at)
    waiting = control_pb2.Waiting(position=session.exec(ahead).one() + 1, unmet=True)
    needs = AgentRequirements.of(session.get_one(Queue, job.queue_id))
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
    elif all(agent.hello.hardware.disk_fault for agent in online):
        waiting.reason = (
            f"every agent that can take it is short of disk ({_names(online)}); make room there"
        )
    elif not any(map(in_service, online)):
        waiting.reason = (
            f"every agent that can take it is drained ({_names(online)}); "
            "see `benchctl agents resume`"
        )
    else:
        waiting.reason = "waiting for a free machine"
        waiting.unmet = False
    return waiting


def _names(fleet: list[Agent]) -> str:
    return ", ".join(agent.name for agent in fleet[:3]) + (", …" if len(fleet) > 3 else "")
