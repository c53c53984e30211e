"""The calls that we make to GitHub. Each raises one of `errors`, and none repeats a write."""

import re
from contextlib import aclosing
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, TypeVar
from urllib.parse import quote

from pydantic import BeforeValidator

from benchfleet_coordinator.forges.errors import ForgeNotFoundError, ForgeRefusedError
from benchfleet_coordinator.forges.github.credentials import (
    AppCredentials,
    AppIdentity,
    Credentials,
    RepositoryAccess,
    UserIdentity,
)
from benchfleet_coordinator.forges.github.payloads import (
    Comment,
    Payload,
    PullRequest,
    Repository,
    Time,
    User,
)
from benchfleet_coordinator.forges.github.transport import MAX_PAGES, Answer, Clock, Transport, Veto
from benchfleet_shared.errors import InputError
from benchfleet_shared.text.sanitize import one_line

T = TypeVar("T")

CheckStatus = Literal["queued", "in_progress", "completed"]
Conclusion = Literal[
    "action_required", "cancelled", "failure", "neutral", "skipped", "success", "timed_out"
]
StatusState = Literal["error", "failure", "pending", "success"]


@dataclass(frozen=True)
class Action:
    """A button on a check."""

    label: str
    description: str
    identifier: str


@dataclass(frozen=True)
class Check:
    name: str
    external_id: str
    status: CheckStatus
    conclusion: Conclusion | None
    title: str
    summary: str
    details_url: str | None = None
    actions: tuple[Action, ...] = ()


class _App(Payload):
    slug: str


class _Delivery(Payload):
    id: int
    guid: str
    delivered_at: Time
    status_code: int
    redelivery: bool = False


class _Permission(Payload):
    permission: str


class _CheckRun(Payload):
    id: int
    external_id: str | None = None


_CheckRuns = Annotated[
    list[_CheckRun],
    BeforeValidator(lambda page: page.get("check_runs") if isinstance(page, dict) else page),
]


