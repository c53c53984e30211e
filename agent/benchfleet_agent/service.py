"""Puts an agent together, and runs it until it is told to stop."""

import asyncio
import contextlib
import fcntl
from collections.abc import Awaitable, Iterator, Mapping
from dataclasses import dataclass

import structlog

from benchfleet_agent.connection.client import Client
from benchfleet_agent.connection.stream import Stream
from benchfleet_agent.executors.launcher import adopt_orphans
from benchfleet_agent.hardware import automatic_labels, describe_hardware, refresh_gpus
from benchfleet_agent.layout import Layout
from benchfleet_agent.workshop import Workshop
from benchfleet_shared import __version__, daemon
from benchfleet_shared.channels import Endpoint
from benchfleet_shared.errors import AuthenticationError, InputError
from benchfleet_shared.limits import PROTOCOLS
from benchfleet_shared.v1.agent_pb2 import Hello

log = structlog.get_logger()
_LAST_REPORT_SECONDS = 3
_GPU_CHECK_SECONDS = 60


@dataclass(frozen=True)
class Settings:
    endpoint: Endpoint
    layout: Layout
    name: str
    labels: list[str]
    join_token: str | None
    job_env: Mapping[str, str]
    share_machine: bool
    allow_untrusted: bool
    exit_with_stdin: bool


async def serve(settings: Settings) -> None:
    """The first signal drains the agent; the second stops its job, which goes back to the queue."""
    drain, halt = asyncio.Event(), asyncio.Event()
    daemon.on_stop_signal(lambda: (halt if drain.is_set() else drain).set())
    if settings.exit_with_stdin:
        daemon.on_stdin_closed(halt.set)
    adopt_orphans()
    layout = settings.layout
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(_sole_agent_in(layout))
        client = Client(settings.endpoint)
        stack.push_async_callback(client.close)
        hello = _hello(settings)
        await refresh_gpus(hello.hardware)

        async def check_gpus() -> None:
            if hello.hardware.HasField("nvidia") and await refresh_gpus(hello.hardware):
                stream.nudge()

        async def keep_checking_gpus() -> None:
            while True:
                await asyncio.sleep(_GPU_CHECK_SECONDS)
                if not workshop.held():
                    await check_gpus()

        workshop = Workshop(client, layout, settings.job_env, after_work=check_gpus)
        stack.push_async_callback(workshop.close, _LAST_REPORT_SECONDS)
        stream = Stream(client, hello, workshop)

        async def work() -> None:
            await client.identify(layout.credential, settings.name, settings.join_token)
            await workshop.recover()
            try:
                await stream.hold_forever()
            except AuthenticationError as error:
                raise AuthenticationError(
                    "the coordinator refuses this agent's credential: the agent was removed, or "
                    f"joined another fleet; delete {layout.credential} to join again"
                ) from error

        async def drained() -> None:
            await drain.wait()
            log.info("draining", attempts=len(workshop.held()), hint="signal again to stop at once")
            await stream.leave()
            await workshop.until_idle()

        await _first_of(work(), drained(), keep_checking_gpus(), halt.wait())
    log.info("stopped")


def _hello(settings: Settings) -> Hello:
    return Hello(
        min_protocol=min(PROTOCOLS),
        max_protocol=max(PROTOCOLS),
        version=__version__,
        labels=dict.fromkeys([*settings.labels, *automatic_labels()]),
        hardware=describe_hardware(),
        share_machine=settings.share_machine,
        allow_untrusted=settings.allow_untrusted,
    )


async def _first_of(*work: Awaitable[object]) -> None:
    tasks = [asyncio.ensure_future(each) for each in work]
    done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in pending:
        task.cancel()
    await asyncio.gather(*pending, return_exceptions=True)
    for task in done:
        task.result()


@contextlib.contextmanager
def _sole_agent_in(layout: Layout) -> Iterator[None]:
    with (layout.root / "lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            message = f"another agent is using {layout.root}; give each its own --data-dir"
            raise InputError(message) from error
        yield
