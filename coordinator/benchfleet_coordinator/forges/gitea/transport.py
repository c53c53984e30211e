"""Sends requests to Gitea: redirects, pages, timeouts and errors."""

import asyncio
import json
import ssl
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import httpx
from pydantic import ValidationError

from benchfleet_coordinator.forges.common.payloads import adapter_for, first_problem
from benchfleet_coordinator.forges.errors import (
    ForgeNotFoundError,
    ForgeRefusedError,
    ForgeUnavailableError,
    why_no_answer,
)
from benchfleet_shared import __version__
from benchfleet_shared.text.sanitize import one_line

T = TypeVar("T")
_TIMEOUT_SECONDS = 20
_MAX_REDIRECTS = 5
_MAX_PAGES = 200
_PAGE_SIZE = 50
_REMEDIES = {
    401: "check BENCHFLEET_GITEA_TOKEN",
    403: "the token needs the scopes read:user, write:issue and write:repository, "
    "and its account must be an administrator of the repository",
    404: "it is gone, or hidden from the token's account",
}


class GiteaTransport:
    """The HTTP client for one server's API."""

    def __init__(
        self, url: str, token: str, before_write: Callable[[], Awaitable[None]] | None
    ) -> None:
        """`before_write` is called just before each write; it raises to stop the write."""
        self._api_url = f"{url}/api/v1"
        self._before_write = before_write
        headers = {
            "Authorization": f"token {token}",
            "Content-Type": "application/json",
            "User-Agent": f"benchfleet/{__version__}",
        }
        self._http = httpx.AsyncClient(
            headers=headers, timeout=None, verify=ssl.create_default_context()
        )

    async def close(self) -> None:
        await self._http.aclose()

    async def get(self, path: str, shape: type[T]) -> T:
        return read(await self._request("GET", path), shape)

    async def get_all(self, path: str, shape: type[list[T]], **query: str) -> list[T]:
        """Read every page of a list.

        The pages are counted, since the links to them name the server's public address, which may
        not be the one that we use.
        """
        items: list[T] = []
        for page in range(1, _MAX_PAGES + 1):
            paged = httpx.QueryParams({**query, "limit": _PAGE_SIZE, "page": page})
            response = await self._request("GET", f"{path}?{paged}")
            items += read(response, shape)
            if "next" not in response.links:
                return items
        # Given only part of a list, a caller could post a comment that is already there.
        raise ForgeRefusedError(f"{path} has more than the {_MAX_PAGES} pages that we read", 200)

    async def write(self, method: str, path: str, body: object) -> httpx.Response:
        # Escaped to ASCII, since a name with a lone surrogate has no UTF-8.
        content = json.dumps(body).encode()
        return await self._request(
            method, path, content=content, extensions={"trace": self._trace_write}
        )

    async def _trace_write(self, step: str, _details: object) -> None:
        if self._before_write and step.endswith(".send_request_body.started"):
            await self._before_write()

    async def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        url = httpx.URL(self._api_url + path)
        # A renamed repository answers a write with 301, which httpx would follow with a GET.
        for _ in range(_MAX_REDIRECTS):
            response = await self._send(self._http.build_request(method, url, **options))
            if response.is_success:
                return response
            if response.next_request is None:
                raise _error_for(response)
            url = response.next_request.url
            if not str(url).startswith(f"{httpx.URL(self._api_url)}/"):
                raise ForgeRefusedError(
                    f"Gitea sent us to {url.scheme}://{url.netloc.decode()}{url.path}, where we "
                    "take no token; check --gitea-url",
                    response.status_code,
                )
        raise ForgeUnavailableError(f"Gitea keeps redirecting {method} {url.path}")

    async def _send(self, request: httpx.Request) -> httpx.Response:
        call = f"{request.method} {request.url.path}"
        try:
            # httpx's own timeouts restart with every byte.
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                return await self._http.send(request)
        except TimeoutError as error:
            raise ForgeUnavailableError(
                f"Gitea did not answer {call} in {_TIMEOUT_SECONDS} s"
            ) from error
        except httpx.HTTPError as error:
            cause = why_no_answer(error)
            raise ForgeUnavailableError(
                f"no answer from {request.url.host} to {call}: {cause}"
            ) from error


def read(response: httpx.Response, shape: type[T]) -> T:
    try:
        value: T = adapter_for(shape).validate_json(response.content)  # type: ignore[arg-type]
    except ValidationError as error:
        raise ForgeUnavailableError(
            f"cannot read Gitea's answer for {response.url.path}: {first_problem(error)}"
        ) from None
    return value


def _error_for(response: httpx.Response) -> ForgeUnavailableError | ForgeRefusedError:
    status = response.status_code
    try:
        message = str(response.json()["message"])
    except (ValueError, LookupError, TypeError):
        message = response.reason_phrase
    # Gitea quotes a token that it does not know.
    token = response.request.headers["Authorization"].removeprefix("token ")
    message = one_line(message.replace(token, "[token]"))[:300].rstrip(".")
    cause = f"Gitea answered {response.request.method} {response.url.path} with {status} {message}"
    if not response.is_client_error or status in (408, 429):
        return ForgeUnavailableError(cause)
    cause += f"; {_REMEDIES[status]}" if status in _REMEDIES else ""
    return ForgeNotFoundError(cause) if status == 404 else ForgeRefusedError(cause, status)