class GitHub:
    def __init__(
        self,
        api_url: str,
        credentials: Credentials,
        *,
        writes_per_second: float = 1,
        timeout_seconds: float = 20,
        clock: Clock | None = None,
        before_post: Veto | None = None,
    ) -> None:
        """Writes go out at once until a burst is spent, and then at `writes_per_second`."""
        clock = clock or Clock()
        self._transport = Transport(api_url, clock, writes_per_second, timeout_seconds, before_post)
        self._identity: AppIdentity | UserIdentity = (
            AppIdentity(credentials, self._transport, clock)
            if isinstance(credentials, AppCredentials)
            else UserIdentity(credentials)
        )
        self._repositories: dict[str, RepositoryApi] = {}
        self._login: str | None = None

    @property
    def is_app(self) -> bool:
        return isinstance(self._identity, AppIdentity)

    @property
    def web_host(self) -> str:
        """Where the repositories are cloned from, with the port if it is an unusual one."""
        base = self._transport.base
        host = base.netloc.decode()
        return host if base.path.strip("/") else host.removeprefix("api.")

    async def close(self) -> None:
        await self._transport.close()

    async def login(self) -> str:
        """Whom our comments are from."""
        if self._login is None:
            self._login = await (self._app_login() if self.is_app else self._user_login())
        return self._login

    async def missed_deliveries(self, since: datetime, even_redelivered: bool = True) -> list[int]:
        """An id for each event since then that never reached us, oldest first. Only for an App."""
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

    def repository(self, full_name: str) -> "RepositoryApi":
        if not re.fullmatch(r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+", full_name, re.ASCII):
            raise InputError(f"{full_name!r} cannot be a repository on GitHub; give OWNER/NAME")
        key = full_name.lower()
        if key not in self._repositories:
            access = self._identity.access_to(full_name)
            self._repositories[key] = RepositoryApi(self._transport, full_name, access)
        return self._repositories[key]

    async def _app_login(self) -> str:
        app = (await self._transport.get(self._identity, "/app")).read(_App)
        return f"{app.slug}[bot]"

    async def _user_login(self) -> str:
        try:
            return (await self._transport.get(self._identity, "/user")).read(User).login
        except ForgeRefusedError as error:
            if error.status != 403:
                raise
            # With a guess we might edit somebody else's comment, or never find our own.
            raise ForgeRefusedError(
                "GitHub will not say whose token this is, as with an installation's or a "
                "workflow's token; use a personal access token, or an App's ID and key",
                error.status,
            ) from error


class RepositoryApi:
    def __init__(self, transport: Transport, full_name: str, access: RepositoryAccess) -> None:
        self._transport = transport
        self._path = f"/repos/{full_name}"
        self._access = access

    async def fetch_token(self) -> str | None:
        """A read-only password for git's `x-access-token`, good for 30 minutes or more."""
        return await self._access.git.token() if self._access.git else None

    async def push_token(self) -> str:
        return await self._access.writing.token()

    async def get(self) -> Repository:
        return (await self._get("")).read(Repository)

    async def pull(self, number: int) -> PullRequest:
        return (await self._get(f"/pulls/{number}")).read(PullRequest)

    async def open_pulls(self) -> list[PullRequest]:
        return await self._list("/pulls", list[PullRequest], state="open")

    async def may_write(self, login: str) -> bool:
        try:
            answer = await self._get(f"/collaborators/{quote(login, safe='')}/permission")
        except ForgeNotFoundError:
            return False
        return answer.read(_Permission).permission in ("admin", "maintain", "write")

    async def comments(self, number: int) -> list[Comment]:
        """Oldest first."""
        return await self._list(f"/issues/{number}/comments", list[Comment])

    async def create_comment(self, number: int, body: str) -> Comment:
        answer = await self._write("POST", f"/issues/{number}/comments", {"body": body})
        return answer.read(Comment)

    async def update_comment(self, comment_id: int, body: str) -> None:
        """Raises GitHubNotFoundError if it has been deleted."""
        await self._write("PATCH", f"/issues/comments/{comment_id}", {"body": body})

    async def react(self, comment_id: int, content: str = "eyes") -> None:
        """Harmless to repeat."""
        await self._write("POST", f"/issues/comments/{comment_id}/reactions", {"content": content})

    async def commit_comments(self, sha: str) -> list[Comment]:
        return await self._list(f"/commits/{sha}/comments", list[Comment])

    async def create_commit_comment(self, sha: str, body: str) -> Comment:
        who, path = self._access.writing, f"{self._path}/commits/{sha}/comments"
        return (await self._transport.write(who, "POST", path, {"body": body})).read(Comment)

    async def create_check(self, sha: str, check: Check) -> int:
        answer = await self._write("POST", "/check-runs", _check_fields(check) | {"head_sha": sha})
        return answer.read(_CheckRun).id

    async def update_check(self, check_id: int, check: Check) -> None:
        await self._write("PATCH", f"/check-runs/{check_id}", _check_fields(check))

    async def find_check(self, sha: str, name: str, external_id: str) -> int | None:
        # Any other App may give its checks our name.
        ours = {"app_id": self._access.app_id} if self._access.app_id else {}
        path = f"/commits/{sha}/check-runs"
        checks = await self._list(path, _CheckRuns, check_name=name, filter="all", **ours)
        return max((each.id for each in checks if each.external_id == external_id), default=None)

    async def set_status(
        self,
        sha: str,
        state: StatusState,
        context: str,
        description: str,
        target_url: str | None = None,
    ) -> None:
        # GitHub refuses a description with a character of four bytes, such as most emoji.
        plain = re.sub("[\U00010000-\U0010ffff]", "\ufffd", description)
        status = {"state": state, "context": context, "description": _cut(plain, 140)}
        await self._write("POST", f"/statuses/{sha}", status | _given(target_url=target_url))

    async def _get(self, path: str, **query: str | int) -> Answer:
        return await self._transport.get(self._access.api, self._path + path, **query)

    async def _list(self, path: str, shape: type[list[T]], **query: str) -> list[T]:
        pages = self._transport.pages(self._access.api, self._path + path, shape, **query)
        return [item async for page in pages for item in page]

    async def _write(self, method: str, path: str, body: object) -> Answer:
        return await self._transport.write(self._access.api, method, self._path + path, body)


def _check_fields(check: Check) -> dict[str, object]:
    return {
        "name": check.name,
        "external_id": check.external_id,
        "status": check.status,
        "output": {"title": _cut(check.title, 255), "summary": check.summary},
        # Sent when empty too, to take away the buttons of an earlier state.
        "actions": [
            {
                "label": _cut(action.label, 20),
                "description": _cut(action.description, 40),
                "identifier": action.identifier[:20],
            }
            for action in check.actions[:3]
        ],
        **_given(conclusion=check.conclusion, details_url=check.details_url),
    }


def _given(**fields: str | None) -> dict[str, str]:
    """GitHub takes a missing field where it refuses a null."""
    return {name: value for name, value in fields.items() if value}


def _cut(text: str, characters: int) -> str:
    text = one_line(text)
    return text if len(text) <= characters else f"{text[: characters - 1]}…"
