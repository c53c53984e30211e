"""Runs commands to their end, and copies their output to the log."""

import os
import select
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from benchfleet_agent.errors import TimedOutError
from benchfleet_agent.executors.contract import Command, Executor, RunningCommand, Usage
from benchfleet_agent.executors.pipes import PIPE_BYTES
from benchfleet_agent.worker.reporting.first_error import FirstError
from benchfleet_agent.worker.reporting.log import StreamTail
from benchfleet_agent.worker.reporting.masking import MaskedStream
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_shared.readers import MAX_BYTES

_HEAVY_OUTPUT_BYTES = 32 << 10
# After a little output the pipes are ignored this long. Otherwise every line that a benchmark
# prints would wake this process in the middle of a measurement.
_PAUSE_SECONDS = 0.02
_IDLE_SECONDS = 0.5


class Monitor(Protocol):
    """Something that is polled while a command runs."""

    period_seconds: float

    def poll(self, parent_pids: Sequence[int]) -> None:
        """Take a reading. All the commands' processes descend from `parent_pids`."""


class Listener(Protocol):
    """Something that talks to commands while they run, and must know when they start and end."""

    def on_start(self, parent_pids: Sequence[int]) -> None: ...

    def on_exit(self, index: int) -> None: ...


@dataclass
class CommandOutput:
    """What a command printed."""

    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)
    """These two are kept only on request, and up to one byte more than a reader accepts."""
    tail: StreamTail = field(default_factory=lambda: StreamTail(16 << 10))
    """The end of both streams together, with secrets masked."""
    first_error: FirstError | None = None

    def excerpt(self) -> str:
        """The lines to show beside the command's failure."""
        return (self.first_error or FirstError()).with_end(self.tail.read())


@dataclass(frozen=True)
class CommandResult:
    """A command that has ended."""

    usage: Usage
    output: CommandOutput

    @property
    def exit_description(self) -> str:
        code = self.usage.exit_code
        if code >= 0:
            return f"exited with {code}"
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"


class CommandRunner:
    """The runner of a job's commands in one executor. It checks for a cancel while it waits."""

    def __init__(
        self, executor: Executor, reporter: Reporter, check: Callable[[], None] = lambda: None
    ) -> None:
        """`check` is called whenever commands have ended, and raises if they must not count."""
        self._check = check
        self.executor = executor
        self._reporter = reporter
        self._masked: dict[int, MaskedStream] = {}

    @property
    def can_pin(self) -> bool:
        return self.executor.can_pin

    def run(
        self,
        commands: Sequence[Command],
        *,
        flush_every_seconds: float,
        keep_output: bool = False,
        find_first_error: bool = False,
        monitors: Sequence[Monitor] = (),
        listener: Listener | None = None,
    ) -> list[CommandResult]:
        """Start all the commands at once, and return when all have ended."""
        outputs = (
            CommandOutput(first_error=FirstError() if find_first_error else None) for _ in commands
        )
        started = list(zip(map(self.executor.start, commands), outputs, strict=True))
        first_output = started[0][1]
        parent_pids = [running.parent_pid for running, _ in started]
        if listener:
            listener.on_start(parent_pids)
        waiting = {running.done: running for running, _ in started}
        pipes = [pipe for running, _ in started for pipe in (running.stdout, running.stderr)]
        # One for each pipe, or output on stderr could split a secret on stdout and hide it.
        self._masked = {pipe: self._reporter.masker.stream() for pipe in pipes}
        usages: dict[int, Usage] = {}
        flush_at = time.monotonic() + flush_every_seconds
        period = min((each.period_seconds for each in monitors), default=_IDLE_SECONDS)
        bytes_read = 0
        while waiting:
            watched = [self._reporter.daemon.descriptor, *waiting]
            if 0 < bytes_read < _HEAVY_OUTPUT_BYTES:
                ready = select.select(watched, [], [], min(_PAUSE_SECONDS, period))[0]
            else:
                ready = select.select(watched + pipes, [], [], min(_IDLE_SECONDS, period))[0]
            for done in waiting.keys() & ready:
                usages[done] = waiting.pop(done).finish()
                if listener:
                    listener.on_exit([running.done for running, _ in started].index(done))
            bytes_read = sum(
                self._drain(running, output, keep_output, running.done in usages)
                for running, output in started
            )
            if not waiting:
                break
            for monitor in monitors:
                monitor.poll(parent_pids)
            self._raise_if_cancelled(first_output)
            if time.monotonic() >= flush_at:
                self._reporter.flush()
                flush_at = time.monotonic() + flush_every_seconds
        self._check()
        # A listener may have stopped the commands itself, one process after another.
        if not listener and any(usage.left_processes for usage in usages.values()):
            self._reporter.caveat(
                "A command left processes running; they were stopped when it ended."
            )
        return [CommandResult(usages[running.done], output) for running, output in started]

    def _raise_if_cancelled(self, output: CommandOutput) -> None:
        try:
            self._reporter.raise_if_cancelled()
        except TimedOutError as error:
            raise TimedOutError(str(error), output.tail.read()) from None

    def _drain(
        self, running: RunningCommand, output: CommandOutput, keep: bool, ended: bool
    ) -> int:
        """Empty both pipes, and return how many bytes they held."""
        total = 0
        for pipe, kept in ((running.stdout, output.stdout), (running.stderr, output.stderr)):
            try:
                data = os.read(pipe, PIPE_BYTES)
            except BlockingIOError:
                data = b""
            total += len(data)
            masked = self._masked[pipe].feed(data, last=ended)
            self._reporter.log.write(masked)
            output.tail.write(masked)
            if keep:
                kept += data[: MAX_BYTES + 1 - len(kept)]
            if output.first_error:
                output.first_error.write(masked)
        return total
