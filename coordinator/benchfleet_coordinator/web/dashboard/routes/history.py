"""Trends and scoreboards."""

from fastapi import APIRouter, Response

from benchfleet_coordinator.web.dashboard.queries import history
from benchfleet_coordinator.web.dashboard.request_context import PageNumber, Visiting
from benchfleet_shared.v1 import control_pb2 as pb

router = APIRouter()


@router.get("/repos/{name:path}/-/trends")
async def trends_page(
    visit: Visiting,
    name: str,
    branch: str = "",
    suite: str = "",
    metric: str = "",
    benchmark: str = "",
    page: PageNumber = 1,
) -> Response:
    repository = await visit.read(visit.viewer.repository, name)
    wanted = pb.SeriesFilter(branch=branch, suite=suite, metric=metric, benchmark=benchmark)
    found = await visit.read(history.page_of_trends, repository, wanted, page)
    return await visit.page(
        "trends.html", repository=repository, wanted=wanted, page=page, **vars(found)
    )


@router.get("/series/{series_id}")
async def series_page(visit: Visiting, series_id: str, page: PageNumber = 1) -> Response:
    repository = await visit.read(visit.viewer.repository_of_series, series_id)
    trend = await visit.read(history.stretch_of_trend, visit.viewer, series_id, page)
    return await visit.page("series.html", repository=repository, shown=trend, page=page)


@router.get("/repos/{name:path}/-/scoreboard")
async def scoreboard_page(
    visit: Visiting, name: str, branch: str = "", suite: str = "", page: PageNumber = 1
) -> Response:
    repository = await visit.read(visit.viewer.repository, name)
    found = await visit.read(history.scoreboards, repository, branch, suite)
    return await visit.page("scoreboard.html", repository=repository, page=page, **vars(found))
