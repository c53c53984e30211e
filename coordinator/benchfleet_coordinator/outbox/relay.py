"""Hands the outbox's messages to their senders, until each gets through."""

from dataclasses import dataclass

from benchfleet_coordinator.outbox.contract import SenderTable
from benchfleet_coordinator.outbox.due_rows import back_off, work_when_due
from benchfleet_coordinator.store import outbox
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.outbox import OutboxKind, OutboxMessage
from benchfleet_coordinator.store.wakeups import OUTBOX

_PUBLICATIONS_AT_ONCE = 8
"""Each holds its files in memory."""
_OTHERS_AT_ONCE = 1000
"""A post that waits for its installation's rate limit must not keep another's from starting."""


@dataclass(frozen=True)
class OutboxRelay:
    """A loop that sends the kinds of message in its table, and leaves the rest.

    It sends one at a time for each repository, so that one repository's trouble delays no other.
    """

    database: Database
    senders: SenderTable

    async def deliver_forever(self) -> None:
        limit = _PUBLICATIONS_AT_ONCE if OutboxKind.PUBLICATION in self.senders else _OTHERS_AT_ONCE
        await work_when_due(self.database, OUTBOX, self._first_due, self.deliver, limit)

    async def deliver(self, message: OutboxMessage) -> None:
        """Try to send one message, and record its success or when to try again."""
        send = self.senders[message.post]
        await self.database.write(outbox.count_try, message)
        try:
            remote_id = await send(message)
        except Exception as error:
            # Even a bug in one sender must not stop the other messages.
            wait = back_off("post_delayed", error, message.tries, post=message.post)
            await self.database.write(outbox.retry_later, message, str(error), wait, now())
        else:
            await self.database.write(outbox.mark_delivered, message, remote_id)

    async def _first_due(self, active: list[OutboxMessage]) -> OutboxMessage | None:
        busy = {each.repository_id for each in active}
        return await self.database.read(outbox.first_due, list(self.senders), busy)
