"""Sends a publication of the outbox to its branch, or to the Hub."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import structlog

from benchfleet_coordinator.git.mirrors import Mirrors, TokenSource
from benchfleet_coordinator.publishing import branch, changes, contents, hub
from benchfleet_coordinator.publishing.site import CHART_FILES
from benchfleet_coordinator.store import lifecycle
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Chunk, Run
from benchfleet_coordinator.store.tables.outbox import OutboxMessage
from benchfleet_coordinator.store.vault import Vault, named
from benchfleet_shared.errors import InputError
from benchfleet_shared.git.command import token_environment

log = structlog.get_logger()
HUB_FOLDER = "media/benchfleet"


@dataclass(frozen=True)
class Publisher:
    """The outbox's sender of publications."""

    database: Database
    blobs: Blobs
    vault: Vault
    mirrors: Mirrors
    folder: Path
    """For disposable copies of the branches."""
    token_for: TokenSource | None

    async def send(self, message: OutboxMessage) -> None:
        content = await self.database.read(contents.load, message.subject, now())
        if content.run.branch and len(content.published) > 1:
            content = await self.mirrors.read(content.repository, content.in_order_of)
        commit = await (self._to_branch if content.destination.branch else self._to_hub)(content)
        log.info(
            "published", run=content.run.id, to=content.destination.target, commit=commit or "none"
        )

    async def _to_branch(self, content: contents.PublicationContent) -> str | None:
        destination = content.destination
        url = content.repository.url
        assert destination.branch
        job_files = await self.database.read(contents.job_files, content)
        files = await self._read({**job_files.artifacts, **job_files.collected})
        change = changes.of_own_files(content, job_files, files)
        if destination.site:
            pages = await self.database.read(contents.suite_pages, content, now())
            branches = await self.database.read(contents.branch_names, content)
            change = await asyncio.to_thread(changes.with_site, change, content, pages, branches)
        token = await self.token_for(content.repository) if self.token_for else None
        git = self.mirrors.git_in(self.folder, token_environment(url, token))
        try:
            return await asyncio.to_thread(branch.push_files, git, url, destination.branch, change)
        except branch.OutdatedError:
            await self.database.write(
                lambda s: lifecycle.collect_again(s, s.get_one(Run, content.run.id), now())
            )
            return None

    async def _to_hub(self, content: contents.PublicationContent) -> str | None:
        destination = content.destination
        repository = content.repository
        assert destination.hub
        if not await self.database.read(contents.has_newest_figures, content):
            return None
        sealed = await self.database.read(named, repository.id, [destination.secret])
        token = self.vault.open(sealed).get(destination.secret)
        if token is None:
            raise InputError(
                f"the secret {destination.secret} is not set; give it a token that may write to "
                f"{destination.hub}, with "
                f"`benchctl secrets set {repository.name} {destination.secret}`"
            )
        trends = await self.database.read(contents.run_trends, content)
        files, section = await asyncio.to_thread(contents.card, content, trends, HUB_FOLDER)
        return await asyncio.to_thread(
            hub.upload,
            destination.hub,
            destination.type,
            token.strip(),
            files,
            section,
            content.message,
            obsolete=[f"{HUB_FOLDER}/{name}" for name in CHART_FILES],
        )

    async def _read(self, files: Mapping[str, Sequence[Chunk]]) -> dict[str, bytes]:
        return {
            path: b"".join([await self.blobs.get(chunk.blob_key) for chunk in chunks])
            for path, chunks in files.items()
        }
