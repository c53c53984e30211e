"""The gRPC stream that carries heartbeats out and assignments in."""

import asyncio
import random
from collections.abc import AsyncIterator
from typing import Protocol

import structlog

from benchfleet_agent.daemon.client import RETRY_SECONDS, CoordinatorClient
from benchfleet_shared.errors import BenchfleetError, InputError
from benchfleet_shared.runtime.waiting import wait_at_most
from benchfleet_shared.v1 import agent_pb2 as pb

log = structlog.get_logger()


class AttemptHolder(Protocol):
    """What the stream needs of the agent's attempts."""

    def held(self) -> list[str]: ...
    def accept(self, assignment: pb.Assignment) -> None: ...
    def stop(self, attempt_id: str) -> None: ...


class CoordinatorStream:
    """The agent's one stream to the coordinator. It is opened again whenever it breaks."""

    def __init__(self, client: CoordinatorClient, hello: pb.Hello, attempts: AttemptHolder) -> None:
        self._client = client
        self._hello = hello
        self._attempts = attempts
        self._heartbeat_seconds = self._idle_heartbeat_seconds = 1.0
        self._connected = False
        self._wake = asyncio.Event()
        self._no_more_work = asyncio.Event()

    async def run_forever(self) -> None:
        """Keep the stream open. Raises only if the coordinator refuses this agent."""
        warned = False
        while True:
            try:
                async for message in self._client.attach(self._outgoing()):
                    warned = False
                    self._receive(message)
            except InputError:
                raise
            except BenchfleetError as error:
                if not warned:
                    log.warning("disconnected", cause=str(error))
                warned = True
            self._connected = False
            if self._hello.leaving:
                self._no_more_work.set()
            # Spread out, or a whole fleet would return to a restarted coordinator in step.
            await asyncio.sleep(RETRY_SECONDS * random.uniform(0.5, 1.5))

    def wake(self) -> None:
        """Send a heartbeat now, with the hardware if it has changed."""
        self._wake.set()

    async def leave(self) -> None:
        """Ask for no more jobs, and return once none can arrive."""
        self._hello.leaving = True
        self._wake.set()
        if self._connected:
            # Do not wait for a frozen coordinator. It will requeue any job that it sent.
            await wait_at_most(self._no_more_work, self._heartbeat_seconds)

    async def _outgoing(self) -> AsyncIterator[pb.AgentMessage]:
        self._wake = wake = asyncio.Event()
        self._hello.attempt_ids[:] = self._attempts.held()
        sent = pb.AgentMessage(hello=self._hello)
        yield sent
        hardware = sent.hello.hardware
        while True:
            is_idle = not self._attempts.held()
            seconds = self._idle_heartbeat_seconds if is_idle else self._heartbeat_seconds
            await wait_at_most(wake, seconds)
            if wake.is_set() and self._hello.leaving:
                yield pb.AgentMessage(leaving=pb.Leaving())
            wake.clear()
            if hardware != self._hello.hardware:
                yield (sent := pb.AgentMessage(hardware=self._hello.hardware))
                hardware = sent.hardware
            yield pb.AgentMessage(heartbeat=pb.Heartbeat(attempt_ids=self._attempts.held()))

    def _receive(self, message: pb.CoordinatorMessage) -> None:
        match message.WhichOneof("kind"):
            case "welcome":
                self._connected = True
                self._heartbeat_seconds = seconds = message.welcome.heartbeat_seconds
                self._idle_heartbeat_seconds = message.welcome.idle_heartbeat_seconds or seconds
                self._wake.set()
                log.info("connected", name=message.welcome.name)
            case "assignment":
                self._attempts.accept(message.assignment)
            case "stop":
                self._attempts.stop(message.stop.attempt_id)
            case "farewell":
                self._no_more_work.set()
