"""The runs of all repositories, and of one."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response

from benchfleet_coordinator.operations.history import await_steps
from benchfleet_coordinator.web.dashboard.queries import history, listings
from benchfleet_coordinator.web.dashboard.request_context import CurrentRequest, PageNumber
from benchfleet_shared.model.run_verdicts import RunVerdict
from benchfleet_shared.model.states import State

router = APIRouter()


async def _run_filter(
    state: State | None = None, verdict: RunVerdict | None = None
) -> listings.RunFilter:
    return listings.RunFilter(state, verdict)


Wanted = Annotated[listings.RunFilter, Depends(_run_filter)]
_CHOICES = {"state": State, "verdict": RunVerdict}


@router.get("/")
async def home(context: CurrentRequest, wanted: Wanted, page: PageNumber = 1) -> Response:
    found = await context.query(listings.runs_of_all, wanted, page)
    return await context.render(
        "home.html", **vars(found), page=page, wanted=wanted, run_choices=_CHOICES
    )


@router.get("/repos/{name:path}")
async def repository_page(
    context: CurrentRequest, name: str, wanted: Wanted, page: PageNumber = 1
) -> Response:
    found = await context.query(listings.runs_of_repository, name, wanted, page)
    [repository] = found.repositories
    await await_steps(context.services, context.actor, name)
    return await context.render(
        "repository.html",
        **vars(found),
        repository=repository,
        slowdowns=await context.query(history.slowdowns, name) if page == 1 else None,
        page=page,
        wanted=wanted,
        run_choices=_CHOICES,
    )
