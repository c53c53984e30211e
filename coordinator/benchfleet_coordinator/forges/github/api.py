"""The calls to GitHub that are about our account or App, and not one repository."""

import re
from contextlib import aclosing
from datetime import datetime

from benchfleet_coordinator.forges.common.payloads import Payload, Time, UserPayload
from benchfleet_coordinator.forges.errors import ForgeRefusedError
from benchfleet_coordinator.forges.github.credentials import (
    AppIdentity,
    GitHubAppCredentials,
    GitHubCredentials,
    UserIdentity,
)
from benchfleet_coordinator.forges.github.rate_limits import ApiClock
from benchfleet_coordinator.forges.github.repository import GitHubRepository
from benchfleet_coordinator.forges.github.transport import MAX_PAGES, GitHubTransport, WriteCheck
from benchfleet_shared.errors import InputError


class _App(Payload):
    slug: str


class _Delivery(Payload):
    id: int
    guid: str
    delivered_at: Time
    status_code: int
    redelivery: bool = False


class GitHubApi:
    """The API client of one GitHub host."""

    def __init__(
        self,
        api_url: str,
        credentials: GitHubCredentials,
        *,
        writes_per_second: float = 1,
        timeout_seconds: float = 20,
        clock: ApiClock | None = None,
        before_write: WriteCheck | None = None,
    ) -> None:
        """Writes go out at once until a burst is spent, and then at `writes_per_second`."""
        clock = clock or ApiClock()
        self._transport = GitHubTransport(
            api_url, clock, writes_per_second, timeout_seconds, before_write
        )
        self._identity: AppIdentity | UserIdentity = (
            AppIdentity(credentials, self._transport, clock)
            if isinstance(credentials, GitHubAppCredentials)
            else UserIdentity(credentials)
        )
        self._repositories: dict[str, GitHubRepository] = {}
        self._login: str | None = None

    @property
    def is_app(self) -> bool:
        return isinstance(self._identity, AppIdentity)

    @property
    def web_host(self) -> str:
        """The host that repositories are cloned from, with the port if it is an unusual one."""
        base = self._transport.base
        host = base.netloc.decode()
        return host if base.path.strip("/") else host.removeprefix("api.")

    async def close(self) -> None:
        await self._transport.close()

    async def login(self) -> str:
        """The author of our comments."""
        if self._login is None:
            self._login = await (self._app_login() if self.is_app else self._user_login())
        return self._login

    async def missed_deliveries(self, since: datetime, even_redelivered: bool = True) -> list[int]:
        """The ids of an App's webhooks since then that never reached us, oldest first."""
        attempts: list[_Delivery] = []
        pages = self._transport.pages(self._identity, "/app/hook/deliveries", list[_Delivery])
        async with aclosing(pages):
            # Newest first, so a history too long to read loses only its oldest part.
            for _ in range(MAX_PAGES):
                page = await anext(pages, None) or []
                attempts += [each for each in page if each.delivered_at >= since]
                if not page or page[-1].delivered_at < since:
                    break
        arrived = {each.guid for each in attempts if 200 <= each.status_code < 300}
        arrived |= {each.guid for each in attempts if each.redelivery and not even_redelivered}
        missed = {each.guid: each.id for each in reversed(attempts) if each.guid not in arrived}
        return list(missed.values())

    async def redeliver(self, delivery_id: int) -> None:
        path = f"/app/hook/deliveries/{delivery_id}/attempts"
        # It creates no content, and catching up should not hold back comments.
        await self._transport.write(self._identity, "POST", path, {}, paced=False)

    def repository(self, full_name: str) -> GitHubRepository:
        if not re.fullmatch(r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+", full_name, re.ASCII):
            raise InputError(f"{full_name!r} cannot be a repository on GitHub; give OWNER/NAME")
        key = full_name.lower()
        if key not in self._repositories:
            identities = self._identity.identities_for(full_name)
            self._repositories[key] = GitHubRepository(
                self._transport, full_name, identities, self.is_app
            )
        return self._repositories[key]

    async def _app_login(self) -> str:
        app = (await self._transport.get(self._identity, "/app")).read(_App)
        return f"{app.slug}[bot]"

    async def _user_login(self) -> str:
        try:
            return (await self._transport.get(self._identity, "/user")).read(UserPayload).login
        except ForgeRefusedError as error:
            if error.status != 403:
                raise
            # With a guess we might edit somebody else's comment, or never find our own.
            raise ForgeRefusedError(
                "GitHub will not say whose token this is, as with an installation's or a "
                "workflow's token; use a personal access token, or an App's ID and key",
                error.status,
            ) from error
