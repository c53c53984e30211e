"""Keeps the action's one comment on a pull request."""

import ssl
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

import httpx
from pydantic import AliasPath, BaseModel, Field, TypeAdapter, ValidationError

from benchctl.action.events import PullRequestPayload
from benchfleet_shared import __version__
from benchfleet_shared.errors import ForbiddenError, InputError, NotFoundError, UnavailableError
from benchfleet_shared.reports import markers

T = TypeVar("T")
_PAUSES_SECONDS = (1, 4, 15)
_MAX_PAUSE_SECONDS = 60
_HEADERS = {
    "Accept": "application/vnd.github+json",
    "X-GitHub-Api-Version": "2022-11-28",
    "User-Agent": f"benchfleet/{__version__}",
}


class _User(BaseModel):
    login: str


class _Comment(BaseModel):
    id: int
    body: str = ""
    author: str = Field("", validation_alias=AliasPath("user", "login"))


class PullRequestApi:
    """The calls to GitHub about one pull request. Each is repeated while GitHub is unavailable."""

    def __init__(self, http: httpx.Client, repository: str, number: int) -> None:
        self._http = http
        self._path = f"/repos/{repository}"
        self._number = number

    def read(self) -> PullRequestPayload:
        path = f"{self._path}/pulls/{self._number}"
        return _repeated(lambda: _read(self._send("GET", path), PullRequestPayload))

    def keep_comment(self, text: str, marker: str) -> None:
        # A post whose answer was lost may have arrived, so each try starts by looking for it.
        _repeated(lambda: self._edit_or_create(markers.marked(text, marker), marker))

    def _edit_or_create(self, body: str, marker: str) -> None:
        is_ours = self._author_test()
        for comment in self._comments():
            if is_ours(comment.author) and markers.has_marker(comment.body, marker):
                if comment.body == body:
                    return
                try:
                    self._send("PATCH", f"{self._path}/issues/comments/{comment.id}", body)
                except NotFoundError:
                    continue  # Somebody has just deleted it.
                return
        self._send("POST", f"{self._path}/issues/{self._number}/comments", body)

    def _author_test(self) -> Callable[[str], bool]:
        try:
            login = _read(self._send("GET", "/user"), _User).login
        except ForbiddenError:
            # GitHub does not say whose token a workflow's or an App's is. Both write as bots.
            return lambda author: author.endswith("[bot]")
        return lambda author: author == login

    def _comments(self) -> Iterator[_Comment]:
        url: str | None = f"{self._path}/issues/{self._number}/comments?per_page=100"
        while url:
            response = self._send("GET", url)
            yield from _read(response, list[_Comment])
            # Only the query is taken, so that the token cannot be led to another host.
            query = httpx.URL(response.links.get("next", {}).get("url", "")).query.decode()
            url = f"{url.partition('?')[0]}?{query}" if query else None

    def _send(self, method: str, path: str, comment: str | None = None) -> httpx.Response:
        try:
            response = self._http.request(method, path, json=comment and {"body": comment})
        except httpx.HTTPError as error:
            raise UnavailableError(f"GitHub did not answer: {error}") from error
        if response.is_success:
            return response
        status = response.status_code
        cause = f"GitHub answered {method} {response.url.path} with {status}"
        if status >= 500 or status == 429 or (status == 403 and "rate limit" in response.text):
            unavailable = UnavailableError(cause)
            seconds = response.headers.get("Retry-After", "")
            unavailable.retry_after_seconds = float(seconds) if seconds.isdecimal() else None
            raise unavailable
        raise {403: ForbiddenError, 404: NotFoundError}.get(status, InputError)(cause)


def open_github(api_url: str, token: str) -> httpx.Client:
    if not (token and token.isascii() and token.isprintable()):
        raise InputError("the input `github-token` holds no token")
    headers = _HEADERS | {"Authorization": f"Bearer {token}"}
    return httpx.Client(
        base_url=api_url,
        headers=headers,
        timeout=30,
        follow_redirects=True,
        verify=ssl.create_default_context(),
    )


def _read(response: httpx.Response, shape: type[T]) -> T:
    try:
        return TypeAdapter(shape).validate_json(response.content)
    except ValidationError as error:
        raise UnavailableError(f"cannot read GitHub's answer for {response.url.path}") from error


def _repeated(call: Callable[[], T]) -> T:
    for seconds in _PAUSES_SECONDS:
        try:
            return call()
        except UnavailableError as error:
            time.sleep(min(error.retry_after_seconds or seconds, _MAX_PAUSE_SECONDS))
    return call()
