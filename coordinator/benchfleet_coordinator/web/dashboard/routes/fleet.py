"""The queue and the agents, which no visitor sees."""

from fastapi import APIRouter, Response
from sqlmodel import Session

from benchfleet_coordinator.store import agents
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.views import messages
from benchfleet_coordinator.web.dashboard.queries import waiting
from benchfleet_coordinator.web.dashboard.request_context import PageNumber, Visiting
from benchfleet_shared.v1 import control_pb2 as pb

router = APIRouter()


@router.get("/queue")
async def queue_page(visit: Visiting, line: str = "", page: PageNumber = 1) -> Response:
    def read(session: Session) -> tuple[list[waiting.Running], list[waiting.Line]]:
        return [] if line else waiting.running(session), waiting.lines(session, line, page, now())

    visit.viewer.require_sign_in()
    running, lines = await visit.read(read)
    return await visit.page("queue.html", running=running, lines=lines, only=line, page=page)


@router.get("/agents")
async def agents_page(visit: Visiting) -> Response:
    def read(session: Session) -> list[pb.Agent]:
        return [messages.agent(session, row, now()) for row in agents.listed(session)]

    visit.viewer.require_sign_in()
    return await visit.page("agents.html", agents=await visit.read(read))
