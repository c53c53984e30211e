"""The loops that only one of several coordinators runs at a time."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

from benchfleet_coordinator.batches.driver import BatchDriver
from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.history import summaries
from benchfleet_coordinator.notifications import agents
from benchfleet_coordinator.notifications.notifier import Notifier
from benchfleet_coordinator.outbox.contract import SenderTable
from benchfleet_coordinator.outbox.relay import OutboxRelay
from benchfleet_coordinator.scheduling import unmet
from benchfleet_coordinator.scheduling.scanner import RepositoryScanner
from benchfleet_coordinator.settings import CoordinatorSettings
from benchfleet_coordinator.store import stray_blobs
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database
from benchfleet_coordinator.store.retention import Pruner
from benchfleet_coordinator.store.tables.outbox import OutboxKind, OutboxMessage
from benchfleet_coordinator.store.vault import Vault

if TYPE_CHECKING:
    from benchfleet_coordinator.forges.bridge import Bridge

_LEASES_BEFORE_A_SWEEP = 10


@dataclass(frozen=True)
class LeaderTasks:
    """The leader's work: the outbox, batches, steps, forge events, pruning and schedules."""

    settings: CoordinatorSettings
    database: Database
    blobs: Blobs
    vault: Vault
    mirrors: Mirrors
    bridge: Bridge | None

    def sender_tables(self) -> list[SenderTable]:
        """The sender of each kind of outbox message.

        Each table gets a relay of its own, so that a slow publication delays no comment. With no
        forge set up, the messages for forges wait in the outbox.
        """
        notifier = Notifier(
            self.database, self.vault, self.mirrors, self._lease, self.settings.public_url
        )
        tables: list[SenderTable] = [{OutboxKind.PUBLICATION: self._publish}, notifier.by_kind()]
        if self.bridge:
            tables.append(self.bridge.senders)
        return tables

    async def run(self) -> None:
        """Run every loop until cancelled."""
        async with asyncio.TaskGroup() as group:
            for senders in self.sender_tables():
                group.create_task(OutboxRelay(self.database, senders).deliver_forever())
            driver = BatchDriver(self.database, self.mirrors)
            group.create_task(driver.advance_forever())
            group.create_task(driver.start_due_forever())
            group.create_task(agents.watch_forever(self.database, self._lease))
            group.create_task(summaries.update_forever(self.database))
            sweep_delay = _LEASES_BEFORE_A_SWEEP * self._lease
            group.create_task(stray_blobs.sweep_forever(self.database, self.blobs, sweep_delay))
            group.create_task(unmet.watch_forever(self.database, self.settings))
            if self.bridge:
                group.create_task(self.bridge.handle_events_forever(self.mirrors))
            if seconds := self.settings.keep_logs_seconds:
                group.create_task(self._prune_forever(seconds, logs=True))
            if seconds := self.settings.keep_artifacts_seconds:
                group.create_task(self._prune_forever(seconds, logs=False))
            if seconds := self.settings.scan_seconds:
                group.create_task(self._scan_forever(seconds))

    @property
    def _lease(self) -> timedelta:
        return timedelta(seconds=self.settings.lease_seconds)

    async def _prune_forever(self, seconds: float, logs: bool) -> None:
        await Pruner(self.database, self.blobs, timedelta(seconds=seconds), logs).prune_forever()

    async def _scan_forever(self, seconds: float) -> None:
        name_in_url = self.bridge.registry.name_in_url if self.bridge else None
        interval = timedelta(seconds=seconds)
        await RepositoryScanner(self.database, self.mirrors, interval, name_in_url).scan_forever()

    async def _publish(self, message: OutboxMessage) -> None:
        # Imported here: a coordinator that publishes nothing need not load the charts.
        from benchfleet_coordinator.publishing.publisher import Publisher

        tokens = self.bridge.token_for_publishing if self.bridge else None
        folder = self.settings.data_dir / "branches"
        publisher = Publisher(self.database, self.blobs, self.vault, self.mirrors, folder, tokens)
        await publisher.send(message)
