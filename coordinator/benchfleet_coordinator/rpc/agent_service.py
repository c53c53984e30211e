"""AgentService: see proto/benchfleet/v1/agent.proto."""

import asyncio
from collections.abc import AsyncIterator

import structlog

from benchfleet_coordinator.git.mirrors import TokenSource
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.results.ingest import Ingest
from benchfleet_coordinator.rpc.methods import allows
from benchfleet_coordinator.scheduling.dispatcher import AgentConnection, Dispatcher
from benchfleet_coordinator.store import agents, attempts, tokens
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database, DatabaseUnavailableError, now
from benchfleet_coordinator.store.tables.core import Agent
from benchfleet_coordinator.views import files
from benchfleet_shared import __version__
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.limits import PROTOCOLS
from benchfleet_shared.model.states import Role
from benchfleet_shared.v1 import agent_pb2 as pb
from benchfleet_shared.v1.agent_pb2_grpc import AgentServiceServicer

log = structlog.get_logger()


class AgentService(AgentServiceServicer):
    """The gRPC service that agents call to join, to be given jobs and to report on them."""

    def __init__(
        self,
        database: Database,
        blobs: Blobs,
        dispatcher: Dispatcher,
        ingest: Ingest,
        token_for: TokenSource | None,
    ) -> None:
        self._database = database
        self._blobs = blobs
        self._dispatcher = dispatcher
        self._ingest = ingest
        self._token_for = token_for

    @allows(Role.JOIN)
    async def Join(self, request: pb.JoinRequest, actor: Actor) -> pb.JoinResponse:
        join_token = actor.require_token()
        credential = tokens.new_secret(Role.AGENT)
        agent = await self._database.write(agents.join, join_token, request.name, credential, now())
        log.info("agent_joined", agent=agent.name, token=join_token.id)
        return pb.JoinResponse(name=agent.name, credential=credential)

    @allows(Role.AGENT)
    async def Leave(self, request: pb.LeaveRequest, actor: Actor) -> pb.LeaveResponse:
        agent = await self._agent_of(actor)
        await self._database.write(agents.remove, agent.id, self._dispatcher.lease_policy, now())
        log.info("agent_left", agent=agent.name)
        return pb.LeaveResponse()

    @allows(Role.AGENT)
    async def Attach(
        self, request_iterator: AsyncIterator[pb.AgentMessage], actor: Actor
    ) -> AsyncIterator[pb.CoordinatorMessage]:
        hello = (await anext(request_iterator, pb.AgentMessage())).hello
        protocol = _agree_on_protocol(hello)
        async with self._dispatcher.attach(actor.require_token().id, hello) as connection:
            receiving = asyncio.create_task(self._receive(request_iterator, connection))
            try:
                yield pb.CoordinatorMessage(welcome=self._dispatcher.welcome(connection, protocol))
                while message := await connection.outbox.get():
                    yield message
            finally:
                receiving.cancel()

    @allows(Role.AGENT)
    async def Report(self, request: pb.ReportRequest, actor: Actor) -> pb.ReportResponse:
        next_event = await self._ingest.report(actor.require_token().id, request)
        return pb.ReportResponse(next_event=next_event)

    @allows(Role.AGENT)
    async def GetFetchToken(
        self, request: pb.GetFetchTokenRequest, actor: Actor
    ) -> pb.GetFetchTokenResponse:
        agent = await self._agent_of(actor)
        repository = await self._database.read(attempts.repository_of, request.attempt_id, agent.id)
        token = await self._token_for(repository) if self._token_for else None
        return pb.GetFetchTokenResponse(token=token or "")

    @allows(Role.AGENT)
    async def FetchCells(
        self, request: pb.FetchCellsRequest, actor: Actor
    ) -> AsyncIterator[pb.ArtifactChunk]:
        agent = await self._agent_of(actor)
        async for chunk in files.stream_collect_inputs(
            self._database, self._blobs, request.attempt_id, agent.id
        ):
            yield chunk

    async def _agent_of(self, actor: Actor) -> Agent:
        return await self._database.read(agents.by_credential, actor.require_token())

    async def _receive(
        self, messages: AsyncIterator[pb.AgentMessage], connection: AgentConnection
    ) -> None:
        """Record what the agent sends, and end the stream when it stops sending."""
        try:
            async for message in messages:
                if message.HasField("heartbeat"):
                    connection.heartbeat = message.heartbeat
                elif message.HasField("hardware"):
                    await self._database.write(
                        agents.note_hardware, connection.link.agent_id, message.hardware
                    )
                elif message.HasField("leaving"):
                    await self._database.write(agents.note_leaving, connection.link.agent_id)
                    connection.outbox.put_nowait(pb.CoordinatorMessage(farewell=pb.Farewell()))
        except DatabaseUnavailableError:
            pass  # The agent reconnects, and its next hello repeats what was lost.
        finally:
            connection.outbox.put_nowait(None)


def _agree_on_protocol(hello: pb.Hello) -> int:
    protocol = min(hello.max_protocol, max(PROTOCOLS))
    if protocol < max(hello.min_protocol, min(PROTOCOLS)):
        raise InputError(
            f"the agent ({hello.version}) and the coordinator ({__version__}) share no version "
            "of the protocol; upgrade the older of the two"
        )
    return protocol
