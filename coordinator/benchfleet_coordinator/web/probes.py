"""The routes for monitoring a coordinator: liveness, readiness and metrics."""

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST

from benchfleet_coordinator.operations.admin import read_metrics
from benchfleet_coordinator.operations.authentication import actor_of_bearer
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.store.readiness import Readiness
from benchfleet_shared.errors import AuthenticationError, ForbiddenError, UnavailableError


def probe_routes(services: Services) -> APIRouter:
    router = APIRouter()
    database = services.database
    readiness = Readiness(database, services.blobs)

    @router.get("/healthz")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    @router.get("/readyz")
    async def readyz() -> Response:
        problem = await readiness.problem()
        return JSONResponse({"status": problem or "ok"}, 503 if problem else 200)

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
