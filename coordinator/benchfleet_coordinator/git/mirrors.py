"""The coordinator's mirrors, from which it reads refs, suite files and merge bases."""

import asyncio
import copy
import math
import threading
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_shared.errors import UnavailableError
from benchfleet_shared.git.command import Git, GitError, SilentHostError, token_environment
from benchfleet_shared.git.mirror import Mirror
from benchfleet_shared.model.limits import GIT_SILENCE_SECONDS

T = TypeVar("T")
TokenSource = Callable[[Repository], Awaitable[str | None]]
IdentityCheck = Callable[[Repository], Coroutine[Any, Any, object]]
"""Raises if a URL may no longer lead to its repository. Returns something if it surely does."""
_CHECK_SECONDS = 60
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
        self.executor = ThreadPoolExecutor(1, "git")
        self.confirmed: dict[str, object] = {}
        """For each repository's id, the branches as they were when its identity was confirmed."""
        self._fetch_began_at = -math.inf
        self._fetch_error: GitError | None = None
        self._head_read_at = time.monotonic()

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
    ) -> None:
        self._folder = folder
        self._token_for = token_for
        self._silence_seconds = silence_seconds
        self._threads: defaultdict[str, _MirrorThread] = defaultdict(_MirrorThread)
        self._check = check
        self._closed = threading.Event()

    def unchecked(self) -> "Mirrors":
        """The same mirrors, for a caller that has other proof of the repository's identity."""
        view = copy.copy(self)
        view._check = None
        return view

    async def read(self, repository: Repository, work: Callable[[GitRepository], T]) -> T:
        """Fetch the repository, then call `work` on it in a thread."""
        url = repository.url
        token = await self._token_for(repository) if self._token_for else None
        mirror = Mirror(url, self.git_in(self._folder, token_environment(url, token)))
        thread, asked_at = self._threads[url], time.monotonic()
        loop = asyncio.get_running_loop()

        def checked() -> GitRepository:
            # After the fetch and in its thread, so that the check covers all that `work` will see.
            git = GitRepository(repository.name, mirror)
            state = repository.github_id, git.tips(), git.default_branch()
            if self._check and thread.confirmed.get(repository.id) != state:
                answer = asyncio.run_coroutine_threadsafe(self._check(repository), loop)
                if answer.result(_CHECK_SECONDS):
                    thread.confirmed[repository.id] = state
            return git

        def fetch_and_work() -> T:
            thread.fetch_since(asked_at, mirror)
            try:
                return work(checked())
            except GitError as error:
                if isinstance(error, SilentHostError) or mirror.is_sound():
                    raise
            mirror.clone()
            return work(checked())

        try:
            return await loop.run_in_executor(thread.executor, fetch_and_work)
        except GitError as error:
            raise FetchError(url, error) from error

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
