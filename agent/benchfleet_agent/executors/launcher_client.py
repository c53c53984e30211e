"""The worker's end of the socket to `launcher.py`."""

import contextlib
import marshal
import os
import select
import shutil
import signal
import socket
import struct
import subprocess
from collections.abc import Mapping, Sequence

import psutil

from benchfleet_agent.executors.contract import Command, Usage
from benchfleet_agent.executors.launcher import REPLY
from benchfleet_agent.executors.pipes import widen
from benchfleet_agent.processes import stop_descendants
from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.text.sanitize import last_lines

LEFTOVER_GRACE_SECONDS = 1
KILLED = "the process that times commands was killed; find out what killed it"


class LauncherClient:
    """A launcher process, and the command that it is running."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        """`argv` runs launcher.py, directly or as its one child."""
        self._control, theirs = socket.socketpair()
        # We keep the writing ends too, so that neither pipe ever reads as ended.
        (self.stdout, stdout), (self.stderr, stderr) = os.pipe(), os.pipe()
        self._descriptors = [self.stdout, stdout, self.stderr, stderr]
        widen(self.stdout)
        widen(self.stderr)
        with theirs:
            self._process = subprocess.Popen(
                [*argv, str(theirs.fileno())],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                pass_fds=[theirs.fileno()],
            )
        self.done = self._control.fileno()
        self.parent_pid = self._process.pid
        self.busy = False
        self._is_up = False
        self._had_leftovers = False

    def start(self, command: Command) -> None:
        self._wait_until_up()
        self.busy = True
        dirs = command.dirs
        bash = shutil.which("bash", path=os.defpath if dirs.isolated else None) or "/bin/bash"
        place = bash, command.script, dirs.job_path(dirs.checkout), dict(command.env)
        options = command.merge_output, command.cpu, command.address_seed
        self._control.sendall(marshal.dumps((*place, *options)))

    def finish(self) -> Usage:
        try:
            usage = Usage(*struct.unpack(REPLY, self._control.recv(4096)))
        except struct.error as error:
            raise BenchfleetError(KILLED) from error
        if usage.left_processes:
            self._had_leftovers = True
            stop_descendants(self.parent_pid, LEFTOVER_GRACE_SECONDS)
        self.busy = False
        return usage

    def is_reusable(self) -> bool:
        """Whether it is alive, and holds no process or output of an earlier command."""
        if self.busy or self._had_leftovers or not self._is_up:
            return False
        return not select.select([self.done, self.stdout, self.stderr], [], [], 0)[0]

    def end(self) -> None:
        """Stop the launcher. Its output can still be read."""
        if self._process.poll() is not None:
            return
        if self.busy:
            stop_descendants(self.parent_pid)
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.parent_pid, signal.SIGKILL)
        self._process.wait()

    def close(self) -> None:
        self.end()
        self._control.close()
        for descriptor in self._descriptors:
            os.close(descriptor)

    def _wait_until_up(self) -> None:
        if self._is_up:
            return
        pid = self._control.recv(32)
        if not pid:
            cause = b""
            with contextlib.suppress(BlockingIOError):
                cause = os.read(self.stderr, 4096)
            raise BenchfleetError(last_lines(cause, count=1) or KILLED)
        self._is_up = True
        if int(pid) != self._process.pid:
            self.parent_pid = psutil.Process(self._process.pid).children()[0].pid
