"""Runs commands to their end, carrying their output to the log."""

import os
import select
import signal
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from benchfleet_agent.errors import TimedOutError
from benchfleet_agent.executors.contract import Command, Executor, RunningCommand, Usage
from benchfleet_agent.executors.pipes import PIPE_BYTES
from benchfleet_agent.worker.reporting.log import StreamTail
from benchfleet_agent.worker.reporting.masking import MaskedStream
from benchfleet_agent.worker.reporting.reporter import FROM_AGENT, Reporter
from benchfleet_shared.readers import MAX_BYTES

_FLOOD_BYTES = 32 << 10
# After a little output we look away this long, or each line printed would wake us mid-measurement.
_NAP_SECONDS = 0.02
_IDLE_SECONDS = 0.5


class Monitor(Protocol):
    period_seconds: float

    def poll(self, parent_pid: int) -> None: ...


@dataclass
class CommandOutput:
    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)
    """Kept only on request, and to one byte past what a reader accepts."""
    tail: StreamTail = field(default_factory=lambda: StreamTail(16 << 10))
    """Of both together."""


@dataclass(frozen=True)
class CommandResult:
    usage: Usage
    output: CommandOutput

    @property
    def exit_description(self) -> str:
        code = self.usage.exit_code
        if code >= 0:
            return f"exited with {code}"
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"


class CommandRunner:
    def __init__(self, executor: Executor, reporter: Reporter) -> None:
        self.executor = executor
        self._reporter = reporter
        self._masked: dict[int, MaskedStream] = {}

    def run(
        self,
        commands: Sequence[Command],
        *,
        flush_every_seconds: float,
        keep_output: bool = False,
        monitors: Sequence[Monitor] = (),
    ) -> list[CommandResult]:
        """Start all the commands at once, and return when all have ended."""
        started = [(self.executor.start(command), CommandOutput()) for command in commands]
        waiting = {running.done: running for running, _ in started}
        pipes = [pipe for running, _ in started for pipe in (running.stdout, running.stderr)]
        # A stream each, or what goes to one could split a secret on the other.
        self._masked = {pipe: self._reporter.masker.stream() for pipe in pipes}
        usages: dict[int, Usage] = {}
        flush_at = time.monotonic() + flush_every_seconds
        period = min((each.period_seconds for each in monitors), default=_IDLE_SECONDS)
        moved = 0
        while waiting:
            napping = 0 < moved < _FLOOD_BYTES
            timeout = min(_NAP_SECONDS if napping else _IDLE_SECONDS, period)
            ready = select.select(
                [FROM_AGENT, *waiting, *([] if napping else pipes)], [], [], timeout
            )[0]
            for done in waiting.keys() & ready:
                usages[done] = waiting.pop(done).finish()
            moved = sum(
                self._drain(running, output, keep_output, running.done in usages)
                for running, output in started
            )
            if not waiting:
                break
            for monitor in monitors:
                monitor.poll(started[0][0].parent_pid)
            self._check_in(started[0][1])
            if time.monotonic() >= flush_at:
                self._reporter.flush()
                flush_at = time.monotonic() + flush_every_seconds
        if any(usage.left_processes for usage in usages.values()):
            self._reporter.caveat(
                "A command left processes running; they were stopped when it ended."
            )
        return [CommandResult(usages[running.done], output) for running, output in started]

    def _check_in(self, output: CommandOutput) -> None:
        try:
            self._reporter.raise_if_cancelled()
        except TimedOutError as error:
            raise TimedOutError(str(error), output.tail.read()) from None

    def _drain(
        self, running: RunningCommand, output: CommandOutput, keep: bool, ended: bool
    ) -> int:
        """One read takes all that a pipe can hold."""
        moved = 0
        for pipe, kept in ((running.stdout, output.stdout), (running.stderr, output.stderr)):
            try:
                data = os.read(pipe, PIPE_BYTES)
            except BlockingIOError:
                data = b""
            moved += len(data)
            masked = self._masked[pipe].feed(data, last=ended)
            self._reporter.log.write(masked)
            output.tail.write(masked)
            if keep:
                kept += data[: MAX_BYTES + 1 - len(kept)]
        return moved
