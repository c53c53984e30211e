"""Sending requests to GitHub within its limits, and telling its failures apart."""

import asyncio
import json
import time
from collections import OrderedDict
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol, TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError

from benchfleet_coordinator.forges.errors import (
    ForgeNotFoundError,
    ForgeRefusedError,
    ForgeUnavailableError,
)
from benchfleet_coordinator.forges.github.payloads import first_fault
from benchfleet_shared import __version__
from benchfleet_shared.errors import InputError
from benchfleet_shared.text.sanitize import one_line

T = TypeVar("T")
Veto = Callable[[], Awaitable[None]]
"""Raises to stop a write that people would see."""

PAGE_SIZE = 100
MAX_PAGES = 100
MAX_REDIRECTS = 5
CACHE_BYTES = 32 * 2**20
# With one more a second, no minute holds more than the 80 writes that GitHub allows.
WRITE_BURST = 20
FIRST_BACKOFF_SECONDS = 60
# A limit that comes this long after the last one ended is a new matter.
CALM_SECONDS = 300
# No limit of GitHub's lasts longer, so a header that says otherwise cannot silence us for good.
MAX_PAUSE_SECONDS = 3600

_HEADERS = {
    "Accept": "application/vnd.github+json",
    "X-GitHub-Api-Version": "2022-11-28",
    "User-Agent": f"benchfleet/{__version__}",
}


class Clock:
    """The real time. Tests bring their own."""

    def now(self) -> float:
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class Identity(Protocol):
    """Whom a request is from."""

    @property
    def remedy(self) -> str:
        """What to do when GitHub does not accept this identity at all."""

    async def token(self) -> str: ...

    def discard(self, token: str) -> bool:
        """GitHub refused `token`. Whether the next one may fare better."""


@dataclass(frozen=True)
class Answer:
    url: httpx.URL
    """Where it came from, after redirects."""
    content: bytes
    etag: str | None
    next_page: str | None

    def read(self, shape: type[T]) -> T:
        try:
            value: T = _adapter(shape).validate_json(self.content)  # type: ignore[arg-type]
        except ValidationError as error:
            # Not chained: pydantic quotes the answer, which may hold a token.
            raise ForgeUnavailableError(
                f"cannot read GitHub's answer for {self.url.path}: {first_fault(error)}"
            ) from None
        return value


@cache
def _adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


class _Cache:
    """The latest answers, by URL. Asking whether one has changed costs none of the rate limit."""

    def __init__(self) -> None:
        self._answers: OrderedDict[httpx.URL, Answer] = OrderedDict()
        self._bytes = 0

    def get(self, url: httpx.URL) -> Answer | None:
        return self._answers.get(url)

    def keep(self, url: httpx.URL, answer: Answer) -> None:
        self.drop(url)
        self._answers[url] = answer
        self._bytes += self._size(answer)
        while self._bytes > CACHE_BYTES:
            self.drop(next(iter(self._answers)))

    def drop(self, url: httpx.URL) -> None:
        if answer := self._answers.pop(url, None):
            self._bytes -= self._size(answer)

    @staticmethod
    def _size(answer: Answer) -> int:
        return len(answer.content) + 1024  # An empty list takes room too.


class _Limits:
    """Our own pace of writing, and the pauses that GitHub asks for."""

    def __init__(self, clock: Clock, writes_per_second: float) -> None:
        self._clock = clock
        self._spacing_seconds = 1 / writes_per_second
        self._refilled_at = 0.0
        self._paused_until = 0.0
        self._backoff_seconds = FIRST_BACKOFF_SECONDS

    async def wait_to_write(self) -> None:
        """A token bucket, kept as the time at which it will be full again."""
        self.check()
        now = self._clock.now()
        self._refilled_at = max(self._refilled_at, now) + self._spacing_seconds
        if (wait := self._refilled_at - now - WRITE_BURST * self._spacing_seconds) > 0:
            await self._clock.sleep(wait)

    def check(self) -> None:
        if (left := self._paused_until - self._clock.now()) > 0:
            raise ForgeUnavailableError(f"GitHub is rate-limiting us for {left:.0f} s more", left)

    def observe(self, response: httpx.Response) -> None:
        if not _is_rate_limit(response):
            return
        now = self._clock.now()
        paused = now < self._paused_until  # Then this request was already on its way.
        if now > self._paused_until + CALM_SECONDS:
            self._backoff_seconds = FIRST_BACKOFF_SECONDS
        seconds = _number(response, "Retry-After")
        reset = _number(response, "X-RateLimit-Reset")
        if seconds is None and reset and _number(response, "X-RateLimit-Remaining") == 0:
            seconds = reset - now
        if seconds is None and not paused:
            seconds = self._backoff_seconds
            self._backoff_seconds = min(2 * self._backoff_seconds, MAX_PAUSE_SECONDS)
        pause = min(max(seconds or 0, 1), MAX_PAUSE_SECONDS)
        self._paused_until = max(self._paused_until, now + pause)
        self.check()


