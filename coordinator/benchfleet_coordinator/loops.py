"""What the coordinator's endless loops share."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator
from datetime import timedelta

import structlog

from benchfleet_shared.errors import BenchfleetError, UnavailableError

log = structlog.get_logger()


@contextlib.contextmanager
def logging_failure(event: str, **fields: str) -> Iterator[None]:
    """Whatever goes wrong in a loop's turn, there is a next one."""
    try:
        yield
    except Exception as error:
        expected = isinstance(error, BenchfleetError | OSError)
        log.warning(event, **fields, cause=str(error), exc_info=not expected)


@contextlib.asynccontextmanager
async def surviving_failure() -> AsyncIterator[None]:
    """As `logging_failure`, for a loop that would otherwise try again at once."""
    with logging_failure("turn_failed"):
        yield
        return
    await asyncio.sleep(1)


def retry_delay(error: Exception, earlier_tries: int) -> timedelta:
    """An outage passes by itself, so we look often; a refusal needs somebody to act."""
    if isinstance(error, UnavailableError) and error.retry_after_seconds:
        return timedelta(seconds=error.retry_after_seconds)
    longest = 60 if isinstance(error, UnavailableError) else 900
    return timedelta(seconds=min(2 ** min(earlier_tries, 10), longest))
