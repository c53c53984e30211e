"""Signing in, which trades a token for a cookie, and signing out."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import RedirectResponse

from benchfleet_coordinator.operations import logins
from benchfleet_coordinator.web.dashboard import error_pages, forms, urls
from benchfleet_coordinator.web.dashboard.request_context import CurrentRequest, RequestContext
from benchfleet_shared.errors import InputError

router = APIRouter()


@router.get("/sign-in")
async def sign_in_page(
    context: CurrentRequest, next_url: Annotated[str, Query(alias="next")] = "", ended: str = ""
) -> Response:
    next_url = urls.local_or_home(next_url)
    return await context.render("sign_in.html", next_url=next_url, problem="", ended=bool(ended))


@router.post("/sign-in")
async def sign_in(context: CurrentRequest) -> Response:
    form = await forms.read(context.request)
    next_url = urls.local_or_home(form.get("next", ""))
    token = form.get("token", "").strip()
    try:
        login_secret = await logins.sign_in(context.services, context.actor, token)
    except InputError as error:
        status = error_pages.status_of(error)
        return await context.render(
            "sign_in.html", status, next_url=next_url, problem=str(error), ended=False
        )
    if not context.actor.is_visitor:  # The new login replaces this browser's previous one.
        await logins.sign_out(context.services, context.actor, context.login_secret)
    return _redirect_with_cookie(context, next_url, login_secret, logins.LOGIN_SECONDS)


@router.post("/sign-out")
async def sign_out(context: CurrentRequest) -> Response:
    if context.actor.is_visitor:
        return RedirectResponse("/", 303)
    await context.read_form_for(logins.sign_out)
    await logins.sign_out(context.services, context.actor, context.login_secret)
    return _redirect_with_cookie(context, "/", "", 0)


def _redirect_with_cookie(
    context: RequestContext, url: str, login_secret: str, max_age_seconds: int
) -> Response:
    response = RedirectResponse(url, 303)
    response.set_cookie(
        context.app.cookie_name,
        login_secret,
        max_age_seconds,
        secure=context.app.is_https,
        httponly=True,
        samesite="lax",  # With "strict", a link on a pull request would find its reader signed out.
    )
    return response
