"""Delivers some kinds of the outbox's messages, one at a time, until each gets through."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass

import structlog

from benchfleet_coordinator.loops import retry_delay, surviving_failure
from benchfleet_coordinator.store import outbox
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.outbox import OutboxKind, OutboxMessage
from benchfleet_coordinator.store.wakeups import OUTBOX
from benchfleet_shared.errors import BenchfleetError

log = structlog.get_logger()
_IDLE_SECONDS = 60


@dataclass(frozen=True)
class OutboxRelay:
    database: Database
    posts: Collection[OutboxKind]
    send: Callable[[OutboxMessage], Awaitable[int | None]]
    """Returns the other end's id of what was made, if it can be changed later."""

    async def deliver_forever(self) -> None:
        with self.database.wakeups.subscribe(OUTBOX) as alarm:
            while True:
                async with surviving_failure():
                    message = await self.database.read(outbox.first_due, self.posts)
                    due = message.due_at if message else None
                    if message and due and due <= now():
                        await self._deliver(message)
                    else:
                        await alarm.wait((due - now()).total_seconds() if due else _IDLE_SECONDS)

    async def _deliver(self, message: OutboxMessage) -> None:
        await self.database.write(outbox.count_try, message)
        try:
            remote_id = await self.send(message)
        except Exception as error:
            # A fault of ours included: one message must not stop the rest.
            expected = isinstance(error, BenchfleetError)
            log.warning("post_delayed", post=message.post, cause=str(error), exc_info=not expected)
            wait = retry_delay(error, message.tries)
            await self.database.write(outbox.retry_later, message, str(error), wait, now())
        else:
            await self.database.write(outbox.mark_delivered, message, remote_id)
