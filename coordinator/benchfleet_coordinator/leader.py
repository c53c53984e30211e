"""The loops that only one of several coordinators runs at a time."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.outbox.relay import OutboxRelay
from benchfleet_coordinator.scheduling.scanner import RepositoryScanner
from benchfleet_coordinator.settings import CoordinatorSettings
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database
from benchfleet_coordinator.store.retention import Pruner
from benchfleet_coordinator.store.tables.outbox import OutboxKind, OutboxMessage
from benchfleet_coordinator.store.vault import Vault

if TYPE_CHECKING:
    from benchfleet_coordinator.forges.bridge import Bridge


@dataclass(frozen=True)
class LeaderTasks:
    settings: CoordinatorSettings
    database: Database
    blobs: Blobs
    vault: Vault
    mirrors: Mirrors
    bridge: Bridge | None

    async def carry_out(self) -> None:
        settings, database = self.settings, self.database
        kept = {True: settings.keep_logs_seconds, False: settings.keep_artifacts_seconds}
        loops = [
            # A courier of its own, so that a slow push delays no comment.
            OutboxRelay(database, [OutboxKind.PUBLICATION], self._publish).deliver_forever(),
            *(self.bridge.loops(self.mirrors) if self.bridge else []),
            *(
                Pruner(database, self.blobs, timedelta(seconds=seconds), logs).prune_forever()
                for logs, seconds in kept.items()
                if seconds
            ),
        ]
        if seconds := settings.scan_seconds:
            on_github = self.bridge.name_at if self.bridge else None
            loops.append(
                RepositoryScanner(
                    database, self.mirrors, timedelta(seconds=seconds), on_github
                ).scan_forever()
            )
        async with asyncio.TaskGroup() as group:
            for loop in loops:
                group.create_task(loop)

    async def _publish(self, message: OutboxMessage) -> None:
        from benchfleet_coordinator.publishing.publisher import Publisher

        tokens = self.bridge.access.token_for_publishing if self.bridge else None
        folder = self.settings.data_dir / "branches"
        publisher = Publisher(self.database, self.blobs, self.vault, self.mirrors, folder, tokens)
        await publisher.send(message)
