"""Scoreboards and badges."""

from fastapi import APIRouter, Response

from benchfleet_coordinator.web.dashboard.queries import scoreboard
from benchfleet_coordinator.web.dashboard.request_context import CurrentRequest, PageNumber
from benchfleet_shared.charts import drawings

router = APIRouter()


@router.get("/repos/{name:path}/-/scoreboard")
async def scoreboard_page(
    context: CurrentRequest,
    name: str,
    branch: str = "",
    suite: str = "",
    inputs: str = "",
    run: str = "",
    page: PageNumber = 1,
) -> Response:
    choice = scoreboard.ScoreboardChoice(branch, suite, inputs, run)
    found = await context.query(scoreboard.scoreboard_page, name, choice)
    return await context.render("scoreboard.html", **vars(found), page=page)


@router.get("/repos/{name:path}/-/badge.svg")
async def badge(context: CurrentRequest, name: str, branch: str = "", suite: str = "") -> Response:
    run = await context.query(scoreboard.run_for_badge, name, branch, suite)
    image = drawings.badge(run) if run else drawings.empty_badge(suite or "benchfleet")
    # Other sites may show it, but only as a visitor would get it.
    policy = "cross-origin" if context.actor.is_visitor else "same-origin"
    headers = {"Cross-Origin-Resource-Policy": policy, "Cache-Control": "no-cache"}
    return Response(image, headers=headers, media_type="image/svg+xml")
