"""Starts the three programs by forking a process that has imported them.

Each is a real process that runs its real `main`. The tests start over a thousand, and importing would
take a third of their time.
"""

import contextlib
import gc
import json
import os
import pkgutil
import re
import select
import signal
import socket
import subprocess
import sys
import threading
import traceback
from importlib import import_module
from pathlib import Path

from sqlalchemy.orm import configure_mappers

from benchfleet_shared.runtime.cli import GRPC_ENVIRONMENT
from tests.support import waiting

_MAINS = {
    "benchctl": "benchctl.main",
    "benchfleet-agent": "benchfleet_agent.main",
    "benchfleet-coordinator": "benchfleet_coordinator.main",
}
_PRELOADED_PACKAGES = ["benchctl", "benchfleet_coordinator", "benchfleet_shared"]
# These start a thread, need a harness or a migration around them, or read variables as they load.
_NOT_PRELOADED = re.compile(r"\.(charts\.worker|harnesses\.hooks\.|migrations|publishing\.hub)")
_PRELOADED_MODULES = [
    "benchfleet_agent.daemon.service",
    "charset_normalizer",
    "jwt",
    "scipy.special",
    "sqlalchemy.dialects.sqlite",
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
    for name in (*_MAINS.values(), *_PRELOADED_MODULES):
        import_module(name)
    for package in map(import_module, _PRELOADED_PACKAGES):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not _NOT_PRELOADED.search(module.name):
                import_module(module.name)
    configure_mappers()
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


class _ForkingPopen(subprocess.Popen):
    """Forks benchctl's first private coordinator without an exec, which saves it the imports."""

    # gRPC starts threads once it has a coordinator to talk to, and then a fork is not safe.
    has_started_one = False

    def __init__(self, args, **options):
        def become_coordinator():
            os.closerange(3, 1024)  # Popen returns when its pipe to this process closes.
            os._exit(_run("benchfleet-coordinator", args[4:], options["env"], options["cwd"]))

        if "benchfleet_coordinator.main" in args and not _ForkingPopen.has_started_one:
            _ForkingPopen.has_started_one = True
            options["preexec_fn"] = become_coordinator
        super().__init__(args, **options)


def _run(program, arguments, env, cwd):
    sys.argv = [program, *arguments]
    sys.modules["__main__"].__package__ = None  # Or the program would call itself `python -m ...`.
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    # The inherited object remembers whether the old descriptor could seek, and the new may not.
    sys.stdout = sys.__stdout__ = open(1, "w", encoding=sys.stdout.encoding, closefd=False)  # noqa: SIM115
    if program == "benchctl":
        subprocess.Popen = _ForkingPopen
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
