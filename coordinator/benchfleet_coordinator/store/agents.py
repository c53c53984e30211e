"""Agents: joining, connecting, renewing leases, and removal."""

import copy
import itertools
import re
import secrets
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import bindparam
from sqlmodel import Session, col, func, or_, select, update

from benchfleet_coordinator.store import attempts, audit, lifecycle, tokens
from benchfleet_coordinator.store.columns import digest
from benchfleet_coordinator.store.tables.core import Agent, Attempt, Token
from benchfleet_coordinator.store.wakeups import FLEET, notify_on_commit
from benchfleet_shared.errors import InputError, NotFoundError
from benchfleet_shared.model.states import Role
from benchfleet_shared.text.suggest import did_you_mean
from benchfleet_shared.v1 import agent_pb2, jobs_pb2

_ONE_JOB_AGENT_EXPIRY = timedelta(hours=1)
_NOT_REMOVED = col(Agent.removed_at).is_(None)
_FIRST_NAMES = (
    select(func.min(Agent.name))
    .where(_NOT_REMOVED)
    .group_by(
        Agent.kind,
        col(Agent.online_until) > bindparam("now"),
        col(Agent.drained),
        col(Agent.leaving),
    )
)
_REPRESENTATIVES = (
    select(Agent)
    .where(_NOT_REMOVED, col(Agent.name).in_(_FIRST_NAMES.correlate(None)))
    .order_by(Agent.name)
)


class Link(NamedTuple):
    """One stream of an agent."""

    id: str
    agent_id: str
    agent_name: str


def join(session: Session, join_token: Token, name: str, credential: str, now: datetime) -> Agent:
    """Add an agent that holds `credential`. A name that is taken gets a number appended."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise InputError(
            f"{name!r} is not a valid agent name; use letters, digits, '.', '_' and '-'"
        )
    alike = or_(Agent.name == name, col(Agent.name).startswith(f"{name}-", autoescape=True))
    is_free = not session.exec(select(Agent.id).where(_NOT_REMOVED, Agent.name == name)).first()
    taken = set() if is_free else set(session.exec(select(Agent.name).where(_NOT_REMOVED, alike)))
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    name = next(each for each in names if each not in taken)
    agent = Agent(
        name=name,
        token_id=tokens.create(session, credential, Role.AGENT, name, now).id,
        repositories=join_token.repositories,
        hello=agent_pb2.Hello(),
        last_seen_at=now,
        last_assigned_at=now,
    )
    _describe(agent, agent.hello)
    session.add(agent)
    audit.record(session, f"token {join_token.id}", "add-agent", name, now)
    return agent


def by_credential(session: Session, credential: Token) -> Agent:
    """The agent that this token was issued to."""
    return session.exec(select(Agent).where(Agent.token_id == credential.id)).one()


def connect_all(
    session: Session,
    hellos: Sequence[tuple[str, agent_pb2.Hello]],
    policy: lifecycle.LeasePolicy,
    now: datetime,
) -> list[Link]:
    """Record that these agents have opened a stream each. They are given by their credentials' ids.

    A live attempt that an agent's hello does not list is lost.
    """
    query = select(Agent).where(col(Agent.token_id).in_([token_id for token_id, _ in hellos]))
    by_token = {agent.token_id: agent for agent in session.exec(query)}
    theirs = col(Attempt.agent_id).in_([agent.id for agent in by_token.values()])
    live = {e.agent_id: e for e in session.exec(select(Attempt).where(attempts.LIVE, theirs))}
    links = []
    for token_id, hello in hellos:
        agent = by_token[token_id]
        _describe(agent, hello)
        agent.leaving = hello.leaving
        agent.link_id = secrets.token_hex(6)
        agent.last_seen_at, agent.online_until = now, now + policy.lease
        links.append(Link(agent.link_id, agent.id, agent.name))
        if (attempt := live.get(agent.id)) and attempt.id in hello.attempt_ids:
            attempt.lease_expires_at = now + policy.lease
        elif attempt:
            because = f"{agent.name} reconnected without the job"
            lifecycle.lose_attempt(session, live.pop(agent.id), because, policy, now)
    notify_on_commit(session, FLEET)
    return links


def _describe(agent: Agent, hello: agent_pb2.Hello) -> None:
    """Store an agent's hello, with the digest of all that `AgentRequirements` reads of it."""
    gpus = [[e.model, e.memory_bytes, e.mig, bool(e.fault)] for e in hello.hardware.nvidia.gpus]
    offers = [sorted(each) for each in (hello.labels, hello.features, hello.executors)]
    is_full = bool(hello.hardware.disk_fault)
    agent.hello = hello
    agent.kind = digest([offers, gpus, hello.allow_untrusted, agent.repositories, is_full])


