"""The fork server: a process that imports the worker's code once, and forks a worker per attempt.

To ask for a worker, the daemon sends a byte and a socket on the server's stdin. The server answers
on stdout with two lines: the worker's process id and, when it has ended, its exit code.
"""

import contextlib
import gc
import os
import socket
import sys
import threading
import traceback
from typing import NoReturn

from benchfleet_agent.executors.launcher import adopt_orphans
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

_STDIN, _STDOUT = 0, 1


def main() -> None:
    _fill_caches()
    gc.freeze()  # Otherwise a worker's first garbage collection would copy every page.
    release_idle_memory()
    daemon = socket.socket(fileno=os.dup(_STDIN))
    with contextlib.suppress(ConnectionError):
        while sockets := socket.recv_fds(daemon, 1, 1)[1]:
            pid = os.fork()
            if pid == 0:
                daemon.close()
                _become_worker(sockets[0])
            os.close(sockets[0])
            os.write(_STDOUT, b"%d\n" % pid)
            os.write(_STDOUT, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _fill_caches() -> None:
    """Build the converters and regular expressions that each worker would otherwise build again."""
    to_message(from_message(samples_pb2.Sample(), Sample), samples_pb2.Sample)
    from_message(jobs_pb2.Plan(), Plan)
    one_line("")


def _become_worker(descriptor: int) -> NoReturn:
    code = 1
    try:
        os.dup2(descriptor, _STDIN)
        os.dup2(descriptor, _STDOUT)
        os.close(descriptor)
        _work()
        code = 0
    except BaseException:
        traceback.print_exc()
    finally:
        if threading.active_count() > 1:
            # A thread inside a hung driver keeps the process from ending, and its files open.
            os.closerange(_STDIN, _STDOUT + 1)
        os._exit(code)


def _work() -> None:
    adopt_orphans()
    try:
        request = WorkerRequest.read(sys.stdin.buffer)
    except EOFError:
        return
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
        reporter = Reporter(spool.append, DaemonLink(_STDIN), limits, assignment.secrets.values())
        outcome = run_attempt(request, reporter)
        # Last: the coordinator may hand out the next job at once, and clean-up would disturb it.
        reporter.record(AttemptEvent(outcome=outcome))


if __name__ == "__main__":
    main()
