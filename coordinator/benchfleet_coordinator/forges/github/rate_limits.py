"""Keeps our requests within GitHub's rate limits."""

import asyncio
import time
from collections import deque

import httpx

from benchfleet_coordinator.forges.errors import ForgeUnavailableError
from benchfleet_coordinator.forges.github.failures import (
    MAX_PAUSE_SECONDS,
    header_number,
    is_rate_limit,
)

# With one more a second, no minute holds more than the 80 writes that GitHub allows.
WRITE_BURST = 20
CREATIONS_AN_HOUR = 500
FIRST_BACKOFF_SECONDS = 60
# A limit that comes this long after the last one ended starts the backoff again.
BACKOFF_RESET_SECONDS = 300


class ApiClock:
    """The time and the sleep that the client uses, which tests replace."""

    def now(self) -> float:
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class _Pause:
    """A time for which GitHub has asked us to send nothing of some kind."""

    def __init__(self) -> None:
        self.until = 0.0
        self._backoff_seconds = FIRST_BACKOFF_SECONDS

    def extend(self, response: httpx.Response, now: float) -> None:
        paused = now < self.until  # Then this request was already on its way.
        if now > self.until + BACKOFF_RESET_SECONDS:
            self._backoff_seconds = FIRST_BACKOFF_SECONDS
        seconds = header_number(response, "Retry-After")
        reset = header_number(response, "X-RateLimit-Reset")
        if seconds is None and reset and _is_spent(response):
            seconds = reset - now
        if seconds is None and not paused:
            seconds = self._backoff_seconds
            self._backoff_seconds = min(2 * self._backoff_seconds, MAX_PAUSE_SECONDS)
        self.until = max(self.until, now + min(max(seconds or 0, 1), MAX_PAUSE_SECONDS))


class RateLimiter:
    """The limits of one account: the rate of its writes, and GitHub's requests to pause."""

    def __init__(self, clock: ApiClock, writes_per_second: float) -> None:
        self.writing = asyncio.Lock()
        """GitHub asks for one write at a time."""
        self._clock = clock
        self._spacing_seconds = 1 / writes_per_second
        self._refilled_at = 0.0
        self._created_at: deque[float] = deque(maxlen=CREATIONS_AN_HOUR)
        self._pause_of_all = _Pause()
        self._pause_of_writes = _Pause()

    async def wait_to_write(self, method: str) -> None:
        """Wait for a turn to write. This is a token bucket, kept as the time when it is full."""
        self.raise_if_paused(method)
        now = self._clock.now()
        creates = method == "POST"
        is_full = creates and len(self._created_at) == CREATIONS_AN_HOUR
        if is_full and (left := self._created_at[0] + 3600 - now) > 0:
            raise ForgeUnavailableError(
                f"GitHub allows {CREATIONS_AN_HOUR} new posts an hour; the next is in {left:.0f} s",
                left,
            )
        self._refilled_at = max(self._refilled_at, now) + self._spacing_seconds
        if (wait := self._refilled_at - now - WRITE_BURST * self._spacing_seconds) > 0:
            await self._clock.sleep(wait)
        if creates:
            self._created_at.append(self._clock.now())

    def raise_if_paused(self, method: str) -> None:
        until = max(self._pause_of_all.until, 0 if method == "GET" else self._pause_of_writes.until)
        if (left := until - self._clock.now()) > 0:
            raise ForgeUnavailableError(f"GitHub is rate-limiting us for {left:.0f} s more", left)

    def observe(self, response: httpx.Response) -> None:
        """If the response is a rate limit, start a pause and raise."""
        if is_rate_limit(response):
            method = response.request.method
            stops_all = method == "GET" or _is_spent(response)
            pause = self._pause_of_all if stops_all else self._pause_of_writes
            pause.extend(response, self._clock.now())
            self.raise_if_paused(method)


def _is_spent(response: httpx.Response) -> bool:
    """Whether the account has used up its requests of every kind for this hour."""
    return header_number(response, "X-RateLimit-Remaining") == 0
