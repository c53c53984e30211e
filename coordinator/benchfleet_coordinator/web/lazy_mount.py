"""Loads the dashboard when it is first asked for, so that it adds nothing to start-up."""

import asyncio

from starlette.types import ASGIApp, Receive, Scope, Send

from benchfleet_coordinator.web.services import Services


class DashboardOnFirstUse:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._loading = asyncio.Lock()
        self._app: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._loading:
            self._app = self._app or await asyncio.to_thread(self._load)
        await self._app(scope, receive, send)

    def _load(self) -> ASGIApp:
        from benchfleet_coordinator.web.dashboard.app import create_dashboard

        return create_dashboard(self._services)
