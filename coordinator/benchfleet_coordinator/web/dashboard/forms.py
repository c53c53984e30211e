"""Reading a posted form, and refusing one that another site has made a browser send."""

import hmac
from urllib.parse import parse_qsl

from fastapi import Request

from benchfleet_shared.errors import ForbiddenError, InputError

_MAX_BYTES = 256 << 10


def key_for(login_secret: str) -> str:
    """For a form's hidden field. It proves knowledge of the cookie, and does not reveal it."""
    return hmac.new(login_secret.encode(), b"form", "sha256").hexdigest()


async def read(request: Request) -> dict[str, str]:
    if _is_from_elsewhere(request):
        raise ForbiddenError("another site sent this form; use the dashboard's own page")
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > _MAX_BYTES:
            raise InputError(f"a form may be up to {_MAX_BYTES >> 10} KiB; go back and shorten it")
    return dict(parse_qsl(body.decode(errors="replace")))


async def read_keyed(request: Request, login_secret: str) -> dict[str, str]:
    form = await read(request)
    if not hmac.compare_digest(form.pop("key", "").encode(), key_for(login_secret).encode()):
        raise ForbiddenError("the form is not of this sign-in; go back, reload, and send it again")
    return form


def _is_from_elsewhere(request: Request) -> bool:
    """A browser sends one of these headers with a POST, and no page can forge either."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
