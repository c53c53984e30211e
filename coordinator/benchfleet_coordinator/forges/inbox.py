"""Acts on stored deliveries: one at a time for a repository, and several repositories at once."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import assert_never

import structlog
from sqlmodel import Session

from benchfleet_coordinator.forges import (
    branches,
    buttons,
    comments,
    events,
    polling,
    pull_requests,
)
from benchfleet_coordinator.forges.context import Effect, EventContext
from benchfleet_coordinator.forges.errors import ForgeUnavailableError, IgnoredError
from benchfleet_coordinator.forges.identities import IdentityChecker
from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.loops import logging_failure
from benchfleet_coordinator.outbox.due_rows import back_off, work_when_due
from benchfleet_coordinator.store import deliveries
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.forge import WebhookDelivery
from benchfleet_coordinator.store.wakeups import INBOX
from benchfleet_shared.errors import InputError

log = structlog.get_logger()
_MAX_AT_ONCE = 32
_PRUNE_SECONDS = 300


@dataclass(frozen=True)
class Inbox:
    """A loop that gives each stored delivery to the handler of its event."""

    database: Database
    mirrors: Mirrors
    identities: IdentityChecker
    wait_until_quiet: Callable[[], Awaitable[None]]

    async def work_forever(self) -> None:
        await work_when_due(self.database, INBOX, self._first_due, self.work, _MAX_AT_ONCE)

    async def prune_forever(self) -> None:
        while True:
            with logging_failure("catch_up_delayed"):
                await self.database.write(deliveries.prune, now())
            await asyncio.sleep(_PRUNE_SECONDS)

    async def _first_due(self, active: list[WebhookDelivery]) -> WebhookDelivery | None:
        await self.wait_until_quiet()
        return await self.database.read(deliveries.first_due, {each.repository for each in active})

    async def work(self, delivery: WebhookDelivery) -> None:
        """Try to act on one delivery, and record its outcome or when to try again."""

        def apply(session: Session, effect: Effect) -> str:
            if not deliveries.is_pending(session, delivery.id):
                return "another coordinator has acted on it"
            outcome = effect(session, now())
            deliveries.finish(session, delivery.id, outcome)
            return outcome

        try:
            outcome = await self.database.write(apply, await self._effect_of(delivery))
        except (IgnoredError, InputError) as error:
            outcome = f"nothing: {error}"
            await self.database.write(deliveries.finish, delivery.id, outcome)
        except Exception as error:
            # Even a bug in one handler must not stop the other deliveries.
            wait = back_off("delivery_delayed", error, delivery.tries, id=delivery.id)
            is_outage = isinstance(error, ForgeUnavailableError)
            await self.database.write(
                deliveries.retry_later, delivery.id, str(error), wait, now(), is_outage=is_outage
            )
            return
        log.info("delivery_done", id=delivery.id, kind=delivery.event, outcome=outcome)

    async def _effect_of(self, delivery: WebhookDelivery) -> Effect:
        registry = self.identities.registry
        forge = registry.forge_of_delivery(delivery.id)
        payload = delivery.payload or b""
        event = polling.parse_event(payload) or forge.parse_event(delivery.event, payload)
        repository = await self.database.write(registry.match, forge, event.repository)
        hosted = event.repository
        if not isinstance(event, events.OtherEvent):
            # An event does not prove who has the name now, since an old one can be sent again.
            hosted = await self.identities.confirm(repository) or hosted
        api = forge.repository(hosted.name)
        context = EventContext(self.database, self.mirrors, repository, api, delivery.received_at)
        return await _handle(context, event)


async def _handle(context: EventContext, event: events.ForgeEvent) -> Effect:
    match event:
        case events.PullRequestChanged():
            return await pull_requests.on_pull_request(context, event)
        case events.CommentCreated():
            return await comments.on_comment(context, event)
        case events.CommentDeleted():
            return comments.on_comment_deleted(context, event)
        case events.BranchPushed():
            return await branches.on_push(context, event)
        case events.MergeGroupCreated():
            return await branches.on_merge_group(context, event)
        case events.MergeGroupRemoved():
            return branches.on_merge_group_removed(context, event)
        case events.WorkflowSucceeded():
            return await branches.on_workflow(context, event)
        case events.ButtonPressed():
            return await buttons.on_button(context, event)
        case events.OtherEvent():
            raise IgnoredError(event.reason)
        case _:
            assert_never(event)