def rename_repository(session: Session, old: str, new: str) -> None:
    """Make the agents and the join tokens that are limited to a repository follow its name."""

    def renamed(names: list[str]) -> list[str]:
        return list(dict.fromkeys(new if each == old else each for each in names))

    for token in session.exec(select(Token).where(Token.role == Role.JOIN)).all():
        if old in token.repositories:
            token.repositories = renamed(token.repositories)
    for agent in listed(session):
        if old in agent.repositories:
            agent.repositories = renamed(agent.repositories)
            _describe(agent, agent.hello)
    notify_on_commit(session, FLEET)


def renew_leases(
    session: Session, held: Mapping[str, Collection[str]], lease: timedelta, now: datetime
) -> dict[str, str | None]:
    """Record that these agents are alive, and extend the leases of the attempts that they hold.

    `held` maps an agent's id to its attempts' ids. Returns the id of each agent's newest stream.
    """
    live = session.exec(select(Attempt.agent_id, Attempt.id).where(attempts.LIVE))
    renewed = [each for agent_id, each in live if each in held.get(agent_id, ())]
    links = session.exec(
        update(Agent)
        .where(col(Agent.id).in_(list(held)))
        .values(last_seen_at=now, online_until=now + lease)
        .returning(col(Agent.id), col(Agent.link_id))
    ).all()
    session.exec(
        update(Attempt).where(col(Attempt.id).in_(renewed)).values(lease_expires_at=now + lease)
    )
    return dict(links)


def note_hardware(session: Session, agent_id: str, hardware: jobs_pb2.Hardware) -> None:
    agent = session.get_one(Agent, agent_id)
    hello = copy.deepcopy(agent.hello)
    hello.hardware.CopyFrom(hardware)
    _describe(agent, hello)
    notify_on_commit(session, FLEET)


def note_leaving(session: Session, agent_id: str) -> None:
    session.get_one(Agent, agent_id).leaving = True
    notify_on_commit(session, FLEET)


def note_disconnected(session: Session, links: Sequence[Link]) -> Sequence[Link]:
    """Mark these streams' agents offline, except those that have opened a newer stream.

    An attempt keeps its lease, since its agent works on and may reconnect.
    """
    theirs = col(Agent.id).in_([link.agent_id for link in links])
    is_newest = col(Agent.link_id).in_([link.id for link in links])
    session.exec(update(Agent).where(theirs, is_newest).values(online_until=None))
    notify_on_commit(session, FLEET)
    return links


def representatives(session: Session, now: datetime) -> Sequence[Agent]:
    """One agent for each kind and state that the fleet has. However large, it has few."""
    return session.exec(_REPRESENTATIVES, params={"now": now}).all()


def names_of_kinds(
    session: Session, kinds: Collection[str], limit: int, online_at: datetime | None = None
) -> Sequence[str]:
    query = select(Agent.name).where(_NOT_REMOVED, col(Agent.kind).in_(kinds))
    if online_at:
        query = query.where(col(Agent.online_until) > online_at)
    return session.exec(query.order_by(Agent.name).limit(limit)).all()


def listed(session: Session) -> Sequence[Agent]:
    return session.exec(select(Agent).where(_NOT_REMOVED).order_by(Agent.name)).all()


def find(session: Session, key: str) -> Agent:
    """The agent with this name or id."""
    query = select(Agent).where(_NOT_REMOVED, or_(Agent.name == key, Agent.id == key))
    if agent := session.exec(query).first():
        return agent
    names = [each.name for each in listed(session)]
    remedy = did_you_mean(key, names, "see `benchctl agents list`")
    raise NotFoundError(f"no agent is named {key!r}; {remedy}")


def set_drained(session: Session, key: str, drained: bool) -> None:
    find(session, key).drained = drained
    notify_on_commit(session, FLEET)


def remove(session: Session, key: str, policy: lifecycle.LeasePolicy, now: datetime) -> None:
    """Remove the agent, revoke its credential, and give up its live attempt."""
    agent = find(session, key)
    agent.removed_at = now
    tokens.revoke(session, session.get_one(Token, agent.token_id), now)
    if attempt := attempts.live_on(session, agent.id):
        lifecycle.lose_attempt(session, attempt, f"{agent.name} was removed", policy, now)
    notify_on_commit(session, FLEET)


def remove_vanished(session: Session, policy: lifecycle.LeasePolicy, now: datetime) -> None:
    """Remove one-job agents that have long been silent, as they were killed before leaving."""
    silent = select(Agent).where(_NOT_REMOVED, Agent.last_seen_at < now - _ONE_JOB_AGENT_EXPIRY)
    for agent in session.exec(silent).all():
        if agent.hello.once:
            remove(session, agent.id, policy, now)
