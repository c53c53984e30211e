"""Agents: joining, connecting, renewing leases, and removal."""

import copy
import itertools
import re
import secrets
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta

from sqlmodel import Session, col, or_, select, update

from benchfleet_coordinator.store import attempts, audit, lifecycle, tokens
from benchfleet_coordinator.store.tables.core import Agent, Attempt, Token
from benchfleet_coordinator.store.wakeups import FLEET, notify_on_commit
from benchfleet_shared.errors import InputError, NotFoundError
from benchfleet_shared.model.states import Role
from benchfleet_shared.text.suggest import did_you_mean
from benchfleet_shared.v1 import agent_pb2, jobs_pb2

_ONE_JOB_AGENT_EXPIRY = timedelta(hours=1)
_NOT_REMOVED = col(Agent.removed_at).is_(None)


def join(session: Session, join_token: Token, name: str, credential: str, now: datetime) -> Agent:
    """Add an agent that holds `credential`. A name that is taken gets a number appended."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise InputError(
            f"{name!r} is not a valid agent name; use letters, digits, '.', '_' and '-'"
        )
    taken = set(
        session.exec(select(Agent.name).where(_NOT_REMOVED, col(Agent.name).startswith(name)))
    )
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
    session.add(agent)
    audit.record(session, f"token {join_token.id}", "add-agent", name, now)
    return agent


def by_credential(session: Session, credential: Token) -> Agent:
    """The agent that this token was issued to."""
    return session.exec(select(Agent).where(Agent.token_id == credential.id)).one()


def connect(
    session: Session,
    agent_id: str,
    hello: agent_pb2.Hello,
    policy: lifecycle.LeasePolicy,
    now: datetime,
) -> str:
    """Record that the agent has opened a stream, and return the stream's new id.

    A live attempt that its hello does not list is lost.
    """
    agent = session.get_one(Agent, agent_id)
    link_id = secrets.token_hex(6)
    agent.hello = hello
    agent.leaving = hello.leaving
    agent.link_id = link_id
    attempt = attempts.live_on(session, agent_id)
    if attempt and attempt.id not in hello.attempt_ids:
        lifecycle.lose_attempt(
            session, attempt, f"{agent.name} reconnected without the job", policy, now
        )
    renew_leases(session, {agent_id: hello.attempt_ids}, policy.lease, now)
    notify_on_commit(session, FLEET)
    return link_id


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
    agent.hello = hello
    notify_on_commit(session, FLEET)


def note_leaving(session: Session, agent_id: str) -> None:
    session.get_one(Agent, agent_id).leaving = True
    notify_on_commit(session, FLEET)


def note_disconnected(session: Session, agent_id: str, link_id: str) -> None:
    """Mark the agent offline, unless it has opened a newer stream.

    Its attempt keeps its lease, since the agent works on and may reconnect.
    """
    agent = session.get_one(Agent, agent_id)
    if agent.link_id == link_id:
        agent.online_until = None
        notify_on_commit(session, FLEET)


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
