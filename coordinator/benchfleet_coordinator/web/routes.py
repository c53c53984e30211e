"""The HTTP routes that need no sign-in, in front of the dashboard."""

import secrets
from collections.abc import AsyncIterator

from fastapi import FastAPI, Request
from fastapi.responses import PlainTextResponse, Response, StreamingResponse

from benchfleet_coordinator.forges.bridge import Bridge
from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.settings import CoordinatorSettings
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.columns import storable
from benchfleet_coordinator.store.database import Database
from benchfleet_coordinator.store.tables.triggers import Trigger
from benchfleet_coordinator.views import streams
from benchfleet_coordinator.web.lazy_mount import DashboardOnFirstUse
from benchfleet_coordinator.web.probes import probes
from benchfleet_coordinator.web.services import Services
from benchfleet_shared.errors import AuthenticationError, InputError, UnavailableError

MAX_WEBHOOK_BYTES = 25 << 20
"""GitHub sends nothing larger."""
_AS_TEXT_ALONE = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "sandbox",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
}


def create_app(
    settings: CoordinatorSettings,
    database: Database,
    blobs: Blobs,
    mirrors: Mirrors,
    bridge: Bridge | None,
) -> FastAPI:
    app = FastAPI(title="benchfleet", openapi_url=None)
    app.state.services = Services(settings, database, blobs, mirrors)

    app.include_router(probes(database))

    @app.post("/webhooks/github")
    async def webhook(request: Request) -> Response:
        if bridge is None:
            return PlainTextResponse("GitHub is not set up here; see `benchctl github setup`", 503)
        too_large = PlainTextResponse("a delivery may be up to 25 MiB", 413)
        if int(request.headers.get("content-length", 0)) > MAX_WEBHOOK_BYTES:
            return too_large
        body = bytearray()
        async for part in request.stream():
            body += part
            if len(body) > MAX_WEBHOOK_BYTES:
                return too_large
        try:
            is_new = await bridge.receive(request.headers, bytes(body))
        except InputError as error:
            return PlainTextResponse(
                str(error), 401 if isinstance(error, AuthenticationError) else 400
            )
        except UnavailableError:
            return PlainTextResponse("the database does not answer; deliver it again", 503)
        return PlainTextResponse("stored" if is_new else "stored before", 202 if is_new else 200)

    @app.get("/runs/{run_id}/log")
    async def log(run_id: str, key: str = "") -> Response:
        """For readers of a pull request, who have its link but no token."""
        try:
            trigger = await database.read(lambda session: session.get(Trigger, storable(run_id)))
        except UnavailableError:
            return PlainTextResponse("the database does not answer; try again", 503)
        if not (trigger and secrets.compare_digest(trigger.log_key.encode(), key.encode())):
            return PlainTextResponse("no such log; use the link on the pull request", 404)

        async def parts() -> AsyncIterator[bytes]:
            async for chunk in streams.read_log(database, blobs, run_id, {}, follow=True):
                yield chunk.data

        return StreamingResponse(parts(), media_type="text/plain", headers=_AS_TEXT_ALONE)

    app.mount("/", DashboardOnFirstUse(app.state.services))
    return app
