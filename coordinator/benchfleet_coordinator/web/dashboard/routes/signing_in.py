"""Trading a token for a cookie, and giving that up."""

from typing import Annotated

import structlog
from fastapi import APIRouter, Query, Response
from fastapi.responses import RedirectResponse

from benchfleet_coordinator.store import logins
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.web.dashboard import failures, forms, urls
from benchfleet_coordinator.web.dashboard.request_context import RequestContext, Visiting
from benchfleet_shared.errors import InputError

log = structlog.get_logger()
router = APIRouter()


@router.get("/sign-in")
async def sign_in_page(visit: Visiting, then: Annotated[str, Query(alias="next")] = "") -> Response:
    return await visit.page("sign_in.html", then=urls.own_or_home(then), problem="")


@router.post("/sign-in")
async def sign_in(visit: Visiting) -> Response:
    form = await forms.read(visit.request)
    then = urls.own_or_home(form.get("next", ""))
    try:
        secret = await visit.database.write(logins.begin, form.get("token", "").strip(), now())
    except InputError as error:
        log.info("sign_in_refused", cause=str(error))
        status = failures.status_of(error)
        return await visit.page("sign_in.html", status, then=then, problem=str(error))
    if visit.viewer.token:
        await visit.database.write(logins.end, visit.secret)
    return _with_cookie(visit, then, secret, int(logins.LIFETIME.total_seconds()))


@router.post("/sign-out")
async def sign_out(visit: Visiting) -> Response:
    if not visit.viewer.token:
        return RedirectResponse("/", 303)
    await forms.read_keyed(visit.request, visit.secret)
    await visit.database.write(logins.end, visit.secret)
    return _with_cookie(visit, "/", "", 0)


def _with_cookie(visit: RequestContext, address: str, secret: str, seconds: int) -> Response:
    response, site = RedirectResponse(address, 303), visit.site
    # Lax, not strict, so that a link from a pull request finds its reader signed in.
    response.set_cookie(
        site.cookie, secret, seconds, secure=site.is_https, httponly=True, samesite="lax"
    )
    return response
