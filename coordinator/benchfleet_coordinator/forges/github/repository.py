"""The calls to GitHub that are about one repository."""

from typing import Annotated, TypeVar
from urllib.parse import quote

from pydantic import BeforeValidator

from benchfleet_coordinator.forges.common.payloads import (
    CommentPayload,
    Payload,
    PullRequestPayload,
    RepositoryPayload,
)
from benchfleet_coordinator.forges.common.statuses import commit_status_fields
from benchfleet_coordinator.forges.common.translation import (
    to_comment,
    to_pull_request,
    to_repository,
)
from benchfleet_coordinator.forges.contract import CommitStatus, ForgeRepository
from benchfleet_coordinator.forges.errors import ForgeNotFoundError, ForgeRefusedError
from benchfleet_coordinator.forges.events import Comment, HostedRepository, PullRequest
from benchfleet_coordinator.forges.github.check_runs import check_run_fields
from benchfleet_coordinator.forges.github.credentials import RepositoryIdentities
from benchfleet_coordinator.forges.github.responses import ApiResponse
from benchfleet_coordinator.forges.github.transport import GitHubTransport
from benchfleet_shared.model.states import State

T = TypeVar("T")


class _Permission(Payload):
    permission: str


class _CheckRun(Payload):
    id: int
    external_id: str | None = None


_CheckRuns = Annotated[
    list[_CheckRun],
    BeforeValidator(lambda page: page.get("check_runs") if isinstance(page, dict) else page),
]


class GitHubRepository(ForgeRepository):
    """The API client of one repository on GitHub."""

    def __init__(
        self, transport: GitHubTransport, name: str, identities: RepositoryIdentities, is_app: bool
    ) -> None:
        self._transport = transport
        self._path = f"/repos/{name}"
        self._identities = identities
        self._is_app = is_app

    async def describe(self) -> HostedRepository:
        return to_repository((await self._get("")).read(RepositoryPayload))

    async def pull_request(self, number: int) -> PullRequest:
        return to_pull_request((await self._get(f"/pulls/{number}")).read(PullRequestPayload))

    async def open_pull_requests(self) -> list[PullRequest]:
        pulls = await self._list("/pulls", list[PullRequestPayload], state="open")
        return [to_pull_request(each) for each in pulls]

    def pull_request_ref(self, number: int) -> str:
        return f"refs/pull/{number}/head"

    async def may_write(self, login: str) -> bool:
        try:
            response = await self._get(f"/collaborators/{quote(login, safe='')}/permission")
        except ForgeNotFoundError:
            return False
        return response.read(_Permission).permission in ("admin", "maintain", "write")

    async def comments(self, number: int) -> list[Comment]:
        found = await self._list(f"/issues/{number}/comments", list[CommentPayload])
        return [to_comment(each) for each in found]

    async def create_comment(self, number: int, body: str) -> Comment:
        response = await self._write("POST", f"/issues/{number}/comments", {"body": body})
        return to_comment(response.read(CommentPayload))

    async def update_comment(self, comment_id: int, body: str) -> None:
        await self._write("PATCH", f"/issues/comments/{comment_id}", {"body": body})

    async def react(self, comment_id: int) -> None:
        await self._write("POST", f"/issues/comments/{comment_id}/reactions", {"content": "eyes"})

    async def commit_comments(self, sha: str) -> list[Comment]:
        found = await self._list(f"/commits/{sha}/comments", list[CommentPayload])
        number = await self._pull_that_merged(sha)
        return [*map(to_comment, found), *(await self.comments(number) if number else [])]

    async def create_commit_comment(self, sha: str, body: str) -> Comment:
        """Comment on the commit or, without the permission, on the pull request that merged it."""
        path = f"{self._path}/commits/{sha}/comments"
        try:
            response = await self._transport.write(
                self._identities.writing, "POST", path, {"body": body}
            )
        except ForgeRefusedError as error:
            if error.status != 403:
                raise
            if number := await self._pull_that_merged(sha):
                return await self.create_comment(number, body)
            raise ForgeRefusedError(
                f"GitHub refused a comment on commit {sha[:10]}, which has no pull request; "
                "give the App or token the permission contents=write",
                error.status,
            ) from error
        return to_comment(response.read(CommentPayload))

    async def set_status(
        self, status: CommitStatus, remote_id: int | None = None, is_retry: bool = False
    ) -> int | None:
        """Write a check run if we are an App, and otherwise a commit status."""
        if self._is_app:
            return await self._set_check_run(status, remote_id, is_retry)
        if not status.superseded:
            await self._write("POST", f"/statuses/{status.sha}", commit_status_fields(status))
        return None

    async def agent_token(self) -> str | None:
        return await self._identities.git.token() if self._identities.git else None

    async def fetch_token(self) -> str | None:
        return await (self._identities.git or self._identities.api).token()

    async def push_token(self) -> str:
        return await self._identities.writing.token()

    async def _pull_that_merged(self, sha: str) -> int | None:
        """The number of the pull request whose merge is this commit, among those closed last."""
        latest = {"state": "closed", "sort": "updated", "direction": "desc"}
        page = await self._transport.get(self._identities.api, f"{self._path}/pulls", **latest)
        pulls = page.read(list[PullRequestPayload])
        return next((each.number for each in pulls if each.merge_commit_sha == sha), None)

    async def _set_check_run(
        self, status: CommitStatus, check_id: int | None, is_retry: bool
    ) -> int | None:
        fields = check_run_fields(status)
        if is_retry and not check_id:
            check_id = await self._find_check_run(status)
        if check_id:
            await self._write("PATCH", f"/check-runs/{check_id}", fields)
        elif not status.superseded:
            response = await self._write("POST", "/check-runs", fields | {"head_sha": status.sha})
            check_id = response.read(_CheckRun).id
        # A completed check cannot be opened again, so an approved run gets a new one.
        return None if status.state == State.AWAITING_APPROVAL else check_id

    async def _find_check_run(self, status: CommitStatus) -> int | None:
        # Any other App may give its checks our name.
        ours = {"app_id": self._identities.app_id} if self._identities.app_id else {}
        path = f"/commits/{status.sha}/check-runs"
        checks = await self._list(path, _CheckRuns, check_name=status.name, filter="all", **ours)
        return max((each.id for each in checks if each.external_id == status.key), default=None)

    async def _get(self, path: str) -> ApiResponse:
        return await self._transport.get(self._identities.api, self._path + path)

    async def _list(self, path: str, shape: type[list[T]], **query: str) -> list[T]:
        pages = self._transport.pages(self._identities.api, self._path + path, shape, **query)
        return [item async for page in pages for item in page]

    async def _write(self, method: str, path: str, body: object) -> ApiResponse:
        return await self._transport.write(self._identities.api, method, self._path + path, body)
