"""Stores webhooks as they arrive, for the inbox to act on later."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass

from benchfleet_coordinator.forges.contract import Forge
from benchfleet_coordinator.store import deliveries
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.forge import WebhookDelivery

_QUIET_SECONDS = 0.04


@dataclass(eq=False)
class _Arrival:
    delivery: WebhookDelivery
    is_new: bool | None = None
    """None until it is stored."""


class WebhookReceiver:
    """The writer of verified webhooks to the database."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._arrivals: list[_Arrival] = []
        self._last_arrival_at = 0.0
        self._storing = asyncio.Lock()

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
        return await self._store(_Arrival(delivery))

    async def wait_until_quiet(self) -> None:
        """Wait up to a second for a gap between webhooks, so that a burst is answered first."""
        for _ in range(round(1 / _QUIET_SECONDS)):
            if time.monotonic() - self._last_arrival_at > _QUIET_SECONDS:
                return
            await asyncio.sleep(_QUIET_SECONDS)

    async def _store(self, arrival: _Arrival) -> bool:
        # Those that arrive during one transaction share the next, so a burst builds no backlog.
        self._arrivals.append(arrival)
        self._last_arrival_at = time.monotonic()
        try:
            async with self._storing:
                if arrival.is_new is None:
                    batch = [each for each in self._arrivals if each.is_new is None]
                    rows = [each.delivery for each in batch]
                    stored = await self._database.write(deliveries.receive, rows)
                    for each, is_new in zip(batch, stored, strict=True):
                        each.is_new = is_new
        finally:
            self._arrivals.remove(arrival)
        return bool(arrival.is_new)
