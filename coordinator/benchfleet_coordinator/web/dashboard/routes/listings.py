"""The runs of all repositories, and of one."""

from fastapi import APIRouter, Response

from benchfleet_coordinator.web.dashboard.queries import listings
from benchfleet_coordinator.web.dashboard.request_context import CurrentRequest, PageNumber
from benchfleet_shared.model.states import State

router = APIRouter()


@router.get("/")
async def home(
    context: CurrentRequest, state: State | None = None, page: PageNumber = 1
) -> Response:
    found = await context.query(listings.runs_of_all, state, page)
    return await context.render("home.html", **vars(found), page=page, state=state, states=State)


@router.get("/repos/{name:path}")
async def repository_page(
    context: CurrentRequest, name: str, state: State | None = None, page: PageNumber = 1
) -> Response:
    found = await context.query(listings.runs_of_repository, name, state, page)
    [repository] = found.repositories
    return await context.render(
        "repository.html",
        **vars(found),
        repository=repository,
        page=page,
        state=state,
        states=State,
    )
