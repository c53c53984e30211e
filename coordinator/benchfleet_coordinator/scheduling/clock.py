"""The dispatcher's source of time, which tests replace to pass hours in an instant."""

import asyncio
import time
from datetime import datetime

from benchfleet_coordinator.store import database


class AsyncClock:
    """The system's clocks, and sleeping on the event loop."""

    def now(self) -> datetime:
        return database.now()

    def monotonic(self) -> float:
        return time.monotonic()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


SYSTEM_CLOCK = AsyncClock()
