"""Assigns jobs to the agents that are connected to this coordinator, and keeps their leases."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import structlog
from sqlmodel import Session

from benchfleet_coordinator.loops import surviving_failure
from benchfleet_coordinator.scheduling.clock import SYSTEM_CLOCK, AsyncClock
from benchfleet_coordinator.scheduling.queue import Claim, claim_jobs
from benchfleet_coordinator.settings import CoordinatorSettings
from benchfleet_coordinator.store import agents, attempts, lifecycle
from benchfleet_coordinator.store.database import (
    Database,
    DatabaseUnavailableError,
)
from benchfleet_coordinator.store.grouped_writes import GroupedWrites
from benchfleet_coordinator.store.vault import Vault
from benchfleet_coordinator.store.wakeups import FLEET
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.v1 import agent_pb2, jobs_pb2

log = structlog.get_logger()


@dataclass
class AgentConnection:
    """The state of one agent's open stream."""

    link: agents.Link
    attempt_ids: set[str]
    """The attempts that the agent holds and has not been told to stop."""
    heartbeat: agent_pb2.Heartbeat | None = None
    """The latest heartbeat, until it has been recorded."""
    outbox: asyncio.Queue[agent_pb2.CoordinatorMessage | None] = field(
        default_factory=asyncio.Queue
    )
    """Messages to send to the agent. None ends the stream."""


