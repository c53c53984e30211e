"""Notices the agents that have gone away."""

import asyncio
from datetime import datetime, timedelta

from sqlmodel import Session, col, select

from benchfleet_coordinator.loops import surviving_failure
from benchfleet_coordinator.notifications.messages import Fact, News
from benchfleet_coordinator.store import notify_events, repositories
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Agent, Repository
from benchfleet_shared.suite.notifications import NotifyEvent

_LEASES_OF_SILENCE = 10
"""With the default lease this is five minutes, which is enough for a reboot."""


async def watch_forever(database: Database, lease: timedelta) -> None:
    """Enqueue an event whenever more agents are missing than before."""
    known: set[tuple[str, datetime]] = set()
    # Agents cannot be heard while no coordinator is up.
    await asyncio.sleep(_LEASES_OF_SILENCE * lease.total_seconds())
    while True:
        async with surviving_failure():
            found = await database.read(_missing, lease, now())
            missing = {(each.id, each.last_seen_at) for each in found}
            if missing - known:
                await database.write(_enqueue_for_all, now())
            known = missing
            await asyncio.sleep(lease.total_seconds())


def of_fleet(session: Session, repository: Repository, lease: timedelta, now: datetime) -> News:
    facts = [
        Fact(
            NotifyEvent.AGENT,
            each.id,
            each.last_seen_at.isoformat(),
            f"{each.name} was last heard at {each.last_seen_at:%Y-%m-%d %H:%M} UTC",
        )
        for each in _missing(session, lease, now)
        if repository.name in (each.repositories or [repository.name])
    ]
    remedy = "Start it again, or remove it with `benchctl agents remove`."
    return News(f"the fleet of {repository.name}", facts, remedy, "/agents")


def _missing(session: Session, lease: timedelta, now: datetime) -> list[Agent]:
    """Those that are drained, or were started for one job, are expected to go."""
    query = select(Agent).where(
        col(Agent.removed_at).is_(None),
        col(Agent.drained).is_(False),
        Agent.last_seen_at < now - _LEASES_OF_SILENCE * lease,
    )
    return [each for each in session.exec(query.order_by(Agent.name)) if not each.hello.once]


def _enqueue_for_all(session: Session, now: datetime) -> None:
    for repository in repositories.listed(session):
        notify_events.enqueue(session, repository.id, notify_events.EventSource.AGENTS, "", now)
