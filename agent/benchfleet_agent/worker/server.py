"""The fork server: a process that imports the worker's code once, and forks workers.

Its stdin is a socket. To ask for a worker, the daemon sends on it a byte and another socket, and is
answered with two lines: the worker's process id and, when the attempt has ended, an exit code.

A new worker and launcher cost more than a trivial job does. So after a short attempt, the worker
waits a moment for another, and answers the daemon in the server's place.
"""

import contextlib
import gc
import os
import select
import socket
import threading
import time
import traceback
from pathlib import Path
from typing import NoReturn

from benchfleet_agent.executors.launcher import adopt_orphans
from benchfleet_agent.executors.process import SpareLauncher
from benchfleet_agent.memory import release_idle_memory
from benchfleet_agent.spool import SpoolWriter
from benchfleet_agent.worker.attempt import run_attempt
from benchfleet_agent.worker.reporting.daemon_link import DaemonLink
from benchfleet_agent.worker.reporting.reporter import AttemptLimits, Reporter
from benchfleet_agent.worker_request import WorkerRequest
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import Sample
from benchfleet_shared.rpc.convert import from_message, to_message
from benchfleet_shared.text.sanitize import one_line
from benchfleet_shared.v1 import jobs_pb2, samples_pb2
from benchfleet_shared.v1.agent_pb2 import AttemptEvent

_STDIN = 0
SHORT_SECONDS = 1
IDLE_SECONDS = 0.5
_EXIT_WHILE_IDLE = 75
"""The exit code of a worker that waited for another attempt, and got none."""


def serve() -> None:
    _fill_caches()
    gc.freeze()  # Otherwise a worker's first garbage collection would copy every page.
    release_idle_memory()
    daemon = socket.socket(fileno=os.dup(_STDIN))
    with Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), _STDIN)
    while (link := _next_link(daemon)) is not None:
        pid = os.fork()
        if pid == 0:
            _become_worker(daemon, link)
        os.close(link)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if code == _EXIT_WHILE_IDLE:
            continue
        _answer(daemon, code)
        if code:  # If it was killed between attempts, that line would be the next one's answer.
            return


def _next_link(daemon: socket.socket) -> int | None:
    """The socket of the next attempt, or None if the daemon has gone."""
    with contextlib.suppress(ConnectionError):
        return next(iter(socket.recv_fds(daemon, 1, 1)[1]), None)
    return None


def _answer(daemon: socket.socket, number: int) -> None:
    with contextlib.suppress(ConnectionError):
        daemon.sendall(b"%d\n" % number)


def _fill_caches() -> None:
    """Build the converters and regular expressions that each worker would otherwise build again."""
    to_message(from_message(samples_pb2.Sample(), Sample), samples_pb2.Sample)
    from_message(jobs_pb2.Plan(), Plan)
    one_line("")


def _become_worker(daemon: socket.socket, link: int) -> NoReturn:
    code = 1
    try:
        adopt_orphans()
        with contextlib.closing(SpareLauncher()) as spare:
            code = _run_attempts(daemon, link, spare)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


def _run_attempts(daemon: socket.socket, link: int | None, spare: SpareLauncher) -> int:
    """Run one attempt, and more while short ones follow each other. Returns the exit code."""
    while link is not None:
        _answer(daemon, os.getpid())
        started = time.monotonic()
        # Closed here, since a thread inside a hung driver keeps the process from ending.
        with os.fdopen(link, "rb") as stream:
            try:
                request = WorkerRequest.read(stream)
            except EOFError:
                return 0
            _work(request, DaemonLink(link), spare)
        is_short = time.monotonic() - started < SHORT_SECONDS
        if not (is_short and threading.active_count() == 1 and spare.is_only_child()):
            return 0
        _answer(daemon, 0)
        is_asked = select.select([daemon], [], [], IDLE_SECONDS)[0]
        link = _next_link(daemon) if is_asked else None
    return _EXIT_WHILE_IDLE


def _work(request: WorkerRequest, daemon: DaemonLink, spare: SpareLauncher) -> None:
    assignment = request.assignment
    limits = AttemptLimits(
        timeout_seconds=assignment.plan.timeout_seconds,
        deadline=request.deadline,
        log_bytes=assignment.log_limit_bytes,
        disk=request.data_dir.root,
        # A job may use part of the agent's reserve. The rest is for reporting why it stopped.
        min_free_bytes=request.job_settings.min_free_bytes // 4,
    )
    path = request.data_dir.spools / assignment.attempt_id
    with contextlib.closing(SpoolWriter(path, fragments=assignment.accepts_fragments)) as spool:
        reporter = Reporter(spool.append, daemon, limits, assignment.secrets.values())
        outcome = run_attempt(request, reporter, spare)
        # Last: the coordinator may hand out the next job at once, and clean-up would disturb it.
        reporter.record(AttemptEvent(outcome=outcome))
