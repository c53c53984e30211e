"""Asks a forge for what webhooks would tell us, and stores each change as a delivery."""

import asyncio
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial
from typing import NamedTuple

import structlog
from pydantic import TypeAdapter
from sqlmodel import Session

from benchfleet_coordinator.forges.commands import command_lines
from benchfleet_coordinator.forges.contract import Forge, ForgeRepository
from benchfleet_coordinator.forges.errors import ForgeNotFoundError
from benchfleet_coordinator.forges.events import (
    BranchPushed,
    Comment,
    CommentCreated,
    HostedRepository,
    PullRequest,
    PullRequestChanged,
)
from benchfleet_coordinator.forges.identities import IdentityChecker
from benchfleet_coordinator.git import dependabot
from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.loops import TasksByKey, logging_failure
from benchfleet_coordinator.store import deliveries, repositories, triggered
from benchfleet_coordinator.store.columns import digest
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_coordinator.store.tables.forge import Pull, WebhookDelivery

log = structlog.get_logger()

PolledEvent = PullRequestChanged | CommentCreated | BranchPushed
"""A pending delivery stores one as JSON, so the names of their fields must stay readable."""

# Shorter than deliveries are kept for, so that nothing old is found as new a second time.
_LOOK_BACK = timedelta(days=7)
# No webhook's payload starts like this, since those are JSON.
_PAYLOAD_PREFIX = b"polled:"
_UNKNOWN_SENDER = "ghost"
_MAX_AT_ONCE = 8


class _Change(NamedTuple):
    key: str
    """The same each time that this change is found."""
    label: str
    """What `benchctl deliveries` calls it."""
    event: PolledEvent


def parse_event(payload: bytes) -> PolledEvent | None:
    """The event in a polled delivery's payload; None for a payload in a forge's own format."""
    if not payload.startswith(_PAYLOAD_PREFIX):
        return None
    return _event_adapter().validate_json(payload.removeprefix(_PAYLOAD_PREFIX))


@dataclass(frozen=True)
class Poller:
    """A loop that looks for changes in each of our repositories on one forge."""

    database: Database
    mirrors: Mirrors
    identities: IdentityChecker
    forge: Forge

    async def poll_forever(self, seconds: float) -> None:
        async def poll(repository: Repository, name: str) -> None:
            with logging_failure("poll_failed", repository=name):
                async with limit:
                    await self.poll(repository, self.forge.repository(name))

        limit = asyncio.Semaphore(_MAX_AT_ONCE)
        with logging_failure("poll_failed"):
            await self._warn_of_lost_links()
        async with asyncio.TaskGroup() as group:
            polls = TasksByKey(group)
            while True:
                with logging_failure("poll_failed"):
                    # Asked before the read, or a poll that ends meanwhile would leave it outdated.
                    busy = polls.keys()
                    for repository in await self.database.read(repositories.listed):
                        at = self.identities.registry.address_of(repository.url, repository.link)
                        if at and at.forge is self.forge and repository.id not in busy:
                            polls.start(repository.id, partial(poll, repository, at.name))
                await asyncio.sleep(seconds)

    async def _warn_of_lost_links(self) -> None:
        for each in await self.database.read(repositories.listed):
            is_on_a_forge = self.identities.is_on_a_forge(each.url)
            if not is_on_a_forge and (cause := repositories.lost_link(each)):
                log.warning("poll_failed", repository=each.name, cause=cause)

    async def poll(self, repository: Repository, api: ForgeRepository) -> None:
        """Poll one repository now."""
        tips = await self.mirrors.read(repository, GitRepository.tips)
        hosted = await self.identities.confirm(repository) or await api.describe()
        api = self.forge.repository(hosted.name)
        known = await self.database.read(triggered.pulls, repository.id)
        # Registering a repository does not measure all its open pull requests at once.
        since = max(repository.created_at.replace(microsecond=0), now() - _LOOK_BACK)
        changes: list[_Change] = []
        still_open = await api.open_pull_requests()
        for pull in await _changed_pulls(api, still_open, known, since):
            changes.append(_pull_change(hosted, pull, known.get(pull.number)))
            with contextlib.suppress(ForgeNotFoundError):
                changes += _new_commands(hosted, pull, await api.comments(pull.number), since)
        changes += _pushes(hosted, repository.polled_tips, tips, still_open)
        found = [
            WebhookDelivery(
                id=f"{self.forge.delivery_prefix}poll:{hosted.id}:{change.key}",
                event=change.label,
                repository=hosted.name,
                payload=_PAYLOAD_PREFIX + _event_adapter().dump_json(change.event),
                received_at=now(),
                due_at=now(),
            )
            for change in changes
        ]

        def store(session: Session) -> None:
            deliveries.receive(session, found)
            session.get_one(Repository, repository.id).polled_tips = tips

        await self.database.write(store)


