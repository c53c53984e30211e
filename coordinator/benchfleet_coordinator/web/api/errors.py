"""Turns every error into the API's one shape of error."""

from collections.abc import Callable, Coroutine, Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from benchfleet_shared import errors
from benchfleet_shared.documents.errors import kind_of
from benchfleet_shared.text.sanitize import one_line, shorten

_SEE_ROUTES = "/api/v1/openapi.json lists the routes"
_SEND_JSON = "send a JSON object, with `Content-Type: application/json`"


def too_large(limit_bytes: int) -> HTTPException:
    # FastAPI would replace any other class of error that is raised while it reads a body.
    return HTTPException(413, f"a request may be up to {limit_bytes >> 20} MiB; send less")


def _response(
    error: errors.BenchfleetError, status: int = 0, headers: Mapping[str, str] | None = None
) -> Response:
    kind = kind_of(error)
    body = {"error": {"code": kind.code, "message": shorten(one_line(str(error)), 2000)}}
    challenge = {"WWW-Authenticate": "Bearer"} if kind.status == 401 else None
    return JSONResponse(body, status or kind.status, headers or challenge)


async def _expected(request: Request, error: errors.BenchfleetError) -> Response:
    if not (isinstance(error, errors.InputError) or getattr(request.state, "has_token", False)):
        # The cause may name the database's host.
        error = errors.UnavailableError("the coordinator cannot answer just now; try again")
    return _response(error)


async def _invalid(_request: Request, error: RequestValidationError) -> Response:
    # A misspelt key also makes the right one missing; the misspelling is the better message.
    first = min(error.errors(), key=lambda each: each["type"] == "missing")
    place, *path = first["loc"]
    name = ".".join(map(str, path))
    if first["type"] == "json_invalid" or not path:
        problem = f"the body is not a JSON object; {_SEND_JSON}"
    elif first["type"] == "extra_forbidden":
        problem = f"the {place} has the unknown key `{name}`; check its spelling"
    elif first["type"] == "missing":
        problem = f"the {place} has no `{name}`; add it"
    else:
        wanted = first["msg"].removeprefix("Value error, ")
        problem = f"the {place} has a bad `{name}`; {wanted[:1].lower()}{wanted[1:]}"
    return _response(errors.InputError(problem))


async def _from_router(request: Request, error: HTTPException) -> Response:
    if error.status_code == 404:
        return _response(errors.NotFoundError(f"there is no such route; {_SEE_ROUTES}"))
    problems = {
        400: f"the body cannot be read; {_SEND_JSON}",
        405: f"this route does not take {request.method}; {_SEE_ROUTES}",
    }
    problem = problems.get(error.status_code, error.detail)
    return _response(errors.InputError(problem), error.status_code, error.headers)


async def _unexpected(_request: Request, _error: Exception) -> Response:
    return _response(errors.BenchfleetError("the coordinator met an unexpected error; see its log"))


HANDLERS: dict[int | type[Exception], Callable[[Request, Any], Coroutine[Any, Any, Response]]] = {
    errors.BenchfleetError: _expected,
    RequestValidationError: _invalid,
    HTTPException: _from_router,
    Exception: _unexpected,
}
