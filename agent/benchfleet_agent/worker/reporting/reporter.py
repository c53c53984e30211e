"""The worker's line to its agent.

Events go to the spool. A byte on stdout tells the agent that there are new ones, and a byte on
stdin says that it has sent them. The end of stdin means stop, whether asked for or by a crash.
"""

import contextlib
import os
import select
import shutil
import time

from benchfleet_agent.errors import STOPPED, InterruptedAttemptError, TimedOutError
from benchfleet_agent.spool import FIRST_UPLOAD_DELAY_SECONDS, SpoolWriter
from benchfleet_agent.worker.reporting.log import CappedLog
from benchfleet_agent.worker.reporting.masking import Masker
from benchfleet_agent.worker_request import WorkerRequest
from benchfleet_shared.model.samples import Side
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.text.quantities import format_duration
from benchfleet_shared.v1 import samples_pb2
from benchfleet_shared.v1.agent_pb2 import AttemptEvent
from benchfleet_shared.v1.jobs_pb2 import Failure, Progress, Step

FROM_AGENT, _TO_AGENT = 0, 1
_MAX_WAIT_FOR_UPLOAD_SECONDS = 0.25


class Reporter:
    def __init__(self, spool: SpoolWriter, order: WorkerRequest) -> None:
        self._spool = spool
        self._timeout_seconds = order.assignment.plan.timeout_seconds
        self.deadline = order.deadline
        self._root = order.data_dir.root
        # Part of what the agent keeps free, so that there is room to say what happened.
        self._last_free_bytes = order.job_settings.min_free_bytes // 4
        self.masker = Masker(order.assignment.secrets.values())
        self.log = CappedLog(
            order.assignment.log_limit_bytes,
            lambda data: spool.append(AttemptEvent(log=data)),
            self.masker.mask,
        )
        self.progress = Progress()
        self.caveats: list[str] = []
        self._shared_progress = Progress()
        self._shared_at = 0.0
        self._quiet_until = time.monotonic() + FIRST_UPLOAD_DELAY_SECONDS
        self._owes_news = False

    def record(self, event: AttemptEvent) -> None:
        self.masker.scrub(event)
        self._spool.append(event)

    def start_step(self, step: Step.ValueType, side: Side | None, title: str) -> None:
        self.progress = Progress(step=step, side=enum_number(side, samples_pb2.Side))
        self.log.note(title)
        self.flush()

    def caveat(self, sentence: str) -> None:
        if sentence not in self.caveats:
            self.caveats.append(sentence)
            self.log.note(sentence)

    def failure(self, message: str, output: str) -> Failure:
        """At the step and side that we are at."""
        self.log.note(f"Failed: {message}")
        return Failure(
            step=self.progress.step, side=self.progress.side, message=message, output=output
        )

    def raise_if_cancelled(self) -> None:
        """Raises if the attempt must end. Whatever waits calls this several times a second."""
        if select.select([FROM_AGENT], [], [], 0)[0] and not _hear():
            raise InterruptedAttemptError(STOPPED)
        if time.monotonic() >= self.deadline:
            limit = format_duration(self._timeout_seconds)
            raise TimedOutError(
                f"the job passed its timeout of {limit}; raise `timeout` in the suite"
            )
        if shutil.disk_usage(self._root).free < self._last_free_bytes:
            raise InterruptedAttemptError("the agent's disk filled up; make room there")
        if self._owes_news:
            self.flush()

    def flush(self, *, every_seconds: float = 0, wait: bool = False) -> None:
        """Have the agent send what is new; with `wait`, be done with it before we go on."""
        self._owes_news = time.monotonic() < self._quiet_until
        if self._owes_news or time.monotonic() - self._shared_at < every_seconds:
            return
        self.log.flush()
        if self.progress != self._shared_progress:
            self._shared_progress.CopyFrom(self.progress)
            self.record(AttemptEvent(progress=self.progress))
        if wait:
            self.raise_if_cancelled()  # Takes away older answers.
        with contextlib.suppress(ConnectionError):
            os.write(_TO_AGENT, b".")
        if wait:
            select.select([FROM_AGENT], [], [], _MAX_WAIT_FOR_UPLOAD_SECONDS)
        self._shared_at = time.monotonic()


def _hear() -> bytes:
    with contextlib.suppress(ConnectionError):
        return os.read(FROM_AGENT, 4096)
    return b""
