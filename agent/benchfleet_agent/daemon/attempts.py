"""Manages an agent's attempts, each from its assignment until its spool is uploaded."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import Any

import structlog

from benchfleet_agent import spool
from benchfleet_agent.daemon.client import RETRY_SECONDS, CoordinatorClient
from benchfleet_agent.daemon.disk import clear_leftovers
from benchfleet_agent.daemon.fetcher import CommitFetcher
from benchfleet_agent.daemon.fork_server import ForkServer
from benchfleet_agent.daemon.uploader import SpoolUploader
from benchfleet_agent.data_dir import DataDir
from benchfleet_agent.errors import STOPPED, AttemptError, InterruptedAttemptError
from benchfleet_agent.job_settings import JobSettings
from benchfleet_agent.worker_request import WorkerRequest
from benchfleet_shared.errors import BenchfleetError, UnavailableError
from benchfleet_shared.host.files import remove_tree
from benchfleet_shared.v1.agent_pb2 import Assignment, AttemptEvent
from benchfleet_shared.v1.jobs_pb2 import STEP_CHECKOUT, Progress

log = structlog.get_logger()


class AttemptManager:
    """The attempts that this agent holds. It runs one at a time, and may be uploading others."""

    def __init__(
        self,
        client: CoordinatorClient,
        data_dir: DataDir,
        job_settings: JobSettings,
        after_work: Callable[[], Awaitable[None]],
    ) -> None:
        self._client = client
        self._data_dir = data_dir
        self._settings = job_settings
        self._fork_server = ForkServer(data_dir.process_tag)
        self._fetcher = CommitFetcher(client, data_dir, job_settings)
        self._after_work = after_work
        # The next job can arrive while one that we were told to stop is still cleaning up.
        self._job_lock = asyncio.Lock()
        self._held: dict[str, asyncio.Task[None]] = {}
        self._stops: dict[str, asyncio.Event] = {}
        self.has_had_work = asyncio.Event()

    def held(self) -> list[str]:
        return list(self._held)

    async def recover(self) -> None:
        """Upload the spools left before a restart, so that a finished job is not measured again."""
        self._data_dir.spools.mkdir(exist_ok=True)
        for path in filter(Path.is_file, self._data_dir.spools.iterdir()):
            outcome = await asyncio.to_thread(spool.seal, path, "the agent was restarted")
            self._hold(path.name, SpoolUploader(self._client, path).send_recovered(outcome))
        await self._clear_leftovers()

    def accept(self, assignment: Assignment) -> None:
        log.info("attempt_started", run=assignment.run_id, attempt=assignment.attempt_id)
        self.has_had_work.set()
        stop = self._stops[assignment.attempt_id] = asyncio.Event()
        self._hold(assignment.attempt_id, self._attempt(assignment, stop))

    def stop(self, attempt_id: str) -> None:
        if attempt_id in self._stops:
            self._stops[attempt_id].set()

    async def between_jobs(self, check: Callable[[], Awaitable[None]]) -> None:
        if not self._held:
            async with self._job_lock:
                await check()

    async def until_idle(self) -> None:
        while self._held:
            await asyncio.wait(self._held.values())

    async def close(self, upload_seconds: float) -> None:
        """Stop the job, and wait a little for its upload. What is not uploaded stays on disk."""
        for stop in self._stops.values():
            stop.set()
        async with self._job_lock:
            if self._held:
                await asyncio.wait(self._held.values(), timeout=upload_seconds)
        for task in self._held.values():
            task.cancel()
        await self._fork_server.stop()

    def _hold(self, attempt_id: str, work: Coroutine[Any, Any, None]) -> None:
        async def holding() -> None:
            try:
                await work
                log.info("attempt_finished", attempt=attempt_id)
            except* OSError as errors:
                # Heartbeats no longer name it, so its lease runs out and another agent gets it.
                log.error("attempt_dropped", attempt=attempt_id, cause=str(errors.exceptions[0]))
            finally:
                del self._held[attempt_id]
                self._stops.pop(attempt_id, None)
            (self._data_dir.spools / attempt_id).unlink(missing_ok=True)

        self._held[attempt_id] = asyncio.create_task(holding())

    async def _attempt(self, assignment: Assignment, stop: asyncio.Event) -> None:
        path = self._data_dir.spools / assignment.attempt_id
        with contextlib.closing(spool.SpoolWriter(path)) as writer:
            writer.append(AttemptEvent(progress=Progress(step=STEP_CHECKOUT)))
            writer.append(
                AttemptEvent(log=f"==> Fetching {assignment.plan.repository_url}\n".encode())
            )
        uploader = SpoolUploader(self._client, path)
        async with asyncio.TaskGroup() as group:
            # If the coordinator refuses the upload, there is no point in going on.
            group.create_task(uploader.send_all()).add_done_callback(lambda _: stop.set())
            async with self._job_lock:
                try:
                    await self._work(assignment, uploader, stop)
                except (AttemptError, BenchfleetError) as error:
                    await self._clear_leftovers()
                    await asyncio.to_thread(spool.seal, path, str(error))
                # Before the outcome, or a job that met a dead GPU would be handed straight back.
                await self._after_work()
            uploader.notify_complete()

    async def _clear_leftovers(self) -> None:
        await self._fork_server.stop()  # It has the tag by which leftovers are found.
        await asyncio.to_thread(clear_leftovers, self._data_dir, self._settings.engine)
        await self._fork_server.start()

    async def _work(
        self, assignment: Assignment, uploader: SpoolUploader, stop: asyncio.Event
    ) -> None:
        """Fetch while the worker starts, then run it. The worker never sees a git credential."""
        deadline = time.monotonic() + assignment.plan.timeout_seconds
        if self._data_dir.workspace.exists():
            await asyncio.to_thread(self._clear_workspace)
        fetching = asyncio.create_task(self._fetcher.fetch(assignment, uploader, deadline, stop))
        async with self._fork_server.worker() as worker:
            await fetching
            if assignment.plan.HasField("collect"):
                await self._fetch_cells(assignment.attempt_id, deadline, stop)
            uploader.on_idle = worker.acknowledge
            request = WorkerRequest(self._data_dir, self._settings, deadline, assignment)
            await worker.run(request, stop, on_events=uploader.notify)

    def _clear_workspace(self) -> None:
        """Rename the old workspace, then delete it: a container may have left undeletable files."""
        workspace = self._data_dir.workspace
        remove_tree(aside := workspace.rename(workspace.with_suffix(f".{time.time_ns()}")))
        if aside.exists():
            log.warning("workspace_not_removed", path=str(aside))

    async def _fetch_cells(self, attempt_id: str, deadline: float, stop: asyncio.Event) -> None:
        """Download the cells' results and artifacts for `collect`. After an outage, start again."""
        inputs = self._data_dir.inputs
        while not stop.is_set() and time.monotonic() < deadline:
            remove_tree(inputs)
            try:
                async for chunk in self._client.fetch_cells(attempt_id):
                    path = (inputs / chunk.path).resolve()
                    if path.is_relative_to(inputs):
                        path.parent.mkdir(parents=True, exist_ok=True)
                        with path.open("ab") as file:
                            file.write(chunk.data)
                return
            except UnavailableError:
                await asyncio.sleep(RETRY_SECONDS)
        raise InterruptedAttemptError(STOPPED)
