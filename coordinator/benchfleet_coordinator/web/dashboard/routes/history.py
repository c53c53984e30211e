"""Trends, scoreboards and badges."""

from fastapi import APIRouter, Response

from benchfleet_coordinator.operations.history import SeriesCriteria, get_trend
from benchfleet_coordinator.web.dashboard.queries import history
from benchfleet_coordinator.web.dashboard.request_context import CurrentRequest, PageNumber
from benchfleet_shared.charts import drawings

router = APIRouter()


@router.get("/repos/{name:path}/-/trends")
async def trends_page(
    context: CurrentRequest,
    name: str,
    branch: str = "",
    suite: str = "",
    metric: str = "",
    benchmark: str = "",
    page: PageNumber = 1,
) -> Response:
    query = SeriesCriteria(name, branch=branch, suite=suite, benchmark=benchmark, metric=metric)
    found = await context.query(history.trends_page, query, page)
    return await context.render("trends.html", **vars(found), query=query, page=page)


@router.get("/series/{series_id}")
async def series_page(context: CurrentRequest, series_id: str, page: PageNumber = 1) -> Response:
    repository = await context.query(history.repository_of_series, series_id)
    size = history.POINTS_PER_PAGE
    trend = await context.read(get_trend, series_id, limit=size, skip=(page - 1) * size)
    return await context.render("series.html", repository=repository, trend=trend, page=page)


@router.get("/repos/{name:path}/-/scoreboard")
async def scoreboard_page(
    context: CurrentRequest, name: str, branch: str = "", suite: str = "", page: PageNumber = 1
) -> Response:
    found = await context.query(history.scoreboard_page, name, branch, suite)
    return await context.render("scoreboard.html", **vars(found), page=page)


@router.get("/repos/{name:path}/-/badge.svg")
async def badge(context: CurrentRequest, name: str, branch: str = "", suite: str = "") -> Response:
    run = await context.query(history.run_for_badge, name, branch, suite)
    image = drawings.badge(run) if run else drawings.empty_badge(suite or "benchfleet")
    # Other sites may show it, but only as a visitor would get it.
    policy = "cross-origin" if context.actor.is_visitor else "same-origin"
    headers = {"Cross-Origin-Resource-Policy": policy, "Cache-Control": "no-cache"}
    return Response(image, headers=headers, media_type="image/svg+xml")
