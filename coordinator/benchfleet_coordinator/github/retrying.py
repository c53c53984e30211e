"""When to try again."""

from datetime import timedelta

from benchfleet_coordinator.github.errors import GitHubUnavailableError
from benchfleet_shared.errors import UnavailableError


def wait_after(error: Exception, earlier_tries: int) -> timedelta:
    """An outage passes by itself, so we look often; a refusal needs somebody to act."""
    if isinstance(error, GitHubUnavailableError) and error.retry_after_seconds:
        return timedelta(seconds=error.retry_after_seconds)
    longest = 60 if isinstance(error, UnavailableError) else 900
    return timedelta(seconds=min(2 ** min(earlier_tries, 10), longest))
