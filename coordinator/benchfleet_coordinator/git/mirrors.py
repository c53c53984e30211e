"""The coordinator's mirrors, from which it reads refs, suite files and merge bases."""

import asyncio
import math
import threading
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_shared.errors import UnavailableError
from benchfleet_shared.git.command import Git, GitError, SilentHostError, token_environment
from benchfleet_shared.git.mirror import Mirror
from benchfleet_shared.model.limits import GIT_SILENCE_SECONDS

T = TypeVar("T")
TokenSource = Callable[[Repository], Awaitable[str | None]]
IdentityCheck = Callable[[Repository], Awaitable[object]]
"""Raises if a URL may no longer lead to its repository. Returns something if it surely does."""
BranchSource = Callable[[Repository], Awaitable[Collection[str]]]
_HEAD_SECONDS = 300
"""How long a change of the default branch may go unnoticed, if the old one still exists."""


class FetchError(UnavailableError):
    """The coordinator could not fetch a repository."""

    def __init__(self, url: str, cause: GitError) -> None:
        remedy = (
            "check that host, or raise the coordinator's --git-timeout"
            if isinstance(cause, SilentHostError)
            else "check the URL, and that the coordinator may read it"
        )
        super().__init__(f"cannot fetch {url}: {cause}; {remedy}")


class _MirrorThread:
    """The thread that runs one mirror's git commands, so that a slow host delays no other."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1, "git")
        self.turn = asyncio.Lock()
        """Held from a fetch to the end of its reading, so that only what was checked is read."""
        self.confirmed: dict[str, object] = {}
        """For each repository's id, the branches as they were when its identity was confirmed."""
        self._fetch_began_at = -math.inf
        self._fetch_error: GitError | None = None
        self._head_read_at = time.monotonic()

    async def run(self, call: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._executor, call)

    def fetch_since(self, asked_at: float, mirror: Mirror) -> None:
        """Fetch, unless a fetch has begun since `asked_at`, whose outcome then stands for this one.

        So a burst of calls costs two fetches, and no call waits for a silent host more than twice.
        """
        if self._fetch_began_at < asked_at:
            self._fetch_began_at, self._fetch_error = time.monotonic(), GitError("it was stopped")
            try:
                mirror.update()
                if time.monotonic() - self._head_read_at > _HEAD_SECONDS:
                    mirror.update_head()
                    self._head_read_at = time.monotonic()
                self._fetch_error = None
            except GitError as error:
                self._fetch_error = error
        if self._fetch_error:
            raise FetchError(mirror.url, self._fetch_error) from self._fetch_error


class Mirrors:
    """The folder of git mirrors, with a thread for each repository's git commands."""

    def __init__(
        self,
        folder: Path,
        token_for: TokenSource | None,
        silence_seconds: float = GIT_SILENCE_SECONDS,
        check: IdentityCheck | None = None,
        dependabot_branches: BranchSource | None = None,
    ) -> None:
        self._folder = folder
        self._token_for = token_for
        self._silence_seconds = silence_seconds
        self._threads: defaultdict[str, _MirrorThread] = defaultdict(_MirrorThread)
        self._check = check
        self._dependabot_branches = dependabot_branches
        self._closed = threading.Event()

    async def read(self, repository: Repository, work: Callable[[GitRepository], T]) -> T:
        """Fetch the repository, check its identity, and then call `work` on it in a thread."""
        url = repository.url
        token = await self._token_for(repository) if self._token_for else None
        mirror = Mirror(url, self.git_in(self._folder, token_environment(url, token)))
        thread, asked_at = self._threads[url], time.monotonic()
        try:
            async with thread.turn:
                await thread.run(lambda: thread.fetch_since(asked_at, mirror))
                try:
                    return await self._check_and_read(repository, mirror, work)
                except GitError as error:
                    if isinstance(error, SilentHostError) or await thread.run(mirror.is_sound):
                        raise
                await thread.run(mirror.clone)
                return await self._check_and_read(repository, mirror, work)
        except GitError as error:
            raise FetchError(url, error) from error

    async def _check_and_read(
        self, repository: Repository, mirror: Mirror, work: Callable[[GitRepository], T]
    ) -> T:
        thread = self._threads[mirror.url]
        branches = await self._dependabot_branches(repository) if self._dependabot_branches else ()
        git = await thread.run(lambda: GitRepository(repository.name, mirror, branches))
        state = repository.github_id, git.tips(), git.default_branch()
        is_confirmed = thread.confirmed.get(repository.id) == state
        if self._check and not is_confirmed and await self._check(repository):
            thread.confirmed[repository.id] = state
        return await thread.run(lambda: work(git))

    def git_in(self, folder: Path, env: Mapping[str, str]) -> Git:
        """A runner of git commands that has this coordinator's limits, and stops with it."""
        return Git(
            folder,
            env,
            raise_if_cancelled=self._raise_if_closed,
            silence_seconds=self._silence_seconds,
        )

    def close(self) -> None:
        """Stop the git commands that are under way."""
        self._closed.set()

    def _raise_if_closed(self) -> None:
        if self._closed.is_set():
            raise UnavailableError("the coordinator is stopping; try again")
