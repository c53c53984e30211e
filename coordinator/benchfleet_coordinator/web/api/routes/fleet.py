"""Agents and repositories."""

from typing import Annotated

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from benchfleet_coordinator.operations import agents, repositories
from benchfleet_coordinator.web.api.access import Call, calls
from benchfleet_coordinator.web.api.paging import Paging
from benchfleet_shared.documents.base import Page
from benchfleet_shared.documents.fleet import Agent, Repository
from benchfleet_shared.reports import run_json

router = APIRouter(tags=["fleet"])


@router.get("/agents", response_model=Page[Agent])
async def list_agents(call: Annotated[Call, calls(agents.list_agents)], page: Paging) -> Response:
    """List the agents, by name."""
    found = await agents.list_agents(*call)
    return page.respond_from_all(found, lambda each: each.name, run_json.agent)


@router.get("/agents/{name}", response_model=Agent)
async def get_agent(call: Annotated[Call, calls(agents.get_agent)], name: str) -> Response:
    """Get an agent by its name or id."""
    return JSONResponse(run_json.agent(await agents.get_agent(*call, name)))


@router.get("/repositories", response_model=Page[Repository])
async def list_repositories(
    call: Annotated[Call, calls(repositories.list_repositories)], page: Paging
) -> Response:
    """List the repositories, by name."""
    found = await repositories.list_repositories(*call)
    return page.respond_from_all(found, lambda each: each.name, run_json.repository)
