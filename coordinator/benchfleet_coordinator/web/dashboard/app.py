"""Creates the dashboard's ASGI app."""

import asyncio

from fastapi import FastAPI
from starlette.types import ASGIApp

from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.web.dashboard import error_pages
from benchfleet_coordinator.web.dashboard.app_state import AppState
from benchfleet_coordinator.web.dashboard.routes import (
    actions,
    batches,
    downloads,
    files,
    fleet,
    history,
    listings,
    logs,
    runs,
    scoreboard,
    sign_in,
    start_form,
)
from benchfleet_coordinator.web.headers import with_default_headers

_DEFAULT_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_dashboard(services: Services, *, is_https: bool, stopping: asyncio.Event) -> ASGIApp:
    # A trailing-slash redirect would be built from the Host header, and lose a proxy's https.
    app = FastAPI(openapi_url=None, redirect_slashes=False, exception_handlers=error_pages.HANDLERS)
    app.state.dashboard = AppState(services, is_https, stopping)
    # `listings` is last, since its /repos/NAME would also match the pages below a repository.
    for each in (
        sign_in,
        files,
        fleet,
        runs,
        downloads,
        actions,
        batches,
        logs,
        history,
        scoreboard,
        start_form,
        listings,
    ):
        app.include_router(each.router)
    return with_default_headers(app, _DEFAULT_HEADERS)
