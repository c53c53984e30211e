"""GitHub's successful responses, and a cache of them for conditional requests."""

from collections import OrderedDict
from dataclasses import dataclass
from typing import TypeVar

import httpx
from pydantic import ValidationError

from benchfleet_coordinator.forges.common.payloads import adapter_for, first_problem
from benchfleet_coordinator.forges.errors import ForgeUnavailableError

T = TypeVar("T")
CACHE_BYTES = 32 * 2**20


@dataclass(frozen=True)
class ApiResponse:
    """A successful response from GitHub's API."""

    url: httpx.URL
    """Where it came from, after redirects."""
    content: bytes
    etag: str | None
    next_page: str | None

    def read(self, shape: type[T]) -> T:
        try:
            value: T = adapter_for(shape).validate_json(self.content)  # type: ignore[arg-type]
        except ValidationError as error:
            # Not chained: pydantic quotes the answer, which may hold a token.
            raise ForgeUnavailableError(
                f"cannot read GitHub's answer for {self.url.path}: {first_problem(error)}"
            ) from None
        return value


class ResponseCache:
    """The latest responses, by URL. Asking whether one has changed is free of the rate limit."""

    def __init__(self) -> None:
        self._responses: OrderedDict[httpx.URL, ApiResponse] = OrderedDict()
        self._bytes = 0

    def get(self, url: httpx.URL) -> ApiResponse | None:
        return self._responses.get(url)

    def put(self, url: httpx.URL, response: ApiResponse) -> None:
        self.drop(url)
        self._responses[url] = response
        self._bytes += self._size(response)
        while self._bytes > CACHE_BYTES:
            self.drop(next(iter(self._responses)))

    def drop(self, url: httpx.URL) -> None:
        if response := self._responses.pop(url, None):
            self._bytes -= self._size(response)

    @staticmethod
    def _size(response: ApiResponse) -> int:
        return len(response.content) + 1024  # An empty list takes room too.


def to_api_response(response: httpx.Response) -> ApiResponse:
    next_page = response.links.get("next", {}).get("url")
    return ApiResponse(response.url, response.content, response.headers.get("ETag"), next_page)
