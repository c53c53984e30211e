"""Creates the API's ASGI app, and its OpenAPI document."""

import asyncio
from typing import Any

from fastapi import FastAPI
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.web.api import errors
from benchfleet_coordinator.web.api.routes import fleet, history, outputs, runs
from benchfleet_coordinator.web.headers import with_default_headers
from benchfleet_shared import __version__
from benchfleet_shared.documents.errors import ErrorResponse

PREFIX = "/api/v1"
ROUTERS = (runs.router, outputs.router, history.router, fleet.router)
_MAX_BODY_BYTES = 1 << 20
_DEFAULT_HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_DESCRIPTION = (
    "Runs, results and history of a benchfleet coordinator. Send a token from "
    "`benchctl tokens create` as a bearer token. Later releases may add fields and routes."
)


def create_api(services: Services, *, stopping: asyncio.Event) -> ASGIApp:
    app = FastAPI(
        title="benchfleet",
        version=__version__,
        description=_DESCRIPTION,
        openapi_url=f"{PREFIX}/openapi.json",
        # These two pages would load scripts from another site.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers=errors.HANDLERS,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.services = services
    app.state.stopping = stopping
    # With a default response, FastAPI does not describe a 422 that is never sent.
    failure: dict[int | str, dict[str, Any]] = {
        "default": {"model": ErrorResponse, "description": "An error"}
    }
    for router in ROUTERS:
        app.include_router(router, prefix=PREFIX, responses=failure)
    return with_default_headers(_with_body_limit(app), _DEFAULT_HEADERS)


def _with_body_limit(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        received_bytes = 0

        async def receive_within_limit() -> Message:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if received_bytes > _MAX_BODY_BYTES:
                raise errors.too_large(_MAX_BODY_BYTES)
            return message

        await app(scope, receive_within_limit, send)

    return wrapped
