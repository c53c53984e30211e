"""Fetches each job's commits, with the coordinator's token if the repository needs one."""

import asyncio
import contextlib
import time
from collections.abc import Callable

import structlog

from benchfleet_agent import spool
from benchfleet_agent.daemon.client import CoordinatorClient
from benchfleet_agent.daemon.uploader import SpoolUploader
from benchfleet_agent.data_dir import DataDir
from benchfleet_agent.errors import STOPPED, InterruptedAttemptError
from benchfleet_agent.job_settings import JobSettings
from benchfleet_agent.mirrors import Wanted, fetch
from benchfleet_agent.processes import TAG_VARIABLE
from benchfleet_shared.errors import BenchfleetError, ConflictError
from benchfleet_shared.git.command import Git, token_environment
from benchfleet_shared.git.mirror import Mirror
from benchfleet_shared.v1.agent_pb2 import Assignment, AttemptEvent

log = structlog.get_logger()


class CommitFetcher:
    """The part of the daemon that fills the mirrors."""

    def __init__(self, client: CoordinatorClient, data_dir: DataDir, settings: JobSettings) -> None:
        self._client = client
        self._data_dir = data_dir
        self._settings = settings
        self._latest: tuple[object, int | None] | None = None
        """What the latest fetch was for, and its mirror's `changed_at` afterwards."""

    async def fetch(
        self, assignment: Assignment, uploader: SpoolUploader, deadline: float, stop: asyncio.Event
    ) -> None:
        """Fetch the job's commits, unless the job before had the same, as a matrix's cells do."""
        plan, loop = assignment.plan, asyncio.get_running_loop()
        wanted = Wanted(
            commits=[*(side.commit for side in plan.sides), *filter(None, [plan.files_commit])],
            branch=plan.collect.branch or None,
            default_submodules=not plan.trusted,
        )
        whole = self._settings.fetches_every_file(plan)
        mirror = Mirror(plan.repository_url, Git(self._data_dir.mirrors))

        def show_progress(line: str) -> None:
            path = self._data_dir.spools / assignment.attempt_id
            with contextlib.closing(spool.SpoolWriter(path)) as writer:
                writer.append(AttemptEvent(log=f"==> {line}\n".encode()))
            loop.call_soon_threadsafe(uploader.notify)

        def raise_if_stopped() -> None:
            if stop.is_set():
                raise InterruptedAttemptError(STOPPED)

        def fetch_with(token: str | None) -> None:
            # Tagged, so that after a crash the next agent stops a clone that is still running.
            tag = {TAG_VARIABLE: self._data_dir.process_tag}
            mirrors = Git(
                self._data_dir.mirrors,
                token_environment(mirror.url, token) | tag,
                plan.timeout_seconds,
                raise_if_stopped,
                self._settings.git_silence_seconds,
                show_progress,
            )
            fetch(mirror.url, wanted, mirrors, whole=whole)

        request = mirror.url, wanted, whole
        if wanted.branch or self._latest != (request, mirror.changed_at):
            await self._with_token(assignment, fetch_with, deadline, raise_if_stopped)
            self._latest = request, mirror.changed_at
        raise_if_stopped()

    async def _with_token(
        self,
        assignment: Assignment,
        fetch_with: Callable[[str | None], None],
        deadline: float,
        raise_if_stopped: Callable[[], None],
    ) -> None:
        """Fetch in a thread. For a private repository, retry while no token can be had."""
        while True:
            token = None
            token_is_missing = False
            try:
                if assignment.has_fetch_token:
                    token = await self._client.fetch_token(assignment.attempt_id)
            except ConflictError as error:  # The URL may lead to somebody else's repository.
                raise InterruptedAttemptError(str(error)) from error
            except BenchfleetError:
                token_is_missing = True
            try:
                return await asyncio.to_thread(fetch_with, token)
            except InterruptedAttemptError:
                raise_if_stopped()
                if not token_is_missing or time.monotonic() > deadline:
                    raise
                log.warning("waiting_for_token", attempt=assignment.attempt_id)
