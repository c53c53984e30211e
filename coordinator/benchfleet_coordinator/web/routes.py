"""The HTTP routes that need no sign-in, in front of the API and the dashboard."""

import asyncio
from collections.abc import Mapping

from fastapi import FastAPI
from fastapi.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from benchfleet_coordinator.operations.access import VISITOR
from benchfleet_coordinator.operations.outputs import follow_log_with_key
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.settings import CoordinatorSettings
from benchfleet_coordinator.web.lazy_mount import LazyMount
from benchfleet_coordinator.web.probes import probe_routes
from benchfleet_coordinator.web.webhooks import NOT_SET_UP, WebhookHandler, webhook_endpoint
from benchfleet_shared.errors import NotFoundError, UnavailableError

_PLAIN_TEXT_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "sandbox",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
}


def create_app(
    settings: CoordinatorSettings, services: Services, webhooks: Mapping[str, WebhookHandler]
) -> FastAPI:
    app = FastAPI(title="benchfleet", openapi_url=None)
    app.state.stopping = asyncio.Event()
    app.include_router(probe_routes(services))

    for forge, handler in {**dict.fromkeys(NOT_SET_UP), **webhooks}.items():
        app.post(f"/webhooks/{forge}")(webhook_endpoint(forge, handler))

    @app.get("/runs/{run_id}/log")
    async def log(run_id: str, key: str = "") -> Response:
        """Stream a run's log to a reader of its pull request, who has the link but no token."""
        try:
            chunks = await follow_log_with_key(services, VISITOR, run_id, key)
        except NotFoundError as error:
            return PlainTextResponse(str(error), 404)
        except UnavailableError:
            return PlainTextResponse("the database does not answer; try again", 503)
        data = (chunk.data async for chunk in chunks)
        return StreamingResponse(data, media_type="text/plain", headers=_PLAIN_TEXT_HEADERS)

    def load_dashboard() -> ASGIApp:
        from benchfleet_coordinator.web.dashboard.app import create_dashboard

        is_https = bool(settings.tls or settings.behind_proxy)
        return create_dashboard(services, is_https=is_https, stopping=app.state.stopping)

    def load_api() -> ASGIApp:
        from benchfleet_coordinator.web.api.app import create_api

        return create_api(services, stopping=app.state.stopping)

    app.router.routes.append(Route("/api/{path:path}", LazyMount(load_api)))
    app.mount("/", LazyMount(load_dashboard))
    return app
