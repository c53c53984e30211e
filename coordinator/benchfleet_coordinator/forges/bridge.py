"""Connects the forges to the rest of the coordinator."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

from benchfleet_coordinator.forges.contract import Forge
from benchfleet_coordinator.forges.git_tokens import GitTokens
from benchfleet_coordinator.forges.inbox import Inbox
from benchfleet_coordinator.forges.polling import Poller
from benchfleet_coordinator.forges.registry import ForgeRegistry
from benchfleet_coordinator.forges.render import MessageRenderer
from benchfleet_coordinator.forges.senders import ForgeSenders
from benchfleet_coordinator.forges.webhooks import WebhookReceiver
from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.store.database import Database


class Bridge:
    """The forges' side of a coordinator: webhooks and polling in, outbox senders out."""

    def __init__(self, forges: Sequence[Forge], database: Database, public_url: str | None) -> None:
        self._database = database
        self._receiver = WebhookReceiver(database)
        self.registry = ForgeRegistry(forges)
        self.git_tokens = GitTokens(self.registry)
        self.senders = ForgeSenders(database, self.registry, MessageRenderer(public_url)).by_kind()

    def webhook_handlers(self) -> dict[str, Callable[[Mapping[str, str], bytes], Awaitable[bool]]]:
        """`WebhookReceiver.receive` for each forge, by the forge's name."""
        return {each.name: partial(self._receiver.receive, each) for each in self.registry.forges}

    async def handle_events_forever(self, mirrors: Mirrors) -> None:
        """Act on stored events, and look for more. Only the leader may run this."""
        inbox = Inbox(self._database, mirrors, self.registry, self._receiver.wait_until_quiet)
        async with asyncio.TaskGroup() as group:
            group.create_task(inbox.work_forever())
            group.create_task(inbox.prune_forever())
            for forge in self.registry.forges:
                group.create_task(forge.recover_missed_events())
                if forge.poll_seconds:
                    poller = Poller(self._database, mirrors, self.registry, forge)
                    group.create_task(poller.poll_forever(forge.poll_seconds))

    async def close(self) -> None:
        for forge in self.registry.forges:
            await forge.close()
