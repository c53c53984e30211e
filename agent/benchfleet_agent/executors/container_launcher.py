"""The worker's end of the named pipes to `launcher.bash`, a container's first process."""

import contextlib
import os
import select
import shutil
from pathlib import Path

import psutil

from benchfleet_agent.executors.contract import Command, Usage
from benchfleet_agent.executors.launcher import cpu_seconds_so_far
from benchfleet_agent.executors.launcher_client import KILLED
from benchfleet_agent.executors.pipes import widen
from benchfleet_shared.errors import BenchfleetError

SCRIPT = "launcher.bash"
_PIPES = ("requests", "replies", "gate", "stdout", "stderr")
_THEIR_STDOUT, _THEIR_STDERR = "6", "7"
_TIMEOUT_SECONDS = 60


class ContainerLauncher:
    """A container's launcher, and the command that it is running.

    It is reached through named pipes. The engine's own streams would use CPU time during a round,
    and would lag behind the command's end.
    """

    def __init__(self, folder: Path) -> None:
        """`folder` is for the container to mount."""
        self._folder = folder
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for name in (SCRIPT, "gate.bash"):
            shutil.copy(Path(__file__).with_name(name), folder)
        for name in _PIPES:
            os.mkfifo(folder / name)
        for path in (folder, *folder.iterdir()):
            path.chmod(0o666 if path.is_fifo() else 0o755)
        self._requests, self.stdout, self.stderr = (
            os.open(folder / name, os.O_RDWR) for name in ("requests", "stdout", "stderr")
        )
        self.done = os.open(folder / "replies", os.O_RDONLY | os.O_NONBLOCK)
        for descriptor in (self._requests, self.stdout, self.stderr):
            widen(descriptor)
        self.parent_pid = 0
        self.busy = False
        self._start_up_cpu = 0.0

    def attach(self, pid: int) -> None:
        """Connect to the started container. `pid` is the host's id of its first process."""
        self._receive()
        self.parent_pid = pid
        for name in _PIPES:
            (self._folder / name).unlink()
        # Both sides' commands are forked from one core, or each side would keep to one of its own.
        _pin(pid, {min(os.sched_getaffinity(0))})

    def start(self, command: Command) -> None:
        self.busy = True
        stderr = _THEIR_STDOUT if command.merge_output else _THEIR_STDERR
        variables = (f"{name}={value}" for name, value in command.env.items())
        self._send(
            command.dirs.job_path(command.dirs.checkout), stderr, command.script, *variables, ""
        )
        self._receive()
        self._start_up_cpu = 0.0
        with contextlib.suppress(psutil.Error):
            for at_gate in psutil.Process(self.parent_pid).children():
                _pin(at_gate.pid, os.sched_getaffinity(0) if command.cpu is None else {command.cpu})
                self._start_up_cpu = cpu_seconds_so_far(at_gate.pid)
        self._send("")

    def finish(self) -> Usage:
        reply = self._receive()
        while reply.count(b"\n") < 2 and len(reply) < 4096:
            reply += self._receive()
        self.busy = False
        return read_usage(reply, self._start_up_cpu)

    def close(self) -> None:
        """Close the pipes, which ends an idle launcher."""
        for descriptor in (self._requests, self.stdout, self.stderr, self.done):
            os.close(descriptor)

    def _send(self, *fields: str) -> None:
        data = memoryview(b"".join(os.fsencode(each) + b"\0" for each in fields))
        while data:
            if not select.select([], [self._requests], [], _TIMEOUT_SECONDS)[1]:
                raise BenchfleetError(KILLED)
            data = data[os.write(self._requests, data) :]

    def _receive(self) -> bytes:
        ready = select.select([self.done], [], [], _TIMEOUT_SECONDS)[0]
        if not (data := os.read(self.done, 4096) if ready else b""):
            raise BenchfleetError("the container has stopped answering; see the engine's log")
        return data


def read_usage(reply: bytes, start_up_cpu: float) -> Usage:
    """Parse the launcher's reply. Before version 5, bash gives only the milliseconds of `time`."""
    try:
        wall, user, system, code, left, *clock = map(float, reply.replace(b",", b".").split())
        return Usage(
            exit_code=int(code),
            wall_seconds=max(clock[1] - clock[0] if clock else wall, 1e-6),
            cpu_seconds=max(user + system - start_up_cpu, 1e-6),
            left_processes=bool(left),
        )
    except (ValueError, IndexError, OverflowError) as error:
        raise BenchfleetError("the container's bash gave no times; use bash 4 or newer") from error


def _pin(pid: int, cpus: set[int]) -> None:
    with contextlib.suppress(OSError):  # Another user's process is not ours to move.
        os.sched_setaffinity(pid, cpus)
