"""A clock that moves only when a test moves it."""

import asyncio
from datetime import timedelta

from benchfleet_coordinator.scheduling.clock import AsyncClock
from tests.faults.waiting import eventually


class ManualClock(AsyncClock):
    """A clock for one loop that sleeps between its turns."""

    def __init__(self, start):
        self._start = start
        self._seconds = 0
        self._sleeping = asyncio.Event()
        self._wake_at = None
        self._woken = None

    def now(self):
        return self._start + timedelta(seconds=self._seconds)

    def monotonic(self):
        return self._seconds

    async def sleep(self, seconds):
        self._wake_at = self._seconds + seconds
        self._woken = asyncio.Event()
        self._sleeping.set()
        await self._woken.wait()

    async def advance(self, seconds):
        """Run each turn that falls due in this time. Returns when the loop sleeps again."""
        end = self._seconds + seconds
        while True:
            await eventually(self._sleeping.wait(), "the loop to finish its turn")
            if self._wake_at > end:
                break
            self._seconds = self._wake_at
            self._sleeping.clear()
            self._woken.set()
        self._seconds = end
