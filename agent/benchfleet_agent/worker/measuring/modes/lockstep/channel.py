"""The agent's end of the lockstep protocol, which docs/lockstep.md describes."""

import os
import select
import time
from pathlib import Path
from typing import NamedTuple

from benchfleet_shared.model.samples import Side

_MAX_LINE_BYTES = 4096
_EXITED = "exited"


class Announcement(NamedTuple):
    """A benchmark that is set up, and waits for its first slice."""

    name: str
    total_calls: int | None = None
    """Set if the benchmark must be called exactly this often."""


class Slice(NamedTuple):
    """One side's uninterrupted calls of a benchmark."""

    calls: int
    seconds: float
    """The calls' time, as the program measured it."""
    elapsed: float
    """The time that the agent waited, which includes any set-up between the calls."""
    serial: bool
    """All the work was done on one thread, without waiting."""

    @property
    def per_call(self) -> float:
        return self.seconds / self.calls


class SliceFailedError(Exception):
    """The error of a benchmark that raised, or whose process died. The round can go on."""


class ProtocolError(Exception):
    """The error of a side that hangs or breaks the protocol. The round cannot go on."""


class Channel:
    """A pair of named pipes to one side. Named pipes also reach into sandboxes and containers."""

    def __init__(self, side: Side, folder: Path, timeout_seconds: float) -> None:
        self.side = side
        self.parent_pid = 0
        """All the side's processes descend from this one."""
        self._timeout_seconds = timeout_seconds
        folder.mkdir(exist_ok=True)  # A build that an older agent kept has none.
        self._from_side = _new_pipe(folder / "to-agent")
        self._to_side = _new_pipe(folder / "from-agent")
        self._exit_read, self._exit_write = os.pipe()
        self._received = b""
        self._is_abandoned = False

    def close(self) -> None:
        for descriptor in (self._from_side, self._to_side, self._exit_read, self._exit_write):
            os.close(descriptor)

    def note_exit(self) -> None:
        """Tell whoever waits on this channel that the side's command has ended."""
        os.write(self._exit_write, b".")

    def abandon(self) -> None:
        """From now on, act as if the command had ended, even if it still writes."""
        self._is_abandoned = True
        self.note_exit()

    def next_benchmark(self) -> Announcement | None:
        """Wait for the side to reach a benchmark. None means that its command has ended."""
        match self._read_line().split(" ", 1):
            case ["ready", name]:
                return Announcement(name)
            case ["exactly", rest]:
                calls, _, name = rest.partition(" ")
                if calls.isdecimal() and 0 < int(calls) < 10**9 and name:
                    return Announcement(name, int(calls))
            case [word] if word == _EXITED:
                return None
        raise self._unexpected("`ready NAME`")

    def run(self, calls: int, cpu: int | None = None) -> Slice:
        started = time.perf_counter()
        self._write(f"run {calls}" if cpu is None else f"run {calls} {cpu}")
        line = self._read_line()
        elapsed = time.perf_counter() - started
        match line.split():
            case ["took", text, *flags] if (seconds := _positive(text)) is not None:
                return Slice(calls, seconds, elapsed, "serial" in flags)
            case ["failed"]:
                raise SliceFailedError(self.side)
            case [word, *_] if word in ("ready", "exactly", _EXITED):
                # The benchmark's process has died, and the harness may have gone on to the next.
                self._received = f"{line}\n".encode() + self._received
                raise SliceFailedError(self.side)
        raise self._unexpected("`took SECONDS`, with a number above zero")

    def finish(self, seconds_per_call: float) -> None:
        self._write(f"done {seconds_per_call!r}")

    def _write(self, line: str) -> None:
        try:
            os.write(self._to_side, f"{line}\n".encode())
        except BlockingIOError as error:
            raise ProtocolError(f"{self.side} does not read the agent's lines") from error

    def _read_line(self) -> str:
        watched = [self._from_side, self._exit_read]
        if self._is_abandoned:
            return _EXITED
        while b"\n" not in self._received[:_MAX_LINE_BYTES]:
            if len(self._received) >= _MAX_LINE_BYTES:
                raise ProtocolError(f"{self.side} sent a line of over {_MAX_LINE_BYTES:,} bytes")
            ready = select.select(watched, [], [], self._timeout_seconds)[0]
            if not ready:
                raise ProtocolError(f"{self.side} did not answer for {self._timeout_seconds:.0f} s")
            if self._from_side not in ready:
                return _EXITED
            self._received += os.read(self._from_side, _MAX_LINE_BYTES)
        line, _, self._received = self._received.partition(b"\n")
        return line.decode(errors="replace")

    def _unexpected(self, expected: str) -> ProtocolError:
        return ProtocolError(f"{self.side} sent a line that is not {expected}")


def _new_pipe(path: Path) -> int:
    path.unlink(missing_ok=True)
    os.mkfifo(path)
    path.chmod(0o666)  # A container's commands may run as another user.
    # Holding both ends means that a side may open and close its end for each benchmark.
    return os.open(path, os.O_RDWR | os.O_NONBLOCK)


def _positive(text: str) -> float | None:
    try:
        return float(text) if 1e-12 < float(text) < 1e6 else None
    except ValueError:
        return None
