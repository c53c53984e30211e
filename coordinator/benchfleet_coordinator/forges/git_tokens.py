"""Tokens with which git may read a private repository, or publish to one."""

import asyncio
from urllib.parse import urlsplit

import structlog

from benchfleet_coordinator.forges.errors import ForgeRefusedError
from benchfleet_coordinator.forges.github.api import GitHub
from benchfleet_coordinator.forges.github.credentials import Credentials, TokenCredentials
from benchfleet_coordinator.forges.registry import name_in_url
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_shared.errors import UnavailableError

log = structlog.get_logger()
_PATIENCE_SECONDS = 10


class Access:
    def __init__(self, github: GitHub, credentials: Credentials) -> None:
        self._github = github
        self._credentials = credentials

    async def token_for_agent(self, repository: Repository) -> str | None:
        """Read-only, and never the one that posts. Without one, git tries the machine's own."""
        if not (name := self._name(repository)):
            return None
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                return await self._github.repository(name).fetch_token()
        except TimeoutError as error:
            raise UnavailableError("GitHub is slow to give a token; try again later") from error
        except ForgeRefusedError as error:
            log.warning("no_fetch_token", repository=name, cause=str(error))
            return None

    async def token_for_coordinator(self, repository: Repository) -> str | None:
        if isinstance(self._credentials, TokenCredentials) and self._name(repository):
            return self._credentials.fetch_token or self._credentials.token
        try:
            return await self.token_for_agent(repository)
        except UnavailableError:
            return None  # A public repository can be fetched all the same.

    async def token_for_publishing(self, repository: Repository) -> str | None:
        name = self._name(repository)
        return await self._github.repository(name).push_token() if name else None

    def _name(self, repository: Repository) -> str | None:
        """A token goes only to GitHub's own host."""
        name = name_in_url(repository.url, self._github.web_host)
        is_http = urlsplit(repository.url).scheme in ("http", "https")
        return (repository.github_name or name) if name and is_http else None
