"""The HTTP endpoint that hands a forge's webhooks to its handler."""

from collections.abc import Awaitable, Callable, Mapping

from fastapi import Request
from fastapi.responses import PlainTextResponse, Response

from benchfleet_shared.errors import AuthenticationError, InputError, UnavailableError

WebhookHandler = Callable[[Mapping[str, str], bytes], Awaitable[bool]]
"""Verifies and stores a request's headers and body, and returns whether its event is new."""

MAX_WEBHOOK_BYTES = 25 << 20
"""GitHub sends nothing larger."""
NOT_SET_UP = {
    "github": "GitHub is not set up here; see `benchctl github setup`",
    "gitea": "Gitea is not set up here; start the coordinator with --gitea-url",
}


def webhook_endpoint(
    forge: str, handler: WebhookHandler | None
) -> Callable[[Request], Awaitable[Response]]:
    """The endpoint for one forge. With no handler, it says how to set the forge up."""

    async def webhook(request: Request) -> Response:
        if handler is None:
            return PlainTextResponse(NOT_SET_UP[forge], 503)
        too_large = PlainTextResponse("a delivery may be up to 25 MiB", 413)
        if int(request.headers.get("content-length", 0)) > MAX_WEBHOOK_BYTES:
            return too_large
        body = bytearray()
        async for part in request.stream():
            body += part
            if len(body) > MAX_WEBHOOK_BYTES:
                return too_large
        try:
            is_new = await handler(request.headers, bytes(body))
        except AuthenticationError as error:
            return PlainTextResponse(str(error), 401)
        except InputError as error:
            return PlainTextResponse(str(error), 400)
        except UnavailableError:
            return PlainTextResponse("the database does not answer; deliver it again", 503)
        return PlainTextResponse("stored" if is_new else "stored before", 202 if is_new else 200)

    return webhook