class Transport:
    def __init__(
        self,
        api_url: str,
        clock: Clock,
        writes_per_second: float,
        timeout_seconds: float,
        before_post: Veto | None,
    ) -> None:
        self.base = _checked_url(api_url)
        self._timeout_seconds = timeout_seconds
        self._before_post = before_post
        self._limits = _Limits(clock, writes_per_second)
        self._cache = _Cache()
        # Well below the 100 requests at once that GitHub allows.
        connections = httpx.Limits(max_connections=20)
        self._http = httpx.AsyncClient(headers=_HEADERS, timeout=None, limits=connections)

    async def close(self) -> None:
        await self._http.aclose()

    async def get(self, who: Identity, path: str, **query: str | int) -> Answer:
        return await self._get(who, self._url(path, query))

    async def pages(
        self, who: Identity, path: str, shape: type[list[T]], **query: str | int
    ) -> AsyncGenerator[list[T], None]:
        url = self._url(path, query | {"per_page": PAGE_SIZE})
        for _ in range(MAX_PAGES):
            answer = await self._get(who, url)
            items = answer.read(shape)
            if not answer.next_page and len(items) >= PAGE_SIZE:
                # A full page keeps its ETag when another page appears behind it.
                self._cache.drop(url)
            yield items
            if not answer.next_page:
                return
            url = self._followed(answer.url, answer.next_page, 200)
        # A part of a list would pass for the whole, and we would post what is already there.
        raise ForgeRefusedError(f"{path} has more than the {MAX_PAGES} pages that we read", 200)

    async def write(
        self, who: Identity, method: str, path: str, body: object, *, paced: bool = True
    ) -> Answer:
        if paced:
            await self._limits.wait_to_write()
        # Escaped to ASCII, since a name with a lone surrogate has no UTF-8.
        content = json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        url, extensions = self._url(path, {}), {"trace": self._trace_post} if paced else None
        return _answer(await self._request(who, method, url, headers, content, extensions))

    async def _trace_post(self, step: str, _details: object) -> None:
        # At the last moment: after the wait for our pace, for a token and for a connection.
        if self._before_post and step.endswith(".send_request_body.started"):
            await self._before_post()

    async def _get(self, who: Identity, url: httpx.URL) -> Answer:
        known = self._cache.get(url)
        headers = {"If-None-Match": known.etag} if known and known.etag else {}
        response = await self._request(who, "GET", url, headers, None)
        answer = known if known and response.status_code == 304 else _answer(response)
        if answer.etag:
            self._cache.keep(url, answer)
        return answer

    async def _request(
        self,
        who: Identity,
        method: str,
        url: httpx.URL,
        headers: dict[str, str],
        body: bytes | None,
        extensions: dict[str, Any] | None = None,
    ) -> httpx.Response:
        may_renew = True
        for _ in range(MAX_REDIRECTS + 1):
            token = await who.token()
            signed = headers | {"Authorization": f"Bearer {token}"}
            response = await self._send(
                self._http.build_request(
                    method, url, headers=signed, content=body, extensions=extensions
                )
            )
            status = response.status_code
            if response.is_success or status == 304:
                return response
            if status in (301, 302, 307, 308) and "Location" in response.headers:
                url = self._followed(url, response.headers["Location"], status)
                continue
            # After a 403 too: the next token holds any permission that has been granted since.
            renewable = status in (401, 403) and who.discard(token)
            if not (status == 401 and renewable and may_renew):
                raise _failure(response, who, token)
            may_renew = False
        raise ForgeUnavailableError(f"GitHub keeps redirecting {method} {url.path}")

    async def _send(self, request: httpx.Request) -> httpx.Response:
        self._limits.check()
        call = f"{request.method} {request.url.path}"
        try:
            # httpx's own time limits start anew with every byte.
            async with asyncio.timeout(self._timeout_seconds):
                response = await self._http.send(request)
        except TimeoutError as error:
            raise ForgeUnavailableError(
                f"GitHub did not answer {call} in {self._timeout_seconds:g} s"
            ) from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = one_line(str(error)) or type(error).__name__
            raise ForgeUnavailableError(
                f"no answer from {self.base.host} to {call}: {cause}"
            ) from error
        self._limits.observe(response)
        return response

    def _url(self, path: str, query: Mapping[str, str | int]) -> httpx.URL:
        return httpx.URL(str(self.base).rstrip("/") + path, params=query or None)

    def _followed(self, origin: httpx.URL, link: str, status: int) -> httpx.URL:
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


def _answer(response: httpx.Response) -> Answer:
    next_page = response.links.get("next", {}).get("url")
    return Answer(response.url, response.content, response.headers.get("ETag"), next_page)


def _number(response: httpx.Response, header: str) -> float | None:
    text = response.headers.get(header, "")
    return float(text) if text.isdecimal() else None


def _is_rate_limit(response: httpx.Response) -> bool:
    if response.status_code != 403:
        return response.status_code == 429
    return (
        "Retry-After" in response.headers
        or _number(response, "X-RateLimit-Remaining") == 0
        or "rate limit" in _message(response).lower()
    )


def _message(response: httpx.Response) -> str:
    try:
        body = response.json()
    except ValueError:
        body = None
    match body:
        case {"message": str(message), "errors": [{"message": str(detail)}, *_]}:
            return f"{message}: {detail}"
        case {"message": str(message), "errors": [{"field": field, "code": code}, *_]}:
            return f"{message}: {field} is {code}"
        case {"message": str(message)}:
            return message
    return response.reason_phrase


def _failure(
    response: httpx.Response, who: Identity, token: str
) -> ForgeUnavailableError | ForgeRefusedError:
    status = response.status_code
    message = one_line(_message(response).replace(token, "[token]"))[:300].rstrip(".")
    cause = f"GitHub answered {response.request.method} {response.url.path} with {status} {message}"
    if not response.is_client_error or status == 408:
        seconds = _number(response, "Retry-After")
        return ForgeUnavailableError(cause, seconds and min(seconds, MAX_PAUSE_SECONDS))
    if status in (404, 410):
        return ForgeNotFoundError(f"{cause}; it is gone, or hidden from our credentials", status)
    if status == 401:
        cause += f"; {who.remedy}"
    elif status == 403:
        needed = one_line(response.headers.get("X-Accepted-GitHub-Permissions", ""))
        wanted = f"the permission {needed.replace('; ', ' or ')}" if needed else "write access"
        cause += f"; check that the App or token has {wanted}"
    return ForgeRefusedError(cause, status)
