"""Turns errors into pages."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from benchfleet_coordinator.operations.access import VISITOR, SignInRequiredError
from benchfleet_coordinator.web.dashboard import urls
from benchfleet_coordinator.web.dashboard.request_context import RequestContext, authenticate
from benchfleet_shared import errors

_STATUSES_AND_TITLES = {
    errors.NotFoundError: (404, "Not found"),
    errors.ConflictError: (409, "That cannot be done now"),
    errors.ForbiddenError: (403, "Not allowed"),
    errors.AuthenticationError: (403, "Not allowed"),
    errors.InputError: (400, "Invalid request"),
    errors.BenchfleetError: (503, "Not available"),
}


def status_of(error: errors.BenchfleetError) -> int:
    return _status_and_title(error)[0]


def _status_and_title(error: errors.BenchfleetError) -> tuple[int, str]:
    return next(each for cls, each in _STATUSES_AND_TITLES.items() if isinstance(error, cls))


async def _redirect_to_sign_in(request: Request, _error: SignInRequiredError) -> Response:
    next_url = urls.of_request(request)
    if request.method == "POST" and next_url.startswith(("/runs/", "/batches/", "/series/")):
        next_url = next_url.rpartition("/")[0]  # Return to the page, not to its action.
    return RedirectResponse(urls.sign_in(next_url, ended=_was_signed_in(request)), 303)


def _was_signed_in(request: Request) -> bool:
    """Whether a visitor has an old cookie, or comes from a page that was made for a login."""
    from_own_page = request.headers.get("sec-fetch-site") == "same-origin"
    # Of the private pages, those for visitors link only to the front page.
    follows_private_link = from_own_page and request.scope["path"] != "/"
    return request.app.state.dashboard.cookie_name in request.cookies or follows_private_link


async def _expected_error(request: Request, error: errors.BenchfleetError) -> Response:
    status, title = _status_and_title(error)
    try:
        context = await authenticate(request)
    except errors.UnavailableError:
        context = _as_visitor(request)
    problem = str(error)
    if status == 503 and context.actor.is_visitor:
        # The cause may name the database's host.
        problem = "the coordinator cannot answer just now; try again, or see its log"
    return await context.render("error.html", status, title=title, problem=problem)


async def _bad_parameter(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    problem = f"the address has a bad `{first['loc'][-1]}`; {first['msg'].lower()}"
    return await _expected_error(request, errors.InputError(problem))


async def _no_route(request: Request, _error: HTTPException) -> Response:
    problem = "there is no page at this address; check its spelling"
    return await _expected_error(request, errors.NotFoundError(problem))


async def _client_disconnected(_request: Request, _error: ClientDisconnect) -> Response:
    return Response(status_code=400)


async def _unexpected_error(request: Request, _error: Exception) -> Response:
    """Show a general error page without using the database, which may be the cause."""
    problem = "the coordinator met an unexpected error; try again, or see its log"
    context = _as_visitor(request)
    return await context.render("error.html", 500, title="Something went wrong", problem=problem)


def _as_visitor(request: Request) -> RequestContext:
    return RequestContext(request, request.app.state.dashboard, "", VISITOR)


HANDLERS: dict[int | type[Exception], Callable[[Request, Any], Coroutine[Any, Any, Response]]] = {
    SignInRequiredError: _redirect_to_sign_in,
    errors.BenchfleetError: _expected_error,
    RequestValidationError: _bad_parameter,
    HTTPException: _no_route,
    ClientDisconnect: _client_disconnected,
    Exception: _unexpected_error,
}
