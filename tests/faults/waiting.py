"""Waits that are bounded, and threads whose first failure ends them all."""

import asyncio
import threading
import time

from tests.support import waiting

DEADLINE_SECONDS = 120
"""Only a fleet that is stuck takes this long over one step."""


class StuckError(Exception):
    """A campaign did not get past one of its steps."""


async def eventually(awaitable, what):
    """The awaitable's result, or a failure that says what did not happen in time."""
    try:
        async with asyncio.timeout(waiting.limit_seconds):
            return await awaitable
    except TimeoutError:
        raise waiting.DeadlineError(what) from None


class ThreadGroup:
    """Threads whose waits all end as soon as one of the threads fails."""

    def __init__(self):
        self._failures = []
        self._cancelled = threading.Event()

    def until(self, what, condition):
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not (result := condition()):
            if time.monotonic() > deadline:
                raise StuckError(f"waited {DEADLINE_SECONDS} s for {what}")
            self.pause(0.05)
        return result

    def pause(self, seconds):
        if self._cancelled.wait(seconds):
            raise self._failures[0] if self._failures else StuckError("the campaign has ended")

    def start(self, work, *arguments):
        def guarded():
            try:
                work(*arguments)
            except Exception as error:
                self._failures.append(error)
                self.cancel()

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread

    def join(self, threads):
        """Wait for threads, and raise the first failure. Their own waits must have deadlines."""
        for thread in threads:
            thread.join()
        self.pause(0)

    def cancel(self):
        self._cancelled.set()
