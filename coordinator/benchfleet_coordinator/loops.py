"""Error handling and back-off for the coordinator's endless loops."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from datetime import timedelta

import structlog

from benchfleet_shared.errors import BenchfleetError, UnavailableError

log = structlog.get_logger()


@contextlib.contextmanager
def logging_failure(event: str, **fields: str) -> Iterator[None]:
    """Log any error in the block as `event` and swallow it, so that the loop goes on."""
    try:
        yield
    except Exception as error:
        expected = isinstance(error, BenchfleetError | OSError)
        log.warning(event, **fields, cause=str(error), exc_info=not expected)


@contextlib.asynccontextmanager
async def surviving_failure(
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
) -> AsyncIterator[None]:
    """As `logging_failure`, but pause after an error, so that the loop does not spin."""
    with logging_failure("turn_failed"):
        yield
        return
    await sleep(1)


class TasksByKey:
    """Tasks of a group, at most one for each key, so that one key's delay holds up no other."""

    def __init__(self, group: asyncio.TaskGroup) -> None:
        self._group = group
        self._running: set[str] = set()

    def keys(self) -> set[str]:
        """The keys whose tasks are running now."""
        return set(self._running)

    def start(self, key: str, work: Callable[[], Awaitable[None]]) -> None:
        """Start `work`, unless this key's last task still runs. An error in it is only logged."""

        async def run() -> None:
            with logging_failure("turn_failed"):
                await work()
            self._running.remove(key)

        if key not in self._running:
            self._running.add(key)
            self._group.create_task(run())


def retry_delay(error: Exception, earlier_tries: int) -> timedelta:
    """How long to wait before trying again, doubling with each try.

    An outage ends by itself, so it is retried more often than a refusal, which somebody must fix.
    """
    if isinstance(error, UnavailableError) and error.retry_after_seconds:
        return timedelta(seconds=error.retry_after_seconds)
    longest = 60 if isinstance(error, UnavailableError) else 900
    return timedelta(seconds=min(2 ** min(earlier_tries, 10), longest))
