"""Runs commands as plain processes of the agent's user. It isolates nothing."""

import contextlib
import fcntl
import marshal
import os
import shutil
import socket
import subprocess
import sys

from benchfleet_agent.executors import launcher
from benchfleet_agent.executors.contract import Command, Running, Usage
from benchfleet_agent.processes import stop_descendants
from benchfleet_shared.errors import BenchfleetError

PIPE_BYTES = 1 << 20
_LEFTOVER_GRACE_SECONDS = 1


class _Launcher:
    def __init__(self) -> None:
        self._control, theirs = socket.socketpair()
        (self.stdout, stdout), (self.stderr, stderr) = _pipe(), _pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", launcher.__file__, str(theirs.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            pass_fds=[theirs.fileno()],
        )
        theirs.close()
        os.close(stdout)
        os.close(stderr)
        self.done = self._control.fileno()
        self.parent_pid = self._process.pid
        self.busy = False
        self._bash = shutil.which("bash") or "/bin/bash"

    def start(self, command: Command) -> None:
        self.busy = True
        directory, env = str(command.directory), dict(command.env)
        request = self._bash, command.script, directory, env, command.merge_output, command.cpu
        self._control.sendall(marshal.dumps(request))

    def finish(self) -> Usage:
        reply = self._control.recv(4096)
        if not reply:
            raise BenchfleetError("the process that times commands was killed; see who ended it")
        usage = Usage(**marshal.loads(reply))
        if usage.left_processes:
            stop_descendants(self.parent_pid, _LEFTOVER_GRACE_SECONDS)
        self.busy = False
        return usage

    def close(self) -> None:
        self._control.close()
        self._process.kill()
        self._process.wait()
        os.close(self.stdout)
        os.close(self.stderr)


def _pipe() -> tuple[int, int]:
    """A large one, so that a command can print without waiting for us."""
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    with contextlib.suppress(AttributeError, OSError):
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    return reading, writing


class ProcessExecutor:
    """Launchers belong to no side: one on a slower core would bias its side in every round."""

    def __init__(self) -> None:
        self._launchers = [_Launcher()]

    def start(self, command: Command) -> Running:
        if all(each.busy for each in self._launchers):
            self._launchers.append(_Launcher())
        free = next(each for each in self._launchers if not each.busy)
        free.start(command)
        return free

    def close(self) -> None:
        for each in self._launchers:
            each.close()
