"""Reports an attempt's log, progress and results, and says when the attempt must stop."""

import math
import shutil
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from benchfleet_agent.errors import STOPPED, InterruptedAttemptError, TimedOutError
from benchfleet_agent.spool import FIRST_UPLOAD_DELAY_SECONDS
from benchfleet_agent.worker.reporting.daemon_link import DaemonLink
from benchfleet_agent.worker.reporting.log import CappedLog
from benchfleet_agent.worker.reporting.masking import Masker
from benchfleet_shared.model.samples import Side
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.text.quantities import format_duration
from benchfleet_shared.v1 import samples_pb2
from benchfleet_shared.v1.agent_pb2 import AttemptEvent
from benchfleet_shared.v1.jobs_pb2 import Failure, Progress, Step

Clock = Callable[[], float]
"""Gives seconds, as `time.monotonic` does."""

_MAX_WAIT_FOR_UPLOAD_SECONDS = 0.25


@dataclass(frozen=True)
class AttemptLimits:
    """How much time, log and disk an attempt may use."""

    timeout_seconds: float
    deadline: float
    """When the timeout ends, on the clock."""
    log_bytes: int
    disk: Path
    min_free_bytes: int


class Reporter:
    """The one way in which a worker's parts write events. It masks secrets in all of them."""

    def __init__(
        self,
        write: Callable[[AttemptEvent], None],
        daemon: DaemonLink,
        limits: AttemptLimits,
        secrets: Iterable[str] = (),
        clock: Clock = time.monotonic,
    ) -> None:
        self._write = write
        self._clock = clock
        self.daemon = daemon
        self.limits = limits
        self.masker = Masker(secrets)
        self.log = CappedLog(
            limits.log_bytes, lambda data: write(AttemptEvent(log=data)), self.masker.mask
        )
        self.progress = Progress()
        self.caveats: list[str] = []
        self._flushed_progress = Progress()
        self._flushed_at = -math.inf
        self._first_flush_at = clock() + FIRST_UPLOAD_DELAY_SECONDS
        self._flush_is_deferred = False

    def record(self, event: AttemptEvent) -> None:
        self.masker.scrub(event)
        self._write(event)

    def start_step(self, step: Step.ValueType, side: Side | None, title: str) -> None:
        self.progress = Progress(step=step, side=enum_number(side, samples_pb2.Side))
        self.log.note(title)
        self.flush()

    def caveat(self, sentence: str) -> None:
        """Add a sentence to the report, once."""
        if sentence not in self.caveats:
            self.caveats.append(sentence)
            self.log.note(sentence)

    def failure(self, message: str, output: str) -> Failure:
        """Log a failure, and describe it with the current step and side."""
        # A worker cannot tell a cancelled run from a stopped agent. The run's report can.
        self.log.note("Stopped on request." if message == STOPPED else f"Failed: {message}")
        return Failure(
            step=self.progress.step, side=self.progress.side, message=message, output=output
        )

    def raise_if_cancelled(self) -> None:
        """Raise if the job is cancelled, past its timeout or out of disk.

        Code that waits calls this several times a second.
        """
        if self.daemon.is_closed():
            raise InterruptedAttemptError(STOPPED)
        if self._clock() >= self.limits.deadline:
            limit = format_duration(self.limits.timeout_seconds)
            raise TimedOutError(
                f"the job passed its timeout of {limit}; raise `timeout` in the suite"
            )
        if shutil.disk_usage(self.limits.disk).free < self.limits.min_free_bytes:
            raise InterruptedAttemptError("the agent's disk filled up; free some space there")
        if self._flush_is_deferred:
            self.flush()

    def flush(self, *, every_seconds: float = 0, wait: bool = False) -> None:
        """Ask the daemon to upload what is new, unless it was asked within `every_seconds`.

        With `wait`, give the upload a moment to finish, so that it does not overlap a measurement.
        """
        self._flush_is_deferred = self._clock() < self._first_flush_at
        if self._flush_is_deferred or self._clock() - self._flushed_at < every_seconds:
            return
        self.log.flush()
        if self.progress != self._flushed_progress:
            self._flushed_progress.CopyFrom(self.progress)
            self.record(AttemptEvent(progress=self.progress))
        if wait:
            self.raise_if_cancelled()  # Also discards the answers to earlier requests.
        self.daemon.request_upload()
        if wait:
            self.daemon.wait_for_upload(_MAX_WAIT_FOR_UPLOAD_SECONDS)
        self._flushed_at = self._clock()
