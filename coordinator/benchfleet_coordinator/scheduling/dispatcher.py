"""Keeps the agents connected to this coordinator in step with the database."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from datetime import timedelta

import structlog

from benchfleet_coordinator.loops import surviving_failure
from benchfleet_coordinator.scheduling.queue import claim_jobs
from benchfleet_coordinator.settings import CoordinatorSettings
from benchfleet_coordinator.store import agents, attempts, lifecycle
from benchfleet_coordinator.store.database import (
    Database,
    DatabaseUnavailableError,
    now,
)
from benchfleet_coordinator.store.tables.core import Agent
from benchfleet_coordinator.store.vault import Vault
from benchfleet_coordinator.store.wakeups import FLEET
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.v1 import agent_pb2, jobs_pb2

log = structlog.get_logger()


@dataclass
class AgentConnection:
    """One agent's stream."""

    id: str
    agent_id: str
    attempt_ids: set[str]
    """What the agent holds and has not been told to stop."""
    heartbeat: agent_pb2.Heartbeat | None = None
    """The latest, until it has been recorded."""
    outbox: asyncio.Queue[agent_pb2.CoordinatorMessage | None] = field(
        default_factory=asyncio.Queue
    )
    """None ends the stream."""


class Dispatcher:
    def __init__(self, database: Database, vault: Vault, settings: CoordinatorSettings) -> None:
        self._vault = vault
        self._database = database
        self._settings = settings
        self._links: dict[str, AgentConnection] = {}
        self.lease_policy = lifecycle.LeasePolicy(
            timedelta(seconds=settings.lease_seconds), settings.max_attempts
        )

    @contextlib.asynccontextmanager
    async def attach(self, agent: Agent, hello: agent_pb2.Hello) -> AsyncIterator[AgentConnection]:
        link_id = await self._database.write(
            agents.connect, agent.id, hello, self.lease_policy, now()
        )
        if stale := self._links.get(agent.id):
            stale.outbox.put_nowait(None)
        link = self._links[agent.id] = AgentConnection(link_id, agent.id, set(hello.attempt_ids))
        self._database.wakeups.publish([FLEET])
        log.info("agent_connected", agent=agent.name)
        try:
            yield link
        finally:
            log.info("agent_disconnected", agent=agent.name)
            if self._links.get(agent.id) is link:
                del self._links[agent.id]
                await asyncio.shield(self._note_disconnected(link))

    async def dispatch_forever(self) -> None:
        with self._database.wakeups.subscribe(FLEET) as alarm:
            while True:
                await alarm.wait(self._settings.heartbeat_seconds)
                async with surviving_failure():
                    await self._stop_unwanted_attempts()
                    await self._assign_jobs()

    async def keep_leases_forever(self) -> None:
        """A lease runs out only over a time in which we were here to renew it.

        So a restart, a frozen machine or a database that was away costs no agent its job.
        """
        lease, tick = self._settings.lease_seconds, self._settings.heartbeat_seconds
        steady_since = renewed_at = time.monotonic()
        failing = False
        while True:
            await asyncio.sleep(tick)
            if failing and time.monotonic() - renewed_at > lease / 3:
                # Another coordinator may still have the database, and be about to end their leases.
                for link in self._links.values():
                    link.outbox.put_nowait(None)
            failing = True
            async with surviving_failure():
                await self._renew_leases()
                failing = False
                if time.monotonic() - renewed_at > lease / 2:
                    steady_since = time.monotonic()
                renewed_at = time.monotonic()
                if renewed_at - steady_since > lease:
                    await self._expire_leases()

    async def _note_disconnected(self, link: AgentConnection) -> None:
        with contextlib.suppress(DatabaseUnavailableError):  # Then its silence tells.
            await self._database.write(agents.note_disconnected, link.agent_id, link.id)

    async def _assign_jobs(self) -> None:
        links = {agent_id: link for agent_id, link in self._links.items() if not link.attempt_ids}
        ids = {agent_id: link.id for agent_id, link in links.items()}
        for claim in (
            await self._database.write(claim_jobs, ids, self.lease_policy, now()) if ids else ()
        ):
            attempt, link = claim.attempt, links[claim.attempt.agent_id]
            assignment = agent_pb2.Assignment(
                attempt_id=attempt.id,
                run_id=claim.job.run_id,
                plan=claim.job.plan,
                seed=attempt.seed,
                log_limit_bytes=self._settings.log_limit_bytes,
                has_fetch_token=self._settings.github is not None,
                executor=enum_number(claim.executor, jobs_pb2.Executor),
                secrets=self._vault.open(claim.secrets),
            )
            link.attempt_ids.add(attempt.id)
            link.outbox.put_nowait(agent_pb2.CoordinatorMessage(assignment=assignment))
            log.info("attempt_started", run=claim.job.run_id, attempt=attempt.id)

    async def _stop_unwanted_attempts(self) -> None:
        held = {each: link for link in self._links.values() for each in link.attempt_ids}
        if not held:
            return
        for attempt_id in held.keys() - await self._database.read(attempts.still_wanted, held):
            stop = agent_pb2.Stop(attempt_id=attempt_id)
            held[attempt_id].attempt_ids.remove(attempt_id)
            held[attempt_id].outbox.put_nowait(agent_pb2.CoordinatorMessage(stop=stop))

    async def _renew_leases(self) -> None:
        """One transaction for all heartbeats, however large the fleet."""
        held, links = {}, dict(self._links)
        for link in links.values():
            if link.heartbeat is not None:
                held[link.agent_id], link.heartbeat = link.heartbeat.attempt_ids, None
        # Even with none: it is how we know that other coordinators could renew theirs.
        newest = await self._database.write(
            agents.renew_leases, held, self.lease_policy.lease, now()
        )
        for agent_id, link_id in newest.items():
            # A hello from an abandoned stream reached another coordinator late. Until the agent
            # greets again, nobody would give it work.
            if link_id != links[agent_id].id:
                links[agent_id].outbox.put_nowait(None)

    async def _expire_leases(self) -> None:
        for attempt in await self._database.write(
            lifecycle.expire_leases, self.lease_policy, now()
        ):
            log.warning("lease_expired", attempt=attempt.id)
        await self._database.write(agents.remove_vanished, self.lease_policy, now())
