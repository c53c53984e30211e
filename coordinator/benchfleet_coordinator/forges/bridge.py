"""The bridge as a whole: what comes in from GitHub, and the loops that act on it and answer."""

import asyncio
import contextlib
import json
import time
from collections.abc import Coroutine, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from benchfleet_coordinator.forges import polling
from benchfleet_coordinator.forges.errors import ForgeRefusedError
from benchfleet_coordinator.forges.git_tokens import Access
from benchfleet_coordinator.forges.github import signatures
from benchfleet_coordinator.forges.github.api import GitHub
from benchfleet_coordinator.forges.github.credentials import (
    AppCredentials,
    Credentials,
    TokenCredentials,
)
from benchfleet_coordinator.forges.inbox import Inbox
from benchfleet_coordinator.forges.registry import github_name, name_in_url
from benchfleet_coordinator.forges.render import Posts
from benchfleet_coordinator.forges.senders import POSTS, Poster
from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.loops import logging_failure
from benchfleet_coordinator.outbox.relay import OutboxRelay
from benchfleet_coordinator.settings import GitHubSettings
from benchfleet_coordinator.store import deliveries, repositories
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.forge import WebhookDelivery
from benchfleet_shared.errors import AuthenticationError, InputError
from benchfleet_shared.text.sanitize import one_line

_CATCH_UP_SECONDS, _RETRY_SECONDS = 300, 30
_REDELIVERY_WINDOW = timedelta(days=3)
_LULL_SECONDS = 0.04
_OVERLAP = timedelta(minutes=1)


@dataclass(eq=False)
class _Arrival:
    delivery: WebhookDelivery
    is_new: bool | None = None
    """None until it is stored."""


class Bridge:
    def __init__(self, settings: GitHubSettings, database: Database) -> None:
        self._settings = settings
        self._database = database
        credentials = _credentials(settings)
        self._github = GitHub(settings.api_url, credentials, before_post=database.require_leader)
        self._arrivals: list[_Arrival] = []
        self._arrived_at = 0.0
        self._storing = asyncio.Lock()
        self.access = Access(self._github, credentials)

    def name_at(self, url: str) -> str | None:
        return name_in_url(url, self._github.web_host)

    async def close(self) -> None:
        await self._github.close()

    def loops(self, mirrors: Mirrors) -> list[Coroutine[Any, Any, None]]:
        """For one coordinator at a time."""
        poster = Poster(self._database, self._github, Posts(self._settings.public_url))
        courier = OutboxRelay(self._database, POSTS, poster.send)
        inbox = Inbox(self._database, mirrors, self._github, self._lull)
        loops = [courier.deliver_forever(), inbox.work_forever(), self._catch_up_forever()]
        if self._settings.poll_seconds:
            loops.append(self._poll_forever(mirrors, self._settings.poll_seconds))
        return loops

    async def receive(self, headers: Mapping[str, str], body: bytes) -> bool:
        """Store a webhook delivery, and no more than that. Returns whether it is new."""
        secret = self._settings.webhook_secret
        if not signatures.verify(secret or "", body, headers.get("x-hub-signature-256")):
            raise AuthenticationError(
                "wrong signature; the hook's secret must be BENCHFLEET_GITHUB_WEBHOOK_SECRET"
            )
        guid, event = headers.get("x-github-delivery"), headers.get("x-github-event")
        if not (guid and event):
            raise InputError("X-GitHub-Delivery or X-GitHub-Event is missing; check the proxy")
        payload = signatures.json_of(body, headers.get("content-type"))
        action, repository = _gist(payload)
        delivery = WebhookDelivery(
            id=guid[:100],
            event=f"{event}.{action}"[:100].removesuffix("."),
            repository=repository[:200],
            payload=payload,
            received_at=now(),
            due_at=now(),
        )
        return await self._store(_Arrival(delivery))

    async def _store(self, arrival: _Arrival) -> bool:
        """Those that arrive during one commit share the next, so a burst builds no backlog."""
        self._arrivals.append(arrival)
        self._arrived_at = time.monotonic()
        try:
            async with self._storing:
                if arrival.is_new is None:
                    batch = [each for each in self._arrivals if each.is_new is None]
                    rows = [each.delivery for each in batch]
                    stored = await self._database.write(deliveries.receive, rows)
                    for each, is_new in zip(batch, stored, strict=True):
                        each.is_new = is_new
        finally:
            self._arrivals.remove(arrival)
        return bool(arrival.is_new)

    async def _lull(self) -> None:
        """In a burst, answering comes before acting; but for no more than a second at a time."""
        for _ in range(round(1 / _LULL_SECONDS)):
            if time.monotonic() - self._arrived_at > _LULL_SECONDS:
                return
            await asyncio.sleep(_LULL_SECONDS)

    async def _catch_up_forever(self) -> None:
        """GitHub never retries a delivery, but an App can ask for those that it missed."""
        since = None
        while True:
            started, pause = now(), _RETRY_SECONDS
            with logging_failure("catch_up_delayed"):
                await self._database.write(deliveries.prune, started)
                if self._github.is_app and self._settings.webhook_secret:
                    await self._catch_up(since)
                since, pause = started - _OVERLAP, _CATCH_UP_SECONDS
            await asyncio.sleep(pause)

    async def _catch_up(self, since: datetime | None) -> None:
        """A redelivery that fails too is asked for again only at our next start."""
        missed = await self._github.missed_deliveries(
            since or now() - _REDELIVERY_WINDOW, even_redelivered=since is None
        )
        for delivery_id in missed:
            with contextlib.suppress(ForgeRefusedError):
                await self._github.redeliver(delivery_id)

    async def _poll_forever(self, mirrors: Mirrors, seconds: float) -> None:
        while True:
            with logging_failure("poll_failed"):
                for repository in await self._database.read(repositories.listed):
                    if name := github_name(repository, self._github.web_host):
                        with logging_failure("poll_failed", repository=name):
                            tips = await mirrors.read(repository, GitRepository.tips)
                            api = self._github.repository(name)
                            await polling.poll(self._database, api, repository, tips)
            await asyncio.sleep(seconds)


def _credentials(settings: GitHubSettings) -> Credentials:
    if not (settings.app_id and settings.app_key):
        return TokenCredentials(settings.token or "", settings.fetch_token)
    try:
        return AppCredentials(settings.app_id, settings.app_key.read_text())
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(
            "cannot read --github-app-key; give the path of the App's .pem file"
        ) from error


def _gist(payload: bytes) -> tuple[str, str]:
    """The action and the repository, for the list of deliveries."""
    try:
        fields = json.loads(payload)
        repository = (fields.get("repository") or {}).get("full_name", "")
        return one_line(str(fields.get("action") or "")), one_line(str(repository))
    except (ValueError, AttributeError, RecursionError) as error:
        raise InputError(
            "the payload is not a JSON object; check the hook's content type"
        ) from error
