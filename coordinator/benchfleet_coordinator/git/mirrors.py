"""The coordinator's mirrors, from which it reads refs, suite files and merge bases."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_shared.errors import UnavailableError
from benchfleet_shared.git.command import Git, GitError, Mirror, token_environment

T = TypeVar("T")
TokenSource = Callable[[Repository], Awaitable[str | None]]
_GIT_TIMEOUT_SECONDS = 900


class FetchError(UnavailableError):
    """The coordinator could not fetch a repository."""

    def __init__(self, url: str, cause: GitError) -> None:
        super().__init__(
            f"cannot fetch {url}: {cause}; check the URL, and that the coordinator may read it"
        )


class Mirrors:
    """The folder of git mirrors, with a thread for each repository's git commands."""

    def __init__(self, folder: Path, token_for: TokenSource | None) -> None:
        self._folder = folder
        self._token_for = token_for
        # A thread per repository serializes its work, and a slow host delays no other repository.
        self._threads: defaultdict[str, ThreadPoolExecutor] = defaultdict(
            lambda: ThreadPoolExecutor(1, "git")
        )
        self._closed = False

    async def read(self, repository: Repository, work: Callable[[GitRepository], T]) -> T:
        """Fetch the repository, then call `work` on it in a thread."""
        url = repository.url
        token = await self._token_for(repository) if self._token_for else None
        git = Git(
            self._folder, token_environment(url, token), _GIT_TIMEOUT_SECONDS, self._raise_if_closed
        )
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._threads[url], lambda: work(GitRepository(repository.name, Mirror(url, git)))
            )
        except GitError as error:
            raise FetchError(url, error) from error

    def close(self) -> None:
        """Stop the git commands that are under way."""
        self._closed = True

    def _raise_if_closed(self) -> None:
        if self._closed:
            raise UnavailableError("the coordinator is stopping; try again")
