"""Puts off loading an app until its first request, so that it adds nothing to start-up."""

import asyncio
from collections.abc import Callable

from starlette.types import ASGIApp, Receive, Scope, Send


class LazyMount:
    """An ASGI app that creates the real one, in a thread, when the first request arrives."""

    def __init__(self, create: Callable[[], ASGIApp]) -> None:
        self._create = create
        self._lock = asyncio.Lock()
        self._app: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._lock:
            if self._app is None:
                self._app = await asyncio.to_thread(self._create)
        await self._app(scope, receive, send)
