"""The pages of trends."""

from fastapi import APIRouter, Response

from benchfleet_coordinator.operations.history import SeriesCriteria, get_trend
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
