"""Waiting for an event, but not for ever."""

import asyncio
import contextlib


async def wait_at_most(event: asyncio.Event, seconds: float | None) -> bool:
    """Before Python 3.12, asyncio.wait_for loses a cancellation that comes with the event."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
