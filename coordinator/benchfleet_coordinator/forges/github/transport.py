"""Sends requests to GitHub: authentication, redirects, pages and timeouts."""

import asyncio
import json
import ssl
from collections import defaultdict
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from typing import Any, Protocol, TypeVar

import httpx

from benchfleet_coordinator.forges.errors import (
    ForgeRefusedError,
    ForgeUnavailableError,
    why_no_answer,
)
from benchfleet_coordinator.forges.github.failures import error_for
from benchfleet_coordinator.forges.github.rate_limits import ApiClock, RateLimiter
from benchfleet_coordinator.forges.github.responses import (
    ApiResponse,
    ResponseCache,
    to_api_response,
)
from benchfleet_shared import __version__
from benchfleet_shared.errors import InputError

T = TypeVar("T")
WriteCheck = Callable[[], Awaitable[None]]
"""Called just before a write that people would see; it raises to stop the write."""

PAGE_SIZE = 100
MAX_PAGES = 100
MAX_REDIRECTS = 5

_HEADERS = {
    "Accept": "application/vnd.github+json",
    "X-GitHub-Api-Version": "2022-11-28",
    "User-Agent": f"benchfleet/{__version__}",
}


class RequestIdentity(Protocol):
    """The account that a request is made as."""

    @property
    def remedy(self) -> str:
        """What to do when GitHub does not accept this identity at all."""

    @property
    def account(self) -> str:
        """Names the rate limits that its requests count against. Known once it has a token."""

    async def token(self) -> str: ...

    def discard(self, token: str) -> bool:
        """Forget a token that GitHub refused. Returns whether the next one will differ."""


class GitHubTransport:
    """The HTTP client for one GitHub API URL."""

    def __init__(
        self,
        api_url: str,
        clock: ApiClock,
        writes_per_second: float,
        timeout_seconds: float,
        before_write: WriteCheck | None,
    ) -> None:
        self.base = _checked_url(api_url)
        self._timeout_seconds = timeout_seconds
        self._before_write = before_write
        self._limits: defaultdict[str, RateLimiter] = defaultdict(
            lambda: RateLimiter(clock, writes_per_second)
        )
        self._cache = ResponseCache()
        # Well below the 100 requests at once that GitHub allows.
        connections = httpx.Limits(max_connections=20)
        self._http = httpx.AsyncClient(
            headers=_HEADERS, timeout=None, limits=connections, verify=ssl.create_default_context()
        )

    async def close(self) -> None:
        await self._http.aclose()

    async def get(self, identity: RequestIdentity, path: str, **query: str | int) -> ApiResponse:
        return await self._get(identity, self._url(path, query))

    async def pages(
        self, identity: RequestIdentity, path: str, shape: type[list[T]], **query: str | int
    ) -> AsyncGenerator[list[T], None]:
        url = self._url(path, query | {"per_page": PAGE_SIZE})
        for _ in range(MAX_PAGES):
            answer = await self._get(identity, url)
            items = answer.read(shape)
            if not answer.next_page and len(items) >= PAGE_SIZE:
                # A full page keeps its ETag when another page appears behind it.
                self._cache.drop(url)
            yield items
            if not answer.next_page:
                return
            url = self._checked_link(answer.url, answer.next_page, 200)
        # Given only part of a list, a caller could post a comment that is already there.
        raise ForgeRefusedError(f"{path} has more than the {MAX_PAGES} pages that we read", 200)

    async def write(
        self, identity: RequestIdentity, method: str, path: str, body: object, *, paced: bool = True
    ) -> ApiResponse:
        # Escaped to ASCII, since a name with a lone surrogate has no UTF-8.
        content = json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        url = self._url(path, {})
        if not paced:
            return to_api_response(await self._request(identity, method, url, headers, content))
        await identity.token()
        limits = self._limits[identity.account]
        async with limits.writing:
            await limits.wait_to_write(method)
            extensions = {"trace": self._trace_write}
            return to_api_response(
                await self._request(identity, method, url, headers, content, extensions)
            )

    async def _trace_write(self, step: str, _details: object) -> None:
        # At the last moment: after the wait for our pace, for a token and for a connection.
        if self._before_write and step.endswith(".send_request_body.started"):
            await self._before_write()

    async def _get(self, identity: RequestIdentity, url: httpx.URL) -> ApiResponse:
        cached = self._cache.get(url)
        headers = {"If-None-Match": cached.etag} if cached and cached.etag else {}
        response = await self._request(identity, "GET", url, headers, None)
        answer = cached if cached and response.status_code == 304 else to_api_response(response)
        if answer.etag:
            self._cache.put(url, answer)
        return answer

    async def _request(
        self,
        identity: RequestIdentity,
        method: str,
        url: httpx.URL,
        headers: dict[str, str],
        body: bytes | None,
        extensions: dict[str, Any] | None = None,
    ) -> httpx.Response:
        may_renew = True
        for _ in range(MAX_REDIRECTS + 1):
            token = await identity.token()
            signed = headers | {"Authorization": f"Bearer {token}"}
            response = await self._send(
                self._http.build_request(
                    method, url, headers=signed, content=body, extensions=extensions
                ),
                self._limits[identity.account],
            )
            status = response.status_code
            if response.is_success or status == 304:
                return response
            if status in (301, 302, 307, 308) and "Location" in response.headers:
                url = self._checked_link(url, response.headers["Location"], status)
                continue
            # After a 403 too: the next token holds any permission that has been granted since.
            renewable = status in (401, 403) and identity.discard(token)
            if not (status == 401 and renewable and may_renew):
                raise error_for(response, token, identity.remedy)
            may_renew = False
        raise ForgeUnavailableError(f"GitHub keeps redirecting {method} {url.path}")

    async def _send(self, request: httpx.Request, limits: RateLimiter) -> httpx.Response:
        limits.raise_if_paused(request.method)
        call = f"{request.method} {request.url.path}"
        try:
            # httpx's own timeouts restart with every byte.
            async with asyncio.timeout(self._timeout_seconds):
                response = await self._http.send(request)
        except TimeoutError as error:
            raise ForgeUnavailableError(
                f"GitHub did not answer {call} in {self._timeout_seconds:g} s"
            ) from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = why_no_answer(error)
            raise ForgeUnavailableError(
                f"no answer from {self.base.host} to {call}: {cause}"
            ) from error
        limits.observe(response)
        return response

    def _url(self, path: str, query: Mapping[str, str | int]) -> httpx.URL:
        return httpx.URL(str(self.base).rstrip("/") + path, params=query or None)

    def _checked_link(self, origin: httpx.URL, link: str, status: int) -> httpx.URL:
        try:
            url = origin.join(link)
        except (httpx.InvalidURL, ValueError) as error:
            raise ForgeUnavailableError(f"cannot read GitHub's link from {origin.path}") from error
        if (url.scheme, url.netloc) != (self.base.scheme, self.base.netloc):
            raise ForgeRefusedError(
                f"GitHub sent us from {origin.path} to {url.scheme}://{url.netloc.decode()}, where "
                "we take no credentials; if that is GitHub, make it the API URL",
                status,
            )
        return url


def _checked_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query:
        raise InputError(
            "the GitHub API URL must look like https://api.github.com or https://HOST/api/v3"
        )
    return url
