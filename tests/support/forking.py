"""Starts the three programs by forking a process that has imported them.

Each is a real process that runs its real `main`. The tests start over a thousand, and importing would
take a third of their time.
"""

import contextlib
import gc
import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import traceback
from importlib import import_module
from pathlib import Path

from benchctl.commands import COMMANDS
from benchfleet_shared.runtime.cli import GRPC_ENVIRONMENT
from tests.support import waiting

_MAINS = {
    "benchctl": "benchctl.main",
    "benchfleet-agent": "benchfleet_agent.main",
    "benchfleet-coordinator": "benchfleet_coordinator.main",
}
_LOADED_LATER = [
    *(f"benchctl.commands.{module}" for module, _ in COMMANDS.values()),
    "benchctl.output.listings",
    "benchctl.local.comparison",
    "benchfleet_agent.daemon.service",
    "benchfleet_coordinator.forges.bridge",
    "benchfleet_coordinator.forges.github.forge",
    "benchfleet_coordinator.server",
    "benchfleet_coordinator.store.postgres_listener",
    "benchfleet_coordinator.web.routes",
    "benchfleet_coordinator.web.serving",
    "benchfleet_shared.stats.comparison",
]


class Forker:
    def __init__(self):
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            env = os.environ | GRPC_ENVIRONMENT | {"OPENBLAS_NUM_THREADS": "1"}
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__],
                stdin=theirs,
                env=env,
                cwd=Path(__file__).parents[2],
            )

    def start(self, program, arguments, env, cwd, streams):
        """`streams` are the descriptors of its stdin, stdout and stderr."""
        fate, theirs = os.pipe()
        request = json.dumps([program, arguments, env, str(cwd or os.getcwd())])  # noqa: PTH109
        socket.send_fds(self._socket, [request.encode()], [*streams, theirs])
        os.close(theirs)
        return Forked(fate)

    def close(self):
        self._socket.close()
        self._process.wait(waiting.limit_seconds)


class Forked:
    """As much of a Popen as the tests use."""

    def __init__(self, fate):
        self._fate = os.fdopen(fate, "rb", buffering=0)
        self._lock = threading.Lock()
        if not select.select([self._fate], [], [], waiting.limit_seconds)[0]:
            raise waiting.DeadlineError("the tests' fork server to start a program")
        self.pid = int(self._fate.readline())
        self.returncode = None

    def poll(self, timeout=0):
        with self._lock:
            if self.returncode is None and select.select([self._fate], [], [], timeout)[0]:
                with self._fate:
                    self.returncode = int(self._fate.readline())
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _serve():
    for name in (*_MAINS.values(), *_LOADED_LATER):
        import_module(name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, _reap)
    tests = socket.socket(fileno=os.dup(0))
    while True:
        request, descriptors, _, _ = socket.recv_fds(tests, 1 << 20, 4)
        if not request:
            return
        if os.fork() == 0:
            tests.close()
            _watch(json.loads(request), *descriptors)
        for descriptor in descriptors:
            os.close(descriptor)


def _reap(*_):
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _watch(request, stdin, stdout, stderr, fate):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    pid = os.fork()
    for standard, descriptor in enumerate((stdin, stdout, stderr)):
        if pid == 0:
            os.dup2(descriptor, standard)
        os.close(descriptor)
    if pid == 0:
        os.close(fate)
        os._exit(_run(*request))
    with contextlib.suppress(BrokenPipeError):
        os.write(fate, b"%d\n" % pid)
        os.write(fate, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    os._exit(0)


def _run(program, arguments, env, cwd):
    sys.argv = [program, *arguments]
    sys.modules["__main__"].__package__ = None  # Or the program would call itself `python -m ...`.
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    # The inherited object remembers whether the old descriptor could seek, and the new may not.
    sys.stdout = sys.__stdout__ = open(1, "w", encoding=sys.stdout.encoding, closefd=False)  # noqa: SIM115
    try:
        import_module(_MAINS[program]).main()
    except SystemExit as ending:
        return ending.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


if __name__ == "__main__":
    _serve()
