"""Stores webhooks as they arrive, for the inbox to act on later."""

import asyncio
import time
from collections.abc import Mapping

from benchfleet_coordinator.forges.contract import Forge
from benchfleet_coordinator.store import deliveries
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.grouped_writes import GroupedWrites
from benchfleet_coordinator.store.tables.forge import WebhookDelivery

_QUIET_SECONDS = 0.04


class WebhookReceiver:
    """The writer of verified webhooks to the database."""

    def __init__(self, database: Database) -> None:
        self._writes = GroupedWrites(database, deliveries.receive)
        self._last_arrival_at = 0.0

    async def receive(self, forge: Forge, headers: Mapping[str, str], body: bytes) -> bool:
        """Verify and store a request. Returns whether its event is new."""
        webhook = forge.accept_webhook(headers, body)
        delivery = WebhookDelivery(
            id=forge.delivery_prefix + webhook.id[:100],
            event=webhook.event[:100],
            repository=webhook.repository[:200],
            payload=webhook.payload,
            received_at=now(),
            due_at=now(),
        )
        self._last_arrival_at = time.monotonic()
        return await self._writes.write(delivery)

    async def wait_until_quiet(self) -> None:
        """Wait up to a second for a gap between webhooks, so that a burst is answered first."""
        for _ in range(round(1 / _QUIET_SECONDS)):
            if time.monotonic() - self._last_arrival_at > _QUIET_SECONDS:
                return
            await asyncio.sleep(_QUIET_SECONDS)
