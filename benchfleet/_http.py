"""Sends requests to the JSON API: the token, repeats, pages and errors."""

import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import ValidationError

from benchfleet_shared import __version__
from benchfleet_shared.documents.base import Document, Page
from benchfleet_shared.documents.errors import ErrorResponse
from benchfleet_shared.errors import AuthenticationError, InputError, UnavailableError
from benchfleet_shared.rpc.addresses import DEFAULT_HTTP

if TYPE_CHECKING:
    from ssl import SSLContext

D = TypeVar("D", bound=Document)
_TIMEOUT = httpx.Timeout(90, connect=10)
_SLOW_TIMEOUT = httpx.Timeout(1800, connect=10)
"""For a request that may have to fetch a large repository."""
_POLL_MARGIN_SECONDS = 5
_PAUSES_SECONDS = (0.2, 1)
_NOT_THE_API = f"give the address of the coordinator's dashboard, such as http://{DEFAULT_HTTP}"


def path_of(*parts: str) -> str:
    """Join the parts of a path, each of which may be any text."""
    if any(part in ("", ".", "..") for part in parts):
        raise InputError("an id, a name or a path is empty or only dots; check it")
    return "/".join(quote(part, safe="") for part in parts)


class ApiConnection:
    """A pool of connections to one coordinator's API. Its calls raise benchfleet's errors."""

    def __init__(self, url: str, token: str | None, verify: "SSLContext") -> None:
        if not url.startswith(("http://", "https://")):
            raise InputError(f"{url!r} is not a URL; {_NOT_THE_API}")
        headers = {"User-Agent": f"benchfleet/{__version__}"}
        if token := (token or "").strip():
            if not (token.isascii() and token.isprintable()):
                raise AuthenticationError("the token has stray characters; copy it again")
            headers["Authorization"] = f"Bearer {token}"
        self._url = url.rstrip("/").removesuffix("/api/v1")
        try:
            self._http = httpx.Client(
                base_url=f"{self._url}/api/v1", headers=headers, verify=verify, timeout=_TIMEOUT
            )
        except httpx.InvalidURL as error:
            raise InputError(f"{url!r} is not a URL; {_NOT_THE_API}") from error

    def close(self) -> None:
        self._http.close()

    def get(self, model: type[D], path: str, **query: object) -> D:
        return self._read(model, self._send_until_answered("GET", path, params=_given(query)))

    def poll(self, model: type[D], path: str, seconds: float) -> D:
        """Ask once for something that the coordinator holds back for up to `seconds`."""
        timeout = seconds + _POLL_MARGIN_SECONDS
        return self._read(
            model, self._send("GET", path, params={"seconds": seconds}, timeout=timeout)
        )

    def get_bytes(self, path: str) -> bytes:
        return self._send_until_answered("GET", path).content

    def post(self, model: type[D], path: str, body: Document | None = None, key: str = "") -> D:
        """Only a request with an idempotency `key` is sent again if no answer comes."""
        if not (key.isascii() and key.isprintable()) or key != key.strip():
            raise InputError("an idempotency key must be ASCII, with no space at either end")
        send = self._send_until_answered if key else self._send
        response = send(
            "POST",
            path,
            json=body.model_dump(mode="json", exclude_defaults=True) if body else None,
            headers={"Idempotency-Key": key} if key else None,
            timeout=_SLOW_TIMEOUT,
        )
        return self._read(model, response)

    def items(self, page_model: type[Page[D]], path: str, **query: object) -> Iterator[D]:
        """Yield a list's items, and ask for each page only when it is reached."""
        cursor = None
        while True:
            page = self.get(page_model, path, **query, cursor=cursor)
            yield from page.items
            if not (cursor := page.next_cursor):
                return

    def _send_until_answered(self, method: str, path: str, **options: Any) -> httpx.Response:
        for seconds in _PAUSES_SECONDS:
            try:
                return self._send(method, path, **options)
            except UnavailableError:
                time.sleep(seconds)
        return self._send(method, path, **options)

    def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            response = self._http.request(method, path, **options)
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
            raise UnavailableError(
                f"no answer from {self._url} ({cause}); start the coordinator, or {_NOT_THE_API}"
            ) from error
        if response.is_success:
            return response
        try:
            refusal = self._read(ErrorResponse, response)
        except InputError:
            if not (response.is_server_error or response.status_code == 429):
                raise
            # A proxy has answered in the coordinator's place.
            raise UnavailableError(
                f"{self._url} answered {response.status_code}; try again"
            ) from None
        raise refusal.error.as_exception()

    def _read(self, model: type[D], response: httpx.Response) -> D:
        try:
            return model.model_validate_json(response.content)
        except ValidationError as error:
            raise InputError(
                f"the answer of {self._url} ({response.status_code}) is not that of benchfleet's "
                f"API; upgrade the coordinator, or {_NOT_THE_API}"
            ) from error


def _given(query: Mapping[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in query.items() if value is not None}
