"""Puts the dashboard together."""

from fastapi import FastAPI
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from benchfleet_coordinator.web.dashboard import failures
from benchfleet_coordinator.web.dashboard.app_state import AppState
from benchfleet_coordinator.web.dashboard.routes import (
    actions,
    files,
    fleet,
    history,
    listings,
    logs,
    runs,
    signing_in,
    starting,
)
from benchfleet_coordinator.web.services import Services

_DEFAULT_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_dashboard(services: Services) -> ASGIApp:
    # A redirect for a slash would be built from the Host header, and lose a proxy's https.
    app = FastAPI(openapi_url=None, redirect_slashes=False, exception_handlers=failures.HANDLERS)
    app.state.site = AppState(services)
    # `listings` is last, since its /repos/NAME would also match the pages below a repository.
    for each in (signing_in, files, fleet, runs, actions, logs, history, starting, listings):
        app.include_router(each.router)
    return _with_default_headers(app)


def _with_default_headers(app: ASGIApp) -> ASGIApp:
    """Around the whole app, so that the page of an unexpected error has them too."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _DEFAULT_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await app(scope, receive, send_with_headers)

    return answer
