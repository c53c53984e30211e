"""Sends a publication of the outbox to its branch, or to the Hub."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import structlog

from benchfleet_coordinator.git.mirrors import Mirrors, TokenSource
from benchfleet_coordinator.publishing import branch, contents, hub
from benchfleet_coordinator.store import lifecycle
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Chunk, Run
from benchfleet_coordinator.store.tables.outbox import OutboxMessage
from benchfleet_coordinator.store.vault import Vault, named
from benchfleet_shared.errors import InputError
from benchfleet_shared.git.command import Git, token_environment

log = structlog.get_logger()
HUB_FOLDER = "media/benchfleet"
_GIT_TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Publisher:
    database: Database
    blobs: Blobs
    vault: Vault
    mirrors: Mirrors
    folder: Path
    """For disposable copies of the branches."""
    token_for: TokenSource | None

    async def send(self, message: OutboxMessage) -> None:
        parcel = await self.database.read(contents.parcel, message.subject, now())
        if parcel.run.branch and parcel.published[1:]:
            parcel = await self.mirrors.read(parcel.repository, parcel.in_order_of)
        commit = await (self._to_branch if parcel.wanted.branch else self._to_hub)(parcel)
        log.info("published", run=parcel.run.id, to=parcel.wanted.target, commit=commit or "none")

    async def _to_branch(self, parcel: contents.Parcel) -> str | None:
        wanted, url = parcel.wanted, parcel.repository.url
        assert wanted.branch
        own = await self.database.read(contents.own_files, parcel)
        files = await self._read({**own.artifacts, **own.collected})
        if wanted.site:
            pages = await self.database.read(contents.suite_pages, parcel, now())
            files = await asyncio.to_thread(contents.site, parcel, pages) | files
        change = branch.Change(
            files,
            parcel.message,
            wanted.author,
            wanted.signoff,
            derived=own.collected,
            derived_from=own.collected_from,
            only_new=own.overtaken,
        )
        token = await self.token_for(parcel.repository) if self.token_for else None
        git = Git(self.folder, token_environment(url, token), _GIT_TIMEOUT_SECONDS)
        try:
            return await asyncio.to_thread(branch.push_files, git, url, wanted.branch, change)
        except branch.OutdatedError:
            await self.database.write(
                lambda s: lifecycle.collect_again(s, s.get_one(Run, parcel.run.id), now())
            )
            return None

    async def _to_hub(self, parcel: contents.Parcel) -> str | None:
        wanted, repository = parcel.wanted, parcel.repository
        assert wanted.hub
        if not await self.database.read(contents.has_newest_figures, parcel):
            return None
        sealed = await self.database.read(named, repository.id, [wanted.secret])
        token = self.vault.open(sealed).get(wanted.secret)
        if token is None:
            raise InputError(
                f"the secret {wanted.secret} is not set; give it a token that may write to "
                f"{wanted.hub}, with `benchctl secrets set {repository.name} {wanted.secret}`"
            )
        trends = await self.database.read(contents.own_trends, parcel)
        files, section = await asyncio.to_thread(contents.card, parcel, trends, HUB_FOLDER)
        return await asyncio.to_thread(
            hub.upload, wanted.hub, wanted.type, token.strip(), files, section, parcel.message
        )

    async def _read(self, files: Mapping[str, Sequence[Chunk]]) -> dict[str, bytes]:
        return {
            path: b"".join([await self.blobs.get(chunk.blob_key) for chunk in chunks])
            for path, chunks in files.items()
        }
