"""Listing, draining and removing agents. `agent` is an agent's name or id."""

from sqlmodel import Session

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.auditing import write_audited
from benchfleet_coordinator.operations.registry import ADMINS, operation
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.store import agents
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.views import messages
from benchfleet_shared.model.states import READERS
from benchfleet_shared.v1 import control_pb2 as pb


@operation(roles=READERS)
async def list_agents(services: Services, actor: Actor) -> list[pb.Agent]:
    def read(session: Session) -> list[pb.Agent]:
        return [messages.agent(session, row, now()) for row in agents.listed(session)]

    return await services.database.read(read)


@operation(roles=READERS)
async def get_agent(services: Services, actor: Actor, agent: str) -> pb.Agent:
    return await services.database.read(
        lambda session: messages.agent(session, agents.find(session, agent), now())
    )


@operation(roles=ADMINS)
async def drain_agent(services: Services, actor: Actor, agent: str) -> pb.Agent:
    """Let the agent finish its job, and give it no other."""
    await write_audited(
        services,
        actor,
        lambda session: agents.set_drained(session, agent, True),
        action="drain-agent",
        subject=agent,
    )
    return await get_agent(services, actor, agent)


@operation(roles=ADMINS)
async def resume_agent(services: Services, actor: Actor, agent: str) -> pb.Agent:
    """Give a drained agent jobs again."""
    await write_audited(
        services,
        actor,
        lambda session: agents.set_drained(session, agent, False),
        action="resume-agent",
        subject=agent,
    )
    return await get_agent(services, actor, agent)


@operation(roles=ADMINS)
async def remove_agent(services: Services, actor: Actor, agent: str) -> None:
    """Revoke the agent's credential, and put its job back in the queue."""
    await write_audited(
        services,
        actor,
        lambda session: agents.remove(session, agent, services.lease_policy, now()),
        action="remove-agent",
        subject=agent,
    )
