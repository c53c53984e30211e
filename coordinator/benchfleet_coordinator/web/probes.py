"""For whatever watches a coordinator: liveness, readiness and metrics."""

import asyncio

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST
from sqlmodel import select

from benchfleet_coordinator.store import tokens
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Token
from benchfleet_coordinator.views.metrics import exposition
from benchfleet_shared.errors import AuthenticationError, UnavailableError
from benchfleet_shared.model.states import READERS

_PATIENCE_SECONDS = 5


def probes(database: Database) -> APIRouter:
    router = APIRouter()

    @router.get("/healthz")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    @router.get("/readyz")
    async def readyz() -> Response:
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await database.read(lambda session: session.exec(select(Token.id).limit(1)).all())
        except (UnavailableError, TimeoutError):
            return JSONResponse({"status": "the database does not answer"}, 503)
        if database.is_disconnected:
            return JSONResponse({"status": "the database's notices do not arrive"}, 503)
        return JSONResponse({"status": "ok"})

    @router.get("/metrics")
    async def metrics(request: Request) -> Response:
        """They name repositories, so they need a token."""
        try:
            token = await database.read(tokens.bearer, request.headers.get("authorization", ""))
            if token.role not in READERS:
                return PlainTextResponse(
                    "use a token from `benchctl tokens create --role read`", 403
                )
            return Response(await database.read(exposition, now()), media_type=CONTENT_TYPE_LATEST)
        except AuthenticationError:
            needed = "send a token from `benchctl tokens create --role read` as a bearer"
            return PlainTextResponse(needed, 401, {"WWW-Authenticate": "Bearer"})
        except UnavailableError:
            return PlainTextResponse("the database does not answer", 503)

    return router
