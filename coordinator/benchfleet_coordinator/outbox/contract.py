"""What a sender must do. tests/coordinator/outbox/test_contract.py holds each kind's to it."""

from collections.abc import Awaitable, Callable, Mapping

from benchfleet_coordinator.store.tables.outbox import OutboxKind, OutboxMessage

Sender = Callable[[OutboxMessage], Awaitable[int | None]]
"""Renders one message from the database as it is now, and sends it.

It returns the other system's id of what it created, if it has a use for that; the next send of the
same message finds it in `remote_id`. It raises to have the message tried again later.

Sending a message twice must create nothing twice. When `tries` is above zero, an earlier try may
have taken effect, so the sender looks for its result before creating anything. A notification
cannot be looked for, so a crash just after sending one repeats it.
"""

SenderTable = Mapping[OutboxKind, Sender]
