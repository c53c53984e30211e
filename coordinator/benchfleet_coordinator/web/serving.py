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
        """Install no signal handlers, since the coordinator has its own."""
        yield


@contextlib.asynccontextmanager
async def serving_http(
    app: FastAPI, listener: socket.socket, tls: Tls | None
) -> AsyncIterator[None]:
    """Serve `app` on `listener` while the block runs."""
    # asyncio does not set this on a socket that it did not make. Without it, a short response's
    # body waits 40 ms for the client to acknowledge the headers.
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
        app.state.stopping.set()  # Ends the long polls, which would delay the shutdown.
        server.should_exit = True
        await serving
