"""The HTTP routes that need no sign-in, in front of the dashboard."""

import secrets
from collections.abc import AsyncIterator, Mapping

from fastapi import FastAPI
from fastapi.responses import PlainTextResponse, Response, StreamingResponse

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
from benchfleet_coordinator.web.webhooks import WebhookHandler, webhook_endpoint
from benchfleet_shared.errors import UnavailableError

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
    webhooks: Mapping[str, WebhookHandler],
) -> FastAPI:
    app = FastAPI(title="benchfleet", openapi_url=None)
    app.state.services = Services(settings, database, blobs, mirrors)

    app.include_router(probes(database))

    for forge, handler in {"github": None, **webhooks}.items():
        app.post(f"/webhooks/{forge}")(webhook_endpoint(handler))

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
