"""Series and their points."""

import re
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse

from benchfleet_coordinator.operations import history
from benchfleet_coordinator.web.api import paging
from benchfleet_coordinator.web.api.access import Call, calls
from benchfleet_shared.documents.base import Page
from benchfleet_shared.documents.history import Series, Trend
from benchfleet_shared.errors import InputError
from benchfleet_shared.reports import history_json

router = APIRouter(prefix="/series", tags=["history"])
Pattern = Annotated[str, Query(description="`*` matches any text, and `?` any one character.")]


@router.get("", response_model=Page[Series])
async def list_series(
    call: Annotated[Call, calls(history.list_series)],
    page: paging.Paging,
    repository: str,
    branch: str = "",
    suite: str = "",
    benchmark: Pattern = "",
    metric: Pattern = "",
) -> Response:
    """List a repository's series, each with its latest point."""
    query = history.SeriesCriteria(repository, branch, suite, benchmark, metric)
    found = await history.list_series(*call, query, page.limit + 1, after=page.after)
    return page.respond(found.series, lambda series: series.id, history_json.series)


@router.get("/{series_id}", response_model=Trend)
async def get_trend(
    call: Annotated[Call, calls(history.get_trend)],
    series_id: str,
    limit: Annotated[int, Query(ge=1, le=10_000, description="The most points to return.")] = 1000,
    cursor: paging.Cursor = None,
    joined: Annotated[bool, Query(description="Begin with the series that it continues.")] = False,
) -> Response:
    """Get a series' newest points, and the steps among them."""
    skip = paging.from_cursor(cursor) or "0"
    if not re.fullmatch("[0-9]{1,9}", skip):
        raise InputError(paging.BAD_CURSOR)
    trend = await history.get_trend(*call, series_id, limit, int(skip), joined)
    older = paging.to_cursor(str(int(skip) + limit)) if trend.has_older else None
    return JSONResponse(history_json.trend(trend) | {"next_cursor": older})
