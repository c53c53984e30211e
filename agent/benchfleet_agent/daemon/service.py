"""Puts an agent together, and runs it until it is told to stop."""

import asyncio
import contextlib
import fcntl
from collections.abc import Awaitable, Iterator
from dataclasses import dataclass, replace

import structlog

from benchfleet_agent.daemon.attempts import AttemptManager
from benchfleet_agent.daemon.client import CoordinatorClient
from benchfleet_agent.daemon.disk import DiskQuota
from benchfleet_agent.daemon.executor_support import ExecutorSupport, detect_executors
from benchfleet_agent.daemon.hardware import GpuList, automatic_labels, describe_hardware
from benchfleet_agent.daemon.stream import CoordinatorStream
from benchfleet_agent.data_dir import DataDir
from benchfleet_agent.executors.launcher import adopt_orphans
from benchfleet_agent.job_settings import JobSettings
from benchfleet_agent.memory import release_idle_memory
from benchfleet_shared import __version__
from benchfleet_shared.errors import AuthenticationError, InputError
from benchfleet_shared.model.features import Feature
from benchfleet_shared.model.limits import PROTOCOLS
from benchfleet_shared.model.plan import ExecutorKind
from benchfleet_shared.rpc.channels import Endpoint
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.runtime import daemon
from benchfleet_shared.runtime.waiting import wait_at_most
from benchfleet_shared.v1 import jobs_pb2
from benchfleet_shared.v1.agent_pb2 import Hello

log = structlog.get_logger()
_LAST_REPORT_SECONDS = 3
_JOIN_SECONDS = 30
_CHECK_SECONDS = 60
_CHECK_SECONDS_WHILE_FULL = 2


@dataclass(frozen=True)
class AgentSettings:
    """The agent's command-line settings."""

    endpoint: Endpoint
    data_dir: DataDir
    name: str
    labels: list[str]
    join_token: str | None
    job_settings: JobSettings
    executors: list[ExecutorKind]
    """Empty means all that work on this machine."""
    container_engine: str | None
    disk_limit_bytes: int
    share_machine: bool
    allow_untrusted: bool
    once: bool
    wait_seconds: float | None
    exit_with_stdin: bool


async def serve(settings: AgentSettings) -> None:
    """Run the agent. The first signal lets its job finish; the second sends the job back."""
    drain, halt, joined = asyncio.Event(), asyncio.Event(), asyncio.Event()
    daemon.on_stop_signal(lambda: (halt if drain.is_set() else drain).set())
    if settings.exit_with_stdin:
        daemon.on_stdin_closed(halt.set)
    adopt_orphans()
    data_dir = settings.data_dir
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(_lock_data_dir(data_dir))
        client = CoordinatorClient(settings.endpoint)
        stack.push_async_callback(client.close)
        support = detect_executors(
            settings.executors, settings.container_engine, data_dir.process_tag
        )
        hello = _hello(settings, support)
        job_settings = replace(settings.job_settings, engine=support.engine)
        hardware = hello.hardware
        disk = DiskQuota(data_dir, settings.disk_limit_bytes, job_settings.min_free_bytes)
        gpus = GpuList(hardware)
        await gpus.refresh()

        async def check_machine() -> None:
            changed = await gpus.refresh()
            if (fault := await asyncio.to_thread(disk.evict)) != hardware.disk_fault:
                log.warning("disk_full" if fault else "disk_has_room", cause=fault)
                hardware.disk_fault = fault
                changed = True
            if changed:
                stream.wake()

        async def keep_checking() -> None:
            while True:
                await asyncio.sleep(
                    _CHECK_SECONDS_WHILE_FULL if hardware.disk_fault else _CHECK_SECONDS
                )
                await attempts.between_jobs(check_machine)
                if not attempts.held():
                    release_idle_memory()

        attempts = AttemptManager(client, data_dir, job_settings, after_work=check_machine)
        stack.push_async_callback(attempts.close, _LAST_REPORT_SECONDS)
        stream = CoordinatorStream(client, hello, attempts)

        async def work() -> None:
            await client.identify(data_dir.credential, settings.name, settings.join_token)
            joined.set()
            await attempts.recover()
            await check_machine()
            release_idle_memory()
            try:
                await stream.run_forever()
            except AuthenticationError as error:
                raise AuthenticationError(
                    "the coordinator refuses this agent's credential: the agent was removed, or "
                    f"joined another fleet; delete {data_dir.credential} to join again"
                ) from error

        async def drained() -> None:
            if settings.once:
                had_a_job = wait_at_most(attempts.has_had_work, settings.wait_seconds)
                await _first_of(drain.wait(), had_a_job)
                # A join that is cut short would leave this agent listed for ever.
                await wait_at_most(joined, _JOIN_SECONDS)
            else:
                await drain.wait()
            log.info("draining", attempts=len(attempts.held()), hint="signal again to stop at once")
            await stream.leave()
            await attempts.until_idle()

        await _first_of(work(), drained(), keep_checking(), halt.wait())
        if settings.once:
            await attempts.close(_LAST_REPORT_SECONDS)
            await client.leave(data_dir.credential)
    log.info("stopped")


def _hello(settings: AgentSettings, support: ExecutorSupport) -> Hello:
    return Hello(
        min_protocol=min(PROTOCOLS),
        max_protocol=max(PROTOCOLS),
        version=__version__,
        labels=dict.fromkeys([*settings.labels, *automatic_labels()]),
        hardware=describe_hardware(),
        share_machine=settings.share_machine,
        allow_untrusted=settings.allow_untrusted,
        once=settings.once,
        features=list(Feature),
        executors=[enum_number(each, jobs_pb2.Executor) for each in support.executors],
    )


async def _first_of(*work: Awaitable[object]) -> None:
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
    await asyncio.gather(*pending, return_exceptions=True)
    for task in done:
        task.result()


@contextlib.contextmanager
def _lock_data_dir(data_dir: DataDir) -> Iterator[None]:
    with (data_dir.root / "lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            message = f"another agent is using {data_dir.root}; give each its own --data-dir"
            raise InputError(message) from error
        yield
