"""The coordinator's mirrors, from which it reads refs, suite files and merge bases."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from benchfleet_coordinator.scheduling.commits import History
from benchfleet_coordinator.store.tables import Repository
from benchfleet_shared.errors import UnavailableError
from benchfleet_shared.git import Git, GitError, Mirror, token_environment

T = TypeVar("T")
TokenSource = Callable[[Repository], Awaitable[str | None]]
_GIT_TIMEOUT_SECONDS = 900


class FetchError(UnavailableError):
    def __init__(self, url: str, cause: GitError) -> None:
        super().__init__(
            f"cannot fetch {url}: {cause}; check the URL, and that the coordinator may read it"
        )


class Mirrors:
    def __init__(self, folder: Path, token_for: TokenSource | None) -> None:
        self._folder = folder
        self._token_for = token_for
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    async def read(self, repository: Repository, work: Callable[[History], T]) -> T:
        """Fetch the repository, then do `work` in a thread."""
        url, lock = repository.url, self._locks[repository.url]
        token = await self._token_for(repository) if self._token_for else None
        git = Git(self._folder, token_environment(url, token), _GIT_TIMEOUT_SECONDS)

        def locked() -> T:
            # Held by the thread, which goes on even if the caller hangs up.
            with lock:
                return work(History(repository.name, Mirror(url, git)))

        try:
            return await asyncio.to_thread(locked)
        except GitError as error:
            raise FetchError(url, error) from error