async def _changed_pulls(
    api: ForgeRepository, still_open: list[PullRequest], known: dict[int, Pull], since: datetime
) -> list[PullRequest]:
    """The open pull requests that changed since then, and those that we wrongly hold open."""
    changed = [pull for pull in still_open if pull.updated_at >= since]
    were_open = {number for number, row in known.items() if row.is_open}
    for number in sorted(were_open - {pull.number for pull in still_open}):
        try:
            changed.append(await api.pull_request(number))
        except ForgeNotFoundError:
            changed.append(_as_closed(known[number]))
    return changed


def _as_closed(known: Pull) -> PullRequest:
    """Stands for a pull request that the forge has removed, as it does spam."""
    return PullRequest(
        number=known.number,
        is_open=False,
        head_sha=known.head_sha,
        base_branch=known.base_ref,
        is_fork=True,
        updated_at=now(),
        author=_UNKNOWN_SENDER,
    )


def _pull_change(hosted: HostedRepository, pull: PullRequest, known: Pull | None) -> _Change:
    if not pull.is_open:
        action = "closed"
    elif known is None:
        action = "opened"
    else:
        action = "synchronize" if known.is_open else "reopened"
    state = [pull.is_open, pull.is_draft, pull.head_sha, pull.base_branch, pull.labels]
    key = f"pull:{pull.number}:{digest([*state, pull.updated_at.isoformat()])}"
    event = PullRequestChanged(hosted, pull.author, pull, reopened=action == "reopened")
    return _Change(key, f"pull_request.{action}", event)


def _new_commands(
    hosted: HostedRepository, pull: PullRequest, comments: list[Comment], since: datetime
) -> Iterator[_Change]:
    for comment in comments:
        # We never saw an edited comment as it was written, and an edit gives no command.
        is_new = since <= comment.created_at == comment.updated_at
        if is_new and command_lines(comment.body):
            event = CommentCreated(hosted, comment.author, pull.number, comment)
            yield _Change(f"comment:{comment.id}", "issue_comment.created", event)


def _pushes(
    hosted: HostedRepository,
    old_tips: dict[str, str] | None,
    tips: dict[str, str],
    still_open: list[PullRequest],
) -> Iterator[_Change]:
    if old_tips is None:
        return  # The first poll only records where the branches are.
    # A poll does not learn who pushed, and Dependabot's branch may have any name.
    dependabots = {pull.head_sha for pull in still_open if pull.author == dependabot.LOGIN}
    for branch, sha in tips.items():
        before = old_tips.get(branch)
        if before != sha:
            sender = dependabot.LOGIN if sha in dependabots else _UNKNOWN_SENDER
            event = BranchPushed(hosted, sender, branch, before, sha)
            yield _Change(f"push:{digest([branch, before, sha])}", "push", event)


@cache
def _event_adapter() -> TypeAdapter[PolledEvent]:
    return TypeAdapter(PolledEvent)
