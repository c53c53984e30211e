"""The routes for monitoring a coordinator: liveness, readiness and metrics."""

import asyncio

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST
from sqlmodel import select

from benchfleet_coordinator.operations.admin import read_metrics
from benchfleet_coordinator.operations.authentication import actor_of_bearer
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.store.tables.core import Token
from benchfleet_shared.errors import AuthenticationError, ForbiddenError, UnavailableError

_READY_TIMEOUT_SECONDS = 5


def probe_routes(services: Services) -> APIRouter:
    router = APIRouter()
    database = services.database

    @router.get("/healthz")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    @router.get("/readyz")
    async def readyz() -> Response:
        try:
            async with asyncio.timeout(_READY_TIMEOUT_SECONDS):
                await database.read(lambda session: session.exec(select(Token.id).limit(1)).all())
        except (UnavailableError, TimeoutError):
            return JSONResponse({"status": "the database does not answer"}, 503)
        if database.is_disconnected:
            return JSONResponse({"status": "the PostgreSQL LISTEN connection is down"}, 503)
        return JSONResponse({"status": "ok"})

    @router.get("/metrics")
    async def metrics(request: Request) -> Response:
        try:
            actor = await actor_of_bearer(database, request.headers.get("authorization", ""))
            return Response(await read_metrics(services, actor), media_type=CONTENT_TYPE_LATEST)
        except ForbiddenError:
            return PlainTextResponse("use a token from `benchctl tokens create --role read`", 403)
        except AuthenticationError:
            remedy = "send a token from `benchctl tokens create --role read` as a bearer token"
            return PlainTextResponse(remedy, 401, {"WWW-Authenticate": "Bearer"})
        except UnavailableError:
            return PlainTextResponse("the database does not answer", 503)

    return router
