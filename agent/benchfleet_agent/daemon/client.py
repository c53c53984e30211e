"""The agent's gRPC client."""

import asyncio
import time
from collections.abc import AsyncIterator
from pathlib import Path

import grpc
import structlog

from benchfleet_shared.errors import BenchfleetError, InputError, UnavailableError
from benchfleet_shared.rpc.channels import Endpoint, bearer
from benchfleet_shared.runtime.daemon import write_secret
from benchfleet_shared.v1 import agent_pb2 as pb
from benchfleet_shared.v1.agent_pb2_grpc import AgentServiceStub

log = structlog.get_logger()
RETRY_SECONDS = 0.5
_CALL_SECONDS = 120
_TOKEN_SECONDS = 20
_LEAVE_SECONDS = 5
_REDIAL_SECONDS = 3


class CoordinatorClient:
    """The agent's calls to the coordinator. They raise benchfleet's errors, not gRPC's."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._credential = ""
        self._closing: set[asyncio.Task[None]] = set()
        self._dial()

    def _dial(self) -> None:
        endpoint = self._endpoint
        target, options = str(endpoint.address), endpoint.options()
        self._channel = (
            grpc.aio.secure_channel(target, endpoint.credentials(), options)
            if endpoint.uses_tls
            else grpc.aio.insecure_channel(target, options)
        )
        self._stub = AgentServiceStub(self._channel)
        self._dialled_at = time.monotonic()

    async def identify(self, credential_file: Path, name: str, join_token: str | None) -> None:
        """Use the credential from an earlier start, or join once the coordinator answers."""
        if not credential_file.exists():
            if not join_token:
                raise InputError(
                    "this agent has not joined a fleet; set BENCHFLEET_JOIN_TOKEN to a token "
                    "from `benchctl tokens create --role join`"
                )
            joined = await self._join(name, join_token)
            write_secret(credential_file, joined.credential)
            log.info("joined", name=joined.name)
        self._credential = credential_file.read_text()

    async def leave(self, credential_file: Path) -> None:
        """Leave the fleet. A coordinator that cannot be reached removes the agent later."""
        if not self._credential:
            return
        try:
            with self._endpoint.translate_errors():
                metadata = bearer(self._credential)
                await self._stub.Leave(pb.LeaveRequest(), metadata=metadata, timeout=_LEAVE_SECONDS)
        except BenchfleetError as error:
            log.warning("not_signed_off", cause=str(error))
        credential_file.unlink()

    async def report(self, request: pb.ReportRequest) -> int:
        with self._endpoint.translate_errors():
            response = await self._stub.Report(
                request, metadata=bearer(self._credential), timeout=_CALL_SECONDS
            )
        return response.next_event

    async def fetch_token(self, attempt_id: str) -> str:
        request = pb.GetFetchTokenRequest(attempt_id=attempt_id)
        with self._endpoint.translate_errors():
            response = await self._stub.GetFetchToken(
                request,
                metadata=bearer(self._credential),
                timeout=_TOKEN_SECONDS,
                wait_for_ready=True,
            )
        return response.token

    async def fetch_cells(self, attempt_id: str) -> AsyncIterator[pb.ArtifactChunk]:
        request = pb.FetchCellsRequest(attempt_id=attempt_id)
        call = self._stub.FetchCells(request, metadata=bearer(self._credential))
        try:
            with self._endpoint.translate_errors():
                async for chunk in call:
                    yield chunk
        finally:
            call.cancel()

    async def attach(
        self, outgoing: AsyncIterator[pb.AgentMessage]
    ) -> AsyncIterator[pb.CoordinatorMessage]:
        call = self._stub.Attach(outgoing, metadata=bearer(self._credential))
        try:
            with self._endpoint.translate_errors():
                async for message in call:
                    yield message
        except UnavailableError:
            self._reconnect()
            raise
        finally:
            call.cancel()

    async def close(self) -> None:
        await self._channel.close(None)

    def _reconnect(self) -> None:
        """Open a new connection, so that a load balancer can choose another coordinator.

        One that has lost its database still answers, so gRPC would keep using it.
        """
        is_connected = self._channel.get_state() == grpc.ChannelConnectivity.READY
        if is_connected and time.monotonic() - self._dialled_at > _REDIAL_SECONDS:
            # Let open calls finish: one that is cut off raises as if its task were cancelled.
            self._closing.add(closing := asyncio.create_task(self._channel.close(_CALL_SECONDS)))
            closing.add_done_callback(self._closing.discard)
            self._dial()

    async def _join(self, name: str, token: str) -> pb.JoinResponse:
        warned = False
        while True:
            try:
                with self._endpoint.translate_errors():
                    request = pb.JoinRequest(name=name)
                    return await self._stub.Join(
                        request, metadata=bearer(token), timeout=_CALL_SECONDS
                    )
            except UnavailableError as error:
                if not warned:
                    log.warning("waiting_for_coordinator", cause=str(error))
                warned = True
                await asyncio.sleep(RETRY_SECONDS)
