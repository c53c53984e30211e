"""Tokens with which git may read a private repository, or publish to one."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass
from urllib.parse import urlsplit

import structlog

from benchfleet_coordinator.forges.contract import ForgeRepository
from benchfleet_coordinator.forges.errors import ForgeRefusedError
from benchfleet_coordinator.forges.registry import ForgeRegistry
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_shared.errors import UnavailableError

log = structlog.get_logger()
_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class GitTokens:
    """The source of git passwords. Given None, git uses the machine's own credentials."""

    registry: ForgeRegistry

    async def for_agent(self, repository: Repository) -> str | None:
        """A read-only token, never the one that posts."""
        api = self._client(repository)
        return await self._unless_refused(api.agent_token(), repository) if api else None

    async def for_coordinator(self, repository: Repository) -> str | None:
        api = self._client(repository)
        try:
            return await self._unless_refused(api.fetch_token(), repository) if api else None
        except UnavailableError:
            return None  # A public repository can be fetched all the same.

    async def for_publishing(self, repository: Repository) -> str | None:
        api = self._client(repository)
        return await api.push_token() if api else None

    def _client(self, repository: Repository) -> ForgeRepository | None:
        """None unless git reaches the forge's own host over HTTP: a token goes nowhere else."""
        address = self.registry.address_of(repository.url)
        is_http = urlsplit(repository.url).scheme in ("http", "https")
        return address.client() if address and is_http else None

    async def _unless_refused(
        self, token: Awaitable[str | None], repository: Repository
    ) -> str | None:
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                return await token
        except TimeoutError as error:
            raise UnavailableError("the forge is slow to give a token; try again later") from error
        except ForgeRefusedError as error:
            log.warning("no_fetch_token", repository=repository.name, cause=str(error))
            return None
