"""Keeps our requests within GitHub's rate limits."""

import asyncio
import time

import httpx

from benchfleet_coordinator.forges.errors import ForgeUnavailableError
from benchfleet_coordinator.forges.github.failures import (
    MAX_PAUSE_SECONDS,
    header_number,
    is_rate_limit,
)

# With one more a second, no minute holds more than the 80 writes that GitHub allows.
WRITE_BURST = 20
FIRST_BACKOFF_SECONDS = 60
# A limit that comes this long after the last one ended starts the backoff again.
BACKOFF_RESET_SECONDS = 300


class ApiClock:
    """The time and the sleep that the client uses, which tests replace."""

    def now(self) -> float:
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class RateLimiter:
    """The limiter of our own rate of writes, which also obeys GitHub's requests to pause."""

    def __init__(self, clock: ApiClock, writes_per_second: float) -> None:
        self._clock = clock
        self._spacing_seconds = 1 / writes_per_second
        self._refilled_at = 0.0
        self._paused_until = 0.0
        self._backoff_seconds = FIRST_BACKOFF_SECONDS

    async def wait_to_write(self) -> None:
        """Wait for a turn to write. This is a token bucket, kept as the time when it is full."""
        self.raise_if_paused()
        now = self._clock.now()
        self._refilled_at = max(self._refilled_at, now) + self._spacing_seconds
        if (wait := self._refilled_at - now - WRITE_BURST * self._spacing_seconds) > 0:
            await self._clock.sleep(wait)

    def raise_if_paused(self) -> None:
        if (left := self._paused_until - self._clock.now()) > 0:
            raise ForgeUnavailableError(f"GitHub is rate-limiting us for {left:.0f} s more", left)

    def observe(self, response: httpx.Response) -> None:
        """If the response is a rate limit, start a pause and raise."""
        if not is_rate_limit(response):
            return
        now = self._clock.now()
        paused = now < self._paused_until  # Then this request was already on its way.
        if now > self._paused_until + BACKOFF_RESET_SECONDS:
            self._backoff_seconds = FIRST_BACKOFF_SECONDS
        seconds = header_number(response, "Retry-After")
        reset = header_number(response, "X-RateLimit-Reset")
        if seconds is None and reset and header_number(response, "X-RateLimit-Remaining") == 0:
            seconds = reset - now
        if seconds is None and not paused:
            seconds = self._backoff_seconds
            self._backoff_seconds = min(2 * self._backoff_seconds, MAX_PAUSE_SECONDS)
        pause = min(max(seconds or 0, 1), MAX_PAUSE_SECONDS)
        self._paused_until = max(self._paused_until, now + pause)
        self.raise_if_paused()
