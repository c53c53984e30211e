"""The runs of all repositories, and of one."""

from collections.abc import Sequence

from fastapi import APIRouter, Response

from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_coordinator.web.dashboard.queries.listings import page_of_runs
from benchfleet_coordinator.web.dashboard.request_context import (
    PageNumber,
    RequestContext,
    Visiting,
)
from benchfleet_shared.model.states import State

router = APIRouter()


@router.get("/")
async def home(visit: Visiting, state: State | None = None, page: PageNumber = 1) -> Response:
    repositories = await visit.read(visit.viewer.repositories)
    if not repositories:
        visit.viewer.require_sign_in()
    runs = await _runs(visit, repositories, state, page)
    return await visit.page("home.html", repositories=repositories, **runs)


@router.get("/repos/{name:path}")
async def repository_page(
    visit: Visiting, name: str, state: State | None = None, page: PageNumber = 1
) -> Response:
    repository = await visit.read(visit.viewer.repository, name)
    runs = await _runs(visit, [repository], state, page)
    return await visit.page("repository.html", repository=repository, **runs)


async def _runs(
    visit: RequestContext, repositories: Sequence[Repository], state: State | None, page: int
) -> dict[str, object]:
    rows, has_older = await visit.read(page_of_runs, repositories, state, page)
    return {"rows": rows, "has_older": has_older, "page": page, "state": state, "states": State}
