"""The agent's one stream, which it opens again whenever it breaks."""

import asyncio
from collections.abc import AsyncIterator
from typing import Protocol

import structlog

from benchfleet_agent.daemon.client import RETRY_SECONDS, CoordinatorClient
from benchfleet_shared.errors import BenchfleetError, InputError
from benchfleet_shared.runtime.waiting import wait_at_most
from benchfleet_shared.v1 import agent_pb2 as pb

log = structlog.get_logger()


class AttemptHolder(Protocol):
    def held(self) -> list[str]: ...
    def accept(self, assignment: pb.Assignment) -> None: ...
    def stop(self, attempt_id: str) -> None: ...


class CoordinatorStream:
    def __init__(self, client: CoordinatorClient, hello: pb.Hello, work: AttemptHolder) -> None:
        self._client = client
        self._hello = hello
        self._work = work
        self._heartbeat_seconds = 1.0
        self._connected = False
        self._wake = asyncio.Event()
        self._no_more_work = asyncio.Event()

    async def hold_forever(self) -> None:
        """Raises only when the coordinator refuses this agent."""
        complained = False
        while True:
            try:
                async for message in self._client.attach(self._outgoing()):
                    complained = False
                    self._receive(message)
            except InputError:
                raise
            except BenchfleetError as error:
                if not complained:
                    log.warning("disconnected", cause=str(error))
                complained = True
            self._connected = False
            if self._hello.leaving:
                self._no_more_work.set()
            await asyncio.sleep(RETRY_SECONDS)

    def wake(self) -> None:
        """Tell the coordinator now, if the hardware in our hello has changed."""
        self._wake.set()

    async def leave(self) -> None:
        """Returns once no assignment can arrive."""
        self._hello.leaving = True
        self._wake.set()
        if self._connected:
            # A coordinator that has frozen must not keep us; it would requeue what it sent.
            await wait_at_most(self._no_more_work, self._heartbeat_seconds)

    async def _outgoing(self) -> AsyncIterator[pb.AgentMessage]:
        self._wake = wake = asyncio.Event()
        self._hello.attempt_ids[:] = self._work.held()
        told = pb.AgentMessage(hello=self._hello)
        yield told
        hardware = told.hello.hardware
        while True:
            await wait_at_most(wake, self._heartbeat_seconds)
            if wake.is_set() and self._hello.leaving:
                yield pb.AgentMessage(leaving=pb.Leaving())
            wake.clear()
            if hardware != self._hello.hardware:
                yield (told := pb.AgentMessage(hardware=self._hello.hardware))
                hardware = told.hardware
            yield pb.AgentMessage(heartbeat=pb.Heartbeat(attempt_ids=self._work.held()))

    def _receive(self, message: pb.CoordinatorMessage) -> None:
        match message.WhichOneof("kind"):
            case "welcome":
                self._connected = True
                self._heartbeat_seconds = message.welcome.heartbeat_seconds
                self._wake.set()
                log.info("connected", name=message.welcome.name)
            case "assignment":
                self._work.accept(message.assignment)
            case "stop":
                self._work.stop(message.stop.attempt_id)
            case "farewell":
                self._no_more_work.set()
