"""Connects the forges to the rest of the coordinator."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

from benchfleet_coordinator.forges.contract import Forge
from benchfleet_coordinator.forges.errors import ForgeUnavailableError, WrongRepositoryError
from benchfleet_coordinator.forges.git_tokens import GitTokens
from benchfleet_coordinator.forges.identities import IdentityChecker
from benchfleet_coordinator.forges.inbox import Inbox
from benchfleet_coordinator.forges.polling import Poller
from benchfleet_coordinator.forges.registry import ForgeRegistry
from benchfleet_coordinator.forges.render import MessageRenderer
from benchfleet_coordinator.forges.senders import ForgeSenders
from benchfleet_coordinator.forges.webhooks import WebhookReceiver
from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.store import triggered
from benchfleet_coordinator.store.database import Database
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_shared.errors import ConflictError


class Bridge:
    """The forges' side of a coordinator: webhooks and polling in, outbox senders out."""

    def __init__(self, forges: Sequence[Forge], database: Database, public_url: str | None) -> None:
        self._database = database
        self._receiver = WebhookReceiver(database)
        self.registry = ForgeRegistry(forges)
        self.git_tokens = GitTokens(self.registry)
        self.identities = IdentityChecker(database, self.registry)
        self.senders = ForgeSenders(
            database, self.identities, MessageRenderer(public_url)
        ).by_kind()

    async def token_for_agent(self, repository: Repository) -> str | None:
        """A token for a job's fetch. Raises ConflictError if the job may not fetch at all."""
        try:
            # A job names its commits by their SHAs, so it need not wait out an outage.
            with contextlib.suppress(ForgeUnavailableError):
                await self.identities.confirm(repository)
        except WrongRepositoryError as error:
            raise ConflictError(str(error)) from error
        return await self.git_tokens.for_agent(repository)

    async def token_for_publishing(self, repository: Repository) -> str | None:
        """A token for a push. Raises if the push might reach another repository."""
        await self.identities.confirm(repository)
        return await self.git_tokens.for_publishing(repository)

    async def dependabot_branches(self, repository: Repository) -> set[str]:
        return await self._database.read(triggered.dependabot_branches, repository.id)

    def webhook_handlers(self) -> dict[str, Callable[[Mapping[str, str], bytes], Awaitable[bool]]]:
        """`WebhookReceiver.receive` for each forge, by the forge's name."""
        return {each.name: partial(self._receiver.receive, each) for each in self.registry.forges}

    async def handle_events_forever(self, mirrors: Mirrors) -> None:
        """Act on stored events, and look for more. Only the leader may run this."""
        inbox = Inbox(self._database, mirrors, self.identities, self._receiver.wait_until_quiet)
        async with asyncio.TaskGroup() as group:
            group.create_task(inbox.work_forever())
            group.create_task(inbox.prune_forever())
            for forge in self.registry.forges:
                group.create_task(forge.recover_missed_events())
                if forge.poll_seconds:
                    poller = Poller(self._database, mirrors, self.identities, forge)
                    group.create_task(poller.poll_forever(forge.poll_seconds))

    async def close(self) -> None:
        for forge in self.registry.forges:
            await forge.close()
