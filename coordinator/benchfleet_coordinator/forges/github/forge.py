"""GitHub as a `Forge`."""

import asyncio
import contextlib
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from benchfleet_coordinator.forges.common.forms import json_of
from benchfleet_coordinator.forges.common.payloads import action_and_repository
from benchfleet_coordinator.forges.contract import CATCH_UP_SECONDS, Forge, ForgeRepository, Webhook
from benchfleet_coordinator.forges.errors import ForgeRefusedError, IgnoredError
from benchfleet_coordinator.forges.events import ForgeEvent
from benchfleet_coordinator.forges.github import signatures
from benchfleet_coordinator.forges.github.api import GitHubApi
from benchfleet_coordinator.forges.github.credentials import (
    GitHubAppCredentials,
    GitHubCredentials,
    GitHubTokenCredentials,
)
from benchfleet_coordinator.forges.github.payloads import parse_payload
from benchfleet_coordinator.forges.github.translation import to_event
from benchfleet_coordinator.forges.github.transport import WriteCheck
from benchfleet_coordinator.loops import logging_failure
from benchfleet_coordinator.settings import GitHubSettings
from benchfleet_shared.errors import AuthenticationError, InputError

_RETRY_SECONDS = 30
_REDELIVERY_WINDOW = timedelta(days=3)
_OVERLAP = timedelta(minutes=1)


class GitHubForge(Forge):
    """github.com or a GitHub Enterprise Server, reached as an App or with a token."""

    name = "github"
    delivery_prefix = ""  # Existing databases hold GitHub's ids with none.

    def __init__(self, settings: GitHubSettings, before_write: WriteCheck | None = None) -> None:
        # Only an App can ask for the webhooks that it has missed.
        catching_up = None if settings.app_id else CATCH_UP_SECONDS
        self.poll_seconds = settings.poll_seconds or catching_up
        self._webhook_secret = settings.webhook_secret or ""
        self._api = GitHubApi(settings.api_url, _credentials(settings), before_write=before_write)

    def accept_webhook(self, headers: Mapping[str, str], body: bytes) -> Webhook:
        if not signatures.verify(self._webhook_secret, body, headers.get("x-hub-signature-256")):
            raise AuthenticationError(
                "wrong signature; the hook's secret must be BENCHFLEET_GITHUB_WEBHOOK_SECRET"
            )
        guid = headers.get("x-github-delivery")
        event = headers.get("x-github-event")
        if not (guid and event):
            raise InputError("X-GitHub-Delivery or X-GitHub-Event is missing; check the proxy")
        payload = json_of(body, headers.get("content-type"))
        action, repository = action_and_repository(payload)
        return Webhook(guid, f"{event}.{action}" if action else event, repository, payload)

    def parse_event(self, event: str, payload: bytes) -> ForgeEvent:
        name = event.partition(".")[0]
        parsed = parse_payload(name, payload)
        if parsed is None:
            raise IgnoredError(f"{name} events start nothing")
        return to_event(parsed)

    def name_in_url(self, url: str) -> str | None:
        host = re.escape(self._api.web_host)
        # SSH has a port of its own.
        ssh_host = re.escape(re.sub(r":\d+$", "", self._api.web_host))
        if self._api.web_host == "github.com":
            host, ssh_host = rf"(?:www\.)?{host}", rf"(?:ssh\.)?{ssh_host}"
        user = r"(?:[\w-]+@)?"
        starts = [
            rf"(?:\w+://)?{user}{host}[/:]",
            rf"ssh://{user}{ssh_host}(?::\d+)?/",
            rf"{user}{ssh_host}:",
        ]
        match = re.fullmatch(rf"(?:{'|'.join(starts)})([\w.-]+/[\w.-]+?)(?:\.git)?/?", url, re.I)
        return match[1] if match else None

    def repository(self, name: str) -> ForgeRepository:
        return self._api.repository(name)

    async def login(self) -> str:
        return await self._api.login()

    async def recover_missed_events(self) -> None:
        # GitHub never retries a webhook by itself, and only an App can ask it to.
        if not (self._api.is_app and self._webhook_secret):
            return
        since = None
        while True:
            started = datetime.now(UTC)
            pause_seconds = _RETRY_SECONDS
            with logging_failure("catch_up_delayed"):
                # A redelivery that fails too is asked for again only at our next start.
                missed = await self._api.missed_deliveries(
                    since or started - _REDELIVERY_WINDOW, even_redelivered=since is None
                )
                for delivery_id in missed:
                    with contextlib.suppress(ForgeRefusedError):
                        await self._api.redeliver(delivery_id)
                since = started - _OVERLAP
                pause_seconds = CATCH_UP_SECONDS
            await asyncio.sleep(pause_seconds)

    async def close(self) -> None:
        await self._api.close()


def _credentials(settings: GitHubSettings) -> GitHubCredentials:
    if not (settings.app_id and settings.app_key):
        return GitHubTokenCredentials(settings.token or "", settings.fetch_token)
    try:
        return GitHubAppCredentials(settings.app_id, settings.app_key.read_text())
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(
            "cannot read --github-app-key; give the path of the App's .pem file"
        ) from error
