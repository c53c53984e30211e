"""Turns GitHub's error responses into errors that say what to do."""

import httpx

from benchfleet_coordinator.forges.errors import (
    ForgeNotFoundError,
    ForgeRefusedError,
    ForgeUnavailableError,
)
from benchfleet_shared.text.sanitize import one_line

# No limit of GitHub's lasts longer. The cap keeps a wrong header from pausing us forever.
MAX_PAUSE_SECONDS = 3600


def header_number(response: httpx.Response, header: str) -> float | None:
    text = response.headers.get(header, "")
    return float(text) if text.isdecimal() else None


def is_rate_limit(response: httpx.Response) -> bool:
    if response.status_code != 403:
        return response.status_code == 429
    return (
        "Retry-After" in response.headers
        or header_number(response, "X-RateLimit-Remaining") == 0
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


def error_for(
    response: httpx.Response, token: str, remedy: str
) -> ForgeUnavailableError | ForgeRefusedError:
    """The error to raise. It never quotes `token`; `remedy` is the advice for a 401."""
    status = response.status_code
    message = one_line(_message(response).replace(token, "[token]"))[:300].rstrip(".")
    cause = f"GitHub answered {response.request.method} {response.url.path} with {status} {message}"
    if not response.is_client_error or status == 408:
        seconds = header_number(response, "Retry-After")
        return ForgeUnavailableError(cause, seconds and min(seconds, MAX_PAUSE_SECONDS))
    if status in (404, 410):
        return ForgeNotFoundError(f"{cause}; it is gone, or hidden from our credentials", status)
    if status == 401:
        cause += f"; {remedy}"
    elif status == 403:
        needed = one_line(response.headers.get("X-Accepted-GitHub-Permissions", ""))
        permission = f"the permission {needed.replace('; ', ' or ')}" if needed else "write access"
        cause += f"; check that the App or token has {permission}"
    return ForgeRefusedError(cause, status)
