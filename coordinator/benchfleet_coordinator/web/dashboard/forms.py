"""Reads posted forms, and guards against cross-site request forgery (CSRF)."""

import hmac
import json
from collections.abc import Mapping
from urllib.parse import parse_qsl

from fastapi import Request

from benchfleet_shared.errors import ForbiddenError, InputError
from benchfleet_shared.model.digests import short_digest

_MAX_BYTES = 256 << 10


def csrf_key(login_secret: str) -> str:
    """Derive the key for a form's hidden field from the cookie, without revealing the cookie."""
    return hmac.new(login_secret.encode(), b"form", "sha256").hexdigest()


def idempotency_key(form: Mapping[str, str], field: str, subject: str) -> str | None:
    """Derive a key that a double click repeats. `field` differs when a new run is wanted."""
    content = json.dumps([subject, dict(form)], sort_keys=True).encode()
    return f"form-{short_digest(content)}" if field in form else None


async def read(request: Request) -> dict[str, str]:
    """Read a form that was posted from one of the dashboard's own pages."""
    if _is_cross_site(request):
        raise ForbiddenError("another site sent this form; use the dashboard's own page")
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > _MAX_BYTES:
            raise InputError(f"a form may be up to {_MAX_BYTES >> 10} KiB; go back and shorten it")
    return dict(parse_qsl(body.decode(errors="replace")))


async def read_with_key(request: Request, login_secret: str) -> dict[str, str]:
    """Read a form that must also carry this login's CSRF key."""
    form = await read(request)
    if not hmac.compare_digest(form.pop("key", "").encode(), csrf_key(login_secret).encode()):
        raise ForbiddenError("this form is out of date; go back, reload, and send it again")
    return form


def _is_cross_site(request: Request) -> bool:
    """Whether another site sent the request, by two headers that no page can forge."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
