"""The pages of trends."""

from fastapi import APIRouter, Response

from benchfleet_coordinator.operations.history import SeriesCriteria, await_steps, get_trend
from benchfleet_coordinator.web.dashboard.queries import history
from benchfleet_coordinator.web.dashboard.request_context import CurrentRequest, PageNumber

router = APIRouter()


@router.get("/repos/{name:path}/-/trends")
async def trends_page(
    context: CurrentRequest,
    name: str,
    branch: str = "",
    suite: str = "",
    metric: str = "",
    benchmark: str = "",
    order: str = "worst",
    page: PageNumber = 1,
) -> Response:
    query = SeriesCriteria(name, branch, suite, benchmark, metric, worst_first=order != "name")
    await await_steps(context.services, context.actor, name)
    found = await context.query(history.trends_page, query, page)
    return await context.render("trends.html", **vars(found), query=query, page=page)


@router.get("/series/{series_id}")
async def series_page(context: CurrentRequest, series_id: str, page: PageNumber = 1) -> Response:
    repository = await context.query(history.repository_of_series, series_id)
    series_id = await context.query(history.newest_of_trend, series_id)
    size = history.POINTS_PER_PAGE
    trend = await context.read(
        get_trend, series_id, limit=size, skip=(page - 1) * size, joined=True
    )
    others = await context.query(history.other_steps, trend) if trend.has_older or page > 1 else []
    values = {"repository": repository, "trend": trend, "other_steps": others, "page": page}
    return await context.render("series.html", **values)
