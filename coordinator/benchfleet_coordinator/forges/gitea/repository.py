"""The calls to Gitea that are about one repository."""

import contextlib
from collections.abc import Awaitable, Callable
from urllib.parse import quote

from benchfleet_coordinator.forges.common.payloads import (
    CommentPayload,
    Number,
    Payload,
    PullRequestPayload,
    RepositoryPayload,
    Text,
)
from benchfleet_coordinator.forges.common.statuses import commit_status_fields
from benchfleet_coordinator.forges.common.translation import (
    to_comment,
    to_pull_request,
    to_repository,
)
from benchfleet_coordinator.forges.contract import CommitStatus, ForgeRepository
from benchfleet_coordinator.forges.errors import ForgeNotFoundError
from benchfleet_coordinator.forges.events import Comment, HostedRepository, PullRequest
from benchfleet_coordinator.forges.gitea.transport import GiteaTransport, read
from benchfleet_coordinator.settings import GiteaSettings


class _Permission(Payload):
    permission: str


class _Issue(CommentPayload):
    """An issue or a pull request. Its text counts as its first comment."""

    number: Number
    title: Text = ""


class GiteaRepository(ForgeRepository):
    """The API client of one repository on Gitea."""

    def __init__(
        self,
        transport: GiteaTransport,
        name: str,
        settings: GiteaSettings,
        login: Callable[[], Awaitable[str]],
    ) -> None:
        self._transport = transport
        self._path = f"/repos/{name}"
        self._settings = settings
        self._login = login

    async def describe(self) -> HostedRepository:
        return to_repository(await self._transport.get(self._path, RepositoryPayload))

    async def pull_request(self, number: int) -> PullRequest:
        path = f"{self._path}/pulls/{number}"
        return to_pull_request(await self._transport.get(path, PullRequestPayload))

    async def open_pull_requests(self) -> list[PullRequest]:
        path = f"{self._path}/pulls"
        pulls = await self._transport.get_all(path, list[PullRequestPayload], state="open")
        return [to_pull_request(each) for each in pulls]

    def pull_request_ref(self, number: int) -> str:
        return f"refs/pull/{number}/head"

    async def may_write(self, login: str) -> bool:
        path = f"{self._path}/collaborators/{quote(login, safe='')}/permission"
        try:
            found = await self._transport.get(path, _Permission)
        except ForgeNotFoundError:
            return False
        return found.permission in ("owner", "admin", "write")

    async def comments(self, number: int) -> list[Comment]:
        # This list has no pages.
        path = f"{self._path}/issues/{number}/comments"
        return [to_comment(each) for each in await self._transport.get(path, list[CommentPayload])]

    async def create_comment(self, number: int, body: str) -> Comment:
        path = f"{self._path}/issues/{number}/comments"
        response = await self._transport.write("POST", path, {"body": body})
        return to_comment(read(response, CommentPayload))

    async def update_comment(self, comment_id: int, body: str) -> None:
        path = f"{self._path}/issues/comments/{comment_id}"
        await self._transport.write("PATCH", path, {"body": body})

    async def react(self, comment_id: int) -> None:
        path = f"{self._path}/issues/comments/{comment_id}/reactions"
        await self._transport.write("POST", path, {"content": "eyes"})

    async def commit_comments(self, sha: str) -> list[Comment]:
        issue = await self._issue_about(sha)
        return [to_comment(issue), *await self.comments(issue.number)] if issue else []

    async def create_commit_comment(self, sha: str, body: str) -> Comment:
        if issue := await self._issue_about(sha):
            return await self.create_comment(issue.number, body)
        fields = {"title": _issue_title(sha), "body": body}
        response = await self._transport.write("POST", f"{self._path}/issues", fields)
        return to_comment(read(response, _Issue))

    async def set_status(
        self, status: CommitStatus, remote_id: int | None = None, is_retry: bool = False
    ) -> None:
        if not status.superseded:
            path = f"{self._path}/statuses/{status.sha}"
            await self._transport.write("POST", path, commit_status_fields(status))

    async def agent_token(self) -> str | None:
        return self._settings.fetch_token

    async def fetch_token(self) -> str | None:
        return self._settings.fetch_token or self._settings.token

    async def push_token(self) -> str:
        return self._settings.token

    async def _issue_about(self, sha: str) -> _Issue | None:
        """Gitea has no comments on commits. Ours go to its pull request, or else to an issue."""
        with contextlib.suppress(ForgeNotFoundError):
            return await self._transport.get(f"{self._path}/commits/{sha}/pull", _Issue)
        ours = {"created_by": await self._login(), "state": "all", "type": "issues"}
        issues = await self._transport.get_all(f"{self._path}/issues", list[_Issue], **ours)
        return next((each for each in issues if each.title == _issue_title(sha)), None)


def _issue_title(sha: str) -> str:
    return f"Benchmarks regressed at commit {sha[:10]}"
