"""The HTTP server, which shares the coordinator's event loop."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Iterator

import uvicorn
from fastapi import FastAPI

from benchfleet_coordinator.settings import Tls


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The coordinator handles signals itself."""
        yield


@contextlib.asynccontextmanager
async def serving_http(
    app: FastAPI, listener: socket.socket, tls: Tls | None
) -> AsyncIterator[None]:
    # asyncio leaves this off for a socket that it did not make, and a short answer's body would
    # then wait 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="warning",
        lifespan="off",
        timeout_graceful_shutdown=2,
        ssl_certfile=tls.certificate if tls else None,
        ssl_keyfile=tls.key if tls else None,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        app.state.services.closing.set()
        server.should_exit = True
        await serving
