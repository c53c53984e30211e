"""The pages of trends."""

from fastapi import APIRouter, Response

from benchfleet_coordinator.operations.history import SeriesCriteria, await_steps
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
    found = await context.query(history.series_page, series_id, page)
    return await context.render("series.html", **vars(found), page=page)
