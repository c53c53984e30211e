"""Errors as pages."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from benchfleet_coordinator.web.dashboard import urls
from benchfleet_coordinator.web.dashboard.request_context import RequestContext, begin_visit
from benchfleet_coordinator.web.dashboard.viewer import SignInNeededError, Viewer
from benchfleet_shared import errors

_KINDS = {
    errors.NotFoundError: (404, "Not found"),
    errors.ConflictError: (409, "That cannot be done now"),
    errors.ForbiddenError: (403, "Not allowed"),
    errors.AuthenticationError: (403, "Not allowed"),
    errors.InputError: (400, "That was not understood"),
    errors.BenchfleetError: (503, "Not available"),
}


def status_of(error: errors.BenchfleetError) -> int:
    return _kind(error)[0]


def _kind(error: errors.BenchfleetError) -> tuple[int, str]:
    return next(kind for cls, kind in _KINDS.items() if isinstance(error, cls))


async def _to_sign_in(request: Request, _error: SignInNeededError) -> Response:
    # A form's address is that of its page and one more part.
    here = urls.of_request(request)
    is_action = request.method == "POST" and here.startswith("/runs/")
    return RedirectResponse(urls.sign_in(here.rpartition("/")[0] if is_action else here), 303)


async def _known(request: Request, error: errors.BenchfleetError) -> Response:
    status, title = _kind(error)
    try:
        visit = await begin_visit(request)
    except errors.UnavailableError:
        visit = _unknown_visit(request)
    problem = str(error)
    if status == 503 and not visit.viewer.token:
        # The cause may name the database's host.
        problem = "the coordinator cannot answer just now; try again, or see its log"
    return await visit.page("error.html", status, title=title, problem=problem)


async def _bad_parameter(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    problem = f"the address has a bad `{first['loc'][-1]}`; {first['msg'].lower()}"
    return await _known(request, errors.InputError(problem))


async def _no_route(request: Request, _error: HTTPException) -> Response:
    problem = "there is no page at this address; check its spelling"
    return await _known(request, errors.NotFoundError(problem))


async def _hung_up(_request: Request, _error: ClientDisconnect) -> Response:
    return Response(status_code=400)


async def _unexpected(request: Request, _error: Exception) -> Response:
    """The server then logs it. The database may be the cause, so it is not asked who this is."""
    visit = _unknown_visit(request)
    problem = "the coordinator met an unexpected error; try again, or see its log"
    return await visit.page("error.html", 500, title="Something went wrong", problem=problem)


def _unknown_visit(request: Request) -> RequestContext:
    return RequestContext(request, request.app.state.site, "", Viewer(None))


HANDLERS: dict[int | type[Exception], Callable[[Request, Any], Coroutine[Any, Any, Response]]] = {
    SignInNeededError: _to_sign_in,
    errors.BenchfleetError: _known,
    RequestValidationError: _bad_parameter,
    HTTPException: _no_route,
    ClientDisconnect: _hung_up,
    Exception: _unexpected,
}
