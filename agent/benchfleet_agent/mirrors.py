"""Fetches commits into the agent's git mirrors."""

import os
import time
from collections.abc import Sequence

from benchfleet_agent.errors import InterruptedAttemptError
from benchfleet_shared.git.command import Git, GitError, Mirror

_FETCH_RETRY_SECONDS = 2


def fetch(url: str, commits: Sequence[str], mirrors: Git, *, branches: bool = False) -> Mirror:
    """Fetch the commits that the mirror lacks. With `branches`, also update its branches."""
    mirror = Mirror(url, mirrors)

    def bring() -> None:
        if branches:
            mirror.update()
        mirror.ensure(commits)

    try:
        try:
            bring()
        except GitError:
            # Otherwise a brief outage would use up all the job's attempts within a second.
            time.sleep(_FETCH_RETRY_SECONDS)
            bring()
    except GitError as error:
        raise InterruptedAttemptError(
            f"cannot fetch from {url}: {error}; "
            "check that the commit is pushed and that the agent may read it"
        ) from error
    os.utime(mirror.path)  # The least recently used mirror is evicted first.
    return mirror
