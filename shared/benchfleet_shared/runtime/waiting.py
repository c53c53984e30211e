"""Waiting for an event with a timeout."""

import asyncio
import contextlib


async def wait_at_most(event: asyncio.Event, seconds: float | None) -> bool:
    """Wait for the event or the timeout, and return whether the event is set.

    It avoids asyncio.wait_for, which before Python 3.12 loses a cancellation that comes with the
    event.
    """
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
