"""AgentService: see proto/benchfleet/v1/agent.proto."""

import asyncio
from collections.abc import AsyncIterator

import structlog

from benchfleet_coordinator.git.mirrors import TokenSource
from benchfleet_coordinator.results.ingest import Ingest
from benchfleet_coordinator.rpc.auth import Context, caller
from benchfleet_coordinator.scheduling.dispatcher import AgentConnection, Dispatcher
from benchfleet_coordinator.store import agents, attempts, tokens
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database, DatabaseUnavailableError, now
from benchfleet_coordinator.views import files
from benchfleet_shared import __version__
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.limits import PROTOCOLS
from benchfleet_shared.model.states import Role
from benchfleet_shared.v1 import agent_pb2 as pb
from benchfleet_shared.v1.agent_pb2_grpc import AgentServiceServicer

log = structlog.get_logger()


class AgentService(AgentServiceServicer):
    def __init__(
        self,
        database: Database,
        blobs: Blobs,
        dispatcher: Dispatcher,
        ingest: Ingest,
        token_for: TokenSource | None,
        heartbeat_seconds: float,
    ) -> None:
        self._database = database
        self._blobs = blobs
        self._dispatcher = dispatcher
        self._ingest = ingest
        self._token_for = token_for
        self._heartbeat_seconds = heartbeat_seconds

    async def Join(self, request: pb.JoinRequest, context: Context) -> pb.JoinResponse:
        credential = tokens.new_secret(Role.AGENT)
        agent = await self._database.write(
            agents.join, caller.get(), request.name, credential, now()
        )
        log.info("agent_joined", agent=agent.name, token=caller.get().id)
        return pb.JoinResponse(name=agent.name, credential=credential)

    async def Leave(self, request: pb.LeaveRequest, context: Context) -> pb.LeaveResponse:
        agent = await self._database.read(agents.by_credential, caller.get())
        await self._database.write(agents.remove, agent.id, self._dispatcher.lease_policy, now())
        log.info("agent_left", agent=agent.name)
        return pb.LeaveResponse()

    async def Attach(
        self, request_iterator: AsyncIterator[pb.AgentMessage], context: Context
    ) -> AsyncIterator[pb.CoordinatorMessage]:
        hello = (await anext(request_iterator, pb.AgentMessage())).hello
        protocol = _agree_on_protocol(hello)
        agent = await self._database.read(agents.by_credential, caller.get())
        async with self._dispatcher.attach(agent, hello) as link:
            listening = asyncio.create_task(self._listen(request_iterator, link))
            try:
                welcome = pb.Welcome(
                    protocol=protocol, name=agent.name, heartbeat_seconds=self._heartbeat_seconds
                )
                yield pb.CoordinatorMessage(welcome=welcome)
                while message := await link.outbox.get():
                    yield message
            finally:
                listening.cancel()

    async def Report(self, request: pb.ReportRequest, context: Context) -> pb.ReportResponse:
        agent = await self._database.read(agents.by_credential, caller.get())
        return pb.ReportResponse(next_event=await self._ingest.report(agent.id, request))

    async def GetFetchToken(
        self, request: pb.GetFetchTokenRequest, context: Context
    ) -> pb.GetFetchTokenResponse:
        agent = await self._database.read(agents.by_credential, caller.get())
        repository = await self._database.read(attempts.repository_of, request.attempt_id, agent.id)
        token = await self._token_for(repository) if self._token_for else None
        return pb.GetFetchTokenResponse(token=token or "")

    async def FetchCells(
        self, request: pb.FetchCellsRequest, context: Context
    ) -> AsyncIterator[pb.ArtifactChunk]:
        agent = await self._database.read(agents.by_credential, caller.get())
        async for chunk in files.for_collect(
            self._database, self._blobs, request.attempt_id, agent.id
        ):
            yield chunk

    async def _listen(
        self, messages: AsyncIterator[pb.AgentMessage], link: AgentConnection
    ) -> None:
        try:
            async for message in messages:
                if message.HasField("heartbeat"):
                    link.heartbeat = message.heartbeat
                elif message.HasField("hardware"):
                    await self._database.write(
                        agents.note_hardware, link.agent_id, message.hardware
                    )
                elif message.HasField("leaving"):
                    await self._database.write(agents.note_leaving, link.agent_id)
                    link.outbox.put_nowait(pb.CoordinatorMessage(farewell=pb.Farewell()))
        except DatabaseUnavailableError:
            pass  # It says all that again in the hello of its next stream.
        finally:
            link.outbox.put_nowait(None)


def _agree_on_protocol(hello: pb.Hello) -> int:
    protocol = min(hello.max_protocol, max(PROTOCOLS))
    if protocol < max(hello.min_protocol, min(PROTOCOLS)):
        raise InputError(
            f"the agent ({hello.version}) and the coordinator ({__version__}) share no version "
            "of the protocol; upgrade the older of the two"
        )
    return protocol
