"""The queue and the agents. Neither is shown to visitors."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from benchfleet_coordinator.operations.agents import list_agents
from benchfleet_coordinator.web.dashboard.queries import queue
from benchfleet_coordinator.web.dashboard.request_context import CurrentRequest, PageNumber

router = APIRouter()


@router.get("/queue")
async def queue_page(
    context: CurrentRequest,
    only_group: Annotated[str, Query(alias="line")] = "",
    page: PageNumber = 1,
) -> Response:
    found = await context.query(queue.queue_page, only_group, page)
    return await context.render("queue.html", **vars(found), only_group=only_group, page=page)


@router.get("/agents")
async def agents_page(context: CurrentRequest) -> Response:
    return await context.render("agents.html", agents=await context.read(list_agents))
