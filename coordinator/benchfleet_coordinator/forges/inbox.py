"""Acts on stored deliveries: one at a time for a repository, and several repositories at once."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import assert_never

import structlog
from sqlmodel import Session

from benchfleet_coordinator.forges import branches, buttons, comments, pull_requests
from benchfleet_coordinator.forges.context import Context, Effect, IgnoredError
from benchfleet_coordinator.forges.github import payloads
from benchfleet_coordinator.forges.github.api import GitHub
from benchfleet_coordinator.forges.registry import registered
from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.loops import retry_delay, surviving_failure
from benchfleet_coordinator.store import deliveries
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.forge import WebhookDelivery
from benchfleet_coordinator.store.wakeups import INBOX
from benchfleet_shared.errors import BenchfleetError, InputError

log = structlog.get_logger()
_IDLE_SECONDS = 60
_MAX_AT_ONCE = 4


class Inbox:
    def __init__(
        self,
        database: Database,
        mirrors: Mirrors,
        github: GitHub,
        lull: Callable[[], Awaitable[None]],
    ) -> None:
        self._database = database
        self._mirrors = mirrors
        self._github = github
        self._lull = lull

    async def work_forever(self) -> None:
        busy: set[str] = set()

        async def work(delivery: WebhookDelivery) -> None:
            async with surviving_failure():
                await self._work(delivery)
            busy.remove(delivery.repository)
            alarm.wake()

        with self._database.wakeups.subscribe(INBOX) as alarm:
            async with asyncio.TaskGroup() as group:
                while True:
                    await self._lull()
                    async with surviving_failure():
                        delivery = None
                        if len(busy) < _MAX_AT_ONCE:
                            delivery = await self._database.read(deliveries.first_due, set(busy))
                        due = delivery.due_at if delivery else None
                        if delivery and due and due <= now():
                            busy.add(delivery.repository)
                            group.create_task(work(delivery))
                        else:
                            seconds = (due - now()).total_seconds() if due else _IDLE_SECONDS
                            await alarm.wait(seconds)

    async def _work(self, delivery: WebhookDelivery) -> None:
        def apply(session: Session, effect: Effect) -> str:
            if not deliveries.is_pending(session, delivery.id):
                return "another coordinator has acted on it"
            outcome = effect(session, now())
            deliveries.finish(session, delivery.id, outcome)
            return outcome

        try:
            outcome = await self._database.write(apply, await self._effect_of(delivery))
        except (IgnoredError, InputError) as error:
            outcome = f"nothing: {error}"
            await self._database.write(deliveries.finish, delivery.id, outcome)
        except Exception as error:
            # A fault of ours included: one delivery must not stop the rest.
            expected = isinstance(error, BenchfleetError)
            log.warning("delivery_delayed", id=delivery.id, cause=str(error), exc_info=not expected)
            wait = retry_delay(error, delivery.tries)
            await self._database.write(deliveries.retry_later, delivery.id, str(error), wait, now())
            return
        log.info("delivery_done", id=delivery.id, kind=delivery.event, outcome=outcome)

    async def _effect_of(self, delivery: WebhookDelivery) -> Effect:
        name = delivery.event.partition(".")[0]
        event = payloads.parse_event(name, delivery.payload or b"")
        if event is None:
            raise IgnoredError(f"{name} events start nothing")
        repository = await self._database.write(registered, event.repository, self._github.web_host)
        api = self._github.repository(event.repository.full_name)
        context = Context(self._database, self._mirrors, repository, api, delivery.received_at)
        match event:
            case payloads.PullRequestEvent():
                return await pull_requests.on_pull_request(context, event)
            case payloads.IssueCommentEvent():
                return await comments.on_comment(context, event)
            case payloads.PushEvent():
                return await branches.on_push(context, event)
            case payloads.MergeGroupEvent():
                return await branches.on_merge_group(context, event)
            case payloads.WorkflowRunEvent():
                return await branches.on_workflow_run(context, event)
            case payloads.CheckRunEvent() | payloads.CheckSuiteEvent():
                return await buttons.on_check(context, event)
            case _:
                assert_never(event)