class Dispatcher:
    """The owner of this coordinator's agent connections, and of the two loops that serve them."""

    def __init__(
        self,
        database: Database,
        vault: Vault,
        settings: CoordinatorSettings,
        clock: AsyncClock = SYSTEM_CLOCK,
    ) -> None:
        self._clock = clock
        self._vault = vault
        self._database = database
        self._settings = settings
        self._connections: dict[str, AgentConnection] = {}
        self.lease_policy = lifecycle.LeasePolicy(
            timedelta(seconds=settings.lease_seconds), settings.max_attempts
        )
        # After a restart, the whole fleet connects within seconds.
        self._connects = GroupedWrites(database, self._connect_all)
        self._disconnects = GroupedWrites(database, agents.note_disconnected)

    @contextlib.asynccontextmanager
    async def attach(
        self, credential_id: str, hello: agent_pb2.Hello
    ) -> AsyncIterator[AgentConnection]:
        """Register an agent's stream until the block ends. Any older stream of it is ended."""
        link = await self._connects.write((credential_id, hello))
        if stale := self._connections.get(link.agent_id):
            stale.outbox.put_nowait(None)
        connection = AgentConnection(link, set(hello.attempt_ids))
        self._connections[link.agent_id] = connection
        self._database.wakeups.publish([FLEET])
        log.info("agent_connected", agent=link.agent_name)
        try:
            yield connection
        finally:
            log.info("agent_disconnected", agent=link.agent_name)
            if self._connections.get(link.agent_id) is connection:
                del self._connections[link.agent_id]
                # If this fails, the agent goes offline when its time is up.
                with contextlib.suppress(DatabaseUnavailableError):
                    await self._disconnects.write(link)

    def welcome(self, connection: AgentConnection, protocol: int) -> agent_pb2.Welcome:
        seconds = self._settings.heartbeat_seconds
        return agent_pb2.Welcome(
            protocol=protocol,
            name=connection.link.agent_name,
            heartbeat_seconds=seconds,
            # An idle agent has no lease to lose, and a large fleet is mostly idle agents.
            idle_heartbeat_seconds=2 * seconds,
        )

    async def dispatch_forever(self) -> None:
        """On each change in the fleet, stop cancelled attempts and give jobs to idle agents."""
        with self._database.wakeups.subscribe(FLEET) as subscription:
            while True:
                await subscription.wait(self._settings.heartbeat_seconds)
                async with surviving_failure(self._clock.sleep):
                    await self._dispatch()

    async def keep_leases_forever(self) -> None:
        """Renew the leases of agents that send heartbeats, and expire the others.

        Leases expire only after this coordinator has reached the database for a whole lease without
        a gap. So a restart, a frozen machine or a database outage costs no agent its job.
        """
        lease = self._settings.lease_seconds
        steady_since = renewed_at = self._clock.monotonic()
        failing = False
        while True:
            await self._clock.sleep(self._settings.heartbeat_seconds)
            if failing and self._clock.monotonic() - renewed_at > lease / 3:
                # Disconnect the agents, so that they find a coordinator that can reach the
                # database before it ends their leases.
                for connection in self._connections.values():
                    connection.outbox.put_nowait(None)
            failing = True
            async with surviving_failure(self._clock.sleep):
                await self._renew_leases()
                failing = False
                if self._clock.monotonic() - renewed_at > lease / 2:
                    steady_since = self._clock.monotonic()
                renewed_at = self._clock.monotonic()
                if renewed_at - steady_since > lease:
                    await self._expire_leases()

    def _connect_all(
        self, session: Session, hellos: Sequence[tuple[str, agent_pb2.Hello]]
    ) -> list[agents.Link]:
        return agents.connect_all(session, hellos, self.lease_policy, self._clock.now())

    async def _dispatch(self) -> None:
        """In one transaction, since the end of one job is most often the start of the next."""
        connections = dict(self._connections)
        held = {attempt: each for each in connections.values() for attempt in each.attempt_ids}

        def change(session: Session, now: datetime) -> tuple[set[str], list[Claim]]:
            wanted = attempts.still_wanted(session, held) if held else set()
            busy = {held[each].link.agent_id for each in wanted}
            idle = {key: each.link.id for key, each in connections.items() if key not in busy}
            return wanted, claim_jobs(session, idle, self.lease_policy, now) if idle else []

        if not connections:
            return
        wanted, claims = await self._database.write(change, self._clock.now())
        for attempt_id in held.keys() - wanted:
            stop = agent_pb2.Stop(attempt_id=attempt_id)
            held[attempt_id].attempt_ids.remove(attempt_id)
            held[attempt_id].outbox.put_nowait(agent_pb2.CoordinatorMessage(stop=stop))
        for claim in claims:
            self._assign(claim, connections[claim.attempt.agent_id])

    def _assign(self, claim: Claim, connection: AgentConnection) -> None:
        attempt = claim.attempt
        assignment = agent_pb2.Assignment(
            attempt_id=attempt.id,
            run_id=claim.job.run_id,
            plan=claim.job.plan,
            seed=attempt.seed,
            log_limit_bytes=self._settings.log_limit_bytes,
            has_fetch_token=self._settings.has_forge,
            executor=enum_number(claim.executor, jobs_pb2.Executor),
            secrets=self._vault.open(claim.secrets),
            accepts_fragments=True,
        )
        connection.attempt_ids.add(attempt.id)
        connection.outbox.put_nowait(agent_pb2.CoordinatorMessage(assignment=assignment))
        log.info("attempt_started", run=claim.job.run_id, attempt=attempt.id)

    async def _renew_leases(self) -> None:
        """Record all heartbeats in one transaction, however large the fleet."""
        held = {}
        connections = dict(self._connections)
        for connection in connections.values():
            if connection.heartbeat is not None:
                held[connection.link.agent_id] = connection.heartbeat.attempt_ids
                connection.heartbeat = None
        # Write even with no heartbeats: success shows that other coordinators could renew too.
        newest = await self._database.write(
            agents.renew_leases, held, self.lease_policy.lease, self._clock.now()
        )
        for agent_id, connection_id in newest.items():
            # A hello from an abandoned stream reached another coordinator late. The agent would
            # get no work until it connects again, so end its stream.
            if connection_id != connections[agent_id].link.id:
                connections[agent_id].outbox.put_nowait(None)

    async def _expire_leases(self) -> None:
        for attempt in await self._database.write(
            lifecycle.expire_leases, self.lease_policy, self._clock.now()
        ):
            log.warning("lease_expired", attempt=attempt.id)
        await self._database.write(agents.remove_vanished, self.lease_policy, self._clock.now())
