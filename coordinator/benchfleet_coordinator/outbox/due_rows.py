"""The loop that the outbox and the inbox share: take the first due row, try it, back off."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from typing import Protocol, TypeVar

import structlog

from benchfleet_coordinator.loops import retry_delay, surviving_failure
from benchfleet_coordinator.store.database import Database, now
from benchfleet_shared.errors import BenchfleetError

log = structlog.get_logger()
_IDLE_SECONDS = 60


class _DueRow(Protocol):
    due_at: datetime | None


RowT = TypeVar("RowT", bound=_DueRow)


async def work_when_due(
    database: Database,
    topic: str,
    first_due: Callable[[list[RowT]], Awaitable[RowT | None]],
    work: Callable[[RowT], Awaitable[None]],
    max_at_once: int = 1,
) -> None:
    """Call `work` on each row when it is due, forever. A change to the rows must wake `topic`.

    `first_due` is given the rows that are being worked on, and returns the soonest of the others.
    `work` must clear or postpone its row's `due_at`.
    """
    active: dict[int, RowT] = {}

    async def work_then_wake(row: RowT) -> None:
        async with surviving_failure():
            await work(row)
        del active[id(row)]
        subscription.wake()

    with database.wakeups.subscribe(topic) as subscription:
        async with asyncio.TaskGroup() as group:
            while True:
                async with surviving_failure():
                    row = None
                    if len(active) < max_at_once:
                        row = await first_due(list(active.values()))
                    if row is None or row.due_at is None:
                        await subscription.wait(_IDLE_SECONDS)
                    elif row.due_at > now():
                        await subscription.wait((row.due_at - now()).total_seconds())
                    else:
                        active[id(row)] = row
                        group.create_task(work_then_wake(row))


def back_off(event: str, error: Exception, earlier_tries: int, **fields: str) -> timedelta:
    """Log a failed try, and return how long to wait before the next."""
    is_a_bug = not isinstance(error, BenchfleetError)
    log.warning(event, **fields, cause=str(error), exc_info=is_a_bug)
    return retry_delay(error, earlier_tries)
