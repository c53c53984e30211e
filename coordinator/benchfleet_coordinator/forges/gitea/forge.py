"""Gitea as a `Forge`."""

import hmac
import re
from collections.abc import Awaitable, Callable, Mapping
from urllib.parse import urlsplit

from benchfleet_coordinator.forges import events
from benchfleet_coordinator.forges.common import payloads, translation
from benchfleet_coordinator.forges.common.forms import json_of
from benchfleet_coordinator.forges.contract import CATCH_UP_SECONDS, Forge, ForgeRepository, Webhook
from benchfleet_coordinator.forges.errors import IgnoredError
from benchfleet_coordinator.forges.gitea.repository import GiteaRepository
from benchfleet_coordinator.forges.gitea.transport import GiteaTransport
from benchfleet_coordinator.settings import GiteaSettings
from benchfleet_shared.errors import AuthenticationError, InputError

_NAME = r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+?"


class GiteaForge(Forge):
    """A Gitea or Forgejo server, reached with an account's token."""

    name = "gitea"
    delivery_prefix = "gitea:"

    def __init__(
        self, settings: GiteaSettings, before_write: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        # Gitea sends each webhook once, and its API cannot ask for one again.
        self.poll_seconds = settings.poll_seconds or CATCH_UP_SECONDS
        self._settings = settings
        self._url = settings.url.rstrip("/").removesuffix("/api/v1")
        self._transport = GiteaTransport(self._url, settings.token, before_write)
        self._login: str | None = None

    def accept_webhook(self, headers: Mapping[str, str], body: bytes) -> Webhook:
        def header(name: str) -> str:
            return headers.get(f"x-forgejo-{name}") or headers.get(f"x-gitea-{name}") or ""

        # In a form, Gitea signs only the JSON.
        payload = json_of(body, headers.get("content-type"))
        secret = self._settings.webhook_secret or ""
        expected = hmac.digest(secret.encode(), payload, "sha256").hex()
        if not (secret and hmac.compare_digest(expected.encode(), header("signature").encode())):
            raise AuthenticationError(
                "wrong signature; the hook's secret must be BENCHFLEET_GITEA_WEBHOOK_SECRET"
            )
        guid, event = header("delivery"), header("event")
        if not (guid and event):
            raise InputError("X-Gitea-Delivery or X-Gitea-Event is missing; check the proxy")
        action, repository = payloads.action_and_repository(payload)
        return Webhook(guid, f"{event}.{action}" if action else event, repository, payload)

    def parse_event(self, event: str, payload: bytes) -> events.ForgeEvent:
        match name := event.partition(".")[0]:
            case "pull_request":
                pull = payloads.read_event(payloads.PullRequestEvent, name, payload)
                return translation.from_pull_request(pull)
            case "issue_comment":
                comment = payloads.read_event(payloads.IssueCommentEvent, name, payload)
                return translation.from_comment(comment)
            case "push":
                return translation.from_push(payloads.read_event(payloads.PushEvent, name, payload))
            case "delete":
                deleted = payloads.read_event(payloads.EventBase, name, payload)
                return events.OtherEvent(*translation.origin(deleted), "it deleted a branch or tag")
        raise IgnoredError(f"{name} events start nothing")

    def name_in_url(self, url: str) -> str | None:
        host = re.escape(urlsplit(self._url).hostname or "")
        starts = [f"{re.escape(self._url)}/", rf"ssh://[\w-]+@{host}(?::\d+)?/", rf"[\w-]+@{host}:"]
        pattern = rf"(?:{'|'.join(starts)})({_NAME})(?:\.git)?/?"
        match = re.fullmatch(pattern, url, re.IGNORECASE | re.ASCII)
        return match[1] if match else None

    def repository(self, name: str) -> ForgeRepository:
        if not re.fullmatch(_NAME, name, re.ASCII):
            raise InputError(f"{name!r} cannot be a repository on Gitea; give OWNER/NAME")
        return GiteaRepository(self._transport, name, self._settings, self.login)

    async def login(self) -> str:
        if self._login is None:
            self._login = (await self._transport.get("/user", payloads.UserPayload)).login
        return self._login

    async def recover_missed_events(self) -> None:
        """Return at once: polling finds them."""

    async def close(self) -> None:
        await self._transport.close()
